"""Choosing the strength of a penalty by the loss on rows that the fit has not seen."""

from collections.abc import Iterator, Sequence

import numpy as np

from steadfit.errors import NoMinimiserError
from steadfit.objective import Hinge, Loss, Penalty, Unhinged
from steadfit.objective.loss import Piecewise
from steadfit.objective.separable import Separable
from steadfit.solve.data.shard import AnyLoss, Point, Shard
from steadfit.solve.path import path, strength_range
from steadfit.solve.problem import Problem
from steadfit.solve.selection.folds import N_FOLDS, folds
from steadfit.solve.selection.leave_one_out import LeaveOneOut, leave_one_out_is_sound
from steadfit.threads import parallel_map

Curve = Iterator[tuple[float, float]]  # for each alpha, the loss on unseen rows and on the fitted ones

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
        # A smoothed hinge asks for about the same alpha, and is many times quicker to validate.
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
            risk, fitted = np.sum(parallel_map(next, curves), axis=0)
        except NoMinimiserError:
            if len(risks) < 2:
                raise
            break
        risks.append(risk)
        if _settled(risks, alpha <= all_in_play, overfits=0 <= fitted < risk / 2):
            break
    return float(top / ratio ** _lowest_point(np.array(risks)))


def _risk_curves(problem: Problem, penalty: Penalty, alphas: list[float]) -> list[Curve]:
    if not leave_one_out_is_sound(problem, penalty):
        return [_held_out_risks(train, test, penalty, alphas) for train, test in folds(problem)]
    return [_left_out_risks(problem, penalty, alphas)]


def _left_out_risks(problem: Problem, penalty: Penalty, alphas: list[float]) -> Curve:
    estimate = LeaveOneOut.of(problem)
    tol = _TOL * min(1, 100 / problem.survey.n_observations**0.75)  # risks differ by about columns / rows
    for alpha, solution in zip(alphas, path(problem, penalty, alphas, tol), strict=True):
        fitted = solution.objective - alpha * penalty.value(solution.coef)
        yield fitted + estimate.optimism(solution, alpha * penalty), fitted


def _held_out_risks(train: Problem, test: Problem, penalty: Penalty, alphas: list[float]) -> Curve:
    loss = _judging_loss(train)
    for alpha, solution in zip(alphas, path(train, penalty, alphas, 20 * _TOL), strict=True):
        risk = test.rows.total(Shard.value, loss, Point(train.join(solution.coef, solution.intercept)))
        yield risk, (solution.objective - alpha * penalty.value(solution.coef.ravel())) / N_FOLDS


def _judging_loss(problem: Problem) -> AnyLoss:
    """A loss that rewards ever larger margins would always ask for larger weights."""
    endless = isinstance(problem.loss, Loss) and problem.task != "regression" and problem.loss.slopes[1] < 0
    return Hinge() if endless else problem.loss


def _settled(risks: list[float], all_in_play: bool, overfits: bool) -> bool:
    best = int(np.argmin(risks))
    least, since = risks[best], len(risks) - 1 - best
    worse = (risks[-1] - least) / (abs(least) or 1)
    if overfits and len(risks) > 2 and risks[-1] > 0.98 * risks[-2]:
        return True
    if since >= 2 and worse > 0.1 and risks[-1] > risks[-2]:
        return True
    learned = least < risks[0] - 0.01 * abs(risks[0])
    flat = len(risks) > 3 and abs(risks[-1] - risks[-3]) <= 1e-4 * abs(least)
    return all_in_play and (worse > 0.03 or (learned and (flat or since >= 3)))


def _lowest_point(risks: np.ndarray) -> float:
    """Where the parabola through the least risk and its neighbours is lowest; ties go to the strongest."""
    best = int(np.argmax(risks <= risks.min() + 1e-9 * abs(risks.min())))
    if not 0 < best < len(risks) - 1 or not np.isfinite(risks[best - 1 : best + 2]).all():
        return best
    before, after = risks[best - 1] - risks[best], max(risks[best + 1] - risks[best], 0)
    return best + round((before - after) / (before + after) / 2 * 8) / 8
