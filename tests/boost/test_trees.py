from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse as sp
from scipy.special import log_softmax, softmax

from steadfit.boost import Binned, CrossEntropy, Forest, Potential, Trees, bins, boost
from steadfit.errors import InputError
from steadfit.objective import Exponential, Logistic, MadaBoost
from steadfit.threads import thread_limit


def table(seed, rows=300, outputs=1):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 4)).round(1)
    logits = X[:, :2] @ rng.standard_normal((2, max(outputs, 2))) + rng.gumbel(size=(rows, max(outputs, 2)))
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, np.eye(max(outputs, 2))[logits.argmax(axis=1)].T[-outputs:].copy()


def fitted(X, targets, trees=Trees(3), weights=None, **options):  # noqa: B008
    options = {"n_rounds": 10, "learning_rate": 0.3} | options
    return boost(trees, Binned.of(X), CrossEntropy(targets, weights), np.zeros(len(targets)), **options)


@pytest.mark.parametrize("max_bins", [2, 7, 255, 1000])
def test_codes_agree_with_their_edges(max_bins):
    X = np.random.default_rng(0).standard_normal((2000, 3)) * [1e-9, 1, 1e300]
    X[::7, 1], X[::3, 0] = np.nan, 0
    binned = Binned.of(X, max_bins)
    for j, column in enumerate(X.T):
        edges = binned.edges[binned.offsets[j] : binned.offsets[j + 1]]
        assert max_bins * 0.6 <= len(edges) - 1 <= max_bins
        assert np.array_equal(
            binned.by_column[j], np.where(np.isnan(column), 0, np.searchsorted(edges, column))
        )
    assert np.array_equal(binned.by_row.T, binned.by_column)


def test_neighbouring_floats_fall_in_different_bins():
    X = np.array([[1.0], [np.nextafter(1, 2)], [np.nextafter(np.nextafter(1, 2), 2)]])
    assert Binned.of(X).by_column.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("seed", range(5))
def test_a_stump_is_the_best_split_of_all(seed, outputs):
    X, targets = table(seed, outputs=outputs)
    gradient, curvature = CrossEntropy(targets).derivatives(np.zeros_like(targets))

    def score(side):
        return np.square(gradient[:, side].sum(axis=1)).sum() / (curvature[:, side].sum() + 1)

    sides = [
        (x <= cut) | (np.isnan(x) & left)
        for x in X.T
        for cut in [-9, *np.unique(x)]
        for left in (False, True)
    ]
    best = max(score(side) + score(~side) for side in sides) - score(slice(None))
    assert fitted(X, targets, Trees(1, min_curvature=0), n_rounds=1).model.gains.sum() == pytest.approx(best)


@pytest.mark.parametrize("outputs", [1, 2, 3, 7])
@pytest.mark.parametrize("depth", [1, 4, 60])
def test_raw_rows_score_as_their_codes_did(outputs, depth):
    X, targets = table(1, rows=5000)[0], table(1, rows=5000, outputs=outputs)[1]
    binned, risk = Binned.of(X, 20), CrossEntropy(targets)
    trees = Trees(depth, row_share=0.6, column_share=0.7)
    result = boost(
        trees, binned, risk, np.zeros(outputs), n_rounds=4, learning_rate=0.3, held_out=(binned, risk)
    )
    assert np.all(np.diff(result.held_out_risks) < 0)
    np.testing.assert_allclose(result.model.scores(X), result.held_out_scores, atol=1e-12)


@pytest.mark.parametrize("outputs", [1, 3])
def test_skipping_usual_bins_changes_no_tree(outputs, monkeypatch):
    X, targets = table(8, rows=900, outputs=outputs)
    rng = np.random.default_rng(0)
    rare = np.where(rng.random((900, 12)) < 0.1 + 0.1 * targets[:1].T, X[:, [0]], [0, np.nan, 0.5] * 4)
    X, rows = np.hstack([rare, X]), np.arange(0, 900, 2)

    def scores():
        data, risk = Binned.of(X).take(rows), CrossEntropy(targets[:, rows].copy())
        result = boost(Trees(column_share=0.7), data, risk, np.zeros(outputs), n_rounds=5, learning_rate=0.3)
        return data.by_row.shape[1], result.model.scores(X[rows])

    width, skipping = scores()
    monkeypatch.setattr(bins, "_LOPSIDED", 2)
    assert (width, scores()[0]) == (4, 16)
    np.testing.assert_allclose(skipping, scores()[1], atol=1e-6)


@pytest.mark.parametrize("threads", [1, 3])
def test_counting_by_column_changes_no_tree(threads, monkeypatch):
    X, targets = table(9, rows=2000)
    X = np.hstack([X, X[:, :2] ** 2, np.abs(X[:, [0]] - np.linspace(-2, 2, 10)) < 0.15])
    by_row = fitted(X, targets).model.scores(X)
    monkeypatch.setattr("steadfit.boost.trees._ROWS_FOR_THREADS", 0)
    with thread_limit(threads):
        np.testing.assert_allclose(fitted(X, targets).model.scores(X), by_row, atol=1e-6)


def test_a_missing_cell_can_be_the_signal():
    x = np.tile([np.nan, 0.0, 1.0], 30)[:, None]
    scores = fitted(x, np.isnan(x.T) * 1.0, Trees(1)).model.scores(np.array([[np.nan], [-5], [5]]))
    assert np.sign(scores.ravel()).tolist() == [1, -1, -1]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_gap_first_met_at_prediction_follows_most_rows(sign):
    x = sign * np.repeat([[0.0], [1.0]], [80, 20], axis=0)
    scores = fitted(x, np.abs(x.T)).model.scores(np.array([[np.nan], [0.0]]))
    assert scores[0] == scores[1] < 0


def test_a_soft_label_is_two_weighted_rows():
    X, _ = table(2)
    soft = np.random.default_rng(0).random((1, len(X)))
    hard, weights = np.repeat([[1.0, 0.0]], len(X), axis=1), np.append(soft, 1 - soft)
    scores = np.random.default_rng(1).standard_normal(soft.shape)
    twice = fitted(np.vstack([X, X]), hard, weights=weights).model
    np.testing.assert_allclose(fitted(X, soft).model.scores(X), twice.scores(X), atol=1e-6)
    for loss in Exponential(), MadaBoost():
        expected = Potential(loss, hard, weights).derivatives(np.tile(scores, 2))
        for part, halves in zip(Potential(loss, soft).derivatives(scores), expected, strict=True):
            np.testing.assert_allclose(part[0], halves.reshape(2, -1).sum(axis=0))


@pytest.mark.parametrize("rows", [50, 20_000])
@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_softmax_derivatives_hold_for_few_and_for_many_scores(rows, smoothing):
    rng = np.random.default_rng(0)
    targets = np.eye(30)[:, rng.integers(30, size=rows)] * (1 - smoothing) + smoothing / 30
    scores, weights = 1000 + 30 * rng.standard_normal(targets.shape), rng.random(rows)
    p, risk = softmax(scores, axis=0), CrossEntropy(targets, weights)
    expected = weights * (p - targets), weights * p * (1 - p)
    np.testing.assert_allclose(risk.derivatives(scores), expected, atol=1e-6)
    losses = -(targets * log_softmax(scores, axis=0)).sum(axis=0)
    assert risk.value(scores) == pytest.approx(np.average(losses, weights=weights))


@pytest.mark.parametrize("outputs", [1, 4])
def test_gradients_are_derivatives_of_the_value(outputs):
    rng = np.random.default_rng(0)
    targets, weights = table(0, outputs=outputs)[1], rng.random(300)
    scores, move = rng.standard_normal((2, *targets.shape))
    for risk in CrossEntropy(targets, weights), Potential(Logistic(2), targets, weights):
        change = (risk.value(scores + 1e-6 * move) - risk.value(scores - 1e-6 * move)) / 2e-6
        assert change == pytest.approx(np.vdot(risk.derivatives(scores)[0], move) / weights.sum(), rel=1e-5)


def test_early_stopping_keeps_the_best_round():
    X, targets = table(3, rows=600)
    binned, rows = Binned.of(X), np.arange(600)
    training = binned.take(rows[:400]), CrossEntropy(targets[:, :400].copy())
    held_out = binned.take(rows[400:]), CrossEntropy(targets[:, 400:].copy())
    result = boost(
        Trees(), *training, np.zeros(1), n_rounds=500, learning_rate=0.2, held_out=held_out, patience=7
    )
    assert len(result.model.steps) == result.held_out_risks.argmin() + 1 == len(result.held_out_risks) - 7
    np.testing.assert_allclose(result.model.scores(X[400:]), result.held_out_scores, atol=1e-12)


def test_a_leaf_with_almost_no_curvature_takes_a_bounded_step():
    X, targets = table(4)
    trees = Trees(2, ridge=0, min_curvature=0)
    model = boost(
        trees, Binned.of(X), CrossEntropy(targets), np.array([-36.0]), n_rounds=1, learning_rate=1
    ).model
    assert 1 <= np.abs(model.values).max() <= 4


def test_an_average_of_forests_scores_the_mean():
    X, targets = table(5, outputs=3)
    forests = [fitted(X, targets, Trees(depth), n_rounds=depth - 1).model for depth in (1, 2, 4)]
    mean = np.mean([forest.scores(X) for forest in forests], axis=0)
    np.testing.assert_allclose(Forest.average(forests).scores(X), mean, atol=1e-12)


def test_sparse_rows_give_the_dense_model():
    X, targets = table(6)
    X = np.nan_to_num(X).clip(0)
    sparse = sp.csr_array(X)
    assert np.array_equal(fitted(sparse, targets).model.scores(sparse), fitted(X, targets).model.scores(X))


@pytest.mark.parametrize("field", ["left", "column", "roots"])
@pytest.mark.parametrize("value", [-1, 10**6])
def test_a_forest_that_points_outside_itself_is_refused(field, value):
    forest = fitted(*table(7)).model
    broken = getattr(forest, field).copy()
    broken[0] = value
    with pytest.raises(InputError, match="damaged"):
        replace(forest, **{field: broken})
