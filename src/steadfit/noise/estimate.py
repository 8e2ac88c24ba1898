"""Shares with 90% intervals: from the model of random noise alone, or from an audit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.bayes import error_chance, posterior
from steadfit.noise.labels import Labels, chance_of, one_hot

Z = 1.645
_MISFIT = 0.04
_MOST_CELLS = 5_000_000


@dataclass(frozen=True)
class Estimate:
    """A share between 0 and 1, with its 90% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, variance: float) -> Self:
        reach = Z * np.sqrt(variance)
        return cls(*np.clip([value, value - reach, value + reach], 0, 1).tolist())

    def __str__(self) -> str:
        return f"{self.value:.1%} (90% interval {self.low:.1%} to {self.high:.1%})"


def audited_share(chances: Array, outcomes: Array, weights: Array, audited: Array) -> Estimate:
    """The share of rows for which something holds, whether or not the model behind `chances` is right.

    `outcomes` is NaN where nobody has checked. Those rows count with their chance plus the mean of
    (outcome - chance) over the `audited` rows, so a good model narrows the interval and a bad one
    does not bias it. Z² imaginary misses keep the interval open when the audit met no surprise.
    """
    unknown = np.isnan(outcomes)
    shares = weights / weights.sum()
    known, rest = shares[~unknown] @ outcomes[~unknown], shares[unknown].sum()
    if not audited.any():
        return Estimate(float(known + shares[unknown] @ chances[unknown]), float(known), float(known + rest))
    residuals, votes = (outcomes - chances)[audited], weights[audited] / weights[audited].sum()
    correction, inverse_count = votes @ residuals, votes @ votes
    scatter = votes**2 @ (residuals - correction) ** 2 / inverse_count + Z**2 * inverse_count
    reach = Z * np.sqrt(scatter * (rest**2 * inverse_count + shares[unknown] @ shares[unknown]))
    value = known + shares[unknown] @ chances[unknown] + rest * correction
    return Estimate(*np.clip([value, value - reach, value + reach], known, min(1, known + rest)).tolist())


def random_noise_variances(probabilities: Array, labels: Labels, noise_matrix: Array) -> tuple[float, Array]:
    """The variance of the share of wrong labels, overall and for each given label, if the model is right.

    It has two parts: which rows are wrong, and what the stack's parameters are. The second comes from their
    Fisher information, and is large when sharper scores with more noise explain the labels just as well.
    No model is quite right, so a few per cent of the errors and one row are added.
    """
    stride = 1 + probabilities.size // _MOST_CELLS
    probabilities, labels = probabilities[::stride], labels[::stride]
    weights = labels.weights / labels.weights.mean()
    belief = posterior(probabilities, labels.given, noise_matrix)
    wrong = error_chance(belief, labels.given)
    by_label, by_error, prior = _sensitivities(probabilities, belief, labels, noise_matrix)
    information = stride * (by_label.T * weights) @ by_label + np.diag(prior)
    members = one_hot(labels.given, labels.n_classes).T * weights
    members = np.vstack([members.sum(axis=0), members])
    members /= members.sum(axis=1, keepdims=True) + 1e-300
    slopes = members @ by_error
    variances = np.einsum("gp,pg->g", slopes, np.linalg.solve(information, slopes.T))
    variances += members**2 @ (wrong * (1 - wrong)) / stride
    variances += (_MISFIT * members @ wrong) ** 2 + (members**2).sum(axis=1) ** 2 / stride**2
    return float(variances[0]), variances[1:]


def _sensitivities(
    probabilities: Array, belief: Array, labels: Labels, noise_matrix: Array
) -> tuple[Array, Array, Array]:
    """Each row's derivatives of log P(its label) and of its chance of error, and the prior's precisions.

    The parameters are the scale of the scores, each class's bias, and each class's rate of wrong labels.
    """
    given = one_hot(labels.given, labels.n_classes)
    logs = np.log(probabilities + 1e-30)
    kept = chance_of(belief, labels.given)[:, None]
    elsewhere = (noise_matrix + 1e-9 * labels.possible) * (1 - np.eye(labels.n_classes))
    elsewhere /= elsewhere.sum(axis=1, keepdims=True) + 1e-300
    by_rate = (elsewhere - np.diag(elsewhere.sum(axis=1))).T[labels.given] * probabilities
    by_rate /= np.einsum("nk,nk->n", probabilities, noise_matrix.T[labels.given])[:, None] + 1e-4
    if labels.noise_matrix is not None:
        by_rate[:] = 0
    surprise, doubt = belief - probabilities, kept * (belief - given)
    by_label = np.column_stack([(surprise * logs).sum(axis=1), surprise, by_rate])
    by_error = np.column_stack([(doubt * logs).sum(axis=1), doubt, kept * by_rate - given * by_rate])
    return by_label, by_error, np.repeat([0.25, 0.25, 10], [1, labels.n_classes, labels.n_classes])
