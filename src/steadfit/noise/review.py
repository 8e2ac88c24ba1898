"""Which rows a person should check, and which checked rows can stand for the whole table."""

from numbers import Integral

import numpy as np
from scipy.stats import chi2, rankdata

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.noise.labels import Labels

_ORDER_SEED = 0x5EAD
_UNLIKELY = 1e-4


def audit_order(n_rows: int) -> Array:
    """The order in which rows are drawn for audits: always the same, so that a later fit can know it."""
    return np.random.default_rng(_ORDER_SEED).permutation(n_rows)


def choose_rows(error_proba: Array, unchecked: Array, top: int, audit: int) -> tuple[Array, Array]:
    """Positions of the `top` likeliest errors and of `audit` random rows, among the rows marked `unchecked`.

    The random rows are drawn first: a sample of what the top list leaves would hold too few errors.
    """
    for name, count in (("top", top), ("audit", audit)):
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"{name} is {count!r}. Give a number of rows, 0 or more.")
    order = audit_order(len(error_proba))
    order = order[unchecked[order]]
    rest = order[audit:][error_proba[order[audit:]] > 0]
    return rest[np.argsort(-error_proba[rest], kind="stable")[:top]], order[:audit]


def random_among_verified(labels: Labels, suspicion: Array) -> Array:
    """Marks the verified rows that were drawn at random, for a user who has not said which they are.

    They are the start of `audit_order`, if more of it is verified than chance would have it. Otherwise
    they are all verified rows, if those look like a random sample, and else there are none.
    """
    if not (verified := labels.verified).any():
        return verified
    order = audit_order(len(labels))
    order = order[labels.weights[order] > 0]
    drawn = order[: np.argmin(np.append(verified[order], False))]
    if len(drawn) == len(order) or verified[order].mean() ** len(drawn) < _UNLIKELY**2:
        return np.isin(np.arange(len(labels)), drawn)
    return verified & _looks_random(labels[order], suspicion[order])


def _looks_random(labels: Labels, suspicion: Array) -> bool:
    """Whether the verified rows are like the others in class and in `suspicion`, and not only corrections."""
    verified = labels.verified
    if (labels.truth != labels.given)[verified].all():
        return False
    ranks = (rankdata(suspicion)[verified] - 0.5) / len(labels) - 0.5
    counts = np.bincount(labels.given, minlength=labels.n_classes)
    expected = counts * verified.mean()
    misfit = (np.bincount(labels.given[verified], minlength=len(counts)) - expected) ** 2 / (expected + 1)
    by_rank, by_class = (
        chi2.sf(12 * len(ranks) * ranks.mean() ** 2, 1),
        chi2.sf(misfit.sum(), len(counts) - 1),
    )
    return bool(min(by_rank, by_class) > _UNLIKELY)
