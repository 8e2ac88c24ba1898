"""Any data frame as a polars frame of plain types."""

import datetime
import os
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from steadfit.errors import InputError
from steadfit.tables.cells import as_text
from steadfit.tables.names import find_columns, require_usable

# Else polars panics at a zone such as +05:30, which Arrow and Parquet allow.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_OFFSET = re.compile(r"([-+]\d\d):?(\d\d)")


def as_polars(frame: Any, wanted: Sequence[str] | None = None) -> pl.DataFrame:
    """The frame, or only its `wanted` columns. pandas columns convert without pyarrow."""
    is_pandas = nw.dependencies.is_pandas_dataframe(frame)
    if not is_pandas and not isinstance(frame, pl.DataFrame):
        frame = nw.from_native(frame, eager_only=True).to_polars()
    names = [str(name) for name in frame.columns]
    require_usable(wanted or names)
    if len(set(names)) < len(names):
        raise InputError(f"Two columns are named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    indices = range(len(names)) if wanted is None else find_columns(wanted, names)
    columns = [
        _from_pandas(frame.iloc[:, index]) if is_pandas else frame.to_series(index) for index in indices
    ]
    return pl.DataFrame(
        dict(zip(names if wanted is None else wanted, map(plainly_typed, columns), strict=True))
    )


def plainly_typed(column: pl.Series) -> pl.Series:
    """An extension type as what it stores, bytes as text if they are any, and moments by the local clock."""
    if isinstance(dtype := column.dtype, pl.BaseExtension):
        return plainly_typed(column.ext.storage())
    if isinstance(dtype, pl.Binary):
        with suppress(pl.exceptions.PolarsError):
            return column.cast(pl.String)
    if not isinstance(dtype, pl.Datetime) or not dtype.time_zone:
        return column
    if not (offset := _OFFSET.fullmatch(dtype.time_zone)):
        return column.dt.replace_time_zone(None)
    shift = datetime.timedelta(hours=int(offset[1]), minutes=int(offset[1][0] + offset[2]))
    return column.to_physical().cast(pl.Datetime(dtype.time_unit)) + shift


def from_objects(values: Sequence[Any]) -> pl.Series:
    """Python values, with None for a missing one. Those of mixed types become text that means the same."""
    types = set(map(type, values)) - {type(None)}
    if types <= {str} or types in ({float}, {bool}):
        return pl.Series(values, dtype=None if types else pl.String)
    if types == {int} and all(abs(value or 0) < 2**63 for value in values):
        return pl.Series(values, dtype=pl.Int64)
    if all(issubclass(each, list | tuple | np.ndarray) for each in types):
        return pl.Series([None if value is None else list(value) for value in values], strict=False)
    return pl.Series([None if value is None else _text(value) for value in values], dtype=pl.String)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, float | np.floating | Decimal):
        return str(value)
    text = str(value).removesuffix(".0")
    return text + "0" * (text[-4:-3] == "." and "e" not in text)  # 2.081 could pass for thousands


def _from_pandas(column: Any) -> pl.Series:
    kind, is_category = column.dtype.kind, column.dtype.name == "category"
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column)
    if kind == "M":
        return pl.Series(column.dt.tz_localize(None).to_numpy("datetime64[us]"))
    if kind == "m":
        return pl.Series(column.to_numpy("timedelta64[us]"))
    missing = column.isna().to_numpy()
    if kind in "biuf":
        values = pl.Series(
            column.to_numpy(getattr(column.dtype, "numpy_dtype", None), na_value=False if kind == "b" else 0)
        )
        return values.scatter(np.flatnonzero(missing), None) if missing.any() else values
    series = from_objects(
        [None if absent else cell for cell, absent in zip(column.tolist(), missing, strict=True)]
    )
    return as_text(series).cast(pl.Categorical) if is_category else series
