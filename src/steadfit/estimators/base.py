"""What all estimators share: they take arrays, sparse matrices and raw frames, and can be saved."""

from __future__ import annotations

import html
from collections.abc import Callable
from functools import wraps
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, cast

import narwhals as nw
import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, estimator_html_repr

from steadfit import tables
from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.inputs import float_matrix, require_finite, sample_weights
from steadfit.persist.archive import save
from steadfit.tables import Design, Features
from steadfit.tables.features import DenseOrSparse
from steadfit.tables.names import find_columns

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


class Estimator(BaseEstimator):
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """In a notebook, a fitted model that has a summary shows it below scikit-learn's diagram."""
        page = estimator_html_repr(self) if get_config()["display"] == "diagram" else ""
        if hasattr(self, "summary") and hasattr(self, "n_features_in_"):
            page += f'<pre style="white-space: pre-wrap">{html.escape(str(self.summary()))}</pre>'
        return {"text/plain": repr(self)} | ({"text/html": page} if page else {})

    def _fit_features(self, X: Any, *, find_ids: bool = False) -> Features:
        """X with its missing cells kept. A frame of numbers is taken as given, unless `find_ids`."""
        features = self._learn_columns(X, encode=_is_frame(X) and (find_ids or not _all_numbers(X)))
        return self._checked(features)

    def _features(self, X: Any) -> Features:
        return self._checked(self._read_columns(X))

    def _fit_matrix(self, X: Any, weights: Any = None, *, check_finite: bool = True) -> DenseOrSparse:
        """X as a float array or CSR array. Only a frame with anything but numbers is encoded.

        A caller whose own pass over X would show NaN may skip the check, and call `require_finite` then.
        """
        features = self._learn_columns(X, encode=_is_frame(X) and (not _all_numbers(X) or _has_missing(X)))
        self.design_ = (
            Design.fit(features, weights=sample_weights(weights, len(features))) if self.encoder_ else None
        )
        return self._designed(features, check_finite)

    def _matrix(self, X: Any) -> DenseOrSparse:
        return self._designed(self._read_columns(X), check_finite=True)

    def _require_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _learn_columns(self, X: Any, encode: bool) -> Features:
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        if encode:
            X = tables.Encoder.fit(X).for_training(X)
        features = X if isinstance(X, Features) else Features.of(float_matrix(_frame_values(X)))
        self.encoder_ = features.encoder
        names = [column.name for column in self.encoder_.columns] if self.encoder_ else _column_names(X)
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.n_features_in_ = len(names) if names else features.width
        return features

    def _read_columns(self, X: Any) -> Features:
        self._require_fitted()
        if isinstance(X, Features):
            return X
        if self.encoder_:
            return self.encoder_.transform(X if _is_frame(X) else self._named(X))
        places = None
        if hasattr(self, "feature_names_in_") and (names := _column_names(X)):
            places = find_columns(self.feature_names_in_, names)
        matrix = float_matrix(_frame_values(X, places))
        self._require_width(matrix.shape[1])
        return Features.of(matrix)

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
        if self.design_:
            return self.design_.matrix(features)
        if check_finite:
            self._checked(features, allow_nan=False)
        return features.numbers if features.sparse is None else features.sparse


def _is_frame(X: Any) -> bool:
    return not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X)


def _frame(X: Any) -> nw.DataFrame[Any]:
    try:
        return nw.from_native(X, eager_only=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Two columns of X have the same name. Rename one. {error}") from None


def _column_names(X: Any) -> list[str]:
    """As in scikit-learn, only strings count as names."""
    names = _frame(X).columns if _is_frame(X) else []
    return names if all(isinstance(name, str) for name in names) else []


def _all_numbers(X: Any) -> bool:
    return all(dtype.is_numeric() or dtype == nw.Boolean for dtype in _frame(X).schema.dtypes())


def _has_missing(X: Any) -> bool:
    return bool(np.isnan(float_matrix(_frame_values(X)).min()))


def _frame_values(X: Any, places: list[int] | None = None) -> Any:
    """The cells of a frame, or of some of its columns. Anything else is passed through."""
    if not _is_frame(X):
        return X
    frame = _frame(X)
    if places is not None and places != list(range(frame.shape[1])):
        frame = frame[:, places]
    return frame.to_native() if nw.dependencies.is_pandas_dataframe(X) else frame.to_numpy()
