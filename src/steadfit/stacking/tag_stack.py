"""A logistic regression over rows and tags, whose weights all tags share, under a label model's flips."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import Bounds
from scipy.special import expit, logit

from steadfit import settings
from steadfit.arrays import Array
from steadfit.solve.minimise import descend


class TagSample(NamedTuple):
    """Pairs of a row and a tag. Unlikely pairs are drawn more rarely, and weigh more."""

    row: Array
    tag: Array
    weights: Array
    n_tags: int

    @classmethod
    def draw(cls, targets: Array, rough: Array, weights: Array) -> Self:
        interest = np.maximum(targets, rough) + targets.mean(axis=0) / 2 + np.float32(1e-9)
        chances = np.minimum(interest * (settings.TAG_CELLS / interest.sum()), 1) * (weights > 0)[:, None]
        chances = chances if targets.size > settings.TAG_CELLS else np.ceil(chances)
        row, tag = np.nonzero(np.random.default_rng(0).random(chances.shape, np.float32) < chances)
        return cls(row, tag, weights[row] / weights[weights > 0].mean() / chances[row, tag], targets.shape[1])

    def of(self, matrices: Iterable[Array]) -> Array:
        return np.array([own[self.row, self.tag] for own in matrices], np.float32)


@dataclass(frozen=True)
class TagStack:
    """The log-odds are bias + slope · Σ weight · feature, with a bias and a slope for each tag.

    A chance lies between the `floor` and 1 - `headroom`.
    """

    weights: Array
    bias: Array
    slopes: Array
    floor: float
    headroom: float

    def log_odds(self, features: Iterable[Array]) -> Array:
        total = sum(np.float32(weight) * own for weight, own in zip(self.weights, features, strict=True))
        return self.bias.astype(np.float32) + self.slopes.astype(np.float32) * total

    def chances(self, features: Iterable[Array]) -> Array:
        return self.floor + (1 - self.floor - self.headroom) * expit(self.log_odds(features))

    @classmethod
    def fit(
        cls, sample: TagSample, features: Array, targets: Array, flips: tuple[Array, Array] | None = None
    ) -> Self:
        """The `targets` were given through `flips`, the rates missed and added in each cell of the `sample`.

        Without those, the floor and the headroom are learned.
        """
        tag, weights, count, size = (
            sample.tag,
            sample.weights.astype(np.float32),
            sample.n_tags,
            len(features),
        )
        rows, marked = (np.bincount(tag, own, count) for own in (weights, weights * targets))
        share, telling = (
            (marked + 0.5) / (rows + 1),
            weights * (targets + (marked / (rows + 1))[tag]).astype(np.float32),
        )
        # The search is quick where features are uncorrelated, among the cells that matter.
        centres = np.array([np.bincount(tag, telling * own, count) for own in features]) / (
            np.bincount(tag, telling, count) + 1e-9
        )
        features = features - centres[:, tag].astype(np.float32)
        variances, axes = np.linalg.eigh((features * telling) @ features.T / (telling.sum() + 1e-9))
        whitening = (axes / np.sqrt(variances.clip(0) + 1e-3 * variances.mean() + 1e-9)).T
        features, total = whitening.astype(np.float32) @ features, marked.sum() + 1
        stretch = np.sqrt(total / (marked + 2))
        units = np.concatenate(
            [
                np.ones(size),
                stretch,
                np.sqrt(total / (marked + settings.SLOPE_PRECISION)) / 2,
                [share.mean() / 3, 1 / 3],
            ]
        )
        offset = logit(share)

        def objective(point: Array) -> tuple[float, Array]:
            shared, bias, tilts, (floor, headroom) = np.split(
                (point * units).astype(np.float32), np.cumsum([size, count, count])
            )
            missed, added = (headroom, floor) if flips is None else flips
            score, slopes = shared @ features, (1 + tilts)[tag]
            applies = expit((offset + bias).astype(np.float32)[tag] + slopes * score)
            chance = (added + (1 - missed - added) * applies).clip(1e-7, 1 - 1e-7)
            loss = -np.sum(
                weights * (targets * np.log(chance) + (1 - targets) * np.log1p(-chance)), dtype=float
            )
            by_chance = weights * (chance - targets) / (chance * (1 - chance))
            by_odds = by_chance * (1 - missed - added) * applies * (1 - applies)
            penalties = (
                settings.WEIGHT_PRECISION * shared,
                settings.BIAS_PRECISION * bias,
                settings.SLOPE_PRECISION * tilts,
            )
            gradient = [
                features @ (by_odds * slopes),
                np.bincount(tag, by_odds, count),
                np.bincount(tag, by_odds * score, count),
            ]
            ends = [by_chance @ (1 - applies), -by_chance @ applies]
            loss += np.concatenate(penalties) @ (point * units)[:-2] / 2
            return loss / total, np.append(
                np.concatenate(gradient) + np.concatenate(penalties), ends
            ) * units / total

        lowest, highest = np.full(len(units), -np.inf), np.full(len(units), np.inf)
        lowest[-2:], highest[-2:] = (
            0,
            np.array([min(share.mean() / 2, 0.2), 0.7]) * (flips is None) / units[-2:],
        )
        start = np.zeros(len(units))
        start[:size] = features @ (weights * (targets - share[tag])) / total
        point = descend(objective, start, steps=80, tol=3e-6, bounds=Bounds(lowest, highest)).point
        shared, bias, tilts, (floor, headroom) = np.split(point * units, np.cumsum([size, count, count]))
        shared = shared @ whitening
        return cls(
            shared, offset + bias - (1 + tilts) * (shared @ centres), 1 + tilts, float(floor), float(headroom)
        )
