import json

import numpy as np
import onnxruntime
import polars as pl
import pytest

from steadfit import load
from steadfit.export import onnx_inputs

N, TAGS = 600, np.array(["fresh", "on sale", "=vegan"])


@pytest.fixture
def shop(tmp_path):
    """Writes prices.csv and tags.csv, and returns their columns with the truth."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 3)).round(3)
    price, marks = np.exp(3 + X[:, 0] + 0.1 * rng.normal(size=N)).round(2), X > 0.2
    table = pl.DataFrame(X, ["size", "low", "age"]).with_columns(
        true_price=price,
        price=np.where(np.arange(N) % 20 == 0, price * 100, price).round(2),
        true_tags=pl.Series(["; ".join(sorted(TAGS[row])) or "(none)" for row in marks]),
        tags=pl.Series(["|".join(TAGS[row]) for row in marks & (rng.random(marks.shape) > 0.25)]),
    )
    for name, label in (("prices", "price"), ("tags", "tags")):
        table["size", "low", "age", label].write_csv(tmp_path / f"{name}.csv")
    return table


def read(path):
    return pl.read_csv(path, infer_schema=False).with_columns(pl.all().str.strip_prefix("'"))


@pytest.mark.parametrize(
    ("data", "label", "task", "explaining"),
    [("prices.csv", "price", "regression", "likely_slip"), ("tags.csv", "tags", "multilabel", "tags_to_add")],
)
def test_the_whole_loop(run, shop, data, label, task, explaining):
    fit, truth = f"fit {data} --label {label} --task {task}", shop[f"true_{label}"]
    run(f"{fit} --review top.csv --top 20 --audit 0")
    assert read("top.csv")[explaining].count() >= 18
    run(f"{fit} --review blind.xlsx --top 20")
    run(f"{fit} --review one.csv --top 30 --audit 100")
    sheet = read("one.csv")
    sheet.with_columns(answer=truth.gather(sheet["row"].cast(int) - 1)).write_csv("one.csv")

    facts = json.loads(
        run(f"{fit} --verified one.csv --corrected out.csv --report out.html -o model --json").out
    )
    given = (
        shop[label]
        if task == "regression"
        else shop[label].str.split("|").list.sort().list.join("; ").replace("", "(none)")
    )
    assert (
        facts["audited"] == 100 and facts["noise"]["low"] < (given != truth).mean() < facts["noise"]["high"]
    )
    corrected = read("out.csv")
    assert (corrected["best_label"].cast(truth.dtype) != truth).mean() < (given != truth).mean() / 2
    assert (corrected["basis"] == "verified").sum() == 130 and explaining in corrected
    again = json.loads(run(f"fit out.csv --label {label} --task {task} --json").out)
    assert set(again["features"]) <= {"size", "low", "age"}

    assert run(f"evaluate model {data} --max-wrong 0.01 --review wrong.csv", fails=True).code == 3
    assert explaining in read("wrong.csv")
    run(f"predict model {data} -o new.parquet")
    run("export model -o model.onnx")
    outputs = onnxruntime.InferenceSession("model.onnx").run(None, onnx_inputs(load("model"), shop))
    predicted = pl.read_parquet("new.parquet")
    np.testing.assert_allclose(outputs[1], predicted.drop("prediction"), rtol=1e-3, atol=1e-4)
    if task == "regression":
        np.testing.assert_allclose(outputs[0], predicted["prediction"], rtol=1e-3)


def test_tags_in_columns_lists_and_answers(run, shop):
    marks = {
        name: shop["tags"].str.contains(tag, literal=True)
        for name, tag in zip("abc", sorted(TAGS), strict=True)
    }
    features, lists = shop["size", "low", "age"], shop["tags"].str.split("|").list.filter(pl.element() != "")
    features.with_columns(**marks).cast({"a": int}).write_csv("columns.csv")
    features.with_columns(lists).write_parquet("lists.parquet")
    features.with_columns(lists).write_ndjson("lists.jsonl")
    lines = (
        "tags.csv --label tags",
        "columns.csv --label a b c",
        "lists.parquet --label tags",
        "lists.jsonl --label tags",
    )
    found = [
        json.loads(run(f"fit {line} --task multilabel --json -o {place}").out)
        for place, line in enumerate(lines)
    ]
    assert len({round(own["noise"]["value"], 4) for own in found}) == 1
    assert "F1" in run("evaluate 1 columns.csv").out
    both = [
        features.with_columns(shop[name].alias("y"), who=pl.lit(name), id=np.arange(N))
        for name in ("tags", "true_tags")
    ]
    pl.concat(both).write_csv("long.csv")
    facts = json.loads(
        run("fit long.csv --label y --id id --annotator who --task multilabel --json --review r.csv").out
    )
    assert facts["rows"] == N and len(facts["tags"]) == 3


def test_raters_in_columns(run, shop):
    rng = np.random.default_rng(0)
    scores = {
        name: (shop["size"] + bias + rng.normal(0, 0.3, N)).round(2)
        for name, bias in zip("abc", (-1, 0, 1), strict=True)
    }
    shop["size", "age"].with_columns(**scores).write_csv("raters.csv")
    fit = "fit raters.csv --label a b c --task regression --json"
    facts = json.loads(run(f"{fit} --review r.csv --report r.html --corrected out.csv -o model").out)
    np.testing.assert_allclose([own["bias"] for own in facts["sources"]], [-1, 0, 1], atol=0.1)
    sheet = read("r.csv")
    sheet.with_columns(answer=shop["size"].gather(sheet["row"].cast(int) - 1)).write_csv("r.csv")
    assert json.loads(run(f"{fit} --verified r.csv").out)["audited"] == 100
    assert "R²" in run("evaluate model raters.csv").out


def test_answers_as_a_spreadsheet_leaves_them(run, shop):
    fit = "fit prices.csv --label price --task regression"
    run(f"{fit} --review r.csv --top 5 --audit 0")
    sheet = read("r.csv").with_columns(pl.col("given").str.replace(".", ",", literal=True))
    sheet.with_columns(answer=pl.Series(["12,5", "unsure", sheet["given"][2], None, "7"])).write_csv(
        "r.csv", separator=";"
    )
    run(f"{fit} --verified r.csv -o model")
    assert sorted(load("model").answers_["label"]) == sorted(
        [12.5, 7, float(sheet["given"][2].replace(",", "."))]
    )
    sheet.with_columns(answer=pl.lit("ok")).write_csv("r.csv")
    assert "'ok' is no number" in run(f"{fit} --verified r.csv", fails=True).err


def test_a_column_of_another_task_names_the_option(run, shop):
    assert "--task regression" in run("fit prices.csv --label price", fails=True).err
    assert "--task regression" in run("fit prices.csv --label price --task multilabel", fails=True).err
    assert "--task multilabel" in run("fit tags.csv --label tags --task regression", fails=True).err
    assert "--task multilabel" in run("fit tags.csv --label tags").err


def test_the_file_may_come_after_an_option_of_several_values(run, shop):
    assert "Read 600 rows" in run("fit --task regression --label price prices.csv").out
    assert "DATA" not in run("fit --label price --task regression --embed prices.csv", fails=True).err
