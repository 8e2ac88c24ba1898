"""How good each source is, as figures and in words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from steadfit.noise.audit import Estimate
from steadfit.wording import aligned, counted, listed

if TYPE_CHECKING:
    import polars as pl

_MOST_LISTED = 14


@dataclass(frozen=True)
class SourceQuality:
    """`accuracy` is of its `answers`, of which a person has `checked` some. It is None if there are none.

    `confusions` has its commonest mistakes as (true class, answer, share of its answers). `information` is
    the share of the doubt about a row's class that one answer removes. It `repeats` a busier source if the
    two err together, and `adds_nothing` if it is a copy or no better than a guess.
    """

    source: Any
    answers: int
    checked: int
    accuracy: Estimate | None
    confusions: tuple[tuple[Any, Any, float], ...]
    information: float
    repeats: Any
    adds_nothing: bool

    @property
    def confuses(self) -> str:
        return ", ".join(f"{true} as {said} ({share:.0%})" for true, said, share in self.confusions)

    @property
    def remark(self) -> str:
        repeats = [f"repeats {self.repeats}"] * (self.repeats is not None)
        return ", ".join(repeats + ["adds nothing"] * self.adds_nothing)


def ranked(sources: Sequence[SourceQuality]) -> list[SourceQuality]:
    """The best first."""
    return sorted(sources, key=lambda own: -own.accuracy.value if own.accuracy else 1)


def source_table(sources: Sequence[SourceQuality]) -> str:
    """Of many, the best and the worst."""
    rows = [
        [
            str(own.source)[:40],
            f"{own.answers:,}",
            f"{own.accuracy.value:.1%} ({own.accuracy.low:.1%} to {own.accuracy.high:.1%})"
            if own.accuracy
            else "-",
            own.confuses.partition("), ")[0].removesuffix(")") + ")" * bool(own.confusions),
            own.remark,
        ]
        for own in ranked(sources)
    ]
    if (hidden := len(rows) - _MOST_LISTED) > 1:
        rows[_MOST_LISTED // 2 : -_MOST_LISTED // 2] = [[f"({hidden:,} more)", "", "", "", ""]]
    return aligned([["Source", "Answers", "Accuracy", "Most often takes", ""], *rows])


def source_headline(sources: Sequence[SourceQuality], is_audited: bool) -> str:
    answers, idle = sum(own.answers for own in sources), [own.source for own in sources if own.adds_nothing]
    parts = [
        f"{counted(len(sources), 'source')} gave {counted(answers, 'answer')}.",
        "A row's given label is their vote.",
        f"Adding nothing: {listed(idle, 5)}." * bool(idle),
        "Their accuracy is judged by each other, and they can all be wrong together." * (not is_audited),
    ]
    return " ".join(filter(None, parts))


def answers_in_words(said: pl.DataFrame) -> pl.DataFrame:
    """From the columns row, source and label to `sources`, such as "cat: ann, bo; dog: gpt"."""
    import polars as pl

    if said["label"].dtype == pl.List:
        said = said.with_columns(
            pl.col("label").cast(pl.List(pl.String)).list.join(" + ").replace("", "(none)")
        )
    by_label = said.group_by("row", "label", maintain_order=True).agg(
        pl.col("source").str.join(", "), pl.len()
    )
    parts = pl.format("{}: {}", "label", "source").sort_by("len", descending=True, maintain_order=True)
    return by_label.group_by("row").agg(sources=parts.str.join("; "))
