"""A start from a share of the rows. Far from the optimum, their steps are as good as those of all."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from steadfit.arrays import Array
from steadfit.solve.data.shard import Shard
from steadfit.solve.methods.newton import Iterate, newton
from steadfit.solve.problem import Problem
from steadfit.solve.steps.costs import pass_cost
from steadfit.solve.steps.curvature import Curvature, Exact, has_constant_curvature

_STRIDE = 10
_ROWS_A_WEIGHT = 30
_MOST_WEIGHTS = 64  # wider tables tend to have rare columns, which the share would misjudge
_MOST_STEPS = 6


def suits_subsample(problem: Problem) -> bool:
    count = problem.n_columns * problem.outputs
    return (
        count <= min(problem.survey.n_dense_rows / _STRIDE / _ROWS_A_WEIGHT, _MOST_WEIGHTS)
        and pass_cost(problem) > 8e5  # below this, the Python around a step costs as much
        and problem.least_loss > -np.inf
        and not has_constant_curvature(problem.loss)
    )


def from_subsample(problem: Problem, start: Array, tol: float, curvature: Curvature) -> Iterator[Iterate]:
    """`newton`, from where a few exact steps on the share lead. A warm `start` is kept."""
    if not start.any() and (weight := problem.rows.total(_sampled_weight)):
        few, last = problem.on(problem.rows.map(_subsample, weight)), np.inf
        noise = (
            start.size * _STRIDE / problem.survey.n_rows
        )  # how far the share's optimum is from the true one
        for iterate in islice(newton(few, start, noise, Exact(start.size)), _MOST_STEPS):
            start, gain, last = iterate.point.weights, last - iterate.objective, iterate.objective
            if gain < 30 * noise * abs(last):
                break
    yield from newton(problem, start, tol, curvature)


def _rows(shard: Shard) -> Array:
    """One of each run of rows. The golden ratio's multiples pick it, so that no period can match them."""
    runs = np.arange(len(shard.y) // _STRIDE)
    return runs * _STRIDE + (runs * 0.6180339887 % 1 * _STRIDE).astype(int)


def _sampled_weight(shard: Shard) -> float:
    return float(shard.weights[_rows(shard)].sum())


def _subsample(shard: Shard, total: float) -> Shard:
    rows = _rows(shard)
    design = replace(shard.design, matrix=shard.design.matrix.rows(rows))
    return Shard(design, shard.y[rows], shard.weights[rows] / total, shard.copies[rows], shard.task)
