"""JSON Lines, or one JSON array of objects."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

import polars as pl

from steadfit.errors import InputError
from steadfit.tables.files.header import EMPTY, LINE
from steadfit.tables.files.source import Source
from steadfit.tables.frames import from_objects
from steadfit.tables.limits import MAX_COLUMNS, MAX_JSON_DEPTH
from steadfit.tables.names import folded

_GROUPED = r"^-?[1-9]\d{0,2}\.\d{3}$"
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
    for index in (
        lines["text"].str.contains("NaN|Infinity").arg_true()
    ):  # Python writes these; JSON has neither
        texts[index] = json.dumps(_decoded(texts[index], source, lines[LINE][index]))
    with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
        frame = pl.read_ndjson(io.StringIO("\n".join(texts)), infer_schema_length=None)
        # Among strings, polars makes text of the number 2.125, which could then pass for thousands.
        is_exact = not any(
            column.str.contains(_GROUPED).any() for column in frame.select(pl.selectors.string())
        )
        if is_exact and len(set(map(folded, frame.columns))) == frame.width:
            return pl.DataFrame([*frame, lines[LINE]])
    return pl.DataFrame([*_slowly(lines, source), lines[LINE]])


def _slowly(lines: pl.DataFrame, source: Source) -> list[pl.Series]:
    """Values of mixed types, and keys whose case varies from line to line."""
    columns: dict[str, list[Any]] = {}
    names: dict[str, str] = {}
    for row, (line, text) in enumerate(lines.iter_rows()):
        if not isinstance(record := _decoded(text, source, line), dict):
            raise InputError(f"Line {line} of {source.name} must hold one JSON object.")
        for key, value in record.items():
            name = key if key in columns else names.setdefault(folded(key), key)
            name = key if name in record else name
            own = columns.setdefault(name, [])
            own += [None] * (row - len(own)) + [value]
    return [from_objects(own + [None] * (len(lines) - len(own))).alias(name) for name, own in columns.items()]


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
