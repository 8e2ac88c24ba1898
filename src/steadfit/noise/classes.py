"""How a model does on each class, against the labels as given, and how many of a class's labels are wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.audit import Estimate
from steadfit.noise.labels import Labels
from steadfit.wording import aligned, counted

_MOST_LISTED = 12
_POOR_RECALL = 0.5


@dataclass(frozen=True, kw_only=True)
class ClassScores:
    """`share` of the rows carry the label, which is a guess's average precision. None means undefined."""

    label: Any
    rows: int
    share: float | None = None
    recall: float | None = None
    precision: float | None = None
    average_precision: float | None = None

    def cells(self) -> list[str]:
        figures = self.share, self.recall, self.precision, self.average_precision
        return [
            str(self.label),
            f"{self.rows:,}",
            *("-" if value is None else f"{value:.1%}" for value in figures),
        ]


@dataclass(frozen=True, kw_only=True)
class ClassNoise(ClassScores):
    """`noise` of the rows with this label are wrong, and then the truth is most often `mistaken_for`.

    `missed` of the rows that truly are of this class carry another label.
    """

    flagged: int
    noise: Estimate
    mistaken_for: Any
    too_few: bool
    missed: float | None = None

    @property
    def wrong(self) -> str:
        if self.too_few:
            return "too few to judge"
        really = "" if self.mistaken_for is None else f", most often really {self.mistaken_for}"
        if not self.noise.low:
            return f"up to {self.noise.high:.1%}"
        return f"{self.noise.value:.1%} ({self.noise.low:.1%} to {self.noise.high:.1%}){really}"

    def __str__(self) -> str:
        return f"{self.label}: {counted(self.rows)}, {self.wrong}"


def class_scores(probabilities: Array, labels: Labels) -> list[ClassScores]:
    """Every row must have a given label."""
    predicted, given, weights, scores = probabilities.argmax(axis=1), labels.given, labels.weights, []
    hits, having, named = (
        np.bincount(codes, own, labels.n_classes)
        for codes, own in [(given, weights * (predicted == given)), (given, weights), (predicted, weights)]
    )
    for code, (label, count) in enumerate(
        zip(labels.task.classes.tolist(), np.bincount(given, minlength=len(hits)), strict=True)
    ):
        scores.append(
            ClassScores(
                label=label,
                rows=int(count),
                share=float(having[code] / weights.sum()),
                recall=float(hits[code] / having[code]) if count else None,
                precision=float(hits[code] / named[code]) if named[code] else None,
                average_precision=_average_precision(probabilities[:, code], given == code, weights)
                if count
                else None,
            )
        )
    return scores


def class_table(classes: Sequence[ClassScores], heading: str = "", notes: Sequence[str] = ()) -> str:
    """Of many classes, those with the lowest recall. `notes` fill a last column."""
    rows = [[*own.cells(), *notes[index : index + 1]] for index, own in enumerate(classes)]
    worst = sorted(
        range(len(rows)), key=lambda index: 2 if classes[index].recall is None else classes[index].recall or 0
    )
    header = ["Class", "Rows", "Share", "Recall", "Precision", "Avg. precision", *[heading] * bool(notes)]
    table = aligned([header, *(rows[index] for index in sorted(worst[:_MOST_LISTED]))])
    return table + f"\nand {len(rows) - _MOST_LISTED:,} more, with higher recall" * (len(rows) > _MOST_LISTED)


def commonest(classes: Sequence[ClassScores]) -> str:
    """What a model must beat."""
    best = max(classes, key=lambda own: own.share or 0)
    return f"Always answering {best.label!r} would agree with {best.share:.1%}."


def poorly_found(classes: Sequence[ClassScores], fewest: int) -> str:
    """Names the class of which the model finds least, if that is little."""
    poor = [
        own for own in classes if own.rows >= fewest and own.recall is not None and own.recall < _POOR_RECALL
    ]
    if not poor:
        return ""
    worst, others = min(poor, key=lambda own: own.recall or 0), len(poor) - 1
    more = f", and under half for {counted(others, 'more class', 'more classes')}" * bool(others)
    rows = f"{counted(worst.rows)} labelled {worst.label!r}"
    return f"The model finds only {worst.recall:.0%} of the {rows}{more}."


def _average_precision(scores: Array, positive: Array, weights: Array) -> float:
    """The mean, over the positive rows, of the precision among all rows that score as high."""
    order = np.argsort(-scores)
    scores, weights, hits = -scores[order], weights[order], (weights * positive)[order]
    last = np.searchsorted(scores, scores[hits > 0], side="right") - 1
    return float(np.average(hits.cumsum()[last] / weights.cumsum()[last], weights=hits[hits > 0]))
