"""X in coordinates in which every direction has about the same spread, so that gradients point the way."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse as sp

from steadfit.arrays import Array
from steadfit.matrix import Centred, as_matrix

_MOST_ROTATED = 1000
_STRAY_SPREADS = 1000


def stray_rows(X: Any) -> Array | np.bool_:
    """A mask of the few rows of a dense X that lie so far out that they alone would set a column's scale."""
    if sp.issparse(X):
        return np.False_
    low, middle, high = np.quantile(
        X[:: 1 + len(X) // 1000], [0.05, 0.5, 0.95], axis=0, method="nearest"
    ).astype(float)
    scale = 1 / np.where(high > low, high - low, np.inf)
    stray = as_matrix(X).row_norms(middle, scale) > _STRAY_SPREADS**2
    return stray if stray.mean() <= 0.05 else np.False_


@dataclass(frozen=True)
class Whitened:
    """Weights are shaped (outputs, width). Their last column is the intercept, if there is one.

    The others times `stretch` are the weights of the standardised columns. `stretch` is the inverse root of
    their covariance or, where X is too wide for that, of its diagonal; `spectrum` holds the eigenvalues.
    """

    design: Centred
    stretch: Array
    spectrum: Array
    n_rows: float

    @classmethod
    def of(cls, X: Any, weights: Array, outputs: int, intercept: bool) -> Self:
        matrix, wide = as_matrix(X), X.shape[1] > _MOST_ROTATED
        moments = matrix.moments(weights)
        variance = moments.variance + (0 if intercept else moments.mean**2)
        varies = variance > (1e-7 if sp.issparse(X) else 1e-14) ** 2 * moments.mean**2
        # Only a column's filled cells set its scale, which keeps rare indicators from being blown up.
        # SciPy would sort the caller's indices in order to compare, so it gets a copy.
        filled = (X.copy() != 0).T @ weights if sp.issparse(X) else np.einsum("n,nd", weights, X != 0)
        filled /= weights.sum()
        scale = np.sqrt(filled / np.where(varies, variance, np.inf))
        if wide and sp.issparse(X):
            scale = np.where(filled < 0.5, np.minimum(scale, 1), scale)  # TF-IDF is weighted already
        centre = moments.mean if intercept else None
        spectrum, axes = variance * scale**2, None
        if not wide:
            covariance = matrix.gram(weights / weights.sum(), centre, scale)[: len(scale), : len(scale)]
            spectrum, axes = np.linalg.eigh(covariance)
            spectrum = np.maximum(spectrum, 0)
        # Below some variance the penalty has more curvature than the data do.
        stretch = 1 / np.sqrt(spectrum + 4 * max(spectrum.sum(), 1) / weights.sum())
        stretch = stretch if axes is None else axes * stretch @ axes.T
        far = bool(np.abs(moments.mean * scale).max() > 1e6)
        return cls(Centred(matrix, centre, scale, outputs, far), stretch, spectrum, weights.sum())

    @property
    def shape(self) -> tuple[int, int]:
        return self.design.outputs, len(self.spectrum) + (self.design.centre is not None)

    def scores(self, weights: Array) -> Array:
        """Shaped (outputs, rows)."""
        return np.atleast_2d(self.design.matvec(self._for_design(weights)).T)

    def gradient(self, weights: Array, slopes: Callable[[slice, Array], Array]) -> Array:
        """The gradient in the weights, where `slopes(rows, their scores)` is the gradient in those scores."""

        def respond(rows: slice, scores: Array) -> Array:
            return slopes(rows, np.atleast_2d(scores.T)).T.reshape(scores.shape)

        pulled = self.design.sweep(self._for_design(weights), self.design.new_scores(), respond)
        return self._mapped(np.atleast_2d(pulled.T), lambda part: self._stretched(part * self.design.scale))

    def size(self, weights: Array) -> tuple[float, Array]:
        """The squared norm of the standardised weights, and its gradient."""
        standard = self._stretched(weights[:, : len(self.spectrum)])
        gradient = self._mapped(np.zeros_like(weights), lambda _: self._stretched(2 * standard))
        return float(np.vdot(standard, standard)), gradient

    def freedom(self, signal: float) -> float:
        """Σ s·e / (1 + s·e) over the eigenvalues e: the directions that data of strength s determine."""
        count = float(np.sum(signal * self.spectrum / (1 + signal * self.spectrum)))
        # A diagonal does not know that the rank is at most the number of rows.
        return count if self.stretch.ndim == 2 else count / (1 + count / self.n_rows)

    def outward(self, weights: Array) -> tuple[Array, Array]:
        """`coef`, shaped (columns, outputs), and the intercept, on the columns as they were given."""
        coef = self._coef(weights[:, : len(self.spectrum)])
        centre = self.design.centre
        return coef.T, np.zeros(len(coef)) if centre is None else weights[:, -1] - coef @ centre

    def inward(self, coef: Array, intercept: Array) -> Array:
        """The inverse of `outward`."""
        scale, centre = self.design.scale, self.design.centre
        standard = coef.T / np.where(scale > 0, scale, np.inf)
        inner = (
            standard / self.stretch if self.stretch.ndim == 1 else np.linalg.solve(self.stretch, standard.T).T
        )
        return inner if centre is None else np.column_stack([inner, intercept + centre @ coef])

    def _for_design(self, weights: Array) -> Array:
        raw = self._mapped(weights, self._coef)
        return raw[0] if len(raw) == 1 else raw.T

    def _coef(self, weights: Array) -> Array:
        return self._stretched(weights) * self.design.scale

    def _stretched(self, weights: Array) -> Array:
        return weights * self.stretch if self.stretch.ndim == 1 else weights @ self.stretch

    def _mapped(self, weights: Array, change: Callable[[Array], Array]) -> Array:
        """A copy in which all but the intercept went through `change`."""
        mapped = weights.copy()
        mapped[:, : len(self.spectrum)] = change(weights[:, : len(self.spectrum)])
        return mapped
