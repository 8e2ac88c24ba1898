import json
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from steadfit import settings

FIT = "fit pets.csv --label pet"
READERS = {"csv": pl.read_csv, "parquet": pl.read_parquet, "xlsx": pl.read_excel, "jsonl": pl.read_ndjson}


@pytest.mark.parametrize("suffix", READERS)
def test_the_table_comes_back_with_better_labels(run, pets, suffix):
    pets.drop("truth").with_columns(pet=pl.when(pl.int_range(400) >= 50).then("pet")).write_csv("pets.csv")
    Path("a.csv").write_text("row,answer\n1,dog\n60,cat\n61,dog\n")
    facts = json.loads(run(f"{FIT} --verified a.csv --corrected out.{suffix} --json").out)
    found = READERS[suffix](f"out.{suffix}")
    assert found.columns == [*pets.columns[:-1], "best_label", "confidence", "basis"]
    assert found["weight"].to_list() == pets["weight"].to_list()
    assert found.filter(basis="verified")["best_label"].to_list() == ["dog", "cat", "dog"]
    assert ((found["confidence"] == 1) == (found["basis"] == "verified")).all()
    assert (found["basis"][1:50] == "predicted").all()
    rest = found.filter(pl.col("basis").is_in(["given", "suggested"]))
    assert ((rest["best_label"] == rest["pet"]) == (rest["basis"] == "given")).all()
    assert (found["best_label"] != pets["truth"]).mean() < 0.04
    for basis in ("given", "suggested", "predicted"):
        assert facts["progress"][basis] == len(found.filter(basis=basis))


def test_cells_and_dialect_stay_as_they_were_written(run, pets):
    table = pets.drop("truth", "home").with_columns(confidence=pl.lit("high"))
    table.write_csv("pets.csv", separator=";", decimal_comma=True, float_precision=3)
    run(f"{FIT} --corrected out.csv")
    came, went = (Path(name).read_text().splitlines() for name in ("pets.csv", "out.csv"))
    assert went[0].endswith(";confidence (data);best_label;confidence;basis")
    assert [line.rsplit(";", 3)[0] for line in went[1:]] == came[1:] and ";0,9" in went[1]


def test_a_corrected_table_can_be_corrected_again_and_learns_nothing_from_our_columns(run, pets):
    run(f"{FIT} --corrected one.csv")
    facts = json.loads(run("fit one.csv --label pet --corrected two.csv --json").out)
    assert facts["table"]["columns"]["best_label"] == "left out, bookkeeping"
    assert pl.read_csv("two.csv").columns == pl.read_csv("one.csv").columns


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_typed_columns_survive(run, pets, suffix):
    extra = {
        "day": date(2024, 2, 29),
        "at": pl.datetime(2024, 1, 1, 9, time_zone="America/New_York"),
        "tags": pl.lit(["a", "b"]),
        "home": pl.col("home").cast(pl.Categorical),
    }
    (table := pets.drop("truth").with_columns(**extra)).write_parquet("pets.parquet")
    run(f"fit pets.parquet --label pet --corrected out.{suffix}")
    found = READERS[suffix](f"out.{suffix}")
    assert str(found["day"][0]) == "2024-02-29"
    assert ("=1+1" in found["home"]) == (suffix != "csv")
    assert suffix != "parquet" or found.select(table.columns).equals(table)


def test_libsvm_rows_without_a_label_keep_their_place(run, pets):
    labels = np.where(np.arange(400) % 7 == 0, "", np.where(pets["pet"] == "dog", "1", "0"))
    Path("d.svm").write_text("".join(f"{y} 1:{x}\n" for y, x in zip(labels, pets["weight"], strict=True)))
    run("fit d.svm --corrected out.csv")
    found = pl.read_csv("out.csv")
    assert ((found["basis"] == "predicted") == (labels == "")).all()
    assert (found["best_label"] == (pets["truth"] == "dog").cast(int)).mean() > 0.95


def test_a_cluster_corrects_the_rows_outside_its_sample(run, pets, monkeypatch):
    monkeypatch.setattr(settings, "MOST_ROWS", 200)
    table = pets.drop("truth").with_columns(pet=pl.when(pl.int_range(400) % 9 > 0).then("pet"))
    for part in range(4):
        table[100 * part : 100 * part + 100].write_parquet(f"p{part}.parquet")
    Path("a.csv").write_text("row,answer\n1,bird\n260,cat\n261,dog\n")
    facts = json.loads(
        run("fit p*.parquet --label pet --scheduler local --verified a.csv --corrected c.csv --json").out
    )
    found = pl.read_csv("c.csv")
    assert facts["table"]["rows_in_memory"] < 300 and found["weight"].equals(pets["weight"])
    assert found.filter(basis="verified")["best_label"].to_list() == ["bird", "cat", "dog"]
    assert (found["best_label"] != pets["truth"]).mean() < 0.05
    for basis in ("given", "suggested", "predicted"):
        assert facts["progress"][basis] == len(found.filter(basis=basis))


def test_the_workbook_is_laid_out_to_be_filled_in(run, pets):
    run(f"{FIT} --review r.xlsx")
    with zipfile.ZipFile("r.xlsx") as book:
        sheet, drawing = (
            book.read(f"xl/{name}1.xml").decode() for name in ("worksheets/sheet", "drawings/drawing")
        )
    assert 'state="frozen"' in sheet and "classes!$A$1:$A$3" in sheet and "unsure" in drawing
    assert pl.read_excel("r.xlsx", sheet_name="classes", has_header=False).rows() == [
        ("cat",),
        ("dog",),
        ("unsure",),
    ]
