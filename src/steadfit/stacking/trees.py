"""The boosted-tree member: one booster a fold, stopped by the held-out rows of the others, and their mean."""

from functools import partial

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.boost import Binned, Boosted, Forest, Risk, Trees, boost
from steadfit.boost.trees import FocusedTrees
from steadfit.noise.likelihood import ForwardCorrected
from steadfit.noise.numbers.task import Regression
from steadfit.noise.transition import Transition
from steadfit.objective.softmax import per_class
from steadfit.progress import listening
from steadfit.stacking.ensemble import TreePart
from steadfit.stacking.training import Fitted, Member, Training, in_row_order, on_first_rows
from steadfit.threads import parallel_map


def trees(training: Training, label_model: Transition | None = None, pace: float = 1.0) -> Member:
    """Learns its targets or, given a `label_model`, the truth behind the labels. `pace` scales the steps."""
    most = settings.TREE_SCORES // training.labels.task.width
    return on_first_rows(training, most, partial(_Boosters, label_model=label_model, pace=pace))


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
    rows, scores = boosters.splits[0][1], np.asarray(trial.held_out_scores)
    if not training.labels.has_classes:
        fits = training.labels.task.distribution(scores), rival[rows]
        errors = [np.square(own - targets[rows]).sum() for own in fits]
        return bool(errors[0] <= errors[1] * (1 + 1 / np.sqrt(len(rows))))
    misses = [
        np.sum(own.argmax(axis=1) != targets[rows].argmax(axis=1)) for own in (per_class(scores), rival[rows])
    ]
    return bool(misses[0] <= misses[1] + np.sqrt(misses[1]))


class _Boosters:
    def __init__(self, training: Training, label_model: Transition | None, pace: float = 1.0) -> None:
        noise = settings.FIRST_NOISE if label_model is None else 1 - label_model.matrix.diagonal().mean()
        depth, bins, n_rounds, rate, row_share = settings.boosting(len(training))
        self.n_rounds, self.rate = n_rounds / pace, rate * pace
        if isinstance(training.labels.task, Regression):  # a number tells far more than a class does
            depth, bins, noise = depth + settings.NUMBER_DEPTH, 255, 0.0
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
        start = self.training.labels.task.boosting(targets, self.training.labels.weights)[1]
        rng = np.random.default_rng([self.training.seed, fold])
        return boost(
            self.trees(), *rest, start, n_rounds=int(n_rounds), learning_rate=rate, held_out=held, rng=rng
        )

    def _risk(self, targets: Array, rows: Array) -> Risk:
        labels = self.training.labels
        if self.label_model is None:
            return labels.task.boosting(targets[rows], labels.weights[rows])[0]
        return ForwardCorrected(self.label_model.evidence(labels.observed.take(rows)), labels.weights[rows])
