"""A review file that grows by one answer at a time. It is whole on disk after each."""

from pathlib import Path

import polars as pl

from steadfit.errors import InputError
from steadfit.review.answers import Answers
from steadfit.review.matching import LOST
from steadfit.review.sheet import ANSWER, OWN_COLUMNS, ROUND, ROW
from steadfit.tables import cells
from steadfit.tables.files.header import LINE
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.files.write import write_table
from steadfit.tables.names import folded
from steadfit.wording import listed

_PLACE = "\0row"


class AnswerLog:
    """One line for each row that it answers. Lines and columns that it did not write are kept."""

    def __init__(self, path: Path, answers: Answers, id_: str | None) -> None:
        """`answers` were read from the file as it is now."""
        self.path, self._lines, self._stamp = path, pl.DataFrame(schema={_PLACE: pl.Int64}), self._stat(path)
        if not is_filled(path):
            return
        with Source(path) as source:
            lines = pl.concat(Table(source, [ROW, ANSWER]).batches(), how="diagonal_relaxed")
        ours = {folded(name): name for name in [*OWN_COLUMNS, *filter(None, [id_])]}
        rows = {own.where[1]: own.row for own in answers.found if own.where[0] == path}
        self._lines = pl.DataFrame(
            [
                cells.as_text(column).alias(ours.get(folded(column.name), column.name))
                for column in lines.drop(LINE)
            ]
        ).with_columns(pl.Series(_PLACE, [rows.get(line, LOST) for line in lines[LINE]], pl.Int64))
        if absent := [name for name in (id_, ROW, ANSWER) if name and name not in self._lines.columns]:
            raise InputError(
                f"{path} has no column {listed(absent)}, so answers cannot be added to it. Pass it to "
                "--verified, and give --answers a new name."
            )

    @property
    def is_stale(self) -> bool:
        """Whether something else has written the file since."""
        return self._stat(self.path) != self._stamp

    def put(self, row: int, line: pl.DataFrame) -> None:
        """A row that has a line keeps it, with its ticket, and takes only the new answer."""
        line, is_own = (
            line.with_columns(pl.lit(row, pl.Int64).alias(_PLACE)),
            pl.col(_PLACE) == row,
        )
        if len(old := self._lines.filter(is_own).tail(1)):
            line = old.with_columns(line[ANSWER], line[ROUND])
        self._write(pl.concat([self._lines.filter(~is_own), line], how="diagonal"))

    def remove(self, row: int) -> None:
        self._write(self._lines.filter(pl.col(_PLACE) != row))

    def _write(self, lines: pl.DataFrame) -> None:
        if lines.width > 1:
            write_table([lines.drop(_PLACE)], self.path, for_people=True)
        self._lines, self._stamp = lines, self._stat(self.path)

    @staticmethod
    def _stat(path: Path) -> tuple[int, int] | None:
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def is_filled(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
