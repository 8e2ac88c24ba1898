"""How far a review has come, and whether more answers are worth their time."""

from dataclasses import KW_ONLY, dataclass

from steadfit import settings
from steadfit.noise.audit import Estimate
from steadfit.wording import counted


@dataclass(frozen=True)
class ReviewProgress:
    """Each row of the corrected table is in one of the first six counts.

    Answers have `confirmed` a label, `fixed` it, or `labelled` a blank. Of the other rows, the model keeps
    the `given` label, has `suggested` another, or has `predicted` one for a blank.

    The estimates need an audit, and are shares of all rows. `remaining` are wrong in the corrected table,
    and `unfixed` would be with the answers alone. `forecast` is by how much 100 more answers should lower
    `remaining`. `unaudited` rows came after the last audit, and `doubtful` answers look like slips.
    """

    confirmed: int
    fixed: int
    labelled: int
    given: int
    suggested: int
    predicted: int
    _: KW_ONLY
    remaining: Estimate | None = None
    unfixed: Estimate | None = None
    accuracy: Estimate | None = None
    forecast: Estimate | None = None
    unaudited: int = 0
    doubtful: int = 0

    @property
    def answers(self) -> int:
        return self.confirmed + self.fixed + self.labelled

    @property
    def has_begun(self) -> bool:
        """Whether there is more to say than the flags do."""
        return bool(self.answers or self.predicted)

    @property
    def rows(self) -> int:
        return self.answers + self.given + self.suggested + self.predicted

    @property
    def counts(self) -> dict[str, int]:
        """The rows of each kind that there is, in words."""
        words = {
            "checked, and right": self.confirmed,
            "checked, and fixed": self.fixed,
            "labelled by a person": self.labelled,
            "kept as given": self.given,
            "changed by the model": self.suggested,
            "labelled by the model": self.predicted,
        }
        return {kind: count for kind, count in words.items() if count}

    @property
    def tally(self) -> str:
        parts = "; ".join(f"{count:,} {kind}" for kind, count in self.counts.items())
        return f"Of {counted(self.rows)}: {parts}."

    @property
    def recommendation(self) -> str:
        if self.answers == self.rows:
            return "Stop: every row has been checked."
        if self.unaudited > settings.KNOWN_WELL * self.rows:
            return (
                f"Check more random rows: {counted(self.unaudited)} came after the last audit, which says "
                "nothing about them. The next audit starts with them."
            )
        if not self.forecast or not self.remaining:
            return "Check a round of rows: only answers for random ones can tell how many labels are wrong."
        gain = self.forecast.value * self.rows
        brings = f"the next 100 answers should put right about {self.in_rows(self.forecast, 'more label')}."
        if gain >= settings.WORTH_A_ROUND:
            return f"Go on: {brings}"
        if self.remaining.high - self.remaining.value > settings.KNOWN_WELL:
            return "More answers would fix few labels. Check more random rows only to be surer of the count."
        return f"You can stop: {brings}"

    @property
    def lines(self) -> list[str]:
        lines = [self.tally]
        if self.remaining and self.unfixed:
            alone = f" With the answers alone, it would be {self.in_rows(self.unfixed)}." * bool(
                self.suggested and not self.predicted
            )
            lines.append(
                f"Still wrong in the corrected table: about {self.in_rows(self.remaining, 'label')}.{alone}"
            )
        if self.accuracy:
            lines.append(f"The model's accuracy so far is {self.accuracy}.")
        return [*lines, *self.cautions, self.recommendation]

    @property
    def cautions(self) -> list[str]:
        lines = []
        if self.doubtful:
            lines.append(
                f"Worth a second look: {counted(self.doubtful, 'answer')} that the model finds unlikely."
            )
        if not self.fixed and self.confirmed >= 30:
            lines.append(
                "No answer differs from its label. If answers were written into the labels, these figures "
                "are too low: pass the labels as they were, or the review list with its given labels."
            )
        return lines

    def in_rows(self, share: Estimate, unit: str = "") -> str:
        value, low, high = (round(end * self.rows) for end in (share.value, share.low, share.high))
        return f"{counted(value, unit) if unit else f'{value:,}'} ({low:,} to {high:,})"
