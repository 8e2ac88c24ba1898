"""The experiments that both the claims and the figures rest on."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone

from steadfit.arrays import Array
from steadfit.errors import NoCertificateWarning
from steadfit.estimators.boosting import BoostingClassifier
from steadfit.estimators.linear_classifier import LinearClassifier
from steadfit.estimators.linear_regressor import LinearRegressor
from steadfit.estimators.mixture import MixtureClassifier
from steadfit.estimators.robust import RobustClassifier
from steadfit.noise.inject import flip_labels
from steadfit.objective.names import MARGIN_LOSSES
from steadfit.theory.descent import coordinate_descent
from steadfit.theory.distribution import Distribution
from steadfit.theory.traps import convex_trap, majority_trap, unhinged_trap

BOOSTERS = {"AdaBoost": "exponential", "MadaBoost": "madaboost", "LogitBoost": "logistic:2"}
_TEST_ROWS = 20_000


def trap_table(
    learners: Mapping[str, Any] | None = None,
    noises: Sequence[float] = (0.0, 0.1, 0.3),
    *,
    n_rows: int = 4000,
    seed: int = 0,
) -> dict[str, dict[tuple[str, float], float]]:
    """`table[learner][trap, noise]`: the clean test error after a fit to `n_rows` rows with flipped labels.

    `learners` names scikit-learn classifiers. The default is a linear model for each loss, the three
    boosters over the given features, and the two learners that model the noise.
    """
    learners = learners or _all_learners(seed)
    table: dict[str, dict[tuple[str, float], float]] = {name: {} for name in learners}
    traps = {"convex": convex_trap(), "unhinged": unhinged_trap(), "majority": majority_trap()}
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore", category=NoCertificateWarning):
        for name, trap in traps.items():
            both = trap.mirrored()
            (X, y), (X_test, y_test) = both.sample(n_rows, rng), both.sample(_TEST_ROWS, rng)
            for noise, learner in product(noises, learners):
                model = clone(learners[learner]).fit(X, flip_labels(y, noise, rng=seed + 1))
                table[learner][name, noise] = float(np.mean(model.predict(X_test) != y_test))
    return table


def _all_learners(seed: int) -> dict[str, Any]:
    # The faint penalty gives every loss a minimiser, the unhinged one and separable data included.
    linear = {
        loss: LinearClassifier(loss=loss, alpha=1e-6, fit_intercept=False, tol=1e-4) for loss in MARGIN_LOSSES
    }
    boosted = {
        name: BoostingClassifier(loss, n_rounds=100, base="features") for name, loss in BOOSTERS.items()
    }
    modelled = {"MixtureClassifier": MixtureClassifier, "RobustClassifier": RobustClassifier}
    return linear | boosted | {name: kind(random_state=seed) for name, kind in modelled.items()}


def boosting_errors(loss: str, noise: float, *, n_rounds: int, n_samples: int) -> Array:
    """Mean training error after each round, on samples of 4,000 rows of the 21-feature problem."""
    trap, curves = majority_trap(), []
    for seed in range(n_samples):
        rng = np.random.default_rng(seed)
        X, y = trap.sample(4000, rng)
        sample = Distribution(X, flip_labels(y, noise, classes=(-1, 1), rng=rng))
        errors = coordinate_descent(sample, loss, n_rounds).errors(sample)[1:]
        curves.append(np.pad(errors, (0, n_rounds - len(errors)), mode="edge"))
    return np.mean(curves, axis=0)


def sparse_recovery(seed: int = 0) -> dict[str, Array]:
    """Weights under an L1 and an L2 penalty, where only the first of 50 features decides the label."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((200, 50))
    y = np.sign(X[:, 0] + 0.2 * rng.standard_normal(200))
    return {
        penalty: LinearClassifier(penalty=penalty, alpha=0.1).fit(X, y).coef_[0] for penalty in ("l1", "l2")
    }


def noisy_ninth_power(seed: int = 0) -> tuple[Array, Array]:
    """x = 1, ..., 10 as one column, and y = (x / 10)⁹ + 0.2 · noise."""
    x = np.arange(1.0, 11)
    return x[:, None], (x / 10) ** 9 + 0.2 * np.random.default_rng(seed).standard_normal(10)


def polynomial_fit(penalty: str, strength: float, degree: int = 9) -> LinearRegressor:
    """Minimise strength · R(w) + mean (p(x) - y)² on `noisy_ninth_power`, with R = ‖w‖² or ‖w‖₁."""
    # Our squared loss and L2 penalty each carry a factor 1/2.
    alpha = strength if penalty == "l2" else strength / 2
    return LinearRegressor(penalty=penalty, alpha=alpha, degree=degree).fit(*noisy_ninth_power())


def two_clouds(apart: float, seed: int = 0) -> tuple[Array, Array]:
    """Thirty normal points for each label, around (apart, apart) and its negation."""
    y = np.repeat([-1, 1], 30)
    return np.random.default_rng(seed).standard_normal((60, 2)) + apart * y[:, None], y


class Experiments:
    """The slower experiments, each run at most once."""

    @cached_property
    def traps(self) -> dict[str, dict[tuple[str, float], float]]:
        return trap_table()

    @cached_property
    def boosting(self) -> dict[tuple[str, float], Array]:
        """`boosting_errors` by booster and noise."""
        return {
            (name, noise): boosting_errors(loss, noise, n_rounds=n_rounds, n_samples=n_samples)
            for name, loss in BOOSTERS.items()
            for noise, n_rounds, n_samples in [(0.0, 300, 3), (0.1, 100, 20)]
        }
