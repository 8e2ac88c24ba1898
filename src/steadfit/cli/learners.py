"""From the options of `fit` to a fitted estimator."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

import steadfit
from steadfit.cli.options import Columns, Names
from steadfit.errors import InputError

if TYPE_CHECKING:
    from steadfit.tables.files.dataset import Dataset

_ESTIMATORS = {
    "linear": "LinearClassifier",
    "boosting": "BoostingClassifier",
    "regression": "LinearRegressor",
}
_TAKEN_BY = {
    **dict.fromkeys(
        [
            "noise_matrix",
            "clean_class",
            "tolerance",
            "independent_rows",
            "review",
            "report",
            "corrected",
            "groups",
        ],
        ("robust",),
    ),
    **dict.fromkeys(["penalty", "alpha", "radius", "degree"], ("linear", "regression")),
    **dict.fromkeys(["rounds", "depth"], ("boosting",)),
    "loss": ("linear", "boosting", "regression"),
    "verified": ("robust", "linear", "boosting"),
}


@Parameter(name="*", group=Group("Learner", sort_key=3))
@dataclass(frozen=True)
class Learner:
    learner: Literal["robust", "linear", "boosting", "regression"] = "robust"
    """Only robust allows for wrong labels. Regression is linear, and predicts a number."""

    noise_matrix: Path | None = None
    """Robust: a table of known flip rates; rows are true classes and columns are given labels."""

    clean_class: Names = ()
    """Robust: labels that are right wherever they are given."""

    tolerance: Annotated[float | None, Parameter(validator=validators.Number(gte=0))] = None
    """Robust, for numbers: a value this close to the truth is right."""

    independent_rows: Annotated[bool | None, Parameter(negative="")] = None
    """Robust: take each row for a draw of its own, and look for no repeats and no order in time."""

    loss: str | None = None
    """Linear, boosting, regression: logistic, hinge, exponential, squared, huber, quantile:0.9, ..."""

    penalty: str | None = None
    """Linear, regression: l2, l1, l1.5, elasticnet, positive or none."""

    alpha: Annotated[float | Literal["auto"] | None, Parameter(show_choices=False)] = None
    """Linear, regression: the penalty's strength. By default it is chosen from the data."""

    radius: float | None = None
    """Linear, regression: a bound on the norm of the weights, in place of alpha."""

    degree: int | None = None
    """Linear, regression: fit a polynomial of this degree."""

    rounds: int | None = None
    """Boosting: how many trees to fit."""

    depth: int | None = None
    """Boosting: the depth of each tree."""

    def check(self, **other_options: object) -> None:
        """Refuse an option that this learner would ignore."""
        for name, value in (vars(self) | other_options).items():
            if value not in (None, ()) and self.learner not in (
                takers := _TAKEN_BY.get(name, [self.learner])
            ):
                raise InputError(f"--{name.replace('_', '-')} needs --learner {' or '.join(takers)}.")

    def for_task(self, columns: Columns) -> tuple["Learner", Columns]:
        """The linear regression is a learner's name and a task."""
        if columns.task != "classification" and (self.noise_matrix or self.clean_class):
            raise InputError("--noise-matrix and --clean-class are for classes, and no other --task.")
        if self.tolerance is not None and columns.task != "regression":
            raise InputError("--tolerance needs --task regression.")
        if self.learner == "robust" or (self.learner != "regression" and columns.task == "classification"):
            return self, columns
        if not self.is_linear or columns.task == "multilabel":
            raise InputError(f"--learner {self.learner} does not do --task {columns.task}. Leave it out.")
        if columns.roles.has_sources:
            raise InputError(
                "A linear regression takes one column of numbers. For several raters, leave out --learner."
            )
        return replace(self, learner="regression"), replace(columns, task="regression")

    @property
    def is_linear(self) -> bool:
        return self.learner in ("linear", "regression")

    def estimator(self, data: "Dataset", seed: int) -> Any:
        from steadfit.estimators.noisy.classes import NoisyClasses
        from steadfit.estimators.noisy.numbers import NoisyNumbers
        from steadfit.estimators.noisy.tags import NoisyTags

        robust = {"classification": NoisyClasses, "regression": NoisyNumbers, "multilabel": NoisyTags}
        kind = (
            robust[data.roles.task]
            if self.learner == "robust"
            else getattr(steadfit, _ESTIMATORS[self.learner])
        )
        return kind(**self._parameters(data), random_state=seed)

    def _parameters(self, data: "Dataset") -> dict[str, Any]:
        given = {"loss": self.loss, "penalty": self.penalty, "alpha": self.alpha, "radius": self.radius}
        given |= {"degree": self.degree, "n_rounds": self.rounds, "max_depth": self.depth}
        given |= {"independent_rows": self.independent_rows, "tolerance": self.tolerance}
        if self.noise_matrix or self.clean_class:
            given |= self._known_noise(data)
        return {name: value for name, value in given.items() if value is not None}

    def _known_noise(self, data: "Dataset") -> dict[str, Any]:
        import polars as pl

        from steadfit.tables.files.noise_matrix import read_noise_matrix
        from steadfit.tables.files.targets import class_codes_of
        from steadfit.wording import listed

        places = class_codes_of(data.classes, pl.Series(self.clean_class, dtype=pl.String))
        if (places < 0).any():
            stranger = self.clean_class[places.argmin()]
            raise InputError(
                f"--clean-class {stranger!r} is none of the labels {listed(data.classes.tolist())}."
            )
        return {
            "clean_classes": data.classes[places].tolist() or None,
            "noise_matrix": read_noise_matrix(self.noise_matrix, data.classes) if self.noise_matrix else None,
        }


DEFAULT_LEARNER = Learner()
