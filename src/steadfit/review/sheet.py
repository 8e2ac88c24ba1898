"""The review file: rows for a person to check, with an empty column for the right label."""

import re
import warnings
from contextlib import suppress
from pathlib import Path

import polars as pl

from steadfit.errors import InputError
from steadfit.tables import Encoder, cells
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.files.targets import label_keys
from steadfit.tables.names import folded

ROW, GIVEN, SUGGESTED, CHANCE, ANSWER, PICKED, ROUND = OWN_COLUMNS = (
    "row",
    "given",
    "suggested",
    "chance_wrong",
    "answer",
    "picked",
    "round",
)
AT_RANDOM = "at random"

_OWN_HEADER = re.compile(rf"{CHANCE}\W{{1,4}}{ANSWER}")
_MOST_COLUMNS = 60
_MOST_CHARACTERS = 5_000


def review_sheet(
    listing: pl.DataFrame, content: pl.DataFrame, id_: str | None, shown: list[str], round_number: int
) -> pl.DataFrame:
    """What `review` lists, with `row` counting all data rows, beside their cells, if `content` has any."""
    sheet = listing.select(
        (pl.col("row") + 1).alias(ROW),
        pl.col("given").alias(GIVEN),
        pl.col("suggested").alias(SUGGESTED),
        pl.col("error_proba").round(5).alias(CHANCE),
        pl.lit(None, pl.String).alias(ANSWER),
        pl.when("audit").then(pl.lit(AT_RANDOM)).otherwise(pl.lit("as suspect")).alias(PICKED),
        pl.lit(round_number).alias(ROUND),
    )
    if content.is_empty():
        return sheet
    if id_:
        sheet.insert_column(0, cells.as_text(content[id_]).alias(header_for(id_)))
    return sheet.with_columns(_for_reading(content[name]).alias(header_for(name)) for name in shown)


def shown_columns(encoder: Encoder | None, id_: str | None) -> list[str]:
    """The columns by which a person judges a row, text first."""
    names = [*(text.name for text in encoder.texts), *encoder.used] if encoder else []
    return [name for name in dict.fromkeys(names) if name != id_][:_MOST_COLUMNS]


def suspects_in(sheet: pl.DataFrame, top: int) -> pl.DataFrame:
    """The `top` likeliest errors of a review sheet, for those who only read."""
    return sheet.sort(CHANCE, descending=True, maintain_order=True).head(top).drop(ANSWER, PICKED, ROUND)


def header_for(name: str) -> str:
    """The name under which a column of the user's table stands in a review file."""
    return f"{name} (data)" if name.casefold() in OWN_COLUMNS else name


def _for_reading(column: pl.Series) -> pl.Series:
    text = cells.as_text(column)
    return (text.str.head(_MOST_CHARACTERS) + "…").zip_with(
        text.str.len_chars().gt(_MOST_CHARACTERS).fill_null(False), text
    )


def holds_answers(path: Path) -> bool:
    """Whether `path` is a review file in which someone has, or may have, filled something in."""
    if not path.is_file():
        return False
    with Source(path) as source, warnings.catch_warnings(action="ignore"):
        with suppress(InputError):
            table = Table(source, [GIVEN, SUGGESTED, ANSWER])
            names = set(map(folded, table.columns))
            if ANSWER not in names:  # perhaps it has been renamed
                return {GIVEN, SUGGESTED, folded(CHANCE)} <= names
            answers = (label_keys(batch[table.find(ANSWER)]) for batch in table.batches())
            return bool({GIVEN, PICKED} & names) and any((keys != "").any() for keys in answers)
        # A review file that an editor has damaged still holds answers that can be rescued.
        with suppress(InputError):
            return bool(_OWN_HEADER.search(source.start))
    return False
