"""The members for numbers and tags, which learn any targets, and their least-squares stack."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.numbers.task import Regression
from steadfit.progress import announce, listening
from steadfit.stacking.ensemble import Ensemble
from steadfit.stacking.members import smooth_members
from steadfit.stacking.stack import Stack
from steadfit.stacking.training import Fitted, Training, scores_of
from steadfit.stacking.trees import trees, trees_suit


class Pool:
    """Each member does its work on X once, however often it is fitted."""

    def __init__(self, training: Training, with_trees: bool = True) -> None:
        self.training, self.left = training, 1.0
        makers = smooth_members(training)
        self.members = {name: prepare(training) for name, prepare in makers.items() if name != "naive Bayes"}
        self._has_tried_trees = not with_trees

    def fit(self, targets: Array, names: Sequence[str] | None = None) -> dict[str, Fitted]:
        """Of the members that suit the table, those in `names`."""
        fits = {"linear": self._fit("linear", targets)}
        # For numbers the others learn what it leaves, so that a trend goes on where they have seen nothing.
        is_left = isinstance(self.training.labels.task, Regression)
        targets = targets - fits["linear"].out_of_fold if is_left else targets
        for name in [name for name in self.members if name not in fits and name in (names or self.members)]:
            fits[name] = self._fit(name, targets)
        if not self._has_tried_trees:
            self._has_tried_trees = True
            rivals = [fit.out_of_fold for name, fit in fits.items() if name != "linear" or not is_left]
            if trees_suit(self.training, targets, np.mean(rivals or [0 * targets], axis=0)):
                self.members["trees"] = trees(self.training)
                fits["trees"] = self._fit("trees", targets)
        return fits

    def fit_last(self, targets: Array) -> dict[str, Fitted]:
        """The last round is worth more time. Its trees also learn the targets whole, which suits steps."""
        if "trees" not in self.members:
            return self.fit(targets)
        self.members["trees"] = trees(self.training, pace=settings.LAST_PACE)
        return self.fit(targets) | {"trees alone": self._fit("trees", targets)}

    def _fit(self, name: str, targets: Array) -> Fitted:
        announce(f"Fitting the {name} model", 1 - self.left)
        self.left *= 0.85
        with listening(None):
            return self.members[name](targets)


def least_squares(scores: Sequence[Array], targets: Array, weights: Array, doubt: float = 1.0) -> Stack:
    """With no negative weight. Each is drawn to 0 by as much as `doubt` standard errors would explain."""
    roots = np.sqrt(weights / weights.sum())[:, None]
    means = np.array([np.average(own, 0, weights) for own in (*scores, targets)])
    *columns, wanted = (
        ((own - mean) * roots).ravel() for own, mean in zip((*scores, targets), means, strict=True)
    )
    sizes = np.linalg.norm(matrix := np.column_stack(columns), axis=0) + 1e-100
    gram, moments = (matrix := matrix / sizes).T @ matrix + 1e-10 * np.eye(len(sizes)), matrix.T @ wanted
    factor = np.linalg.cholesky(gram)
    found = nnls(factor.T, np.linalg.solve(factor, moments))[0]
    error = np.linalg.norm(wanted - matrix @ found) / np.sqrt(len(weights))
    found = nnls(factor.T, np.linalg.solve(factor, moments - doubt * error))[0] / sizes
    return Stack(found, means[-1] - found @ means[:-1])


def stacked(training: Training, fits: dict[str, Fitted], stack: Stack) -> tuple[Fitted, dict[str, float]]:
    """The ensemble of the members that have weight, and how much of its score each of them gives."""
    scores = [fit.out_of_fold for fit in fits.values()]
    sizes = stack.weights * [own.std(axis=0).mean() for own in scores]
    kept = sizes > 0 if sizes.any() else np.arange(len(sizes)) == 0
    shares = {
        name: float(size / sizes.sum() if sizes.any() else 1)
        for name, size, own in zip(fits, sizes, kept, strict=True)
        if own
    }
    ensemble = Ensemble(
        training.reader, tuple(fits[name].part for name in shares), stack.weights[kept], stack.bias
    )
    return Fitted(ensemble, stack.scores(scores)), shares


def fit_pooled(pool: Pool, targets: Array, names: Sequence[str] | None = None, doubt: float = 0.0) -> Fitted:
    fits = pool.fit(targets, names)
    stack = least_squares(
        [fit.out_of_fold for fit in fits.values()], targets, pool.training.labels.weights, doubt
    )
    return stacked(pool.training, fits, stack)[0]


def fit_to_verified(training: Training, rows: Array, residuals: Array) -> Fitted:
    """What the features say of the `residuals` of those `rows`. Their own scores are held out."""
    part, own = fit_pooled(Pool(training[rows], with_trees=False), residuals, doubt=2.0)
    assert isinstance(part, Ensemble)
    # The mean is left to the caller, who knows how far to trust it.
    part = Ensemble(part.reader, part.parts, part.weights, part.bias - (mean := residuals.mean(axis=0)))
    scores = scores_of(part, training.views)
    scores[rows] = own - mean
    return Fitted(part, scores)
