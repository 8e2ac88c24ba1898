"""`steadfit predict`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import steadfit
from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json
from steadfit.cli.options import DEFAULT_READING, DataFile, ModelFile, Reading
from steadfit.cli.outputs import check_outputs
from steadfit.progress import announce

if TYPE_CHECKING:
    import polars as pl


def predict(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    id: str | None = None,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> None:
    """Predict each row of a table, however large, with the probability of each class.

    Parameters
    ----------
    output
        Write to this CSV, TSV, Parquet, xlsx or JSON Lines file, and not to standard output.
    id
        A column to copy to the output. By default, the one that named the training rows.
    """
    output = None if str(output) == "-" else output
    with options.at_work():
        from steadfit.cli.new_rows import new_rows
        from steadfit.tables.files.write import write_table

        check_outputs([output], [model, data])
        fitted = steadfit.load(model)
        with reading.open(data) as source:

            def scored() -> "Iterator[pl.DataFrame]":
                for count, (X, _, ids) in enumerate(new_rows(fitted, source, reading.spelling, id_=id)):
                    if count and output:
                        announce("Predicting", source.share_read())
                    yield _scored(fitted, X, ids)

            write_table(scored(), output, as_json=json)


def _scored(model: Any, X: Any, ids: "pl.Series | None") -> "pl.DataFrame":
    """The id, the prediction, then a column `p_<class>` for each class."""
    import polars as pl

    from steadfit.cli.new_rows import model_outputs
    from steadfit.tables.cells import as_text

    outputs = model_outputs(model, X)
    if hasattr(model, "classes_"):
        classes = model.classes_.tolist()
        columns = {"prediction": pl.Series(classes).gather(outputs.argmax(axis=1))}
        columns |= {f"p_{label}": pl.Series(outputs[:, place]) for place, label in enumerate(classes)}
    else:
        columns = {"prediction": pl.Series(outputs)}
    if ids is not None:
        name = f"{ids.name} (data)" if ids.name in columns else ids.name
        columns = {name: ids if ids.dtype.is_integer() else as_text(ids)} | columns
    return pl.DataFrame(columns)
