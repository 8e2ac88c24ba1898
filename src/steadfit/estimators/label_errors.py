"""The findings of `RobustClassifier`, from any model's out-of-fold probabilities."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.annotations import in_long_form, read_labels
from steadfit.estimators.targets import class_order
from steadfit.estimators.verified import by_position
from steadfit.folds import Folds
from steadfit.hashing import mix
from steadfit.noise import Findings
from steadfit.noise.labels import Labels
from steadfit.noise.transition import Transition
from steadfit.pipeline.findings import findings_of, scorer_for, with_answers_of
from steadfit.pipeline.rows import Rows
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
    The result has `error_proba_`, `noise_rate_`, `noise_interval_`, `noise_matrix_`, `labels_`, `review`
    and `summary`.
    """
    given = _checked(probabilities)
    verified = by_position(verified, probabilities)
    labels, closed = read_labels(
        in_long_form(y, len(given)), len(given), sample_weight, verified, audited, noise_matrix, clean_classes
    )
    classes, positions = labels.task.classes, np.arange(len(given))
    if given.shape[1] != len(classes):
        raise InputError(
            f"probabilities has {given.shape[1]} columns, but there are {len(classes)} classes. "
            "Give one column for each class, in sorted order."
        )
    given = given[:, class_order(getattr(probabilities, "columns", ()), classes) or slice(None)]
    _check_order(given, labels := labels.trusting_rare())
    beliefs = from_probabilities(given, labels, Folds.of(mix(positions), labels.given))
    rows, chances = Rows(Features.of(given), labels, positions, closed=closed), np.ones(len(given))
    found = findings_of(
        rows, chances, beliefs, scorer_for(rows, chances, beliefs, int(np.sum(labels.given < 0)))
    )
    return replace(with_answers_of(rows, found), order="errors")


def _check_order(probabilities: Array, labels: Labels) -> None:
    """Warn if the columns would match the labels far better in another order."""
    counts = Transition.statistics(
        labels.task.certain(probabilities.argmax(axis=1)), labels.observed, np.ones(1)
    )
    means = Transition.statistics(probabilities - probabilities.mean(axis=0), labels.observed, np.ones(1))
    order = linear_sum_assignment(means.T, maximize=True)[1]
    gain = counts[order, np.arange(len(order))].sum() - counts.trace()
    if gain > 2 * np.sqrt(counts.sum()) and labels.noise_matrix is None:
        warnings.warn(
            "The columns of probabilities seem to be in another order than the sorted classes: "
            f"probabilities[:, {order.tolist()}] would fit the labels far better.",
            stacklevel=3,
        )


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
