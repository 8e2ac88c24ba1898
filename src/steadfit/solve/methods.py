"""The one place where methods are chosen."""

from collections.abc import Callable, Iterator
from functools import partial

from ..arrays import Array
from ..objective import Huber
from ..objective.loss import Piecewise
from .curvature import Curvature, Exact, Products, Sampled
from .newton import Iterate, newton, smoothing
from .problem import Problem
from .rounding import Barrier, Envelope
from .working_set import is_selective

Method = Callable[[Problem, Array, float], Iterator[Iterate]]

LARGEST_HESSIAN = 6000  # coordinates


def choose(problem: Problem) -> list[Method]:
    """The methods to try, fastest first and surest last. Each starts where the one before stopped."""
    loss = problem.loss
    if loss.smooth and not (isinstance(loss, Huber) and loss.delta < 0.1 * problem.score_scale):
        return [partial(newton, curvature=way) for way in _curvatures(problem, False)]
    rounding = Barrier if isinstance(loss, Piecewise) and not loss.smooth else Envelope
    return [
        partial(smoothing, curvature=way, rounding=rounding, most=1000) for way in _curvatures(problem, True)
    ]


def _curvatures(problem: Problem, kinked: bool) -> list[Curvature]:
    n, d, K = problem.survey.n_rows, problem.n_columns + 1, problem.outputs
    surest: list[Curvature] = [Exact(LARGEST_HESSIAN), Products(20_000)]
    if kinked or n * (d * K) ** 2 < 2e7:
        return surest
    if is_selective(problem):
        return [Exact(400), Products(2000), *surest]
    share = min(1.0, max(15 * d, min(n / 8, 200 * d)) / n)
    one_pass = problem.survey.size * (1 + K / 8) + 30 * n * K + 1e5
    hessian_passes = (share * n * (d * K) ** 2 + (d * K) ** 3) / 75 / one_pass
    if hessian_passes < 4 + 2 * K:
        return [Sampled(share), *surest]
    block_passes = (share * n * d**2 + 3 * d**3) / 75 / one_pass
    return [
        Products(min(30 * hessian_passes, 20_000), share if K > 1 and block_passes < 20 else None),
        *surest,
    ]
