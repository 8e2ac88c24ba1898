"""The review loop, when the table and the people change between rounds."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import steadfit

FIT = "fit t.csv --label y --json"


def table_of(count, noise=0.2, seed=0):
    rng = np.random.default_rng(seed)
    truth, (a, b) = rng.random(count) < 0.5, rng.normal(size=(2, count))
    given = truth ^ (rng.random(count) < noise)
    names = np.array(["cat", "dog"])
    columns = {
        "a": (a + 4 * truth).round(4),
        "b": b.round(4),
        "y": names[1 * given],
        "truth": names[1 * truth],
    }
    return pl.DataFrame(columns)


def save(table):
    table.drop("truth").write_csv("t.csv")


def answer(table, path="r.csv", change=lambda sheet: sheet):
    sheet = pl.read_csv(path)
    change(sheet := sheet.with_columns(answer=table["truth"].gather(sheet["row"] - 1))).write_csv(path)
    return sheet


@pytest.fixture
def reviewed(run):
    save(table := table_of(600))
    run(f"{FIT} --top 40 --audit 60 --review r.csv")
    return table, answer(table)


def refit(run, table, more=""):
    save(table)
    done = run(f"{FIT} --verified r.csv --corrected c.csv {more}")
    checked = pl.read_csv("c.csv").with_columns(truth=table["truth"]).filter(basis="verified")
    assert (checked["best_label"] == checked["truth"]).all()
    return json.loads(done.out), checked


def test_the_audit_is_blind(reviewed):
    sheet = reviewed[1]
    assert sheet["suggested"].count() == sheet["chance_wrong"].count() == 0
    assert "random" not in Path("r.csv").read_text()
    assert all(sheet[name].n_unique() != 2 for name in set(sheet.columns) - {"given", "answer"})


def test_random_rows_are_mixed_in_and_suggestions_come_without_an_audit(run):
    save(table_of(600))
    run(f"{FIT} --top 40 --audit 40 --review r.csv -o m")
    drawn = steadfit.load("m").review(40, 40).filter("audit")["row"].to_numpy()
    assert 10 < np.isin(pl.read_csv("r.csv")["row"][:40] - 1, drawn).sum() < 30
    run(f"{FIT} --top 40 --audit 0 --order errors --review e.csv")
    sheet = pl.read_csv("e.csv")
    assert sheet["chance_wrong"].is_sorted(descending=True) and (sheet["suggested"] != sheet["given"]).all()


def test_answers_written_into_the_table_still_count_the_labels_that_were_checked(run, reviewed):
    table, sheet = reviewed
    before, _ = refit(run, table)
    is_listed = pl.int_range(1, 601).is_in(sheet["row"].to_list())
    after, _ = refit(run, table.with_columns(y=pl.when(is_listed).then("truth").otherwise("y")))
    assert after["noise"] == before["noise"] and after["noise"]["low"] > 0.1


@pytest.mark.parametrize("scheduler", ["", "--scheduler local"])
def test_answers_follow_their_rows_by_content_and_lost_ones_are_counted(run, reviewed, scheduler):
    table, sheet = reviewed
    kept = table.filter(~pl.int_range(1, 601).is_in(sheet["row"][:7].to_list()))
    facts, checked = refit(
        run, kept.sample(fraction=1, shuffle=True, seed=0).select(table.columns[::-1]), scheduler
    )
    assert facts["answers"]["lost"] == 7 and set(checked["a"]) == set(sheet["a"][7:])
    assert facts["audited"] > 50


def test_an_index_that_was_written_anew_misleads_no_answer(run):
    save((table := table_of(600)).with_row_index("id"))
    run(f"{FIT} --top 20 --audit 20 --review r.csv")
    sheet = answer(table)
    assert set(refit(run, table.reverse().with_row_index("id"))[1]["a"]) == set(sheet["a"])


def test_a_file_of_the_first_format_finds_its_rows_by_content(run, reviewed):
    table, sheet = reviewed
    sheet.drop("ticket").with_columns(picked=pl.lit("as suspect")).write_csv("r.csv")
    assert set(refit(run, table.reverse())[1]["a"]) == set(sheet["a"])


def test_an_edited_cell_does_not_lose_its_answer(run, reviewed):
    table, sheet = reviewed
    edited = table.with_columns(b=pl.when(pl.col("a") == sheet["a"][0]).then(0.5).otherwise("b"))
    assert refit(run, edited)[0]["verified"] == 100


def test_deleting_the_errors_that_an_audit_found_does_not_clear_the_rest(run, reviewed):
    table, sheet = reviewed
    errors = sheet.filter(pl.col("given") != pl.col("answer"))["row"].to_list()
    facts, _ = refit(run, table.filter(~pl.int_range(1, 601).is_in(errors)))
    assert facts["is_floor"] and "unlike the rest" in str(facts["warnings"])


def test_an_old_audit_does_not_speak_for_appended_rows(run, reviewed):
    new = table_of(600, seed=1).with_columns(y=pl.lit("cat"))
    grown = pl.concat([reviewed[0], new])
    wrong = (grown["y"] != grown["truth"]).mean()
    facts, _ = refit(run, grown, "--top 0 --audit 60 --review r2.csv")
    assert facts["progress"]["unaudited"] == 600 and facts["noise"]["low"] < wrong < facts["noise"]["high"]
    assert (answer(grown, "r2.csv")["row"] > 600).mean() > 0.8
    facts = json.loads(run(f"{FIT} --verified r.csv r2.csv").out)
    assert facts["noise"]["low"] < wrong < facts["noise"]["high"] < facts["noise"]["low"] + 0.2
    assert refit(run, grown.reverse())[0]["is_floor"]


def test_doubt_a_new_class_and_a_change_of_mind(run, reviewed):
    sheet = reviewed[1]
    said = ["Not sure", "?", "Bird", "bird", "new: cot", *sheet["answer"][5:]]
    sheet.with_columns(answer=pl.Series(said)).write_csv("r.csv")
    sheet[5].with_columns(answer=pl.lit("bird"), round=2).write_csv("later.csv")
    done = run(f"{FIT} --verified later.csv r.csv --corrected c.csv --review r3.csv --top 600")
    facts, rows = json.loads(done.out), sheet["row"][:6] - 1
    assert (facts["verified"], facts["answers"]["unsure"], facts["answers"]["changed"]) == (98, 2, 1)
    best = pl.read_csv("c.csv")["best_label"].gather(rows[2:]).str.to_lowercase()
    assert best.to_list() == ["bird", "bird", "cot", "bird"]
    assert len(again := pl.read_csv("r3.csv")) == 500 and not set(again["row"]) & set(sheet["row"])
    run(f"{FIT} --verified later.csv r.csv --learner linear -o m")
    assert len(steadfit.load("m").classes_) == 4


def test_slips_are_offered_for_a_second_look_once(run, reviewed):
    table, sheet = reviewed
    is_slip = (sheet["a"] > 4.5) & (sheet["given"] == "dog")
    slips = sheet["row"].filter(is_slip)[:3].to_list()
    answer(
        table,
        change=lambda own: own.with_columns(
            answer=pl.when(pl.col("row").is_in(slips)).then(pl.lit("cat")).otherwise("answer")
        ),
    )
    facts = json.loads(run(f"{FIT} --verified r.csv --order doubtful --audit 0 --review again.csv").out)
    again = answer(table, "again.csv")
    assert (
        len(found := set(slips) & set(again["row"])) >= 2
        and len(again) == len(facts["answers"]["doubtful"]) < 7
    )
    facts = json.loads(run(f"{FIT} --verified r.csv again.csv").out)
    assert (facts["answers"]["doubtful"], facts["answers"]["changed"], facts["audited"]) == (
        [],
        len(found),
        60,
    )


def test_labels_that_a_spreadsheet_merges_are_warned_of_and_never_misread(run):
    names = {"cat": "1.1", "dog": "1.10"}
    table = table_of(600).with_columns(pl.col("y", "truth").replace(names))
    save(
        table := table.with_columns(
            pl.when(pl.col("b") > 1).then(pl.lit("2")).otherwise(name).alias(name) for name in ("y", "truth")
        )
    )
    assert "r.xlsx" in run(f"{FIT} --top 30 --audit 30 --review r.csv").err
    sheet = pl.read_csv("r.csv")
    sheet.with_columns(answer=table["truth"].gather(sheet["row"] - 1).cast(float)).write_csv("r.csv")
    facts = json.loads(run(f"{FIT} --verified r.csv").out)
    assert facts["verified"] == (sheet["b"] > 1).sum() and facts["is_floor"]
    assert "spreadsheet" in str(facts["warnings"])


def test_labels_that_a_spreadsheet_turned_into_dates_are_read(run):
    save(table := table_of(600).with_columns(pl.col("y", "truth").replace({"cat": "1-2", "dog": "3-4"})))
    run(f"{FIT} --top 30 --audit 30 --review r.csv")
    answer(
        table,
        change=lambda own: own.with_columns(
            pl.col("given", "answer").replace({"1-2": "02-Jan", "3-4": "04-Mar"})
        ),
    )
    assert refit(run, table)[0]["audited"] == 30


def test_the_review_file_shows_paths_groups_and_ignored_columns(run):
    rows = pl.int_range(600)
    save(
        table_of(600).with_columns(
            id=rows, image=pl.format("/img/{}x.jpg", rows), shop=rows // 5, note=pl.lit("z")
        )
    )
    run(f"{FIT} --groups shop --ignore note --review r.csv")
    assert {"image", "shop", "note"} <= set(pl.read_csv("r.csv").columns)


@pytest.mark.parametrize("change", [{"b": pl.col("b").round(1)}, {"b": pl.lit(0), "c": pl.col("b")}])
def test_answers_follow_the_columns_that_are_left_unchanged(run, reviewed, change):
    table, sheet = reviewed
    assert set(refit(run, table.with_columns(**change).reverse())[1]["a"]) == set(sheet["a"])


def test_rows_that_nothing_identifies_are_refused_though_their_labels_are_blank(run):
    save(table := table_of(600).with_columns(y=pl.when(pl.int_range(600) < 30).then("y")))
    run(f"{FIT} --top 40 --audit 0 --review r.csv")
    answer(table)
    save(table.reverse().rename({"a": "c", "b": "d"}))
    assert "none of the rows" in run(f"{FIT} --verified r.csv", fails=True).err


def test_answers_of_two_rounds_do_not_share_one_of_many_equal_rows(run):
    save(table := table_of(600).with_columns(pl.col("a", "b").round()))
    run(f"{FIT} --top 40 --audit 40 --review r.csv")
    answer(table)
    run(f"{FIT} --top 40 --audit 40 --verified r.csv --review r2.csv")
    answer(table, "r2.csv")
    save(table.sort("b"))
    assert json.loads(run(f"{FIT} --verified r.csv r2.csv").out)["verified"] == 160


def test_a_file_cut_down_to_its_corrections_condemns_no_other_row(run):
    save(
        table := table_of(1500).with_columns(
            y=pl.when(pl.col("b") > 1).then(pl.lit("cat")).otherwise("truth")
        )
    )
    run(f"{FIT} --review r.csv")
    answer(table, change=lambda sheet: sheet.filter(pl.col("given") != pl.col("answer")))
    assert refit(run, table)[0]["is_floor"]
    assert (pl.read_csv("c.csv")["best_label"] != table["truth"]).sum() <= (
        table["y"] != table["truth"]
    ).sum()


def test_answers_follow_the_lines_of_libsvm_text(run):
    table = table_of(300)
    lines = [f"{int(y == 'dog')} 1:{a} 2:{b}" for a, b, y, _ in table.rows()]
    Path("t.svm").write_text("\n".join(lines))
    run("fit t.svm --top 10 --audit 10 --review r.csv")
    sheet = answer(table.with_columns(truth=(pl.col("truth") == "dog").cast(int)))
    assert sheet["features"][0] == lines[sheet["row"][0] - 1][2:]
    Path("t.svm").write_text("\n".join(lines[::-1]))
    run("fit t.svm --verified r.csv --corrected c.csv")
    assert set(pl.read_csv("c.csv").filter(basis="verified")["row"]) == set(301 - sheet["row"])
