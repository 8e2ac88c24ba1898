import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer

from steadfit.errors import InputError
from steadfit.pipeline.single_columns import leaking_columns
from steadfit.tables import Design, Encoder, Features
from steadfit.tables.amounts import as_numbers
from steadfit.tables.cells import Conventions
from steadfit.tables.dates import as_dates
from steadfit.tables.kinds import kind_of
from steadfit.tables.text import Vocabulary

N = 200
RNG = np.random.default_rng(0)
WORDS = ["good", "bad", "very", "café", "привет", "film", "not", "plot"]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", RNG.normal(size=N), "number"),
        ("x", RNG.integers(0, 5, N), "number"),
        ("x", 1_700_000_000 + 977 * np.arange(N), "number"),
        ("year", 1800 + np.arange(N), "number"),
        ("paid", RNG.permutation(N) * 7, "number"),
        ("x", [*map(str, range(0, 5 * N, 5)), *["unknown"] * N], "number"),
        ("x", [f"{value:.1f} kg" for value in RNG.random(N) * 99], "number"),
        ("x", [f"{row % 24}:{row % 60:02d}" for row in range(N)], "number"),
        ("x", [f"{1900 + row}-07" for row in range(N)], "date"),
        ("rank", RNG.permutation(N), "number"),
        ("order_no", RNG.permutation(N), "id"),
        ("house_no", RNG.integers(0, 50, N), "number"),
        ("x", [f"{7 * row:06d}" for row in range(N)], "id"),
        ("at", RNG.integers(10**18, 2**63, N), "number"),
        ("hash", RNG.integers(10**18, 2**63, N).astype(str), "id"),
        ("x", [RNG.bytes(8).hex() for _ in range(N)], "id"),
        ("customerId", RNG.permutation(N) * 7, "id"),
        ("store_id", RNG.integers(0, 9, N), "category"),
        ("zip", RNG.choice(["02134", "90210", "10001"], N), "category"),
        ("x", RNG.choice(["1", "2", "3", "5more"], N), "category"),
        ("x", RNG.choice(["New York City", "Rio de Janeiro"], N), "category"),
        ("x", [f"k{value}" for value in RNG.integers(0, N // 2, N)], "category"),
        ("x", [" ".join(RNG.choice(WORDS, 4)) for _ in range(N)], "text"),
        ("x", ["".join(RNG.choice(list("今天天气很好不错"), 9)) for _ in range(N)], "text"),
        ("x", [f"2024-03-{1 + row % 28:02d} 10:30" for row in range(N)], "date"),
        ("x", ["", "NA"] * N, "empty"),
        ("x", [[1.0, 2.0]] * N, "vector"),
        ("x", [{"a": 1}] * N, "nested"),
        ("x", [str(row.tolist()) for row in RNG.normal(size=(N, 4))], "vector"),
        ("x", [str(row) for row in RNG.normal(size=(N, 30))], "vector"),
        ("x", RNG.choice(["[0, 10]", "[10, 20]"], N), "category"),
        ("x", [f"https://site{row}.example/news/{row}" for row in range(N)], "text"),
        ("x", [f"/photos/cat/{row}.jpg" for row in range(N)], "id"),
        ("x", [f"Room {row % 9}" for row in range(N)], "category"),
        ("x", [f"{row % 30}{'ABCK'[row % 4]}" for row in range(N)], "category"),
        ("x", RNG.choice(["18-25", "26-35", "10-20"], N), "category"),
        ("x", RNG.choice(["09:00-12:00", "13:00-17:00"], N), "category"),
        ("x", RNG.choice(["May", "June", "Monday 10"], N), "category"),
        ("x", [f"1.{row % 9}.{row % 7}" for row in range(N)], "category"),
        ("x", [f"2.{1 + row % 9}.{9 + row % 19}" for row in range(N)], "category"),
        ("app_version", [f"2.{1 + row % 9}.{10 + row % 7}" for row in range(N)], "category"),
        ("x", [f"2.{1 + row % 9}.{10 + row % 7}" for row in range(N)], "date"),
        ("price", [Decimal(row) for row in range(N)], "number"),
        ("order_date", 45_000 + RNG.integers(0, 900, N), "date"),
        ("created_at", 1_700_000_000_000 + 977_000 * np.arange(N), "date"),
        ("revenue_to_date", 45_000 + RNG.integers(0, 900, N), "number"),
        ("x", RNG.choice(["< 1 year", "10+ years", *(f"{n} years" for n in range(1, 20))], N), "category"),
        ("x", [[1.0, 2.0], []] * N, "vector"),
        ("salary", 45_000 + RNG.integers(0, 900, N), "number"),
    ],
)
def test_columns_are_typed_by_what_they_hold(name, values, kind):
    assert kind_of(pl.Series(name, values)) == kind


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "1,000", " 7 ", "1e-3"], [1234.5, 1000, 7, 0.001]),
        (["1.234,5", "1.000", "1\u00a0234,5", "0,125"], [1234.5, 1000, 1234.5, 0.125]),
        (["$5", "(2.5)", "3-", "−4", "5%", "１２"], [5, -2.5, -3, -4, 0.05, 12]),
        (["TRUE", "false", "1", "0:30"], [1, 0, 1, 1800]),
        (["USD 5", "-$5", "$-5", "$(5)", "5 USD", "US$5"], [5, -5, -5, -5, 5, 5]),
        (["CHF 1'200.50", "CHF 3.-", "1,23,456.5", ".5"], [1200.5, 3, 123_456.5, 0.5]),
        (["R$ 1.234,50", "R$ 5,-", "R$ 2,5k", "R$ 1M"], [1234.5, 5, 2500, 1e6]),
        (
            ["09:00:00+00", "9 PM", "12:30 a.m.", "9h30", "1 day, 0:00:01.5"],
            [32400, 75600, 1800, 34200, 86401.5],
        ),
        (["4:05", "45:10", "1:02:03", None], [245, 2710, 3723, None]),
        (["9:30", "23:15", "1:02:03"], [34_200, 83_700, 3723]),
        (["1 day", "2 days", "3days"], [1, 2, 3]),
        (["1.5", "n/a", "?", "", None], [1.5, None, None, None, None]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, numbers):
    assert as_numbers(pl.Series("count", cells)).to_list() == numbers


@pytest.mark.parametrize(
    "cell",
    [
        *[
            "2024-01-31",
            "31/01/2024",
            "1/31/2024",
            "31.01.24",
            "31 Jan 2024",
            "January 31, 2024",
            "2024/1/31",
        ],
        *["Wed, 31st January 2024", "31JAN2024", "31-Jan-24", "31. Januar 2024", "31 de enero de 2024"],
        *["2024年1月31日", "31. 1. 2024", "Wednesday, 31/01/2024"],
    ],
)
@pytest.mark.parametrize(
    ("time", "hour"),
    [
        ("", 0),
        (" 14:00", 14),
        (" 2:00:00 PM", 14),
        ("T14:00:00.0Z", 14),
        (" 14:00:00+00", 14),
        (", 2pm", 14),
        (" at 14:00 CET", 14),
        (" 14:00:00 -0500", 14),
    ],
)
def test_dates_are_read_as_people_write_them(cell, time, hour):
    assert as_dates(pl.Series([cell + time]), None).to_list() == [datetime.datetime(2024, 1, 31, hour)]


def test_a_date_column_may_hold_serial_numbers():
    assert (
        as_dates(pl.Series([45322, 20240131, 1706659200, 1706659200000])).to_list()
        == [datetime.datetime(2024, 1, 31)] * 4
    )


def test_ambiguous_cells_are_named_and_an_option_settles_them():
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        as_numbers(pl.Series(["1,234"]))
    with pytest.raises(InputError, match=r"'01/02/2024'.*--dates"):
        as_dates(pl.Series(["01/02/2024"]), None)
    assert as_numbers(pl.Series(["$60,829"]))[0] == 60829
    assert as_numbers(pl.Series(["1,234"]), Conventions(decimal="comma"))[0] == 1.234
    assert as_dates(pl.Series(["01/02/2024"]), "day-first")[0].month == 2


def test_the_training_table_settles_the_order_of_day_and_month():
    encoder = Encoder.fit(pl.DataFrame({"when": ["13/02/2024", "01/03/2024"]}))
    features = encoder.transform(pl.DataFrame({"when": ["01/02/2024"]}))
    assert dict(zip(encoder.feature_names(), features.numbers[0], strict=True))["when: month"] == 2


def test_a_stray_cell_is_reported_and_a_column_of_them_is_refused():
    with pytest.warns(UserWarning, match="about 3"):
        assert as_numbers(pl.Series(["1", "2", "about 3"])).to_list() == [1, 2, None]
    with pytest.raises(InputError, match="should hold numbers"):
        as_numbers(pl.Series(["red", "green", "blue"]))


def test_text_weights_equal_scikit_learns():
    texts = [" ".join(RNG.choice([*WORDS, f"rare{row}"], RNG.integers(0, 9))).title() for row in range(N)]
    vocabulary = Vocabulary.fit(pl.Series(texts[:150]))
    reference = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2).fit(texts[:150])
    assert set(vocabulary.terms()) == set(reference.vocabulary_)
    expected = reference.transform(texts)[:, [reference.vocabulary_[term] for term in vocabulary.terms()]]
    np.testing.assert_allclose(
        vocabulary.transform(pl.Series(texts)).toarray(), expected.toarray(), atol=1e-6
    )


def test_text_with_no_known_word_is_a_row_of_zeros():
    vocabulary = Vocabulary.fit(pl.Series(["天气很好", "天气不好"]))
    assert "天 气" in vocabulary.terms()
    assert vocabulary.transform(pl.Series([None, "", "other"])).nnz == 0


def test_pandas_and_polars_give_the_same_features():
    columns = {
        "count": [1, None, 3, 3],
        "flag": [True, None, False, True],
        "colour": ["red", None, "Red ", "blue"],
        "day": [datetime.datetime(2024, 1, day) for day in (1, 2, 3, 4)],
        "note": ["a good film", "a bad film", None, "not a film"],
    }
    frames = [pl.DataFrame(columns), pd.DataFrame(columns), pd.DataFrame(columns).convert_dtypes()]
    first, *others = (Encoder.fit(frame).transform(frame).for_trees().toarray() for frame in frames)
    assert first.shape[1] > 8
    for other in others:
        np.testing.assert_array_equal(first, other)


def test_the_bookkeeping_of_an_export_is_left_out():
    table = pl.DataFrame({name: RNG.random(N) for name in ["x", "lead_time", "annotation_id", "_dlt_load"]})
    assert Encoder.fit(table).used == ["x"]
    assert Encoder.fit(table.drop("annotation_id")).used == ["x", "lead_time"]


@pytest.mark.filterwarnings("ignore:Column 'c' has values")
def test_the_design_matrix_imputes_marks_gaps_and_ignores_unseen_levels():
    encoder = Encoder.fit(table := pl.DataFrame({"x": [1.0, None, 5.0], "c": ["a", "b", "b"]}))
    design = Design.fit(encoder.transform(table), standardise=True)
    new = encoder.transform(pl.DataFrame({"extra": [0, 0], "c": ["A", "new"], "x": [None, 7]}))
    assert encoder.feature_names(design.gaps) == ["x", "x is missing", "c = b", "c = a"]
    assert encoder.sources(design.gaps).tolist() == ["x", "x", "c", "c"]
    np.testing.assert_array_equal(design.matrix(new), [[0, 1, 0, 1], [2, 0, 0, 0]])


def test_many_levels_make_a_sparse_matrix():
    table = pl.DataFrame({"shop": [f"s{row % 1000}" for row in range(3000)]})
    features = Encoder.fit(table).transform(table)
    matrix = Design.fit(features).matrix(features)
    assert sp.issparse(matrix)
    assert (matrix.shape, matrix.nnz) == ((3000, 1000), 3000)


def test_arrays_pass_through_without_a_copy_or_polars():
    X = RNG.normal(size=(5, 3))
    features = Features.of(X)
    assert features.for_trees() is X
    assert Design.fit(features).matrix(features) is X
    script = "import sys, steadfit.estimators.base; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_only_columns_that_give_the_label_away_are_pointed_out():
    y = np.sort(RNG.integers(0, 3, 600))
    table = pl.DataFrame(
        {
            "code": [f"c{label}" for label in y],
            "refund": y + RNG.random(600) / 2,
            "old_label": np.where(RNG.random(600) < 0.3, 0, y),
            "useful": y + RNG.normal(size=600) / 2,
            "constant": np.ones(600),
        }
    )
    found = leaking_columns(Encoder.fit(table).transform(table), y, y >= 0, "label", continuous=False)
    assert set(found) == {"code", "refund", "old_label"}
