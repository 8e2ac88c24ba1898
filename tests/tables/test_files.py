import bz2
import contextlib
import csv
import datetime
import gzip
import io
import json
import lzma
import os
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from steadfit.atomic import replacing
from steadfit.errors import InputError
from steadfit.tables.amounts import Notation, as_numbers
from steadfit.tables.files import source as source_module
from steadfit.tables.files.dataset import read_dataset
from steadfit.tables.files.libsvm import read_whole_libsvm
from steadfit.tables.files.source import Source
from steadfit.tables.files.table import Table
from steadfit.tables.files.write import write_table
from steadfit.tables.limits import MAX_CELL_CHARACTERS, MAX_CLASSES, MAX_COLUMNS
from steadfit.tables.roles import Roles

HEADER = ["id", "price", "city", "joined", "label"]
ROWS = [
    [
        f"{3 * row:05d}",
        "" if row == 4 else 1000.25 + 37 * row,
        ["Zürich", "São Paulo", "Paris, Texas"][row % 3],
        f"2024-03-{1 + row % 28:02d}",
        ["gelöscht", "NA"][row % 2],
    ]
    for row in range(40)
]


def delimited(rows=(HEADER, *ROWS), **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets, top=0, left=0):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for place, row in enumerate(rows):
                sheet.write_row(top + place, left, row)
    return content.getvalue()


def records():
    return [{name: cell for name, cell in zip(HEADER, row, strict=True) if cell != ""} for row in ROWS]


def parquet():
    pl.DataFrame(records()).write_parquet(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture
def opened(tmp_path):
    with contextlib.ExitStack() as stack:

        def open_(content):
            path = tmp_path / f"table {len(list(tmp_path.iterdir()))} [copy]"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            return stack.enter_context(Source(path))

        yield open_


@pytest.fixture
def read(opened):
    return lambda content, label="label", task="classification", **options: read_dataset(
        opened(content), Roles(label, task=task), **options
    )


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(source_module, "_BLOCK", 700)


SEMICOLONS = delimited(delimiter=";")
FORMS = {
    "semicolons": SEMICOLONS,
    "tabs": delimited(delimiter="\t"),
    "bars": delimited(delimiter="|"),
    "all quoted": delimited(quoting=csv.QUOTE_ALL),
    "decimal commas": SEMICOLONS.replace(".25", ",25"),
    "thousands points": SEMICOLONS.replace(".25", ",25").replace(";1", ";1."),
    "title": "Labels, second quarter\n\n" + delimited(),
    "padded title": "Report;;;;\nlabel;status;;;\n;;;;\n" + SEMICOLONS,
    "empty rows": delimited([HEADER, *ROWS[:5], [], [" "], [""] * 5, *ROWS[5:], [], [""] * 5]),
    "repeated header": delimited([HEADER, *ROWS[:5], HEADER, *ROWS[5:]]),
    "trailing separator": delimited(lineterminator=",\n"),
    "spaces after separators": SEMICOLONS.replace(";", "; "),
    "BOM": delimited().encode("utf-8-sig"),
    "UTF-16": delimited(delimiter="\t").encode("utf-16"),
    "Windows-1252": delimited().encode("cp1252"),
    "CRLF": delimited(lineterminator="\r\n"),
    "CR": delimited(lineterminator="\r"),
    "gzip": gzip.compress(delimited().encode()),
    "bzip2": bz2.compress(delimited().encode()),
    "xz": lzma.compress(delimited().encode()),
    "Feather": pl.DataFrame(records()).write_ipc(None).getvalue(),
    "Parquet": parquet(),
    "JSON Lines": "\n".join(map(json.dumps, records())),
    "JSON array": json.dumps(records(), indent=2),
    "xlsx": workbook([HEADER, *ROWS]),
    "xlsx with notes and a title": workbook([["Notes"]], [], [["Title"], [], HEADER, *ROWS], top=2, left=1),
}


@pytest.mark.filterwarnings("ignore:.*read as Windows-1252")
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_file_reads_as_the_clean_one(read, form):
    clean, other = read(delimited()), read(FORMS[form])
    assert clean.features.numbers[1, 0] == 1037.25
    np.testing.assert_array_equal(other.features.for_trees(), clean.features.for_trees())
    assert other.features.encoder.categories == clean.features.encoder.categories
    assert other.y.tolist() == [row[4] for row in ROWS]
    assert [id_.strip() for id_ in other.ids] == [row[0] for row in ROWS]
    assert other.n_rows == len(ROWS)


@pytest.mark.parametrize("form", ["decimal commas", "thousands points", "UTF-16", "gzip", "JSON Lines"])
def test_reading_in_batches_changes_nothing(read, form, request):
    whole = read(FORMS[form])
    request.getfixturevalue("small_blocks")
    np.testing.assert_array_equal(read(FORMS[form]).features.for_trees(), whole.features.for_trees())


def test_a_fraction_after_30000_integers_is_kept(read, monkeypatch):
    monkeypatch.setattr(source_module, "_BLOCK", 50_000)
    data = read("x,label\n" + "".join(f"{row % 7},{row % 2}\n" for row in range(30_000)) + "2.5,1\n")
    assert data.features.numbers[-1, 0] == 2.5


def test_an_accent_that_first_comes_late_still_tells_the_encoding(read):
    assert (
        read(("x,label\n" + "1,no\n" * 100_000 + "2,años después\n").encode("cp1252")).y[-1] == "años después"
    )


def test_spellings_of_a_label_are_one_class_and_blanks_are_set_aside(read):
    data = read("x,label\n1,None\n2,NA\n3,Cat\n4, cat \n5,Cat\n6,\n7,  \n")
    assert data.y.tolist() == ["None", "NA", "Cat", "Cat", "Cat"]
    assert (data.spelled.merged, data.n_rows) == ([["Cat", " cat "]], 7)


@pytest.mark.parametrize(("labels", "classes"), [("10 2 2.0 2", [2, 10]), ("01 02", ["01", "02"])])
def test_labels_stay_numbers_or_text_as_written(read, labels, classes):
    assert read("x,label\n" + "".join(f"1,{label}\n" for label in labels.split())).classes.tolist() == classes


def test_long_ids_are_kept_exactly_and_are_no_feature(read):
    ids = [str(9_223_372_036_854_775_000 + 41 * row) for row in range(40)]
    data = read("ref,x,label\n" + "".join(f"{id_},{row % 3},{row % 2}\n" for row, id_ in enumerate(ids)))
    assert (data.ids.to_list(), data.features.encoder.used) == (ids, ["x"])


def test_a_lone_column_needs_no_quotes_around_its_commas(opened):
    table = Table(opened("Export, March\n\ntext\nwell, yes\nno; never, ever\n"), ["text"])
    assert table.whole().to_dict(as_series=False) == {"text": ["well, yes", "no; never, ever"]}


def test_a_footnote_is_left_out_and_a_short_row_is_pointed_out(read):
    with pytest.warns(UserWarning, match="Line 42 .* not a row"):
        assert read(delimited() + "Source: the archive\n").n_rows == 40
    with pytest.warns(UserWarning, match="Line 42 .* stops short"):
        assert read(delimited() + "00999,12\n").n_rows == 41


def test_a_row_of_totals_is_not_data(read):
    with pytest.warns(UserWarning, match="Line 42 .* totals"):
        data = read(delimited([HEADER, *ROWS, ["Total", 1e6, "", "", ""]]), "price", task="regression")
    assert data.y.max() < 3000


def test_libsvm_columns_keep_their_index(opened):
    labels, X = read_whole_libsvm(opened("# note\n+1 3:0.5 1:2\n\n-1\n-1 qid:4 2:1e2 # note\n"))
    assert labels.to_list() == ["+1", "-1", "-1"]
    np.testing.assert_array_equal(X.toarray(), [[0, 2, 0, 0.5], [0, 0, 0, 0], [0, 0, 100, 0]])
    np.testing.assert_array_equal(read_whole_libsvm(opened("1 0:7 9:1\n"), 3)[1].toarray(), [[7, 0, 0]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,label\n", "no rows"),
        ("x,lable\n1,a\n", "Did you mean 'lable'"),
        ("x,label\n1,a\n2,A\n", "only one class"),
        ("x,label,label\n1,a,b\n", "Two columns are named 'label'"),
        ("x,label\n1,a\n2,b,c\n", "Line 3 .* more cells"),
        ('x,label\n1,a\n"2,b\n3,c\n', "Line 3 .* quote"),
        ("x,label\n1,a\ninf,b\n" + "2,a\n" * 99, "'x' holds infinity"),
        ('{"x": 1, "label": 0}\n{"x": 2,}\n', "Line 2 .* not valid JSON"),
        ("1 1:2\n0 2:1 2:3\n", "Line 2 .* index 2 twice"),
        ('{"x": 1}\n{"x": ' + "[" * 9999 + "]" * 9999 + "}", "Line 2 .* nested deeper"),
        ('[{"x": ' + "[" * 9999 + "]" * 9999 + "}]", "nested deeper"),
        ("".join(f'{{"k{row}": 1}}\n' for row in range(MAX_COLUMNS + 1)), "limit is 100,000"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "image/png"),
        ('{"x": 1, "label": ["a", "b"]}', "multi-label"),
        ("1 1:2\n0 2:x\n", "Line 2 .* '2:x'"),
        ("1 1:2\n0 99999999999:1\n", "index from 0 to"),
        (gzip.compress(delimited().encode(), mtime=0)[:-30], "cut short"),
        (parquet()[:-30], "cut short"),
        (workbook([HEADER])[:-30], "not a workbook"),
        ("x,label\n" + "".join(f"1,{row}.5\n" for row in range(99)), "--task regression"),
        ("x,label\n" + "".join(f"1,c{row // 3}\n" for row in range(3 * MAX_CLASSES + 1)), "limit is 5,000"),
        ("label" + ",x" * MAX_COLUMNS + "\n", "limit is 100,000"),
        ("x,label\n" + "w" * MAX_CELL_CHARACTERS + "w,a\n", "Line 2 .* limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_file_gets_an_error_that_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("seed", range(12))
def test_any_cells_survive_writing_and_reading(opened, small_blocks, seed):
    rng = np.random.default_rng(seed)
    pieces = ["a", "é", "語", ",", ";", '"', "\n", "\t", "b c", "'", "1", "\\"]
    rows = [
        [f"r{row}", *("x" + "".join(rng.choice(pieces, rng.integers(5))) for _ in "ab")] for row in range(150)
    ]
    text = delimited([["key", "one", "two"], *rows], delimiter=",;\t"[seed % 3])
    assert Table(opened(text), ["key"]).whole().rows() == list(map(tuple, rows))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("form", ["semicolons", "UTF-16", "gzip", "Parquet", "JSON Lines", "xlsx"])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(read, form):
    rng = np.random.default_rng(0)
    content = np.frombuffer(FORMS[form].encode() if isinstance(FORMS[form], str) else FORMS[form], np.uint8)
    for trial in range(12):
        damaged = content[: rng.integers(len(content))] if trial % 3 == 0 else content.copy()
        damaged = np.where(rng.random(len(damaged)) < 0.001, rng.integers(256), damaged).astype(np.uint8)
        with contextlib.suppress(InputError):
            data = read(damaged.tobytes())
            assert len(data.features) == len(data.y) <= len(ROWS) + 2


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "parquet", "xlsx", "jsonl"])
def test_what_is_written_in_batches_reads_back(tmp_path, suffix):
    frame = pl.DataFrame({"id": ["007", "1234567890123456789", "-5"], "word": ["é", "a,b", "c\nd"]})
    write_table(frame.iter_slices(2), path := tmp_path / f"out.{suffix}")
    with Source(path) as source:
        assert Table(source, ["id"]).whole().equals(frame)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_write_that_fails_leaves_the_old_file(tmp_path, suffix):
    def batches():
        yield pl.DataFrame({"x": [1]})
        raise InputError("a bad row")

    (path := tmp_path / f"out.{suffix}").write_text("old")
    with pytest.raises(InputError, match="a bad row"):
        write_table(batches(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
@pytest.mark.parametrize(
    ("mishap", "code"),
    [
        ("os.kill(os.getpid(), 9)", -signal.SIGKILL),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))", 1),
    ],
    ids=["kill", "full disk"],
)
def test_a_kill_or_a_full_disk_leaves_the_old_file(tmp_path, mishap, code):
    (path := tmp_path / "model").write_text("old")
    script = (
        "import os, resource, sys; from steadfit.atomic import replacing\n"
        f"with replacing(sys.argv[1]) as file: "
        f"file.write(b'new'); file.flush(); {mishap}; file.write(bytes(999))"
    )
    assert subprocess.run([sys.executable, "-c", script, path], capture_output=True).returncode == code
    assert path.read_text() == "old"


def test_replacing_keeps_a_link_and_the_permissions(tmp_path):
    (target := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_workbook_keeps_long_ids_and_the_cells_after_a_long_text(tmp_path):
    written = pl.DataFrame({"id": [1234567890123456789], "note": ["w" * 40_000], "count": [7]})
    write_table([written], path := tmp_path / "out.xlsx")
    assert CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()[1] == [
        "1234567890123456789",
        "w" * 32_767,
        7,
    ]


def test_a_first_cell_that_looks_like_compressed_data_is_text(read):
    assert read("label,x\nx^2,1.5\nother,2.5\n").y.tolist() == ["x^2", "other"]


def test_a_few_accents_among_many_numbers_tell_the_encoding(read):
    numbers, cities = np.random.default_rng(0).random((100, 30)).round(4), ["São Paulo", "Málaga"] * 50
    text = pl.DataFrame(numbers).with_columns(label=pl.Series(cities)).write_csv()
    assert read(text.encode("cp1252")).y.tolist() == cities


def test_unquoted_tabs_keep_every_row_whatever_their_quotes(opened):
    texts = ["plain"] * 150 + [
        '"opens',
        "between",
        'closes"',
        '"great" film',
        '5" disk',
        '"never closed',
        "last",
    ]
    table = Table(opened("y\ttext\n" + "".join(f"1\t{text}\n" for text in texts) + '1\t"two\nlines"'), ["y"])
    assert table.whole()["text"].to_list() == [*texts, "two\nlines"]


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        (r'"a \""b\"", c"', r"a \"b\", c"),
        (r'"a \"b\", c"', 'a "b", c'),
        (r"a\, b", "a, b"),
        ('"C:\\"', "C:\\"),
    ],
)
def test_a_backslash_is_an_escape_only_where_the_row_needs_one(opened, written, cell):
    assert (
        Table(opened(f"text,y\n{written},1\n" + f"{written},2\n"), ["y"]).whole()["text"].to_list()
        == [cell] * 2
    )


def test_quotes_that_swallow_rows_of_a_csv_are_pointed_out(opened):
    with pytest.warns(UserWarning, match="lines 2 to 5"):
        Table(opened('y,text\n1,"a\n0,b\n1,c\n0,d"\n'), ["y"])


@pytest.mark.parametrize("text", ["España,90", "France,£5", "Tromsø,½", "café,€5"])
def test_short_windows_text_is_read_and_the_guess_is_told(opened, text):
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert Table(opened(f"a,b\n{text}\n".encode("cp1252")), []).whole(["b"]).row(0) == tuple(
            text.split(",")
        )


def test_a_csv_may_start_as_another_format_does(read):
    for name in ("PAR1", "BZh1", "ARROW1"):
        assert read(f"{name},label\n1,a\n2,b\n").features.encoder.used == [name]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_untidy_workbook_reads_as_its_csv(read):
    header = ["dose", "price", "starts", "label"]
    rows = [
        [[1e-11, 2.081, 3][row % 3], f"{row},5", datetime.time(row % 24, 30), [1, 2, "None"][row % 3]]
        for row in range(60)
    ]
    rows[5][0], rows[6][0] = "pending", "#DIV/0!"
    with xlsxwriter.Workbook(content := io.BytesIO(), {"default_date_format": "hh:mm"}) as book:
        old, sheet, notes = (book.add_worksheet() for _ in range(3))
        sheet.activate()
        old.hide()
        old.write_row(0, 0, header)
        old.write_row(1, 0, [1, 1, 1, "old"])
        for place, row in enumerate([header, *rows]):
            sheet.write_row(2 + place, 1, row)
        sheet.write_formula(9, 1, "=1/0", None, "#DIV/0!")
        for page, cell in [
            (sheet, "A1"),
            (sheet, "Z9"),
            (sheet, "E5000"),
            (notes, "A1"),
            (notes, "XFD1048576"),
        ]:
            page.write(cell, "stray")
    data = read(content.getvalue())
    clean = read(delimited([header, *rows], delimiter=";").replace(",5", ".5"))
    assert data.features.numbers[:3, 0].tolist() == [1e-11, 2.081, 3]
    np.testing.assert_array_equal(data.features.numbers, clean.features.numbers)
    assert data.y.tolist() == clean.y.tolist() == ["1", "2", "None"] * 20


def test_a_folder_of_parquet_parts_keeps_its_columns_and_types(tmp_path):
    table = pa.table(
        {
            "region": ["north", "são paulo"],
            "label": pa.array([b"cat", b"dog"]),
            "seen": pa.array([0, 0], pa.timestamp("us", "+05:30")),
            "embedding": pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2)),
        }
    )
    pq.write_to_dataset(table, tmp_path, partition_cols=["region"])
    (tmp_path / "_metadata").write_text("notes")
    for path in (tmp_path, tmp_path / "*" / "*.parquet"):
        with Source(path) as source:
            data = read_dataset(source, Roles("label"))
        assert data.y.tolist() == ["cat", "dog"]
        assert data.features.encoder.categories[0].levels == ["north", "são paulo"]
        assert data.features.numbers[0, -3:].tolist() == [5.5, 1, 0]


def test_json_values_do_not_depend_on_their_neighbours(opened):
    table = Table(opened('{"x": 2.125, "flag": true}\n{"X": "", "flag": 0}\n{"X": 5}'), [])
    assert as_numbers(table.first["x"], notation=Notation("comma")).to_list() == [2.125, None, 5]
    assert as_numbers(table.first["flag"]).to_list() == [1, 0, None]


def test_only_numbers_tell_the_decimal_mark(read):
    rows = "".join(f'"{997 * row:,}",192.168.100.{100 + row},{row % 2}\n' for row in range(1, 50))
    assert read("x,ip,label\n" + rows).features.numbers[1, 0] == 1994


def test_a_sheet_ends_before_its_totals_and_notes_and_its_twin_is_named(read):
    rows = [HEADER, *ROWS, ["Total", 1e6], [], ["Source: the archive"]]
    with pytest.warns(UserWarning) as heard:
        assert read(workbook(rows, rows)).n_rows == len(ROWS)
    assert any("not 'Sheet2'" in str(each.message) for each in heard)


@pytest.mark.parametrize("last", ["one line", '"two\nlines"'])
def test_leading_spaces_are_kept_whatever_the_other_rows_hold(opened, last):
    table = Table(opened(f"label,text\n a,  indented\nb,{last}\n"), ["label"])
    assert table.whole().row(0) == (" a", "  indented")


def test_a_quote_may_follow_a_space(opened):
    table = Table(opened('label, text\na, "x, y"\nb, "c:\\new"\nc, "two\nlines,"\nd, "z"\n'), ["label"])
    assert table.whole()["text"].to_list() == ["x, y", "c:\\new", "two\nlines,", "z"]
