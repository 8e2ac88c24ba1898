"""Columns that a pretrained encoder reads, and which encoder that is."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from steadfit.arrays import Array
from steadfit.embed import hub
from steadfit.embed.images import IMAGE_FILE, located
from steadfit.embed.vectors import image_vectors, miniatures, text_vectors, vector_length
from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.cells import Conventions

# Function words that other languages do not share. They are about a fifth of English prose.
_ENGLISH = (
    "the of and to that with for is are was were this it from have has what how which who you not be by at"
)
_ENGLISH_SHARE = 0.08


@dataclass(frozen=True)
class Embedded:
    """A column of "text", or of paths to an "image", as vectors of `length` numbers."""

    name: str
    medium: str
    checkpoint: hub.Checkpoint
    length: int

    @classmethod
    def fit(cls, column: pl.Series, medium: str, asked: hub.Checkpoint | None) -> Embedded:
        """By the encoder that was `asked` for, if it reads this medium."""
        if not asked or medium not in asked.media:
            default = (
                hub.IMAGES if medium == "image" else hub.ENGLISH if _is_english(column) else hub.MULTILINGUAL
            )
            asked = hub.Checkpoint.named(default)
        return cls(column.name, medium, asked, vector_length(asked, medium))

    def feature_names(self) -> list[str]:
        return [f"{self.name}: vector[{index}]" for index in range(self.length)]

    def numbers(self, column: pl.Series, conventions: Conventions) -> list[pl.Series]:
        """A blank is an empty text, or a missing image."""
        values = cells.as_text(column).fill_null("").str.strip_chars()
        distinct = values.unique(maintain_order=True)
        vectors = np.full((len(distinct), self.length), np.nan, np.float32)
        if self.medium == "text" and len(distinct):
            vectors = text_vectors(self.checkpoint, distinct.to_list())
        elif len(paths := distinct.filter(distinct != "")):
            files = [located(path, conventions.folder) for path in paths]
            vectors[(distinct != "").to_numpy()] = image_vectors(self.checkpoint, files, self.length)
        indices = values.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64).to_numpy()
        return [pl.Series(self.name, part) for part in vectors.T[:, indices]]

    def assumptions(self) -> list[str]:
        return [f"the encoder {self.checkpoint.name}"]


def asked_for(embed: Any) -> hub.Checkpoint | None:
    """None for True, which leaves the choice to each column."""
    if not isinstance(embed, bool | str | os.PathLike):
        raise InputError(
            f"embed is {embed!r}. Give True, a model's name on the Hugging Face hub, or a folder."
        )
    hub.require_extra()
    return None if isinstance(embed, bool) else hub.Checkpoint.named(os.fspath(embed))


def pixels_of(column: pl.Series, conventions: Conventions) -> Array:
    return miniatures(
        [located(path.strip(), conventions.folder) for path in cells.as_text(column).fill_null("")]
    )


def holds_images(column: pl.Series) -> bool:
    """Paths of image files. Addresses are not: nothing is fetched for a table."""
    if (
        column.dtype.is_numeric()
        or column.dtype.is_nested()
        or (sample := cells.sample(column.head(20_000))).is_empty()
    ):
        return False
    return (sample.str.contains(IMAGE_FILE.pattern) & ~sample.str.contains("://")).sum() >= 0.9 * len(sample)


def _is_english(column: pl.Series) -> bool:
    words = cells.sample(column).str.head(1000).str.to_lowercase().str.extract_all(r"\w+").explode()
    return words.is_in(_ENGLISH.split()).sum() >= _ENGLISH_SHARE * len(words)
