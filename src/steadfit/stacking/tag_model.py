"""What a fitted `RobustMultilabelClassifier` predicts with, and how it judges tags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import Likelihood
from steadfit.noise.recalibration import Recalibration
from steadfit.noise.tags.flips import Flips
from steadfit.noise.task import BLANK
from steadfit.stacking.ensemble import Ensemble, Part, TreePart, by_blocks
from steadfit.stacking.tag_stack import TagStack
from steadfit.stacking.views import Views
from steadfit.tables import Features


@dataclass(frozen=True)
class TagScorer:
    """The `ensemble` gives a rough chance of each tag, which has the mean `shares`. `mixing` estimates each
    tag from the others."""

    ensemble: Ensemble
    shares: Array
    mixing: Array

    def scores(self, views: Views) -> list[Array]:
        return [part.scores(views).astype(np.float32) for part in self.ensemble.parts]

    def rough(self, scores: Sequence[Array]) -> Array:
        terms = zip(self.ensemble.weights.astype(np.float32), self.ensemble.parts, scores, strict=True)
        return sum(
            (weight * as_chance(part, own) for weight, part, own in terms),
            self.ensemble.bias.astype(np.float32),
        )

    def features(self, scores: Sequence[Array]) -> Iterator[Array]:
        """Those of a `TagStack`."""
        yield from scores
        yield self.link(rough := self.rough(scores))
        yield (rough - self.shares) @ self.mixing

    def link(self, rough: Array) -> Array:
        """Like log-odds, but defined where a least-squares estimate has left the range of a chance."""
        return np.arcsinh(rough / self.shares) - np.arcsinh((1 - rough) / (1 - self.shares))

    def context(self, rough: Array, given: Array, shifts: Array) -> Iterator[Array]:
        """What a row's other tags say of each. `shifts` is by how much they move the `rough` chance."""
        others = given.sum(axis=1, keepdims=True) - given
        yield from (self.link(rough + shifts), shifts, np.maximum(1 - others, 0), np.log1p(others))


def as_chance(part: Part, scores: Array) -> Array:
    return expit(scores) if isinstance(part, TreePart) else scores


@dataclass(frozen=True)
class TagJudge:
    """The `stack` also reads a row's other tags. `mixing` estimates each tag's residual from theirs.

    Verified rows have taught the `recalibration`, and the `pattern` of the errors that the flips miss.
    Only then does it have a `scorer` of its own.
    """

    scorer: TagScorer | None
    mixing: Array
    stack: TagStack
    flips: Flips
    pattern: Part | None = None
    recalibration: Recalibration | None = None

    def log_odds(self, scorer: TagScorer, scores: list[Array], given: Array) -> Array:
        rough = scorer.rough(scores)
        context = scorer.context(rough, given, (given - rough) @ self.mixing)
        return self.stack.log_odds([*scorer.features(scores), *context])


@dataclass(frozen=True)
class TagModel:
    scorer: TagScorer
    stack: TagStack
    judging: TagJudge

    @property
    def ensemble(self) -> Ensemble:
        return self.scorer.ensemble

    def prediction(self, features: Features) -> Array:
        return by_blocks(
            lambda rows: self._chances(self.ensemble.reader.views(features[rows])), len(features)
        )

    def judge(self, features: Features, labels: Labels) -> Likelihood:
        """Of the tags of rows that the model was not fitted on."""

        def block(rows: slice) -> Array:
            views, own, judging = self.ensemble.reader.views(features[rows]), labels[rows], self.judging
            scores, given = self.scorer.scores(views), own.task.certain(own.given)
            prior = self.stack.chances(self.scorer.features(scores))
            scores = judging.scorer.scores(views) if judging.scorer else scores
            posterior = expit(
                judging.log_odds(judging.scorer or self.scorer, scores, given)
                + judging.flips.log_ratio(*own.task.counts(own.said, len(own)))
            )
            if judging.pattern and judging.recalibration:
                patterns = judging.pattern.scores(views) * (1 - 2 * given)
                posterior = np.abs(
                    given
                    - judging.recalibration.chances(np.abs(given - posterior), patterns, given.astype(int))
                )
            return np.hstack(
                [prior, np.where((own.given == BLANK)[:, None], prior, posterior)], dtype=np.float32
            )

        prior, posterior = np.hsplit(by_blocks(block, len(features)), 2)
        return Likelihood(prior, posterior, np.ones(len(features)))

    def fitted_to(self, features: Features, labels: Labels) -> Self:
        """With one pair of flip rates for all tags, if that suits a batch far better than those it has."""
        rows = np.flatnonzero(labels.counted)
        if not len(rows := rows[:: 1 + len(rows) * labels.task.width // settings.TAG_CELLS]):
            return self
        prior, given = self.prediction(features[rows]), labels.task.certain(labels.given[rows])
        fresh, lead = self.judging.flips.of_batch(prior, given)
        judging = replace(self.judging, flips=fresh, pattern=None, recalibration=None)
        return replace(self, judging=judging) if lead > settings.FRESH_PRICE else self

    def _chances(self, views: Views) -> Array:
        return self.stack.chances(self.scorer.features(self.scorer.scores(views)))
