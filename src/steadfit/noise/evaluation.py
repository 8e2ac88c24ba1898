"""How a model did on new rows, whose labels may be wrong too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from steadfit import settings
from steadfit.noise.audit import Estimate
from steadfit.noise.classes import ClassScores, class_table, commonest, poorly_found
from steadfit.noise.row_findings import RowFindings
from steadfit.noise.task import Task
from steadfit.wording import counted, plain

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Evaluation:
    """`agreement` and `classes` are measured against the labels as given.

    `noise` is the share of those that are wrong and `accuracy` is against the true ones, by the `assumption`.
    """

    rows: int
    agreement: float
    accuracy: Estimate
    noise: Estimate
    assumption: str
    classes: tuple[ClassScores, ...]
    _task: Task
    _findings: RowFindings

    def review(self, top: int = 300, audit: int = 0) -> pl.DataFrame:
        """The likeliest errors among these rows, as a model's `review` lists them."""
        rows = self._findings
        return rows.listing(self._task, int(rows.row.max()) + 1, *rows.choose(top, audit, "errors"))

    def to_dict(self) -> dict[str, Any]:
        return plain({name: value for name, value in vars(self).items() if not name.startswith("_")})

    def __str__(self) -> str:
        agrees = f"The model agrees with {self.agreement:.1%} of {counted(self.rows, 'label')}."
        lines = [f"{agrees} {commonest(self.classes)}", poorly_found(self.classes, settings.FEWEST_TO_JUDGE)]
        if self.noise.high:
            lines += [
                f"{self.noise} of the labels look wrong, as would the model's own confident mistakes.",
                f"If they are, its accuracy is {self.accuracy}. Assumed: {self.assumption}",
            ]
        else:
            lines.append(f"The labels are taken to be right, so its accuracy is {self.accuracy}.")
        return "\n".join([*filter(None, lines), "", class_table(self.classes)])

    __repr__ = __str__


@dataclass(frozen=True, repr=False)
class ScoredEvaluation(Evaluation):
    """Of numbers or tags, with the summary's measures. `scores` are against the labels as given."""

    scores: dict[str, float]
    _words: tuple[str, str, str]

    def to_dict(self) -> dict[str, Any]:
        facts = super().to_dict()
        del facts["classes"]
        return facts | facts.pop("scores")

    def __str__(self) -> str:
        measured, labels, accuracy = self._words
        if not self.noise.high:
            return f"{measured}\nThe {labels} are taken to be right, so its {accuracy} is {self.accuracy}."
        return (
            f"{measured}\n{self.noise} of the {labels} look wrong, as would the model's own confident "
            "mistakes.\n"
            f"If they are, its {accuracy} is {self.accuracy}. Assumed: {self.assumption}"
        )

    __repr__ = __str__
