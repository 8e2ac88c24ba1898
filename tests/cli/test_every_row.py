"""Rows in equal predictions out, and what was settled at fit holds for new files."""

import json

import polars as pl
import pytest


def predictions(outcome):
    return [line.split(",")[-3] for line in outcome.out.splitlines()[1:]]


def test_a_row_of_empty_cells_is_predicted_and_other_lines_are_counted(run, pets, tmp_path):
    run("fit pets.csv --label pet -o model")
    header = "weight,age,home\n"
    (tmp_path / "new.csv").write_text(f"Title\n{header}3,2,flat\n,,\n\n{header}10,2,flat\n,,\n")
    outcome = run("predict model new.csv")
    assert predictions(outcome)[::2] == ["cat", "dog"] and len(predictions(outcome)) == 4
    assert "Skipped 3 lines: 1 above the header, 1 empty, 1 repeating the header." in outcome.err


def test_an_empty_line_of_a_single_column_is_a_row(run, pets, tmp_path):
    run("fit pets.csv --label pet --ignore id age home -o model")
    (tmp_path / "new.csv").write_text("weight\n3\n\n10\n")
    assert len(predictions(run("predict model new.csv"))) == 3


def test_fit_counts_the_lines_that_it_skips(run, pets, tmp_path):
    (tmp_path / "more.csv").write_text(pets.drop("truth").write_csv() + ",,,,\n\nSource: the shelter\n")
    facts = json.loads(run("fit more.csv --label pet --json").out)["table"]
    assert (facts["rows"], facts["skipped_lines"]) == (400, {"empty": 2, "with notes": 1})


def test_json_may_lack_a_key_but_not_all_of_them(run, pets, tmp_path):
    run("fit pets.csv --label pet -o model")
    (tmp_path / "new.jsonl").write_text('{"Weight": 10, "age": 2}\n')
    outcome = run("predict model new.jsonl")
    assert predictions(outcome) == ["dog"] and "no key 'home'" in outcome.err
    (tmp_path / "new.jsonl").write_text('{"other": 1}\n')
    assert "are missing" in run("predict model new.jsonl", fails=True).err


@pytest.mark.parametrize("trained_on", ["cp1251", "utf-8"])
def test_the_model_knows_which_encoding_to_expect(run, pets, tmp_path, trained_on):
    table = pets.select(city=pl.col("truth").replace({"cat": "Омск", "dog": "Тула"}), pet="truth")
    (tmp_path / "old.csv").write_bytes(table.write_csv().encode(trained_on))
    run(f"fit old.csv --label pet --encoding {trained_on} -o model")
    for encoding in ("cp1251", "utf-8"):
        (tmp_path / "new.csv").write_bytes("city\nТула\nОмск\n".encode(encoding))
        outcome = run("predict model new.csv")
        assert predictions(outcome) == ["dog", "cat"]
        assert ("--encoding" in outcome.err) == (encoding != "utf-8")


@pytest.mark.parametrize("learner", ["robust", "linear", "boosting"])
def test_category_keeps_every_spelling_of_the_label_apart(run, pets, tmp_path, learner):
    pets.select("weight", pet=pl.col("truth").replace({"dog": "Cat"})).write_csv(tmp_path / "cats.csv")
    assert "only one class" in run("fit cats.csv --label pet", fails=True).err
    run(f"fit cats.csv --label pet --category pet --learner {learner} -o model")
    assert set(predictions(run("predict model cats.csv"))) == {"cat", "Cat"}


def test_ids_and_labels_that_look_like_formulas_stay_text(run, pets, tmp_path):
    table = pets.select("weight", id="+A" + pl.col("id") + "*2", pet=pl.col("truth").replace({"cat": "-2+3"}))
    table.write_csv(tmp_path / "odd.csv")
    run("fit odd.csv --label pet -o model")
    run("predict model odd.csv -o out.csv")
    scored = pl.read_csv(tmp_path / "out.csv")
    assert scored["id"][0] == "'+A00000*2" and set(scored["prediction"]) == {"'-2+3", "dog"}
