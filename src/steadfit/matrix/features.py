"""Features that let a linear model bend: a kernel's Nyström map, and monomials."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Any

import numpy as np
from scipy import linalg, sparse

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.threads import even_slices, parallel_map

KERNELS = ("rbf", "poly")
MAX_MONOMIALS = 20_000
_BLOCK_ROWS = 256


@dataclass(frozen=True)
class Nystroem:
    """Features whose dot products equal the kernel on the landmarks and approach it elsewhere.

    "rbf" is exp(−gamma·‖x − x'‖²), and "poly" is (gamma·x·x' + 1)^degree.
    """

    kernel: str
    gamma: float
    degree: int
    landmarks: Any  # rows of the training data, dense or CSR
    projection: Array

    @classmethod
    def fit(
        cls,
        X: Any,
        kernel: str = "rbf",
        gamma: float | None = None,
        degree: int = 3,
        n_landmarks: int = 500,
        rng: np.random.Generator | int | None = 0,
    ) -> "Nystroem":
        """Draw landmarks from X. By default gamma is 1 / the sum of their columns' variances."""
        if kernel not in KERNELS:
            raise InputError(f"Unknown kernel {kernel!r}. Use one of {', '.join(KERNELS)}.")
        if gamma is not None and not gamma > 0:
            raise InputError(f"gamma must be positive, not {gamma}.")
        n = X.shape[0]
        landmarks = X[np.sort(np.random.default_rng(rng).choice(n, min(n, n_landmarks), replace=False))]
        landmarks = (
            sparse.csr_array(landmarks, dtype=float) if sparse.issparse(X) else landmarks.astype(float)
        )
        gamma = float(gamma or 1 / (_total_variance(landmarks) or 1))
        inner = cls(kernel, gamma, degree, landmarks, np.empty(0)).similarities(landmarks)
        # Pivoting drops the landmarks that the others already span, duplicates among them.
        factor, order, rank, _ = linalg.lapack.dpstrf(inner, tol=1e-10 * inner.diagonal().max())
        projection, _ = linalg.lapack.dtrtri(np.triu(factor[:rank, :rank]))
        return cls(kernel, gamma, degree, landmarks[order[:rank] - 1], projection)

    def similarities(self, X: Any) -> Array:
        """The kernel between each row of X and each landmark."""
        centre, landmarks, lengths = self._centred
        if centre is not None:
            X = (X.toarray() if sparse.issparse(X) else X) - centre
        products = X @ landmarks
        products = products.toarray() if sparse.issparse(products) else np.asarray(products)
        if self.kernel == "poly":
            return (products / 2 + 1) ** self.degree
        products -= self.gamma * _squared_norms(X)[:, None]
        products -= lengths
        return np.exp(products.clip(-80, 0, out=products), out=products)  # subnormal results are slow

    def weighted_sums(self, X: Any, weights: Array) -> Array:
        """`similarities(X) @ weights`, in blocks that stay in the cache."""
        out = np.empty((X.shape[0], weights.shape[1]))

        def fill(rows: slice) -> None:
            out[rows] = self.similarities(X[rows]) @ weights

        parallel_map(fill, even_slices(len(out), len(out) // _BLOCK_ROWS + 1))
        return out

    def transform(self, X: Any) -> Array:
        return self.weighted_sums(X, self.projection)

    @cached_property
    def _centred(self) -> tuple[Array | None, Any, Array]:
        """The centre c, and 2·gamma·(landmarks − c)ᵀ and gamma·‖landmark − c‖²."""
        # About their mean, distances lose no digits to a large offset.
        dense_rbf = self.kernel == "rbf" and not sparse.issparse(self.landmarks)
        centre = self.landmarks.mean(axis=0) if dense_rbf else None
        landmarks = self.landmarks if centre is None else self.landmarks - centre
        return centre, 2 * self.gamma * landmarks.T, self.gamma * _squared_norms(landmarks)


@dataclass(frozen=True)
class Polynomial:
    """Every monomial of the columns from degree 1 up to `degree`, lowest first."""

    degree: int

    def terms(self, n_columns: int) -> list[tuple[int, ...]]:
        """The columns that each monomial multiplies."""
        count = comb(n_columns + self.degree, self.degree) - 1
        if count > MAX_MONOMIALS:
            raise InputError(
                f"Degree {self.degree} on {n_columns} columns makes {count:,} monomials, and the limit is "
                f"{MAX_MONOMIALS:,}. Lower the degree, or use kernel='poly'."
            )
        degrees = range(1, self.degree + 1)
        return [
            term for degree in degrees for term in combinations_with_replacement(range(n_columns), degree)
        ]

    def transform(self, X: Any) -> Any:
        from sklearn.preprocessing import PolynomialFeatures

        self.terms(X.shape[1])
        return PolynomialFeatures(self.degree, include_bias=False).fit_transform(X.astype(float))


def _squared_norms(X: Any) -> Array:
    return (
        np.asarray(X.multiply(X).sum(axis=1)).ravel() if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)
    )


def _total_variance(X: Any) -> float:
    if sparse.issparse(X):
        return max(float(_squared_norms(X).mean() - np.sum(X.mean(axis=0) ** 2)), 0)
    return float(X.var(axis=0).sum())
