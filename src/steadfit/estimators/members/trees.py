"""The boosted-tree member."""

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.boost import Binned, Boosted, CrossEntropy, Forest, Risk, Trees, boost
from steadfit.estimators.members.ensemble import TreePart, per_output
from steadfit.estimators.members.training import Fitted, Training, in_row_order
from steadfit.noise.stack import P
from steadfit.threads import parallel_map


@dataclass(frozen=True)
class _NoisyEntropy:
    """-log Σ_k p_k · evidence_k, where evidence_k is the chance of the row's label if its class is k.

    The gradient is p - posterior, which vanishes on a row that the trees have found to be mislabelled.
    """

    evidence: Array
    weights: Array

    def value(self, scores: Array) -> float:
        return -float(self.weights @ np.log(self._parts(scores)[2]) / self.weights.sum())

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        truth, joint, chance = self._parts(scores)
        return (truth - joint / chance) * self.weights, truth * (1 - truth) * self.weights

    def _parts(self, scores: Array) -> tuple[Array, Array, Array]:
        truth = CrossEntropy.probabilities(scores)
        joint = truth * self.evidence[-len(scores) :]
        chance = joint.sum(axis=0) if len(scores) > 1 else joint[0] + (1 - truth[0]) * self.evidence[0]
        return truth, joint, chance + 1e-300


class TreeMember:
    """One booster a fold, each stopped by its own held-out rows. The model is their mean."""

    def __init__(self, training: Training) -> None:
        self.training, self.folds = training, training.folds(P.get("tf", 5) if len(training) < 100_000 else 3)
        self.binned = Binned.of(
            training.views.table, max_bins=P.get("bins", 64) if len(training) < 10_000 else 255
        )
        self.trees = Trees(
            max_depth=P.get("depth", 6),
            ridge=P.get("ridge", 5),
            min_curvature=P.get("mc", 1),
            row_share=min(P.get("rs", 0.7), 100_000 / len(training)),
            column_share=min(P.get("cs", 0.5), 50 / training.views.table.shape[1]),
        )

    def __call__(self, targets: Array, noise_matrix: Array | None = None) -> Fitted:
        """Learn `targets` or, given the `noise_matrix` that they passed through, the truth behind them."""
        weights = self.training.weights
        logs = np.log(weights @ targets + 1)
        start = logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()

        def risk(rows: Array) -> Risk:
            if noise_matrix is None:
                return CrossEntropy(np.ascontiguousarray(per_output(targets[rows]).T, float), weights[rows])
            return _NoisyEntropy(noise_matrix @ targets[rows].T, weights[rows])

        def without(number: int) -> Boosted[Forest]:
            fold = self.folds[number]
            rest = self.training.outside(fold)
            return boost(
                self.trees,
                self.binned.take(rest),
                risk(rest),
                start,
                n_rounds=P.get("rounds", 300),
                learning_rate=P.get("lr", 0.15),
                held_out=(self.binned.take(fold), risk(fold)),
                patience=P.get("pat", 10),
                rng=np.random.default_rng([self.training.seed, number]),
            )

        fits = parallel_map(without, range(len(self.folds)))
        held_out = in_row_order(self.folds, [fit.held_out_scores for fit in fits])
        return Fitted(TreePart(Forest.average([fit.model for fit in fits])), held_out)
