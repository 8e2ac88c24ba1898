"""Choosing the strength of a penalty by the loss on rows that the fit has not seen."""

from collections.abc import Iterator, Sequence

import numpy as np

from steadfit.errors import NoMinimiserError
from steadfit.objective import Hinge, Loss, Penalty, Unhinged
from steadfit.objective.loss import Piecewise
from steadfit.objective.separable import Separable
from steadfit.solve.folds import folds
from steadfit.solve.leave_one_out import LeaveOneOut, leave_one_out_is_sound
from steadfit.solve.path import path, strength_range
from steadfit.solve.problem import Problem
from steadfit.solve.shard import AnyLoss, Point, Shard
from steadfit.threads import parallel_map

_TOL = 1e-4


def choose_alpha(problems: Sequence[Problem], penalty: Penalty) -> float:
    """The one alpha that serves all `problems` best.

    It walks down from the strongest until the estimated risk has clearly turned or flattened.
    """
    top, bottom = strength_range(problems[0], penalty)
    loss = problems[0].loss
    if isinstance(loss, Unhinged):
        return top / 10  # alpha only scales its weights
    if isinstance(loss, Piecewise) and not loss.smooth and problems[0].task != "regression":
        # A rounded hinge asks for about the same alpha, and is many times quicker to validate.
        problems = [problem.with_loss(loss.widened(0.5)) for problem in problems]
    ratio = 2.0 if isinstance(penalty, Separable) and penalty.l1 else 4.0
    alphas = top / ratio ** np.arange(int(np.log(top / bottom) / np.log(ratio)) + 1)
    spreads = problems[0].spreads
    # Narrow columns only come into play at weak penalties, after the risk may have lain flat for a while.
    all_in_play = top * min(np.quantile(spreads, 0.1) / spreads.max(), 1) ** (ratio / 2) / 100
    curves = [curve for problem in problems for curve in _risk_curves(problem, penalty, alphas.tolist())]
    risks: list[float] = []
    for alpha in alphas:
        try:
            risks.append(sum(parallel_map(next, curves)))
        except NoMinimiserError:
            if len(risks) < 2:
                raise
            break
        if _settled(risks, alpha <= all_in_play):
            break
    return float(top / ratio ** _lowest_point(np.array(risks)))


def _risk_curves(problem: Problem, penalty: Penalty, alphas: list[float]) -> list[Iterator[float]]:
    if leave_one_out_is_sound(problem, penalty):
        estimate = LeaveOneOut.of(problem)
        tol = _TOL * min(
            1, 100 / problem.survey.n_observations**0.75
        )  # the risk differs by about columns / rows
        solutions = path(problem, penalty, alphas, tol)
        return [
            (
                estimate.risk(solution, alpha * penalty)
                for alpha, solution in zip(alphas, solutions, strict=True)
            )
        ]
    return [_held_out_risks(train, test, penalty, alphas) for train, test in folds(problem)]


def _held_out_risks(train: Problem, test: Problem, penalty: Penalty, alphas: list[float]) -> Iterator[float]:
    loss = _judging_loss(train)
    for solution in path(train, penalty, alphas, _TOL if train.loss.smooth else 30 * _TOL):
        yield test.rows.total(Shard.value, loss, Point(train.join(solution.coef, solution.intercept)))


def _judging_loss(problem: Problem) -> AnyLoss:
    """A loss that rewards ever larger margins would always ask for larger weights."""
    endless = isinstance(problem.loss, Loss) and problem.task != "regression" and problem.loss.slopes[1] < 0
    return Hinge() if endless else problem.loss


def _settled(risks: list[float], all_in_play: bool) -> bool:
    best = int(np.argmin(risks))
    least, since = risks[best], len(risks) - 1 - best
    worse = (risks[-1] - least) / (abs(least) or 1)
    if since >= 2 and worse > 0.1 and risks[-1] > risks[-2]:
        return True
    learned = least < risks[0] - 0.01 * abs(risks[0])
    flat = learned and len(risks) > 3 and abs(risks[-1] - risks[-3]) <= 1e-4 * abs(least)
    return all_in_play and (flat or (since >= 3 and worse > 1e-4) or (since >= 1 and worse > 0.03))


def _lowest_point(risks: np.ndarray) -> float:
    """Where the parabola through the least risk and its neighbours is lowest; ties go to the strongest."""
    best = int(np.argmax(risks <= risks.min() + 1e-9 * abs(risks.min())))
    if not 0 < best < len(risks) - 1 or not np.isfinite(risks[best - 1 : best + 2]).all():
        return best
    before, after = risks[best - 1] - risks[best], max(risks[best + 1] - risks[best], 0)
    return best + round((before - after) / (before + after) / 2 * 8) / 8
