"""From probabilities to classes, when one kind of mistake costs more than another."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.targets import class_matrix, codes_among


def decide(probabilities: Array, classes: Array, threshold: Any = None, costs: Any = None) -> Array:
    """The code of each row's class: the likeliest, unless there is a `threshold` or there are `costs`."""
    if threshold is not None and costs is not None:
        raise InputError("Give a threshold or costs, not both.")
    threshold, costs = (own.to_dict() if is_pandas_series(own) else own for own in (threshold, costs))
    if costs is not None:
        return (probabilities @ _cost_matrix(classes, costs)).argmin(axis=1)
    if threshold is None:
        return probabilities.argmax(axis=1)
    if isinstance(threshold, Real):
        if len(classes) > 2 or classes.dtype.kind not in "biuf":
            raise InputError(
                f"Say which class the threshold is for, as in {{{classes.tolist()[0]!r}: {threshold}}}."
            )
        threshold = {classes.tolist()[1]: threshold}
    limits = _by_class(classes, threshold, "threshold", np.inf)
    if not all(0 <= value <= 1 for value in threshold.values()):
        raise InputError("A threshold is a probability, between 0 and 1.")
    # Classes that reach their threshold come first, by how far; then those that have none.
    reached = np.where(probabilities >= limits, 2 + probabilities / (limits + 1e-12), 0)
    return (reached + probabilities + np.isinf(limits)).argmax(axis=1)


def _cost_matrix(classes: Array, costs: Any) -> Array:
    if isinstance(costs, Mapping):
        matrix = _by_class(classes, costs, "costs", 1.0)[:, None] * (1 - np.eye(len(classes)))
    else:
        matrix = class_matrix(costs, classes, "costs", "predicted class")
    if not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise InputError("Costs must be finite and not negative.")
    return matrix


def _by_class(classes: Array, numbers: Any, argument: str, default: float) -> Array:
    if not isinstance(numbers, Mapping) or not all(isinstance(value, Real) for value in numbers.values()):
        raise InputError(
            f"{argument} must give a number for some classes, as in {{{classes.tolist()[0]!r}: 0.2}}."
        )
    values = np.full(len(classes), default)
    values[codes_among(classes, np.fromiter(numbers, object), argument)] = list(numbers.values())
    return values
