import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from steadfit.matrix import Centred, Nystroem, as_matrix

RNG = np.random.default_rng(0)
X = (RNG.normal(size=(103, 9)) * (RNG.random((103, 9)) < 0.15)).astype(np.float32).astype(float)
LAYOUTS = [np.array, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_matrix]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("outputs", [1, 3, 17])
def test_every_layout_acts_as_the_centred_matrix(layout, outputs):
    centre, scale, weights = RNG.normal(size=9), RNG.random(9), RNG.random(103)
    design = Centred(as_matrix(layout(X)), centre, scale, outputs)
    A = np.column_stack([X - centre, np.ones(103)])
    W, scaled = RNG.normal(size=(10, outputs)).squeeze(), A * np.append(scale, 1)
    np.testing.assert_allclose(design.matvec(W), A @ W)
    np.testing.assert_allclose(design.sweep(W, design.new_scores(), lambda _, z: z), A.T @ A @ W)
    np.testing.assert_allclose(design.gram(weights), scaled.T * weights @ scaled)
    np.testing.assert_allclose(design.row_norms, (scaled**2).sum(axis=1), rtol=1e-6)
    np.testing.assert_allclose(
        design.columns(np.array([1, 7])).dense_rows(np.arange(5)), scaled[:5, [1, 7, 9]]
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (7, 41), (417, 3), (901, 43), (70, 130)])
def test_dense_products_are_right_at_the_edges_of_their_tiles(shape, dtype):
    rng = np.random.default_rng(0)
    A, weights = rng.normal(size=shape).astype(dtype), rng.random(shape[0]) * (rng.random(shape[0]) < 0.8)
    matrix, W, U = as_matrix(A), rng.normal(size=(shape[1], 5)), rng.normal(size=(shape[0], 5))
    np.testing.assert_allclose(matrix.matvec(W), A @ W)
    np.testing.assert_allclose(matrix.rmatvec(U), A.T @ U)
    np.testing.assert_allclose(matrix.gram(weights), A.T * weights @ A)
    np.testing.assert_allclose(matrix.gram(weights, dtype=np.float32), A.T * weights @ A, atol=1e-3)
    np.testing.assert_allclose(matrix.row_products, A @ A.T, atol=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_moments_add_up_over_rows(layout):
    matrix, weights = as_matrix(layout(X)), RNG.random(103)
    total = matrix.rows(slice(40)).moments(weights[:40]) + matrix.rows(slice(40, None)).moments(weights[40:])
    np.testing.assert_allclose(total.mean, np.average(X, axis=0, weights=weights))
    np.testing.assert_allclose(total.variance, np.cov(X.T, aweights=weights, bias=True).diagonal())


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
def test_with_every_row_a_landmark_the_features_give_the_kernel(layout):
    for kernel, exact in [("rbf", rbf_kernel(X, gamma=0.5)), ("poly", polynomial_kernel(X, gamma=0.5))]:
        features = Nystroem.fit(layout(X), kernel, gamma=0.5).transform(layout(X))
        np.testing.assert_allclose(features @ features.T, exact, atol=1e-6)
