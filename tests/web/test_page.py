import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)  # other tests may keep every core busy


@pytest.fixture
def visit(browser):
    pages = []

    def open_page(server):
        pages.append(page := browser.new_page(viewport={"width": 420, "height": 800}))
        page.requests, page.complaints = [], []
        page.on("request", lambda request: page.requests.append(request.url))
        page.on("pageerror", lambda error: page.complaints.append(error))
        page.goto(server.address)
        expect(page.locator("#where")).to_contain_text("Row")
        return page

    yield open_page
    for page in pages:
        page.close()


def press(page, *keys):
    """Returns the number of the row that was showing, once another is."""
    shown = page.inner_text("#where")
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#where")).not_to_have_text(shown)
    return int(shown.split()[1])


def saved():
    return dict(pl.read_csv("a.csv").select("row", "answer").rows())


def test_a_review_by_keyboard_alone(start, table, visit):
    page = visit(server := start())
    assert "<img src=x" in page.inner_text("#texts") and not page.locator("#card img").count()
    rows = [press(page, key) for key in ("1", "2", "?", "Enter")]
    assert saved() == dict(zip(rows, ["cat", "dog", "unsure", table["y"][rows[3] - 1]], strict=True))

    page.reload()
    expect(page.locator("#where")).to_contain_text("Row")
    press(page, "Backspace")
    assert page.inner_text("#where") == f"Row {rows[3]}" and list(saved()) == rows[:3]
    page.keyboard.press("+")
    page.keyboard.type("dgo\n")
    expect(page.locator("#typo")).to_contain_text("typo for 'dog'")
    page.fill("#name", "<b>owl</b>")
    press(page, "Enter")
    expect(page.locator("#classes button")).to_have_text(["1cat", "2dog", "3<b>owl</b>"])

    page.keyboard.press("=")
    page.select_option("[name=show]", "answered")
    expect(page.locator("#rows tr")).to_have_count(4)
    page.get_by_role("button", name=f"Answer row {rows[0]}", exact=True).press("Enter")
    expect(page.locator("#given")).to_contain_text("You answered cat")
    page.keyboard.press("2")
    expect(page.locator("#table")).to_be_visible()
    assert saved()[rows[0]] == "dog" and len(saved()) == 4
    with page.expect_download(timeout=600_000) as download:
        page.get_by_role("button", name="Corrected table").press("Enter")
    assert pl.read_csv(download.value.path())["best_label"][rows[3] - 1] == "<b>owl</b>"

    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert all(own.startswith((server.address, "blob:")) for own in page.requests) and not page.complaints
    server.kill()
    expect(page.get_by_role("alert").first).to_contain_text("The server has stopped")


def test_many_classes_are_searched_and_two_tabs_double_nothing(start, table, visit):
    labels = np.char.add("kind ", (np.arange(400) % 20).astype(str))
    table.select("weight", ann=labels, bo=labels).write_csv("t.csv")
    server = start("t.csv --label ann bo")
    one, other = visit(server), visit(server)
    expect(one.locator("#sources li")).to_have_count(2)
    rows = [press(page, *"kind 1", "ArrowDown", "Enter") for page in (one, other)]
    assert saved() == dict.fromkeys(rows, "kind 10") and len(pl.read_csv("a.csv")) == len(set(rows))


def test_numbers_are_typed(start, table, visit):
    page = visit(start("t.csv --label weight --task regression"))
    rows = [press(page, "-", "1", ".", "5", "Enter"), press(page, "Enter"), press(page, "?")]
    assert saved() == dict(zip(rows, ["-1.5", str(table["weight"][rows[1] - 1]), "unsure"], strict=True))
    page.keyboard.type("many\n")
    expect(page.locator("#problem")).to_contain_text("no number")
    with page.expect_download() as download:
        page.click("text=Corrected table")
    assert pl.read_csv(download.value.path())["best_label"][rows[0] - 1] == -1.5
    page.click("#to-table")
    expect(page.locator("#rows tr")).to_have_count(50)
    assert not page.complaints


def test_tags_are_ticked(start, table, visit):
    tags = pl.col("y") + pl.when(pl.col("weight") > 4).then(pl.lit(";heavy")).otherwise(pl.lit(""))
    (table := table.drop("truth").with_columns(y=tags)).write_csv("t.csv")
    page = visit(start("t.csv --label y --task multilabel"))
    row = press(page, "3", "Enter")
    assert set(saved()[row].split("; ")) == set(table["y"][row - 1].split(";")) ^ {"heavy"}
    page.keyboard.press("+")
    page.keyboard.type("stray")
    other = press(page, "Enter")
    assert "new: stray" in saved()[other]
    with page.expect_download() as download:
        page.click("text=Corrected table")
    assert "stray" in pl.read_csv(download.value.path())["best_label"][other - 1]
    page.click("#to-table")
    page.select_option("[name=best]", "stray")
    expect(page.locator("#rows tr")).to_have_count(1)
    assert not page.complaints
