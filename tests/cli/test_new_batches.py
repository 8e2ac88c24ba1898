import io
import json

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def batch(run, pets):
    """Trains the model m, and writes batch.csv with the given share of its labels flipped."""
    pets.drop("truth").head(200).write_csv("train.csv")
    run("fit train.csv --label pet -o m")

    def write(share):
        rows, flipped = pets.tail(200), pl.Series(np.arange(200) % 20 < 20 * share)
        other = pl.col("truth").replace({"cat": "dog", "dog": "cat"})
        rows.with_columns(pet=pl.when(flipped).then(other).otherwise("truth")).drop("truth").write_csv(
            "batch.csv"
        )
        return set(rows.filter(flipped)["id"])

    return write


def test_a_batch_above_the_limit_exits_3_and_its_suspects_are_listed(run, batch):
    flipped = batch(0.3)
    failed = run("evaluate m batch.csv --max-wrong 0.1 --review s.csv --top 60 --json", fails=True)
    facts = json.loads(failed.out)
    assert (failed.code, facts["passed"]) == (3, False) and "above 10.0%" in failed.err
    assert facts["wrong"] == pytest.approx(0.3, abs=0.03)
    assert len(flipped & set(pl.read_csv("s.csv", infer_schema=False)["id"])) >= 55
    batch(0)
    assert json.loads(run("evaluate m batch.csv --max-wrong 0.1 --json").out)["passed"]


def test_labels_that_are_no_class_count_as_wrong(run, batch):
    batch(0)
    rows = pl.read_csv("batch.csv", infer_schema=False)
    rows.with_columns(pet=pl.when(pl.int_range(200) < 40).then(pl.lit("fish")).otherwise("pet")).write_csv(
        "batch.csv"
    )
    assert (
        json.loads(run("evaluate m batch.csv --max-wrong 0.15 --json", fails=True).out)["unknown_labels"]
        == 40
    )


def test_the_gate_is_refused_for_labels_said_to_be_right(run, batch):
    batch(0)
    assert run("evaluate m batch.csv --max-wrong 0.1 --clean", fails=True).code == 1


@pytest.mark.parametrize("option", ["--threshold dog=0.01", "--costs dog=99"])
def test_predict_takes_a_threshold_or_costs(run, batch, option):
    batch(0)
    scored = pl.read_csv(io.StringIO(run(f"predict m batch.csv {option}").out))
    assert (scored["prediction"] == "dog").equals(scored["p_dog"] >= 0.01)
    assert scored["p_dog"].is_between(0.01, 0.5).any()
    assert "'cat', 'dog'" in run("predict m batch.csv --threshold fox=0.1", fails=True).err
