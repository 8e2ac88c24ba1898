"""`steadfit stress`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json, Seed
from steadfit.cli.options import DEFAULT_COLUMNS, DEFAULT_READING, Columns, DataFile, Names, Reading, labelled
from steadfit.cli.outputs import check_outputs
from steadfit.errors import InputError

_PICTURES = (".png", ".svg", ".pdf")


def stress(
    data: DataFile,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    learners: Names = (),
    rates: Annotated[tuple[float, ...], Parameter(consume_multiple=True)] = (0.0, 0.1, 0.2, 0.3, 0.4),
    noise: Literal["uniform", "pair", "instance"] = "uniform",
    folds: int = 3,
    max_rows: Annotated[int, Parameter(validator=validators.Number(gte=10))] = 10_000,
    columns: Columns = DEFAULT_COLUMNS,
    reading: Reading = DEFAULT_READING,
    seed: Seed = 0,
    json: Json = False,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> None:
    """Show how each learner's accuracy falls as labels are flipped.

    Parameters
    ----------
    output
        Draw the curves in this .png, .svg or .pdf file.
    learners
        Some of robust, mixture, boosting, adaboost, logistic and unhinged. By default, all.
    rates
        The shares of the training labels to flip.
    noise
        Flip to a random other class, to the next class, or more often in one part of the table.
    folds
        The number of cross-validation folds behind each point and its error bar.
    max_rows
        Sample a larger table down to this many rows.
    """
    with options.at_work():
        if output and output.suffix.lower() not in _PICTURES:
            raise InputError(f"{output} must end in one of {', '.join(_PICTURES)}.")
        check_outputs([output], [data])
        from steadfit import theory

        if columns.task != "classification":
            raise InputError("stress flips classes, so it takes no other --task.")
        with labelled(data, columns, reading) as table:
            curves = theory.stress(
                table.features,
                table.spelled,
                learners or theory.LEARNERS,
                rates=rates,
                noise=noise,
                folds=folds,
                max_rows=max_rows,
                groups=table.groups,
                sample_weight=table.weights,
                random_state=seed,
            )
        if output:
            from steadfit.theory.figures import save, stress_figure

            save(stress_figure(curves), output)
    ending = f"Drew the curves in {output}." if output else "Add -o stress.png to draw the curves."
    options.show(f"{curves}\n{ending}", curves.to_dict(), json)
