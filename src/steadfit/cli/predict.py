"""`steadfit predict`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json
from steadfit.cli.loading import loading
from steadfit.cli.options import DEFAULT_READING, DataFile, ModelFile, Reading
from steadfit.cli.outputs import check_outputs
from steadfit.errors import InputError
from steadfit.progress import announce
from steadfit.wording import listed

if TYPE_CHECKING:
    import polars as pl


def predict(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    id: str | None = None,
    threshold: Annotated[tuple[str, ...], Parameter(show_default=False)] = (),
    costs: Annotated[tuple[str, ...], Parameter(alias="--cost", show_default=False)] = (),
    reading: Reading = DEFAULT_READING,
    json: Json = False,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> None:
    """Predict each row of a table, however large, with the probability of each class or tag, or an interval.

    Parameters
    ----------
    output
        Write to this CSV, TSV, Parquet, xlsx or JSON Lines file, and not to standard output.
    id
        A column to copy to the output. By default, the one that named the training rows.
    threshold
        CLASS=P: name that class from the probability P on. P alone is for class 1 of 0 and 1, or all tags.
    costs
        CLASS=N: missing that class costs N times as much as missing another.
    """
    output = None if str(output) == "-" else output
    with options.at_work():
        with loading():
            from steadfit.cli.new_rows import new_rows
            from steadfit.persist.archive import read_model
            from steadfit.tables.files.write import write_table

        check_outputs([output], [model, data])
        fitted = read_model(model)
        rule = _by_class(fitted, threshold, "--threshold"), _by_class(fitted, costs, "--costs")
        with reading.open(data, fitted) as source:

            def scored() -> "Iterator[pl.DataFrame]":
                for count, (X, _, ids) in enumerate(new_rows(fitted, source, reading.conventions, id_=id)):
                    if count and output:
                        announce("Predicting", source.share_read())
                    yield _scored(fitted, X, ids, rule)

            write_table(scored(), output, as_json=json)


def _by_class(model: Any, entries: tuple[str, ...], option: str) -> dict[Any, float] | None:
    import polars as pl

    from steadfit.cli.new_rows import roles_of
    from steadfit.tables.files.targets import class_codes_of

    if entries and roles_of(model).task == "multilabel" and option == "--costs":
        raise InputError("--costs is for one class a row. For tags, use --threshold.")
    if entries and not hasattr(model, "classes_"):
        raise InputError(f"{option} is for classifiers, and this model predicts a number.")
    found: dict[Any, float] = {}
    for name, _, number in (entry.rpartition("=") for entry in entries):
        classes = model.classes_.tolist()
        if not name and roles_of(model).task == "multilabel":
            found |= _by_class(model, tuple(f"{tag}={number}" for tag in classes), option) or {}
            continue
        is_second = (
            not name and option == "--threshold" and len(classes) == 2 and not isinstance(classes[1], str)
        )
        code = 1 if is_second else class_codes_of(model.classes_, pl.Series([name]))[0]
        if code < 0 or (value := pl.Series([number]).cast(pl.Float64, strict=False)[0]) is None:
            raise InputError(f"{option} takes CLASS=NUMBER, with one of the classes {listed(classes)}.")
        found[classes[code]] = value
    return found or None


def _scored(model: Any, X: Any, ids: "pl.Series | None", rule: tuple[Any, Any]) -> "pl.DataFrame":
    """The id, the prediction, then a column `p_<class>` for each class, or a 90% interval."""
    import numpy as np
    import polars as pl

    from steadfit.cli.new_rows import model_outputs, roles_of
    from steadfit.estimators.decisions import decide
    from steadfit.tables.cells import as_text
    from steadfit.tables.tags import joined

    task = roles_of(model).task
    if task == "regression" and hasattr(model, "stacked_"):
        found = model.stacked_.prediction(model._features(X)) if len(X) else np.empty((0, 3))
        columns = {
            name: pl.Series(found[:, place]) for place, name in enumerate(("prediction", "low", "high"))
        }
    elif hasattr(model, "classes_"):
        classes, outputs = model.classes_.tolist(), model_outputs(model, X)
        if task == "multilabel":
            marks = outputs > [(rule[0] or {}).get(tag, 0.5) for tag in classes]
            columns = {
                "prediction": pl.Series([joined(model.classes_[own]) for own in marks], dtype=pl.String)
            }
        else:
            columns = {"prediction": pl.Series(classes).gather(decide(outputs, model.classes_, *rule))}
        columns |= {f"p_{label}": pl.Series(outputs[:, place]) for place, label in enumerate(classes)}
    else:
        columns = {"prediction": pl.Series(model_outputs(model, X))}
    if (unread := X.unread).any():
        columns = {
            name: column.clone().scatter(unread.nonzero()[0], None) for name, column in columns.items()
        }
    if ids is not None:
        name = f"{ids.name} (data)" if ids.name in columns else ids.name
        columns = {name: ids if ids.dtype.is_integer() else as_text(ids)} | columns
    return pl.DataFrame(columns)
