import json

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from scipy import sparse as sp
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import steadfit
from steadfit.cli import main
from steadfit.errors import InputError
from steadfit.export import onnx_inputs, to_onnx

CLASSIFIERS = [
    steadfit.LinearClassifier(alpha=0.01),
    steadfit.SupportVectorClassifier("rbf", alpha=0.01, n_landmarks=50, tol=1e-3),
    steadfit.MixtureClassifier(),
    steadfit.BoostingClassifier(n_rounds=20),
    steadfit.BoostingClassifier("exponential", n_rounds=20, max_depth=1),
    steadfit.BoostingClassifier(n_rounds=20, base="features"),
    steadfit.RobustClassifier(random_state=0),
]


def table_and_score(seed, n_rows=300):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n_rows))
    colour = rng.choice(["Red", "dark BLUE", "", "7"], n_rows)
    table = pl.DataFrame({"colour": colour, "a": np.where(rng.random(n_rows) < 0.1, np.nan, a), "b": 1e3 + b})
    return table, a * b + np.sin(2 * a) + (colour == "Red") + 0.2 * rng.normal(size=n_rows)


def run(model, X):
    exported = to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    if isinstance(X, np.ndarray):
        return session.run(None, {"numbers": X})
    names = session.get_modelmeta().custom_metadata_map
    return session.run(
        None, {port.name: X[json.loads(names[port.name])].to_numpy() for port in session.get_inputs()}
    )


def assert_same_answers(model, X):
    prediction, probabilities = run(model, X)
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-4)
    assert prediction.tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("classes", [["no", "yes"], [10, 20, 30]])
def test_a_classifier_of_a_raw_table_answers_the_same(model, classes):
    table, score = table_and_score(0)
    y = np.array(classes)[np.digitize(score, [0, 1][: len(classes) - 1])]
    new = table_and_score(1)[0].vstack(
        pl.DataFrame({"colour": ["unseen", "RED"], "a": [1e4, 0], "b": [np.nan, 1e3]}, strict=False)
    )
    assert_same_answers(clone(model).fit(table, y), new)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_a_classifier_of_a_matrix_answers_the_same(model, form):
    X = sp.random_array((200, 4 if form is np.array else 1100), density=0.5, rng=0).toarray() * 3
    assert_same_answers(clone(model).fit(form(X), (X[:, 0] > X[:, 1]).astype(int)), X)


@pytest.mark.parametrize("columns", [["colour"], ["shop", "a", "b"]])
def test_only_categories_or_very_many_levels(columns):
    table, score = table_and_score(0, 900)
    table = table.with_columns(shop=np.array([f"s{row % 300}" for row in range(900)]))[columns]
    assert_same_answers(steadfit.RobustClassifier(random_state=0).fit(table, (score > 0).astype(int)), table)


@pytest.mark.parametrize("options", [{}, {"degree": 3}, {"kernel": "poly", "degree": 2}])
def test_a_regression_answers_the_same(options):
    table, score = table_and_score(0)
    table = table.with_columns(pl.col("b") - 1e3)
    model = steadfit.LinearRegressor(alpha=0.01, **options).fit(table, score)
    np.testing.assert_allclose(run(model, table)[0], model.predict(table), atol=1e-7)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("columns", [["note"], ["note", "colour", "day", "a", "title"]], ids=len)
def test_texts_and_dates(model, columns):
    (table, score), rng = table_and_score(0), np.random.default_rng(0)
    words = ["the", "Film", "電", "影", "naïve", "good", "good", *(f"w{n}" for n in range(30))]
    notes, titles = (
        [" ".join([*rng.choice(words, 6), "good" if s > 0 else "BAD!"]) for s in score] for _ in "ab"
    )
    days = np.datetime64("2024-01-01") + rng.integers(900, size=len(score))
    X = table.with_columns(note=pl.Series(notes), title=pl.Series(titles), day=days).select(columns)
    model = clone(model).fit(X[:200], score[:200] > 0)
    X = X.with_columns(note=pl.Series([None, "unheard of", "good good good", *notes[3:]]))
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    np.testing.assert_allclose(session.run(None, onnx_inputs(model, X))[1], model.predict_proba(X), atol=1e-4)


def test_what_cannot_be_exported_is_named():
    table, score = table_and_score(0)
    X = table.select("b", noisy=score)
    with pytest.raises(InputError, match="scikit-learn members"):
        to_onnx(steadfit.RobustClassifier([GaussianNB()], random_state=0).fit(X, score > 0))


def test_the_command_writes_the_graph(tmp_path, capsys):
    table, score = table_and_score(0)
    model = steadfit.BoostingClassifier(n_rounds=3).fit(table, score > 0)
    model.save(tmp_path / "m")
    assert main(["export", str(tmp_path / "m"), "-o", str(tmp_path / "m.onnx")]) == 0
    assert onnx.load(tmp_path / "m.onnx") == to_onnx(model)
    assert "numbers and categories" in capsys.readouterr().out


def test_a_model_that_hides_the_time_and_doubts_any_noise_answers_the_same():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"timestamp": np.cumsum(rng.gamma(2, size=2000)), "a": rng.normal(size=2000)})
    model = steadfit.RobustClassifier(random_state=0).fit(table, table["a"] + rng.logistic(size=2000) > 0)
    assert model.summary().time_order.hidden and model.stacked_.ensemble.blend is not None
    np.testing.assert_allclose(run(model, table)[1], model.predict_proba(table), atol=1e-4)
