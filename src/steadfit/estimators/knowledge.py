"""Checks of what a user knows about their labels: verified rows, clean classes, the noise matrix, groups."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.targets import BLANK, blanks, class_codes, codes_among
from steadfit.noise.labels import UNVERIFIED, Labels


def read_labels(
    y: Any, n_rows: int, sample_weight: Any, verified: Any, noise_matrix: Any, clean_classes: Any
) -> tuple[Array, Labels]:
    """The classes, and the labels with all that is known of them. A blank label gets no weight."""
    classes, given = class_codes(y, n_rows, allow_blank=True)
    truth = _truths(classes, verified, n_rows)
    given = np.where(given == BLANK, truth, given)
    weights = sample_weights(sample_weight, n_rows)
    weights = (given != BLANK) * (1.0 if weights is None else weights)
    given = np.maximum(given, 0)
    if np.ptp(given[weights > 0]) == 0 if weights.any() else True:
        raise InputError(
            "The rows with a label and a weight above zero hold one class at most. Two are needed."
        )
    trusted = _clean(classes, clean_classes)
    if noise_matrix is None:
        return classes, Labels(given, truth, weights, trusted)
    if clean_classes is not None:
        raise InputError(
            "Give noise_matrix or clean_classes, not both: zeros in the matrix say what is clean."
        )
    return classes, Labels(given, truth, weights, trusted, _noise_matrix(noise_matrix, len(classes)))


def read_audit(audited: Any, labels: Labels) -> Array | None:
    """Marks the audited rows. One that has no answer yet does not count."""
    if audited is None:
        return None
    if np.shape(audited) == (len(labels),) and np.asarray(audited).dtype == bool:
        return np.asarray(audited) & labels.verified
    marks = np.zeros(len(labels), bool)
    marks[_positions(audited, len(labels), "audited")] = True
    return marks & labels.verified


def read_groups(groups: Any, n_rows: int) -> Array | None:
    """A number for each row's group. A row without a group is one by itself."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise InputError(
            f"groups has shape {np.shape(groups)}, but X has {n_rows} rows. Give one for each row."
        )
    seen: dict[Any, int] = {}
    values = np.asarray(groups)
    codes = [
        row if blank else seen.setdefault(group, row)
        for row, (group, blank) in enumerate(zip(values.tolist(), blanks(values), strict=True))
    ]
    if not any(codes):
        raise InputError("groups has one value, so no row could be held out. Give two or more, or none.")
    return np.array(codes)


def _truths(classes: Array, verified: Any, n_rows: int) -> Array:
    truth = np.full(n_rows, UNVERIFIED)
    if verified is None:
        return truth
    if not isinstance(verified, Mapping) and np.shape(verified) == (n_rows,):
        return codes_among(classes, verified, "verified")
    if not hasattr(verified, "items"):
        raise InputError(
            "verified must map row positions to labels, as in {17: 'cat', 203: 'dog'}, or have an entry for "
            "each row, with None where nobody has checked."
        )
    if answers := dict(verified.items()):
        labels = np.fromiter(answers.values(), object)
        truth[_positions(answers, n_rows, "verified")] = codes_among(classes, labels, "verified")
    return truth


def _positions(rows: Any, n_rows: int, argument: str) -> Array:
    listed = list(rows)
    for row in listed:
        if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < n_rows:
            raise InputError(f"{argument} names row {row!r}. Give row positions, from 0 to {n_rows - 1}.")
    return np.array(listed, np.intp)


def _clean(classes: Array, clean_classes: Any) -> Array:
    listed = [] if clean_classes is None else [clean_classes] if np.isscalar(clean_classes) else clean_classes
    return np.isin(
        np.arange(len(classes)), codes_among(classes, np.fromiter(listed, object), "clean_classes")
    )


def _noise_matrix(noise_matrix: Any, n_classes: int) -> Array:
    matrix = np.array(noise_matrix, dtype=float)
    if matrix.shape != (n_classes, n_classes):
        raise InputError(
            f"noise_matrix has shape {matrix.shape}, but y has {n_classes} classes. "
            "Give a row for each true class and a column for each given label, both in sorted order."
        )
    if not (matrix.min() >= 0 and np.allclose(matrix.sum(axis=1), 1, atol=0.02)):
        raise InputError("Each row of noise_matrix must hold chances that sum to 1. Is it [true, given]?")
    return matrix / matrix.sum(axis=1, keepdims=True)
