import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics import average_precision_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from steadfit import Annotations, RobustClassifier, RobustRegressor, load, settings
from steadfit.errors import InputError
from steadfit.noise.numbers.density import Cells, Density

N = 1500


def table(kind, seed=0):
    rng = np.random.default_rng(seed)
    X, noise, luck = rng.normal(size=(2 * N, 4)), rng.normal(size=2 * N), rng.random(2 * N)
    signal = X[:, 0] + np.sin(2 * X[:, 1])
    y = {
        "plain": 50 + 10 * signal + 2 * noise,
        "skewed": np.exp(5 + signal + 0.2 * noise).round(2),
        "uneven spread": 30 + 3 * signal + noise * np.exp(X[:, 3]),
        "counts": rng.poisson(np.exp(1 + 0.6 * signal)),
        "two peaks": 300 + 100 * np.sign(X[:, 3]) + 5 * signal + 2 * noise,
        "a peak by chance": 300 + 100 * (luck < 0.2) + 5 * signal + 2 * noise,
        "mostly zero": (luck < 1 / (1 + np.exp(1 - signal))) * np.exp(6 + signal / 2 + noise / 2),
        "capped": np.minimum(50 + 10 * signal + 2 * noise, 62),
        "heavy tails": signal + 0.4 * rng.standard_t(3, 2 * N),
        "no signal": np.exp(noise),
        "large offset": 1e9 + signal / 10 + noise / 50,
    }[kind]
    return X[:N], y[:N].astype(float), X[N:], y[N:]


def slipped(y, share=0.06):
    rows, given = np.arange(int(share * len(y))), y.copy()
    given[rows] = np.choose(rows % 3, [y[rows] * 10, y[rows] / 10, np.full(len(rows), -999.0)])
    return given, rows


def fit(X, y, **known):
    return RobustRegressor(random_state=0).fit(X, y, **known)


@parametrize_with_checks([RobustRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "skewed",
        "uneven spread",
        "counts",
        "two peaks",
        "a peak by chance",
        "mostly zero",
        "capped",
        "heavy tails",
        "no signal",
    ],
)
def test_right_values_are_left_alone_and_intervals_cover(kind):
    X, y, X_new, y_new = table(kind)
    model = fit(X, y)
    assert np.mean(model.error_proba_ > 0.5) <= 0.01 and model.noise_interval_[0] == 0
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X_new, coverage).T
        assert coverage - 0.05 < np.mean((low <= y_new) & (y_new <= high)) < coverage + 0.2


@pytest.mark.parametrize("kind", ["plain", "skewed", "two peaks", "large offset"])
def test_slips_are_found_named_and_undone(kind):
    X, y, X_new, y_new = table(kind)
    given, rows = slipped(y)
    model = fit(X, given)
    assert np.mean((model.error_proba_ > 0.5) == (given != y)) > 0.995
    names = np.array(["10 times too large", "10 times too small", "a sentinel"])[rows % 3]
    assert np.mean(model.slips_[rows] == names) > 0.95
    assert np.isclose(model.labels_, y, rtol=1e-12)[rows[rows % 3 < 2]].mean() > 0.95
    assert model.noise_interval_[0] < 0.06 < model.noise_interval_[1]
    assert model.score(X_new, y_new) > fit(X, y).score(X_new, y_new) - 0.03
    assert set(model.review(top=80, audit=0)["row"]) <= set(rows)


def test_other_units_and_swaps():
    X, y, X_new, y_new = table("plain")
    y, y_new, given = y + 100, y_new + 100, y + 100
    given[:50] *= 2.20462
    given[50:250] = y[1000:1200]
    model = fit(X, given)
    assert np.mean(model.slips_[:50] == "2.2 times too large, like pounds for kilograms") > 0.9
    assert model.noise_interval_[0] < 250 / N < model.noise_interval_[1]
    accuracy = model.summary().accuracy
    assert accuracy.low - 0.01 < model.score(X_new, y_new) < accuracy.high + 0.01


def test_the_units_change_nothing():
    X, y, X_new, _ = table("skewed")
    one, other = (fit(X, slipped(y, 0.002)[0].clip(1) * unit) for unit in (1, 1e-6))
    assert np.median(np.abs(other.predict(X_new) * 1e6 / one.predict(X_new) - 1)) < 0.02
    np.testing.assert_array_equal(one.error_proba_ > 0.9, other.error_proba_ > 0.9)


def test_an_audit_counts_the_errors_that_no_model_can_see():
    X, y, X_new, y_new = table("plain")
    given = y + 15 * (X[:, 2] > 0.5)
    first = fit(X, given)
    assert first.noise_rate_ < 0.02 and first.summary().is_floor
    listing = first.review(top=20, audit=150)
    model = fit(X, given, verified=listing.with_columns(answer=y[listing["row"]]))
    assert model.noise_interval_[0] < np.mean(given != y) < model.noise_interval_[1]
    assert average_precision_score(given != y, model.error_proba_) > 0.85
    assert model.score(X_new, y_new) > first.score(X_new, y_new) + 0.15
    low, high = model.predict_interval(X_new).T
    assert np.mean((low < y_new) & (y_new < high)) > 0.85
    np.testing.assert_array_equal(model.labels_[listing["row"]], y[listing["row"]])
    assert set(model.review()["row"]).isdisjoint(listing["row"])


def test_raters_are_combined_with_their_bias_and_spread():
    X, y, *_ = table("uneven spread")
    rng, bias, spread = np.random.default_rng(1), np.array([-2, 0, 0.5, 1.5]), np.array([0.5, 0.5, 3, 1])
    scores = y[:, None] + bias + spread * rng.normal(size=(N, 4))
    scores[rng.random(scores.shape) < 0.25] = np.nan
    scores[:20, 3] *= 10
    model, some = fit(X, pl.DataFrame(scores, list("abcd"))), ~np.isnan(scores).all(axis=1)
    np.testing.assert_allclose(model.sources_["bias"], bias, atol=0.25)
    np.testing.assert_allclose(model.sources_["spread"], spread, rtol=0.35)
    errors = [
        np.abs(own[some] - y[some]).mean()
        for own in (model.labels_, np.nanmedian(np.where(some[:, None], scores, 0), axis=1))
    ]
    assert errors[0] < 0.6 * errors[1]
    low, high = model.expected_interval_.T
    assert 0.84 < np.mean((low < y) & (y < high)) < 0.96
    row, source = np.nonzero(~np.isnan(scores))
    long = fit(X, Annotations(row, source, scores[row, source]))
    assert np.abs(long.labels_ - model.labels_)[some].mean() < 0.05


def test_new_batches_blanks_and_the_model_file(tmp_path):
    X, y, X_new, y_new = table("skewed")
    model = fit(X, [None, *y[1:]])
    assert model.error_proba_[0] == 0 and model.labels_[0] == model.predict(X[:1])[0]
    given = y_new.copy()
    given[:150] = 99999
    given[150:300] *= 100
    assert model.evaluate(X_new, y_new).noise.value < 0.02
    found = model.evaluate(X_new, given)
    assert found.noise.low < 0.2 < found.noise.high and set(found.review(250)["row"]) <= set(range(300))
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.error_proba(X_new, given), model.error_proba(X_new, given))
    assert str(loaded.summary()) == str(model.summary()) and loaded.review().equals(model.review())


def test_rows_outside_the_sample_are_judged_too(monkeypatch):
    monkeypatch.setattr(settings, "MOST_ROWS", 700)
    X, y, *_ = table("plain")
    given, rows = slipped(y)
    assert np.mean(fit(X, given).error_proba_[rows] > 0.5) > 0.97


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (RobustRegressor(), ["cat", "dog"] * 20, "--task classification"),
        (RobustRegressor(), [np.inf, *range(39)], "infinity"),
        (RobustRegressor(tolerance=-1), range(40), "tolerance"),
        (RobustClassifier(), np.linspace(0, 1, 40), "--task regression"),
    ],
)
def test_labels_of_another_kind_are_refused(model, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(np.arange(80.0).reshape(40, 2), list(y))


def test_the_density_sums_to_one_and_has_the_right_gradient():
    rng, edges = np.random.default_rng(0), np.array([-1.0, 0, 0.5])
    location, log_scale = rng.normal(size=(2, 5))
    point = np.array([0.1, 1.1, -0.5, 0.7, 0.1, 0.4, 0.3, 0.3, 0.2, -0.4, 1, 0])
    cells = Cells(np.tile(np.arange(-300, 300, 0.1) + 0.05, (5, 1)), np.full((5, 6000), 0.05))
    weights = rng.random((5, 6000))

    def at(point):
        density = Density(point[:8], edges, np.exp(point[8:]), 0.01)
        return density, density.masses(location, log_scale, cells)

    density, masses = at(point)
    np.testing.assert_allclose(masses.of_cells.sum(axis=1), 1, atol=1e-5)
    by_shape, by_heights = density.gradient(location, log_scale, masses, weights)
    expected = approx_fprime(point, lambda own: np.vdot(at(own)[1].of_cells, weights))
    np.testing.assert_allclose(np.append(by_shape.sum(axis=0), by_heights), expected, atol=1e-5)


def test_zero_may_be_true_in_some_rows_and_a_sentinel_in_others(tmp_path):
    X, y, *_ = table("skewed")
    is_gift, is_lost = np.arange(N) % 40 == 0, np.arange(N) % 80 == 1
    X, given = np.column_stack([X, is_gift]), y * ~(is_gift | is_lost)
    fit(X, given).save(tmp_path / "model")
    for errors in ((model := load(tmp_path / "model")).error_proba_, model.error_proba(X, given)):
        assert errors[is_lost].min() > 0.5 > errors[is_gift].max()


def test_a_trend_is_followed_and_intervals_hold_on_later_rows():
    X, y, *_ = table("plain")
    days = pl.DataFrame(X).with_columns(day=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(N)))
    low, high = fit(days[:-100], (y := y + np.arange(N) / 10)[:-100]).predict_interval(days[-100:]).T
    assert np.mean((low < y[-100:]) & (y[-100:] < high)) > 0.8 and np.median(high - low) < 25
