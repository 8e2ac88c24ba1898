"""JSON Lines, or one JSON array of objects."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import polars as pl

from steadfit.errors import InputError
from steadfit.tables.files.header import EMPTY, LINE
from steadfit.tables.files.source import Source
from steadfit.tables.limits import MAX_COLUMNS, MAX_JSON_DEPTH

_NOT_BRACKETS = re.compile(r'"(?:[^"\\]|\\.)*+"|[^][{}"]+|"')


def read_json(source: Source, skipped: Counter[str]) -> Iterator[pl.DataFrame]:
    blocks = source.blocks()
    if source.start.lstrip().startswith("["):
        whole = "\n".join(line for block in blocks for line in block)
        blocks = iter([[json.dumps(record) for record in _decoded(whole, source, 1)]])
    done = 0
    for block in blocks:
        lines = pl.DataFrame({"text": block}, {"text": pl.String}).with_row_index(LINE, done + 1)
        lines = lines.filter(pl.col("text").str.contains(r"\S"))
        skipped[EMPTY] += len(block) - len(lines)
        done += len(block)
        if len(lines):
            _require_within_limits(lines, source)
            yield _objects(lines, source)


def _require_within_limits(lines: pl.DataFrame, source: Source) -> None:
    """polars would overflow its stack on the one, and take a time quadratic in the other."""
    texts = lines["text"]
    brackets = texts.str.count_matches("[", literal=True) + texts.str.count_matches("{", literal=True)
    for line, text in lines.filter(brackets > MAX_JSON_DEPTH).iter_rows():
        steps = (1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
        if max(accumulate(steps), default=0) > MAX_JSON_DEPTH:
            raise _too_deep(source, line)
    # Most files show in a few lines that they have few keys.
    if _keys(texts.gather_every(100)) > MAX_COLUMNS / 1000 and (keys := _keys(texts)) > MAX_COLUMNS:
        raise InputError(f"{source.name} has {keys:,} different keys; the limit is {MAX_COLUMNS:,} columns.")


def _keys(texts: pl.Series) -> int:
    return texts.str.extract_all(r'"[^"]*"\s*:').explode().n_unique()


def _objects(lines: pl.DataFrame, source: Source) -> pl.DataFrame:
    texts = lines["text"].to_list()
    for place in (
        lines["text"].str.contains("NaN|Infinity").arg_true()
    ):  # Python writes these; JSON has neither
        texts[place] = json.dumps(_decoded(texts[place], source, lines[LINE][place]))
    try:
        frame = pl.read_ndjson(io.StringIO("\n".join(texts)), infer_schema_length=None)
        return pl.DataFrame([*frame, lines[LINE]])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        for line, text in lines.iter_rows():
            _decoded(text, source, line)
        reason = str(error).partition("\n")[0]
        raise InputError(f"{source.name} must hold one JSON object a line, all alike ({reason}).") from None


def _decoded(text: str, source: Source, line: int) -> Any:
    try:
        return json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)
    except json.JSONDecodeError as error:
        where = f"Line {line + error.lineno - 1} of {source.name}"
        raise InputError(f"{where} is not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise _too_deep(source, line) from None


def _too_deep(source: Source, line: int) -> InputError:
    return InputError(
        f"Line {line} of {source.name} is nested deeper than the limit of {MAX_JSON_DEPTH} levels."
    )
