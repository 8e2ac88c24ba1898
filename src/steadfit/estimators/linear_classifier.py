"""Linear classification under any loss and penalty."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError, NoMinimiserError, NoMinimiserWarning
from steadfit.estimators.linear import LinearModel, Posed
from steadfit.estimators.scored import ScoredClassifier
from steadfit.estimators.targets import class_codes, codes_among, is_soft, soft_labels, spelled_aloud
from steadfit.objective import Logistic, Loss, NoiseCorrected, Penalty, Softmax, Unhinged, margin_loss
from steadfit.solve import Problem, Solution
from steadfit.solve.classes import among, class_problems, class_totals, relabelled, reweighted
from steadfit.solve.data.rows import Rows
from steadfit.solve.selection.temperature import fit_temperature, scored_out_of_fold, scored_rows

_ROWS_A_WEIGHT = 30  # with more, the training rows are as good as new ones
_FEWEST_TO_HOLD_OUT = 25
_ROUGH = 0.05


class LinearClassifier(LinearModel, ScoredClassifier):
    """Minimises Σ s·loss / Σ s + alpha·penalty(w) on the columns as given, and proves how close it came.

    Parameters
    ----------
    loss : "logistic", "hinge", "squared_hinge", "leaky_hinge", "unhinged", "exponential", "madaboost",
        "squared", "sigmoid", "gce", or a `Loss` of the margin. With many classes the logistic loss
        becomes softmax, and every other sets each class against the rest.
    penalty : "l2", "l1", another power such as "l1.5", "elasticnet" (see `l1_ratio`), "linf",
        "positive", None, or a `Penalty` or `ConvexSet`.
    alpha : the penalty's strength, or "auto" to choose it by the loss on left-out rows.
    radius : in place of alpha, the bound ‖w‖ <= radius in the penalty's norm.
    tol : the fit stops when `gap_` <= tol·|`objective_`|.
    class_weight : "balanced", or a factor for each label.
    kernel, gamma, degree, n_landmarks, random_state : "rbf" or "poly" fits on Nyström features of that
        kernel. A degree without a kernel fits on all monomials up to it.

    Attributes
    ----------
    coef_, intercept_, classes_ : shaped as in scikit-learn.
    objective_, gap_ : `objective_` − optimum <= `gap_`.
    alpha_, radius_ : the strength and the bound that both give this model.

    y may also be soft: a row of class probabilities for each row of X.
    """

    def __init__(
        self,
        loss: str | Loss = "logistic",
        penalty: str | Penalty | None = "l2",
        *,
        alpha: float | str = "auto",
        radius: float | None = None,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        tol: float = 1e-6,
        class_weight: str | Mapping[Any, float] | None = None,
        kernel: str | None = None,
        gamma: float | None = None,
        degree: int | None = None,
        n_landmarks: int = 500,
        random_state: Any = 0,
    ) -> None:
        self.loss, self.penalty, self.class_weight = loss, penalty, class_weight
        self.alpha, self.radius, self.l1_ratio = alpha, radius, l1_ratio
        self.fit_intercept, self.tol = fit_intercept, tol
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.n_landmarks, self.random_state = n_landmarks, random_state

    def _probabilities(self, scores: Array) -> Array:
        return super()._probabilities(self.temperature_ * scores)

    def _loss(self) -> Loss:
        return margin_loss(self.loss)

    def _learn_targets(self, y: Any, n_rows: int, X: Any = None) -> Array:
        self.classes_, labels = (
            soft_labels(y, n_rows) if is_soft(y) else class_codes(spelled_aloud(y, n_rows, X), n_rows)
        )
        return labels

    def _targets(self, y: Array) -> Array:
        if is_soft(y):
            raise InputError("Soft labels are not supported on Dask. Give one label for each row.")
        return codes_among(self.classes_, y.ravel())

    def _problems(self, batches: Rows, loss: Loss) -> Posed:
        if self.class_weight is not None:
            batches = reweighted(batches, self._class_factors(class_totals(batches, len(self.classes_))))
        totals = class_totals(batches, len(self.classes_))
        if not totals.all():
            batches = self._without_weightless_classes(batches, totals > 0)
        if isinstance(loss, NoiseCorrected):
            batches, loss = relabelled(batches, loss.targets(len(self.classes_))), margin_loss(loss.loss)
        # The unhinged intercept has no optimum unless the classes weigh the same; see `_stacked`.
        balanced = self._is_centroid(loss)
        return Posed(
            batches, class_problems(batches, len(self.classes_), loss, bool(self.fit_intercept), balanced)
        )

    def _class_factors(self, totals: Array) -> Array:
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return totals.sum() / len(totals) / np.where(totals > 0, totals, 1)
        if not isinstance(self.class_weight, Mapping):
            raise InputError(
                f"class_weight must be 'balanced' or a dict of labels, not {self.class_weight!r}."
            )
        labels = self.classes_.tolist()
        if (unknown := set(self.class_weight) - set(labels)) and set(labels) - set(self.class_weight):
            raise InputError(
                f"class_weight names {unknown.pop()!r}, which is not among the classes {labels[:20]}."
            )
        factors = np.array([self.class_weight.get(label, 1) for label in labels], float)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise InputError(f"Class weights must be finite and not negative, unlike {self.class_weight}.")
        return factors

    def _without_weightless_classes(self, batches: Rows, present: Array) -> Rows:
        """A weight of 0 is the same as removing the row, so a class may vanish with its rows."""
        if present.sum() < 2:
            raise InputError("Only one class has any weight. Learning needs rows of at least two classes.")
        self.classes_ = self.classes_[present]
        return among(batches, present)

    def _is_centroid(self, loss: object) -> bool:
        return isinstance(loss, Unhinged) and bool(self.fit_intercept)

    def _coefficients(self, problems: list[Problem], solutions: Sequence[Solution]) -> tuple[Array, Any]:
        coef, intercept = super()._coefficients(problems, solutions)
        if not self._is_centroid(problems[0].loss):
            return coef, intercept
        return coef, -(coef * [problem.survey.columns.mean for problem in problems]).sum(axis=1)

    def _stacked(self, posed: Posed, solutions: Sequence[Solution]) -> tuple[Array, Any, float, float]:
        coef, intercept, objective, gap = super()._stacked(posed, solutions)
        if not self._is_centroid(posed.problems[0].loss):
            return coef, intercept, objective, gap
        totals = class_totals(posed.batches, len(self.classes_))
        if len(totals) > 2 or not np.isclose(totals[0], totals[1], rtol=1e-12, atol=0):
            gap = np.inf
            warnings.warn(
                "There is no minimiser: under the unhinged loss a free intercept runs off towards the larger "
                "class. It is held where the boundary is midway between the class centroids. For a "
                "certificate, pass fit_intercept=False or, with two classes, class_weight='balanced'.",
                NoMinimiserWarning,
                stacklevel=2,
            )
        return coef, intercept, objective, gap

    def _keep(self, posed: Posed, penalty: Penalty, solutions: list[Solution]) -> None:
        super()._keep(posed, penalty, solutions)
        loss = posed.problems[0].loss
        self.temperature_ = (
            float(loss.scale)
            if isinstance(loss, Logistic | Softmax)
            else self._temperature(posed, loss, penalty)
        )

    def _temperature(self, posed: Posed, loss: Loss, penalty: Penalty) -> float:
        """Many weights fit their own rows too well, so their scores are taken out of fold."""
        problem, n_classes, scored = posed.problems[0], len(self.classes_), None

        def refit(batches: Rows) -> tuple[Array, Array]:
            problems = class_problems(batches, n_classes, loss, problem.intercept, self._is_centroid(loss))
            return self._coefficients(problems, self._solve(problems, penalty, _ROUGH))

        most_rows = _ROWS_A_WEIGHT * np.count_nonzero(self.coef_) / len(self.coef_)
        flexible = _FEWEST_TO_HOLD_OUT <= problem.survey.n_observations < most_rows
        with suppress(NoMinimiserError):  # a fold's problem may lack one
            scored = scored_out_of_fold(posed.batches, problem, n_classes, refit) if flexible else None
        scored = scored or scored_rows(posed.batches, self.coef_, self.intercept_, problem.survey.n_rows)
        return fit_temperature(scored, problem.survey.n_observations)
