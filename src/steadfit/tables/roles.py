"""The columns of a file that are not features."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Roles:
    """A model fitted by the command keeps these, to find its label and its ids in other files."""

    label: str | None = None
    id: str | None = None
    groups: str | None = None
    weights: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in astuple(self) if name]
