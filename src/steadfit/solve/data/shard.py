"""Passes over a share of the rows. Each returns sums, so shards may sit on threads or on other machines."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from steadfit.arrays import Array
from steadfit.matrix import Centred
from steadfit.objective import Loss, Softmax
from steadfit.solve.data.terms import Terms, bind
from steadfit.threads import even_slices

AnyLoss = Loss | Softmax

_tokens = count(int.from_bytes(os.urandom(16)))  # unique across the processes of a cluster
_REMEMBERED = 3
_CACHED_SCORES = 40_000


@dataclass(frozen=True, eq=False)
class Point:
    """Weights, with a token under which shards remember their scores.

    `recipe` says that they are Σ factor·(the weights of that token), which can spare a pass.
    """

    weights: Array
    recipe: tuple[tuple[int, float], ...] = ()
    token: int = field(default_factory=_tokens.__next__)

    def plus(self, factor: float, other: "Point") -> "Point":
        return Point(self.weights + factor * other.weights, ((self.token, 1.0), (other.token, factor)))


@dataclass(eq=False)
class Shard:
    """Whatever it remembers it can also compute again, so a lost shard is simply rebuilt."""

    centred: Centred
    y: Array
    weights: Array  # they sum to 1 over all shards
    copies: Array
    task: str
    _scores: dict[int, Array] = field(default_factory=dict, init=False)
    _curvature: tuple[object, Array] | None = field(default=None, init=False)
    _narrow: tuple[Array, Centred] | None = field(default=None, init=False)

    def terms(self, loss: AnyLoss, rows: slice = slice(None)) -> Terms:
        return bind(loss, self.y[rows], self.task)

    def weigh(self, values: Array, rows: slice = slice(None)) -> Array:
        return values * (self.weights[rows] if values.ndim == 1 else self.weights[rows, None])

    def scores(self, point: Point) -> Array:
        scores, weights = self._scores_to_fill(point)
        if weights is not None:
            scores = self.centred.matvec(weights)
        return self._remember(point, scores)

    def sweep(self, point: Point, respond: Callable[[slice, Array], Array]) -> Array:
        """Aᵀ respond(rows, their scores), in one trip over the data."""
        scores, weights = self._scores_to_fill(point)
        product = self.centred.sweep(weights, scores, respond)
        self._remember(point, scores)
        return product

    def curvature(self, loss: AnyLoss, point: Point) -> Array:
        if self._curvature is None or self._curvature[0] != (point.token, loss):
            self._curvature = None  # freed before its successor is built
            scores = self.scores(point)
            curvature = np.empty_like(scores)
            for rows in _runs(scores):
                curvature[rows] = self.terms(loss, rows).curvature(scores[rows])
            self._curvature = (point.token, loss), curvature
        return self._curvature[1]

    def narrowed(self, columns: Array | None) -> Centred:
        """`centred` on those columns alone, or on all."""
        if columns is None:
            return self.centred
        if self._narrow is None or not np.array_equal(self._narrow[0], columns):
            self._narrow = None  # freed before its successor is built
            self._narrow = columns, self.centred.columns(columns)
        return self._narrow[1]

    def value(self, loss: AnyLoss, point: Point) -> float:
        scores = self.scores(point)
        return sum(
            float(self.weights[rows] @ self.terms(loss, rows).value(scores[rows])) for rows in _runs(scores)
        )

    def value_and_gradient(self, loss: AnyLoss, point: Point) -> tuple[float, Array]:
        total = 0.0

        def respond(rows: slice, z: Array) -> Array:
            nonlocal total
            value, slope = self.terms(loss, rows).value_and_slope(z)
            total += self.weights[rows] @ value
            return self.weigh(slope, rows)

        gradient = self.sweep(point, respond)
        return float(total), gradient

    def along(self, loss: AnyLoss, point: Point, step: Point, t: float) -> float:
        """The slope of the loss at point + t·step, along the step."""
        start, move = self.scores(point), self.scores(step)
        return sum(
            _dot(self.weigh(move[rows], rows), self.terms(loss, rows).slope(start[rows] + t * move[rows]))
            for rows in _runs(start)
        )

    def hessian_product(self, loss: AnyLoss, point: Point, columns: Array | None, direction: Array) -> Array:
        terms, curvature, centred = self.terms(loss), self.curvature(loss, point), self.narrowed(columns)
        return centred.sweep(
            direction,
            centred.new_scores(),
            lambda rows, move: self.weigh(terms.hessian_product(curvature[rows], move), rows),
        )

    def _scores_to_fill(self, point: Point) -> tuple[Array, Array | None]:
        """The scores and None if they are known; else room for them and the weights that give them."""
        if point.token in self._scores:
            return self._scores[point.token], None
        if point.recipe and all(token in self._scores for token, _ in point.recipe):
            (first, _), (second, factor) = point.recipe
            self._scores[second] = self._scores.pop(second)
            self._scores[first] = self._scores.pop(first)
            return self._scores[first] + factor * self._scores[second], None
        scores, d = self.centred.new_scores(), len(self.centred.scale)
        if point.weights[:d].any():
            return scores, point.weights
        scores[:] = point.weights[d:].sum(axis=0)
        return scores, None

    def _remember(self, point: Point, scores: Array) -> Array:
        self._scores.pop(point.token, None)
        self._scores[point.token] = scores
        if len(self._scores) > _REMEMBERED:
            del self._scores[next(iter(self._scores))]
        return scores


def _runs(scores: Array) -> list[slice]:
    """Runs of rows so short that the temporary arrays of a formula stay in the cache."""
    return even_slices(len(scores), scores.size // _CACHED_SCORES + 1)


def _dot(left: Array, right: Array) -> float:
    return float(left @ right if left.ndim == 1 else np.einsum("ij,ij", left, right))
