"""Labels in long form, blank labels and answers, and what a saved model keeps of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_validate

from steadfit import Annotations, LinearClassifier, RobustClassifier, load, settings
from steadfit.errors import InputError
from steadfit.noise import flip_labels
from steadfit.stacking.ensemble import KernelPart
from tests.estimators.samples import blobs, fit


@pytest.fixture(scope="module")
def table():
    X, truth = blobs(800, distance=2)
    return X, flip_labels(truth, 0.2, rng=0), truth


def test_one_label_a_row_is_the_same_in_long_form(table):
    X, given, _ = table
    rows = np.random.default_rng(0).permutation(len(given))
    long = fit(X, Annotations(rows, "rule", given[rows]))
    np.testing.assert_allclose(long.predict_proba(X), fit(X, given).predict_proba(X))


def test_several_labels_a_row_beat_one(table):
    X, _, truth = table
    votes = pd.DataFrame({f"source {seed}": flip_labels(truth, 0.25, rng=seed) for seed in range(3)})
    model = fit(X, Annotations.from_columns(votes))
    np.testing.assert_allclose(model.noise_matrix_, [[0.75, 0.25], [0.25, 0.75]], atol=0.05)
    majority = votes.sum(axis=1) // 2
    assert np.mean((majority ^ (model.error_proba_ > 0.5)) != truth) < 0.6 * np.mean(majority != truth)


def test_ties_favour_no_class_and_new_rows_may_have_several_labels_too(table):
    X, _, truth = table
    said = Annotations.from_columns(
        pd.DataFrame({seed: flip_labels(truth, 0.25, rng=seed) for seed in range(2)})
    )
    model = fit(X, said)
    assert model.summary().classes[0].share == pytest.approx(np.mean(truth == 0), abs=0.05)
    assert model.evaluate(X, said).agreement == pytest.approx(model.score(X, said))
    with pytest.raises(InputError, match="Only the robust models"):
        LinearClassifier().fit(X, said)


def test_a_blank_label_is_an_unlabelled_row_that_can_be_answered(table):
    X, given, truth = table
    y = np.where(np.arange(800) < 300, None, given)
    model = fit(X, y, verified={0: truth[0], 1: truth[1]})
    assert model.summary().rows == 500 and model.score(X, truth) > 0.88
    assert not model.error_proba_[:300].any() and model.review(top=800)["row"].min() == 2
    assert model.answers_["row"].to_list() == [0, 1]


def test_each_answer_records_how_its_row_was_picked(table):
    X, given, truth = table
    listed = fit(X, given).review(top=10, audit=40)
    answers = fit(X, given, verified=listed.with_columns(answer=truth[listed["row"]])).answers_
    drawn = answers.filter(picked_by="at random")
    assert set(drawn["row"]) == set(listed.filter("audit")["row"]) and len(answers) == 50
    np.testing.assert_allclose(drawn["inclusion_probability"], 40 / 800)


def test_one_more_answer_changes_little(table):
    X, given, truth = table
    fits = [fit(X, given, verified=dict(enumerate(truth[:count]))) for count in (0, 1, 2, 19, 20, 21)]
    chances = np.array([model.error_proba_[21:] for model in fits])
    assert np.abs(np.diff(chances, axis=0)).mean(axis=1)[[0, 1, 3, 4]].max() < 0.02


def test_a_saved_model_keeps_what_the_answers_taught_and_reads_no_setting(tmp_path, monkeypatch):
    X, truth = blobs(2500, distance=4)
    given = np.where(X[:, 2] > 0.8, 1 - truth, truth)
    model = fit(X[:2000], given[:2000], verified=dict(enumerate(truth[:300])))
    chances, probabilities = model.error_proba(X[2000:], given[2000:]), model.predict_proba(X)
    assert np.mean((chances > 0.5) == (given != truth)[2000:]) > 0.93
    model.save(tmp_path / "m")
    for name in filter(str.isupper, dir(settings)):
        monkeypatch.delattr(settings, name)
    loaded = load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.error_proba(X[2000:], given[2000:]), chances)
    np.testing.assert_array_equal(loaded.predict_proba(X), probabilities)
    assert loaded.answers_.equals(model.answers_)


def test_no_landmark_is_a_training_row():
    X = np.random.default_rng(0).normal(size=(600, 4))
    ensemble = (model := fit(X, np.square(X).sum(axis=1) > 3.4)).stacked_.ensemble
    rows = np.arcsinh(ensemble.reader.views(model._features(X)).matrix.dense)
    parts = [part for part in ensemble.parts if isinstance(part, KernelPart)]
    assert parts
    for part in parts:
        points = rows if part.metric is None else rows @ part.metric
        assert np.linalg.norm(points[:, None] - part.nystroem.landmarks, axis=2).min() > 0.01


def test_a_series_of_answers_is_matched_by_index_or_refused(table):
    X, given, truth = table
    frame = pd.DataFrame(X, index=np.arange(800)[::-1] + 1000).add_prefix("x")
    answers = pd.Series(truth, frame.index).iloc[[5, 700, 30]]
    assert dict(fit(frame, given, verified=answers).answers_.select("row", "label").rows()) == {
        row: truth[row] for row in (5, 700, 30)
    }
    with pytest.raises(InputError, match="positions or their labels"):
        fit(frame.set_axis(frame.index - 1000), given, verified=answers.set_axis(answers.index - 1000))


def test_answers_by_position_are_refused_in_cross_validation(table):
    X, given, truth = table
    with pytest.raises(InputError, match="renumbers the rows"):
        cross_validate(RobustClassifier(), X, given, params={"verified": {3: truth[3]}}, error_score="raise")


def test_a_noise_matrix_as_a_frame_is_matched_by_name(table):
    X, given, _ = table
    frame = pd.DataFrame([[0.7, 0.3], [0.1, 0.9]], index=["b", "a"], columns=["b", "a"])
    model = RobustClassifier(noise_matrix=frame).fit(X, np.array(["a", "b"])[given])
    np.testing.assert_allclose(model.noise_matrix_, [[0.9, 0.1], [0.3, 0.7]])
