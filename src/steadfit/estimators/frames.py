"""What kind of X a user has brought, told without loading polars."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy.sparse import issparse

from steadfit import forks  # noqa: F401  (it must hear of a fork that comes before the first frame)
from steadfit.errors import InputError
from steadfit.estimators.on_dask import is_dask


def in_memory(X: Any) -> Any:
    """A lazy frame or array computed, and xarray's as the pandas frame that it stands for."""
    if isinstance(X, np.ndarray):
        return X
    if hasattr(X, "to_pandas") and hasattr(X, "dims"):
        return X.to_pandas()
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "schema") and type(X).__module__.startswith("pyarrow"):
        return X if is_frame(X) else nw.from_arrow(X, backend="pyarrow").to_native()
    return X.compute() if is_dask(X) else X.collect() if nw.dependencies.is_polars_lazyframe(X) else X


def is_frame(X: Any) -> bool:
    return not isinstance(X, np.ndarray) and not issparse(X) and nw.dependencies.is_into_dataframe(X)


def names(X: Any) -> list[str]:
    return [str(name) for name in _frame(X).columns] if is_frame(X) else []


def are_positions(names: list[str], in_order: bool = True) -> bool:
    """Whether these are the numbers that pandas gives to columns without a name."""
    positions = [str(place) for place in range(len(names))]
    return names == positions if in_order else set(names) == set(positions)


def are_numbers(X: Any, places: list[int] | None = None) -> bool:
    dtypes = _frame(X).schema.dtypes()
    return all(
        dtype.is_numeric() or dtype == nw.Boolean
        for dtype in (dtypes if places is None else map(dtypes.__getitem__, places))
    )


def values(X: Any, places: list[int] | None = None) -> Any:
    """The cells of a frame, or of some of its columns. Anything else is passed through."""
    if not is_frame(X):
        return X
    frame = _frame(X)
    if places is not None and places != list(range(frame.shape[1])):
        frame = frame[:, places]
    return frame.to_native() if nw.dependencies.is_pandas_dataframe(X) else frame.to_numpy()


def _frame(X: Any) -> nw.DataFrame[Any]:
    try:
        return nw.from_native(X, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Two columns of X have the same name. Rename one. {error}") from None
