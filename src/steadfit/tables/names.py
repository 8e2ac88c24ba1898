"""Finding columns by name, however the name was typed."""

import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from steadfit.errors import InputError
from steadfit.tables.limits import MAX_COLUMNS
from steadfit.wording import listed


def folded(name: str) -> str:
    """`name` without the case and spacing in which two spellings of it may differ."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def find_columns(wanted: Iterable[str], names: Sequence[str]) -> list[int]:
    """Where each wanted column stands among `names`. An exact match beats one in another case."""
    places = {name: place for place, name in enumerate(names)}
    wanted = list(wanted)
    if absent := [name for name in wanted if name not in places]:
        taken = set(wanted)
        spare = {folded(name): place for name, place in places.items() if name not in taken}
        places |= {name: spare[folded(name)] for name in absent if folded(name) in spare}
        if absent := [name for name in absent if name not in places]:
            raise InputError(_no_such_column(absent, [name for name in names if name not in taken]))
    return [places[name] for name in wanted]


def require_usable(names: Sequence[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise InputError(f"The table has {len(names):,} columns; the limit is {MAX_COLUMNS:,}.")
    for name in names:
        if name.startswith("^") and name.endswith("$"):
            raise InputError(f"Rename column {name!r}: polars would take its ^ and $ for a pattern.")


def _no_such_column(absent: list[str], names: list[str]) -> str:
    problem = (
        f"There is no column {listed(absent)}."
        if len(absent) == 1
        else f"Columns {listed(absent)} are missing."
    )
    if len(absent) == 1 and (nearest := get_close_matches(absent[0], names, n=1)):
        return f"{problem} Did you mean {nearest[0]!r}?"
    return f"{problem} Other columns in the table: {listed(names)}." if names else problem
