import numpy as np
import pytest
from scipy import sparse as sp
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import check_estimator

from steadfit import MixtureClassifier
from steadfit.noise.inject import flip_labels, pair_noise
from steadfit.noise.labels import Labels
from steadfit.noise.mixture import fit_mixture


def blobs(n_classes, rows=4000):
    return make_blobs(rows, centers=5 * np.eye(n_classes), random_state=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    check_estimator(MixtureClassifier())


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_recovers_the_noise_matrix_and_the_true_labels(n_classes):
    X, y = blobs(n_classes)
    matrix = pair_noise(n_classes, 0.35)
    model = MixtureClassifier().fit(X, flip_labels(y, matrix, rng=0))
    np.testing.assert_allclose(model.noise_matrix_, matrix, atol=0.05)
    assert model.predict_proba(X)[np.arange(len(y)), y].mean() > 0.97


def test_a_sparse_matrix_is_left_as_it_was():
    X, y = blobs(2, rows=200)
    X = sp.csr_array(X[:, ::-1])
    X.indices, X.has_sorted_indices = 1 - X.indices, False
    X.indices.flags.writeable = X.data.flags.writeable = False
    assert MixtureClassifier().fit(X, y).score(X, y) > 0.99


def test_overlap_is_not_noise():
    X, y = make_blobs(10_000, centers=[[-0.84], [0.84]], random_state=0)
    assert MixtureClassifier().fit(X, y).noise_matrix_.diagonal().min() > 0.98


@pytest.mark.parametrize(
    "recast",
    [sp.csr_array, lambda X: X * [1e-6, 1, 1e9] + [0, 1e6, 0], lambda X: (X + 1000).astype(np.float32)],
)
def test_the_form_and_units_of_the_columns_do_not_matter(recast):
    X, y = blobs(3, 1000)
    given = flip_labels(y, 0.2, rng=0)
    expected = MixtureClassifier().fit(X, given).predict_proba(X)
    actual = MixtureClassifier().fit(recast(X), given).predict_proba(recast(X))
    assert np.abs(actual - expected).mean() < 2e-3


def test_a_row_of_sentinels_does_not_hide_the_columns():
    X, y = blobs(2, 400)
    model = MixtureClassifier().fit(np.vstack([X, [999_999, 999_999]]), np.append(y, 0))
    assert model.score(X, y) > 0.99


def test_constant_columns_give_the_class_shares():
    X, y = np.ones((400, 2)), np.arange(400) < 100
    assert MixtureClassifier().fit(X, y).predict_proba(X[:1])[0] == pytest.approx([0.75, 0.25], abs=0.01)


def test_wide_sparse_rows_are_learned():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1500)
    chances = np.full((2, 3000), 0.005)
    chances[0, :40] = chances[1, 40:80] = 0.1
    X = sp.csr_array(0.2 * (rng.random((1500, 3000)) < chances[y]))
    assert (
        MixtureClassifier().fit(X[:1000], flip_labels(y[:1000], 0.15, rng=1)).score(X[1000:], y[1000:]) > 0.9
    )


def test_a_warm_start_at_the_optimum_stays_there():
    X, y = blobs(3, 1000)
    given = flip_labels(y, 0.2, rng=0)
    first = fit_mixture(X + 7, Labels.of(np.arange(3), given))
    np.testing.assert_allclose(
        fit_mixture(X + 7, Labels.of(np.arange(3), given), start=first).coef, first.coef, atol=0.15
    )
