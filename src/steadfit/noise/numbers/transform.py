"""The scale on which values are modelled, and the grid on which they were written."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit import settings
from steadfit.arrays import Array

_PLACES = 7  # decimal places that are told apart, from the finest


def quantiles(values: Array, weights: Array, levels: Array | list[float]) -> Array:
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return values[order][np.searchsorted(totals, np.multiply(levels, totals[-1])).clip(max=len(order) - 1)]


def deviation(residuals: Array, weights: Array) -> float:
    """A standard deviation that stray values do not move. It is 0 only if nine in ten are."""
    median, ninth = quantiles(np.abs(residuals), weights, [0.5, 0.9])
    return float(median / 0.674 or ninth / 1.645)


@dataclass(frozen=True)
class Transform:
    """(knee · asinh(y / knee) - centre) / spread: straight below the `knee`, and a logarithm above it."""

    knee: float
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def standardising(cls, values: Array, weights: Array, knee: float = np.inf) -> Self:
        bent = cls(knee)(values)
        centre = float(quantiles(bent, weights, [0.5])[0])
        sizes = np.abs(bent - centre)
        reach = settings.CLIP * deviation(sizes, weights * (sizes > 0) + 1e-12)
        spread = np.sqrt(np.average(np.minimum(sizes, reach) ** 2, weights=weights))
        return cls(knee, centre, float(spread or 1))

    @classmethod
    def fit(cls, values: Array, expected: Array, weights: Array) -> Self:
        """The one under which the residuals are likeliest, if they have one spread (Box and Cox, 1964)."""
        distinct, counts = np.unique(values, return_counts=True)
        # A spike would reward whichever transform stretches it the most.
        smooth = weights * (counts[np.searchsorted(distinct, values)] < settings.SPIKE * len(values))
        smooth = smooth if smooth.sum() > 0.1 * weights.sum() else weights
        size = quantiles(np.abs(values), smooth * (values != 0) + 1e-9, [0.1, 0.5])

        def loss(knee: float) -> float:
            residuals = cls(knee)(values) - cls(knee)(expected)
            if not (scale := deviation(residuals, smooth)):
                return np.inf
            losses = 2.5 * np.log1p(np.minimum((residuals / scale) ** 2, 50) / 4) + np.log(scale)
            return np.average(losses - np.log(cls(knee).slope(values)), weights=smooth)

        knees = [np.inf, 2 * size[1], size[1] / 2, size[0] / 4] if size[0] else [np.inf]
        best = min(knees, key=lambda knee: loss(knee) + settings.BEND_PRICE * np.isfinite(knee))
        return cls.standardising(values, weights, best)

    @property
    def is_straight(self) -> bool:
        return self.knee == np.inf

    def __call__(self, values: Array) -> Array:
        bent = values if self.is_straight else self.knee * np.arcsinh(values / self.knee)
        return (bent - self.centre) / self.spread

    def slope(self, values: Array) -> Array:
        return 1 / np.hypot(1, values / self.knee) / self.spread

    def inverse(self, points: Array) -> Array:
        bent = self.centre + self.spread * points.astype(float)
        return bent if self.is_straight else self.knee * np.sinh((bent / self.knee).clip(-700, 700))


@dataclass(frozen=True)
class Grid:
    """Values are multiples of `step`, but for a few.

    `heaping` says how much more often than by chance a value's last digit is in each decimal place, from
    that of `finest`. It tells 12.3 for 123 in a column of whole numbers.
    """

    step: float
    finest: float
    heaping: Array

    @classmethod
    def fit(cls, values: Array, weights: Array) -> Self:
        low, high = quantiles(values, weights, [0.1, 0.9])
        size = quantiles(np.abs(values), weights * (values != 0) + 1e-9, [0.1])[0]
        finest = 10 ** np.floor(np.log10(min(high - low or np.inf, size or 1)) - 4)
        places = cls(finest, finest, np.empty(0))._places(values)
        shares = np.bincount(places, weights * (values != 0), _PLACES) / weights.sum()
        chance = 0.9 * 0.1 ** np.arange(_PLACES)
        steps = np.multiply.outer(finest * 10.0 ** np.arange(_PLACES), [1, 2.5, 5]).ravel()
        step = max(
            own
            for own in steps
            if own == finest or weights @ _divides(own, values, finest) > 0.9 * weights.sum()
        )
        return cls(
            float(step), float(finest), (shares + 1 / len(values)) / (chance + finest / step / len(values))
        )

    def holds(self, values: Array) -> Array:
        return (self.step > self.finest) & _divides(self.step, values, self.finest)

    def odds(self, values: Array, others: Array) -> Array:
        """Of the digits of `values` against those of `others`; NaN where neither has been rounded."""
        own, other = self._places(values), self._places(others)
        return np.where(
            (own + other > 0) & (self.step > self.finest), self.heaping[own] / self.heaping[other], np.nan
        )

    def _places(self, values: Array) -> Array:
        return np.sum(
            [_divides(self.finest * 10**power, values, self.finest) for power in range(1, _PLACES)], axis=0
        )


def _divides(step: float, values: Array, finest: float) -> Array:
    return np.abs(values - step * np.round(values / step)) < finest / 20
