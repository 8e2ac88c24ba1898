"""Rough costs of a problem's passes and factorisations, by which methods are chosen."""

import numpy as np

from steadfit.arrays import Array
from steadfit.solve.data.shard import Shard
from steadfit.solve.problem import Problem

FLOPS_PER_READ = 75  # how many products BLAS makes in float32 while one value comes from memory
_SMALL = 2e7  # rows × coordinates²: an exact Hessian of this size costs no more than the Python around it
_PROBED_ROWS = 64


def is_large(problem: Problem) -> bool:
    n, p = problem.survey.n_rows, (problem.n_columns + 1) * problem.outputs
    return (n + p) * p * p >= _SMALL


def pass_cost(problem: Problem) -> float:
    """In values read from memory."""
    survey, K = problem.survey, problem.outputs
    per_value = 1 + K / 8 if survey.n_dense_rows else 3 * K
    return survey.size * per_value + 30 * survey.n_rows * K + 1e5


def hessian_passes(problem: Problem, share: float, classes: int = 1) -> float:
    """What the Hessian of that many classes costs, built from that share of the rows and factorised."""
    survey, p = problem.survey, (problem.n_columns + 1) * classes
    build = survey.n_rows * p * p / FLOPS_PER_READ
    if classes == 1:
        build = min(build, 2 * survey.size**2 / survey.n_rows)
    factorise = p**3 / FLOPS_PER_READ + 10 * p * p
    return (share * (build + 2 * classes * survey.size) + factorise) / pass_cost(problem)


def sweep_cost(problem: Problem, size: int) -> float:
    """Of a sweep over rows that hold `size` values, on one thread and in the same unit."""
    return 2 * size + 200 * problem.survey.n_rows + 2e5


def has_unrelated_columns(problem: Problem) -> bool:
    """Whether a column's squared correlations with all the others sum to less than 1, on average.

    The Hessian's diagonal is then nearly as good as the whole. A few rows' products with each other tell.
    """
    if problem.survey.n_dense_rows < _PROBED_ROWS:
        return False
    rows = np.concatenate(problem.rows.total(_evenly_spaced, problem.survey.n_rows // _PROBED_ROWS))
    products = rows @ rows.T
    np.fill_diagonal(products, 0)
    return bool(np.vdot(products, products) < 2 * rows.shape[1] * len(rows) * (len(rows) - 1))


def _evenly_spaced(shard: Shard, stride: int) -> list[Array]:
    return [shard.centred.dense_rows(np.arange(0, len(shard.y), stride))]
