"""Each method alone reaches the certified optimum; in use, a slower one would hide its failure."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from steadfit import objective as o
from steadfit.matrix import as_matrix
from steadfit.solve import Problem, driver, path, solve
from steadfit.solve.data.batches import Batch
from steadfit.solve.data.rows import LocalRows
from steadfit.solve.data.smoothing import Barrier, Envelope
from steadfit.solve.methods.dual_descent import dual_descent
from steadfit.solve.methods.least_squares import least_squares
from steadfit.solve.methods.newton import continuation, newton
from steadfit.solve.methods.screening import screened_continuation
from steadfit.solve.steps.column_descent import ColumnSweeps
from steadfit.solve.steps.curvature import Exact, Products
from steadfit.solve.steps.quasi_newton import LimitedMemory, Sampled
from steadfit.solve.steps.row_space import RowSpace

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

L2, L1 = 1e-2 * o.L2(), 1e-2 * o.L1()
TALL, WIDE = (3000, 12), (150, 400)
CASES = [
    (TALL, o.Logistic(), L2, lambda: partial(newton, curvature=LimitedMemory(0.2, 1))),
    (TALL, o.Softmax(), L2, lambda: partial(newton, curvature=LimitedMemory(0.2, 1))),
    (TALL, o.Softmax(), L2, lambda: partial(newton, curvature=LimitedMemory(0, 5))),
    (TALL, o.Logistic(), L1, lambda: partial(newton, curvature=Sampled(0.2, 1))),
    (TALL, o.Softmax(), o.Ball(2, 1), lambda: partial(newton, curvature=Sampled(0.3, 1))),
    (
        TALL,
        o.Hinge(),
        L2,
        lambda: partial(continuation, curvature=Exact(99, 0.2), smoothing=Envelope, most=200),
    ),
    *(
        (TALL, loss, penalty, lambda: partial(screened_continuation, curvature=Exact(99, 0.2)))
        for loss, penalty in [(o.Hinge(), L2), (o.Hinge(), L1), (o.LeakyHinge(), L2), (o.Quantile(0.7), L1)]
    ),
    (
        TALL,
        o.Absolute(),
        L2,
        lambda: partial(continuation, curvature=Products(9999), smoothing=Barrier, most=200),
    ),
    *(
        (WIDE, loss, penalty, lambda: partial(newton, curvature=Products(9999)))
        for loss in (o.Squared(), o.Softmax())
        for penalty in (L2, 3 * L1, L2 + o.Box(-0.05, 0.1), o.Ball(1, 2), 0.1 * o.Lp(1.5))
    ),
    *(
        (WIDE, loss, L2, lambda: partial(dual_descent, budget=2000))
        for loss in (o.Logistic(), o.Hinge(), o.SquaredHinge(), o.Squared(), o.Quantile(0.7))
    ),
]


def _data(shape, loss):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=shape) + 0.5) * (rng.random(shape) < 0.5)
    signal = X[:, :5] @ [2, -1, 1, 1, -2] + rng.logistic(size=len(X))
    regression = isinstance(loss, o.Squared | o.Absolute | o.Quantile)
    y = signal if regression else np.digitize(signal, [-1, 1]) if loss == o.Softmax() else np.sign(signal)
    return X, y, rng.uniform(0.5, 2, len(X))


def _assert_certifies(shape, loss, penalty, method, layout, intercept, monkeypatch):
    X, y, weights = _data(shape, loss)
    problem = Problem.of(layout(X), y, loss, penalty, weights, intercept)
    reference = solve(problem, 1e-8)
    monkeypatch.setattr(driver, "choose", lambda _: [method()])
    fit = solve(problem, 1e-5)
    assert -reference.gap <= fit.objective - reference.objective <= fit.gap <= 1e-5 * abs(fit.objective)


@pytest.mark.parametrize(("layout", "intercept"), [(np.array, False), (sparse.csr_array, True)])
@pytest.mark.parametrize("case", CASES)
def test_a_method_certifies_the_optimum(case, layout, intercept, monkeypatch):
    _assert_certifies(*case, layout, intercept, monkeypatch)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("penalty", [L1, 0.1 * L1, L1 + L2])
@pytest.mark.parametrize("loss", [o.Logistic(), o.Squared(), o.SquaredHinge(), o.Softmax()])
def test_sweeps_over_sparse_columns_certify_the_optimum(loss, penalty, intercept, monkeypatch):
    method = partial(newton, curvature=ColumnSweeps(np.inf))
    _assert_certifies(WIDE, loss, penalty, lambda: method, sparse.csr_array, intercept, monkeypatch)


def test_a_timestamp_does_not_derail_sweeps_over_sparse_columns(monkeypatch):
    X, y, _ = _data(WIDE, o.Logistic())
    X[:, 0] = 1.7e9 + 1e5 * X[:, 0]
    monkeypatch.setattr(driver, "choose", lambda _: [partial(newton, curvature=ColumnSweeps(np.inf))])
    fit = solve(Problem.of(sparse.csr_array(X), y, o.Logistic(), L1), 1e-4)
    assert fit.gap <= 1e-4 * fit.objective


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("loss", [o.Logistic(), o.Squared(), o.Hinge()])
def test_steps_in_the_space_of_the_rows_certify_the_optimum(loss, intercept, monkeypatch):
    method = partial(
        newton if loss.smooth else partial(continuation, smoothing=Barrier, most=99), curvature=RowSpace(99)
    )
    _assert_certifies(WIDE, loss, L2, lambda: method, np.array, intercept, monkeypatch)


@pytest.mark.parametrize("alpha", [1e-5, 1e-2, 100])
def test_the_dual_finds_the_intercept_at_any_strength(alpha, monkeypatch):
    method = partial(dual_descent, budget=300)
    _assert_certifies(WIDE, o.Hinge(), alpha * o.L2(), lambda: method, np.array, True, monkeypatch)


def test_dense_columns_beside_text_do_not_stall_the_dual(monkeypatch):
    rng = np.random.default_rng(0)
    words, counts = sparse.random_array((1000, 3000), density=0.005, rng=rng) / 2, rng.poisson(40, (1000, 2))
    y = np.sign(words @ rng.normal(size=3000) + 0.1 * (counts[:, 0] - 40) + 1e-9)
    monkeypatch.setattr(driver, "choose", lambda _: [partial(dual_descent, budget=300)])
    fit = solve(Problem.of(sparse.hstack([words, counts]), y, o.Hinge(), 1e-3 * o.L2()), 1e-5)
    assert fit.gap <= 1e-5 * fit.objective


def test_rows_that_tie_on_the_margin_do_not_stall_the_dual(monkeypatch):
    rng = np.random.default_rng(0)
    words = sparse.random_array((8000, 6000), density=0.002, rng=rng) / 2
    X, y = sparse.hstack([words, rng.normal(size=(8000, 20))]), np.where(rng.random(8000) < 0.3, 1.0, -1.0)
    monkeypatch.setattr(driver, "choose", lambda _: [partial(dual_descent, budget=300)])
    fit = solve(Problem.of(X, y, o.Hinge(), 1e-2 * o.L2()), 1e-5)
    assert fit.gap <= 1e-5 * fit.objective


@pytest.mark.parametrize(
    ("layout", "intercept"), [(np.array, False), (np.array, True), (sparse.csr_array, True)]
)
@pytest.mark.parametrize("penalty", [o.NoPenalty(), L2, L1, L1 + L2, L1 + o.PositiveCone(), o.Ball(1, 2)])
def test_the_normal_equations_agree_with_steps_on_the_rows(penalty, layout, intercept, monkeypatch):
    X, y, weights = _data(TALL, o.Squared())
    X = np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2], np.ones(len(X)), np.zeros(len(X))])
    fits = []
    for method in least_squares, partial(newton, curvature=Exact(99)):
        monkeypatch.setattr(driver, "choose", lambda _, method=method: [method])
        fits.append(solve(Problem.of(layout(X), y, o.Squared(), penalty, weights, intercept)))
    assert fits[0].objective - fits[0].gap <= fits[1].objective <= fits[0].objective + fits[1].gap + 1e-12


@pytest.mark.parametrize(("noise", "offset"), [(1, 0), (1, 1e4), (1e-7, 0)])
def test_every_fit_on_a_lasso_path_has_the_objective_and_gap_that_it_reports(noise, offset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 40)).cumsum(axis=1) + offset
    y = X[:, ::7] @ rng.normal(size=6) + noise * rng.normal(size=500)
    alphas = np.geomspace(30, 1e-7, 40)
    for alpha, fit in zip(alphas, path(Problem.of(X, y, o.Squared()), o.L1(), alphas), strict=True):
        residual = X @ fit.coef + fit.intercept - y
        assert fit.objective == pytest.approx(
            np.mean(residual**2) / 2 + alpha * np.abs(fit.coef).sum(), rel=1e-8
        )
        assert fit.gap <= 1e-6 * fit.objective or fit.gap < 1e-14 * y.var()


@pytest.mark.parametrize("loss", [o.Logistic(), o.Hinge()])
def test_cutting_the_rows_changes_nothing(loss):
    X, y, weights = _data(TALL, loss)
    parts = [
        Batch.of(as_matrix(X[rows]), y[rows], weights[rows])
        for rows in (slice(7), slice(7, 900), slice(900, None))
    ]
    cut = solve(Problem.over(LocalRows(parts), loss, 1, intercept=True, regression=False).penalised(L1))
    assert cut.objective == pytest.approx(solve(Problem.of(X, y, loss, L1, weights)).objective, rel=1e-6)


def test_a_fit_that_stops_short_warns_with_a_gap_that_still_holds(monkeypatch):
    X, y, _ = _data(TALL, o.Logistic())
    problem = Problem.of(X, y, o.Logistic(), L2)
    optimum = solve(problem).objective
    monkeypatch.setattr(driver, "choose", lambda _: [partial(newton, curvature=Products(1))])
    with pytest.warns(ConvergenceWarning, match="gap of"):
        fit = solve(problem)
    assert 1e-6 < fit.objective - optimum <= fit.gap


@pytest.mark.parametrize(
    "method",
    [
        partial(screened_continuation, curvature=Exact(99, 0.2)),
        partial(continuation, curvature=Exact(99, 0.2), smoothing=Envelope, most=100),
        partial(continuation, curvature=Exact(99), smoothing=Barrier, most=60),
    ],
)
def test_rare_categories_do_not_stall_a_loss_with_a_kink(method, monkeypatch):
    rng = np.random.default_rng(0)
    levels = np.minimum(rng.zipf(1.8, 20_000), 60) - 1
    X = np.column_stack(
        [rng.normal(size=(len(levels), 3)), np.eye(60)[levels] / (np.arange(60) + 1.0) ** -0.9]
    )
    y = np.sign(3 * X[:, 0] + rng.normal(size=60)[levels] + rng.logistic(size=len(levels)))
    monkeypatch.setattr(driver, "choose", lambda _: [method])
    fit = solve(Problem.of(X, y, o.Hinge(), 1e-5 * o.L2()), 1e-5)
    assert fit.gap <= 1e-5 * fit.objective
