import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse as sp
from sklearn.metrics import average_precision_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from steadfit import Annotations, RobustClassifier, RobustMultilabelClassifier, load, settings
from steadfit.errors import InputError
from steadfit.tables.tags import joined, parted, tag_sets, tags_answered

N, NAMES = 2000, np.array(list("abcdefgh"))


def table(seed=0, sharpness=5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2 * N, 8))
    Y = (
        sharpness * (X + np.roll(X, 1, axis=1) / 2 - np.linspace(0.3, 1.6, 8)) + rng.logistic(size=X.shape)
        > 0
    )
    return X[:N], Y[:N], X[N:], Y[N:]


def flipped(Y, missed=0.3, added=0.01, seed=1):
    luck = np.random.default_rng(seed).random(Y.shape)
    return np.where(Y, luck > missed, luck < added)


def as_lists(Y):
    return [NAMES[row].tolist() for row in Y]


def fit(X, y, **known):
    return RobustMultilabelClassifier(random_state=0).fit(X, y, **known)


@pytest.mark.filterwarnings("ignore:No row has two tags")
@parametrize_with_checks([RobustMultilabelClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_learns_the_flips_and_predicts_the_true_tags():
    X, Y, X_new, Y_new = table()
    model, clean = fit(X, given := flipped(Y)), fit(X, Y)
    assert np.mean(clean.error_proba_ > 0.5) < 0.01 and clean.noise_interval_[0] == 0
    assert model.score(X_new, Y_new) > clean.score(X_new, Y_new) - 0.02
    assert model.predict_proba(X_new).mean() == pytest.approx(Y_new.mean(), rel=0.08)
    np.testing.assert_allclose(model.tags_["missed"], 0.3, atol=0.08)
    assert model.noise_interval_[0] < (given != Y).any(axis=1).mean() < model.noise_interval_[1]
    assert average_precision_score((given != Y).ravel(), model.tag_error_proba_.ravel()) > 0.75
    assert np.mean(model.labels_ != Y) < 0.6 * np.mean(given != Y)
    accuracy = model.summary().accuracy
    assert accuracy.low < model.score(X_new, Y_new) < accuracy.high + 0.02
    listing = model.review(top=100, audit=0)
    assert np.mean([Y[row, tag] for row, tags in listing["row", "add"].rows() for tag in tags]) > 0.9


def test_each_tag_has_its_own_rates():
    X, Y, *_ = table()
    tags = fit(X, flipped(Y, np.array([0.5] + [0] * 7), np.array([0, 0.08] + [0] * 6))).tags_
    assert tags["missed"][0] == pytest.approx(0.5, abs=0.1) and tags["missed"][1:].max() < 0.1
    assert tags["added"][1] == pytest.approx(0.08, abs=0.03) and tags["added"][2:].max() < 0.02


@pytest.mark.parametrize(("missed", "added"), [(0, 0.03), (0.1, 0.1)])
def test_trees_do_not_take_the_flips_for_the_truth(missed, added):
    X = table()[0]
    model = fit(X, given := flipped(Y := X > 0.6, missed, added))
    assert model.tags_["added"].mean() == pytest.approx(added, rel=0.25)
    assert np.mean(model.labels_ != Y) < 0.4 * np.mean(given != Y)


def test_a_tag_that_goes_with_another_is_found_without_features():
    X, Y, *_ = table()
    hidden = np.random.default_rng(2).random(N) < 0.3
    Y = np.column_stack([Y, hidden, hidden])
    model = fit(X, given := flipped(Y, added=0))
    assert np.mean(model.labels_[given[:, -2] & ~given[:, -1], -1]) > 0.95


def test_tags_of_pure_chance_are_not_called_wrong():
    X, Y, *_ = table(sharpness=0)
    model = fit(X, Y)
    assert not np.any(model.error_proba_ > 0.5) and "cannot tell" in model.summary().verdict


def test_every_form_of_y_gives_the_same_model():
    X, Y, X_new, _ = (own[:400] for own in table())
    texts = [
        " ; ".join(own[::-1]).upper() if row % 9 == 0 else ";".join(own)
        for row, own in enumerate(as_lists(Y))
    ]
    forms = (
        as_lists(Y),
        texts,
        pl.Series(as_lists(Y)),
        pd.Series(texts).replace("", None),
        Y.astype(int).tolist(),
    )
    expected = fit(X, Y).predict_proba(X_new)
    words = (pd.DataFrame(np.where(Y, *own)) for own in [("yes", "No"), ("x", "")])
    for y in (*forms, *words, sp.csr_array(Y), pl.DataFrame(Y, NAMES.tolist()), [*map(str, as_lists(Y))]):
        np.testing.assert_allclose(fit(X, y).predict_proba(X_new), expected, atol=1e-6)
    assert fit(X, texts).predict(X_new).tolist() == as_lists(expected > 0.5)


def test_an_audit_counts_the_errors_that_no_model_can_see():
    X, Y, X_new, Y_new = table()
    given = Y & ~np.outer(X[:, 7] > 0, np.arange(8) < 3)
    first = fit(X, y := as_lists(given))
    listing, truth = first.review(top=50, audit=200), as_lists(Y)
    answers = [", ".join(truth[row]) or "none" for row in listing["row"]]
    model = fit(X, y, verified=listing.with_columns(answer=pl.Series(["unsure", *answers[1:]])))
    assert model.noise_interval_[0] < (given != Y).any(axis=1).mean() < model.noise_interval_[1]
    assert model.score(X_new, Y_new) > first.score(X_new, Y_new) + 0.02
    assert all(model.labels_[row] == truth[row] for row in listing["row"][1:])
    assert set(model.review()["row"]).isdisjoint(listing["row"])


def test_several_answers_a_row():
    X, Y, *_ = table()
    answers = [as_lists(flipped(Y, 0.4, 0.03, seed)) for seed in range(3)]
    model = fit(X, Annotations(np.tile(np.arange(N), 3), np.arange(3).repeat(N), sum(answers, [])))  # noqa: RUF017
    assert np.mean((model.label_proba_ > 0.5) != Y) < 0.03


def test_new_batches_blanks_and_the_model_file(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "MOST_ROWS", 1500)
    X, Y, X_new, Y_new = table()
    model = fit(X, [None, *as_lists(Y[1:])])
    assert model.error_proba_[0] == 0 and model.labels_[0] == model.predict(X[:1])[0]
    assert model.evaluate(X_new, as_lists(Y_new)).noise.value < 0.05
    found = model.evaluate(X_new, y := as_lists(given := flipped(Y_new)))
    assert found.noise.low < (given != Y_new).any(axis=1).mean() < found.noise.high
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.error_proba(X_new, y), model.error_proba(X_new, y))
    assert str(loaded.summary()) == str(model.summary()) and loaded.review().equals(model.review())


def test_labels_of_another_kind_name_the_task():
    X = np.arange(80.0).reshape(40, 2)
    with pytest.raises(InputError, match="--task regression"):
        fit(X, np.linspace(0, 1, 40))
    with pytest.warns(match="--task classification"):
        fit(X, ["cat", "dog"] * 20)
    with pytest.raises(InputError, match="--task multilabel"):
        RobustClassifier().fit(X, [["a", "b"], ["a"]] * 20)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["b|a", "a", "", None, "?"], [("a", "b"), ("a",), (), (), None]),
        (["Smith, J; b", "b, a", "a;b"], [("Smith, J", "b"), ("a", "b"), ("a", "b")]),
        (["a b", "b", "a", "b a"], [("a", "b"), ("b",), ("a",), ("a", "b")]),
        (["C#", "C", "a#b"], [("C#",), ("C",), ("a", "b")]),
        (["big cat", "dog"], [("big cat",), ("dog",)]),
        (['["a,b", "c"]', "['c' 'd']", "[]", None], [("a,b", "c"), ("c", "d"), (), None]),
        ([[2, 1, 1], {3}, []], [(1, 2), (3,), ()]),
    ],
)
def test_tags_as_they_are_written(cells, expected):
    assert tag_sets(cells)[0] == expected


@pytest.mark.parametrize("tags", [(), ("a", "b, c"), ("a; b",), ("(none)",), ("[x]", "y")])
def test_joined_tags_come_apart_again(tags):
    assert (
        parted(joined(tags))
        == tags
        == tags_answered(joined(tags) if tags != ("(none)",) else '["(none)"]', tags or ["a"])
    )


def test_a_typo_in_an_answer_is_no_new_tag():
    assert tags_answered("Sport, new: sprt", ["sport"]) == ("sport", "sprt")
    with pytest.raises(InputError, match="typo for 'sport'"):
        tags_answered("sprot", ["sport"])
