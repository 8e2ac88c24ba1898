import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse as sp
from sklearn.exceptions import NotFittedError

from steadfit.errors import InputError
from steadfit.estimators.base import Estimator
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.targets import class_codes


class Echo(Estimator):
    """Shows the matrix that a linear model would be given."""

    def fit(self, X):
        self._fit_matrix(X)
        return self

    def matrix(self, X):
        return self._matrix(X)


@pytest.mark.parametrize(
    "y",
    [
        [3, -1, 3],
        np.array([127, -128, 0] * 99, np.int8),
        np.array([2**64 - 1, 2**64 - 2, 2**64 - 1], np.uint64),
        [True, False, True],
        [0.5, 1.5, 0.5],
        ["b", "a", "NA"],
        pd.Series(["b", "a", "b"], dtype="category"),
        pl.Series(["b", "a", "b"]),
    ],
)
def test_labels_of_any_type_come_back_out(y):
    classes, codes = class_codes(y, len(y))
    assert classes[codes].tolist() == list(y)
    assert classes.tolist() == sorted(set(y))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", 1, "b"], "mixes types"),
        (["a", None, "b"], "row 1"),
        (pd.array(["a", "b", pd.NA]), "row 2"),
        ([1, 1, 1], "one class"),
        ([1, 2], "3 rows but y has 2"),
        ([0.1, 0.2, 0.3], "continuous"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(InputError, match=message):
        class_codes(y, 3)


@pytest.mark.parametrize(
    ("weights", "message"), [([1, -2], "-2.0 in row 1"), ([0, 0], "zero"), ([1], "shape")]
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(InputError, match=message):
        sample_weights(weights, 2)


@pytest.mark.parametrize("form", [np.array, sp.csr_array, sp.coo_matrix])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_a_cell_that_is_not_finite_is_located(form, value, word):
    with pytest.raises(InputError, match=f"{word} in row 2, column 1"):
        Echo().fit(form(np.array([[0, 1], [0, 0], [1, value]])))


def test_an_array_is_not_copied():
    X = np.ones((3, 2), np.float32, order="F")
    assert Echo().fit(X).matrix(X) is X


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_numbers_is_taken_as_given_and_read_by_name(frame):
    model = Echo().fit(frame({"id": [1, 2], "x": [0.5, 9.0]}))
    assert model.matrix(frame({"x": [3.0], "note": ["a"], "id": [7]})).tolist() == [[7, 3]]
    with pytest.raises(InputError, match="no column 'x'"):
        model.matrix(frame({"id": [7]}))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_raw_frame_is_encoded(frame):
    model = Echo().fit(frame({"x": [1.0, None, 3.0], "c": ["a", "a", "b"]}))
    assert model.feature_names_in_.tolist() == ["x", "c"]
    assert model.matrix(frame({"c": ["b"], "x": [None]})).tolist() == [[2, 1, 0, 1]]
    assert model.matrix([[5, "a"]]).tolist() == [[5, 0, 1, 0]]


def test_a_second_fit_forgets_the_first():
    model = Echo().fit(pl.DataFrame({"c": ["a", "b"]})).fit(np.eye(2))
    assert (model.encoder_, hasattr(model, "feature_names_in_")) == (None, False)
    with pytest.raises(NotFittedError):
        Echo().matrix(np.eye(2))
