"""What all models share: they take arrays, sparse matrices and raw frames, and can be saved."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import wraps
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from steadfit import tables
from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators import frames
from steadfit.estimators.inputs import float_matrix, require_finite, sample_weights
from steadfit.persist.archive import save
from steadfit.tables import Design, Features
from steadfit.tables.features import DenseOrSparse
from steadfit.tables.names import find_columns
from steadfit.wording import listed

if TYPE_CHECKING:
    from steadfit.tables import Encoder


Fit = TypeVar("Fit", bound=Callable[..., Any])


def all_or_nothing(fit: Fit) -> Fit:
    """A `fit` that fails, or is interrupted, leaves the model as it was."""

    @wraps(fit)
    def guarded(model: Any, *arguments: Any, **options: Any) -> Any:
        before = vars(model).copy()
        try:
            return fit(model, *arguments, **options)
        except BaseException:
            model.__dict__ = before
            raise

    return cast(Fit, guarded)


class Model:
    """A subclass reads X with `_fit_matrix` and `_matrix`, or with `_fit_features` and `_features`.

    The first pair is for linear models, the second for models that deal with missing cells and categories
    themselves. The `_fit` methods forget any earlier fit, so call them before setting fitted state.
    """

    encoder_: Encoder | None
    design_: Design | None
    n_features_in_: int
    feature_names_in_: Array

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file of arrays and JSON, which `steadfit.load` reads."""
        self._require_fitted()
        save(self, path)

    def _fit_features(self, X: Any, y: Any = None, *, find_ids: bool = False) -> Features:
        """X with its missing cells kept. A frame of numbers is taken as given, unless `find_ids`."""
        return self._checked(self._learn_columns(frames.in_memory(X), y, find_ids))

    def _features(self, X: Any) -> Features:
        return self._checked(self._read_columns(X))

    def _fit_matrix(
        self, X: Any, y: Any = None, weights: Any = None, *, check_finite: bool = True
    ) -> DenseOrSparse:
        """X as a float array or CSR array. In a frame, a missing number becomes its column's mean.

        A caller whose own pass over X would show NaN may skip the check, and call `require_finite` then.
        """
        features = self._learn_columns(X := frames.in_memory(X), y)
        self.design_ = None
        if not self.encoder_ and frames.is_frame(X):
            with np.errstate(invalid="ignore"):
                means = np.average(features.numbers, 0, sample_weights(weights, len(features)))
            self.design_ = Design(means, np.empty(0, int))
            if np.isnan(means).any():  # an encoder names the columns that mark the missing cells
                features = self._learn_columns(tables.Encoder.of_numbers(frames.names(X)).transform(X), y)
        if self.encoder_:
            self.design_ = Design.fit(features, weights=sample_weights(weights, len(features)))
        return self._designed(features, check_finite)

    def _matrix(self, X: Any) -> DenseOrSparse:
        return self._designed(self._read_columns(X), check_finite=True)

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _learn_columns(self, X: Any, y: Any, find_ids: bool = False) -> Features:
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        if frames.is_frame(X) and (find_ids or not frames.are_numbers(X)):
            y = y if hasattr(y, "shape") or isinstance(y, list) else None
            encoder = tables.Encoder.fit(X, y=y, embed=getattr(self, "embed", False))
            if encoder.left_out and not hasattr(self, "summary"):
                reasons = [f"{name} ({reason})" for name, reason in encoder.left_out.items()]
                warnings.warn(f"These columns are left out: {listed(reasons)}.", stacklevel=2)
            X = encoder.for_training(X)
        features = X if isinstance(X, Features) else Features.of(float_matrix(frames.values(X)))
        self.encoder_ = features.encoder
        names = [column.name for column in self.encoder_.columns] if self.encoder_ else frames.names(X)
        if names and (self.encoder_ or not frames.are_positions(names)):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.n_features_in_ = len(names) if names else features.width
        return features

    def _read_columns(self, X: Any) -> Features:
        self._require_fitted()
        if isinstance(X, Features):
            return X
        X = frames.in_memory(X)
        if self.encoder_:
            return self.encoder_.transform(X if frames.is_frame(X) else self._named(X))
        if names := frames.names(X):
            X = self._in_order(X, names)
        matrix = float_matrix(X)
        self._require_width(matrix.shape[1])
        return Features.of(matrix)

    def _in_order(self, X: Any, names: list[str]) -> Any:
        """A frame's numbers, in the order of the training columns."""
        known = list(getattr(self, "feature_names_in_", ()))
        if not known and frames.are_positions(names, in_order=False) and not frames.are_positions(names):
            raise InputError("The columns of X are numbered, but out of order. Sort them, or pass an array.")
        is_unnamed = not known or (frames.are_positions(names) and set(known) != set(names))
        places = list(range(len(names))) if is_unnamed else find_columns(known, names)
        if frames.are_numbers(X, places):
            return frames.values(X, places)
        return tables.Encoder.of_numbers(names[place] for place in places).transform(X).numbers

    def _named(self, X: Any) -> Any:
        """Rows without column names, as a frame with the training table's."""
        import polars as pl

        rows = np.asarray(X, dtype=getattr(X, "dtype", object))
        if rows.ndim != 2:
            raise InputError(
                "This model was fitted on a data frame. Pass it a data frame with the same columns."
            )
        self._require_width(rows.shape[1])
        return pl.DataFrame(dict(zip(self.feature_names_in_, rows.T.tolist(), strict=True)), strict=False)

    def _require_width(self, width: int) -> None:
        if width != self.n_features_in_:
            raise InputError(
                f"X has {width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _checked(self, features: Features, allow_nan: bool = True) -> Features:
        if not features.encoder:
            names = getattr(self, "feature_names_in_", None)
            require_finite(features.for_trees(), names, allow_nan=allow_nan and features.sparse is None)
        return features

    def _designed(self, features: Features, check_finite: bool) -> DenseOrSparse:
        if self.design_ and (self.encoder_ or features.sparse is None):
            return self.design_.matrix(self._checked(features))
        if check_finite:
            self._checked(features, allow_nan=False)
        return features.numbers if features.sparse is None else features.sparse
