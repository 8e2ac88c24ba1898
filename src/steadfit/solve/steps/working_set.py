"""Under L1 most weights stay at zero, so Newton's step is sought among the columns that may not."""

import numpy as np

from steadfit.arrays import Array
from steadfit.objective import Ball
from steadfit.objective.separable import Separable
from steadfit.solve.problem import Problem
from steadfit.solve.steps.curvature import has_constant_curvature

_FEW_COLUMNS = 100


def is_selective(problem: Problem) -> bool:
    """Whether the problem gains from working sets."""
    penalty = problem.penalty
    if isinstance(penalty, Separable):
        sparsifies = penalty.l1 > 0 and penalty.uniform
    else:
        sparsifies = isinstance(penalty, Ball) and penalty.p == 1
    return sparsifies and problem.n_columns > _FEW_COLUMNS and not keeps_one_hessian(problem)


def keeps_one_hessian(problem: Problem) -> bool:
    """Whether it is least squares with a Hessian so cheap that one, whole, should serve every step."""
    n, d = problem.survey.n_rows, problem.n_columns
    if not has_constant_curvature(problem.loss) or n <= d:
        return False
    return n * d * d < 1e9 or d <= 150 or (problem.on_path and d <= 2000 and d * d <= problem.survey.size)


def working_columns(
    problem: Problem, weights: Array, gradient: Array, previous: Array | None
) -> Array | None:
    """The columns in use and those likeliest to join them, or None for all."""
    d, penalty = problem.n_columns, problem.penalty
    used, descent = weights[:d] != 0, -gradient[:d]
    if isinstance(penalty, Separable) and penalty.bounded:
        descent = descent.clip(-np.inf if penalty.lower < 0 else 0, np.inf if penalty.upper > 0 else 0)
    descent = np.abs(descent)
    if problem.outputs > 1:
        used, descent = used.any(axis=1), descent.max(axis=1)
    threshold = penalty.l1 if isinstance(penalty, Separable) else descent[used].min() if used.any() else 0.0
    count = int(np.count_nonzero(used))
    if previous is not None and len(previous) <= 1.5 * count + _FEW_COLUMNS:
        needed = (descent > threshold) | used
        if np.count_nonzero(needed[previous]) == np.count_nonzero(needed):
            return previous
    # Columns just short of the threshold come too, so that the set can stay as it is next time.
    entering = np.flatnonzero((descent > 0.9 * threshold) & ~used)
    # Sparse columns that join late are rare ones, and cost less than another step would.
    room = max(count * (1 if problem.survey.n_dense_rows or problem.outputs > 1 else 5), _FEW_COLUMNS)
    if len(entering) > room:
        violation = (descent[entering] - threshold) / problem.spreads[entering]
        entering = entering[np.argpartition(-violation, room)[:room]]
    used[entering] = used[descent.argmax()] = True
    return None if np.count_nonzero(used) > 0.7 * d else np.flatnonzero(used)
