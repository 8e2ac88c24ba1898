"""What labelling tools export: Label Studio, Prodigy, doccano and Mechanical Turk."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.files.header import LINE
from steadfit.tables.labels import unwrapped
from steadfit.tables.names import folded
from steadfit.wording import listed

FILE = "\0file"

Answer = tuple[int, Any, Any]  # the line's position, the source and the label

_TASK_ANSWERS = "Answer.taskAnswers"


@dataclass(frozen=True)
class Export:
    """Lines with equal `id` are one row. `read` finds their answers, which stand in the `own` columns."""

    tool: str
    id: str
    label: str
    own: list[str]
    read: Callable[[pl.DataFrame], pl.DataFrame]

    @classmethod
    def of_columns(cls, tool: str, id_: str, label: str, annotator: str) -> "Export":
        def read(lines: pl.DataFrame) -> pl.DataFrame:
            said = {
                "source": cells.as_text(lines[annotator]),
                "label": cells.each(lines[label], _of_cell, pl.String),
            }
            return pl.DataFrame(said).with_row_index("line")

        return cls(tool, id_, label, [label, annotator], read)


def export_of(first: pl.DataFrame, label: str | None, is_archive: bool) -> Export | None:
    """Told by the columns. A `label` that is not the tool's own makes it an ordinary table."""
    present = set(columns := [name for name in first.columns if name != LINE])
    named = next((name for name in columns if label and folded(name) == folded(label)), label)
    if {"HITId", "WorkerId", "AssignmentId"} <= present and (
        named not in present or str(named).startswith("Answer.")
    ):
        own = [name for name in columns if name.startswith("Answer.")]
        return Export("Mechanical Turk", "HITId", named or "answer", own, _listed(_of_turk, own, named))
    if (
        {"id", "annotations"} <= present
        and present & {"data", "text"}
        and (named not in present or f"'from_name': {named!r}" in str(first["annotations"].to_list()))
    ):
        if first.schema.get("data") != pl.Struct:
            return Export("doccano", "id", label or "label", ["annotations"], _listed(_of_annotations, label))
        fields = first["data"].struct.fields
        kept = {"id", *(f"{name} (data)" if f"{name} (data)" in present else name for name in fields)} - {
            named
        }
        own = [name for name in columns if name not in kept]
        return Export("Label Studio", "id", named or "label", own, _listed(_of_annotations, label))
    if {"id", "annotation_id", "annotator"} <= present and named in present:
        return Export.of_columns("Label Studio", "id", str(named), "annotator")
    if {"_input_hash", "answer"} <= present and named in (None, "accept", "label", "answer"):
        own = ["answer", "accept", "label", "options", "config", "score", "priority", "flagged", "user_input"]
        return Export("Prodigy", "_input_hash", named or "label", own, _listed(_of_prodigy, named))
    is_doccano = (
        {"id", "label"} <= present and ("Comments" in present or is_archive) and present & {"text", "data"}
    )
    if is_doccano and named in (None, "label"):
        return Export.of_columns("doccano", "id", "label", FILE)
    return None


def with_task_data(batch: pl.DataFrame) -> pl.DataFrame:
    """Label Studio keeps a task's own columns under `data`."""
    if (
        "id" not in batch.columns
        or "annotations" not in batch.columns
        or batch.schema.get("data") != pl.Struct
    ):
        return batch
    own = batch["data"].struct.unnest()
    return batch.with_columns(
        column.alias(f"{column.name} (data)" if column.name in batch.columns else column.name)
        for column in own
    )


def _listed(read: Callable[..., Iterable[Answer]], *options: Any) -> Callable[[pl.DataFrame], pl.DataFrame]:
    return partial(_as_frame, read, options)


def _as_frame(read: Callable[..., Iterable[Answer]], options: tuple, lines: pl.DataFrame) -> pl.DataFrame:
    try:
        rows = [(line, str(source), _text(label)) for line, source, label in read(lines, *options)]
    except (AttributeError, KeyError, TypeError, json.JSONDecodeError):
        raise InputError(
            "The file looks like a labelling tool's export, but its answers have another form."
        ) from None
    return pl.DataFrame(rows, {"line": pl.UInt32, "source": pl.String, "label": pl.String}, orient="row")


def _text(label: Any) -> str | None:
    if isinstance(label, list):
        return str(label[0]) if len(label) == 1 else json.dumps([*map(str, label)], ensure_ascii=False)
    return None if label is None else unwrapped(str(label)) or str(label)


def _of_cell(text: str) -> str | None:
    """Label Studio writes any answer but a single choice as JSON."""
    with suppress(ValueError, TypeError, AttributeError, KeyError):
        value = json.loads(text) if text.startswith(("{", "[{")) else None
        ((kind, chosen),) = (value[0] if isinstance(value, list) else value).items()  # type: ignore[union-attr]
        text = _chosen(kind, chosen)
    return _text(text)


def _chosen(kind: str, value: Any) -> Any:
    return [" > ".join(path) for path in value] if kind == "taxonomy" else value


def _of_annotations(lines: pl.DataFrame, question: str | None) -> Iterator[Answer]:
    found: dict[str, list[Answer]] = {}
    for line, annotations in enumerate(lines["annotations"].to_list()):
        for own in annotations or ():
            who = own.get("completed_by", own.get("user"))
            who = who.get("email") or who.get("id") if isinstance(who, dict) else who
            if own.get("label") is not None:  # doccano before version 1.3
                found.setdefault("label", []).append((line, who, own["label"]))
            for result in () if own.get("was_cancelled") else own.get("result") or ():
                if result["type"] in ("choices", "rating", "taxonomy"):
                    label = _chosen(result["type"], result["value"][result["type"]])
                    found.setdefault(result["from_name"], []).append((line, who, label))
    yield from found[_one_question(list(found), question)]


def _of_prodigy(lines: pl.DataFrame, field: str | None) -> Iterator[Answer]:
    """Rejecting a label names a class only if it is the one label on offer."""
    is_binary = "label" in lines.columns and lines["label"].drop_nulls().n_unique() == 1
    for line, task in enumerate(lines.iter_rows(named=True)):
        who = task.get("_annotator_id") or task.get("_session_id") or "annotator"
        if field == "answer" and task["answer"] != "ignore":
            yield line, who, task["answer"]
        elif task["answer"] == "accept":
            yield line, who, task["accept"] if task.get("accept") is not None else task.get("label")
        elif task["answer"] == "reject" and is_binary:
            yield line, who, f"not {task['label']}"


def _of_turk(lines: pl.DataFrame, columns: list[str], question: str | None) -> Iterator[Answer]:
    found: dict[str, list[Answer]] = {}
    for line, row in enumerate(lines.iter_rows(named=True)):
        fields = {name.removeprefix("Answer."): row[name] for name in columns}
        if row.get(_TASK_ANSWERS):
            fields = dict(_flattened(json.loads(row[_TASK_ANSWERS])[0]))
        for name, value in fields.items() if row.get("AssignmentStatus") != "Rejected" else ():
            # A group of radio buttons has a field for each: "mood.glad", or "glad.on" if it has no name.
            group, _, button = name.rpartition(".")
            if group and len(fields) > 1 and (is_on := str(value).lower()) in ("true", "false"):
                name, value = ("answer", group) if button == "on" else (group, button)
                value = value if is_on == "true" else None
            if value not in (None, ""):
                found.setdefault(name.removesuffix(".label"), []).append((line, row["WorkerId"], value))
    asked = (
        None
        if question == _TASK_ANSWERS
        else question and question.removeprefix("Answer.").removesuffix(".label")
    )
    yield from found[_one_question(list(found), asked)]


def _flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        yield from (
            _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
        )


def _one_question(questions: list[str], asked: str | None) -> str:
    matching = [name for name in questions if asked is None or folded(name) == folded(asked)]
    if not questions:
        raise InputError("The export holds no answer that is a choice of one class.")
    if len(matching) != 1:
        raise InputError(f"The export answers {listed(questions)}. Name the one to learn with --label.")
    return matching[0]
