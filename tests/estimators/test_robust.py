import multiprocessing
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse as sp
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from steadfit import RobustClassifier, load, settings
from steadfit.errors import InputError
from steadfit.noise import flip_labels, pair_noise
from steadfit.theory import convex_trap, majority_trap, unhinged_trap
from steadfit.threads import thread_limit
from tests.estimators.samples import blobs, fit


@parametrize_with_checks([RobustClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("trap", [convex_trap(0.05), unhinged_trap(0.05), majority_trap()])
def test_it_escapes_the_traps(trap, noise):
    rng = np.random.default_rng(0)
    (X, y), (X_new, y_new) = (trap.mirrored().sample(4000, rng) for _ in range(2))
    assert fit(X, flip_labels(y, noise, rng=rng)).score(X_new, y_new) >= 0.99


def test_it_recovers_the_noise_matrix_and_calibrated_probabilities():
    (X, truth), (X_new, truth_new) = (blobs(3000, [1 / 3] * 3, seed=seed) for seed in (0, 1))
    given = flip_labels(truth, pair_noise(3, 0.3), rng=0)
    model = fit(X, given)
    np.testing.assert_allclose(model.noise_matrix_, pair_noise(3, 0.3), atol=0.05)
    assert np.mean((model.error_proba_ > 0.5) == (given != truth)) > 0.95
    accuracy = model.score(X_new, truth_new)
    assert accuracy > 0.95
    assert model.predict_proba(X_new).max(axis=1).mean() == pytest.approx(accuracy, abs=0.02)
    assert model.summary().accuracy.value == pytest.approx(accuracy, abs=0.02)
    given_new = flip_labels(truth_new, pair_noise(3, 0.3), rng=1)
    assert np.mean((model.error_proba(X_new, given_new) > 0.5) == (given_new != truth_new)) > 0.95
    for labels in (given_new, truth_new):
        assert model.evaluate(X_new, labels).accuracy.value == pytest.approx(accuracy, abs=0.02)


def test_overlap_is_not_noise():
    model = fit(*blobs(10_000, distance=1.19))  # a Bayes error of 20%
    assert model.noise_rate_ < 0.02
    assert model.summary().flagged < 50


def test_two_hard_classes_among_easy_ones_are_not_noise():
    X, truth = blobs(2000, [0.25] * 4, distance=5)
    X[truth == 1] += [4, -4, 0, 0, 0]
    assert fit(X, truth).noise_rate_ < 0.02


def test_heavy_overlap_gives_a_wide_interval():
    X, truth = blobs(3000, distance=0.74)  # a Bayes error of 30%
    model = fit(X, flip_labels(truth, 0.2, rng=0))
    low, high = model.noise_interval_
    assert low < 0.2 < high
    assert "cannot tell" in model.summary().verdict


def test_a_class_of_one_or_two_rows_is_reported_apart_and_kept():
    X, truth = blobs(400)
    given = flip_labels(truth, 0.1, rng=0)
    given[:3] = 2, 3, 3
    model = fit(X, given)
    assert not model.error_proba_[:3].any()
    assert [group.too_few for group in model.summary().classes] == [False, False, True, True]
    assert str(model.summary()).count("too few to judge") == 2


def test_a_small_class_that_is_mostly_flips_keeps_its_correct_rows():
    X, truth = blobs(4000, (0.98, 0.02))
    given = flip_labels(truth, 0.1, rng=0)
    model = fit(X, given)
    assert np.mean(model.error_proba_[(given == 1) & (truth == 1)] < 0.5) > 0.85
    assert model.summary().classes[1].noise.value == pytest.approx(np.mean(truth[given == 1] == 0), abs=0.05)


@pytest.mark.parametrize("checked", [0, 100])
def test_a_clean_class_has_no_errors(checked):
    X, truth = blobs(1000)
    given = flip_labels(truth, np.array([[1, 0], [0.4, 0.6]]), rng=0)
    model = RobustClassifier(clean_classes=[1], random_state=0)
    model.fit(X, given, verified=dict(enumerate(truth[:checked])))
    assert not model.error_proba_[given == 1].any()
    assert model.noise_matrix_[0, 1] == model.summary().classes[1].noise.high == 0
    assert model.score(X, truth) > 0.95


def test_a_given_noise_matrix_is_used_even_if_most_labels_are_wrong():
    X, truth = blobs(2000)
    matrix = np.array([[0.95, 0.05], [0.6, 0.4]])
    model = RobustClassifier(noise_matrix=matrix, random_state=0).fit(X, flip_labels(truth, matrix, rng=0))
    np.testing.assert_allclose(model.noise_matrix_, matrix)
    assert model.score(X, truth) > 0.95


def test_a_second_fit_forgets_the_first_whatever_the_threads():
    X, truth = blobs(300)
    used = fit(X, flip_labels(truth, 0.3, rng=0).astype(str), verified={0: "1"})
    with thread_limit(1):
        expected = fit(X, truth).error_proba_
    with thread_limit(3):
        for model in (clone(used), used):
            np.testing.assert_allclose(model.fit(X, truth).error_proba_, expected, rtol=1e-3)


def test_rows_beyond_the_training_sample_are_judged_too(monkeypatch):
    monkeypatch.setattr(settings, "MOST_ROWS", 1500)
    X, truth = blobs(6000)
    given = flip_labels(truth, 0.2, rng=0)
    model = fit(X, given)
    assert np.mean((model.error_proba_ > 0.5) == (given != truth)) > 0.96
    assert model.summary().plain_accuracy.value > 0.93


def test_a_class_without_weight_is_never_predicted():
    X, truth = blobs(300, [1 / 3] * 3)
    assert set(fit(X, truth, sample_weight=truth < 2).predict(X)) == {0, 1}


def test_all_verified_rows_may_be_of_one_group():
    X, truth = blobs(200)
    model = fit(X, truth, groups=np.arange(200) // 40, verified=dict(enumerate(truth[:30])))
    assert model.score(X, truth) > 0.95


def test_blank_labels_are_left_out():
    X, truth = blobs(300)
    model = fit(X, [None] * 50 + truth[50:].tolist())
    assert model.summary().rows == 250
    assert model.score(X, [None] * 50 + truth[50:].tolist()) == model.score(X[50:], truth[50:])
    assert model.review(top=300, audit=0, order="errors")["row"].min() >= 50
    np.testing.assert_allclose(model.predict_proba(X), fit(X[50:], truth[50:]).predict_proba(X))


def test_a_stray_cell_changes_little():
    X, truth = blobs(500)
    X[0] = 999_999
    assert fit(X, truth).score(*blobs(500, seed=1)) > 0.96


def test_a_raw_frame_with_text(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.choice(["cat", "dog", "owl"], 600)
    sounds, filler = {"cat": "purrs", "dog": "barks", "owl": "hoots"}, [f"word{n}" for n in range(200)]
    frame = pd.DataFrame(
        {
            "note": [" ".join([*rng.choice(filler, 8), sounds[name]]) for name in truth],
            "weight": np.where(rng.random(600) < 0.1, np.nan, rng.normal(size=600)),
            "colour": rng.choice(["black", "white"], 600),
        }
    )
    model = fit(frame, flip_labels(truth, 0.2, rng=rng))
    assert model.score(frame, truth) > 0.98
    assert any(sound in next(iter(model.summary().features)) for sound in sounds.values())
    model.save(tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(frame), model.predict_proba(frame))
        assert copy.review().equals(model.review())


@pytest.mark.parametrize("padding", [0, 1000])
def test_sparse_and_dense_rows_get_the_same_prediction(padding):
    X, truth = blobs(300)
    X = sp.hstack([sp.csr_array(X), sp.csr_array((300, padding))], format="csr")
    model = fit(X, truth)
    assert model.score(X, truth) > 0.95
    np.testing.assert_allclose(model.predict_proba(X), model.predict_proba(X.toarray()), atol=1e-6)


def test_numbers_and_words_that_share_a_sparse_matrix_both_count():
    rng = np.random.default_rng(0)
    X = (rng.random((1500, 3000)) < 0.005).astype(float)
    X[:, [5, 2000]], X[:, 900] = rng.normal(size=(1500, 2)), rng.random(1500) < 0.5
    X, y = sp.csr_array(X), X[:, 5] - X[:, 2000] + 3 * X[:, 900] > 1.5
    assert RobustClassifier(random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.9


def test_the_users_own_members_earn_a_share():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (1500, 2))
    truth = (np.floor(8 * X).sum(axis=1) % 2).astype(int)
    model = RobustClassifier(members=[KNeighborsClassifier(), LinearSVC()], random_state=0).fit(X, truth)
    assert model.summary().members["KNeighborsClassifier (1)"] > 0.1
    assert model.score(X, truth) > 0.9


def test_it_works_in_a_pipeline_and_a_search():
    X, truth = blobs(200)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), RobustClassifier()), {"robustclassifier__random_state": [0, 1]}, cv=2
    )
    assert search.fit(X, truth).best_score_ > 0.9


def noise_rate():
    return fit(*blobs(200)).noise_rate_


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_it_works_in_a_forked_worker():
    context = multiprocessing.get_context("fork")
    with thread_limit(2):
        expected, rates = noise_rate(), context.Queue()
        context.Process(target=lambda: rates.put(noise_rate()), daemon=True).start()
    assert rates.get(timeout=60) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("parameters", "options", "message"),
    [
        ({}, {"verified": {50: 1}}, "verified names row 50"),
        ({}, {"verified": {-1: 1}}, "verified names row -1"),
        ({}, {"verified": {3: "cat"}}, "verified, 'cat' is none"),
        ({}, {"verified": [1, 2]}, "must map row positions"),
        ({}, {"audited": ["a"]}, "audited names row 'a'"),
        ({}, {"groups": [1, 2]}, "groups has shape"),
        ({}, {"groups": ["a"] * 50}, "groups has one value"),
        ({"clean_classes": ["yes"]}, {}, "clean_classes holds 'yes'"),
        ({"noise_matrix": np.eye(3)}, {}, "noise_matrix has shape"),
        ({"noise_matrix": [[0.9, 0.3], [0.1, 0.7]]}, {}, "sum to 1"),
        ({"members": [StandardScaler()]}, {}, "needs predict_proba"),
        ({"members": LinearSVC()}, {}, "must be a list"),
    ],
)
def test_bad_arguments_are_named(parameters, options, message):
    with pytest.raises(InputError, match=message):
        RobustClassifier(**parameters).fit(*blobs(50), **options)
