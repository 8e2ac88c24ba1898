"""A row's prediction depends on the row alone."""

import datetime
import json
import warnings
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import steadfit
from steadfit import BoostingClassifier, LinearClassifier, RobustClassifier
from steadfit.cli import main
from steadfit.errors import InputError
from steadfit.tables import Encoder
from steadfit.tables.cells import Conventions

N, NEW = 160, 12
WORDS = ["good", "bad", "very", "café", "film", "not", "plot", "slow"]
LEARNERS = [
    lambda: LinearClassifier(alpha=0.01),
    lambda: RobustClassifier(random_state=0),
    lambda: BoostingClassifier(n_rounds=40),
]


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def draw(seed):
    """A table of values, the same as people would write it, and labels that depend on every column."""
    rng, n = np.random.default_rng(seed), N + NEW
    start = datetime.datetime(2023, 1, 1)
    values = {
        "price": [int(x) if rng.random() < 0.6 else round(x, 2) for x in (rng.random(n) * 5000).tolist()],
        "mass": rng.uniform(0.5, 9, n).round(3).tolist(),
        "share": (rng.integers(1, 99, n) / 100).tolist(),
        "sold": [start + datetime.timedelta(minutes=int(m)) for m in rng.integers(0, 500_000, n)],
        "opens": [datetime.time(int(m) // 60, int(m) % 60) for m in rng.integers(0, 1440, n)],
        "member": (rng.random(n) < 0.5).tolist(),
        "city": rng.choice(["Zürich", "São Paulo", "Oslo"], n).tolist(),
        "zip": rng.choice(["02134", "00901", "90210"], n).tolist(),
        "note": [" ".join(rng.choice(WORDS, 4)) for _ in range(n)],
        "embedding": rng.normal(size=(n, 3)).round(4).tolist(),
    }
    number, day = [german, "{:,}".format][seed % 2], ["%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"][seed % 3]
    forms = {
        "price": lambda x: f"€{number(x)}",
        "mass": lambda x: f"{number(x)} kg",
        "share": lambda x: f"{round(100 * x)}%",
        "sold": lambda x: x.strftime(f"{day} %I:%M %p"),
    }
    for name in values:
        values[name] = [None if rng.random() < 0.08 else value for value in values[name]]
        values[name][-2] = None
    written = {
        name: [None if value is None else forms.get(name, str)(value) for value in column]
        for name, column in values.items()
    }
    typed = pl.DataFrame(values, strict=False)
    features = Encoder.fit(typed).transform(typed).for_trees().toarray()
    scores = np.nan_to_num((features - np.nanmean(features, 0)) / np.nanstd(features, 0))[:, :16]
    return typed, pl.DataFrame(written), np.where(scores @ rng.normal(size=16) > 0, "yes", "no")


def write_workbook(table, path):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate([table.columns, *table.rows()]):
            sheet.write_row(place, 0, [str(cell) if isinstance(cell, list) else cell for cell in row])


def flat(table):
    vectors = [None if cell is None else str(cell) for cell in table["embedding"].to_list()]
    return table.with_columns(embedding=pl.Series(vectors, dtype=pl.String))


def write_json_lines(table, path):
    rows = ({name: cell for name, cell in row.items() if cell is not None} for row in table.to_dicts())
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))


WRITERS = {
    "csv": lambda table, path: flat(table).write_csv(path),
    "csv, semicolons": lambda table, path: flat(table).write_csv(path, separator=";"),
    "xlsx": write_workbook,
    "parquet": pl.DataFrame.write_parquet,
    "feather": pl.DataFrame.write_ipc,
    "jsonl": write_json_lines,
}


@pytest.mark.filterwarnings("ignore:Rows of .* have no key")
@pytest.mark.parametrize("seed", range(6))
def test_a_row_gets_one_prediction_however_it_comes(seed, tmp_path):
    typed, written, y = draw(seed)
    LEARNERS[seed // 2]().fit(written[:N], y[:N]).save(tmp_path / "model")
    model, rng = steadfit.load(tmp_path / "model"), np.random.default_rng(seed)
    expected = model.predict_proba(written[N:])[:, 1]
    assert not model.encoder_.left_out and np.ptp(expected) > 0.3

    for table in (new := written[N:], typed[N:]):
        alone = [[row] for row in range(NEW)]
        for rows in [*alone, *(rng.permutation(NEW)[:size].tolist() for size in (2, 5, NEW))]:
            batch = table[rows].select(rng.permutation(table.columns).tolist())
            frames = [
                batch,
                pd.DataFrame(batch.to_dicts()),
                batch.to_pandas(use_pyarrow_extension_array=True),
            ]
            frames += [batch.lazy(), batch.to_arrow(), dd.from_pandas(batch.to_pandas(), 2)] * (len(rows) > 1)
            for frame in frames:
                found = np.asarray(model.predict_proba(frame))[:, 1]
                np.testing.assert_allclose(found, expected[rows], atol=1e-6, err_msg=str(type(frame)))

        for name, write in WRITERS.items():
            for rows in ([int(rng.integers(NEW - 2))], list(range(NEW))):
                write(table[rows].select(rng.permutation(table.columns).tolist()), tmp_path / name)
                paths = [str(tmp_path / each) for each in ("model", name, "out.csv")]
                # Floats in a CSV have lost their type, and a model that learned 2.500 for 2500 must be told.
                told = ["--decimal", "point"] * (table is not new and "csv" in name and not seed % 2)
                assert main(["predict", *paths[:2], "-o", paths[2], *told]) == 0
                np.testing.assert_allclose(
                    pl.read_csv(paths[2])["p_yes"], expected[rows], atol=1e-6, err_msg=name
                )


def read(trained, new, **conventions):
    encoder = Encoder.fit(pl.DataFrame({"x": trained}))
    return encoder.transform(pl.DataFrame({"x": new}), Conventions(**conventions)).numbers


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("trained", "new", "numbers"),
    [
        (["1.234,50", "7,5"], ["2.500"], [2500]),
        (["450 €", "2.400 €", "1.234 €", "990 €", "120 €"], ["2.500"], [2500]),
        (["2.150", "3.275", "120"], ["2.500"], [2.5]),
        (["1,5", "2,25"], pl.Series([Decimal("2.125")]), [2.125]),
        (["1,234.50", "7.5"], ["2,500", "1,5", "0.25", "3.5"], [2500, 1.5, 0.25, 3.5]),
        ([1.5, 2.5], ["1,5", "2,500"], [1.5, 2.5]),
        (["5 kg", "7 kg"], ["3KG", "2 kgs", "4"], [3, 2, 4]),
        (["€5", "€7"], ["3 EUR", "€1.2k"], [3, 1200]),
        (["45:10", "1:02:03"], ["4:05", "2:00:00"], [245, 7200]),
        (["09:00", "17:30"], ["0.375", "9am"], [32_400, 32_400]),
    ],
)
def test_the_training_table_says_how_to_read_a_number(trained, new, numbers):
    assert read(trained, new)[:, 0].tolist() == numbers


@pytest.mark.parametrize(
    ("trained", "new", "message"),
    [
        (["5 kg", "7 kg"], ["900 g"], "'x' is in 'kg', but has '900 g'"),
        (["$5", "$7"], ["€5"], "'x' is in"),
        (["1.5", "2.25"], ["1,5", "2.500"], "'x', '2.500'.*--decimal comma"),
        ([1.5, 2.25], ["1,5", "2.500"], "'x', '2.500'.*--decimal comma"),
        ([1.5, 2.25], ["2,500"], "'x', '2,500'.*--decimal"),
        (["13/02/2024"], ["02/13/2024", "01/02/2024"], "'x', '01/02/2024'.*--dates"),
        (["2024-02-13"], ["01/02/2024"], "'x', '01/02/2024'.*--dates"),
        ([[1.0, 2.0]], ["[1, 2, 3]"], "'x' must be a list of 2"),
    ],
)
def test_cells_that_do_not_fit_the_schema_are_refused(trained, new, message):
    with pytest.raises(InputError, match=message):
        read(trained, new)


def test_another_column_can_show_that_the_decimal_mark_has_changed():
    encoder = Encoder.fit(pl.DataFrame({"price": ["450.5", "900"], "rate": ["0.5", "0.25"]}))
    new = pl.DataFrame({"price": ["2.500"], "rate": ["0,5"]})
    with pytest.raises(InputError, match="'price'"):
        encoder.transform(new)
    assert encoder.transform(new, Conventions(decimal="comma")).numbers.tolist() == [[2500, 0.5]]


@pytest.mark.parametrize(
    ("trained", "new"),
    [
        (["no", "yes"], ["FALSE", "TRUE"]),
        (["5%", "20%"], ["15"]),
        ([5, 20], ["15%"]),
        (["a good film", "a bad film", "not a film"], ["Ein guter Streifen"]),
    ],
)
def test_cells_that_are_unlike_the_training_cells_get_a_warning(trained, new):
    with pytest.warns(UserWarning, match="Column 'x'"):
        read(trained, new)


def test_a_share_of_new_levels_like_that_in_training_gets_no_warning():
    shops = [f"s{shop}" for shop in np.random.default_rng(0).zipf(1.3, 2000)]
    with warnings.catch_warnings(action="error"):
        assert read(shops[:1000], shops[1000:]).shape == (1000, 0)


def test_a_format_1_model_takes_marks_and_units_from_each_table():
    encoder = Encoder(Encoder.of_numbers(["x", "y"]).columns, fixed=False)
    new = pl.DataFrame({"x": ["2.500", "1.234,5"], "y": ["3 g", "1,234 g"]})
    assert encoder.transform(new).numbers.tolist() == [[2500, 3], [1234.5, 1.234]]
