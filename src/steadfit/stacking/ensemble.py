"""What a fitted `RobustClassifier` predicts with, and how it judges labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from steadfit.arrays import Array
from steadfit.boost import Forest
from steadfit.matrix import Nystroem
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import Likelihood
from steadfit.noise.task import BLANK
from steadfit.noise.transition import LabelModel
from steadfit.objective.softmax import class_probabilities
from steadfit.stacking.stack import Stack
from steadfit.stacking.views import Reader, Views
from steadfit.tables import Features
from steadfit.threads import even_slices, parallel_map

_BLOCK_ROWS = 1024


class Part(Protocol):
    def scores(self, views: Views) -> Array:
        """Shaped (rows, outputs)."""


@dataclass(frozen=True)
class LinearPart:
    coef: Array
    intercept: Array

    def scores(self, views: Views) -> Array:
        return views.matrix @ self.coef + self.intercept


@dataclass(frozen=True)
class KernelPart:
    """kernel(asinh(first columns) @ metric, landmarks) @ coef + intercept. No metric means the identity."""

    metric: Array | None
    nystroem: Nystroem
    coef: Array
    intercept: Array

    @property
    def width(self) -> int:
        return self.nystroem.landmarks.shape[1] if self.metric is None else len(self.metric)

    def scores(self, views: Views) -> Array:
        points = np.arcsinh(views.matrix.dense[:, : self.width])
        points = points if self.metric is None else points @ self.metric
        return self.nystroem.weighted_sums(points, self.coef) + self.intercept


@dataclass(frozen=True)
class TreePart:
    forest: Forest

    def scores(self, views: Views) -> Array:
        return self.forest.scores(views.table)


@dataclass(frozen=True)
class Ensemble:
    """The log-odds of the true label: a `Stack` of the `parts`."""

    reader: Reader
    parts: tuple[Part, ...]
    weights: Array
    bias: Array
    blend: Array | None = None

    def scores(self, views: Views) -> Array:
        return Stack(self.weights, self.bias, self.blend).scores([part.scores(views) for part in self.parts])

    def probabilities(self, features: Features) -> Array:
        return by_blocks(
            lambda rows: class_probabilities(self.scores(self.reader.views(features[rows]))), len(features)
        )


@dataclass(frozen=True)
class StackedModel:
    """A label model that learned from answers reads `meta_parts`, of which `meta_stack` weighs the first."""

    ensemble: Ensemble
    label_model: LabelModel
    meta_stack: Stack | None = None
    meta_parts: tuple[Part, ...] = ()

    def judge(self, features: Features, labels: Labels) -> Likelihood:
        """Of the labels of rows that the model was not fitted on."""

        def block(rows: slice) -> Likelihood:
            views, own = self.ensemble.reader.views(features[rows]), labels[rows]
            prior = class_probabilities((scores := [self.ensemble.scores(views)])[0])
            if self.meta_stack is not None:
                scores = [part.scores(views) for part in self.meta_parts]
                scores = [self.meta_stack.scores(scores), *scores]
            posterior = np.where(
                (own.given == BLANK)[:, None], prior, self.label_model.posterior(scores, own)
            )
            return Likelihood(prior, posterior, self.label_model.marginal(scores, own))

        blocks = parallel_map(block, even_slices(len(features), 1 + len(features) // (8 * _BLOCK_ROWS)))
        return Likelihood(*map(np.concatenate, zip(*blocks, strict=True)))


def by_blocks(compute: Callable[[slice], Array], n_rows: int) -> Array:
    """`compute` for all rows, in blocks that keep its temporary arrays small."""
    return np.concatenate(parallel_map(compute, even_slices(n_rows, 1 + n_rows // _BLOCK_ROWS)))
