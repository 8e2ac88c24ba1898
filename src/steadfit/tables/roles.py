"""The columns of a file that are not features."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Roles:
    """A model fitted by the command keeps these, to find its label and its ids in other files.

    Several sources have a column each, in `sources`, of which `label` is the first. Or the table has a row
    for each answer, and `annotator` says whose it is. A cell that is one of `abstain` is no answer.
    For the `task` "multilabel", each of `sources` is a tag.
    """

    label: str | None = None
    id: str | None = None
    groups: str | None = None
    weights: str | None = None
    annotator: str | None = None
    sources: tuple[str, ...] = ()
    abstain: tuple[str, ...] = ()
    task: str = "classification"

    @property
    def named(self) -> dict[str, str]:
        """The role of each column."""
        roles = {
            name: role
            for role, name in vars(self).items()
            if name and isinstance(name, str) and role != "task"
        }
        return dict.fromkeys(self.sources, "label") | roles

    @property
    def columns(self) -> list[str]:
        return list(self.named)

    @property
    def label_columns(self) -> list[str]:
        return list(self.sources) or [self.label] * bool(self.label)  # type: ignore[list-item]

    @property
    def has_sources(self) -> bool:
        return bool(self.annotator or (self.sources and self.task != "multilabel"))
