"""What the summary states, held against the truth."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from benchmarks.awkward import best_peer, draw, trial
from steadfit import LinearClassifier, RobustClassifier, find_label_errors
from steadfit.errors import InputError
from steadfit.noise import flip_labels
from tests.estimators.samples import blobs, fit, holds


@pytest.mark.parametrize("name", ["wide three classes", "rare weak signal", "no signal", "rare flags"])
def test_right_labels_are_not_flagged_and_cost_no_accuracy(name):
    table = draw(name, 0)
    assert trial(table, 0, best_peer(table, 0))["Passes"]


def test_a_rare_outcome_without_signal_gives_no_lower_bound():
    summary = fit(*blobs(2000, (0.95, 0.05), distance=0.2)).summary()
    assert summary.noise.low == summary.flagged == 0
    assert "cannot tell" in summary.verdict and "finds only 0%" in summary.verdict


def test_a_rule_on_two_of_many_columns_is_learned_whole():
    X = np.random.default_rng(0).normal(size=(3000, 300))
    y = (X[:, 0] > -0.4) == (X[:, 1] > -0.4)
    model = fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.97 and model.summary().flagged < 15


def test_a_flag_that_one_mislabelled_row_has_decides_nothing():
    (X, truth), (X_new, truth_new) = blobs(600), blobs(1000, seed=1)
    given, row = flip_labels(truth, 0.1, rng=0), np.argmax(X[:, 0] - X[:, 1])
    given[row] = 1
    model = fit(np.column_stack([X, np.arange(600) == row]), given)
    assert model.error_proba_[row] > 0.8
    assert model.score(np.column_stack([X_new, np.ones(1000)]), truth_new) > 0.96


def test_the_intervals_of_small_tables_cover():
    X_new, truth_new = blobs(4000, distance=1.9, seed=99)
    covered = []
    for seed in range(20):
        X, truth = blobs(150, distance=1.9, seed=seed)
        summary = (model := fit(X, given := flip_labels(truth, 0.15, rng=seed + 100))).summary()
        covered += [
            holds(summary.accuracy, model.score(X_new, truth_new)),
            holds(summary.noise, np.mean(given != truth)),
        ]
    assert np.mean(covered) >= 0.85


def test_a_rare_class_that_is_often_missed_is_named_and_its_rows_are_listed():
    X, truth = blobs(10_000, (0.98, 0.02))
    given = flip_labels(truth, np.array([[1, 0], [0.3, 0.7]]), rng=0)
    model = fit(X, given)
    assert "look like 1 carry another label" in model.summary().verdict
    assert model.summary().classes[1].missed == pytest.approx(0.3, abs=0.12)
    listed = model.review(top=int(np.sum(given != truth)), audit=0, order="errors")["row"]
    assert np.mean(given[listed] != truth[listed]) > 0.65


@pytest.fixture(scope="module")
def trained():
    X, truth = blobs(2000, (0.6, 0.3, 0.1))
    return fit(X, flip_labels(truth, 0.05, rng=0))


def test_each_class_is_scored_as_scikit_learn_scores_it(trained):
    X, truth = blobs(1000, (0.6, 0.3, 0.1), distance=2, seed=1)
    chances, predicted = trained.predict_proba(X), trained.predict(X)
    for code, own in enumerate(trained.evaluate(X, truth).classes):
        assert own.recall == pytest.approx(metrics.recall_score(truth == code, predicted == code))
        assert own.precision == pytest.approx(metrics.precision_score(truth == code, predicted == code))
        assert own.average_precision == pytest.approx(
            metrics.average_precision_score(truth == code, chances[:, code])
        )


@pytest.mark.parametrize("rate", [0, 0.1, 0.3, 0.5])
def test_evaluate_gives_a_batchs_own_share_and_suspects(trained, rate):
    X, truth = blobs(1000, (0.6, 0.3, 0.1), seed=1)
    found = trained.evaluate(X, given := flip_labels(truth, rate, rng=1))
    assert found.noise.value == pytest.approx(np.mean(given != truth), abs=0.02)
    assert holds(found.accuracy, trained.score(X, truth))
    rows = found.review(top=int(600 * rate))["row"]
    assert np.sum(given[rows] == truth[rows]) <= 0.05 * len(rows)


def test_a_batch_whose_labels_are_all_one_class_looks_wrong_unless_its_rows_are(trained):
    X, truth = blobs(1000, (0.6, 0.3, 0.1), seed=1)
    assert trained.evaluate(X, np.zeros(1000, int)).noise.value == pytest.approx(0.4, abs=0.07)
    assert trained.evaluate(X[truth == 2], truth[truth == 2]).noise.value < 0.05


def test_evaluate_allows_that_what_looks_wrong_is_the_models_mistake():
    model, (X, truth) = fit(*blobs(1000, distance=5)), blobs(1000, distance=5, seed=1)
    X[:80, :2] = X[:80, 1::-1].copy()  # rows of a kind that training never showed
    accuracy, found = model.score(X, truth), model.evaluate(X, truth)
    assert found.accuracy.low < accuracy < 0.93 and "confident mistakes" in str(found)
    assert model.evaluate(X, truth, clean=True).accuracy.value == pytest.approx(accuracy)


def test_evaluate_uses_a_given_noise_matrix():
    matrix, (X, truth) = np.array([[0.95, 0.05], [0.6, 0.4]]), blobs(3000, distance=5)
    given = flip_labels(truth, matrix, rng=0)
    model = RobustClassifier(noise_matrix=matrix, random_state=0).fit(X[:2000], given[:2000])
    assert model.evaluate(X[2000:], given[2000:]).accuracy.value > 0.97


def test_evaluate_uses_what_a_review_taught():
    X, truth = blobs(4000, distance=5)
    given = np.where(X[:, 2] > 0.5, 1 - truth, truth)
    model = fit(X[:3000], given[:3000], verified=dict(enumerate(truth[:400])))
    found = model.evaluate(X[3000:], given[3000:])
    assert found.accuracy.value == pytest.approx(model.score(X[3000:], truth[3000:]), abs=0.05)
    assert found.noise.value == pytest.approx(np.mean(given != truth), abs=0.05)


@pytest.mark.parametrize("learner", [RobustClassifier(random_state=0), LinearClassifier()])
def test_a_threshold_or_costs_move_the_decision(learner):
    X, truth = blobs(1000, (0.9, 0.1), distance=1.5)
    model = learner.fit(X, np.array(["fine", "fraud"])[truth])
    expected = np.where(model.predict_proba(X)[:, 1] >= 0.1, "fraud", "fine")
    frame = pd.DataFrame([[0, 9], [1, 0]], ["fraud", "fine"], ["fraud", "fine"])
    assert np.mean(expected != model.predict(X)) > 0.05
    for options in (
        {"threshold": {"fraud": 0.1}},
        {"costs": {"fraud": 9}},
        {"costs": [[0, 1], [9, 0]]},
        {"costs": frame},
    ):
        np.testing.assert_array_equal(model.predict(X, **options), expected)
    for options, cause in [
        ({"threshold": 0.1}, "which class"),
        ({"threshold": {"fraud": 10}}, "between 0 and 1"),
        ({"costs": {"froud": 2}}, "froud"),
        ({"costs": {"fraud": -1}}, "not negative"),
        ({"costs": {"fraud": 2}, "threshold": {"fraud": 0.1}}, "not both"),
    ]:
        with pytest.raises(InputError, match=cause):
            model.predict(X, **options)


def test_probability_columns_in_another_order_are_pointed_out():
    X, truth = blobs(600, [1 / 3] * 3)
    probabilities = LinearClassifier().fit(X, truth).predict_proba(X)
    with pytest.warns(UserWarning, match="order"):
        find_label_errors(truth, probabilities[:, [1, 0, 2]])
