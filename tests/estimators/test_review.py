import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, cross_validate

from steadfit import RobustClassifier, find_label_errors
from steadfit.errors import InputError
from steadfit.noise import flip_labels, pair_noise


@pytest.fixture(scope="module")
def table():
    """Labels from a rule that looks at the wrong column: a quarter are wrong, and all look right."""
    X = np.random.default_rng(0).normal(size=(2000, 4))
    return X, flip_labels((X[:, 0] + X[:, 1] > 0).astype(int), 0.03, rng=0), (X[:, 0] > 0).astype(int)


@pytest.fixture(scope="module")
def first(table):
    return RobustClassifier(random_state=0).fit(*table[:2])


def refit(table, rows, **options):
    X, given, truth = table
    return RobustClassifier(random_state=0).fit(
        X, given, verified={row: truth[row] for row in rows}, **options
    )


def test_answers_given_row_by_row_follow_their_rows_into_each_fold(table):
    X, given, truth = (column[:600] for column in table)
    checked = np.arange(600) % 10 == 0
    known = {"verified": np.where(checked, truth, None), "audited": checked}
    folds = cross_validate(
        RobustClassifier(random_state=0),
        X,
        given,
        cv=2,
        params=known,
        return_estimator=True,
        return_indices=True,
    )
    for model, rows in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        assert model.summary().audited == checked[rows].sum()
        np.testing.assert_array_equal(
            model.error_proba_[checked[rows]], (given != truth)[rows][checked[rows]]
        )


def test_without_an_audit_only_the_agreement_is_stated_as_fact(first):
    summary = first.summary()
    assert summary.is_floor and summary.noise.high < 0.1
    assert f"agrees with {summary.agreement}" in summary.headlines[0]
    assert "follow a pattern" in summary.verdict and "100 random rows" in summary.verdict
    assert "least" not in str(summary) and "accura" not in str(summary) and summary.assumption
    assert json.loads(json.dumps(summary.to_dict()))["noise"]["value"] == first.noise_rate_


def test_the_list_holds_the_likeliest_errors_and_then_the_audit(first, table):
    listed = first.review(top=30, audit=20, order="errors")
    assert listed["audit"].to_list() == [False] * 30 + [True] * 20
    assert listed["row"].n_unique() == 50
    assert np.delete(first.error_proba_, listed["row"]).max() <= listed["error_proba"][:30].min()
    assert listed["given"].to_list() == table[1][listed["row"]].tolist()
    assert (listed["given"] != listed["suggested"]).all()


def test_answers_reveal_and_mend_systematic_errors(first, table):
    X, given, truth = table
    rows = first.review(top=100, audit=100)["row"].to_list()
    second = refit(table, rows)
    summary = second.summary()
    assert (summary.verified, summary.is_floor) == (200, False)
    assert 100 <= summary.audited < 105
    assert summary.noise.low < np.mean(given != truth) < summary.noise.high
    assert first.score(X, truth) < 0.8 and second.score(X, truth) > 0.93
    assert summary.accuracy.low < second.score(X, truth) < summary.accuracy.high
    np.testing.assert_array_equal(second.error_proba_[rows], (given != truth)[rows])
    again = second.review(top=100, audit=100)["row"].to_list()
    assert not set(again) & set(rows)
    assert (given != truth)[second.review(top=100, audit=0, order="errors")["row"]].mean() > 0.9
    assert refit(table, rows + again).summary().audited >= 200


def test_only_rows_that_could_be_random_count_as_an_audit(first, table):
    suspects, corrections = np.argsort(-first.error_proba_)[:100], np.flatnonzero(table[1] != table[2])[:100]
    head = refit(table, range(100)).summary()
    assert head.audited == 100 and head.noise.high - head.noise.low < 0.2
    assert refit(table, suspects).summary().is_floor
    assert refit(table, corrections).summary().is_floor
    assert refit(table, range(100), audited=range(40)).summary().audited == 40


def test_answers_about_suspects_alone_do_not_condemn_the_other_rows(first, table):
    X, given, truth = table
    suspects = [
        row for row in first.review(top=40, audit=0, order="errors")["row"] if given[row] != truth[row]
    ]
    assert len(suspects) >= 20
    second = refit(table, suspects)
    summary = second.summary()
    by_class = sum(group.rows * group.noise.value for group in summary.classes)
    assert by_class == pytest.approx(summary.rows * summary.noise.value)
    assert np.mean(second.error_proba_ > 0.5) < 0.25
    assert second.score(X, truth) > first.score(X, truth) - 0.01


def test_with_every_row_verified_the_rate_is_within_a_row(table):
    X, given, truth = (part[:100] for part in table)
    model = refit((X, given, truth), range(100))
    assert model.noise_interval_ == pytest.approx(np.mean(given != truth) + np.array([-0.01, 0.01]))
    assert model.review().is_empty()


def test_any_models_probabilities_give_findings():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 3, 2000)
    X, names = rng.normal(size=(2000, 3)) + 3 * np.eye(3)[truth], np.array(["ant", "bee", "cow"])
    given = flip_labels(truth, pair_noise(3, 0.25), rng=rng)
    found = find_label_errors(
        names[given], cross_val_predict(LogisticRegression(), X, given, method="predict_proba")
    )
    assert found.noise_rate_ == pytest.approx(np.mean(given != truth), abs=0.02)
    listed = found.review(top=300, audit=0)
    assert np.mean(listed["suggested"].to_numpy() == names[truth[listed["row"]]]) > 0.95
    assert [group.mistaken_for for group in found.summary().classes] == ["cow", "ant", "bee"]


def test_named_columns_of_probabilities_may_come_in_any_order():
    y = flip_labels(np.repeat(["cat", "dog"], 100), 0.1, rng=0)
    cat = np.linspace(0.99, 0.01, 200)
    named = find_label_errors(y, pd.DataFrame({"dog": 1 - cat, "cat": cat}))
    np.testing.assert_allclose(named.error_proba_, find_label_errors(y, np.c_[cat, 1 - cat]).error_proba_)


def test_the_audit_interval_covers_errors_that_the_model_cannot_see(table):
    X, given, truth = (part[:600] for part in table)
    probabilities = cross_val_predict(LogisticRegression(), X, given, method="predict_proba")
    covered = []
    for seed in range(100):
        rows = np.random.default_rng(seed).permutation(600)[:60]
        found = find_label_errors(given, probabilities, verified=dict(zip(rows, truth[rows], strict=True)))
        covered.append(found.noise_interval_[0] <= np.mean(given != truth) <= found.noise_interval_[1])
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        (np.full((4, 3), 1 / 3), "3 columns"),
        (np.full((4, 2), 2.0), "Row 0"),
        (np.full((3, 2), 0.5), "3 rows"),
    ],
)
def test_bad_probabilities_are_named(probabilities, message):
    with pytest.raises(InputError, match=message):
        find_label_errors([0, 1, 0, 1], probabilities)
