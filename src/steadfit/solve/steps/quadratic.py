"""Newton's step when the Hessian is in hand: minimise slope·Δ + ΔᵀHΔ/2 + penalty(w + Δ) exactly."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import LinAlgError, lapack

from steadfit.arrays import Array
from steadfit.objective import Ball, NoPenalty, Penalty
from steadfit.objective.roots import bracket
from steadfit.objective.separable import Blend, Separable
from steadfit.solve.data.hessians import triangle
from steadfit.solve.steps.iterative import accelerated_prox
from steadfit.solve.steps.quadratic_loops import coordinate_sweeps, descend_face, find_face


@dataclass(frozen=True)
class Quadratic:
    """A positive definite Hessian. If its `root` is known too, factors come from that."""

    hessian: Array
    root: Array | None = None
    rough: bool = False  # a few sweeps will do, since the working set is still growing

    def times(self, step: Array) -> Array:
        return self.hessian @ step if self.root is None else (self.root @ step) @ self.root

    def factor(self, extra: Array, free: Array | None = None) -> Array:
        """The upper Cholesky factor of H + diag(extra), on the `free` coordinates."""
        extra = extra if free is None else extra[free]
        if self.root is not None:
            rows = self.root if free is None else self.root[:, free]
            return np.ascontiguousarray(triangle(np.vstack([rows, np.diag(np.sqrt(extra))])))
        matrix = self.hessian.copy() if free is None else self.hessian.take(free, 0).take(free, 1)
        matrix.ravel()[:: len(matrix) + 1] += extra
        factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        if failed:
            raise LinAlgError("Rounding made the Hessian indefinite.")
        return factor.T

    def solve(self, extra: Array, right: Array) -> Array:
        return lapack.dpotrs(self.factor(extra).T, right, lower=True)[0]

    def newton_step(self, slope: Array, w: Array, penalty: Penalty) -> Array:
        """The step for all coordinates; those past the end of `w` are intercepts, and go unpenalised."""
        d = len(w)
        if isinstance(penalty, Separable) and penalty.quadratic:
            extra, residual = np.zeros(len(slope)), -slope
            extra[:d] = penalty.lp
            residual[:d] -= penalty.lp * w
            return self.solve(extra, residual)
        if d == len(slope):
            return self.minimise(slope, w, penalty)
        # For any step of the weights the best intercepts are linear in it, so they can be eliminated.
        own, right = self.hessian[d:, d:], np.concatenate([self.hessian[d:, :d], slope[d:, None]], axis=1)
        coupling = right / own if len(own) == 1 else np.linalg.solve(own, right)
        update = np.dot(self.hessian[:d, d:], coupling)
        root = None if self.root is None else triangle(np.roll(self.root, -d, axis=1))[-d:, -d:]
        hessian = self.hessian[:d, :d] - update[:, :d] if root is None else root.T @ root
        step = Quadratic(hessian, root, self.rough).minimise(slope[:d] - update[:, d], w, penalty)
        return np.concatenate([step, -coupling @ np.append(step, 1)])

    def minimise(self, slope: Array, w: Array, penalty: Penalty) -> Array:
        if isinstance(penalty, Separable):
            return self._separable(slope, w, penalty, np.zeros_like(w))
        if isinstance(penalty, Ball):
            return self._in_ball(slope, w, penalty)
        metric = float(np.linalg.norm(self.hessian, 2))
        return accelerated_prox(self.times, slope, w, penalty.prox, metric, accuracy=1e-6, most=5000)

    def _in_ball(self, slope: Array, w: Array, ball: Ball) -> Array:
        """A ball is the penalty Lp at the strength that puts the weights on its surface."""
        steps = [np.zeros_like(w)]
        if ball.norm.value(w) < ball.radius * (1 - 1e-9):
            free = self._separable(slope, w, NoPenalty(), steps[0].copy())
            if ball.norm.value(w + free) <= ball.radius:
                return free

        @cache
        def step_at(strength: float) -> Array:
            power = Blend(l1=strength) if ball.p == 1 else Blend(lp=strength, p=ball.p)
            steps.append(self._separable(slope, w, power, steps[-1].copy()))
            return steps[-1]

        def room(strength: float) -> float:
            return ball.radius / max(ball.norm.value(w + step_at(strength)), 1e-3 * ball.radius) - 1

        guess = ball.norm.dual.value(slope) / ball.radius ** (ball.p - 1)
        outer, inner = map(step_at, bracket(room, guess or 1.0, rtol=1e-7))
        outside, inside = ball.norm.value(w + outer), ball.norm.value(w + inner)
        return inner + (outer - inner) * (
            (ball.radius - inside) / (outside - inside) if outside > inside else 0
        )

    def _separable(self, slope: Array, w: Array, penalty: Separable, step: Array) -> Array:
        if penalty.p == 2 or not penalty.lp:
            return self._kinked(slope + penalty.lp * w, np.full(len(w), penalty.lp), w, penalty, step)
        power, first = Blend(lp=penalty.lp, p=penalty.p), None
        for _ in range(12):  # Newton's method again, now on the power
            x, residual = w + step, -slope - self.times(step)
            secant = power.secant(x, residual - residual.clip(-penalty.l1, penalty.l1))
            move = (
                self._kinked(slope + power.slope(x) - secant * step, secant, w, penalty, step.copy()) - step
            )
            linear = penalty.l1 * (np.abs(x + move).sum() - np.abs(x).sum()) - residual @ move
            descent, curved = linear + power.slope(x) @ move, move @ self.times(move)
            t = 1.0
            while t > 1e-9 and linear + t * curved + power.slope(x + t * move) @ move > -0.3 * descent:
                t /= 2
            step = step + t * move
            first = first or descent
            if descent >= 1e-10 * first or t <= 1e-9:
                break
        return step

    def _kinked(self, slope: Array, extra: Array, w: Array, penalty: Separable, step: Array) -> Array:
        """With the L1 part and the bounds of `penalty`: sweeps find the face, and a factor solves on it."""
        l1 = float(penalty.l1)
        if not l1 and not penalty.bounded:
            return self.solve(extra, -slope)
        limits = np.array([penalty.lower - w, -w, penalty.upper - w])
        ends, indices = np.empty((2, len(w))), np.empty(len(w), np.intp)
        faces: set[bytes] = set()
        for _ in range(100):
            trial = step.copy()
            gradient = slope + self.times(step) + extra * step
            if not coordinate_sweeps(self.hessian, extra, gradient, l1, limits, trial, 30) and faces:
                break
            if self.rough:
                return trial
            step, gradient = trial, slope + self.times(trial) + extra * trial
            if len(free := indices[: find_face(limits, l1, step, gradient, ends, indices)]):
                descend_face(self.factor(extra, free), gradient, ends[0], ends[1], step, free)
            face = np.sign(step - limits).tobytes()
            if face in faces:
                break  # rounding leads in a circle
            faces.add(face)
        return step
