import numpy as np
import polars as pl
import pytest
from scipy import sparse as sp
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_classification
from sklearn.utils.estimator_checks import check_estimator

from steadfit import BoostingClassifier, load
from steadfit.errors import InputError
from steadfit.objective import Hinge, Logistic, Loss, margin_loss

LOSSES = ["logistic", "exponential", "madaboost", "hinge", "squared", "unhinged", "sigmoid"]


def textbook_adaboost(X, y, weights, rounds):
    """Freund and Schapire's algorithm, trying every stump. Yields each round's alpha and scores."""
    stumps = np.vstack([np.where(x > np.append(-np.inf, x)[:, None], 1, -1) for x in X.T])
    stumps = np.vstack([stumps, -stumps])
    weights, scores = weights / weights.sum(), 0
    for _ in range(rounds):
        errors = (stumps != y) @ weights
        stump, alpha = stumps[errors.argmin()], np.log((1 - errors.min()) / errors.min()) / 2
        weights = weights * np.exp(-alpha * y * stump)
        weights /= weights.sum()
        scores = scores + alpha * stump
        yield alpha, scores


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "options",
    [{}, {"loss": "exponential", "n_rounds": 20, "max_depth": 1}, {"base": "features", "n_rounds": 20}],
)
def test_scikit_learn_checks(options):
    check_estimator(BoostingClassifier(**options))


@pytest.mark.parametrize("seed", range(3))
def test_it_is_textbook_adaboost_round_for_round(seed):
    X, y = make_classification(400, 5, flip_y=0.1, random_state=seed)
    weights = np.random.default_rng(seed).uniform(1, 2, 400)  # equal weights leave ties between stumps
    model = BoostingClassifier(loss="exponential", n_rounds=40, max_depth=1).fit(X, y, weights)
    alphas, stages = zip(*textbook_adaboost(X, 2 * y - 1, weights, 40), strict=True)
    np.testing.assert_allclose(model.steps_, alphas, rtol=1e-9)
    np.testing.assert_allclose(list(model.staged_decision_function(X)), stages, atol=1e-9)
    np.testing.assert_allclose(model.margins(X, y), (2 * y - 1) * stages[-1] / sum(alphas), atol=1e-9)


@pytest.mark.parametrize("base", ["trees", "features"])
@pytest.mark.parametrize("loss", ["logistic", "exponential", "madaboost", "squared", Logistic(2)])
def test_an_exact_step_leaves_no_slope_along_its_direction(loss, base):
    X, y = make_classification(200, 5, flip_y=0.2, random_state=0)
    model = BoostingClassifier(loss, n_rounds=8, max_depth=1, base=base).fit(X, y)
    margins = np.array([0 * y, *model.staged_decision_function(X)]) * (2 * y - 1)
    slopes = (margin_loss(loss).slope(margins[1:]) * np.diff(margins, axis=0)).mean(axis=1)
    np.testing.assert_allclose(slopes, np.zeros(8), atol=1e-9)


def test_shrinkage_scales_the_step():
    X, y = make_classification(random_state=0, flip_y=0.3)
    full, half = (BoostingClassifier(n_rounds=1, max_depth=1, learning_rate=r).fit(X, y) for r in (1, 0.5))
    assert half.steps_ == pytest.approx(full.steps_ / 2)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("rounds", [30, 2000])
@pytest.mark.parametrize("loss", ["exponential", "logistic", "squared"])
def test_overlong_steps_leave_a_finite_model(loss, rounds, depth):
    X, y = load_iris(return_X_y=True)
    model = BoostingClassifier(loss, n_rounds=rounds, max_depth=depth, learning_rate=3).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_perfect_first_stump_ends_the_fit(loss):
    X, y = np.arange(10.0)[:, None], np.arange(10) > 6
    model = BoostingClassifier(loss, n_rounds=50, max_depth=1).fit(X, y)
    assert model.n_rounds_ == 1
    assert 0 < model.steps_[0] < 20
    assert np.array_equal(model.predict(X), y)


@pytest.mark.parametrize("loss", ["logistic", "exponential", "madaboost", "hinge"])
def test_many_classes(loss):
    X, y = load_digits(return_X_y=True)
    model = BoostingClassifier(loss, n_rounds=100).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    assert np.array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))
    assert np.array_equal(model.margins(X, y) > 0, model.predict(X) == y)
    assert np.array_equal(list(model.staged_predict_proba(X[:5]))[-1], model.predict_proba(X[:5]))


def test_a_potential_of_ones_own():
    class Soft(Loss):
        def value(self, m):
            return np.sqrt(1 + m**2) - m

        def slope(self, m):
            return m / np.sqrt(1 + m**2) - 1

    X = np.random.default_rng(0).standard_normal((600, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert BoostingClassifier(Soft()).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


def test_pure_noise_stops_early_with_modest_probabilities():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((1000, 5)), rng.random(1000) < 0.5
    model = BoostingClassifier().fit(X, y)
    assert model.n_rounds_ < 15
    assert np.abs(model.predict_proba(X) - 0.5).mean() < 0.1


def test_wide_sparse_data_keeps_its_telling_column():
    X = sp.random_array((400, 5000), density=0.01, rng=0, format="lil")
    y = np.arange(400) % 3 == 0
    X[y, 4321] = 1.0
    model = BoostingClassifier(n_rounds=10).fit(X.tocsr(), y)
    assert model.feature_importances_.argmax() == 4321
    assert model.score(X.tocsr(), y) > 0.98


@pytest.mark.parametrize("base", ["trees", "features"])
def test_a_raw_frame_is_fitted_and_saved(base, tmp_path):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"colour": rng.choice(["red", "green", "blue"], 200), "size": rng.random(200)})
    y = np.where(frame["colour"] == "green", "go", "stop")
    model = BoostingClassifier(base=base).fit(frame, y)
    model.save(tmp_path / "model.steadfit")
    assert model.feature_importances_[0] > 0.9
    assert np.array_equal(load(tmp_path / "model.steadfit").predict(frame), y)


@pytest.mark.parametrize(
    "option",
    [
        {"n_rounds": 0},
        {"max_depth": None},
        {"learning_rate": -1},
        {"step": "long"},
        {"subsample": 2},
        {"max_bins": 1},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        BoostingClassifier(**option).fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("loss", ["hinge", Hinge() + 2 * Hinge().compose(1, 1)])
@pytest.mark.parametrize("depth", [1, 3])
def test_a_kink_does_not_stall_the_descent(loss, depth):
    X, y = load_breast_cancer(return_X_y=True)
    assert BoostingClassifier(loss, n_rounds=30, max_depth=depth).fit(X, y).score(X, y) > 0.97
