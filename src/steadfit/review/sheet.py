"""The review file: rows for a person to check, with an empty column for the right label."""

import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from steadfit.errors import InputError
from steadfit.hashing import mix, uniform
from steadfit.noise.sources.quality import answers_in_words
from steadfit.review.tickets import Tickets, fingerprints
from steadfit.tables import Encoder, cells
from steadfit.tables.files.libsvm import FEATURES
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.files.targets import label_keys
from steadfit.tables.files.votes import said_in
from steadfit.tables.names import folded
from steadfit.tables.roles import Roles
from steadfit.tables.tags import NONE, joined

ROW, GIVEN, SUGGESTED, CHANCE, ANSWER, ROUND, TICKET = OWN_COLUMNS = (
    "row",
    "given",
    "suggested",
    "chance_wrong",
    "answer",
    "round",
    "ticket",
)
SOURCES = "sources"
# From the columns of a review list that explain a suggestion, to their names in a file.
EXPLAINING = {
    "slip": "likely_slip",
    "low": "expected_low",
    "high": "expected_high",
    "add": "tags_to_add",
    "remove": "tags_to_remove",
}
INSTRUCTIONS = {
    task: f"Put each row's right {what} in the column {ANSWER!r}, also where the given {how}. If you "
    "cannot tell, put 'unsure'."
    for task, what, how in [
        ("classification", "label", "one is right"),
        ("regression", "number", "one is right"),
        ("multilabel", "tags", "ones are right: all, as in 'a; b', or 'none'"),
    ]
}
PICKED = "picked"  # where the first format said what the ticket does

_OWN_HEADER = re.compile(rf"{CHANCE}\W{{1,4}}{ANSWER}")
_MOST_COLUMNS = 60
_MOST_CHARACTERS = 5_000


def review_sheet(
    listing: pl.DataFrame,
    content: pl.DataFrame,
    id_: str | None,
    shown: list[str],
    round_number: int,
    roles: Roles | None = None,
) -> pl.DataFrame:
    """What `review` lists, with `row` counting all data rows, beside their cells, if `content` has any.

    An audit is blind: its rows are mixed in, and no row has a suggestion, which would sway the answer.
    """
    listing = as_texts(listing)
    rows, audit = listing["row"].to_numpy(), listing["audit"].to_numpy()
    sheet = listing.select(
        (pl.col("row") + 1).alias(ROW),
        pl.col("given").alias(GIVEN),
        pl.when(not audit.any()).then("suggested").alias(SUGGESTED),
        pl.when(pl.col("given").is_not_null() & (not audit.any()))
        .then(pl.col("error_proba").round(5))
        .alias(CHANCE),
        *(pl.col(name).alias(own) for name, own in EXPLAINING.items() if name in listing and not audit.any()),
        pl.lit(None, pl.String).alias(ANSWER),
        pl.lit(round_number).alias(ROUND),
    )
    marks = mix(rows)
    if not content.is_empty():
        if roles and roles.has_sources:
            said = answers_in_words(said_in(content, roles))
            words = pl.int_range(len(content)).replace_strict(said["row"], said[SOURCES], default=None)
            sheet.insert_column(2, words.cast(pl.String).alias(SOURCES))
        sheet = sheet.with_columns(_for_reading(content[name]).alias(header_for(name)) for name in shown)
        marks = fingerprints(content, shown)
        if id_:
            sheet.insert_column(0, cells.as_text(content[id_]).alias(header_for(id_)))
    tickets = Tickets(marks, listing["drawn_from"].to_numpy(), listing["error_proba"].to_numpy(), audit)
    # Each list keeps its order, so that whoever stops halfway has answered the better half of both.
    places = np.argsort(audit[np.argsort(uniform(rows, round_number))], kind="stable")
    return sheet.with_columns(pl.Series(TICKET, tickets.texts(), pl.String))[np.argsort(places)]


def as_texts(listing: pl.DataFrame) -> pl.DataFrame:
    """For a file: with sets of tags joined, and estimates no finer than their intervals warrant."""
    for column in listing.select(pl.selectors.list()):
        keys = column.cast(pl.List(pl.String)).list.join("\0")
        texts = cells.each(keys, lambda key: joined(filter(None, key.split("\0"))), pl.String).set(
            keys.is_null(), None
        )
        listing = listing.with_columns(texts.replace(NONE, None) if column.name in EXPLAINING else texts)
    if "expected" in listing:
        unit = 10 ** ((pl.col("high") - pl.col("low")).log10().floor() - 2)
        for name, rounding in {
            "suggested": pl.Expr.round,
            "low": pl.Expr.floor,
            "high": pl.Expr.ceil,
        }.items():
            rounded = ((pl.col(name) / unit).pipe(rounding) * unit).round_sig_figs(15).fill_nan(pl.col(name))
            is_estimate = pl.col("suggested") == pl.col("expected") if name == "suggested" else pl.lit(True)
            listing = listing.with_columns(pl.when(is_estimate).then(rounded).otherwise(name).alias(name))
    return listing


def shown_columns(encoder: Encoder | None, roles: Roles) -> list[str]:
    """The columns by which a person judges a row: text, then what the model does not read, such as a path."""
    if not encoder:
        return [FEATURES]
    unread = [name for name, reason in encoder.left_out.items() if reason not in ("empty", "bookkeeping")]
    names = [
        *(text.name for text in encoder.texts),
        *encoder.images,
        roles.groups,
        *unread[: _MOST_COLUMNS // 4],
        *encoder.used,
    ]
    return [name for name in dict.fromkeys([*names, *unread]) if name and name != roles.id][:_MOST_COLUMNS]


def for_readers(sheet: pl.DataFrame) -> pl.DataFrame:
    """A review sheet for those who do not answer."""
    return sheet.drop(ANSWER, ROUND, TICKET)


def header_for(
    name: str, taken: Collection[str] = (*OWN_COLUMNS, SOURCES, PICKED, *EXPLAINING.values())
) -> str:
    """The name under which a column of the user's table stands beside ours."""
    return f"{name} (data)" if name.casefold() in taken else name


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
            # Looking for a header that is not there is slow.
            if source.format == "csv" and not re.search(f"(?i){ANSWER}|{SUGGESTED}\\W", source.start):
                return False
            table = Table(source, [GIVEN, SUGGESTED, ANSWER])
            names = set(map(folded, table.columns))
            if ANSWER not in names:  # perhaps it has been renamed
                return {GIVEN, SUGGESTED, folded(CHANCE)} <= names
            answers = (label_keys(batch[table.find(ANSWER)]) for batch in table.batches())
            return bool({GIVEN, PICKED, TICKET} & names) and any((keys != "").any() for keys in answers)
        # A review file that an editor has damaged still holds answers that can be rescued.
        with suppress(InputError):
            return bool(_OWN_HEADER.search(source.start))
    return False
