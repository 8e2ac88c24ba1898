import multiprocessing
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, make_circles
from sklearn.linear_model import LogisticRegression, RidgeCV, lasso_path
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from steadfit import LinearClassifier, LinearRegressor, SupportVectorClassifier, load
from steadfit import objective as o
from steadfit.errors import InputError, NoCertificateWarning, NoMinimiserError, NoMinimiserWarning
from steadfit.matrix import loops
from steadfit.objective.names import MARGIN_LOSSES

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 5))
SIGNAL = X @ [2, -1, 1, 0, 0] + RNG.logistic(size=400)
Y, Y3 = SIGNAL > 0.5, np.argmax(3 * X[:, :3] + RNG.gumbel(size=(400, 3)), axis=1)


@parametrize_with_checks([LinearClassifier(), LinearRegressor(), SupportVectorClassifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_pipeline_search_pickle_and_model_file(tmp_path):
    pipeline = make_pipeline(StandardScaler(), LinearClassifier())
    search = GridSearchCV(pipeline, {"linearclassifier__penalty": ["l1", o.ElasticNet(0.3)]}, cv=2).fit(X, Y)
    assert pickle.loads(pickle.dumps(search)).score(X, Y) > 0.75
    model = LinearClassifier(o.Logistic(2), o.L1() + o.Box(), kernel="rbf", n_landmarks=20).fit(X, Y3)
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("y", [Y, Y3])
def test_c_is_one_over_n_alpha(y):
    theirs = LogisticRegression(C=0.5, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(
        LinearClassifier(alpha=1 / 200).fit(X, y).predict_proba(X), theirs.predict_proba(X), atol=1e-3
    )


@pytest.mark.filterwarnings("ignore:.*(no minimiser|no certificate)")
@pytest.mark.parametrize("loss", MARGIN_LOSSES)
@pytest.mark.parametrize("y", [Y, Y3])
def test_every_loss_classifies_with_probabilities_that_agree_with_predict(loss, y):
    model = LinearClassifier(loss).fit(X, y)
    probabilities, accuracy = model.predict_proba(X), model.score(X, y)
    np.testing.assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X))
    assert accuracy > 0.75
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize("loss", ["sigmoid", "gce", o.NoiseCorrected(o.Hinge(), 0.05)])
def test_a_loss_that_is_not_convex_claims_no_certificate(loss):
    with pytest.warns(NoCertificateWarning):
        model = LinearClassifier(loss, alpha=1e-2).fit(X, Y)
    assert model.gap_ == np.inf
    assert model.score(X, Y) > 0.75


def test_unhinged_is_nearest_centroid_and_says_when_it_has_no_minimiser():
    with pytest.warns(NoMinimiserWarning, match="intercept"):
        model = LinearClassifier("unhinged", radius=1.0).fit(X, Y)
    nearer = np.linalg.norm(X - X[Y].mean(axis=0), axis=1) < np.linalg.norm(X - X[~Y].mean(axis=0), axis=1)
    np.testing.assert_array_equal(model.predict(X), nearer)
    with pytest.raises(NoMinimiserError, match="radius"):
        LinearClassifier("unhinged", None, fit_intercept=False).fit(X, Y)


@pytest.mark.parametrize("penalty", ["l1", "l2", "l3", "linf"])
def test_alpha_and_radius_map_to_each_other(penalty):
    penalised = LinearClassifier(penalty=penalty, alpha=0.03, tol=1e-10).fit(X, Y)
    bounded = LinearClassifier(penalty=penalty, radius=penalised.radius_, tol=1e-10).fit(X, Y)
    np.testing.assert_allclose(bounded.coef_, penalised.coef_, atol=1e-4)
    assert bounded.alpha_ == pytest.approx(0.03, rel=1e-3)


@pytest.mark.parametrize(
    ("loss", "n_classes"), [("logistic", 2), ("logistic", 3), ("hinge", 2), ("exponential", 3)]
)
def test_soft_labels_are_weighted_copies(loss, n_classes):
    shares = (
        np.random.default_rng(1).dirichlet(np.ones(n_classes), 400) * 0.4
        + 0.6 * np.eye(n_classes)[Y3 % n_classes]
    )
    soft = LinearClassifier(loss, alpha=0.01).fit(X, shares)
    copies = LinearClassifier(loss, alpha=0.01).fit(
        X.repeat(n_classes, axis=0), np.tile(range(n_classes), 400), shares.ravel()
    )
    assert soft.objective_ == pytest.approx(copies.objective_, rel=2e-6)


@pytest.mark.parametrize(
    "noise", [np.array([[0.9, 0.1], [0.3, 0.7]]), np.full((3, 3), 0.1) + 0.7 * np.eye(3)]
)
def test_the_noise_correction_undoes_exact_noise(noise):
    K = len(noise)
    clean = LinearClassifier(alpha=0.01).fit(X, Y3 % K)
    corrected = LinearClassifier(o.NoiseCorrected(o.Logistic(), noise), alpha=0.01)
    corrected.fit(X.repeat(K, axis=0), np.tile(range(K), 400), noise[Y3 % K].ravel())
    assert corrected.objective_ == pytest.approx(clean.objective_, rel=2e-6)


@pytest.mark.parametrize("rows", [400, 8])
def test_a_path_matches_scikit_learn_and_starts_at_zero(rows):
    A, y = X[:rows] + 1, SIGNAL[:rows]
    path = LinearRegressor(penalty="l1", tol=1e-8).path(A, y, alphas=20)
    theirs = lasso_path(A - A.mean(axis=0), y - y.mean(), alphas=path.alphas, tol=1e-12, max_iter=10**6)[1].T
    np.testing.assert_allclose(path.coefs, theirs, atol=1e-3)
    np.testing.assert_allclose(path.intercepts, y.mean() - path.coefs @ A.mean(axis=0), atol=1e-6)
    assert np.abs(path.coefs[0]).max() < 1e-9 < np.abs(path.coefs[1]).max()
    assert (path.gaps <= 1e-8 * path.objectives).all()


@pytest.mark.parametrize("shape", [(60, 30), (30, 100)])
def test_automatic_ridge_is_leave_one_out(shape):
    rng = np.random.default_rng(1)
    A = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) + rng.normal(size=shape)
    y = A[:, :10].sum(axis=1) + 5 * rng.normal(size=len(A))
    theirs = RidgeCV(np.geomspace(1e-3, 1e4, 300)).fit(A, y).alpha_ / len(A)
    assert LinearRegressor().fit(A, y).alpha_ == pytest.approx(theirs, rel=0.3)


@pytest.mark.parametrize(("loss", "penalty"), [("logistic", "l2"), ("logistic", "l1"), ("hinge", "l2")])
def test_automatic_alpha_needs_no_scaling(loss, penalty):
    A, y = load_breast_cancer(return_X_y=True)
    assert LinearClassifier(loss, penalty).fit(A[::2], y[::2]).score(A[1::2], y[1::2]) > 0.92


def test_polynomial_regression_interpolates_at_degree_nine():
    x = np.arange(1.0, 11)[:, None]
    np.testing.assert_allclose(
        LinearRegressor(penalty=None, degree=9).fit(x, SIGNAL[:10]).predict(x), SIGNAL[:10], atol=1e-5
    )


def test_the_hard_margin_is_the_limit_of_the_soft_one():
    A, y = X[:60] + 3, X[:60, 0] + X[:60, 1] > 0
    hard, theirs = SupportVectorClassifier(alpha=0).fit(A, y), SVC(kernel="linear", C=1e9, tol=1e-9).fit(A, y)
    assert hard.margin_ == pytest.approx(1 / np.linalg.norm(theirs.coef_), rel=1e-3)
    assert set(hard.support_) == set(theirs.support_)
    assert hard.gap_ <= 1e-6 * hard.objective_
    np.testing.assert_allclose(SupportVectorClassifier(alpha=1e-7).fit(A, y).coef_, hard.coef_, rtol=1e-3)
    with pytest.raises(NoMinimiserError, match="No hyperplane separates"):
        SupportVectorClassifier(alpha=0).fit(X, Y)


def test_soft_margin_support_vectors():
    theirs = SVC(kernel="linear", C=1 / 4, tol=1e-9).fit(X, Y)
    assert set(SupportVectorClassifier(alpha=0.01).fit(X, Y).support_) == set(theirs.support_)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernels_bend_the_boundary(kernel):
    A, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    assert SupportVectorClassifier(kernel, alpha=0).fit(A[::2], y[::2]).score(A[1::2], y[1::2]) > 0.95


def _threaded_objective():
    return LinearClassifier(alpha=0.01).fit(np.tile(X, (100, 1)), np.tile(Y, 100)).objective_


@pytest.mark.parametrize("loss", ["hinge", "squared"])
def test_probabilities_hold_on_new_rows_when_columns_outnumber_rows(loss):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1300)
    X = rng.normal(size=(1300, 600)) + 0.15 * y[:, None]
    model = LinearClassifier(loss).fit(X[:300], y[:300])
    confidence = model.predict_proba(X[300:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[300:], y[300:]), abs=0.04)


def test_classes_share_one_copy_of_sparse_data_by_column(monkeypatch):
    X, copies = sparse.random_array((600, 2000), density=0.02, format="csr", rng=0), []
    transpose = loops.sparse_transpose
    monkeypatch.setattr(loops, "sparse_transpose", lambda *arrays: copies.append(transpose(*arrays)))
    LinearClassifier("squared_hinge", "l1", alpha=1e-4, tol=1e-3).fit(X, np.arange(600) % 3)
    assert len(copies) == 1


def test_a_failed_fit_leaves_the_model_as_it_was():
    X, y = np.arange(8.0)[:, None], np.arange(8) > 3
    model = LinearClassifier(alpha=0.1)
    for fitted in (False, True):
        with pytest.raises(InputError):
            model.fit(np.ones((8, 2)), y[1:])
        assert hasattr(model, "n_features_in_") == fitted
        assert not fitted or model.score(X, y) == 1
        model.fit(X, y)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit_after_its_parent_has():
    expected = _threaded_objective()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_threaded_objective).get(timeout=60) == expected
