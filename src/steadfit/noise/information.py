"""How sure the model of random noise can be of the share of wrong labels, from its Fisher information."""

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.task import chance_of
from steadfit.noise.transition import Transition


def noise_variances(prior: Array, model: Transition, labels: Labels) -> Array:
    """The variance of the share of wrong labels, overall and by given label, if the model is right.

    It has two parts: which rows are wrong, and what the stack's parameters are. The second is large when
    sharper scores with more noise explain the labels just as well.
    """
    counted = np.flatnonzero(labels.counted)
    rows = counted[np.linspace(0, len(counted) - 1, stack_rows(len(counted), labels.n_classes), dtype=int)]
    prior, labels, stride = prior[rows], labels[rows], len(counted) / len(rows)
    weights, given = labels.weights / labels.weights.mean(), labels.task.certain(labels.given)
    model = Transition(model.matrix + 1e-4 / labels.n_classes * labels.possible)
    posterior = model.likelihood(prior + 1e-30, labels.observed).posterior
    # The parameters are the scale of the scores, each class's bias, and each class's rate of wrong labels.
    logs, by_rate = np.log(prior + 1e-30), _rate_derivatives(model, labels)
    kept = chance_of(posterior, labels.given)[:, None]
    by_label, by_error = (
        np.column_stack([(by_score * logs).sum(axis=1), by_score, by_evidence * by_rate])
        for by_score, by_evidence in [(posterior - prior, posterior), [kept * (posterior - given)] * 2]
    )
    precisions = np.repeat([0.25, 0.25, 10], [1, labels.n_classes, labels.n_classes])
    information = stride * (by_label.T * weights) @ by_label + np.diag(precisions)
    shares = np.vstack([weights, given.T * weights])
    shares /= shares.sum(axis=1, keepdims=True) + 1e-300
    slopes, wrong = shares @ by_error, labels.error_chance(posterior)
    variances = np.einsum("gp,pg->g", slopes, np.linalg.solve(information, slopes.T))
    variances += shares**2 @ (wrong * (1 - wrong)) / stride
    return variances + (settings.MISFIT * shares @ wrong) ** 2 + ((shares**2).sum(axis=1) / stride) ** 2


def stack_rows(n_rows: int, n_classes: int) -> int:
    return min(n_rows, settings.STACK_ROWS, settings.STACK_SCORES // n_classes)


def _rate_derivatives(model: Transition, labels: Labels) -> Array:
    """Of the log-evidence for each class, in that class's rate of wrong labels."""
    diagonal, wrong = np.eye(labels.n_classes, dtype=bool), model.matrix.sum(axis=1) - model.matrix.diagonal()
    by_entry = np.where(diagonal, -1 / model.matrix.diagonal(), 1 / np.maximum(wrong, 1e-4))
    pattern, counts = labels.observed
    return (counts[:, : labels.n_classes] @ (by_entry * (labels.noise_matrix is None)))[pattern]
