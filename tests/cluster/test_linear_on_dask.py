import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from scipy import sparse

from steadfit import LinearClassifier, LinearRegressor
from steadfit.cluster import ClusterRows
from steadfit.errors import InputError
from steadfit.partitioned.workers import local_cluster

CUTS = (700, 0, 37, 1263)  # uneven, with an empty partition


@pytest.fixture(scope="module")
def client():
    with local_cluster(2, "auto") as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def table():
    """Sorted by class, so that partitions lack classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(sum(CUTS), 6)) * [1, 1, 10, 0.1, 1, 1] + 3
    score = X[:, 0] - X[:, 1] + rng.logistic(size=len(X))
    order = score.argsort()
    return X[order], score[order]


def cut(values):
    return da.from_array(values, chunks=(CUTS, *values.shape[1:]))


def assert_same_optimum(model, reference):
    assert model.gap_ <= model.tol * abs(model.objective_)
    assert model.objective_ == pytest.approx(reference.objective_, rel=model.tol)


@pytest.mark.parametrize(
    ("options", "edges"),
    [
        ({"alpha": 1e-3}, [0]),
        ({"penalty": "l1", "alpha": 1e-2}, [-1, 1]),
        ({"loss": "hinge", "penalty": "l1", "alpha": 1e-2, "tol": 1e-4}, [0]),
        ({"loss": "squared_hinge", "radius": 0.3, "class_weight": "balanced"}, [1]),
    ],
)
def test_a_classifier_reaches_the_optimum_that_it_does_in_memory(client, table, options, edges):
    X, y = table[0], np.array(list("abc"))[np.digitize(table[1], edges)]
    model = LinearClassifier(**options).fit(cut(X), da.from_array(y, chunks=333))
    assert_same_optimum(model, LinearClassifier(**options).fit(X, y))
    np.testing.assert_array_equal(model.predict(cut(X)).compute(), model.predict(X))


def test_a_frame_with_categories_and_weights(client, table):
    frame = pd.DataFrame(table[0], columns=list("abcdef")).assign(kind=["u", "v"] * 1000, y=table[1])
    frame["weight"] = (np.arange(len(frame)) > 500) * 2.0
    spread, columns = dd.from_pandas(frame, npartitions=4), [*"abcdef", "kind"]
    model = LinearRegressor(penalty="l1", alpha=0.01).fit(spread[columns], spread["y"], spread["weight"])
    reference = LinearRegressor(penalty="l1", alpha=0.01).fit(frame[columns], frame["y"], frame["weight"])
    assert_same_optimum(model, reference)
    np.testing.assert_allclose(
        model.predict(spread[columns]).compute(), reference.predict(frame[columns]), atol=1e-3
    )


def test_sparse_partitions_and_automatic_alpha(client, table):
    X, y = table
    model = LinearRegressor().fit(cut(X).map_blocks(sparse.csr_matrix), y)
    assert model.alpha_ == pytest.approx(LinearRegressor().fit(X, y).alpha_)


def test_a_killed_worker_changes_nothing_and_no_long_vector_comes_back(client, table, monkeypatch):
    X, y = table[0], table[1] > 0
    calm = LinearClassifier(alpha=1e-3).fit(cut(X), cut(y))
    total, sizes = ClusterRows.total, []

    def eventful(rows, function, *arguments):
        if len(sizes) == 6:
            holder = client.who_has(rows.partitions)[rows.partitions[0].key][0]
            os.kill(client.run(os.getpid)[holder], signal.SIGKILL)
        result = total(rows, function, *arguments)
        sizes.append(max(np.size(entry) for entry in (result if isinstance(result, tuple) else [result])))
        return result

    monkeypatch.setattr(ClusterRows, "total", eventful)
    shaken = LinearClassifier(alpha=1e-3).fit(cut(X), cut(y))
    np.testing.assert_allclose(shaken.coef_, calm.coef_, rtol=1e-9)
    assert len(sizes) > 7
    assert max(sizes) <= (X.shape[1] + 1) ** 2


def test_bad_partitions_are_named(client, table):
    X, y = table[0].copy(), table[1]
    with pytest.raises(InputError, match="2000 rows but y has 1999"):
        LinearRegressor().fit(cut(X), y[1:])
    X[1500, 2] = np.nan
    with pytest.raises(InputError, match="NaN in row 763, column 2"):
        LinearRegressor().fit(cut(X), y)


def test_x_and_y_keep_their_rows_together_through_a_shuffle(client, table):
    frame = pd.DataFrame(table[0][:, :2], columns=["a", "b"]).assign(y=lambda rows: 2 * rows.a - rows.b)
    shuffled = dd.from_pandas(frame, npartitions=4).map_partitions(lambda rows: rows.sample(frac=1))
    model = LinearRegressor(alpha=1e-9).fit(shuffled[["a", "b"]], shuffled.y)
    np.testing.assert_allclose(model.coef_, [2, -1], rtol=1e-5)


def test_lazy_predictions_are_of_the_model_as_it_was(client, table, tmp_path):
    frame = pd.DataFrame(table[0], columns=list("abcdef"))
    dd.from_pandas(frame, npartitions=8).to_parquet(tmp_path)
    rows, model = dd.read_parquet(tmp_path), LinearRegressor(alpha=0.1).fit(frame[["a", "b"]], table[1])
    lazy, expected = model.predict(rows[rows.c > 0][["a", "b"]]), model.predict(frame[frame.c > 0])
    model.fit(frame[["a", "b"]], -table[1])
    np.testing.assert_allclose(lazy.compute(), expected)
