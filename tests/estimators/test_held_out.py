"""Rows that would vouch for each other, and columns that give the label away."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from benchmarks.awkward import draw
from steadfit import RobustClassifier
from steadfit.folds import Folds
from steadfit.noise import flip_labels
from steadfit.pipeline.dependence import arrange
from tests.estimators.samples import blobs, fit, holds


def test_folds_keep_groups_whole_and_share_out_each_class():
    rng = np.random.default_rng(0)
    groups = rng.integers(200, size=1000)
    strata = (groups < 10).astype(int)
    splits = Folds.of(groups, strata).split(5)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(1000))
    for rest, held in splits:
        assert not set(groups[rest]) & set(groups[held])
        assert len(set(groups[held][strata[held] == 1])) == 2


@pytest.mark.parametrize("copies", [3, 20, 21, 60])
def test_copies_change_nothing_however_many(copies):
    X, truth = blobs(300)
    given = flip_labels(truth, 0.2, rng=0)
    repeated = fit(np.tile(X, (copies, 1)), np.tile(given, copies))
    np.testing.assert_allclose(repeated.error_proba_, np.tile(fit(X, given).error_proba_, copies))
    assert repeated.summary().repeats.copies == 300 * (copies - 1)


@pytest.mark.parametrize("few_values", [False, True])
def test_whole_weights_are_repeated_rows(few_values):
    X, truth = blobs(200)
    X, counts = np.sign(X) if few_values else X, np.random.default_rng(0).integers(1, 9, 200)
    given = flip_labels(truth, 0.1, rng=0)
    weighted, repeated = fit(X, given, sample_weight=counts), fit(X.repeat(counts, 0), given.repeat(counts))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-3)


def test_equal_rows_of_a_table_with_few_values_are_separate_evidence():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    assert fit(X, X[:, 0] ^ X[:, 1]).score(X, X[:, 0] ^ X[:, 1]) == 1


def test_rows_of_one_group_do_not_vouch_for_each_other(monkeypatch):
    (X, truth), rng = blobs(150), np.random.default_rng(1)
    groups = rng.permutation(np.arange(150).repeat(6))
    X, wrong = X[groups] + rng.normal(0, 0.01, (900, 5)), groups % 5 == 0
    given = truth[groups] ^ wrong
    assert fit(X, given).error_proba_[wrong].mean() > 0.7
    monkeypatch.setattr(arrange, "near_numbers", lambda X, _: np.arange(len(X)))
    assert fit(X, given).error_proba_[wrong].mean() < 0.3
    assert fit(X, given, groups=groups.astype(str)).error_proba_[wrong].mean() > 0.7


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("near copies", "near_copies"),
        ("near copies of text", "near_copies"),
        ("repeated items", "repeated_items"),
    ],
)
def test_rows_that_repeat_are_found_and_the_agreement_holds(name, kind):
    table = draw(name, 0)
    summary = (model := fit(table.X, table.y)).summary()
    assert getattr(summary.repeats, kind) > 0.6 * len(table.y)
    assert holds(summary.agreement, model.score(table.X_test, table.y_test), 0.02)
    assert log_loss(table.y_test, model.predict_proba(table.X_test)) < np.log(2)
    assert "Held out together" in str(summary)


def test_an_ordinary_table_has_no_repeats_no_order_and_no_leak():
    summary = fit(*blobs(2000, distance=2)).summary()
    assert not (summary.notes or summary.leaks or summary.time_order)


def test_copies_with_different_labels_are_counted_and_listed():
    X, truth = blobs(300)
    given = np.append(truth, [1 - truth[4], truth[5], 1 - truth[9]])
    model = fit(np.vstack([X, X[[4, 5, 9]]]), given)
    assert model.conflicts_.select("set", "row").rows() == [(0, 4), (0, 300), (1, 9), (1, 302)]
    assert "4 rows, in 2 sets, repeat each other with different labels" in str(model.summary())


@pytest.mark.parametrize("name", ["drifting columns", "drifting without a date"])
def test_the_agreement_of_rows_that_drift_holds_on_later_ones(name):
    table = draw(name, 0)
    summary = (model := fit(table.X, table.y)).summary()
    assert summary.time_order.blocked and "last fifth" in str(summary)
    assert holds(summary.agreement, model.score(table.X_test, table.y_test), 0.03)


def test_the_model_does_not_learn_that_the_newest_rows_are_never_positive():
    X, truth = blobs(4000, (0.85, 0.15))
    frame = pd.DataFrame(X).add_prefix("x").assign(at=pd.date_range("2024", periods=4000, freq="h"))
    model = fit(frame[:3000], truth[:3000] * (np.arange(3000) < 2500))
    assert model.predict(frame[3000:])[truth[3000:] == 1].mean() > 0.8
    drop = model.summary().time_order.drop
    assert (drop.label, drop.after) == (1, 0) and drop.newest == pytest.approx(1 / 6, abs=0.03)
    assert "not been labelled yet" in model.summary().verdict


def dated(n_rows, step="h"):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    return pd.DataFrame(X).add_prefix("x").assign(day=pd.date_range("2022", periods=n_rows, freq=step))


def test_a_lasting_effect_of_time_is_learned():
    frame = dated(4000)
    truth = np.where((frame.x2 > 0.5) & (frame.index > 2300), 2, frame.x0 > 0)
    model = fit(frame[:3000], flip_labels(truth[:3000], 0.05, rng=1))
    assert model.score(frame[3000:], truth[3000:]) > 0.95 and not model.summary().time_order.hidden


def test_a_date_that_is_a_trait_is_learned_and_is_no_item():
    frame = dated(3000, "D").sample(3000, random_state=0)
    frame["day"] = frame.day.dt.floor("5D")
    truth = frame.x0 - (frame.index - 1500) / 300 > 0
    model = fit(frame[:2000], truth[:2000])
    assert model.score(frame[2000:], truth[2000:]) > 0.96 and model.conflicts_.is_empty()


def test_a_table_sorted_by_class_does_not_drift():
    X, truth = blobs(300, [1 / 3] * 3, distance=6)
    order = np.argsort(truth)
    assert fit(X[order], flip_labels(truth[order], 0.2, rng=0)).summary().time_order is None


@pytest.mark.parametrize("noise", [0, 0.1])
def test_items_that_recur_are_learned_and_the_agreement_on_new_ones_is_given(noise):
    rng = np.random.default_rng(0)
    shop = rng.integers(100, size=3000)
    X, truth = np.hstack([rng.normal(size=(100, 4))[shop], rng.normal(size=(3000, 2))]), shop % 3
    summary = (model := fit(X[:2000], flip_labels(truth[:2000], noise, rng=1))).summary()
    assert model.score(X[2000:], truth[2000:]) > 0.98
    assert summary.repeats.recurring == 100 and summary.repeats.on_new_items.high < 0.55
    assert "items that it has not seen" in summary.verdict
    grouped = fit(X, truth, groups=shop).summary()
    assert grouped.agreement.high < 0.55 and not grouped.repeats.recurring


def test_independent_rows_are_not_grouped_or_put_in_order():
    frame = pd.concat([dated(1000)] * 2).sort_values("day")
    y = (frame.x0 > 0) & (frame.index < 800)
    assert len(fit(frame, y).summary().notes) == 2
    model = RobustClassifier(independent_rows=True, random_state=0).fit(frame, y)
    assert not model.summary().notes and model.score(frame, y) > 0.98


def test_rows_of_a_few_coarse_columns_are_no_near_copies():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.integers(18, 80, 8000), "pay": rng.lognormal(3, 0.6, 8000).round()})
    frame = frame.assign(
        sex=rng.choice(["f", "m"], 8000), town=np.char.add("t", rng.integers(200, size=8000).astype(str))
    )
    assert not fit(frame, frame.age + rng.normal(0, 9, 8000) > 45).summary().repeats.near_copies


@pytest.fixture
def frame_and_truth():
    X, truth = blobs(1500, distance=1.5)
    return pd.DataFrame(X).add_prefix("x"), truth


def test_votes_that_made_the_label_are_named(frame_and_truth):
    frame, truth = frame_and_truth
    votes = {f"vote_{seed}": flip_labels(truth, 0.25, rng=seed) for seed in range(3)}
    summary = fit(frame.assign(**votes), sum(votes.values()) // 2).summary()
    assert [set(leak.columns) for leak in summary.leaks] == [set(votes)]
    assert "give the label away together" in summary.verdict


def test_the_outputs_of_a_rule_that_made_the_label_are_named(frame_and_truth):
    frame, _ = frame_and_truth
    fired = np.random.default_rng(0).random((2, len(frame))) < 0.3
    summary = fit(frame.assign(a=fired[0], b=fired[1]), fired.any(axis=0)).summary()
    assert [set(leak.columns) for leak in summary.leaks] == [{"a", "b"}]


def test_a_note_that_repeats_the_label_is_named(frame_and_truth):
    frame, truth = frame_and_truth
    given, rng = np.array(["cat", "dog"])[flip_labels(truth, 0.12, rng=0)], np.random.default_rng(0)
    notes = [f"seen by w{rng.integers(300)} on w{rng.integers(300)} and filed as {label}" for label in given]
    assert [leak.columns for leak in fit(frame.assign(note=notes), given).summary().leaks] == [("note",)]
