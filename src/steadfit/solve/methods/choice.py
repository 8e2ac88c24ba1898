"""The one place where methods are chosen."""

from collections.abc import Iterator
from functools import partial

from steadfit.objective.loss import Piecewise
from steadfit.objective.separable import Separable
from steadfit.solve.data.smoothing import Barrier, Envelope
from steadfit.solve.methods.dual_descent import dual_descent, suits_dual_descent, sweeps_needed
from steadfit.solve.methods.least_squares import least_squares
from steadfit.solve.methods.newton import Method, continuation, has_plenty_of_rows, newton
from steadfit.solve.methods.screening import screened_continuation
from steadfit.solve.problem import Problem
from steadfit.solve.steps.column_descent import ColumnSweeps, suits_column_descent
from steadfit.solve.steps.costs import (
    FLOPS_PER_READ,
    has_unrelated_columns,
    hessian_passes,
    is_large,
    pass_cost,
    sweep_cost,
)
from steadfit.solve.steps.curvature import Curvature, Exact, Products, has_constant_curvature
from steadfit.solve.steps.quasi_newton import LimitedMemory, Sampled
from steadfit.solve.steps.row_space import RowSpace, suits_row_space
from steadfit.solve.steps.working_set import is_selective, keeps_one_hessian

LARGEST_HESSIAN = 6000  # coordinates; past it, only products with the Hessian are used
_FEW_ROWS = 100  # Newton's method then takes a few milliseconds, and ends far inside the tolerance


def choose(problem: Problem) -> Iterator[Method]:
    """The methods to try, fastest first and surest last. Each starts where the one before stopped."""
    loss, kinked = problem.loss, problem.kinked
    if keeps_one_hessian(problem):
        yield least_squares
    if suits_dual_descent(problem) and (budget := _dual_sweeps(problem, kinked)):
        yield partial(dual_descent, budget=budget)
    by_rows: list[Curvature] = [RowSpace(100)] if is_large(problem) and suits_row_space(problem) else []
    if not kinked:
        for curvature in [*by_rows, *_shortcuts(problem), Exact(LARGEST_HESSIAN), Products(20_000)]:
            yield partial(newton, curvature=curvature)
        return
    interior = isinstance(loss, Piecewise) and not loss.smooth
    if interior and (share := _envelope_share(problem)):
        sampled = Exact(LARGEST_HESSIAN, share)
        if _can_screen(problem):
            yield partial(screened_continuation, curvature=sampled)
        else:
            yield partial(continuation, curvature=sampled, smoothing=Envelope, most=500)
    for curvature in [*by_rows, Exact(LARGEST_HESSIAN), Products(20_000)]:
        for smoothing in [Barrier, Envelope] if interior else [Envelope]:
            most = 200 if smoothing is Barrier else 500
            yield partial(continuation, curvature=curvature, smoothing=smoothing, most=most)


def _dual_sweeps(problem: Problem, kinked: bool) -> float:
    """How many sweeps to grant descent on the dual: twice what Newton's method would cost, or none."""
    survey, n, d = problem.survey, problem.survey.n_rows, problem.n_columns
    if not is_large(problem) and (not kinked or n < _FEW_ROWS):
        return 0
    size = survey.size
    if suits_row_space(problem):
        size = n * n if kinked else size  # the many sweeps that a kink needs go over the rows' products
        steps = 30 if kinked else 1 if has_constant_curvature(problem.loss) else 8
        passes = steps * (3 + n**3 / FLOPS_PER_READ / pass_cost(problem)) + 2 * n / FLOPS_PER_READ
    elif kinked:
        steps = 22 if _can_screen(problem) else 40 if survey.n_dense_rows else 25
        passes = steps * (0.3 + hessian_passes(problem, _envelope_share(problem) or 1))
    elif survey.size > 25 * n:
        return 150 if d > n or hessian_passes(problem, 1) > 300 else 0
    else:  # on short rows, a sweep costs as much as several products with the Hessian
        return 40 if d > n else 0
    budget = (passes * pass_cost(problem) + 1e7 * kinked) / sweep_cost(problem, size)
    return min(2 * budget, 10_000) if budget > sweeps_needed(problem, kinked) else 0


def _envelope_share(problem: Problem) -> float | None:
    """The share of rows to sample under the Moreau envelope, if that suits.

    Sparse rows tie on the kink in droves, which defeats it. But where nothing holds the weights back, a
    barrier would push the rows of a separable category outwards without end.
    """
    n, d = problem.survey.n_rows, problem.n_columns
    suits = problem.survey.n_dense_rows or (problem.penalty.is_set and problem.task != "regression")
    share = max(5 * d, min(n / 8, 200 * d, 2e6 / d)) / n
    return min(share, 1) if suits and has_plenty_of_rows(problem) else None


def _can_screen(problem: Problem) -> bool:
    large = problem.survey.n_dense_rows * problem.n_columns > 5e6 and has_plenty_of_rows(problem)
    return large and problem.task != "soft" and not problem.subtract_first


def _shortcuts(problem: Problem) -> list[Curvature]:
    """Ways to a step that cost less than an exact Hessian, where that is dear."""
    n, d, K, penalty = problem.survey.n_rows, problem.n_columns + 1, problem.outputs, problem.penalty
    if not is_large(problem) or keeps_one_hessian(problem):
        return []
    if is_selective(problem):
        # As the working set grows, each way gets about the time that the next would take.
        small = 1200 if problem.survey.n_dense_rows and n < 20_000 else 400
        if K > 1 and suits_column_descent(problem):  # its exact Hessian has no use for sparse rows
            return [ColumnSweeps(5), Exact(3000), Products(1000)]
        iterative = ColumnSweeps(5) if suits_column_descent(problem) else Products(400)
        return [Exact(small), iterative, Exact(3000), Products(1000)]
    quadratic = isinstance(penalty, Separable) and penalty.quadratic and problem.convex
    whole_share = _share(n, 15 * d * K, 200 * d)
    whole_passes = hessian_passes(problem, whole_share, K)
    if whole_passes < (K / 2 + 2 if quadratic else 10 * K) and (K > 1 or not quadratic):
        return [Sampled(whole_share, whole_passes)]
    if not quadratic:
        return [Products(min(30 * whole_passes, 20_000))]
    # Few rows give curvature to the loss of any one class.
    share = whole_share if K == 1 else min(_share(n, 4 * d, 200 * d / K), max(4 / K, 2 * d / n))
    passes = hessian_passes(problem, share)
    ways: list[Curvature] = []
    if d * K > problem.survey.size / 30:  # L-BFGS would spend more on its memory than on the data
        ways.append(Products(min(10 * passes * K, 2000)))
    elif passes > 12 or (K > 1 and has_unrelated_columns(problem)):
        ways.append(LimitedMemory(0, 5, budget=min(max(passes * K**0.5, 12), 300)))
    if d * d * K <= max(problem.survey.size / 4, 1e7):
        ways.append(LimitedMemory(share, passes * K))
    return ways


def _share(n: int, least: float, plenty: float) -> float:
    """The share of n rows to sample for a Hessian."""
    share = max(least, min(n / 8, plenty)) / n
    return share if share < 0.3 else 1.0
