import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from steadfit.errors import InputError
from steadfit.review.answers import read_answers
from steadfit.review.sheet import holds_answers, review_sheet
from steadfit.tables.files.dataset import read_dataset
from steadfit.tables.files.source import Source
from steadfit.tables.files.write import write_table
from steadfit.tables.roles import Roles

FIT = "fit pets.csv --label pet --top 30 --audit 40 --json"


def fill_in(path, pets):
    sheet = pl.read_excel(path) if path.endswith("xlsx") else pl.read_csv(path, infer_schema=False)
    sheet = sheet.with_columns(answer=pl.col("id").replace_strict(pets["id"], pets["truth"]))
    write_table([sheet], Path(path))
    return sheet


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_answers_add_up_over_rounds_and_are_never_overwritten(run, pets, suffix):
    one, two = f"one.{suffix}", f"two.{suffix}"
    assert json.loads(run(f"{FIT} --review {one}").out)["is_floor"]
    first = fill_in(one, pets)
    answered = Path(one).read_bytes()
    for option in ("--review", "--report", "-o"):
        assert "holds answers" in run(f"{FIT} {option} {one}", fails=True).err
    assert Path(one).read_bytes() == answered

    facts = json.loads(run(f"{FIT} --verified {one} --review {two}").out)
    assert (facts["verified"], facts["audited"], facts["is_floor"]) == (70, 40, False)
    assert not set(first["id"]) & set(fill_in(two, pets)["id"])
    facts = json.loads(run(f"{FIT} --verified {one} {two}").out)
    assert (facts["verified"], facts["audited"]) == (140, 80)


def test_only_a_file_that_may_hold_answers_is_protected(run, pets):
    run(f"{FIT} --review r.csv --report r.html -o m")
    assert not any(map(holds_answers, Path().iterdir()))
    text = Path("r.csv").read_text()
    for edited in (text.replace("answer", "my label"), text + '"a quote left open'):
        Path("r.csv").write_text(edited)
        assert holds_answers(Path("r.csv"))


@pytest.fixture
def data(pets, tmp_path):
    with Source(tmp_path / "pets.csv") as source:
        yield read_dataset(source, Roles("pet"))


def sheet_of(data, round_number=1):
    """A review of the first 100 rows, the last 60 of them at random, as a CSV file would hold it."""
    rows = np.arange(100)
    listing = {"row": rows, "given": data.y[rows].tolist(), "suggested": "cat", "audit": rows >= 40}
    return review_sheet(
        pl.DataFrame(listing | {"error_proba": rows / 100, "drawn_from": 400}),
        data.table.rows(rows),
        data.roles.id,
        ["weight", "age", "home"],
        round_number,
    )


def answers_in(sheet, data, tmp_path, **dialect):
    sheet.write_csv(path := tmp_path / "answers.csv", **dialect)
    found = read_answers([path], data).found
    audited = None if found[0].audit is None else sorted(own.row for own in found if own.audit)
    return SimpleNamespace(labels={own.row: own.answer for own in found}, audited=audited)


def test_cells_stay_text_in_the_review_file(data, tmp_path):
    for name in ("review.csv", "review.xlsx"):
        write_table([sheet_of(data)], tmp_path / name, for_people=True)
    assert {"'=1+1", "<script>alert(1)</script>"} <= set(pl.read_csv(tmp_path / "review.csv")["home"])
    assert "=1+1" in pl.read_excel(tmp_path / "review.xlsx")["home"]


def test_a_file_saved_again_resorted_and_half_filled_gives_every_answer(data, tmp_path):
    sheet = sheet_of(data).with_columns(
        pl.col("id").cast(int), answer=pl.when(pl.col("row") % 2 == 1).then(pl.lit(" Dog"))
    )
    answers = answers_in(
        sheet.sort("weight"), data, tmp_path, separator=";", decimal_comma=True, include_bom=True
    )
    assert answers.labels == dict.fromkeys(range(0, 100, 2), "dog")
    assert answers.audited == list(range(40, 100, 2))


@pytest.mark.parametrize("mangle", [lambda id_: f"{int(id_):.5E}", lambda id_: id_[:15] + "0000"])
def test_long_ids_that_a_spreadsheet_rounded_still_find_their_rows(pets, tmp_path, mangle):
    pets.with_columns(id="12345678901234" + pl.col("id")).write_csv(tmp_path / "long.csv")
    with Source(tmp_path / "long.csv") as source:
        data = read_dataset(source, Roles("pet"))
        sheet = sheet_of(data)
    sheet = sheet.with_columns(pl.Series("id", map(mangle, sheet["id"])), answer="given")
    assert answers_in(sheet.reverse(), data, tmp_path).labels == dict(enumerate(data.y[:100]))


def test_ids_find_their_rows_after_the_table_was_sorted(data, pets, tmp_path):
    sheet = sheet_of(data).with_columns(answer="given")
    pets.reverse().write_csv(tmp_path / "sorted.csv")
    with Source(tmp_path / "sorted.csv") as source:
        sorted_data = read_dataset(source, Roles("pet"))
        for own in (sheet, sheet.drop("id")):
            assert set(answers_in(own, sorted_data, tmp_path).labels) == set(range(300, 400))
    with pytest.raises(InputError, match="in the same order"):
        answers_in(sheet.select("row", "given", "answer"), sorted_data, tmp_path)


def test_a_plain_list_of_ids_and_labels_will_do(data, tmp_path):
    answers = answers_in(pl.DataFrame({"id": ["00007", "14"], "pet": ["cat", "dog"]}), data, tmp_path)
    assert (answers.labels, answers.audited) == ({1: "cat", 2: "dog"}, None)


def test_all_bad_answers_are_named_at_once_with_their_lines(data, tmp_path):
    rows = [("00007", "cta"), ("00014", "dog"), ("00021", "ok"), ("00028", "cta")]
    with pytest.raises(InputError, match=r"(?s)lines 2, 5 .* typo for 'cat'.*line 4 .* 'ok' is no class"):
        answers_in(pl.DataFrame(rows, ["id", "answer"], orient="row"), data, tmp_path)


def test_answering_only_the_wrong_labels_is_no_audit(data, tmp_path):
    sheet = sheet_of(data).with_columns(answer=pl.when(pl.col("given") == "cat").then(pl.lit("dog")))
    with pytest.warns(UserWarning, match="only rows with a wrong label"):
        assert answers_in(sheet, data, tmp_path).audited == []


def test_answering_only_the_suspicious_random_rows_is_no_audit(data, tmp_path):
    sheet = sheet_of(data).with_columns(answer=pl.when(pl.col("row") > 71).then("given"))
    with pytest.warns(UserWarning, match="do not count as a random sample"):
        answers = answers_in(sheet, data, tmp_path)
    assert (len(answers.labels), answers.audited) == (29, [])


def test_a_forgotten_round_is_pointed_out(data, tmp_path):
    with pytest.warns(UserWarning, match="round 1"):
        answers_in(sheet_of(data, 2).with_columns(answer="given"), data, tmp_path)
