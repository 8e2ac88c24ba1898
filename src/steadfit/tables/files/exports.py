"""What labelling tools export: Label Studio, Prodigy, doccano and Mechanical Turk."""

import ast
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from steadfit.errors import InputError
from steadfit.tables import cells
from steadfit.tables.files.header import LINE
from steadfit.tables.labels import unwrapped
from steadfit.tables.names import folded
from steadfit.wording import listed

FILE = "\0file"

# The line's position, the source and the label. A list holds choices, and is empty if none was made.
Answer = tuple[int, Any, Any]
Form = tuple[int, Any, dict[str, Any]]  # the same, with a label for each question that was answered

_TASK_ANSWERS = "Answer.taskAnswers"
_CONTROLS = "choices", "taxonomy", "rating", "number"  # of Label Studio


@dataclass(frozen=True)
class Export:
    """Lines with equal `id` are one row. `read` finds their answers, which stand in the `own` columns."""

    tool: str
    id: str
    label: str
    own: list[str]
    read: Callable[[pl.DataFrame], pl.DataFrame]

    @classmethod
    def of_columns(cls, id_: str, label: str, annotator: str) -> "Export":
        """A plain table with a line for each answer."""

        def read(lines: pl.DataFrame) -> pl.DataFrame:
            labels = cells.each(lines[label], lambda text: _text(_in_cell(text) or text, False), pl.String)
            said = {"source": cells.as_text(lines[annotator]), "label": labels}
            return pl.DataFrame(said).with_row_index("line")

        return cls("", id_, label, [label, annotator], read)


def export_of(first: pl.DataFrame, label: str | None, is_archive: bool, has_tags: bool) -> Export | None:
    """Told by the columns. A `label` that is not the tool's own makes it an ordinary table."""
    present = set(columns := [name for name in first.columns if name != LINE])
    named = next((name for name in columns if label and folded(name) == folded(label)), label)

    def reader(answers: Callable[..., Iterable[Answer]], *options: Any) -> Callable[..., pl.DataFrame]:
        return lambda lines: _as_frame(answers(lines, *options), has_tags)

    if {"HITId", "WorkerId", "AssignmentId"} <= present and (
        named not in present or str(named).startswith("Answer.")
    ):
        own = [name for name in columns if name.startswith("Answer.")]
        return Export("Mechanical Turk", "HITId", named or "answer", own, reader(_of_turk, own, named))
    if _holds_tasks(first) and (
        named not in present or f"'from_name': {named!r}" in str(first["annotations"].to_list())
    ):
        fields = first["data"].struct.fields
        kept = {"id", *(f"{name} (data)" if f"{name} (data)" in present else name for name in fields)}
        own = [name for name in columns if name not in kept or name == named]
        return Export("Label Studio", "id", named or "label", own, reader(_of_tasks, label))
    if {"id", "annotation_id", "annotator"} <= present and named and named in present:
        return Export("Label Studio", "id", named, [named, "annotator"], reader(_of_flat_tasks, named))
    if {"_input_hash", "answer"} <= present and named in (None, "accept", "label", "answer"):
        own = ["answer", "accept", "label", "options", "config", "score", "priority", "flagged", "user_input"]
        read = reader(_of_verdicts) if has_tags and "accept" not in present else reader(_of_prodigy, named)
        return Export("Prodigy", "_input_hash", named or "label", own, read)
    if (
        {"id", "label"} <= present
        and ("Comments" in present or is_archive)
        and present & {"text", "data", "filename"}
        and named in (None, "label")
    ):
        return Export("doccano", "id", "label", ["label", "Comments"], reader(_of_doccano, has_tags))
    return None


def with_task_data(batch: pl.DataFrame) -> pl.DataFrame:
    """Label Studio keeps a task's own columns under `data`."""
    if not _holds_tasks(batch):
        return batch
    return batch.with_columns(
        column.alias(f"{column.name} (data)" if column.name in batch.columns else column.name)
        for column in batch["data"].struct.unnest()
    )


def _holds_tasks(batch: pl.DataFrame) -> bool:
    return {"id", "annotations"} <= set(batch.columns) and batch.schema.get("data") == pl.Struct


def _as_frame(answers: Iterable[Answer], has_tags: bool) -> pl.DataFrame:
    try:
        rows = [(line, str(source or ""), _text(label, has_tags)) for line, source, label in answers]
    except (AttributeError, LookupError, TypeError, json.JSONDecodeError):
        raise InputError(
            "The file looks like a labelling tool's export, but its answers have another form."
        ) from None
    return pl.DataFrame(rows, {"line": pl.UInt32, "source": pl.String, "label": pl.String}, orient="row")


def _text(label: Any, has_tags: bool) -> str | None:
    """A lone tag stays in its list, or a comma in its name would part it."""
    if not isinstance(label, list):
        return None if label is None else unwrapped(str(label)) or str(label)
    if len(label) == 1 and not has_tags:
        return str(label[0])
    return json.dumps([*map(str, label)], ensure_ascii=False) if label or has_tags else None


def _of_tasks(lines: pl.DataFrame, question: str | None) -> Iterator[Answer]:
    """Label Studio's JSON."""
    forms = []
    for line, annotations in enumerate(lines["annotations"].to_list()):
        for own in annotations or ():
            if not own.get("was_cancelled"):
                who = own.get("completed_by")
                who = who.get("email") or who.get("id") if isinstance(who, dict) else who
                results = [result for result in own.get("result") or () if result["type"] in _CONTROLS]
                forms.append((line, who, {each["from_name"]: _chosen(each["value"]) for each in results}))
    yield from _answers_to(question, forms)


def _of_flat_tasks(lines: pl.DataFrame, question: str) -> Iterator[Answer]:
    """Label Studio's CSV and JSON-MIN, in which a task that nobody has done has a line too."""
    texts = (cells.as_text(lines[name]) for name in ("annotation_id", "annotator", question))
    for line, (annotation, who, text) in enumerate(zip(*texts, strict=True)):
        if annotation or text:
            chosen = _in_cell(text) if text else []
            yield line, who, [text] if chosen is None else chosen


def _in_cell(text: str) -> list[Any] | None:
    """Label Studio writes any answer but a single choice as JSON. A nested cell's text is Python's."""
    for parse in (json.loads, ast.literal_eval) if text.startswith(("{", "[{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError):
            value = parse(text)
            return _chosen(value[0] if isinstance(value, list) else value)
    return None


def _chosen(value: dict[str, Any]) -> list[Any] | None:
    if value.get("taxonomy") is not None:
        return [" > ".join(path) for path in value["taxonomy"]]
    found = next((value[control] for control in _CONTROLS if value.get(control) is not None), None)
    return found if found is None or isinstance(found, list) else [found]


def _of_prodigy(lines: pl.DataFrame, field: str | None) -> Iterator[Answer]:
    """Rejecting a label names a class only if it is the one label on offer."""
    is_binary = "label" in lines.columns and lines["label"].drop_nulls().n_unique() == 1
    for line, task in enumerate(lines.iter_rows(named=True)):
        who = _annotator(task)
        if field == "answer" and task["answer"] != "ignore":
            yield line, who, task["answer"]
        elif task["answer"] == "accept":
            yield line, who, task["accept"] if task.get("accept") is not None else task.get("label")
        elif task["answer"] == "reject" and is_binary:
            yield line, who, f"not {task['label']}"


def _of_verdicts(lines: pl.DataFrame) -> Iterator[Answer]:
    """Prodigy's binary recipes ask about one tag a line. Someone's tags are all those that they accept."""
    found: dict[tuple[Any, str], Answer] = {}
    for line, task in enumerate(lines.iter_rows(named=True)):
        if task["answer"] != "ignore":
            _, _, tags = found.setdefault((task["_input_hash"], who := _annotator(task)), (line, who, []))
            tags += [task["label"]] * (task["answer"] == "accept")
    yield from found.values()


def _annotator(task: dict[str, Any]) -> str:
    return task.get("_annotator_id") or task.get("_session_id") or "annotator"


def _of_doccano(lines: pl.DataFrame, has_tags: bool) -> Iterator[Answer]:
    """Each member's file also lists the rows that they never saw, so an empty label is no answer."""
    for line, (who, label) in enumerate(lines.select(FILE, "label").iter_rows()):
        if label not in (None, "", []):
            yield line, who, label.split("#") if has_tags and isinstance(label, str) else label


def _of_turk(lines: pl.DataFrame, columns: list[str], question: str | None) -> Iterator[Answer]:
    forms = []
    for line, row in enumerate(lines.iter_rows(named=True)):
        fields = {name.removeprefix("Answer."): row[name] for name in columns}
        if row.get(_TASK_ANSWERS):
            fields = dict(_flattened(json.loads(row[_TASK_ANSWERS])[0]))
        if row.get("AssignmentStatus") != "Rejected":
            forms.append((line, row["WorkerId"], _by_question(fields)))
    yield from _answers_to(_question(question) if question and question != _TASK_ANSWERS else None, forms)


def _by_question(fields: dict[str, Any]) -> dict[str, Any]:
    """Each radio button and checkbox has a field "name.value". Those with a name each are one question."""
    found: dict[str, Any] = {}
    sizes = Counter(name.partition(".")[0] for name in fields)
    for name, value in fields.items():
        group, _, button = name.partition(".")
        if button and len(fields) > 1 and (state := str(value).lower()) in ("true", "false"):
            if sizes[group] == 1:
                group, button = "answer", group if button == "on" else button
            if state == "true":
                found.setdefault(group, []).append(button)
        elif value not in (None, ""):
            found[_question(name)] = value
    return found


def _question(field: str) -> str:
    return field.removeprefix("Answer.").removesuffix(".label").removesuffix(".labels")


def _flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        yield from (
            _flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
        )


def _answers_to(asked: str | None, forms: list[Form]) -> list[Answer]:
    """A form that leaves the question open has chosen nothing."""
    questions = list(dict.fromkeys(name for _, _, labels in forms for name in labels))
    matching = [name for name in questions if asked is None or folded(name) == folded(asked)]
    if not questions:
        raise InputError("The export holds no answer that is a choice, a rating or a number.")
    if len(matching) != 1:
        raise InputError(f"The export answers {listed(questions)}. Name the one to learn with --label.")
    return [(line, who, labels.get(matching[0], [])) for line, who, labels in forms]
