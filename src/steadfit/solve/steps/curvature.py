"""Newton's step from the exact Hessian, or from products with it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError

from steadfit.arrays import Array
from steadfit.objective import Ball, Penalty, Squared, SquaredMargin
from steadfit.objective.separable import Separable
from steadfit.solve.data import hessians
from steadfit.solve.data.shard import AnyLoss, Point, Shard
from steadfit.solve.data.smoothing import Smoothed
from steadfit.solve.problem import Problem
from steadfit.solve.steps.iterative import accelerated_prox, conjugate_gradient, projected_cg
from steadfit.solve.steps.quadratic import Quadratic

DAMPING = 1e-10  # at first, as a share of the diagonal
GRAM_DIGITS = 1e-13  # a share of a Gram matrix below this drowns in its rounding


class Request(NamedTuple):
    """Where a step is wanted. Vectors are flat, on the working columns and then the intercept."""

    problem: Problem
    loss: AnyLoss
    point: Point
    columns: Array | None
    weights: Array
    slope: Array
    spreads: Array
    damping: float
    progress: float  # the last step's decrease, as a share of the objective
    length: float  # how much of that step the line search took
    tol: float

    @property
    def penalised(self) -> Array:
        return self.weights[: len(self.weights) - self.problem.intercept * self.problem.outputs]

    @property
    def accuracy(self) -> float:
        """How exactly an iterative method should find the step: more so as the optimum nears."""
        penalty = self.problem.penalty
        if has_constant_curvature(self.loss) and isinstance(penalty, Separable) and penalty.quadratic:
            # The model is the objective itself, so a second step would only lose what the first has learnt.
            return min(max(0.1 * np.sqrt(self.tol / (self.progress or 1)), 1e-5), 0.03)
        return min(max(self.progress**0.25, 0.03), 0.3)

    @property
    def has_moved(self) -> bool:
        """Whether the last step can have changed the curvature much."""
        return self.problem.kinked or (self.progress > 0.01 and not has_constant_curvature(self.loss))

    def per_weight(self, penalised: float | Array, intercept: float) -> Array:
        vector = np.full(len(self.weights), intercept, float)
        vector[: len(self.penalised)] = penalised
        return vector

    def damping_term(self, diagonal: Array) -> Array:
        """What damping adds to the Hessian's diagonal."""
        return self.damping * (diagonal + self.problem.curvature * self.spreads**2)

    def row_curvatures(self) -> Array:
        """The weighted curvature of every row, for data in memory."""
        return np.concatenate(self.problem.rows.total(_weighted_curvature, self.loss, self.point))

    def total(self, function: Callable[..., Any], *arguments: object) -> Any:
        return self.problem.rows.total(function, self.loss, self.point, self.columns, *arguments)


class Step(NamedTuple):
    step: Array
    damping: float  # ΔᵀDΔ for the damping D


class Curvature(ABC):
    exact = False

    @abstractmethod
    def step(self, request: Request) -> Step | None:
        """None when another way would now do better."""


@dataclass
class Exact(Curvature):
    most: int  # coordinates
    share: float | None = None  # sample the rows while more than this share of them have any curvature
    exact = True

    def step(self, request: Request) -> Step | None:
        if len(request.weights) > self.most:
            return None
        if request.damping >= GRAM_DIGITS:
            try:
                where = request.problem, request.loss, request.point, request.columns
                return damped_step(request, exact_hessian(*where, self.share).copy())
            except LinAlgError:
                pass
        root = request.total(hessians.hessian_root).factor * request.spreads
        damping = request.damping_term((root**2).sum(axis=0))
        gauge = np.zeros(len(damping))
        if request.problem.outputs > 1:  # nothing else resists a shift of all the intercepts
            gauge[len(request.penalised) :] = np.abs(root[:, len(request.penalised) :]).max(initial=0)
        root = hessians.triangle(np.vstack([root, np.diag(np.sqrt(damping)), gauge]))
        step = Quadratic(root.T @ root, root).newton_step(
            request.slope, request.penalised, request.problem.penalty
        )
        return Step(step, damping @ step**2)


@dataclass
class Products(Curvature):
    """Truncated Newton, which gives way after `budget` products."""

    budget: float
    _diagonal: tuple[AnyLoss, Array | None, Array] | None = field(default=None, init=False)

    def step(self, request: Request) -> Step | None:
        if self.budget <= 0:
            return None
        problem, penalty, w = request.problem, request.problem.penalty, request.weights
        last = self._diagonal
        if not last or last[0] is not request.loss or last[1] is not request.columns or request.has_moved:
            last = request.loss, request.columns, request.total(hessians.diagonal).repeat(problem.outputs)
        self._diagonal, diagonal = last, last[2]
        damping = request.damping_term(diagonal)
        # Far from the optimum, extra damping tames the nearly repeated columns of a working set.
        extra = 0 if request.columns is None else np.sqrt(request.progress) / 2
        damping += extra * diagonal
        accuracy, most = request.accuracy, int(min(self.budget + 1, 500))
        step = None
        if isinstance(penalty, Separable) and (penalty.p == 2 or not penalty.lp):
            ridge = request.per_weight(penalty.lp, 0)
            slope, times = request.slope + ridge * w, partial(self._times, request, damping + ridge)
            inverse = 1 / (diagonal + damping + ridge)
            if penalty.quadratic:
                step = conjugate_gradient(times, -slope, inverse, accuracy, most)
            else:
                limits = request.per_weight(penalty.lower, -np.inf), request.per_weight(penalty.upper, np.inf)
                rank = len(w) * 2 if penalty.lp else problem.survey.n_rows * max(problem.outputs - 1, 1)
                step = projected_cg(
                    times, slope, w, (request.per_weight(penalty.l1, 0), *limits), inverse, accuracy, rank
                )
        if step is None:
            metric = (
                diagonal + damping
                if isinstance(penalty, Separable | Ball)
                else float((diagonal + damping).mean())
            )
            times, prox = partial(self._times, request, damping), _prox(penalty, len(request.penalised))
            step = accelerated_prox(times, request.slope, w, prox, metric, accuracy, most)
        return Step(step, (damping - extra * diagonal) @ step**2)

    def _times(self, request: Request, extra: Array, direction: Array) -> Array:
        self.budget -= 1
        product = request.total(
            Shard.hessian_product, direction.reshape(-1, *request.problem.shape[1:])
        ).ravel()
        product += extra * direction
        return product


def _weighted_curvature(shard: Shard, loss: AnyLoss, point: Point) -> list[Array]:
    return [shard.weigh(shard.curvature(loss, point))]


def _prox(penalty: Penalty, d: int) -> Callable[..., Array]:
    """The prox of the penalty on the first d coordinates."""

    def prox(v: Array, length: Any) -> Array:
        v[:d] = penalty.prox(v[:d].copy(), length[:d] if np.ndim(length) else length)
        return v

    return prox


def exact_hessian(
    problem: Problem, loss: AnyLoss, point: Point, columns: Array | None = None, share: float | None = None
) -> Array:
    """The problem keeps the last one, so do not change it."""
    key = (
        None if columns is None else columns.tobytes(),
        None if has_constant_curvature(loss) else (point.token, getattr(loss, "width", 0)),
    )
    if problem.kept.get("hessian key") != key:
        hessian = problem.rows.total(hessians.hessian, loss, point, columns, share)
        problem.kept["hessian"] = unscaled(hessian, problem.weight_spreads(columns))
        problem.kept["hessian key"] = key
    return problem.kept["hessian"]


def damped_step(request: Request, hessian: Array) -> Step:
    diagonal = hessian.ravel()[:: len(hessian) + 1]
    damping = request.damping_term(diagonal)
    diagonal += damping
    rough = request.columns is not None and request.progress > 0.01 and not isinstance(request.loss, Smoothed)
    step = Quadratic(hessian, rough=rough).newton_step(
        request.slope, request.penalised, request.problem.penalty
    )
    return Step(step, damping @ step**2)


def unscaled(hessian: Array, spreads: Array) -> Array:
    hessian *= spreads
    hessian *= spreads[:, None]
    return hessian


def has_constant_curvature(loss: AnyLoss) -> bool:
    return isinstance(loss, Squared | SquaredMargin)
