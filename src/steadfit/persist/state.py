"""Fitted state as JSON and a list of arrays, and back. Whatever JSON lacks is written as `{tag: content}`."""

import datetime
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.persist.format import FORMAT, PLAIN

_HOMES = {tag: home for tag, (home, _) in FORMAT.items()}
_TAGS = {home.rpartition(".")[2]: (tag, home) for tag, home in (*_HOMES.items(), *PLAIN.items())}


@dataclass
class Record:
    """An object as a file holds it."""

    tag: str
    fields: dict[str, Any]


def to_json(value: Any, arrays: list[Array]) -> Any:
    """JSON for `value`. Its arrays are appended to `arrays`, and named by their index there."""
    tag, home = _TAGS.get(type(value).__name__, ("", ""))
    if tag and type(value) is _kind(home):
        names = [name for name in FORMAT[tag][1].split() if hasattr(value, name)]
        if is_model(value):
            names += [name for name in vars(value) if name == name.strip("_")]
        return {tag: {name: to_json(getattr(value, name), arrays) for name in names}}
    match value:
        case np.ndarray() if value.dtype == object:
            return {"objects": [to_json(item, arrays) for item in value]}
        case np.ndarray():
            index = next((index for index, known in enumerate(arrays) if known is value), len(arrays))
            arrays[index : index + 1] = [value]
            return {"array": index}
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
        return Record(tag, {name: from_json(field, arrays) for name, field in content.items()})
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


def walk(value: Any, change: Callable[[Record], Any]) -> Any:
    """`value` with `change` applied to each record in it, the innermost first."""
    if isinstance(value, Record):
        return change(Record(value.tag, {name: walk(field, change) for name, field in value.fields.items()}))
    if isinstance(value, list | tuple) and value and not isinstance(value[0], str):
        return type(value)(walk(item, change) for item in value)
    return value


def build(value: Any, plain: bool = False) -> Any:
    return walk(value, partial(_built, _HOMES | PLAIN if plain else _HOMES))


def is_model(value: Any) -> bool:
    return hasattr(value, "save")


def _built(homes: dict[str, str], record: Record) -> Any:
    if record.tag not in FORMAT:
        raise ValueError(f"{record.tag} is not a class that a model file may hold")
    if not is_model(kind := _kind(homes[record.tag])):
        return kind(**record.fields)
    if any(name.startswith("_") or callable(getattr(kind, name, None)) for name in record.fields):
        raise ValueError("a stored field would hide a method")
    vars(model := kind()).update(record.fields)
    return model


def _kind(home: str) -> Any:
    return resolve_name(f"steadfit.{home}")


def _csr(parts: list[Any]) -> sp.csr_array:
    matrix = sp.csr_array(tuple(parts[:3]), shape=parts[3])
    matrix.check_format()
    return matrix
