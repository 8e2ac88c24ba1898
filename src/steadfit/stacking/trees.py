"""The boosted-tree member: one booster a fold, stopped by the held-out rows of the others, and their mean."""

from functools import partial

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.boost import Binned, Boosted, CrossEntropy, Forest, Risk, Trees, boost
from steadfit.boost.trees import FocusedTrees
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
        kind = Trees if self.binned.shape[1] <= settings.NARROW else FocusedTrees
        self.trees = partial(kind, depth, np.dot(settings.TREE_RIDGE, [1, noise]), 1, row_share, column_share)

    def __call__(self, targets: Array) -> Fitted:
        fit = partial(self.without, targets=targets, n_rounds=self.n_rounds, rate=self.rate)
        fits, table = parallel_map(fit, range(len(self.splits))), self.training.views.table
        # A booster that its own held-out rows had stopped would flatter them, so the others' do.
        longest = max(len(fit.held_out_risks) for fit in fits)
        risks = np.array(
            [np.pad(fit.held_out_risks, (0, longest - len(fit.held_out_risks)), "edge") for fit in fits]
        )
        forests = [
            fit.after(1 + (risks.sum(axis=0) - own).argmin()) for fit, own in zip(fits, risks, strict=True)
        ]
        scores = [forest.scores(table[held]) for forest, (_, held) in zip(forests, self.splits, strict=True)]
        return Fitted(TreePart(Forest.average(forests)), in_row_order(self.splits, scores))

    def without(self, fold: int, targets: Array, n_rounds: float, rate: float) -> Boosted[Forest]:
        rest, held = ((self.binned.take(rows), self._risk(targets, rows)) for rows in self.splits[fold])
        start = self.training.labels.task.baseline(targets.sum(axis=0, dtype=float))
        rng = np.random.default_rng([self.training.seed, fold])
        return boost(
            self.trees(), *rest, start, n_rounds=int(n_rounds), learning_rate=rate, held_out=held, rng=rng
        )

    def _risk(self, targets: Array, rows: Array) -> Risk:
        labels = self.training.labels
        if self.label_model is None:
            own = np.ascontiguousarray(labels.task.targets(targets[rows]).T, float)
            return CrossEntropy(own, labels.weights[rows])
        return ForwardCorrected(self.label_model.evidence(labels.observed.take(rows)), labels.weights[rows])
