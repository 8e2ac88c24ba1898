"""The estimators' door to `steadfit.cluster`, which is imported only when Dask data arrives."""

from collections.abc import Callable
from copy import copy
from functools import partial, wraps
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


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
