"""What a fitted `RobustRegressor` predicts with, and how it judges values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import bdtr

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import Likelihood
from steadfit.noise.numbers.fit import least_rates
from steadfit.noise.numbers.raters import Raters
from steadfit.noise.numbers.sentinels import Sentinels
from steadfit.noise.numbers.slips import LocationScale, Slips
from steadfit.noise.numbers.task import Verdicts
from steadfit.noise.numbers.transform import Transform
from steadfit.noise.recalibration import Recalibration
from steadfit.noise.task import BLANK
from steadfit.stacking.ensemble import Ensemble, Part, by_blocks
from steadfit.stacking.hurdle import Hurdle
from steadfit.stacking.views import Views
from steadfit.tables import Features

_BATCH_ROWS = 20_000
LEVELS = np.linspace(0, 1, 401)


@dataclass(frozen=True)
class Spread:
    """The log of the residuals' scale: a `part`'s score, and a `curve` through `knots` of the location."""

    part: Part | None
    knots: Array
    curve: Array

    def of(self, location: Array, scores: Array | float) -> Array:
        return scores + np.interp(location, self.knots, self.curve)


@dataclass(frozen=True)
class Intervals:
    """Split conformal prediction: `residuals` are the held-out ones at `LEVELS`, each over its row's scale.

    No value lies beyond the `limits`.
    """

    transform: Transform
    residuals: Array
    limits: Array

    def ends(self, coverage: float) -> Array:
        return np.interp([0.5 - coverage / 2, 0.5 + coverage / 2], LEVELS, self.residuals)

    def shortfall(self, values: Array, estimate: LocationScale, share: float = 0.9) -> float:
        """How many times as wide the 90% intervals must be to hold that `share`, if they clearly do not."""
        residuals = (self.transform(values) - estimate.location) / np.exp(estimate.log_scale)
        low, high = self.ends(0.9)
        sizes = np.abs(residuals - (low + high) / 2) / ((high - low) / 2 + 1e-300)
        if not len(values) or bdtr(np.sum(sizes <= 1), len(values), share) > 0.05:
            return 1.0
        return float(np.clip(np.quantile(sizes, share), 1, 1e6))

    def widened(self, factor: float) -> Self:
        middle = self.ends(0.9).mean()
        return replace(self, residuals=middle + factor * (self.residuals - middle))

    def with_unseen(self, error: Array, values: Array, estimate: LocationScale) -> Array:
        """Errors that pass for a wide spread are likelier among large residuals, which ranks those rows."""
        sizes = np.abs(self.transform(values) - estimate.location) / np.exp(estimate.log_scale)
        chance, power = settings.UNSEEN_ERRORS
        return (
            error + (1 - error) * chance * np.interp(sizes, np.sort(np.abs(self.residuals)), LEVELS) ** power
        )

    def prediction(self, mean: Array, estimate: LocationScale, coverage: float = 0.9) -> Verdicts:
        low, high = self.transform.inverse(
            estimate.location + self.ends(coverage)[:, None] * np.exp(estimate.log_scale)
        )
        return Verdicts.unlabelled(
            *np.clip([mean, np.minimum(low, mean), np.maximum(high, mean)], *self.limits)
        )


@dataclass(frozen=True)
class SkewedMean:
    """For skewed values, a mean also draws on the location with this `weight`, and stays in a `band` of it.

    Least squares alone would serve the large values, and might give a small one the wrong sign.
    """

    transform: Transform
    weight: float
    band: Array

    def mean(self, scores: Array, location: Array) -> Array:
        middle, *ends = self.transform.inverse(location + np.append(0, self.band)[:, None])
        return (scores + self.weight * middle).clip(*ends)


@dataclass(frozen=True)
class NumberModel:
    """The `ensemble` scores the mean in the values' units, and `location` on the scale of the transform.

    Verified rows have taught the `recalibration`, and the `pattern` of the errors that the slips miss.
    """

    ensemble: Ensemble
    location: Ensemble
    blend: SkewedMean | None
    spread: Spread
    intervals: Intervals
    label_model: Slips | Raters
    hurdle: Hurdle | None = None
    pattern: Part | None = None
    recalibration: Recalibration | None = None

    def predict(self, features: Features) -> Array:
        def block(rows: slice) -> Array:
            views = self.ensemble.reader.views(features[rows])
            return self._mean(views, self.location.scores(views)[:, 0] if self.blend else None)

        return by_blocks(block, len(features)).clip(*self.intervals.limits)

    def prediction(self, features: Features, coverage: float = 0.9) -> Array:
        def block(rows: slice) -> Array:
            estimate = self.estimate(views := self.ensemble.reader.views(features[rows]))
            return self.intervals.prediction(
                self._mean(views, estimate.location), estimate, coverage
            ).posterior

        return by_blocks(block, len(features))

    def judge(self, features: Features, labels: Labels) -> Likelihood:
        """Of the labels of rows that the model was not fitted on."""

        def block(rows: slice) -> Array:
            views, own = self.ensemble.reader.views(features[rows]), labels[rows]
            estimate = self.estimate(views)
            prediction = self.intervals.prediction(self._mean(views, estimate.location), estimate)
            if isinstance(self.label_model, Raters):
                return np.hstack([prediction.posterior, self.label_model.verdicts(own, prediction).posterior])
            values = np.where(own.given == BLANK, prediction.expected, own.task.values(own.given))
            chances = self.label_model.chances(estimate, values)
            if self.hurdle:
                chances = self.hurdle.applied(
                    self.label_model, chances, values, self.hurdle.part.scores(views)
                )
            error = self.intervals.with_unseen(chances[:, 1:].sum(axis=1), values, estimate)[:, None]
            if self.pattern and self.recalibration:
                error = self.recalibration.chances(
                    error, self.pattern.scores(views), np.zeros(error.shape, int)
                )
            found = self.label_model.verdicts(prediction, values, chances, error[:, 0])
            return np.hstack([prediction.posterior, unless_blank(prediction, found, own)])

        prior, posterior = np.hsplit(by_blocks(block, len(features)), 2)
        return Likelihood(prior, posterior, np.ones(len(features)))

    def widened(self, factor: float) -> Self:
        return replace(self, intervals=self.intervals.widened(factor))

    def fitted_to(self, features: Features, labels: Labels) -> Self:
        """With the rates of slips, and any new sentinels, of a batch whose labels may come from elsewhere."""
        rows = np.flatnonzero(labels.counted)
        if not isinstance(slips := self.label_model, Slips) or not len(
            rows := rows[:: 1 + len(rows) // _BATCH_ROWS]
        ):
            return self
        estimate, values = (
            self.estimate(self.ensemble.reader.views(features[rows])),
            labels.task.values(labels.given[rows]),
        )
        found = Sentinels.find(values, weights := np.ones(len(rows)), slips.grid.step, estimate.location)
        new = np.setdiff1d(found.values[found.plain], slips.sentinels)
        slips = replace(
            slips, sentinels=np.append(slips.sentinels, new), rates=np.append(slips.rates, 0 * new)
        )
        return replace(
            self,
            label_model=slips.with_rates_of(slips.evidence(estimate, values), weights, least_rates(slips)),
        )

    def estimate(self, views: Views) -> LocationScale:
        location = self.location.scores(views)[:, 0]
        return LocationScale(
            location,
            self.spread.of(location, self.spread.part.scores(views)[:, 0] if self.spread.part else 0),
        )

    def _mean(self, views: Views, location: Array | None) -> Array:
        scores = self.ensemble.scores(views)[:, 0]
        return self.blend.mean(scores, location) if self.blend and location is not None else scores


def unless_blank(prediction: Verdicts, found: Verdicts, labels: Labels) -> Array:
    """The posterior, which for a blank is the prediction."""
    return np.where((labels.given == BLANK)[:, None], prediction.posterior, found.posterior)
