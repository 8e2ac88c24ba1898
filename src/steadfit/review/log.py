"""A review file that grows by one answer at a time. It is whole on disk after each."""

from pathlib import Path

import polars as pl

from steadfit.errors import InputError
from steadfit.review.answers import Answers
from steadfit.review.matching import LOST
from steadfit.review.sheet import ANSWER, OWN_COLUMNS, ROUND, ROW, TICKET
from steadfit.review.tickets import FINGERPRINT_CHARACTERS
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
        self._separator, self._id = ",", id_
        if not is_filled(path):
            return
        with Source(path) as source:
            lines = pl.concat((table := Table(source, [ROW, ANSWER])).batches(), how="diagonal_relaxed")
        self._separator = table.separator or ","
        ours = {folded(name): name for name in [*OWN_COLUMNS, *filter(None, [id_])]}
        rows = {own.where[1]: own.row for own in answers.found if own.where[0] == path}
        self._lines = pl.DataFrame(
            [
                cells.as_text(column).replace("", None).alias(ours.get(folded(column.name), column.name))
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
        """A row that has a line, answered or not, keeps it with its ticket, and takes only the new answer."""
        line = line.with_columns(pl.lit(row, pl.Int64).alias(_PLACE))
        lines = pl.concat([self._lines, line], how="diagonal").head(-1)
        is_same = (pl.col(ROW) == line[ROW][0]) & pl.col(TICKET).str.starts_with(
            line[TICKET][0][:FINGERPRINT_CHARACTERS]
        )
        is_own = (pl.col(_PLACE) == row) | (is_same & (pl.col(ANSWER).fill_null("") == "")).fill_null(False)
        if lines.filter(is_own).is_empty():
            return self._write(pl.concat([lines, line], how="diagonal"))
        changes = {
            name: pl.when(is_own).then(pl.lit(line[name][0])).otherwise(name)
            for name in (ANSWER, ROUND, _PLACE)
        }
        return self._write(lines.with_columns(**changes))

    def remove(self, row: int) -> None:
        """A line that came with the row's cells, or with a note, only loses its answer."""
        if (is_own := self._lines[_PLACE] == row).any():
            others = self._lines.drop(_PLACE, *OWN_COLUMNS, self._id or _PLACE, strict=False)
            is_bare = others.select(pl.all().is_null(), **{_PLACE: is_own}).to_numpy().min(axis=1)
            emptied = self._lines.with_columns(pl.when(~is_own).then(ANSWER).alias(ANSWER))
            self._write(emptied.filter(~is_bare))

    def _write(self, lines: pl.DataFrame) -> None:
        if lines.width > 1:
            write_table([lines.drop(_PLACE)], self.path, for_people=True, separator=self._separator)
        self._lines, self._stamp = lines, self._stat(self.path)

    @staticmethod
    def _stat(path: Path) -> tuple[int, int] | None:
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def is_filled(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
