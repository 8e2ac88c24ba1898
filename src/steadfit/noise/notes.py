"""What a table showed beside its noise: rows that repeat, an order in time, and target leakage."""

from dataclasses import dataclass
from typing import Any

from steadfit.noise.audit import Estimate
from steadfit.wording import counted, listed


@dataclass(frozen=True)
class Repeats:
    """How many rows repeat another, in each way. In `conflicts` of the items, rows have different labels.

    Items that are `recurring` were learned and not held out; `on_new_items` is the agreement on others.
    """

    copies: int = 0
    near_copies: int = 0
    repeated_items: int = 0
    item_columns: tuple[str, ...] = ()
    conflicts: int = 0
    conflicting_rows: int = 0
    recurring: int = 0
    on_new_items: Estimate | None = None

    @property
    def recurrence(self) -> str:
        return (
            f"That holds for more rows of the {self.recurring:,} items that recur in the table. "
            f"On items that it has not seen, a model agrees with {self.on_new_items}."
        ) * bool(self.recurring)

    @property
    def conflict(self) -> str:
        sets = counted(self.conflicts, "set")
        found = f"{self.conflicting_rows:,} rows, in {sets}, repeat each other with different labels."
        return found * bool(self.conflicts)

    def __str__(self) -> str:
        kinds = [
            counted(self.copies, "copy", "copies") * bool(self.copies),
            counted(self.near_copies, "near copy", "near copies") * bool(self.near_copies),
            f"{counted(self.repeated_items)} with another's {listed(self.item_columns)}"
            * bool(self.repeated_items),
        ]
        found = ", ".join(filter(None, kinds))
        return f"Held out together with the rows that they repeat: {found}. {self.conflict}".strip() * bool(
            found
        )


@dataclass(frozen=True)
class Drop:
    """`label` has the share `after` in the `newest` share of the rows, and `before` in the others."""

    label: Any
    newest: float
    before: float
    after: float

    def __str__(self) -> str:
        return (
            f"In the newest {self.newest:.0%} of the rows, {self.label!r} falls from {self.before:.1%} to "
            f"{self.after:.1%} of the labels. Perhaps those rows have not been labelled yet."
        )


@dataclass(frozen=True)
class TimeOrder:
    """By `column`, or else as the rows stand. `agreement` is on the latest fifth, learning from the rest.

    Folds are stretches of time if `blocked`, and the model does not see a row's place in time if `hidden`.
    The intervals of predicted numbers are `widened` by the factor that those latest rows called for.
    """

    column: str | None
    blocked: bool
    hidden: bool
    agreement: Estimate
    drop: Drop | None
    widened: float = 1.0

    def __str__(self) -> str:
        return self.in_words("agrees with {} of")

    def in_words(self, agrees: str) -> str:
        order = (
            f"The rows have an order in time, by {self.column!r}."
            if self.column
            else "The rows drift in their order."
        )
        return (
            f"{order} Fitted on the earlier ones, a model {agrees.format(self.agreement)} the last fifth."
            + f" To hold as often there, new rows' intervals are {self.widened:.1f} times as wide."
            * (self.widened > 1.05)
            + " Neighbours were held out together." * self.blocked
            + " The model does not see how late a row is, unless told that rows are independent."
            * self.hidden
        )


@dataclass(frozen=True)
class Leak:
    """`columns` give the label away: they all but fix it if `determines`, and else name classes."""

    columns: tuple[str, ...]
    determines: bool

    def __str__(self) -> str:
        names = listed(self.columns, 20)
        if len(self.columns) == 1:
            found, them = f"Column {names} gives the label away", "it"
        else:
            found, them = f"Columns {names} give the label away" + " together" * self.determines, "them"
        advice = f"If the labels came from {them}, their errors cannot show. Then leave {them} out"
        found += " by naming classes" * (not self.determines)
        return f"{found}. {advice}, as also if new rows lack {them}."
