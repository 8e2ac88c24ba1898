"""AdaBoost, MadaBoost, LogitBoost and gradient-boosted trees, as one estimator."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from steadfit.arrays import Array
from steadfit.boost import MAX_BINS, Binned, CrossEntropy, GivenColumns, Potential, Risk, Trees, boost
from steadfit.boost.screening import screened_columns
from steadfit.errors import InputError
from steadfit.estimators.model import all_or_nothing
from steadfit.estimators.on_dask import computed
from steadfit.estimators.scored import ScoredClassifier, generator, weighted_rows
from steadfit.estimators.targets import codes_among
from steadfit.folds import Folds
from steadfit.objective import Logistic, Loss, margin_loss
from steadfit.objective.laws import require_laws
from steadfit.objective.softmax import per_class
from steadfit.solve.data.smoothing import Envelope
from steadfit.solve.selection.temperature import fit_temperature

_MOST_ROUNDS = 1000
_ROUNDS_WITHOUT_HOLDING_OUT = 100
_FEW_ROWS = 100
_MOST_HELD_OUT = 10_000
_MOST_SCORES_TO_REFIT = 1_000_000
_ROWS_A_TREE = 50_000
_CALIBRATION_ROWS = 5000
_ROWS_A_SPLIT, _ENOUGH_HELD_OUT = 30, 500
_EVERY_THRESHOLD = 4096
_KINK_WIDTH = 0.5


class BoostingClassifier(ScoredClassifier):
    """Coordinate descent on the potential `loss`, over trees or over the columns of X.

    `BoostingClassifier(loss="exponential", n_rounds=200, max_depth=1)` is textbook AdaBoost. The defaults
    are gradient-boosted trees that stop early.

    Parameters
    ----------
    loss : a name such as "logistic", "exponential", "madaboost" or "unhinged", or a `Loss`.
    n_rounds : the number of rounds; "auto" finds it on held-out rows.
    max_depth : the depth of a tree; 1 is a stump.
    base : "trees", or "features" to take each column of X, and its negation, as a base classifier.
    step : "exact" gives each base classifier a ±1 vote and the weight that minimises the potential.
        "newton" gives each leaf its own Newton step. "auto" is exact for stumps and features.
    learning_rate : the factor on each step. "auto" is 1 for exact steps and 0.1 for Newton steps.
    subsample : the share of rows that chooses a tree's splits. "auto" is all of them for exact steps;
        otherwise it is half, up to 50,000, on 70% of the columns.
    max_bins : how finely a column is cut. "auto" is 127 or 255, but exact steps on up to 4,096 rows try
        every threshold.
    """

    def __init__(
        self,
        loss: str | Loss = "logistic",
        *,
        n_rounds: int | str = "auto",
        max_depth: int = 6,
        base: str = "trees",
        step: str = "auto",
        learning_rate: float | str = "auto",
        subsample: float | str = "auto",
        max_bins: int | str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.loss = loss
        self.n_rounds = n_rounds
        self.max_depth = max_depth
        self.base = base
        self.step = step
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.max_bins = max_bins
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._check_parameters()
        loss, rng = margin_loss(self.loss), generator(self.random_state)
        require_laws(loss)
        if loss.convex and not loss.smooth:  # coordinate descent stalls where rows pile up on a kink
            loss = Envelope(loss, _KINK_WIDTH)
        X, y, sample_weight = computed(X, y, sample_weight)
        X = (
            self._fit_matrix(X, y, sample_weight)
            if self.base == "features"
            else self._fit_features(X, y).for_trees()
        )
        self.classes_, X, codes, weights = weighted_rows(X, y, sample_weight)
        targets = codes == np.arange(len(self.classes_))[:, None]
        targets = targets[1:] if len(targets) == 2 else targets
        self.columns_ = screened_columns(X, targets) if self.base == "trees" else None
        X = X if self.columns_ is None else X[:, self.columns_]
        self.ensemble_, held_out = self._boost(X, codes, targets, weights, loss, rng)
        self.n_rounds_, self.sharpness_ = len(self.ensemble_.steps), 1.0
        if loss != Logistic():
            if not held_out:
                rows = np.sort(rng.permutation(X.shape[0])[:_CALIBRATION_ROWS])
                held_out = [(rows, self.ensemble_.scores(X[rows]))]
            own = np.ones(len(codes)) if weights is None else weights
            scored = [(per_class(scores), codes[rows], own[rows]) for rows, scores in held_out]
            self.sharpness_ = fit_temperature(scored, sum(run[2].sum() for run in scored))
        self.feature_importances_ = self._importances()
        return self

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """`decision_function` after each round."""
        return map(self._decisions, self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each round."""
        return map(self._labels, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """`predict_proba` after each round."""
        return map(self._probabilities, self._staged_scores(X))

    def margins(self, X: Any, y: Any) -> Array:
        """y·score(x) over the L1 norm of the ensemble: positive where the row is right.

        With more than two classes: half the lead of the row's class over the best other one.
        """
        scores, codes = self._scores(X), codes_among(self.classes_, y)
        if len(codes) != len(scores) or (codes < 0).any():
            raise InputError(f"margins needs one label for each of the {len(scores)} rows of X.")
        scores = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
        own = codes[:, None] == np.arange(len(self.classes_))
        lead = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
        return lead / (2 * self.ensemble_.l1_norm or 1)

    @property
    def steps_(self) -> Array:
        """The weight of each round's base classifier: AdaBoost's alphas."""
        return self.ensemble_.steps

    @property
    def coef_(self) -> Array:
        """With `base="features"`, the weight of each column, shaped as in scikit-learn."""
        if self.base != "features":
            raise AttributeError('Only a model with base="features" has coef_.')
        return self.ensemble_.coef.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.base == "trees"
        return tags

    def _boost(
        self,
        X: Any,
        codes: Array,
        targets: Array,
        weights: Array | None,
        loss: Loss,
        rng: np.random.Generator,
    ) -> tuple[Any, list[tuple[Array, Array]]]:
        """The ensemble; and any rows that were held out, with their scores from a model that lacked them."""
        count, raw = X.shape[0], X
        exact = (
            self.base == "features" or self.step == "exact" or (self.step == "auto" and self.max_depth == 1)
        )
        base: Any = GivenColumns()
        if self.base == "trees":
            base = self._trees(exact, count)
            X = Binned.of(X, _or_auto(self.max_bins, _automatic_bins(exact, count)), weights)

        def part(rows: Array | slice) -> tuple[Any, Risk]:
            own = (targets[:, rows].astype(float, order="C"), None if weights is None else weights[rows])
            data = X if isinstance(rows, slice) else X.take(rows) if isinstance(X, Binned) else X[rows]
            return data, CrossEntropy(*own) if loss == Logistic() else Potential(loss, *own)

        start = np.zeros(len(targets)) if exact or loss != Logistic() else _log_prior(targets, weights)
        rate = _or_auto(self.learning_rate, 1.0 if exact else 0.1)
        run = partial(boost, base, start=start, learning_rate=rate, rng=rng)
        n_rounds = _or_auto(self.n_rounds, _ROUNDS_WITHOUT_HOLDING_OUT)
        folds = Folds.of(rng.permutation(count), codes).ids % max(5, count // _MOST_HELD_OUT)
        folds[np.bincount(codes)[codes] == 1] = -1  # no class loses its only row

        def without(fold: int, **options: Any) -> tuple[Any, tuple[Array, Array]]:
            rest, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            model = run(*part(rest), held_out=part(held) if "patience" in options else None, **options).model
            return model, (held, model.scores(raw[held]))

        if self.n_rounds == "auto" and count >= _FEW_ROWS:
            stopped, scores = without(0, n_rounds=_MOST_ROUNDS, patience=20)
            if len(scores[0]) < count / 10 or targets.size > _MOST_SCORES_TO_REFIT:
                return stopped, [scores]  # a second fit would not pay
            return run(*part(slice(None)), n_rounds=max(len(stopped.steps), 1)).model, [scores]
        model = run(*part(slice(None)), n_rounds=n_rounds).model
        size = np.count_nonzero(model.coef) if self.base == "features" else len(model.values) / 2
        # Many splits fit their own rows too well.
        flatters = loss != Logistic() and _FEW_ROWS <= count < _ROWS_A_SPLIT * size
        needed = np.unique(folds[folds >= 0])[: -(-5 * _ENOUGH_HELD_OUT // count)] if flatters else ()
        return model, [without(fold, n_rounds=n_rounds)[1] for fold in needed]

    def _trees(self, exact: bool, count: int) -> Trees:
        trees = Trees(int(self.max_depth), row_share=_or_auto(self.subsample, 1.0), exact=exact)
        if exact or count < _FEW_ROWS or self.subsample != "auto":
            return trees
        # Trees that differ make a better sum, and one that wrong labels sway less.
        return replace(trees, row_share=min(0.5, _ROWS_A_TREE / count), column_share=0.7, ridge=3.0)

    def _importances(self) -> Array:
        """Each input column's share of the gains; for exact steps, of the steps that use it."""
        indices = np.arange(len(self.ensemble_.gains)) if self.columns_ is None else self.columns_
        if self.encoder_:
            position = {name: place for place, name in enumerate(self.feature_names_in_)}
            design = getattr(self, "design_", None)
            sources = self.encoder_.sources(design.gaps if design else None)
            indices = np.array([position[name] for name in sources[indices]])
        gains = np.bincount(indices, self.ensemble_.gains, self.n_features_in_)
        return gains / (gains.sum() or 1)

    def _input(self, X: Any) -> Any:
        X = self._matrix(X) if self.base == "features" else self._features(X).for_trees()
        return X if self.columns_ is None else X[:, self.columns_]

    def _scores(self, X: Any) -> Array:
        X = self._input(X)  # first, since it reports a model that is not fitted
        return self.ensemble_.scores(X)

    def _staged_scores(self, X: Any) -> Iterator[Array]:
        X = self._input(X)
        return self.ensemble_.staged_scores(X)

    def _probabilities(self, scores: Array) -> Array:
        return super()._probabilities(self.sharpness_ * scores)

    def _check_parameters(self) -> None:
        def whole(value: Any, most: float = np.inf) -> bool:
            return isinstance(value, Integral) and 1 <= int(value) <= most

        def positive(value: Any, most: float) -> bool:
            return isinstance(value, Real) and 0 < float(value) <= most

        rules = {
            "n_rounds": (self.n_rounds == "auto" or whole(self.n_rounds), '"auto" or a whole number from 1'),
            "max_depth": (whole(self.max_depth), "a whole number from 1"),
            "base": (self.base in ("trees", "features"), '"trees" or "features"'),
            "step": (
                self.step in ("auto", "exact") or (self.step, self.base) == ("newton", "trees"),
                '"auto", "exact" or, for trees, "newton"',
            ),
            "learning_rate": (
                self.learning_rate == "auto" or positive(self.learning_rate, 100),
                '"auto" or a number above 0 and up to 100',
            ),
            "subsample": (
                self.subsample == "auto" or positive(self.subsample, 1),
                '"auto" or a share above 0',
            ),
            "max_bins": (
                self.max_bins == "auto" or (whole(self.max_bins, MAX_BINS) and self.max_bins != 1),
                f'"auto" or a whole number from 2 to {MAX_BINS}',
            ),
        }
        for name, (holds, expected) in rules.items():
            if not holds:
                raise InputError(f"{name} must be {expected}, not {getattr(self, name)!r}.")


def _or_auto(value: Any, automatic: Any) -> Any:
    return automatic if value == "auto" else value


def _automatic_bins(exact: bool, count: int) -> int:
    if exact:
        return _EVERY_THRESHOLD if count <= _EVERY_THRESHOLD else 255
    # On a short table, trying the thresholds costs more than counting the rows.
    return 127 if count < _ROWS_A_TREE else 255


def _log_prior(targets: Array, weights: Array | None) -> Array:
    shares = np.average(targets, axis=1, weights=weights).clip(1e-15, 1 - 1e-15)
    return np.log(shares / (1 - shares) if len(shares) == 1 else shares)
