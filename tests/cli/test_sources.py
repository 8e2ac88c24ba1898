"""Several sources through the command: as columns, as lines, and as labelling tools export them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import steadfit
from steadfit import settings
from steadfit.noise import flip_labels

N, WHO = 300, {"ann": 0.05, "bo": 0.2, "cy": 0.45}


@pytest.fixture
def wide():
    """Nobody has answered the first ten rows, and `bo` none of the first 100."""
    rng = np.random.default_rng(0)
    truth = rng.choice(["cat", "dog"], N)
    words = [*(f"word{n}" for n in range(100))]
    texts = [" ".join([*rng.choice(words, 7), rng.choice([f"{name}like", "plain"])]) for name in truth]
    table = pl.DataFrame({"id": np.arange(N) + 101, "text": texts, "truth": truth})
    said = {name: flip_labels(truth, noise, rng=rng) for name, noise in WHO.items()}
    firsts = {name: pl.int_range(N) >= (100 if name == "bo" else 10) for name in WHO}
    return table.with_columns(pl.when(firsts[name]).then(pl.Series(said[name])).alias(name) for name in WHO)


def lines_of(wide):
    lines = wide.unpivot(list(WHO), index=["id", "text"], variable_name="who", value_name="y")
    return lines.drop_nulls().sort("id", maintain_order=True).with_row_index("n")


def as_columns(wide):
    wide.drop("truth").write_csv("d.csv")
    return "d.csv --label ann bo cy"


def as_lines(wide):
    lines = lines_of(wide)
    lines.with_columns(seconds=pl.col("n") % 17).drop("n").write_parquet("d.parquet")
    return "d.parquet --label y --id id --annotator who"


def label_studio_csv(wide):
    lines = lines_of(wide).rename({"who": "annotator", "n": "annotation_id", "y": "pet"})
    lines.with_columns(
        lead_time=pl.col("annotation_id") / 7, created_at=pl.lit("2024-01-01T10:00:00Z")
    ).write_csv("d.csv")
    return "d.csv --label pet"


def label_studio_json(wide):
    def annotation(who, label, cancelled=False):
        result = [{"from_name": "pet", "to_name": "text", "type": "choices", "value": {"choices": [label]}}]
        return {
            "completed_by": {"id": 1, "email": who},
            "result": result,
            "was_cancelled": cancelled,
            "lead_time": 2.5,
        }

    tasks = [
        {
            "id": row["id"],
            "annotations": [
                annotation("ann", "owl", True),
                *(annotation(who, row[who]) for who in WHO if row[who]),
            ],
            "data": {"text": row["text"]},
            "meta": {},
            "predictions": [],
            "project": 3,
            "inner_id": row["id"],
            "total_annotations": row["id"] % 3,
        }
        for row in wide.iter_rows(named=True)
    ]
    Path("d.json").write_text(json.dumps(tasks, indent=1))
    return "d.json"


def prodigy(wide):
    tasks = [
        {"text": row["text"], "_input_hash": row["id"], "_task_hash": -row["id"], "_view_id": "choice"}
        | {"options": [{"id": "cat", "text": "A cat"}], "accept": [row["y"]], "answer": "accept"}
        | {"_annotator_id": row["who"], "_session_id": row["who"], "_timestamp": 1700000000 + row["n"]}
        for row in lines_of(wide).iter_rows(named=True)
    ]
    tasks.append(tasks[0] | {"accept": ["owl"], "answer": "ignore"})
    Path("d.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return "d.jsonl"


def doccano(wide):
    with zipfile.ZipFile("d.zip", "w") as archive:
        for who in WHO:
            tasks = [
                {"id": row["id"], "text": row["text"], "label": [row[who]] * bool(row[who]), "Comments": []}
                for row in wide.iter_rows(named=True)
            ]
            archive.writestr(f"{who}.jsonl", "\n".join(map(json.dumps, tasks)))
    return "d.zip"


def turk(wide, answer=lambda label: {"Answer.pet.label": label}):
    lines = [
        {"HITId": row["id"], "Title": "Name the pet", "AssignmentId": row["n"], "WorkerId": row["who"]}
        | {
            "AssignmentStatus": "Approved",
            "WorkTimeInSeconds": 9,
            "Input.text": row["text"],
            **answer(row["y"]),
        }
        for row in lines_of(wide).iter_rows(named=True)
    ]
    text = pl.DataFrame([*lines, lines[0] | {"AssignmentStatus": "Rejected"}]).write_csv()
    Path("d.csv").write_text(text.replace("\n", ",Approve,Reject\n", 1))  # its rows stop short of these
    return "d.csv"


def turk_json(wide):
    return turk(wide, lambda label: {"Answer.taskAnswers": json.dumps([{"pet": {"label": label}}])})


def turk_buttons(wide):
    return turk(wide, lambda label: {f"Answer.pet.{name}": name == label for name in ("cat", "dog")})


FORMS = (
    as_columns,
    as_lines,
    label_studio_csv,
    label_studio_json,
    prodigy,
    doccano,
    turk,
    turk_json,
    turk_buttons,
)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_sources_and_the_whole_loop(run, wide, form):
    data = form(wide)
    facts = json.loads(run(f"fit {data} --json -o m --review r.csv --top 10 --audit 20").out)
    sources = {own["source"]: own for own in facts["sources"]}
    assert {name: own["answers"] for name, own in sources.items()} == {"ann": 290, "bo": 200, "cy": 290}
    assert sources["ann"]["accuracy"]["value"] > sources["cy"]["accuracy"]["value"] + 0.2
    assert [name.removeprefix("Input.") for name in steadfit.load("m").encoder_.used] == ["text"]

    sheet = pl.read_csv("r.csv")
    listed = wide[sheet.to_series() - 101]
    assert all(
        f"{row['ann']}: ann" in said
        for row, said in zip(listed.rows(named=True), sheet["sources"], strict=True)
        if said
    )
    sheet.with_columns(answer=listed["truth"]).write_csv("r.csv")
    facts = json.loads(run(f"fit {data} --json --verified r.csv --corrected c.parquet --report r.html").out)
    corrected = pl.read_parquet("c.parquet")
    truth = wide["truth"][corrected[sheet.columns[0]].cast(int) - 101]
    assert facts["verified"] == 30 and (corrected["best_label"] == truth).mean() > 0.88
    assert "Source by source" in Path("r.html").read_text()
    assert json.loads(run(f"evaluate m {data.split()[0]} --json --review e.csv").out)["rows"] == 290
    assert run(f"predict m {data.split()[0]}").out.count("\n") > 290


def test_answers_alone_are_aggregated(run, wide):
    lines_of(wide).select("id", "who", "y").write_csv("d.csv")
    fit = "fit d.csv --label y --id id --annotator who"
    words = run(f"{fit} --corrected c.csv --review r.xlsx --report r.html").out
    assert "3 sources gave 780 answers" in words and "held-out" not in words.lower()
    corrected = pl.read_csv("c.csv")
    assert (
        len(corrected) == 780
        and (corrected["best_label"] == wide["truth"][corrected["id"] - 101]).mean() > 0.8
    )
    assert "no model" in run(f"{fit} -o m", fails=True).err
    assert "--id" in run("fit d.csv --label y --annotator who", fails=True).err


def test_minus_one_abstains_among_rules_and_is_a_class_among_raters(run):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=N)
    table = pl.DataFrame({"x": truth + rng.normal(size=N)})
    rules = {f"r{k}": np.where((truth == k) & (rng.random(N) < 0.7), k, -1) for k in range(3)}
    table.with_columns(**rules, never=-1).write_csv("rules.csv")
    run("fit rules.csv --label r0 r1 r2 never -o m")
    assert steadfit.load("m").classes_.tolist() == [0, 1, 2]
    assert steadfit.load("m").sources_.filter("adds_nothing")["source"].to_list() == ["never"]
    table.with_columns(a=truth - 1, b=flip_labels(truth, 0.1, rng=0) - 1).write_csv("raters.csv")
    for option, classes in ("", [-1, 0, 1]), ("--abstain -1", [0, 1]), ("--learner linear", [-1, 0, 1]):
        run(f"fit raters.csv --label a b -o m {option}")
        assert steadfit.load("m").classes_.tolist() == classes


def test_a_cluster_counts_every_answer_and_corrects_every_row(run, wide, monkeypatch):
    monkeypatch.setattr(settings, "MOST_ROWS", 150)
    for part in range(3):
        wide.drop("truth")[100 * part : 100 * part + 100].write_parquet(f"p{part}.parquet")
    fit = "fit p*.parquet --label ann bo cy --scheduler local --json"
    facts = json.loads(run(f"{fit} --corrected c.csv --review r.csv --top 20 --audit 0").out)
    assert facts["table"]["rows_in_memory"] < 200
    assert [own["answers"] for own in facts["sources"]] == [290, 200, 290]
    assert (pl.read_csv("c.csv")["best_label"] == wide["truth"]).mean() > 0.85
    assert pl.read_csv("r.csv")["sources"].count() > 10


def test_an_export_with_two_questions_asks_which(run, wide):
    data = turk(wide, lambda label: {"Answer.pet": label, "Answer.mood": "glad"})
    assert "'pet', 'mood'" in run(f"fit {data}", fails=True).err
    run(f"fit {data} --label Answer.pet")


def test_the_file_may_follow_the_labels(run, wide):
    as_columns(wide)
    assert "3 sources" in run("fit --label ann bo cy d.csv").out
    assert "Read 300 rows" in run("fit --seed 1 --label=ann d.csv --ignore bo cy").out
