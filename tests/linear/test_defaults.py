"""Defaults that must not depend on the target's units, or flatter a model on its own rows."""

import numpy as np
import pandas as pd
import pytest

from steadfit import BoostingClassifier, LinearClassifier, LinearRegressor


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "quantile"])
@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_a_regression_does_not_depend_on_the_targets_unit(loss, unit):
    rng = np.random.default_rng(0)
    y = (X := rng.normal(size=(500, 6))) @ rng.normal(size=6) + rng.standard_t(3, 500)
    expected = LinearRegressor(loss).fit(X, y).predict(X)
    np.testing.assert_allclose(LinearRegressor(loss).fit(X, unit * y).predict(X) / unit, expected, atol=0.15)


@pytest.mark.parametrize(
    "model",
    [LinearClassifier("hinge", alpha=1e-3), BoostingClassifier("exponential", n_rounds=100, random_state=0)],
    ids=repr,
)
def test_probabilities_are_calibrated_on_held_out_rows(model):
    rng = np.random.default_rng(0)
    y = (X := rng.normal(size=(3300, 100)))[:, 0] + rng.normal(size=3300) > 0
    confidence = model.fit(X[:300], y[:300]).predict_proba(X[300:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[300:], y[300:]), abs=0.07)


def test_soft_labels_in_any_column_order_give_sorted_classes():
    chance = 1 / (1 + np.exp(-3 * (X := np.random.default_rng(0).normal(size=(200, 2)))[:, 0]))
    model = LinearClassifier().fit(X, pd.DataFrame({"spam": chance, "ham": 1 - chance}))
    assert model.classes_.tolist() == ["ham", "spam"]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], chance, atol=0.05)
