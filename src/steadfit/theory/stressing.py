"""Flip labels at rising rates, and watch each learner's accuracy on the labels that were left alone."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, product
from typing import Any, Literal, Self, get_args

import narwhals as nw
import numpy as np
from scipy import sparse as sp
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.base import Estimator
from steadfit.estimators.boosting import BoostingClassifier
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.linear_classifier import LinearClassifier
from steadfit.estimators.mixture import MixtureClassifier
from steadfit.estimators.robust import RobustClassifier
from steadfit.estimators.targets import class_codes, spelled_aloud
from steadfit.noise.inject import flip_labels, instance_noise, pair_noise
from steadfit.progress import announce, listening
from steadfit.tables import Design, Features
from steadfit.theory.curves import StressCurves
from steadfit.threads import parallel_map

NoiseKind = Literal["uniform", "pair", "instance"]
LEARNERS = ("robust", "mixture", "boosting", "adaboost", "logistic", "unhinged")


def stress(
    X: Any,
    y: Any,
    learners: Any = LEARNERS,
    *,
    rates: Sequence[float] = (0.0, 0.1, 0.2, 0.3, 0.4),
    noise: NoiseKind = "uniform",
    folds: int = 3,
    max_rows: int = 10_000,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: int = 0,
) -> StressCurves:
    """Cross-validated accuracy of each learner, with a share of its training labels flipped.

    `learners` is a name from `LEARNERS` or any scikit-learn classifier, a list of those, or a dict that
    names them. `noise` flips to a random other class, to the next class, or more often in one part of X.
    All learners meet the same folds and flips. A larger table is sampled down to `max_rows`.
    """
    models, rates = _named_models(learners, random_state), _checked_rates(rates, noise)
    if sp.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "shape") and not isinstance(X, Features):
        X = np.asarray(X)
    trial = _Trial(X, y, groups, sample_weight, noise, random_state)
    splits = list(trial.splits(folds, max_rows))
    # What can be reached on these rows says whether a flat curve is also a low one.
    baseline = (
        [] if "robust" in models else [(_model("robust", random_state), split, 0.0) for split in splits]
    )
    jobs, finished = [*product(models.values(), splits, rates), *baseline], count(1)

    def run(job: tuple[Any, tuple[Array, Array], float]) -> float:
        with listening(None):
            accuracy = trial.accuracy(*job)
        announce("Flipping labels and fitting", next(finished) / len(jobs))
        return accuracy

    own, reference = np.split(np.array(parallel_map(run, jobs)), [len(jobs) - len(baseline)])
    accuracies = own.reshape(len(models), folds, len(rates))
    best = max(accuracies[..., 0].mean(axis=1).max(), reference.mean() if baseline else 0)
    guess = np.bincount(trial.codes, trial.weights)
    curves = dict(zip(models, accuracies, strict=True))
    return StressCurves(np.array(rates), curves, noise, float(best), float(guess.max() / guess.sum()))


class _Trial:
    """One table: how it is split, how its labels are flipped and how a learner is scored on it."""

    def __init__(self, X: Any, y: Any, groups: Any, sample_weight: Any, noise: NoiseKind, seed: int) -> None:
        self.X, self.noise, self.seed = X, noise, seed
        n_rows = len(X) if isinstance(X, Features) else X.shape[0]
        self.classes, self.codes = class_codes(spelled_aloud(y, n_rows, None), n_rows)
        self.weights = sample_weights(sample_weight, n_rows)
        self.groups = None if groups is None else np.asarray(groups)
        if self.groups is not None and self.groups.shape != (n_rows,):
            raise InputError(f"groups must name one group for each of the {n_rows} rows.")
        self.numbers = _Standardised(None).learn_design(X) if noise == "instance" else None

    def splits(self, folds: int, max_rows: int) -> Iterator[tuple[Array, Array]]:
        usable = np.arange(len(self.codes)) if self.weights is None else np.flatnonzero(self.weights)
        rows = np.sort(np.random.default_rng(self.seed).permutation(usable)[:max_rows])
        groups = None if self.groups is None else self.groups[rows]
        units = len(rows) // 5 if groups is None else len(np.unique(groups))
        if not 2 <= folds <= units:
            raise InputError(
                f"{folds} folds cannot be made: use at least 2, with 5 rows or one group for each."
            )
        splitter = (KFold if groups is None else GroupKFold)(folds, shuffle=True, random_state=self.seed)
        return ((rows[train], rows[test]) for train, test in splitter.split(rows, groups=groups))

    def accuracy(self, model: Any, split: tuple[Array, Array], rate: float) -> float:
        train, test = split
        extras = {} if self.weights is None else {"sample_weight": self.weights[train]}
        fitted = clone(model).fit(_rows(self.X, train), self._flipped(rate)[train], **extras)
        right = fitted.predict(_rows(self.X, test)) == self.classes[self.codes[test]]
        return float(np.average(right, weights=None if self.weights is None else self.weights[test]))

    def _flipped(self, rate: float) -> Array:
        """The same draws serve every rate, so a higher one adds flips to those of a lower one."""
        noise: Any = pair_noise(len(self.classes), rate) if self.noise == "pair" else rate
        if self.noise == "instance":
            noise = instance_noise(self.numbers, rate, rng=self.seed)
        return self.classes[flip_labels(self.codes, noise, rng=self.seed + 1)]


class _Standardised(Estimator):
    """A linear model on standardised columns, which puts it on an equal footing with those that scale."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def learn_design(self, X: Any) -> Any:
        features = self._fit_features(X)
        self.design_ = Design.fit(features, standardise=True)
        return self.design_.matrix(features)

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None) -> Self:
        matrix = self.learn_design(X)
        self.model_ = clone(self.model).fit(matrix, y, sample_weight=sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        return self.model_.predict(self._matrix(X))


def _model(name: str, seed: int) -> Any:
    models = {
        "robust": RobustClassifier(random_state=seed),
        "mixture": _Standardised(MixtureClassifier(random_state=seed)),
        "boosting": BoostingClassifier(random_state=seed),
        "adaboost": BoostingClassifier("exponential", n_rounds=200, max_depth=1, random_state=seed),
        "logistic": _Standardised(LinearClassifier()),
        "unhinged": _Standardised(LinearClassifier(loss="unhinged", radius=1.0, fit_intercept=False)),
    }
    if name not in models:
        raise InputError(f"There is no learner {name!r}. Choose among {', '.join(models)}.")
    return models[name]


def _named_models(learners: Any, seed: int) -> dict[str, Any]:
    if not isinstance(learners, Mapping):
        listed = learners if isinstance(learners, list | tuple) else [learners]
        names = [each if isinstance(each, str) else type(each).__name__ for each in listed]
        names = [name if names.count(name) == 1 else f"{name} {index}" for index, name in enumerate(names, 1)]
        learners = dict(zip(names, listed, strict=True))
    models = {name: _model(each, seed) if isinstance(each, str) else each for name, each in learners.items()}
    if not models or not all(hasattr(model, "predict") for model in models.values()):
        raise InputError(f"learners must be scikit-learn classifiers, or names among {', '.join(LEARNERS)}.")
    return models


def _checked_rates(rates: Sequence[float], noise: str) -> list[float]:
    """Ascending, and from 0, which every other rate is compared with."""
    if noise not in get_args(NoiseKind):
        raise InputError(f"noise must be one of {', '.join(get_args(NoiseKind))}, not {noise!r}.")
    if not any(rates) or not all(0 <= rate < 1 for rate in rates):
        raise InputError("rates must be shares from 0 to below 1, such as 0.2 for 20%, and not all 0.")
    return sorted({0.0, *map(float, rates)})


def _rows(X: Any, rows: Array) -> Any:
    is_frame = nw.dependencies.is_into_dataframe(X)
    return nw.from_native(X, eager_only=True)[rows].to_native() if is_frame else X[rows]
