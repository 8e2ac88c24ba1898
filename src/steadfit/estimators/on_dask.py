"""The estimators' door to `steadfit.cluster`, which is imported only when Dask data arrives."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial, wraps
from importlib import import_module
from types import ModuleType
from typing import Any

import narwhals as nw
import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__") and not hasattr(X, "dims")  # xarray has that method too


def beside(X: Any, *values: Any) -> list[Any]:
    """`values`, with each pandas Series in the row order of a Dask frame X, which may have been sorted."""
    if not (is_dask(X) and hasattr(X, "index") and any(map(nw.dependencies.is_pandas_series, values))):
        return list(values)
    return _by_index(X.index.compute(), values)


def computed(X: Any, *values: Any) -> list[Any]:
    """X and what goes with its rows, in memory. They come from one graph, so a shuffle cannot part them."""
    if not any(map(is_dask, (X, *values))):
        return [X, *values]
    import dask

    X, *found = dask.compute(X, *values, traverse=False)
    return [X, *(_by_index(X.index, found) if nw.dependencies.is_pandas_dataframe(X) else found)]


def _by_index(index: Any, values: Sequence[Any]) -> list[Any]:
    def ordered(series: Any) -> Any:
        if len(series) != len(index) or series.index.equals(index):
            return series
        if index.is_unique and series.index.is_unique and index.isin(series.index).all():
            return series.loc[index]
        if (series.index == np.arange(len(series))).all():
            return series
        raise InputError(
            "The index of a Series does not match that of X. Make it a column of the same frame."
        )

    return [ordered(each) if nw.dependencies.is_pandas_series(each) else each for each in values]


def predicted_beside(model: Any, X: Any, *values: Any) -> list[Any]:
    """The model's predictions and `values`, in memory, though X need not fit there."""
    X, *found = (X, *beside(X, *values)) if is_dask(X) else computed(X, *values)
    return computed(model.predict(X), *found)


def cluster() -> ModuleType:
    try:
        return import_module("steadfit.cluster")
    except ModuleNotFoundError as error:
        raise InputError(f"Dask data needs {error.name}, which steadfit's `dask` extra installs.") from None


def lazy_on_dask(method: Callable[..., Array]) -> Callable[..., Any]:
    """Given a Dask array or frame, the method returns a lazy Dask array that no later fit changes."""

    @wraps(method)
    def dispatch(model: Any, X: Any, **options: Any) -> Any:
        if not is_dask(X):
            return method(model, X, **options)
        row = X.head(1, npartitions=-1) if hasattr(X, "columns") else np.zeros((1, X.shape[1]))
        return cluster().by_partition(
            partial(getattr(copy(model), method.__name__), **options), X, method(model, row, **options)
        )

    return dispatch
