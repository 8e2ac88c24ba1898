"""Fitted state as JSON and a list of arrays, and back.

Whatever JSON lacks is written as `{tag: content}`. An object's tag is its part and its class, such as
"objective.Logistic". Saved files hold those tags, so a class may move within its part but keeps its name.
"""

import dataclasses
import datetime
import math
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse as sp
from sklearn.base import BaseEstimator

from steadfit.arrays import Array
from steadfit.errors import InputError

# All that can be saved, and all that a file can build.
_STORED = {
    "boost.columns": "ColumnSum",
    "boost.forest": "Forest",
    "estimators.boosting": "BoostingClassifier",
    "estimators.linear_classifier": "LinearClassifier",
    "estimators.linear_regressor": "LinearRegressor",
    "estimators.members.ensemble": "Ensemble KernelPart LinearPart Reader TreePart",
    "estimators.members.own": "OwnPart",
    "estimators.mixture": "MixtureClassifier",
    "estimators.robust": "RobustClassifier",
    "estimators.svm": "SupportVectorClassifier",
    "matrix.features": "Nystroem Polynomial",
    "noise.estimate": "Estimate",
    "noise.findings": "Findings",
    "noise.summary": "CalibrationBin ClassNoise Summary",
    "objective.loss": "LossMaximum LossSum Transformed",
    "objective.margin": (
        "Exponential GeneralisedCrossEntropy Hinge LeakyHinge Logistic MadaBoost NoiseCorrected Sigmoid "
        "SquaredHinge SquaredMargin Unhinged ZeroOne"
    ),
    "objective.penalty": "PenaltyMaximum PenaltyMultiple PenaltySum",
    "objective.residual": "Absolute Huber Quantile Squared",
    "objective.separable": "Blend Box ElasticNet L1 L2 Lp NoPenalty PositiveCone",
    "objective.sets": "Ball Epigraph Norm",
    "tables.columns": "Category Date LeftOut Number Text Vector",
    "tables.design": "Design",
    "tables.encoder": "Encoder",
    "tables.roles": "Roles",
    "tables.text": "Vocabulary",
}
_HOMES = {
    f"{module.partition('.')[0]}.{name}": (f"steadfit.{module}", name)
    for module, names in _STORED.items()
    for name in names.split()
}
_TAGS = {home: tag for tag, home in _HOMES.items()}


def to_json(value: Any, arrays: list[Array]) -> Any:
    """JSON for `value`. Its arrays are appended to `arrays`, and named by their place there."""
    if tag := _TAGS.get((type(value).__module__, type(value).__name__)):
        return {tag: {name: to_json(field, arrays) for name, field in _fields(value).items()}}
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
        return _build(tag, {name: from_json(field, arrays) for name, field in content.items()})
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


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseEstimator):
        return {name: field for name, field in vars(value).items() if not name.startswith("_")}
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}


def _build(tag: str, fields: dict[str, Any]) -> Any:
    if tag not in _HOMES:
        raise ValueError(f"{tag} is not a class that a model file may hold")
    module, name = _HOMES[tag]
    kind = getattr(import_module(module), name)
    if not issubclass(kind, BaseEstimator):
        return kind(**fields)
    if any(name.startswith("_") or callable(getattr(kind, name, None)) for name in fields):
        raise ValueError("a stored field would hide a method")
    model = kind()
    model.__dict__.update(fields)
    return model


def _csr(parts: list[Any]) -> sp.csr_array:
    matrix = sp.csr_array(tuple(parts[:3]), shape=parts[3])
    matrix.check_format()
    return matrix
