"""Each loss with each penalty or set, against a general conic solver."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from steadfit import objective as o
from steadfit.errors import NoMinimiserError
from steadfit.solve import Problem, solve

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

N, D = 60, 4


def _madaboost(m):
    rest = cp.Variable(m.shape)
    return cp.exp(-rest) + cp.abs(m - rest)


MARGIN = {
    o.Logistic(): lambda m: cp.logistic(-m),
    o.Logistic(2): lambda m: cp.logistic(-2 * m),
    o.Exponential(): lambda m: cp.exp(-m),
    o.MadaBoost(): _madaboost,
    o.Hinge(): lambda m: cp.pos(1 - m),
    o.SquaredHinge(): lambda m: cp.pos(1 - m) ** 2,
    o.LeakyHinge(): lambda m: cp.maximum(1 - m, 0.1 * (1 - m)),
    o.Unhinged(): lambda m: 1 - m,
    o.SquaredMargin(): lambda m: (1 - m) ** 2 / 2,
    o.NoiseCorrected(o.Logistic(), 0.05): lambda m: cp.logistic(-m) - 0.05 / 0.9 * m,
    o.maximum(o.Hinge(), o.Logistic()): lambda m: cp.maximum(cp.pos(1 - m), cp.logistic(-m)),
}
RESIDUAL = {
    o.Squared(): lambda r: r**2 / 2,
    o.Absolute(): cp.abs,
    o.Huber(0.5): lambda r: cp.huber(r, 0.5) / 2,
    o.Huber(0.01): lambda r: cp.huber(r, 0.01) / 2,
    o.Quantile(0.8): lambda r: cp.maximum(-0.8 * r, 0.2 * r),
}
PENALTIES = {
    "none": (o.NoPenalty(), lambda w: (0, [])),
    "l2": (0.02 * o.L2(), lambda w: (0.01 * cp.sum_squares(w), [])),
    "l1": (0.02 * o.L1(), lambda w: (0.02 * cp.norm1(w), [])),
    "elastic": (0.04 * o.ElasticNet(), lambda w: (0.02 * cp.norm1(w) + 0.01 * cp.sum_squares(w), [])),
    "l1.5": (0.03 * o.Lp(1.5), lambda w: (0.02 * cp.sum(cp.abs(w) ** 1.5), [])),
    "l3": (0.03 * o.Lp(3), lambda w: (0.01 * cp.sum(cp.abs(w) ** 3), [])),
    **{
        f"ball {p}": (o.Ball(p, 0.6), lambda w, p=p: (0, [cp.norm(w, p) <= 0.6]))
        for p in (1, 1.5, 2, 3, np.inf)
    },
    "cone": (o.PositiveCone(), lambda w: (0, [w >= 0])),
    "box": (o.Box(0.1, 0.5), lambda w: (0, [w >= 0.1, w <= 0.5])),
    "positive l1": (0.02 * o.L1() + o.PositiveCone(), lambda w: (0.02 * cp.norm1(w), [w >= 0])),
    "sum": (0.02 * o.Norm(2) + 0.01 * o.L1(), lambda w: (0.02 * cp.norm2(w) + 0.01 * cp.norm1(w), [])),
}


def _data(loss, seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(N, D)) + 0.3) * (rng.random((N, D)) < 0.8)
    signal = X @ [1, -0.7, 0.4, 0] + 1.5 * rng.normal(size=N)
    if isinstance(loss, o.Softmax):
        return X, np.digitize(signal, [-0.5, 1]), rng.uniform(0.5, 2, N)
    return X, signal if loss in RESIDUAL else np.sign(signal), rng.uniform(0.5, 2, N)


def _oracle(X, y, weights, loss, term, intercept):
    """The optimum."""
    K = 3 if isinstance(loss, o.Softmax) else 1
    w, b = cp.Variable((D, K)), cp.Variable((1, K))
    z = X @ w + (np.ones((N, 1)) @ b if intercept else 0)
    if K > 1:
        losses = cp.log_sum_exp(z, axis=1) - cp.sum(cp.multiply(np.eye(K)[y], z), axis=1)
    else:
        losses = RESIDUAL[loss](z[:, 0] - y) if loss in RESIDUAL else MARGIN[loss](cp.multiply(y, z[:, 0]))
    penalty, constraints = term(cp.vec(w, order="C"))
    program = cp.Problem(cp.Minimize(weights / weights.sum() @ losses + penalty), constraints)
    return program.solve(cp.CLARABEL)


def _objective(X, y, weights, loss, penalty, solution):
    z = X @ solution.coef + solution.intercept
    if isinstance(loss, o.Softmax):
        losses = np.log(np.exp(z).sum(axis=1)) - z[np.arange(N), y]
    else:
        losses = loss.value(z - y if loss in RESIDUAL else y * z)
    return np.average(losses, weights=weights) + penalty.value(solution.coef.ravel())


@pytest.mark.parametrize("loss", [*MARGIN, *RESIDUAL, o.Softmax()], ids=str)
def test_the_fit_is_the_optimum_and_the_gap_bounds_the_excess(loss):
    for seed, (name, (penalty, term)) in enumerate(PENALTIES.items()):
        X, y, weights = _data(loss, seed)
        intercept = loss != o.Unhinged() and seed % 4 != 3
        optimum = _oracle(X, y, weights, loss, term, intercept)
        problem = Problem.of(sparse.csr_array(X) if seed % 2 else X, y, loss, penalty, weights, intercept)
        if optimum == -np.inf:
            with pytest.raises(NoMinimiserError, match="no minimiser"):
                solve(problem)
            continue
        for tol in (1e-1, 1e-6):
            fit = solve(problem, tol)
            assert fit.objective == pytest.approx(_objective(X, y, weights, loss, penalty, fit), rel=1e-9), (
                name
            )
            assert -1e-7 <= fit.objective - optimum <= fit.gap + 1e-7, name
            assert fit.gap <= tol * abs(fit.objective), name
