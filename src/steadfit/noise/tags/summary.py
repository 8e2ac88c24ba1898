"""The summary of a table of tags."""

from dataclasses import dataclass
from typing import Any

from steadfit.noise.summary import Listing, Summary


@dataclass(frozen=True)
class TagNoise:
    """`rows` were given the tag. `recall` and `precision` are of held-out predictions, against those.

    It is `missed` in that share of the rows to which it applies, and wrongly `added` to that share of the
    others. `to_add` and `to_remove` count the rows whose best tags differ from the given ones in it.
    """

    tag: Any
    rows: int
    recall: float | None
    precision: float | None
    missed: float
    added: float
    to_add: int
    to_remove: int


@dataclass(frozen=True, kw_only=True, repr=False)
class TagSummary(Summary):
    """`agreement` and `accuracy` are micro-averaged F1. A row is wrong if any of its tags is."""

    AGREEMENT, AGREES = "F1 against the given tags", "has an F1 of {} on"
    LABELS, ACCURACY, LOOKALIKE = "sets of tags", "F1 against the true tags", "tags that are hard to predict"

    tags: tuple[TagNoise, ...]

    @property
    def listings(self) -> list[Listing]:
        def cells(own: TagNoise) -> list[str]:
            shares = (
                "-" if share is None else f"{share:.1%}"
                for share in (own.recall, own.precision, own.missed, own.added)
            )
            return [str(own.tag)[:40], f"{own.rows:,}", *shares, f"{own.to_add:,}", f"{own.to_remove:,}"]

        header = ["Tag", "Rows", "Recall", "Precision", "Missed", "Wrongly added", "To add", "To remove"]
        ranked = sorted(self.tags, key=lambda own: (-own.to_add - own.to_remove, -own.rows))
        title = (
            "Tag by tag. Recall and precision are measured against the given tags, and the rest is estimated"
        )
        return [Listing(title, header, [*map(cells, ranked)])]

    @property
    def chart(self) -> tuple[str, dict[str, float]]:
        commonest = sorted(self.tags, key=lambda own: -own.rows)
        return "Share of its rows in which a tag seems to be missed", {
            str(own.tag): own.missed for own in commonest
        }

    @property
    def _measured(self) -> list[str]:
        each = sum(own.rows for own in self.tags) / self.rows
        return [
            f"There are {len(self.tags):,} tags, and a row has {each:.1f} on average.",
            f"On held-out rows, the model's F1 against the given tags is {self.agreement}.",
            self.repeats.recurrence,
        ]

    @property
    def _worst(self) -> str:
        given = sum(own.rows for own in self.tags)
        applies = sum(own.rows / (1 - own.missed) for own in self.tags)
        missed = f"About {1 - given / applies:.0%} of the tags that apply seem to be missed."
        return missed * (self.noise.low > 0)
