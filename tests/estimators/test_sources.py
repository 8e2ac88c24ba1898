"""One model of who is right, with features and without."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from steadfit import Annotations, RobustClassifier, aggregate, load
from steadfit.errors import InputError
from steadfit.noise import flip_labels

N = 2000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def truth(rng):
    return rng.integers(3, size=N)


def features(truth, rng, distance=1.5):
    return distance * np.eye(3)[truth] + rng.normal(size=(N, 3))


def by_name(found):
    return {row["source"]: row for row in found.sources_.iter_rows(named=True)}


def test_copies_share_one_vote_and_are_named(truth, rng):
    poor = flip_labels(truth, 0.4, rng=rng)
    frame = pl.DataFrame(
        {f"copy {n}": poor for n in range(4)}
        | {f"own {n}": flip_labels(truth, 0.25, rng=rng) for n in range(3)}
    )
    found = aggregate(frame)
    assert np.mean(found.labels_ != truth) < 0.15
    sources = by_name(found)
    assert [sources[f"copy {n}"]["repeats"] for n in range(4)] == [None, *["copy 0"] * 3]
    assert found.sources_["adds_nothing"].to_list() == [False, True, True, True, False, False, False]
    assert sources["copy 1"]["accuracy"] == pytest.approx(0.6, abs=0.05)


def test_spammers_are_found_and_intervals_hold(truth, rng):
    noises = [*rng.uniform(0.05, 0.35, 20), *[2 / 3] * 15]
    table = np.column_stack(
        [*(flip_labels(truth, noise, rng=rng) for noise in noises), *[np.zeros(N, int)] * 5]
    )
    table[rng.random(table.shape) > 0.15] = -1
    found = aggregate(table)
    sources, true = found.sources_, (table == truth[:, None]).sum(axis=0) / (table >= 0).sum(axis=0)
    assert np.mean(found.labels_ != truth) < 0.65 * np.mean(found.rows.given != truth)
    assert sources["adds_nothing"][20:].mean() > 0.8 and not sources["adds_nothing"][:20].any()
    assert (
        np.mean((sources["accuracy_low"].to_numpy() <= true) & (true <= sources["accuracy_high"].to_numpy()))
        >= 0.9
    )


def test_a_confusion_is_named_and_undone(truth, rng):
    names = np.array(["ant", "bee", "cow"])
    blind = np.where(truth == 2, 1, truth)
    found = aggregate(
        pd.DataFrame({"blind": names[blind], **{n: names[flip_labels(truth, 0.25, rng=rng)] for n in "abc"}})
    )
    assert by_name(found)["blind"]["confusions"].startswith("cow as bee (3")
    assert np.mean(found.labels_[truth == 2] == "cow") > 0.8


def test_workers_with_three_answers_do_no_worse_than_the_vote(truth, rng):
    row = np.arange(N).repeat(3)
    said = Annotations(row, rng.permutation(3 * N) // 3, flip_labels(truth[row], 0.25, rng=rng))
    found = aggregate(said)
    assert np.mean(found.labels_ != truth) < np.mean(found.rows.given != truth) + 0.01
    assert (found.sources_["accuracy_high"] - found.sources_["accuracy_low"]).median() > 0.4


def test_a_snorkel_matrix_of_rules_goes_in_as_it_is(truth, rng):
    rates = zip(rng.uniform(0.1, 0.5, 12), rng.uniform(0.02, 0.5, 12), strict=True)
    fires = [rng.random(N) < np.where(truth == n % 3, own, own * off) for n, (own, off) in enumerate(rates)]
    matrix = np.where(np.column_stack(fires), np.arange(12) % 3, -1)
    matrix[-5:] = -1
    found, model = aggregate(matrix), RobustClassifier(random_state=0).fit(features(truth, rng), matrix)
    assert found.classes_.tolist() == [0, 1, 2] and len(found.labels_) == N
    errors = [
        np.mean((own != truth)[found.rows.given >= 0])
        for own in (found.rows.given, found.labels_, model.labels_)
    ]
    assert errors[0] - 0.01 > errors[1] > errors[2] + 0.03


def test_features_tell_the_sources_apart_with_one_answer_a_row(truth, rng):
    who, X = rng.integers(10, size=N), features(truth, rng, 2)
    said = np.where(who % 2, flip_labels(truth, 0.05, rng=rng), flip_labels(truth, 0.55, rng=rng))
    model, pooled = (
        RobustClassifier(random_state=0).fit(X, y) for y in (Annotations(np.arange(N), who, said), said)
    )
    np.testing.assert_allclose(model.sources_["accuracy"], [0.45, 0.95] * 5, atol=0.1)
    assert np.mean(model.labels_ != truth) < 0.92 * np.mean(pooled.labels_ != truth)
    assert aggregate(Annotations(np.arange(N), who, said)).noise_interval_[1] > 0.3


def test_right_labels_from_several_people_are_left_alone(truth, rng):
    model = RobustClassifier(random_state=0).fit(
        features(truth, rng), Annotations(np.arange(N), np.arange(N) % 7, truth)
    )
    assert np.mean(model.labels_ != truth) < 0.005


def test_an_audit_shows_that_all_sources_are_wrong_together(truth, rng, tmp_path):
    X = features(truth, rng, 3)
    shared = np.where((truth == 2) & (X[:, 0] > 0), 0, truth)
    frame = pl.DataFrame({name: flip_labels(shared, 0.05, rng=rng) for name in "abc"})
    model = RobustClassifier(random_state=0).fit(X, frame)
    assert "wrong together" in model.summary().verdict
    rows = model.review(100, 100)
    assert rows["sources"].str.contains(r"\d: .*a").all()
    model.fit(X, frame, verified=rows.with_columns(answer=truth[rows["row"]])).save(tmp_path / "m")
    own = by_name(loaded := load(tmp_path / "m"))["a"]
    assert own["accuracy_low"] < np.mean(frame["a"].to_numpy() == truth) < own["accuracy_high"] < 0.92
    assert np.mean(loaded.labels_ != truth) < 0.4 * np.mean(shared != truth)
    new = frame.select("c", "a", stranger="b")
    np.testing.assert_array_equal(loaded.error_proba(X, new), model.error_proba(X, new))
    assert np.corrcoef(loaded.error_proba(X, new), shared != truth)[0, 1] > 0.6


def test_a_source_that_repeats_itself_has_one_vote():
    row, rest = np.arange(60), np.arange(60) % 2
    once = Annotations(
        np.tile(row, 3), np.repeat(["a", "b", "c"], 60), np.r_[rest, rest, np.where(row < 9, 1 - rest, rest)]
    )
    again = once + once[np.arange(120, 180).repeat(4)]
    np.testing.assert_array_equal(aggregate(again).labels_, rest)


def test_minus_one_is_a_class_beside_one_alone_and_in_a_frame_of_raters(truth):
    assert aggregate(np.c_[truth > 0, truth > 0] * 2 - 1).classes_.tolist() == [-1, 1]
    assert aggregate(frame := pl.DataFrame({"a": truth - 1, "b": truth - 1})).classes_.tolist() == [-1, 0, 1]
    assert aggregate(Annotations.from_columns(frame, abstain=-1)).classes_.tolist() == [0, 1]


def test_ids_as_rows_and_one_hot_labels_are_refused(truth):
    with pytest.raises(InputError, match="positions"):
        aggregate(Annotations(np.array(["x", "y"]), [0, 1], [0, 1]))
    with pytest.raises(InputError, match="one-hot"):
        RobustClassifier().fit(truth[:, None], np.eye(3)[truth])


def test_a_tie_among_many_classes_is_no_certainty(rng):
    truth = rng.integers(60, size=N)
    table = np.column_stack([flip_labels(truth, 0.3, rng=rng) for _ in range(3)])
    tied = (np.diff(np.sort(table)) > 0).all(axis=1)
    assert aggregate(table).label_proba_[tied].max(axis=1).mean() < 0.65


def test_two_good_sources_among_guessers_are_no_copies(truth, rng):
    found = aggregate(
        np.column_stack([flip_labels(truth, rate, rng=rng) for rate in [0.1] * 2 + [2 / 3] * 4])
    )
    np.testing.assert_allclose(found.sources_["accuracy"][:2], 0.9, atol=0.07)
    assert not found.sources_["repeats"].count()
    assert aggregate(np.c_[truth, truth]).sources_["repeats"].to_list() == [None, 0]


def test_a_rare_class_is_not_inflated_by_rough_sources(rng):
    truth = 1 * (rng.random(3000) < 0.02)
    found = aggregate(np.column_stack([flip_labels(truth, 0.2, rng=rng) for _ in range(5)]))
    assert np.mean(found.labels_ != truth) < 0.6 * np.mean(found.rows.given != truth)


def test_votes_that_cannot_be_meant_are_refused(truth, rng):
    with pytest.raises(InputError, match="rows but y has"):
        RobustClassifier().fit(features(truth, rng), np.c_[truth, truth][3:])
    with pytest.raises(InputError, match="Spell the classes alike"):
        aggregate(pl.DataFrame({"a": np.where(truth, "yes", "no"), "b": np.where(truth, "true", "false")}))
