"""From each version of the format to the next. A migration sees records only, never today's classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from steadfit.persist.state import Record, walk

_UNSPACED_1 = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_CONSTANTS_1: dict[str, dict[str, Any]] = {
    "tables.Category": {"missing": ["", *r"na n/a #n/a <na> nan nat null none \n ? - -- – — .".split()]},  # noqa: SIM905
    "tables.Encoder": {"fixed": False},
    "tables.Date": {"parts": ("years since 2000", "month", "day", "weekday", "hour")},
    "tables.Vocabulary": {
        "word_pattern": rf"[\w--[{_UNSPACED_1}]]+|[{_UNSPACED_1}\p{{Extended_Pictographic}}]"
    },
}


def _from_1(record: Record) -> Record:
    """Version 1 left constants to the code, and stored neither the label model nor the answers."""
    fields = record.fields
    fields |= _CONSTANTS_1.get(record.tag, {})
    if record.tag == "tables.Category":
        fields["rare"] = 1.0  # unknown, so only a column with no known value is pointed out
    if record.tag == "tables.Date":
        fields["order"] = {True: "day-first", False: "month-first", None: None}[fields.pop("day_first")]
    if record.tag == "noise.Findings":
        given, none = fields.pop("given"), np.empty(0, int)
        rows = {"row": np.arange(len(given)), "given": given, "error_proba": fields.pop("error_proba_")}
        rows |= {name: fields.pop(name) for name in ("suggested", "unchecked")}
        rows["audit_priority"] = np.random.default_rng(0x5EAD).permutation(len(given)).argsort()
        wrong, pair = rows["error_proba"][:, None], np.column_stack([given, rows["suggested"]])
        rows |= {"priority": wrong[:, 0], "likeliest": np.where(wrong > 0.5, pair[:, ::-1], pair)}
        rows["chances"] = np.hstack([np.maximum(wrong, 1 - wrong), np.minimum(wrong, 1 - wrong)])
        answers = Record("noise.Annotations", dict.fromkeys(["row", "source", "label", "picked_by"], none))
        fields |= {"rows": Record("noise.RowFindings", rows), "complete": len(given) > 0, "answers": answers}
    if record.tag == "estimators.RobustClassifier" and "ensemble_" in fields:
        reader, encoder = fields["ensemble_"].fields["reader"].fields, fields["encoder_"]
        columns = encoder.fields["columns"] if encoder else ()
        levels = sum(len(column.fields.get("levels", ())) for column in columns)
        del reader["densify"]
        reader["hidden"] = np.empty(0, int)
        reader |= {"clip": 8.0, "dense_levels": levels <= max(256, len(reader["design"].fields["mean"]))}
        transition = Record(
            "noise.Transition", {"matrix": fields["findings_"].fields["overview"].fields["matrix"]}
        )
        parts = {"ensemble": fields.pop("ensemble_"), "label_model": transition}
        fields |= {"stacked_": Record("estimators.StackedModel", parts), "columns_": None}
    return record


def _from_2(record: Record) -> Record:
    """Version 2 knew classes alone."""
    if record.tag == "noise.Findings":
        record.fields["task"] = Record("noise.Classification", {"classes": record.fields.pop("classes_")})
    return record


_CHAIN: list[Callable[[Record], Record]] = [_from_1, _from_2]
VERSION = len(_CHAIN) + 1


def migrated(state: Any, version: int) -> Any:
    for migration in _CHAIN[version - 1 :]:
        state = walk(state, migration)
    return state
