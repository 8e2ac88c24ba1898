"""A review file's ticket: what the next fit must know of a row, and the reviewer must not."""

from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.hashing import mix
from steadfit.tables import cells
from steadfit.tables.files.write import unguarded
from steadfit.tables.names import folded
from steadfit.tables.spellings import MISSING

FINGERPRINT_CHARACTERS = 17  # at the start of a ticket

_CHARACTERS = 1000  # fewer than a review file shows of a cell


class Tickets(NamedTuple):
    """`drawn_from` is the table's size at the review, or 0 where a ticket is missing or damaged.

    As text, each is a letter, which keeps spreadsheets from taking it for a number, and two words of 64 bits:
    the fingerprint, and under a mask the size (40 bits), the chance (7), the flag (1) and zeros to check by.
    """

    fingerprint: Array
    drawn_from: Array
    chance_wrong: Array
    audit: Array

    def texts(self) -> list[str]:
        facts = self.drawn_from.astype(np.uint64) << 7 | (127 * self.chance_wrong).astype(np.uint64)
        masked = (facts << 1 | self.audit) << 16 ^ mix(self.fingerprint + 1)
        return [f"t{one:016x}{other:016x}" for one, other in zip(self.fingerprint, masked, strict=True)]

    @classmethod
    def read(cls, texts: pl.Series) -> "Tickets":
        digits = texts.str.extract(r"(?i)^t([0-9a-f]{32})$").fill_null("0" * 32)
        fingerprint, masked = (
            np.frombuffer(bytes.fromhex("".join(digits)), ">u8").reshape(-1, 2).T.astype(np.uint64)
        )
        facts = masked ^ mix(fingerprint + 1)
        facts = (facts >> 16) * (facts & 0xFFFF == 0)
        return cls(fingerprint, (facts >> 8).astype(int), (facts >> 1 & 127) / 127, facts & 1 == 1)


def fingerprints(rows: pl.DataFrame, names: Sequence[str]) -> Array:
    """A hash of each row's cells that survives another format, column order, letter case or decimal mark."""
    total = np.zeros(len(rows), np.uint64)
    for name in names:
        column = rows.get_column(name, default=pl.repeat(None, len(rows), eager=True))
        total += mix(_cell_hashes(column) + (crc32(folded(name).encode()) << 32))
    return total


def _cell_hashes(column: pl.Series) -> Array:
    if column.dtype.is_numeric():
        numbers, words = column.cast(pl.Float64).fill_nan(None), np.zeros(len(column), np.uint64)
    else:
        text = unguarded(cells.as_text(column)).str.strip_chars().str.head(_CHARACTERS)
        numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)
        others = text.filter(are_words := numbers.is_null()).str.replace_all(r"\s+", " ").str.to_lowercase()
        words = np.zeros(len(column), np.uint64)
        words[are_words.to_numpy()] = cells.each(others, _word_hash, pl.UInt64).to_numpy()
    # Single precision forgives the last digits, which programs write differently.
    return words + (numbers.cast(pl.Float32).fill_null(float("inf")).to_numpy() + 0.0).view(np.uint32)


def _word_hash(text: str) -> int:
    return 0 if text in MISSING else crc32(text.encode())
