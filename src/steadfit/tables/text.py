"""Free text as sublinear TF-IDF of words and pairs of adjacent words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse as sp

from steadfit.arrays import Array

# These scripts put no spaces between words, so each character counts as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[\w--[{UNSPACED}]]+|[{UNSPACED}\p{{Extended_Pictographic}}]"
_MOST_TERMS = 1_000_000


@dataclass(frozen=True)
class Vocabulary:
    """The terms that stand in at least two rows.

    A term's key is `i` for `words[i]`, and `(i + 1) * len(words) + j` for word i followed by word j.
    A term that a row holds c times weighs (1 + log c) * idf, and each row is scaled to length 1.
    """

    words: list[str]
    keys: Array
    idf: Array
    word_pattern: str

    @classmethod
    def fit(cls, texts: pl.Series) -> Vocabulary:
        tokens = _tokens(texts, _WORD)
        words = _shared(tokens, "word")["word"]
        terms = _shared(_terms(tokens, words), "key")
        idf = 1 + np.log((1 + len(texts)) / (1 + terms["rows"].to_numpy()))
        return cls(words.to_list(), terms["key"].to_numpy(), idf.astype(np.float32), _WORD)

    def transform(self, texts: pl.Series) -> sp.csr_array:
        terms = _terms(_tokens(texts, self.word_pattern), pl.Series(self.words, dtype=pl.String))
        # One sort brings equal terms together, and makes the search for them run through memory in order.
        cells, counts = np.unique(
            terms["key"].to_numpy() * len(texts) + terms["row"].to_numpy(), return_counts=True
        )
        keys, rows = np.divmod(cells, len(texts))
        columns = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        known = self.keys[columns] == keys
        rows, columns = rows[known].astype(np.int32), columns[known].astype(np.int32)
        values = (1 + np.log(counts[known])) * self.idf[columns]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return sp.csr_array((values, (rows, columns)), shape=(len(texts), len(self.keys)))

    def split(self, texts: pl.Series) -> pl.Series:
        """Each text as a list of its words."""
        return texts.to_frame("word").select(_words(self.word_pattern)).to_series()

    def index(self, phrase: str) -> int | None:
        """The column of a phrase of one word or, for a longer one, of its last two."""
        words = _tokens(pl.Series([phrase]), self.word_pattern)
        keys = _terms(words, pl.Series(self.words, dtype=pl.String))["key"]
        known = len(keys) == 2 * len(words) - 1 and keys[-1] in self.keys
        return int(np.searchsorted(self.keys, keys[-1])) if known else None

    def terms(self) -> list[str]:
        firsts, lasts = np.divmod(self.keys, len(self.words))
        leads = ["", *(f"{word} " for word in self.words)]
        return [
            leads[first] + self.words[last]
            for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
        ]


def _words(pattern: str) -> pl.Expr:
    text = pl.col("word")
    # Normalising takes as long as finding the words, and leaves ASCII as it is.
    normal = pl.when(text.str.len_bytes() > text.str.len_chars()).then(text).str.normalize("NFKC")
    return normal.fill_null(text).str.to_lowercase().str.extract_all(pattern)


def _tokens(texts: pl.Series, pattern: str) -> pl.DataFrame:
    """A row for each word of each text, in order."""
    rows = texts.to_frame("word").lazy().with_row_index("row")
    return rows.with_columns(_words(pattern)).explode("word").drop_nulls().collect(engine="streaming")


def _terms(tokens: pl.DataFrame, words: pl.Series) -> pl.DataFrame:
    """A row for each occurrence of one of `words`, or of two of them in succession."""
    position = pl.col("word").replace_strict(
        words, np.arange(len(words)), default=None, return_dtype=pl.Int64
    )
    singles = tokens.select("row", key=position)
    row, key = pl.col("row"), pl.col("key")
    pairs = singles.select("row", key=pl.when(row == row.shift()).then((key.shift() + 1) * len(words) + key))
    return pl.concat([singles, pairs]).drop_nulls()


def _shared(occurrences: pl.DataFrame, column: str) -> pl.DataFrame:
    """The sorted values of `column` that occur in two rows or more, and in how many."""
    counts = occurrences.lazy().unique().group_by(column).len("rows").filter(pl.col("rows") >= 2)
    return counts.top_k(_MOST_TERMS, by=["rows", column]).sort(column).collect()
