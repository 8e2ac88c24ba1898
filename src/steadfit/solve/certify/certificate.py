"""Lower bounds on the optimum, from points of the dual problem.

For any slopes u that sum to 0 against the intercept, and q = −Xᵀ(s·u),

    optimum >= −Σ s·loss*(u) − penalty*(q).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.compiled import compiled_in_place
from steadfit.objective import Penalty, Softmax
from steadfit.objective.separable import Separable
from steadfit.solve.data.shard import AnyLoss, Point, Shard
from steadfit.solve.data.smoothing import Smoothed
from steadfit.solve.problem import Problem
from steadfit.solve.steps.line_search import Line

ROUNDING = 2e-14  # the relative error of a long float64 dot product
_PROX_SLACK = 1e6  # how much more than rounding is forgiven a penalty known only by its prox


@dataclass(frozen=True)
class DualPoint:
    """Weights with their mean loss, and the sums that describe a dual point u."""

    weights: Array
    loss: float
    conjugate: float  # Σ s·loss*(u)
    correlation: Array  # Aᵀ(s·u), shaped like the weights
    size: float  # √(Σ s·u²)


def newton_dual_point(problem: Problem, loss: AnyLoss, line: Line) -> DualPoint:
    """The dual point for the end of a line, from the slopes that Newton's model predicts there.

    Unlike the true slopes, these meet the dual constraints to rounding however ill-conditioned X is.
    """
    start, move, shift = line.start, Point(line.step), np.zeros(problem.shape[1:])
    if problem.intercept:
        change, hessian = problem.rows.total(_intercept_model, loss, start.point, move)
        shift = -_least_squares(hessian, start.gradient[-1] + change)
    for retry in (False, True):
        if problem.intercept and (retry or isinstance(loss, Smoothed)):
            shift = _balanced(
                lambda shift: problem.rows.total(_imbalance, loss, start.point, move, shift), shift, hessian
            )
        value, conjugate, square, correlation = problem.rows.total(
            _dual_sums, problem.loss, loss, start.point, move, shift
        )
        if not problem.intercept or np.abs(correlation[-1]).max() <= ROUNDING * np.sqrt(square):
            break
    return DualPoint(line.target, value, conjugate, correlation, np.sqrt(square))


def lower_bound(problem: Problem, dual: DualPoint) -> float:
    """The dual objective.

    No float meets an equality constraint exactly, so q may move by the rounding error of the product
    that gave it, and the bound pays for that move at the current weights.
    """
    penalty, error, weights = problem.penalty, ROUNDING * dual.size, dual.weights.ravel()
    sizes = problem.sizes if problem.outputs == 1 else problem.sizes.repeat(problem.outputs)
    l1, q = float(penalty.l1) if isinstance(penalty, Separable) else 0.0, np.empty(len(sizes))
    if not (paid := _moved_by_rounding(dual.correlation.ravel(), weights, sizes, error, l1, q)) < np.inf:
        return -np.inf
    scale = penalty.dual_scale(q)
    conjugate = penalty.conjugate(scale * q)
    if conjugate is None:
        conjugate = _conjugate_by_prox(penalty, q, weights[: len(q)], _PROX_SLACK * error * sizes)
    # loss* is convex, so scaling u towards 0 does no worse than this chord.
    loss_part = -dual.conjugate if scale == 1 else (1 - scale) * problem.least_loss - scale * dual.conjugate
    return loss_part - conjugate - paid


@compiled_in_place
def _moved_by_rounding(
    correlation: Array, w: Array, sizes: Array, error: float, l1: float, q: Array
) -> float:
    """Write −correlation into `q`, moved towards [−l1, l1] by at most error·sizes. Returns what that costs.

    The intercepts' entries must move all the way to 0.
    """
    paid = 0.0
    for j in range(len(q)):
        exact, noise = -correlation[j], error * sizes[j]
        q[j] = min(max(min(max(exact, -l1), l1), exact - noise), exact + noise)
        paid += abs((q[j] - exact) * w[j])
    for j in range(len(q), len(w)):
        paid += abs(correlation[j] * w[j]) if abs(correlation[j]) <= error else np.inf
    return paid


def _conjugate_by_prox(penalty: Penalty, q: Array, w: Array, slack: Array) -> float:
    """A prox step yields a point with its subgradient, where the conjugate is known; q must be that near."""
    scale = float(np.linalg.norm(w)) or 1.0
    step = scale / (float(np.linalg.norm(q)) or float(np.linalg.norm(slack)) or 1.0)
    best = np.inf
    for stretch in (1, 1e3, 1e6):
        v = penalty.prox(w + stretch * step * q, stretch * step)
        missed = (v - w) / (stretch * step)
        if np.linalg.norm(missed) <= np.linalg.norm(slack):
            best = min(
                best,
                float((q - missed) @ v - penalty.value(v) + np.abs(missed) @ (np.abs(w) + np.abs(v - w))),
            )
    return best


def _balanced(imbalance: Callable[[Array], Array], shift: Array, hessian: Array) -> Array:
    """The shift of the intercept at which the slopes sum to 0, though some are held at their limits."""
    residual = imbalance(shift)
    for _ in range(12):
        move = -_least_squares(hessian, residual)
        previous, residual = residual, imbalance(shift + move)
        if not np.abs(residual).max() < np.abs(previous).max():
            break
        shift = shift + move
        if residual.ndim == 0:  # held slopes do not respond, which the secant accounts for
            hessian = (residual - previous) / move
    return shift


def _intercept_model(shard: Shard, loss: AnyLoss, point: Point, move: Point) -> tuple[Array, Array]:
    """How Σ s·u changes along the move, and how it changes with the intercept."""
    curvature = shard.curvature(loss, point)
    change = shard.weights @ shard.terms(loss).hessian_product(curvature, shard.scores(move))
    if not isinstance(loss, Softmax):
        return change, shard.weights @ curvature
    overlap = shard.weigh(curvature).T @ curvature
    np.fill_diagonal(overlap, 0)
    return change, loss.scale**2 * (np.diag(overlap.sum(axis=1)) - overlap)


def _imbalance(shard: Shard, loss: AnyLoss, point: Point, move: Point, shift: Array) -> Array:
    return shard.weights @ shard.terms(loss).dual(shard.scores(point), shard.scores(move) + shift)[0]


def _dual_sums(
    shard: Shard, true_loss: AnyLoss, loss: AnyLoss, point: Point, move: Point, shift: Array
) -> tuple[float, float, float, Array]:
    scores, sums = shard.scores(point), np.zeros(3)

    def respond(rows: slice, change: Array) -> Array:
        slope, conjugate = shard.terms(loss, rows).dual(scores[rows], change + shift)
        value = shard.terms(true_loss, rows).value(scores[rows] + change)
        weighted = shard.weigh(slope, rows)
        sums[:] += shard.weights[rows] @ value, shard.weights[rows] @ conjugate, (weighted * slope).sum()
        return weighted

    correlation = shard.sweep(move, respond)
    return sums[0], sums[1], sums[2], correlation


def _least_squares(matrix: Array, vector: Array) -> Array:
    if matrix.ndim == 0:
        return np.asarray(vector / matrix if matrix > 0 else 0.0)
    return np.linalg.lstsq(matrix, vector, rcond=1e-13)[0]
