"""For a loss with one kink and many rows: the rows far from the kink act only through their mean.

Merging rows can only lower a convex loss, so a dual point of the merged problem bounds the true one too.
The two problems agree unless a merged row has crossed the kink.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from steadfit.arrays import Array
from steadfit.matrix import as_matrix
from steadfit.objective.loss import Piecewise
from steadfit.solve.data.shard import Point, Shard
from steadfit.solve.data.smoothing import Envelope
from steadfit.solve.methods.newton import Iterate, continuation
from steadfit.solve.problem import Problem
from steadfit.solve.steps.curvature import Exact

_KEPT = 0.12  # of the rows; they are copied
_MOST_STEPS, _MOST_MERGED_STEPS = 500, 60


def screened_continuation(problem: Problem, start: Array, tol: float, curvature: Exact) -> Iterator[Iterate]:
    """`continuation`, which after each width that leaves few rows near the kink tries to finish on those."""
    last = None
    for iterate in continuation(problem, start, tol, curvature, Envelope, _MOST_STEPS):
        yield iterate
        narrowed = last is not None and iterate.width < last.width
        if (
            last
            and narrowed
            and problem.rows.total(_share_within, problem.loss, last.point, last.width / 2) < _KEPT
        ):
            yield from _on_merged_rows(problem, iterate, tol, curvature)
        last = iterate


def _on_merged_rows(problem: Problem, start: Iterate, tol: float, curvature: Exact) -> Iterator[Iterate]:
    """It gives up once merged rows have crossed the kink."""
    merged = problem.on(problem.rows.map(_merged, problem.loss, start.point))
    curvature = Exact(curvature.most, curvature.share and curvature.share / _KEPT)
    for iterate in continuation(
        merged, start.point.weights, tol, curvature, Envelope, _MOST_MERGED_STEPS, start.width
    ):
        if iterate.objective < start.objective - 5 * start.excess:  # further down than the optimum can be
            return
        if iterate.excess <= (wanted := tol * abs(iterate.objective)):
            dual = iterate.dual_point()
            true = replace(dual, loss=problem.rows.total(Shard.value, problem.loss, Point(dual.weights)))
            yield Iterate.known(problem, true)
            if true.loss - dual.loss > wanted / 2:
                return


def _offsets(shard: Shard, loss: Piecewise, point: Point) -> Array:
    z = shard.scores(point)
    return (z - shard.y if shard.task == "regression" else z * shard.y) - loss.corner


def _share_within(shard: Shard, loss: Piecewise, point: Point, distance: float) -> float:
    return float(shard.weights @ (np.abs(_offsets(shard, loss, point)) < distance))


def _merged(shard: Shard, loss: Piecewise, point: Point) -> Shard:
    matrix, (kept, groups) = shard.centred.matrix, _near_and_far(shard, loss, point)
    d = matrix.shape[1]
    rows = np.empty((len(kept) + len(groups), d))
    y, weights = (np.append(column[kept], np.empty(len(groups))) for column in (shard.y, shard.weights))
    for place, group in enumerate(groups, len(kept)):
        own = shard.weights * group
        weights[place] = own.sum()
        rows[place], y[place] = matrix.rmatvec(own) / weights[place], own @ shard.y / weights[place]
    matrix.gather(kept, np.ones(len(kept)), np.zeros(d), np.ones(d), rows)
    return Shard(replace(shard.centred, matrix=as_matrix(rows)), y, weights, np.ones(len(y)), shard.task)


def _near_and_far(shard: Shard, loss: Piecewise, point: Point) -> tuple[Array, list[Array]]:
    """The rows to keep, and a mask for each group of the others that has one label and one slope."""
    offsets = _offsets(shard, loss, point)
    # Long rows, such as those of a rare category, move most.
    distances = offsets**2 / (shard.centred.row_norms + 1e-300)
    near = distances <= np.quantile(distances, _KEPT)
    far = ~near & (shard.weights > 0)
    sides = [side for side, slope in zip([offsets < 0, offsets > 0], loss.slopes, strict=True) if slope]
    labels = [True] if shard.task == "regression" else [shard.y > 0, shard.y < 0]
    groups = [side & label & far for side in sides for label in labels]
    return np.flatnonzero(near), [group for group in groups if group.any()]
