"""Ordinary inputs on which solvers commonly stop far from the optimum."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer

from steadfit import LinearClassifier, LinearRegressor
from steadfit.errors import InputError, NoMinimiserWarning

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
G = RNG.normal(size=(200, 6))
SIGNAL = G @ RNG.normal(size=6) + RNG.normal(size=200)
Y = SIGNAL > 0
CELL = np.arange(G.size).reshape(G.shape) == 20  # row 3, column 2


def _kinds():
    x, codes, wide = RNG.uniform(1, 10, 200), RNG.integers(5, size=(200, 2)), RNG.normal(size=(30, 600))
    return {
        "scales": (G * [1e-6, 1e-3, 1, 1e3, 1e6, 1e9], SIGNAL),
        "timestamp": (np.column_stack([G[:, 1:], 1.7e9 + 1e6 * G[:, 0]]), SIGNAL),
        "sparse timestamp": (sparse.csr_array(np.column_stack([G * (G > 1), 1.7e9 + 1e6 * G[:, 0]])), SIGNAL),
        "breast cancer": (load_breast_cancer().data, load_breast_cancer().target - 0.5),
        "tiny units": (G * 1e-8, SIGNAL),
        "powers": (x[:, None] ** np.arange(1, 10), np.sin(x) + RNG.normal(size=200) / 2),
        "nearly collinear": (np.column_stack([G, G[:, 0] + 1e-7 * RNG.normal(size=200)]), SIGNAL),
        "repeated, constant, zero": (np.column_stack([G, G[:, :2], np.full(200, 3), np.zeros(200)]), SIGNAL),
        "one-hot": (np.eye(5)[codes].reshape(200, 10), codes @ [1, -1] + 2 * RNG.normal(size=200)),
        "one feature": (G[:, :1], SIGNAL),
        "separable": (G, G.sum(axis=1)),
        "wide": (wide, wide[:, 0] + RNG.normal(size=30)),
        "outlier": (np.vstack([np.full(6, 999999), G[1:]]), SIGNAL),
        "float32 offset": ((G + 1e4).astype(np.float32), SIGNAL),
        "0 and 1e100": (np.array([[0], [1e100]]), np.array([-1.0, 1])),
    }


KINDS = _kinds()


def _objective(model, X, y):
    """In extended precision, from the model's public attributes."""
    X = (X.toarray() if sparse.issparse(X) else X).astype(np.longdouble)
    w = model.coef_.ravel().astype(np.longdouble)
    z = X @ w + model.intercept_
    m = np.where(y > 0, z, -z)
    losses = {"squared": (z - y) ** 2 / 2, "hinge": np.maximum(1 - m, 0), "logistic": np.logaddexp(0, -m)}
    return float(
        losses[model.loss].mean() + model.alpha * (np.abs(w).sum() if model.penalty == "l1" else w @ w / 2)
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_the_gap_closes_on_the_stated_objective(kind, loss):
    X, signal = KINDS[kind]
    make, y = (LinearRegressor, signal) if loss == "squared" else (LinearClassifier, signal > 0)
    for penalty in ("l1", "l2"):
        models = [make(loss, penalty, alpha=alpha).fit(X, y) for alpha in (1e-2, 1e-8)]
        for model in models:
            rounding = 1e-14 * (1 + signal.var())
            assert model.gap_ <= 1e-6 * model.objective_ + rounding
            assert _objective(model, X, y) == pytest.approx(model.objective_, rel=1e-7, abs=rounding)


@pytest.mark.parametrize(
    "kind", ["scales", "timestamp", "breast cancer", "repeated, constant, zero", "outlier"]
)
def test_hinge_with_l1_agrees_with_linear_programming(kind):
    X, signal = KINDS[kind]
    n, y, spreads = len(X), np.where(signal > 0, 1, -1), X.std(axis=0) + (X.std(axis=0) == 0)
    margins = y[:, None] * np.column_stack([(X - np.median(X, axis=0)) / spreads, np.ones(n)])
    costs = np.append(1e-3 / spreads, 0)
    program = linprog(
        np.r_[costs, costs, np.full(n, 1 / n)], -np.hstack([margins, -margins, np.eye(n)]), -np.ones(n)
    )
    assert LinearClassifier("hinge", "l1", alpha=1e-3).fit(X, y).objective_ == pytest.approx(
        program.fun, rel=2e-6
    )


@pytest.mark.parametrize("kind", ["scales", "timestamp", "powers", "nearly collinear", "outlier"])
def test_least_squares_agrees_with_an_orthogonal_factorisation(kind):
    X, y = KINDS[kind]
    basis = np.linalg.qr(np.column_stack([np.ones(len(X)), (X - X.mean(axis=0)) / X.std(axis=0)]))[0]
    optimum = np.mean((y - basis @ (basis.T @ y)) ** 2) / 2
    assert LinearRegressor(penalty=None).fit(X, y).objective_ == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_data_without_a_penalty(n_classes):
    y = G[:, :n_classes].argmax(axis=1)
    with pytest.warns(NoMinimiserWarning, match="separates"):
        model = LinearClassifier(penalty=None).fit(G, y)
    assert np.isfinite(model.coef_).all()
    assert model.score(G, y) == 1


def test_a_category_of_one_class_has_no_minimiser_either_but_an_outlier_has():
    with pytest.warns(NoMinimiserWarning):
        LinearClassifier(penalty=None).fit(np.column_stack([G, Y & (G[:, 0] > 1)]), Y)
    for label in (False, True):
        assert LinearClassifier(penalty=None).fit(KINDS["outlier"][0], np.append(label, Y[1:])).gap_ < 1e-6


def test_a_huge_penalty_leaves_the_prior_odds():
    model = LinearClassifier(alpha=1e12).fit(G[:10], np.arange(10) < 7)
    assert np.abs(model.coef_).max() < 1e-11
    assert model.intercept_ == pytest.approx(np.log(7 / 3), abs=1e-4)


def test_without_an_intercept_a_constant_column_keeps_its_weight():
    model = LinearRegressor(penalty=None, fit_intercept=False).fit(np.full((200, 1), 2.0), SIGNAL + 10)
    assert model.coef_ == pytest.approx((SIGNAL.mean() + 10) / 2)


def test_untidy_csr_and_read_only_arrays_give_the_same_model_and_stay_as_they_are(tmp_path):
    reference = LinearClassifier(alpha=1e-2).fit(G, Y)
    columns = np.tile([5, 4, 3, 2, 1, 0, 0], 200).astype(np.int64)
    values = np.column_stack([G[:, :0:-1], G[:, 0] - 1, np.ones(200)]).ravel()
    untidy = sparse.csr_array((values.copy(), columns.copy(), np.arange(201, dtype=np.int64) * 7), (200, 6))
    np.save(tmp_path / "X.npy", G)
    for X in (untidy, np.load(tmp_path / "X.npy", mmap_mode="r"), np.asfortranarray(G)):
        np.testing.assert_allclose(LinearClassifier(alpha=1e-2).fit(X, Y).coef_, reference.coef_, rtol=1e-9)
    np.testing.assert_array_equal(untidy.indices, columns)
    np.testing.assert_array_equal(untidy.data, values)


@pytest.mark.parametrize(
    "options", [{}, {"class_weight": "balanced"}, {"loss": "hinge", "penalty": "l1", "alpha": 0.01}]
)
def test_whole_weights_are_repeated_rows(options):
    counts = np.arange(200) % 4
    weighted = LinearClassifier(**options).fit(G, SIGNAL > 1, counts)
    repeated = LinearClassifier(**options).fit(G.repeat(counts, axis=0), (SIGNAL > 1).repeat(counts))
    assert weighted.alpha_ == pytest.approx(repeated.alpha_)
    np.testing.assert_allclose(weighted.coef_, repeated.coef_, atol=1e-6)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_weights_over_eight_orders_of_magnitude(loss):
    model = LinearClassifier(loss, "l1", alpha=1e-4).fit(G, Y, np.logspace(-4, 4, 200))
    assert model.gap_ <= 1e-6 * model.objective_


@pytest.mark.parametrize(
    ("X", "y", "weights", "options", "words"),
    [
        (np.where(CELL, np.nan, G), Y, None, {}, "NaN in row 3, column 2"),
        (np.where(CELL, np.inf, G), Y, None, {}, "infinity in row 3, column 2"),
        (G * [1, 1e200, 1, 1, 1, 1], Y, None, {}, "Column 1 of X"),
        (G, Y, -np.ones(200), {}, "sample_weight is -1.0 in row 0"),
        (G, Y, Y * 1.0, {}, "Only one class"),
        (G, Y, None, {"alpha": -1}, "alpha must be"),
        (G, Y, None, {"alpha": 1, "radius": 1}, "Give one of them"),
        (G, Y, None, {"class_weight": {"cat": 2}}, "'cat'"),
        (G, np.ones(200), None, {}, "one class"),
        (G[:0], Y[:0], None, {}, "0 sample"),
        (G, Y[1:], None, {}, "200 rows but y has 199"),
        (G[:2], [1, "a"], None, {}, "mixes types"),
    ],
)
def test_bad_input_is_named(X, y, weights, options, words):
    with pytest.raises(InputError, match=words):
        LinearClassifier(**options).fit(X, y, weights)
