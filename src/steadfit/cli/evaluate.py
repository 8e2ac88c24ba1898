"""`steadfit evaluate`."""

from typing import TYPE_CHECKING, Any

import steadfit
from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json
from steadfit.cli.options import DEFAULT_READING, DataFile, ModelFile, Reading

if TYPE_CHECKING:
    from steadfit.arrays import Array


def evaluate(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    label: str | None = None,
    clean: bool = False,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> None:
    """Score a model on labelled rows, allowing for wrong labels among them.

    Parameters
    ----------
    label
        The column of labels. By default, the one that the model learned from.
    clean
        The labels are known to be right.
    """
    with options.at_work():
        from steadfit.cli.new_rows import outputs_and_labels

        fitted = steadfit.load(model)
        with reading.open(data) as source:
            outputs, y = outputs_and_labels(fitted, source, reading.spelling, label)
        words, facts = (
            _of_classes(fitted, outputs, y, clean) if hasattr(fitted, "classes_") else _of_numbers(outputs, y)
        )
    options.show(words, facts, json)


def _of_classes(
    model: Any, probabilities: "Array", given: "Array", clean: bool
) -> tuple[str, dict[str, Any]]:
    from steadfit.noise.labels import Labels
    from steadfit.pipeline.evaluation import believable_noise, evaluate

    most_noise = believable_noise(getattr(model, "noise_interval_", None), clean)
    evaluation = evaluate(probabilities, Labels.of(model.classes_, given), most_noise)
    return str(evaluation), evaluation.to_dict()


def _of_numbers(predictions: "Array", y: "Array") -> tuple[str, dict[str, Any]]:
    from sklearn import metrics

    rmse, mae = metrics.root_mean_squared_error(y, predictions), metrics.mean_absolute_error(y, predictions)
    r2 = metrics.r2_score(y, predictions)
    words = f"On {len(y):,} rows, R² is {r2:.3f}. Mean absolute error: {mae:.4g}. RMS error: {rmse:.4g}."
    return words, {"rows": len(y), "r2": r2, "mae": mae, "rmse": rmse}
