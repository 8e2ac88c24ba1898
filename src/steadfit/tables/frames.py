"""Any data frame as a polars frame."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from steadfit.errors import InputError
from steadfit.tables.names import find_columns, require_usable


def as_polars(frame: Any, wanted: Sequence[str] | None = None) -> pl.DataFrame:
    """The frame, or only its `wanted` columns. pandas columns convert without pyarrow."""
    is_pandas = nw.dependencies.is_pandas_dataframe(frame)
    if not is_pandas and not isinstance(frame, pl.DataFrame):
        frame = nw.from_native(frame, eager_only=True).to_polars()
    names = [str(name) for name in frame.columns]
    require_usable(wanted or names)
    if len(set(names)) < len(names):
        raise InputError(f"Two columns are named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    places = range(len(names)) if wanted is None else find_columns(wanted, names)
    columns = [
        _from_pandas(frame.iloc[:, place]) if is_pandas else frame.to_series(place) for place in places
    ]
    return pl.DataFrame(dict(zip(names if wanted is None else wanted, columns, strict=True)))


def _from_pandas(column: Any) -> pl.Series:
    kind = column.dtype.kind
    if kind == "M" and hasattr(column.dt, "tz_localize"):
        return pl.Series(column.dt.tz_localize(None).to_numpy("datetime64[us]"))
    if kind == "m":
        return pl.Series(column.dt.total_seconds().to_numpy(float, na_value=np.nan))
    missing = column.isna().to_numpy()
    if kind in "biuf":
        values = column.to_numpy(
            getattr(column.dtype, "numpy_dtype", None), na_value=False if kind == "b" else 0
        )
        return (
            pl.Series(values).scatter(np.flatnonzero(missing), None) if missing.any() else pl.Series(values)
        )
    cells = [None if absent else cell for cell, absent in zip(column.tolist(), missing, strict=True)]
    if not missing.all() and isinstance(cells[missing.argmin()], list | np.ndarray):
        return pl.Series([None if cell is None else list(cell) for cell in cells], strict=False)
    texts = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    return texts.cast(pl.Categorical) if column.dtype.name == "category" else texts
