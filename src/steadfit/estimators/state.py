"""Fitted state as JSON and a list of arrays, and back.

Whatever JSON lacks is written as `{tag: content}`. An object's tag is its part and its class, such
as "objective.Logistic", so a class may move between the files of its part but must keep its name.
"""

import dataclasses
import datetime
import math
import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.base import Estimator

# Only the estimators and plain records of these parts can be saved, or built by a file.
_PARTS = ("objective", "matrix", "solve", "boost", "noise", "tables", "estimators")


def to_json(value: Any, arrays: list[Array]) -> Any:
    """JSON for `value`. Its arrays are appended to `arrays`, and named by their place there."""
    kind: type = type(value)
    if _is_storable(kind):
        fields = {name: to_json(field, arrays) for name, field in _fields(value).items()}
        return {f"{_part(kind)}.{kind.__name__}": fields}
    match value:
        case np.ndarray() if value.dtype == object:
            return {"objects": [to_json(item, arrays) for item in value]}
        case np.ndarray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case np.generic():
            return to_json(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [to_json(item, arrays) for item in value]
        case tuple() | set() | frozenset() | range():
            return {"tuple": to_json(list(value), arrays)}
        case dict():
            return {"dict": [to_json(list(pair), arrays) for pair in value.items()]}
        case sp.csr_array() | sp.csr_matrix():
            return {"csr": to_json([value.data, value.indices, value.indptr, value.shape], arrays)}
        case datetime.date():
            return {"datetime" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
        case np.random.RandomState() | np.random.Generator():
            return None  # only fitting draws from it
    raise InputError(
        f"This model holds a {type(value).__name__}, which is not steadfit's own, and a model file holds "
        "no code. Save it with pickle instead."
    )


def from_json(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, list):
        return [from_json(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if "." in tag:
        return _build(
            _storable_class(tag), {name: from_json(field, arrays) for name, field in content.items()}
        )
    readers = {
        "array": arrays.__getitem__,
        "objects": lambda items: np.fromiter(items, object),
        "float": float,
        "tuple": tuple,
        "dict": dict,
        "csr": _csr,
        "date": datetime.date.fromisoformat,
        "datetime": datetime.datetime.fromisoformat,
    }
    return readers[tag](from_json(content, arrays))  # type: ignore[operator]


def _part(kind: type) -> str | None:
    package, _, module = kind.__module__.partition(".")
    return module.partition(".")[0] if package == "steadfit" else None


@cache
def _is_storable(kind: type) -> bool:
    is_record = dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
    return _part(kind) in _PARTS and (is_record or issubclass(kind, Estimator))


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, Estimator):
        return {name: field for name, field in vars(value).items() if not name.startswith("_")}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
    return value._asdict()


def _build(kind: type, fields: dict[str, Any]) -> Any:
    if not issubclass(kind, Estimator):
        return kind(**fields)
    if any(name.startswith("_") or callable(getattr(kind, name, None)) for name in fields):
        raise ValueError("a stored field would hide a method")
    model = kind()
    model.__dict__.update(fields)
    return model


@cache
def _storable_class(tag: str) -> type:
    part, name = tag.split(".")
    if part in _PARTS:
        for module in pkgutil.walk_packages(import_module(f"steadfit.{part}").__path__, f"steadfit.{part}."):
            kind = vars(import_module(module.name)).get(name)
            if isinstance(kind, type) and _part(kind) == part and _is_storable(kind):
                return kind
    raise ValueError(f"{tag} is not a class that a model file may hold")


def _csr(parts: list[Any]) -> sp.csr_array:
    matrix = sp.csr_array(tuple(parts[:3]), shape=parts[3])
    matrix.check_format()
    return matrix
