"""Finite distributions of labelled points, on which expectations are exact."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import linprog

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.noise.inject import Seed
from steadfit.objective import Loss, Penalty, margin_loss
from steadfit.solve import Problem, solve


@dataclass(frozen=True, init=False, eq=False)
class Distribution:
    """Mass `masses[i]` on the point `points[i]` with the label `labels[i]`, which is +1 or -1.

    Labels default to +1 and masses to equal; masses are scaled to sum to 1. A classifier is a weight vector
    v, which predicts sign(v·x) with no intercept.
    """

    points: Array
    labels: Array
    masses: Array

    def __init__(self, points: Any, labels: Any = None, masses: Any = None) -> None:
        points = np.array(points, dtype=float)
        if points.ndim != 2 or not points.size or not np.isfinite(points).all():
            raise InputError("points must be finite numbers, one row for each point.")
        labels, masses = (
            np.ones(len(points)) if part is None else np.array(part) for part in (labels, masses)
        )
        if labels.shape != points.shape[:1] or not np.isin(labels, (-1, 1)).all():
            raise InputError(f"labels must hold +1 or -1 for each of the {len(points)} points.")
        if masses.shape != labels.shape or masses.min() < 0 or not 0 < masses.sum() < np.inf:
            raise InputError(
                f"masses must hold {len(points)} finite numbers, none negative and not all zero."
            )
        kept = masses > 0
        object.__setattr__(self, "points", points[kept])
        object.__setattr__(self, "labels", labels[kept].astype(int))
        object.__setattr__(self, "masses", masses[kept] / masses.sum())

    @property
    def signed_points(self) -> Array:
        """y·x for each point: all that a linear classifier without an intercept can see."""
        return self.labels[:, None] * self.points

    @property
    def centroid(self) -> Array:
        """E[y·x]."""
        return self.masses @ self.signed_points

    def margins(self, v: Any) -> Array:
        """y·(v·x) for each point."""
        if np.shape(v) != self.points.shape[1:]:
            raise InputError(f"v must hold {self.points.shape[1]} weights, one for each coordinate.")
        return self.labels * (self.points @ v)

    def potential(self, loss: str | Loss, v: Any) -> float:
        """The global potential E[φ(y·(v·x))]."""
        return float(self.masses @ margin_loss(loss).value(self.margins(v)))

    def gradient(self, loss: str | Loss, v: Any) -> Array:
        """The gradient of the global potential at v."""
        return (self.masses * self.labels * margin_loss(loss).slope(self.margins(v))) @ self.points

    def error(self, v: Any) -> float:
        """Pr[y ≠ sign(v·x)]. A point on the boundary counts as an error."""
        return float(self.masses @ (self.margins(v) <= 0))

    def margin(self, v: Any) -> float:
        """The least y·(v·x) / ‖v‖₁."""
        return float(self.margins(v).min() / (np.abs(v).sum() or 1))

    def best_separator(self) -> Array:
        """The v of greatest `margin`, with ‖v‖₁ = 1; all zeros if no v separates the points."""
        signed = self.signed_points / (np.abs(self.points).max() or 1)
        width = 2 * signed.shape[1]
        # With v = v⁺ - v⁻: the greatest t that is at most every margin, where Σ(v⁺ + v⁻) <= 1.
        limits = np.block([[-signed, signed, np.ones((len(signed), 1))], [np.ones(width), 0]])
        best = linprog(np.append(np.zeros(width), -1), limits, np.append(np.zeros(len(signed)), 1)).x
        v = np.subtract(*best[:-1].reshape(2, -1))
        return v if self.margin(v) > 0 else np.zeros_like(v)

    def best_margin(self) -> float:
        """The greatest γ with which the distribution is linearly separable, or 0."""
        return self.margin(self.best_separator())

    def minimiser(self, loss: str | Loss, over: Penalty | None = None) -> Array:
        """The v that minimises the global potential, within the set or with the penalty `over`.

        Where there is none, a `NoMinimiserError` or a `NoMinimiserWarning` says why.
        """
        problem = Problem.of(
            self.points, self.labels, margin_loss(loss), over, weights=self.masses, intercept=False
        )
        return np.ravel(solve(problem, tol=1e-10).coef)

    def corrupted(self, noise: float | Array) -> Self:
        """The exact distribution after each label is flipped with chance `noise`: one, or one a point."""
        chances = np.asarray(noise, dtype=float)
        if chances.shape not in ((), self.labels.shape) or not np.all((chances >= 0) & (chances <= 1)):
            raise InputError("noise must be a chance between 0 and 1, or one such chance for each point.")
        masses = np.append((1 - chances) * self.masses, chances * self.masses)
        return type(self)(np.vstack([self.points, self.points]), np.append(self.labels, -self.labels), masses)

    def mirrored(self) -> Self:
        """Half of the mass moved from (x, y) to (-x, -y): the same problem for any v, with two classes."""
        points, labels = np.vstack([self.points, -self.points]), np.append(self.labels, -self.labels)
        return type(self)(points, labels, np.tile(self.masses, 2))

    def sample(self, n_rows: int, rng: Seed = None) -> tuple[Array, Array]:
        """X and y of `n_rows` independent draws."""
        rows = np.random.default_rng(rng).choice(len(self.masses), n_rows, p=self.masses)
        return self.points[rows], self.labels[rows]
