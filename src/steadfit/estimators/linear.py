"""What the linear classifier and regressor share: options in, problems solved, fitted state out."""

import warnings
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone, is_classifier

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.base import Estimator
from steadfit.estimators.inputs import require_finite, sample_weights
from steadfit.estimators.model import all_or_nothing
from steadfit.estimators.on_dask import beside, cluster, computed, is_dask
from steadfit.estimators.scored import generator
from steadfit.estimators.targets import is_categorical
from steadfit.matrix import Nystroem, Polynomial, as_matrix
from steadfit.objective import Ball, Loss, Penalty, named_penalty
from steadfit.objective.laws import require_laws
from steadfit.objective.names import norm_order
from steadfit.objective.sets import Norm
from steadfit.progress import announce
from steadfit.solve import Problem, Solution, path
from steadfit.solve.data.batches import Batch, local_batches
from steadfit.solve.data.rows import Rows
from steadfit.solve.driver import attempt
from steadfit.solve.path import strength_range
from steadfit.solve.selection.alpha import choose_alpha
from steadfit.tables.labels import Spelled
from steadfit.threads import parallel_map, serial_blas


@dataclass(frozen=True)
class Path:
    """One entry for each alpha, largest first; `coefs[i]` is shaped like `coef_`."""

    alphas: Array
    coefs: Array
    intercepts: Array
    objectives: Array
    gaps: Array


class Posed(NamedTuple):
    """The rows as they were given, and a problem for each row of `coef_`, or one for all."""

    batches: Rows
    problems: list[Problem]


class LinearModel(Estimator):
    """A subclass poses the problems."""

    penalty: str | Penalty | None
    alpha: float | str
    radius: float | None
    l1_ratio: float
    fit_intercept: bool
    tol: float
    kernel: str | None
    gamma: float | None
    degree: int | None
    n_landmarks: int
    random_state: Any

    coef_: Array
    intercept_: Any
    expansion_: Nystroem | Polynomial | None

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise Σ s·loss / Σ s + alpha·penalty(w) until `gap_` <= tol·|`objective_`|."""
        penalty = self._checked_penalty()
        posed = self._pose(X, y, sample_weight, penalty)
        alpha = 0.0 if penalty.is_set else self.alpha
        if isinstance(alpha, str):
            announce("Choosing alpha", 0.1)
            alpha = choose_alpha(posed.problems, penalty)
        announce("Fitting", 0.7)
        solutions = self._solve(posed.problems, alpha * penalty, self.tol)
        self._keep(posed, alpha * penalty, solutions)
        self._keep_strength(penalty, float(alpha), solutions)
        _warn_once(solutions, stacklevel=4)
        return self

    def path(self, X: Any, y: Any, alphas: int | Sequence[float] = 100, sample_weight: Any = None) -> Path:
        """Certified fits at each alpha, or at that many over the useful range. The estimator is unchanged."""
        model = clone(self)
        penalty = model._checked_penalty()
        if penalty.is_set:
            raise InputError(
                "A path varies alpha, which a constraint does not have. Use a penalty and no radius."
            )
        posed = model._pose(X, y, sample_weight, penalty)
        if isinstance(alphas, Integral):
            top = max(strength_range(problem.for_path(), penalty)[0] for problem in posed.problems)
            grid = top * np.geomspace(1, 1e-3 if getattr(penalty, "l1", 0) else 1e-7, int(alphas))
        else:
            grid = np.sort(np.asarray(alphas, float))[::-1]
        with serial_blas:
            curves = parallel_map(
                lambda problem: list(path(problem, penalty, grid.tolist(), self.tol)), posed.problems
            )
        fits = [model._stacked(posed, solutions) for solutions in zip(*curves, strict=True)]
        _warn_once([solution for curve in curves for solution in curve], stacklevel=3)
        return Path(grid, *map(np.array, zip(*fits, strict=True)))

    def _pose(self, X: Any, y: Any, sample_weight: Any, penalty: Penalty) -> Posed:
        loss = self._loss()
        require_laws(loss)
        posed = (
            self._problems(self._cluster_batches(X, y, sample_weight), loss)
            if is_dask(X)
            else self._pose_locally(loss, *computed(X, y, sample_weight))
        )
        require_laws(penalty, posed.problems[0].n_columns * posed.problems[0].outputs)
        return posed

    def _pose_locally(self, loss: Loss, X: Any, y: Any, sample_weight: Any) -> Posed:
        X = self._training_matrix(X, y, sample_weight)
        targets = self._learn_targets(y, n := X.shape[0], X)
        batches = local_batches(
            X, targets, sample_weights(sample_weight, n), len(self.classes_) if is_classifier(self) else 1
        )
        try:
            return self._problems(batches, loss)
        except InputError:
            require_finite(X, getattr(self, "feature_names_in_", None))  # it names the very cell
            raise

    def _cluster_batches(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        data = cluster().Partitioned.of(X, *beside(X, y, sample_weight))
        as_given = not hasattr(X, "columns") and self.kernel in (None, "linear")
        self._training_matrix(data.head() if as_given else data.sample(), None, None)
        if is_classifier(self):
            labels = data.distinct_labels()
            self._learn_targets(Spelled(labels) if is_categorical(y) else labels, len(labels))
        return data.batches(copy(self)._batch)

    def _batch(self, X: Any, y: Any, weights: Any) -> Batch:
        """One partition, which may well lack a class, or any weight."""
        if weights is not None:
            weights = sample_weights(weights, len(y)) if weights.any() else np.zeros(len(y))
        return Batch.of(as_matrix(self._expanded(self._matrix(X))), self._targets(y), weights)

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _learn_targets(self, y: Any, n_rows: int, X: Any = None) -> Array:
        raise NotImplementedError

    def _targets(self, y: Array) -> Array:
        return self._learn_targets(y, len(y))

    def _problems(self, batches: Rows, loss: Loss) -> Posed:
        raise NotImplementedError

    def _solve(self, problems: list[Problem], penalty: Penalty, tol: float) -> list[Solution]:
        return parallel_map(lambda problem: attempt(problem.penalised(penalty), tol), problems)

    def _coefficients(self, problems: list[Problem], solutions: Sequence[Solution]) -> tuple[Array, Any]:
        return np.vstack([s.coef.T for s in solutions]), np.hstack([s.intercept for s in solutions])

    def _stacked(self, posed: Posed, solutions: Sequence[Solution]) -> tuple[Array, Any, float, float]:
        """`coef_`, `intercept_`, `objective_` and `gap_`."""
        coef, intercept = self._coefficients(posed.problems, solutions)
        return coef, intercept, sum(s.objective for s in solutions), sum(s.gap for s in solutions)

    def _keep(self, posed: Posed, penalty: Penalty, solutions: list[Solution]) -> None:
        self.coef_, self.intercept_, self.objective_, self.gap_ = self._stacked(posed, solutions)
        self.n_iter_ = sum(solution.iterations for solution in solutions)

    def _keep_strength(self, penalty: Penalty, alpha: float, solutions: list[Solution]) -> None:
        """`alpha_` and `radius_` both give this same model; with several problems, each has its own."""
        self.alpha_: Any = alpha
        if not (p := norm_order(penalty)):
            return
        self.radius_ = _one_or_all([Norm(p).value(solution.coef) for solution in solutions])
        if isinstance(penalty, Ball):
            unit = penalty.radius ** (p - 1) if p < np.inf else 1
            norms = [0.0 if s.subgradient is None else Norm(p).dual.value(s.subgradient) for s in solutions]
            self.alpha_ = _one_or_all(norms) / unit

    def _checked_penalty(self) -> Penalty:
        automatic = isinstance(self.alpha, str) and self.alpha == "auto"
        if not automatic and not (isinstance(self.alpha, Real) and 0 <= float(self.alpha) < np.inf):
            raise InputError(f"alpha must be 'auto' or a number >= 0, not {self.alpha!r}.")
        if self.radius is not None and not automatic:
            raise InputError(
                "alpha and radius are two ways to say how strong the penalty is. Give one of them."
            )
        if not (isinstance(self.tol, Real) and self.tol >= 0):
            raise InputError(f"tol must be a number >= 0, not {self.tol!r}.")
        if self.degree is not None and not (isinstance(self.degree, Integral) and self.degree >= 1):
            raise InputError(f"degree must be a whole number from 1, not {self.degree!r}.")
        return named_penalty(self.penalty, self.radius, self.l1_ratio)

    def _training_matrix(self, X: Any, y: Any, sample_weight: Any) -> Any:
        """X as the problems see it. NaN is left for their own first pass to find."""
        expands = self.kernel not in (None, "linear") or (self.degree or 1) > 1
        X = self._fit_matrix(X, y, sample_weight, check_finite=expands)
        self.expansion_ = None
        if self.kernel not in (None, "linear"):
            used = X if sample_weight is None or np.all(sample_weight) else X[np.flatnonzero(sample_weight)]
            self.expansion_ = Nystroem.fit(
                used,
                str(self.kernel),
                self.gamma,
                self.degree or 3,
                self.n_landmarks,
                generator(self.random_state),
            )
        elif expands:
            self.expansion_ = Polynomial(int(self.degree or 1))
        return self._expanded(X)

    def _expanded(self, X: Any) -> Any:
        return self.expansion_.transform(X) if self.expansion_ else X

    def _scores(self, X: Any) -> Array:
        return self._expanded(self._matrix(X)) @ self.coef_.T + self.intercept_


def _one_or_all(values: list[float]) -> Any:
    return values[0] if len(values) == 1 else np.array(values)


def _warn_once(solutions: list[Solution], stacklevel: int) -> None:
    for caveat in {type(s.caveat): s.caveat for s in solutions if s.caveat}.values():
        warnings.warn(caveat, stacklevel=stacklevel)
