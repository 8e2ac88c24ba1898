"""Which row of a sheet is its header, and what its columns are called."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from steadfit.errors import InputError
from steadfit.tables.names import folded, require_usable

# The column, added to each batch, that says where in the file a row stands.
LINE = "\0line"
ROWS_SEARCHED = 100
UNNAMED = "Unnamed: "
# Why a line is no row.
ABOVE = "above the header"
EMPTY = "empty"
REPEATS = "repeating the header"
NOTES = "with notes"
TOTALS = "with totals"

Row = Sequence[str | None]


def find_header(rows: Sequence[Row], wanted: Sequence[str]) -> int:
    """The first of the rows that name the most `wanted` columns, a full one before a title."""
    filled = [sum(bool(cell and cell.strip()) for cell in row) for row in rows]
    full = 0.75 * max(filled)
    if filled[0] >= full and matches(rows[0], wanted) == len(wanted):
        return 0
    return max(range(len(rows)), key=lambda index: (matches(rows[index], wanted), filled[index] >= full))


def matches(row: Row, wanted: Sequence[str]) -> int:
    return len({folded(cell) for cell in row if cell} & set(map(folded, wanted)))


def column_names(header: Row, wanted: Sequence[str]) -> list[str]:
    """Distinct names. A repeated one gets a number, unless it is wanted and so must be unambiguous."""
    require_usable([(cell or "").strip() for cell in header])
    names: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for index, cell in enumerate(header):
        name = stem = unicodedata.normalize("NFC", cell or "").strip("\ufeff").strip() or f"{UNNAMED}{index}"
        if name in names and name in wanted:
            raise InputError(f"Two columns are named {name!r}. Rename one.")
        while name in names:
            uses[stem] += 1
            name = f"{stem} ({uses[stem] + 1})"
        names[name] = None
    return list(names)
