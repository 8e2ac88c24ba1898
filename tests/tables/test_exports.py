"""Classes, tags and numbers, in each form that a labelling tool gives them."""

import csv
import io
import json
import zipfile
from functools import partial
from pathlib import Path

import pytest

from steadfit.errors import InputError
from steadfit.tables.files.dataset import read_dataset
from steadfit.tables.files.source import Source
from steadfit.tables.roles import Roles
from steadfit.tables.tags import parted

pytestmark = pytest.mark.filterwarnings("error")

WHO, ROWS = ["ann", "bo"], range(40)
TAGS = ["art, modern", "law", "sport/games"]
LABELS = {
    "classification": [[tag] for tag in TAGS],
    "multilabel": [TAGS[:1], TAGS[1:], [], TAGS[:2], TAGS[2:]],
    "regression": [[0], [2.5], [3], [1.125]],
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answers(task):
    """Nobody has answered the last row."""
    labels = LABELS[task]
    return [(row, who, labels[(row + n) % len(labels)]) for row in ROWS[:-1] for n, who in enumerate(WHO)]


def text(row):
    return f"a note on topic {row} of {row % 3} kinds"


def as_csv(records, more=()):
    writer = csv.writer(content := io.StringIO(), quoting=csv.QUOTE_ALL)
    writer.writerow([*(names := list(dict.fromkeys(name for own in records for name in own))), *more])
    writer.writerows([own.get(name, "") for name in names] for own in records)
    return content.getvalue()


def as_lines(records):
    return "\n".join(map(json.dumps, records)) + "\n"


def written(content):
    Path("export").write_text(content)


def label_studio(said, control):
    tasks = [{"id": row, "data": {"text": text(row)}, "annotations": [], "inner_id": row} for row in ROWS]
    for row, who, label in said:
        value = {"choices": label, "taxonomy": [[own] for own in label]}.get(control, label and label[0])
        result = [{"from_name": "topic", "type": control, "value": {control: value}}] * bool(label)
        tasks[row]["annotations"].append({"completed_by": {"id": 1, "email": who}, "result": result})
    written(json.dumps(tasks))


def label_studio_flat(said, control, is_csv):
    def cell(label):
        if control == "choices":
            value = label[0] if len(label) == 1 else {"choices": label}
        else:
            value = [{control: [[own] for own in label] if control == "taxonomy" else label[0]}]
        return json.dumps(value) if is_csv and not isinstance(value, str) else value

    records = [
        {"id": row, "text": text(row), "annotator": who, "annotation_id": n if who else None, "lead_time": n}
        | ({"topic": cell(label)} if label else {})
        for n, (row, who, label) in enumerate([*said, (ROWS[-1], None, [])])
    ]
    written(as_csv(records) if is_csv else json.dumps(records))
    return "topic"


def prodigy_task(row, who, **fields):
    return {"text": text(row), "_input_hash": row, "_task_hash": -row, "_annotator_id": who} | fields


def prodigy(said):
    written(as_lines(prodigy_task(row, who, accept=label, answer="accept") for row, who, label in said))


def prodigy_binary(said):
    tasks = [
        prodigy_task(row, who, label=tag, answer="accept" if tag in label else "reject")
        for tag in TAGS
        for row, who, label in said
    ]
    written(as_lines(tasks))


def doccano(said, is_csv):
    labels = {(row, who): [*map(str, label)] for row, who, label in said}
    with zipfile.ZipFile("export", "w") as archive:
        archive.writestr(f"admin.{'csv' if is_csv else 'jsonl'}", "\n")
        for who in *WHO, "approver":
            records = [
                {"id": row, "text": text(row), "label": "#".join(label) if is_csv else label}
                | {"Comments": "" if is_csv else []}
                for row in ROWS
                for label in [labels.get((row, who), [])]
            ]
            archive.writestr(
                f"{who}.{'csv' if is_csv else 'jsonl'}", (as_csv if is_csv else as_lines)(records)
            )


def turk(said, fields):
    records = [
        {"HITId": f"H{row}", "AssignmentId": n, "WorkerId": who, "Input.text": text(row)} | fields(label)
        for n, (row, who, label) in enumerate(said)
    ]
    written(as_csv(records, ["Approve", "Reject"]))


def in_json(value):
    return {"Answer.taskAnswers": json.dumps([{"topic": value}])}


def buttons(name, values=TAGS):
    return lambda label: {"Answer." + name.format(own): str(own in label).lower() for own in values}


CHOICES, NUMBERS, TASKS = ["classification", "multilabel"], ["regression"], list(LABELS)
CONTROLS = {"choices": CHOICES, "taxonomy": CHOICES, "rating": NUMBERS, "number": NUMBERS}
FORMS = {
    f"Label Studio {name}, {control}": (partial(write, control=control), tasks)
    for name, write in {
        "JSON": label_studio,
        "JSON-MIN": partial(label_studio_flat, is_csv=False),
        "CSV": partial(label_studio_flat, is_csv=True),
    }.items()
    for control, tasks in CONTROLS.items()
} | {
    "Prodigy": (prodigy, TASKS),
    "Prodigy, binary": (prodigy_binary, CHOICES),
    "doccano JSONL": (partial(doccano, is_csv=False), TASKS),
    "doccano CSV": (partial(doccano, is_csv=True), TASKS),
    "Turk, multi-select": (partial(turk, fields=lambda label: in_json({"labels": label})), CHOICES),
    "Turk, bars": (partial(turk, fields=lambda label: {"Answer.topic": "|".join(map(str, label))}), TASKS),
    "Turk, slider": (partial(turk, fields=lambda label: in_json(label[0])), NUMBERS),
    "Turk, a group": (partial(turk, fields=buttons("topic.{}")), CHOICES),
    "Turk, no values": (partial(turk, fields=buttons("{}.on")), CHOICES),
    "Turk, a name each": (partial(turk, fields=buttons("{0} button.{0}")), CHOICES),
    "Turk, a scale": (partial(turk, fields=buttons("topic.{}", [0, 1.125, 2.5, 3])), NUMBERS),
}


def read(label=None, task="classification"):
    with Source("export") as source:
        return read_dataset(source, Roles(label, task=task), unlabelled=True)


@pytest.mark.parametrize(("form", "task"), [(form, task) for form in FORMS for task in FORMS[form][1]])
def test_every_answer_is_read_as_it_was_given(form, task):
    data = read(FORMS[form][0](said := answers(task)), task)
    labels = [list(parted(own)) if task == "multilabel" else [own] for own in data.votes.label]
    expected = [answer for answer in said if answer[2] or not form.startswith("doccano")]
    assert sorted(zip(data.votes.row, data.votes.source, labels, strict=True)) == expected
    assert [name.removeprefix("Input.") for name in data.features.encoder.used] == ["text"]


@pytest.mark.parametrize("form", ["Label Studio JSON-MIN, choices", "Prodigy", "Turk, a group"])
def test_several_choices_are_no_class(form):
    with pytest.raises(InputError, match="--task multilabel"):
        read(FORMS[form][0](answers("multilabel")))


def test_a_label_among_the_tasks_own_columns_leaves_the_bookkeeping_out():
    tasks = [
        {"id": row, "data": {"text": text(row), "kind": row % 2}, "annotations": [], "project": row % 5}
        for row in ROWS
    ]
    written(json.dumps(tasks))
    assert read("kind").features.encoder.used == ["text"]
