"""The boosted-tree member: one booster a fold, each stopped by its own held-out rows, and their mean."""

from functools import partial

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.boost import Binned, Boosted, CrossEntropy, Forest, Risk, Trees, boost
from steadfit.noise.likelihood import ForwardCorrected
from steadfit.noise.transition import Transition
from steadfit.objective.softmax import per_class
from steadfit.progress import listening
from steadfit.stacking.ensemble import TreePart
from steadfit.stacking.training import Fitted, Member, Training, in_row_order, on_first_rows
from steadfit.threads import parallel_map


def trees(training: Training, label_model: Transition | None = None) -> Member:
    """Learns its targets or, given a `label_model`, the truth behind the labels."""
    most = settings.TREE_SCORES // training.labels.n_classes
    return on_first_rows(training, most, partial(_Boosters, label_model=label_model))


def trees_suit(training: Training, targets: Array, rival: Array) -> bool:
    """Whether trees are worth their time. On a wide table, a short trial must come close to `rival`."""
    width = training.views.table.shape[1]
    if not width or targets.shape[1] > settings.TREE_CLASSES:
        return False
    if width <= settings.NARROW:
        return True
    boosters = _Boosters(training[: settings.TRIAL_ROWS], None)
    with listening(None):
        trial = boosters.without(0, targets, settings.TRIAL_ROUNDS, settings.TRIAL_RATE)
    rows, scores = boosters.splits[0][1], per_class(np.asarray(trial.held_out_scores))
    misses = [np.sum(own.argmax(axis=1) != targets[rows].argmax(axis=1)) for own in (scores, rival[rows])]
    return bool(misses[0] <= misses[1] + np.sqrt(misses[1]))


class _Boosters:
    def __init__(self, training: Training, label_model: Transition | None) -> None:
        noise = settings.FIRST_NOISE if label_model is None else 1 - label_model.matrix.diagonal().mean()
        depth, bins, self.n_rounds, self.rate, row_share = settings.boosting(len(training))
        self.training = training
        self.label_model = label_model
        self.splits = training.folds.split(settings.FOLDS)
        self.binned = Binned.of(training.views.table, max_bins=int(bins))
        column_share = min(0.5, settings.TREE_COLUMNS / self.binned.shape[1])
        self.trees = Trees(depth, np.dot(settings.TREE_RIDGE, [1, noise]), 1, row_share, column_share)

    def __call__(self, targets: Array) -> Fitted:
        fits = parallel_map(
            lambda fold: self.without(fold, targets, self.n_rounds, self.rate), range(len(self.splits))
        )
        scores = in_row_order(self.splits, [np.asarray(fit.held_out_scores) for fit in fits])
        return Fitted(TreePart(Forest.average([fit.model for fit in fits])), scores)

    def without(self, fold: int, targets: Array, n_rounds: float, rate: float) -> Boosted[Forest]:
        rest, held = ((self.binned.take(rows), self._risk(targets, rows)) for rows in self.splits[fold])
        start = self.training.labels.task.baseline(targets.sum(axis=0, dtype=float))
        rng = np.random.default_rng([self.training.seed, fold])
        return boost(
            self.trees, *rest, start, n_rounds=int(n_rounds), learning_rate=rate, held_out=held, rng=rng
        )

    def _risk(self, targets: Array, rows: Array) -> Risk:
        labels = self.training.labels
        if self.label_model is None:
            own = np.ascontiguousarray(labels.task.targets(targets[rows]).T, float)
            return CrossEntropy(own, labels.weights[rows])
        return ForwardCorrected(self.label_model.evidence(labels.observed.take(rows)), labels.weights[rows])
