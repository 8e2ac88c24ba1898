"""The ridge on the dual, against exact solutions."""

import numpy as np
import pytest
from scipy import sparse as sp

from steadfit.solve.selection import ridge
from steadfit.solve.selection.row_products import SparseRowProducts, all_products
from steadfit.solve.selection.shifted import Replayed, solution, steps_of
from steadfit.threads import thread_limit

ROWS = 120
FOLDS = [np.arange(fold, ROWS, 5) for fold in range(5)]


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    filled = rng.random((ROWS, 150)) < 3 / np.arange(1, 151)
    filled[7] = False
    return sp.csr_array(filled * rng.random(filled.shape), dtype=np.float32)


def exact(X, weights, targets, alpha):
    mean = np.average(targets, axis=0, weights=weights)
    coefs, held_out = [], np.empty_like(targets)
    for rows in FOLDS:
        weighted = X.T * np.where(np.isin(np.arange(ROWS), rows), 0, weights)
        coefs.append(np.linalg.solve(weighted @ X + alpha * np.eye(X.shape[1]), weighted @ (targets - mean)))
        held_out[rows] = X[rows] @ coefs[-1] + mean
    return ridge.RidgeFit(np.mean(coefs, axis=0), mean, held_out)


@pytest.mark.parametrize("lanes", [1, 2, 3, 8, 9, 16])
def test_the_products_are_those_of_the_dense_rows(X, lanes):
    V, products = np.random.default_rng(0).random((lanes, ROWS), np.float32), (X @ X.T).toarray()
    np.testing.assert_allclose(SparseRowProducts(X)(V), V @ products, rtol=1e-5)
    np.testing.assert_allclose(all_products(X), products, rtol=1e-5)


def test_every_shift_is_solved_from_the_products_of_the_weakest(X):
    A, calls = (X @ X.T).toarray() + np.eye(ROWS, dtype=np.float32), []
    right = np.random.default_rng(0).standard_normal((3, ROWS), np.float32)

    def times(vectors):
        calls.append(1)
        return vectors @ A, vectors[:, :10].copy()

    steps, counts = Replayed(steps_of(times, right)), set()
    for shift in (0, 0.5, 100):
        wanted = np.linalg.solve(A + shift * np.eye(ROWS), right.T).T
        np.testing.assert_allclose(solution(steps, shift, 1e-5), wanted[:, :10], atol=1e-4)
        counts.add(len(calls))
    assert len(counts) == 1


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("n_targets", [1, 4, 40])
def test_it_finds_the_exact_fit_at_the_best_penalty(X, n_targets, dense, monkeypatch):
    monkeypatch.setattr(ridge, "_ACCURACY", 1e-5)
    rng = np.random.default_rng(1)
    targets = X @ rng.normal(size=(X.shape[1], n_targets)) + rng.normal(size=(ROWS, n_targets))
    weights = rng.integers(3, size=ROWS).astype(float)
    fits = [exact(X.toarray(), weights, targets, 64 * 4.0**step) for step in range(-6, 3)]
    best = min(fits, key=lambda fit: weights @ np.square(fit.held_out - targets).sum(axis=1))
    found = ridge.WideRidge(X.toarray() if dense else X, weights, FOLDS).fit(targets, 64)
    for ours, theirs in zip(found, best, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [0, 1])
def test_a_constant_target_gets_no_weights_and_threads_change_nothing(X, scale):
    targets = np.column_stack([np.ones(ROWS), np.eye(9)[np.arange(ROWS) % 9]])
    fits = []
    for threads in (1, 3):
        with thread_limit(threads):
            fits.append(ridge.WideRidge(scale * X, np.ones(ROWS), FOLDS).fit(targets, scale + 1e-9))
    assert not fits[0].coef[:, 0].any()
    assert np.all(fits[0].held_out[:, 0] == 1)
    assert np.isfinite(fits[0].held_out).all()
    np.testing.assert_array_equal(fits[0].coef, fits[1].coef)
