"""The findings of `RobustClassifier`, from any model's out-of-fold probabilities."""

from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.annotations import read_labels
from steadfit.folds import Folds
from steadfit.hashing import mix
from steadfit.noise import Findings
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.run import findings_of
from steadfit.stacking.beliefs import from_probabilities
from steadfit.tables import Features


def find_label_errors(
    y: Any,
    probabilities: Any,
    *,
    sample_weight: Any = None,
    verified: Any = None,
    audited: Any = None,
    noise_matrix: Any = None,
    clean_classes: Any = None,
) -> Findings:
    """Find the wrong labels in `y`. The other arguments mean what they do for `RobustClassifier`.

    `probabilities` has a row for each label and a column for each class, in sorted order, as from
    `cross_val_predict(model, X, y, method="predict_proba")`. They need not be calibrated.
    The columns of a data frame are matched by name, if they are named after the classes.
    The result has `error_proba_`, `noise_rate_`, `noise_interval_`, `noise_matrix_`, `review` and `summary`.
    """
    given = _checked(probabilities)
    labels = read_labels(y, len(given), sample_weight, verified, audited, noise_matrix, clean_classes)
    classes, positions = labels.task.classes, np.arange(len(given))
    if given.shape[1] != len(classes):
        raise InputError(
            f"probabilities has {given.shape[1]} columns, but y has {len(classes)} classes. "
            "Give one column for each class, in sorted order."
        )
    given, labels = given[:, _column_order(probabilities, classes)], labels.trusting_rare()
    beliefs = from_probabilities(given, labels, Folds.of(mix(positions), labels.given))
    return findings_of(Rows(Features.of(given), labels, positions), np.ones(len(given)), beliefs)


def _column_order(probabilities: Any, classes: Array) -> list[int]:
    """A frame whose columns are named after the classes, as "cat" or "p_cat", may have them in any order."""
    names = [str(name) for name in getattr(probabilities, "columns", ())]
    for prefix in ("", "p_"):
        wanted = [f"{prefix}{label}" for label in classes.tolist()]
        if sorted(wanted) == sorted(names):
            return [names.index(name) for name in wanted]
    return list(range(len(classes)))


def _checked(probabilities: Any) -> Array:
    given = np.asarray(probabilities, dtype=float)
    if given.ndim == 1:
        given = np.column_stack([1 - given, given])
    if given.ndim != 2 or not given.size:
        raise InputError(
            f"probabilities has shape {given.shape}. Give a row for each label, a column a class."
        )
    bad = ~((given.min(axis=1) >= 0) & (np.abs(given.sum(axis=1) - 1) < 0.05))
    if bad.any():
        raise InputError(
            f"Row {bad.argmax()} of probabilities is not a set of chances that sum to 1. "
            "Pass the output of predict_proba, not scores."
        )
    return given
