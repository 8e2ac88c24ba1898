"""Steps from sampled Hessians, mended by what the gradients have shown since (BFGS)."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import LinAlgError, blas

from steadfit.arrays import Array
from steadfit.objective.separable import Separable
from steadfit.solve.data import hessians
from steadfit.solve.steps.curvature import (
    Curvature,
    Request,
    Step,
    damped_step,
    has_constant_curvature,
    unscaled,
)
from steadfit.solve.steps.preconditioners import Preconditioner, class_blocks, diagonal

_MEMORY = 12
_RATE_STEPS = 5


@dataclass
class _Resampling(Curvature):
    """`share` of the rows make a Hessian, which costs `passes` passes over the data."""

    share: float
    passes: float
    by_class = False
    _last: Request | None = field(default=None, init=False)
    _drift: float = field(default=0.0, init=False)
    _age: int = field(default=0, init=False)
    _decreases: deque[float] = field(default_factory=lambda: deque(maxlen=_RATE_STEPS + 1), init=False)

    def _advance(self, request: Request) -> tuple[Request | None, bool]:
        """The last request if it was for the same function, and whether a new Hessian is due."""
        last, self._last = self._last, request
        if last is None or request.loss is not last.loss or request.columns is not last.columns:
            last = None
        if last and request.length < 0.5 and not self._age and self.share:
            self.share = min(2 * self.share, 1)  # a fresh Hessian overshot, so it had missed rows that matter
        self._drift, self._age = self._drift + request.progress, self._age + 1
        self._decreases.append(request.progress)
        # Blocks leave out how classes interact, so a fresh set gains less than a fresh whole.
        patience = 0.02 if self.by_class and request.problem.outputs > 1 else 0.004
        moved = self._drift > patience * self.passes and self._age >= self.passes / 3
        moved = moved and self._steps_left(request.tol) > self.passes
        due = last is None or (
            self.share > 0
            and not has_constant_curvature(request.loss)
            and (moved or self._age > 6 + 2 * self.passes)
        )
        if due:
            self._drift = self._age = 0
        return last, due

    def _steps_left(self, tol: float) -> float:
        """At the rate of the last few."""
        first, last = self._decreases[0], self._decreases[-1]
        if not 0 < last < first or tol <= 0:
            return np.inf
        return (len(self._decreases) - 1) * math.log(last / (0.1 * tol)) / math.log(first / last)

    def _share(self, request: Request) -> float:
        """A Hessian that the fit will soon leave behind need not be a good one."""
        fleeting = request.progress > 0.05 and not has_constant_curvature(request.loss)
        enough = 4 * len(request.spreads) / request.problem.outputs / request.problem.survey.n_rows
        return min(self.share, max(self.share / 3, enough)) if fleeting else self.share


@dataclass
class Sampled(_Resampling):
    """The whole Hessian, for any penalty."""

    _hessian: Array = field(init=False)

    def step(self, request: Request) -> Step | None:
        last, due = self._advance(request)
        if due or last is None:
            self._hessian = unscaled(request.total(hessians.hessian, self._share(request)), request.spreads)
        else:
            move, change = request.weights - last.weights, request.slope - last.slope
            product = self._hessian @ move
            if move @ change > 1e-3 * (move @ product) > 0:
                blas.dger(1 / (move @ change), change, change, a=self._hessian.T, overwrite_a=True)
                blas.dger(-1 / (move @ product), product, product, a=self._hessian.T, overwrite_a=True)
        try:
            return damped_step(request, self._hessian.copy())
        except LinAlgError:
            return None


@dataclass
class LimitedMemory(_Resampling):
    """L-BFGS for a quadratic penalty, from each class's own block of the Hessian.

    With a `share` of 0 it starts from the diagonal, and gives way after about `budget` steps.
    """

    budget: float = np.inf
    by_class = True
    _steps: int = field(default=0, init=False)
    _precondition: Preconditioner = field(init=False)
    _pairs: deque[tuple[Array, Array, float]] = field(
        default_factory=lambda: deque(maxlen=_MEMORY), init=False
    )

    def step(self, request: Request) -> Step | None:
        penalty = request.problem.penalty
        assert isinstance(penalty, Separable)
        ridge = request.per_weight(penalty.lp, 0)
        last, due = self._advance(request)
        if self._gives_way(request):
            return None
        try:
            if due and self.share:
                self._precondition = class_blocks(request, ridge, self._share(request))
            elif due:
                self._precondition = diagonal(request, ridge)
        except LinAlgError:
            return None
        if last is None or (due and request.problem.outputs == 1 and self.share):
            self._pairs.clear()
        else:
            move = request.weights - last.weights
            change = request.slope - last.slope + ridge * move
            if move @ change > 0:
                self._pairs.append((move, change, 1 / (move @ change)))
        rough = not self.share or request.problem.outputs > 1
        return Step(self._two_loops(-request.slope - ridge * request.weights, rough), 0.0)

    def _gives_way(self, request: Request) -> bool:
        """Once the curvature has settled, the rate tells whether the budget will do."""
        self._steps += 1
        if self._steps > 2 * self.budget:
            return True
        if self._steps <= _RATE_STEPS or request.has_moved:
            return self._steps > self.budget
        return self._steps_left(request.tol) > self.budget * (2 if self._steps <= self.budget else 0.7)

    def _two_loops(self, residual: Array, rough: bool) -> Array:
        shares = []
        for move, change, inverse in reversed(self._pairs):
            shares.append(inverse * (move @ residual))
            residual = blas.daxpy(change, residual, a=-shares[-1])
        if not self._pairs or not rough:
            step = self._precondition(residual[None])[0]
        else:  # a rough start is scaled to the curvature last seen
            _, change, inverse = self._pairs[-1]
            step, seen = self._precondition(np.stack([residual, change]))
            step /= inverse * (change @ seen)
        for (move, change, inverse), share in zip(self._pairs, reversed(shares), strict=True):
            step = blas.daxpy(move, step, a=share - inverse * (change @ step))
        return step
