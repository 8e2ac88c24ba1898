import io
import json
import signal
import urllib.request
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit

import polars as pl
import pytest
from PIL import Image

import steadfit
from steadfit.cli import main

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(address, body=None, **headers):
    with DIRECT.open(
        urllib.request.Request(address, body and json.dumps(body).encode(), headers)
    ) as response:
        content = response.read()
    return json.loads(content) if "json" in response.headers["content-type"] else content


def answer(server, table, count):
    page, rows = fetch(f"{server.address}next"), []
    for _ in range(count):
        rows.append(row := page["card"]["row"])
        page = fetch(f"{server.address}answer", {"row": row, "label": table["truth"][row]})
    return rows


def test_answers_outlive_a_kill_and_mix_with_a_spreadsheet(start, table, capsys):
    rows = answer(server := start(), table, 30)
    assert "Another steadfit review" in start().communicate()[1]
    fetch(f"{server.address}answer", {"row": rows[0], "label": table["truth"][rows[0]]})
    server.kill()
    server.wait()
    assert sorted(pl.read_csv("a.csv")["row"] - 1) == sorted(set(rows)) and len(set(rows)) == 30

    fit = ["fit", "t.csv", "--label", "y", "--json", "--verified", "a.csv"]
    assert main([*fit, "--review", "r.csv", "--top", "5", "--audit", "5"]) == 0
    assert json.loads(capsys.readouterr().out)["audited"] > 3
    sheet = pl.read_csv("r.csv")
    sheet.with_columns(answer=table["truth"][sheet["row"] - 1]).write_csv("r.csv")
    server = start("t.csv --label y --verified r.csv")
    assert not set(answer(server, table, 20)) & {*rows, *(sheet["row"] - 1)}
    fetch(f"{server.address}answer", {"row": sheet["row"][0] - 1, "label": "bird", "typed": True})
    server.send_signal(signal.SIGINT)
    assert "60 answers" in server.communicate()[1] and server.returncode == 0
    assert main([*fit, "r.csv", "-o", "m"]) == 0
    model = steadfit.load("m")
    assert len(model.answers_) == 60 and model.labels_[sheet["row"][0] - 1] == "bird"


def test_downloads_know_the_last_answer_and_an_edit_of_the_file(start, table):
    rows = answer(server := start(), table, 10)
    pl.read_csv("a.csv").head(8).with_columns(remark=pl.lit("mine")).write_csv("a.csv")
    fetch(f"{server.address}answer", {"row": rows[9], "label": "cat"})
    assert pl.read_csv("a.csv")["remark"].to_list() == ["mine"] * 8 + [None]
    corrected = pl.read_csv(fetch(f"{server.address}download/corrected.csv"))
    assert len(corrected.filter(basis="verified")) == 9 and corrected["best_label"][rows[9]] == "cat"
    Path("m").write_bytes(fetch(f"{server.address}download/model.steadfit"))
    assert steadfit.load("m").score(table, table["truth"]) > 0.95
    assert b"Label quality of t.csv" in fetch(f"{server.address}download/report.html")
    page = fetch(f"{server.address}rows?show=suspect&given=cat&best=dog")
    assert page["total"] > 10 and (table["truth"][[own["row"] for own in page["rows"]]] == "dog").mean() > 0.9


def test_only_the_printed_address_gets_in_and_only_the_tables_images_get_out(start, table):
    Image.new("RGB", (20, 10)).save("0.png")
    Path("1.png").write_text("a secret, in a file that is no image")
    table.drop("truth").with_columns(photo=pl.format("{}.png", pl.int_range(400))).write_csv("t.csv")
    address = start().address
    parts = urlsplit(address)
    assert parts.hostname == "127.0.0.1" and len(parts.path) > 30
    assert Image.open(io.BytesIO(fetch(f"{address}image/0/0"))).size == (20, 10)
    refused = [
        (403, f"http://{parts.netloc}/next", None, {}),
        (403, f"{address[:-2]}/next", None, {}),
        (403, f"{address}next", None, {"Host": "pages.example"}),
        (403, f"{address}answer", {"row": 0, "label": "cat"}, {"Origin": "http://pages.example"}),
        (422, f"{address}answer", {"row": 0, "label": "owl"}, {}),
        (404, f"{address}answer", {"row": 400, "label": "cat"}, {}),
        (400, f"{address}answer", {"label": "cat"}, {}),
        (422, f"{address}image/1/0", None, {}),
        (404, f"{address}image/0/1", None, {}),
        (404, f"{address}t.csv", None, {}),
        (404, f"{address}download/t.csv", None, {}),
    ]
    for code, target, body, headers in refused:
        with pytest.raises(HTTPError, match=str(code)):
            fetch(target, body, **headers)
    assert not Path("a.csv").exists()


def test_the_table_is_never_taken_for_the_answers(table, capsys):
    assert main(["review", "t.csv", "--label", "y", "--answers", "t.csv"]) == 1
    assert "is an input" in capsys.readouterr().err


def test_a_spreadsheets_own_line_takes_the_answer(start, table):
    assert main(["fit", "t.csv", "--label", "y", "--review", "a.csv", "--top", "5", "--audit", "5"]) == 0
    (sheet := pl.read_csv("a.csv")).with_columns(remark=pl.lit("mine")).write_csv("a.csv", separator=";")
    address, row = start().address, sheet["row"][3] - 1
    for label in ("dog", None):
        fetch(f"{address}answer", {"row": row, "label": label})
        lines = pl.read_csv("a.csv", separator=";")
        assert (
            lines["answer"].to_list() == [None] * 3 + [label] + [None] * 6 and lines["remark"].count() == 10
        )
