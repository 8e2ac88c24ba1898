"""What a review buys, and what it says of itself."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import steadfit
from steadfit import RobustClassifier
from steadfit.errors import InputError
from steadfit.noise import flip_labels

NAMES = np.array(["cat", "dog"])


@pytest.fixture(scope="module")
def table():
    X = np.random.default_rng(1).normal(size=(2000, 6))
    return X, NAMES[1 * (X[:, 0] + X[:, 1] > 0)], NAMES[1 * (X[:, 0] + X[:, 2] * X[:, 3] / 2 > 0)]


def fit(X, y, verified=None):
    return RobustClassifier(random_state=0).fit(X, y, verified=verified)


def answered(model, truth, *listing):
    rows = model.review(*listing)
    return rows.with_columns(answer=pl.Series(truth[rows["row"]]))


def rounds(X, y, truth, count, *listing):
    models, answers = [fit(X, y)], []
    for _ in range(count):
        answers.append(answered(models[-1], truth, *listing))
        models.append(fit(X, y, pl.concat(answers)))
    return models


@pytest.fixture(scope="module")
def models(table):
    return rounds(*table, 3, 75, 25)


def test_the_list_leaves_fewer_errors_than_the_likeliest_errors_do(table, models):
    by_errors = rounds(*table, 3, 75, 25, "errors")[-1]
    assert np.mean(models[-1].labels_ != table[2]) < 0.8 * np.mean(by_errors.labels_ != table[2])


def test_progress_adds_up_and_holds_the_truth(table, models):
    _, given, truth = table
    left = [np.mean(model.labels_ != truth) for model in models]
    assert models[0].summary().progress.remaining is None
    for done in (1, 2):
        progress, rows = models[done].summary().progress, models[done].answers_["row"]
        assert (progress.rows, progress.answers) == (2000, 100 * done)
        assert progress.fixed == np.sum(given[rows] != truth[rows])
        assert progress.fixed + progress.suggested == np.sum(models[done].labels_ != given)
        summary = models[done].summary()
        assert sum(own.rows * own.noise.value for own in summary.classes) == pytest.approx(
            2000 * summary.noise.value
        )
        assert progress.remaining.low < left[done] < progress.remaining.high
        assert progress.recommendation.startswith("Go on") and progress.recommendation in str(
            models[done].summary()
        )
    assert (
        0.5 < sum(model.summary().progress.forecast.value for model in models[1:3]) / (left[1] - left[3]) < 2
    )


def test_a_review_of_right_labels_is_told_to_stop(table):
    X, _, truth = table
    assert (
        rounds(X, truth, truth, 1, 50, 100)[-1].summary().progress.recommendation.startswith("You can stop")
    )


def test_labels_follow_their_probabilities_and_every_answer_and_are_saved(table, models, tmp_path):
    models[-1].save(tmp_path / "m")
    model, rows = steadfit.load(tmp_path / "m"), models[-1].answers_["row"]
    np.testing.assert_array_equal(model.labels_, model.classes_[model.label_proba_.argmax(axis=1)])
    np.testing.assert_array_equal(model.labels_[rows], table[2][rows])
    np.testing.assert_allclose(model.label_proba_.sum(axis=1), 1, atol=1e-6)
    assert model.summary().progress == models[-1].summary().progress


def test_unlabelled_rows_are_predicted_and_offered(table):
    X, _, truth = table
    y = np.where(np.arange(2000) < 100, truth, None)
    first, second = rounds(X, y, truth, 1, 75, 25)
    assert first.review(75, 0)["given"].null_count() > 65 and np.mean(first.labels_ == truth) > 0.8
    progress, left = second.summary().progress, np.mean(second.labels_ != truth)
    assert left < np.mean(first.labels_ != truth) and progress.remaining.low < left < progress.remaining.high


def test_a_rare_class_gets_its_share_of_the_audit_with_known_chances():
    rng = np.random.default_rng(0)
    truth = 1 * (rng.random(10_000) < 0.01)
    X, y = rng.normal(size=(10_000, 3)) + 3 * truth[:, None], flip_labels(truth, 0.003, rng=0)
    answers = rounds(X, y, truth, 1, 0, 100)[-1].answers_
    rare = answers.filter(y[answers["row"]] == 1)
    assert len(rare) >= 8
    assert (1 / rare["inclusion_probability"]).sum() == pytest.approx(y.sum())


def test_a_list_remembers_the_labels_that_answers_were_written_over(table, models):
    X, given, truth = table
    answers, mended = answered(models[0], truth, 75, 25), given.copy()
    mended[answers["row"]] = answers["answer"]
    assert fit(X, mended, answers).noise_interval_ == models[1].noise_interval_
    with pytest.raises(InputError, match="order at the review"):
        fit(X[::-1], given[::-1], answers)


def test_doubt_new_classes_and_typos_in_python(table):
    X, y = table[0][:300], table[1][:300]
    with pytest.warns(UserWarning, match="add to the classes: 'ant'"):
        model = fit(X, y, {0: "unsure", 1: "ant", 2: "Dog "})
    assert model.labels_[1:3].tolist() == ["ant", "dog"] and model.predict_proba(X).shape == (300, 3)
    assert model.review(300, 0)["row"].min() == 3
    with pytest.raises(InputError, match=r"'dgo' may be a typo for 'dog'.*7 is none of the classes"):
        fit(X, y, {0: "dgo", 1: 7})


def test_answers_as_text_and_rows_added_by_hand(table):
    X, y = table[0][:300], 1 * (table[1][:300] == "dog")
    rows = fit(X, y).review(3, 0).with_columns(answer=pl.Series(["0", "unsure", "1"])).to_pandas()
    own = pd.DataFrame({"row": [max(set(range(300)) - set(rows["row"]))], "answer": ["1"]})
    model = fit(X, y, pd.concat([rows, own]).convert_dtypes())
    assert (model.summary().verified, model.summary().progress.labelled) == (3, 0)
    with pytest.raises(InputError, match="Part of the index"):
        fit(pd.DataFrame(X).drop(3), np.delete(y, 3), pd.Series(y[:10]))
