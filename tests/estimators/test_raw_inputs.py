"""Python reads frames and labels by the rules of the command."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from scipy import sparse as sp

import steadfit
from steadfit import (
    BoostingClassifier,
    LinearClassifier,
    LinearRegressor,
    MixtureClassifier,
    RobustClassifier,
)
from steadfit.errors import InputError

N = 400
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, 2, N)
FRAME = pd.DataFrame({"a": RNG.normal(size=N) + 6 * TRUTH, "b": RNG.normal(size=N), "c": RNG.normal(size=N)})
WORDS = np.array(["ham", "spam"], object)[TRUTH]
CLASSIFIERS = [LinearClassifier, BoostingClassifier, MixtureClassifier, RobustClassifier]

pytestmark = pytest.mark.filterwarnings("ignore:The labels", "ignore:These columns")


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_spellings_of_a_label_are_one_class(learner):
    y = [RNG.choice([word, word, word.title(), f"{word} "]).item() for word in WORDS]
    model = learner().fit(FRAME, y)
    assert model.classes_.tolist() == ["ham", "spam"]
    assert model.score(FRAME, y) > 0.98


def test_a_model_without_a_summary_warns_of_what_it_merged_or_left_out():
    with pytest.warns(UserWarning, match="'ham', 'Ham' count as one"):
        LinearClassifier().fit(FRAME, ["Ham", *WORDS[1:]])
    with pytest.warns(UserWarning, match=r"user_id \(an id\)"):
        LinearClassifier().fit(FRAME.assign(user_id=range(N), city="Oslo"), TRUTH)


def test_the_summary_tells_what_was_left_out_merged_and_assumed(tmp_path):
    table = FRAME.assign(
        id=range(N), price=[f"{row},5 €" for row in range(N)], city=RNG.choice(["Oslo", "oslo", "Rome"], N)
    )
    RobustClassifier(random_state=0).fit(table, ["Ham", *WORDS[1:]]).save(tmp_path / "model")
    summary = steadfit.load(tmp_path / "model").summary()
    assert summary.left_out == {"id": "an id"}
    for words in ["an id: 'id'", "decimal comma: 'price'", "'€'", "'Oslo', 'oslo'", "'ham', 'Ham'"]:
        assert words in str(summary)


@pytest.mark.parametrize(
    ("names", "by_features", "n_classes"),
    [
        (["a", "A"], True, 2),
        (["y", "Y"], False, 1),
        (["042", "0042"], False, 2),
        (["yes", "Yes"], True, 1),
        (["IIa", "IIA"], True, 2),
    ],
)
def test_classes_stay_apart_where_the_data_show_two_things(names, by_features, n_classes):
    y = np.array(names, object)[TRUTH if by_features else RNG.integers(0, 2, N)]
    y[:100] = "other"
    assert len(LinearClassifier().fit(FRAME, y).classes_) == 1 + n_classes
    assert len(LinearClassifier().fit(FRAME, pd.Series(y, dtype="category")).classes_) == 3


@pytest.mark.parametrize("names", [["a", "A"], ["42", "042"], ["None", ""], ["NA", "-"]])
def test_levels_stay_apart_where_the_label_tells_them_apart(names):
    telling = np.array(names)[TRUTH].tolist()
    table = pl.DataFrame(
        {"telling": [*telling, "z", "z"], "idle": [*RNG.permutation(telling).tolist(), "z", "z"]}
    )
    model = LinearClassifier(alpha=0.01).fit(table, [*TRUTH, 0, 1])
    assert [len(column.levels) for column in model.encoder_.categories] == [3, 2]
    assert model.score(table[:N], TRUTH) == 1


@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series])
def test_a_list_of_one_label_is_that_label_and_an_empty_one_is_a_blank(wrap):
    table = FRAME.assign(grade=["a", "A"] * (N // 2))
    model = RobustClassifier().fit(table, wrap([[word] if row % 8 else [] for row, word in enumerate(WORDS)]))
    assert (model.classes_.tolist(), model.summary().rows) == (["ham", "spam"], 350)


def test_several_tags_are_pointed_out():
    with pytest.raises(InputError, match="multi-label"):
        RobustClassifier().fit(FRAME, [["a", "b"], *([word] for word in WORDS[1:])])
    with pytest.warns(UserWarning, match="'ham;spam' look like several tags.*multi-label"):
        RobustClassifier().fit(FRAME, ["ham;spam"] * 30 + list(WORDS[30:]))


@pytest.mark.parametrize(
    "y", [pd.Series([None, *TRUTH[1:]], dtype="Int64"), pl.Series([None, *TRUTH[1:].tolist()])]
)
def test_whole_labels_stay_whole_beside_a_blank(y):
    assert RobustClassifier().fit(FRAME, y).predict(FRAME).dtype.kind == "i"


@pytest.mark.parametrize("learner", [LinearClassifier, LinearRegressor, MixtureClassifier])
def test_a_missing_cell_changes_nothing_but_itself(learner):
    table = FRAME.assign(id=range(N), rank=RNG.permutation(N))
    holed = table.assign(b=table["b"].mask(table.index == 3))
    assert learner().fit(holed, TRUTH).encoder_.used == list(table)
    model = learner().fit(FRAME, TRUTH)
    filled = holed.fillna(FRAME["b"].mean())
    for new in (holed, holed.astype(str), holed.convert_dtypes(), pl.from_pandas(holed)):
        np.testing.assert_allclose(model.predict(new), model.predict(filled))


@pytest.mark.parametrize("learner", CLASSIFIERS)
@pytest.mark.parametrize("names", [["a", "b", "c"], ["a", 1, 2.5], [7, 8, 9]])
def test_columns_are_matched_by_name_in_every_kind_of_frame(learner, names):
    table = FRAME.set_axis(names, axis=1)
    model, turned = learner().fit(table, TRUTH), table.iloc[:, ::-1]
    for new in (turned, dd.from_pandas(turned, 3), xr.DataArray(turned)):
        assert np.mean(np.asarray(model.predict(new)) == TRUTH) > 0.98


def test_numbered_columns_in_another_order_are_refused():
    model = LinearClassifier().fit(table := pd.DataFrame(FRAME.to_numpy()), TRUTH)
    with pytest.raises(InputError, match="out of order"):
        model.predict(table.iloc[:, ::-1])


@pytest.mark.parametrize("learner", CLASSIFIERS)
def test_xarray_is_read(learner):
    X = xr.DataArray(FRAME.to_numpy(), dims=["row", "feature"])
    assert learner().fit(X, xr.DataArray(TRUTH)).score(X, TRUTH) > 0.98


@pytest.mark.parametrize("learner", [BoostingClassifier, MixtureClassifier, RobustClassifier])
def test_a_series_beside_a_dask_frame_is_matched_by_its_index(learner):
    shuffled = FRAME.assign(y=WORDS, vector=[*FRAME.to_numpy()]).sample(frac=1, random_state=0)
    X = dd.from_pandas(shuffled[["vector", "b"]], 3)
    model = learner().fit(X, shuffled["y"])
    assert model.score(X, shuffled["y"]) > 0.98
    with pytest.raises(InputError, match="index"):
        model.score(X, shuffled["y"].set_axis(shuffled.index + 1))


def test_a_dask_series_beside_a_pandas_frame_is_matched_by_its_index():
    shuffled = FRAME.assign(y=WORDS).sample(frac=1, random_state=0)
    X, y = shuffled.drop(columns="y"), dd.from_pandas(shuffled["y"], 3)
    model = LinearClassifier().fit(X, y)
    assert model.score(X, y) == model.score(pa.RecordBatch.from_pandas(FRAME.iloc[:, ::-1]), WORDS) > 0.98


def test_score_takes_dask():
    X, y = da.from_array(FRAME.to_numpy(), chunks=(150, 3)), da.from_array(TRUTH, chunks=100)
    for learner in (LinearClassifier, LinearRegressor):
        model = learner().fit(FRAME, TRUTH)
        assert model.score(X, y) == pytest.approx(model.score(FRAME, TRUTH))


def test_hashed_columns_cost_what_their_entries_do(tmp_path):
    columns = np.column_stack([TRUTH * 2**24, RNG.integers(1, 2**24, N)]).ravel()
    X = sp.csr_array((np.ones(2 * N), (np.repeat(range(N), 2), columns)))
    RobustClassifier(random_state=0).fit(X, TRUTH).save(tmp_path / "model")
    model = steadfit.load(tmp_path / "model")
    assert model.score(X, TRUTH) == 1 and (tmp_path / "model").stat().st_size < 5_000_000
    assert next(iter(model.summary().features)) in ("column 0", f"column {2**24}")
