"""Three ways to Newton's step: an exact Hessian, a sampled one, and products alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, blas

from ..arrays import Array
from ..objective import Ball, Penalty, Squared, SquaredMargin
from ..objective.separable import Separable
from . import hessians
from .iterative import Operator, accelerated_prox, conjugate_gradient
from .problem import Problem
from .quadratic import Quadratic
from .shard import AnyLoss, Point, Shard

_GRAM_DIGITS = 1e-13  # damping below this drowns in the rounding of a Gram matrix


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

    @property
    def penalised(self) -> Array:
        return self.weights[: len(self.weights) - self.problem.intercept * self.problem.outputs]

    def brake(self, diagonal: Array, least: float = 0) -> Array:
        """What damping adds to the Hessian's diagonal."""
        return max(self.damping, least) * (diagonal + self.problem.stiffness * self.spreads**2)

    def total(self, function: object, *arguments: object) -> Array:
        return self.problem.rows.total(function, self.loss, self.point, self.columns, *arguments)  # type: ignore[arg-type]


class Step(NamedTuple):
    step: Array
    braking: float  # ΔᵀDΔ for the damping D


class Curvature(ABC):
    exact = False

    @abstractmethod
    def step(self, request: Request) -> Step | None:
        """None when another way would now do better."""


@dataclass
class Exact(Curvature):
    most: int  # coordinates
    exact = True

    def step(self, request: Request) -> Step | None:
        if len(request.weights) > self.most:
            return None
        if request.damping >= _GRAM_DIGITS:
            try:
                return _damped_step(request, self._hessian(request).copy())
            except LinAlgError:
                pass
        root = request.total(hessians.hessian_root).factor * request.spreads
        brake = request.brake((root**2).sum(axis=0))
        root = hessians.triangle(np.vstack([root, np.diag(np.sqrt(brake))]))
        step = Quadratic(root.T @ root, root).newton_step(
            request.slope, request.penalised, request.problem.penalty
        )
        return Step(step, brake @ step**2)

    def _hessian(self, request: Request) -> Array:
        columns = None if request.columns is None else request.columns.tobytes()
        key = (
            columns,
            None if _constant(request.loss) else (request.point.token, getattr(request.loss, "width", 0)),
        )
        kept = request.problem.kept
        if kept.get("hessian_key") != key:
            kept["hessian"] = _unscaled(request.total(hessians.hessian, None), request.spreads)
            kept["hessian_key"] = key
        return kept["hessian"]


@dataclass
class Sampled(Curvature):
    """A float32 Hessian of some rows, mended by BFGS updates and drawn afresh while the fit moves fast."""

    share: float
    _hessian: Array | None = field(default=None, init=False)
    _last: Request | None = field(default=None, init=False)
    _age: int = field(default=0, init=False)

    def step(self, request: Request) -> Step | None:
        last, self._last = self._last, request
        self._age += 1
        if self._hessian is None or last is None or self._stale(request, last):
            self._hessian = _unscaled(request.total(hessians.hessian, self.share), request.spreads)
            self._hessian.ravel()[:: len(self._hessian) + 1] *= 1 + 2e-6  # covers float32's rounding
            self._age = 0
        else:
            _secant_update(self._hessian, request.weights - last.weights, request.slope - last.slope)
        try:
            return _damped_step(request, self._hessian.copy())
        except LinAlgError:
            return None

    def _stale(self, request: Request, last: Request) -> bool:
        if request.loss is not last.loss or request.columns is not None or last.columns is not None:
            return True
        return not _constant(request.loss) and (request.progress > 1e-3 or self._age > 4)


@dataclass
class Products(Curvature):
    """Truncated Newton. With a `share`, classes share one sampled Hessian as the preconditioner."""

    budget: float  # passes over the data
    share: float | None = None

    def step(self, request: Request) -> Step | None:
        if self.budget <= 0:
            return None
        problem, penalty, w = request.problem, request.problem.penalty, request.penalised
        K, d = problem.outputs, len(w)
        block = None
        if self.share is not None and isinstance(penalty, Separable) and penalty.quadratic:
            block = _unscaled(request.total(hessians.class_hessian, self.share), request.spreads[::K])
        diagonal = (request.total(hessians.diagonal) if block is None else block.diagonal()).repeat(K)
        brake = request.brake(diagonal)
        extra = brake.copy()

        def times(direction: Array) -> Array:
            self.budget -= 1
            shaped = direction.reshape(-1, *problem.shape[1:])
            return request.total(Shard.hessian_product, shaped).ravel() + extra * direction

        accuracy, most = float(np.clip(request.progress**0.25, 0.01, 0.3)), int(min(self.budget + 1, 500))
        if isinstance(penalty, Separable) and penalty.quadratic:
            extra[:d] += penalty.lp
            pull = -request.slope
            pull[:d] -= penalty.lp * w
            step = conjugate_gradient(times, pull, _preconditioner(block, diagonal, extra), accuracy, most)
        else:
            metric = (
                diagonal + brake
                if isinstance(penalty, Separable | Ball)
                else float((diagonal + brake).mean())
            )
            step = accelerated_prox(
                times, request.slope, request.weights, _prox(penalty, d), metric, accuracy, most
            )
        return Step(step, brake @ step**2)


def _preconditioner(block: Array | None, diagonal: Array, extra: Array) -> Operator:
    if block is None:
        inverse = 1 / (diagonal + extra)
        return lambda residual: inverse * residual
    size = len(block)
    inverse = Quadratic(block).solve(extra[:: len(extra) // size] + 1e-5 * block.diagonal(), np.eye(size))
    return lambda residual: (inverse @ residual.reshape(size, -1)).ravel()


def _prox(penalty: Penalty, d: int) -> object:
    """The prox of the penalty on the first d coordinates."""

    def prox(v: Array, length: Array | float) -> Array:
        v[:d] = penalty.prox(v[:d].copy(), length[:d] if isinstance(length, np.ndarray) else length)
        return v

    return prox


def _damped_step(request: Request, hessian: Array) -> Step:
    diagonal = hessian.ravel()[:: len(hessian) + 1]
    brake = request.brake(diagonal)
    diagonal += brake
    step = Quadratic(hessian).newton_step(request.slope, request.penalised, request.problem.penalty)
    return Step(step, brake @ step**2)


def _secant_update(hessian: Array, move: Array, change: Array) -> None:
    """BFGS, in place."""
    bent = hessian @ move
    predicted, observed = move @ bent, move @ change
    if observed > 1e-3 * predicted > 0:
        blas.dger(1 / observed, change, change, a=hessian.T, overwrite_a=True)
        blas.dger(-1 / predicted, bent, bent, a=hessian.T, overwrite_a=True)


def _unscaled(hessian: Array, spreads: Array) -> Array:
    hessian *= spreads
    hessian *= spreads[:, None]
    return hessian


def _constant(loss: AnyLoss) -> bool:
    return isinstance(loss, Squared | SquaredMargin)
