"""From what a user knows about their labels to `Labels`. Each error names the argument and the mend."""

from collections.abc import Mapping
from dataclasses import replace
from traceback import walk_stack
from typing import Any

import narwhals as nw
import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.targets import blanks, class_codes, class_matrix, codes_among, require_one_each
from steadfit.noise.annotations import Annotations, Picked
from steadfit.noise.labels import BLANK, Labels

_REVIEWER = -1


def read_labels(
    y: Any,
    n_rows: int,
    sample_weight: Any,
    verified: Any,
    audited: Any,
    noise_matrix: Any,
    clean_classes: Any,
) -> Labels:
    if isinstance(y, Annotations):
        classes, codes = class_codes(y.label, len(y), allow_blank=True)
        sources = np.unique(y.source.astype(str), return_inverse=True)[1]
        entries = replace(y, row=_positions(y.row, n_rows, "Annotations"), source=sources, label=codes)
    else:
        classes, codes = class_codes(y, n_rows, allow_blank=True)
        entries = Annotations(np.arange(n_rows), 0, codes)
    entries += _answers(classes, verified, audited, n_rows)
    entries, weights = entries[entries.label != BLANK], sample_weights(sample_weight, n_rows)
    labels = replace(Labels.of(classes, np.full(n_rows, BLANK)), annotations=entries)
    labels = labels if weights is None else replace(labels, weights=weights)
    if len(np.unique(labels.annotations.label[labels.counted[entries.row]])) < 2:
        raise InputError(
            "The rows with a label and a weight above zero hold one class at most. Two are needed."
        )
    if len(labels.answers) > labels.verified.sum():
        raise InputError("A row is verified twice. Give one answer for each row.")
    if noise_matrix is None:
        return replace(labels, clean=_clean(classes, clean_classes))
    if clean_classes is not None:
        raise InputError(
            "Give noise_matrix or clean_classes, not both: zeros in the matrix say what is clean."
        )
    return replace(labels, noise_matrix=_noise_matrix(noise_matrix, classes))


def labels_among(classes: Array, y: Any, n_rows: int) -> Labels:
    """The labels of new rows, in the codes of a fitted model's `classes`."""
    if not isinstance(y, Annotations):
        require_one_each(n_rows, given := codes_among(classes, y))
        return Labels.of(classes, given)
    entries = replace(y, row=_positions(y.row, n_rows, "Annotations"), label=codes_among(classes, y.label))
    return replace(Labels.of(classes, np.full(n_rows, BLANK)), annotations=entries[entries.label != BLANK])


def by_position(verified: Any, X: Any) -> Any:
    """`verified`, once it is sure to name the rows that the user meant."""
    if nw.dependencies.is_pandas_series(verified):
        index = X.index if nw.dependencies.is_pandas_dataframe(X) else None
        if index is not None and verified.index.equals(index):
            return verified.to_numpy(object)
        if index is not None and index.is_unique and verified.index.isin(index).all():
            rows, answers = index.get_indexer(verified.index), verified.tolist()
            if not (rows == verified.index).all() and verified.index.isin(range(len(index))).all():
                raise InputError(
                    "The index of verified may mean rows' positions or their labels in the index of X, which "
                    "differ. For positions pass verified.to_dict(), and for labels verified.reindex(X.index)."
                )
            return dict(zip(rows.tolist(), answers, strict=True))
        if len(verified) == np.shape(X)[0] and verified.index.tolist() != list(range(len(verified))):
            raise InputError(
                "The index of verified is not that of X. If they are in one order, pass its values."
            )
        verified = verified.to_dict() if len(verified) != np.shape(X)[0] else verified
    is_listed = isinstance(verified, Mapping) or hasattr(verified, "columns")
    # scikit-learn passes these on whole with each fold's rows, and nothing in the arguments shows that.
    if (
        is_listed
        and len(verified)
        and any(
            frame.f_globals.get("__name__", "").startswith("sklearn.model_selection")
            for frame, _ in walk_stack(None)
        )
    ):
        raise InputError(
            "Cross-validation renumbers the rows, so verified would name the wrong ones. Give it an entry "
            "for each row, with None where nobody has checked."
        )
    return verified


def read_groups(groups: Any, n_rows: int) -> Array | None:
    """A number for each row's group. A row without a group is one by itself."""
    if groups is None:
        return None
    if np.shape(groups) != (n_rows,):
        raise InputError(
            f"groups has shape {np.shape(groups)}, but X has {n_rows} rows. Give one for each row."
        )
    seen: dict[Any, int] = {}
    values = np.asarray(groups)
    codes = [
        row if blank else seen.setdefault(group, row)
        for row, (group, blank) in enumerate(zip(values.tolist(), blanks(values), strict=True))
    ]
    if not any(codes):
        raise InputError("groups has one value, so no row could be held out. Give two or more, or none.")
    return np.array(codes)


def _answers(classes: Array, verified: Any, audited: Any, n_rows: int) -> Annotations:
    verified, picks = {} if verified is None else verified, np.array(Picked.UNKNOWN)
    if {"row", "answer", "audit"} <= set(getattr(verified, "columns", ())):
        rows, said = verified["row"], np.asarray(verified["answer"], object)
        picks = np.where(np.asarray(verified["audit"], bool), Picked.AT_RANDOM, Picked.BY_CHOICE)
    elif not isinstance(verified, Mapping) and np.shape(verified) == (n_rows,):
        rows, said = np.arange(n_rows), verified
    elif hasattr(verified, "items"):
        rows, said = list(answers := dict(verified.items())), np.fromiter(answers.values(), object)
    else:
        raise InputError(
            "verified must map row positions to labels, as in {17: 'cat', 203: 'dog'}, or have an entry for "
            "each row, with None where nobody has checked."
        )
    rows = _positions(rows, n_rows, "verified")
    if audited is not None:
        is_mask = np.shape(audited) == (n_rows,) and np.asarray(audited).dtype == bool
        drawn = np.flatnonzero(audited) if is_mask else _positions(audited, n_rows, "audited")
        picks = np.where(np.isin(rows, drawn), Picked.AT_RANDOM, Picked.BY_CHOICE)
    return Annotations(rows, _REVIEWER, codes_among(classes, said, "verified"), picks)


def _positions(rows: Any, n_rows: int, argument: str) -> Array:
    whole = isinstance(rows, np.ndarray) and rows.dtype.kind in "iu"
    for row in rows[(rows < 0) | (rows >= n_rows)].tolist() if whole else (rows := list(rows)):
        if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < n_rows:
            raise InputError(f"{argument} names row {row!r}. Give row positions, from 0 to {n_rows - 1}.")
    return np.array(rows, np.intp)


def _clean(classes: Array, clean_classes: Any) -> Array:
    listed = [] if clean_classes is None else [clean_classes] if np.isscalar(clean_classes) else clean_classes
    return np.isin(
        np.arange(len(classes)), codes_among(classes, np.fromiter(listed, object), "clean_classes")
    )


def _noise_matrix(noise_matrix: Any, classes: Array) -> Array:
    matrix = class_matrix(noise_matrix, classes, "noise_matrix", "given label")
    if not (matrix.min() >= 0 and np.allclose(matrix.sum(axis=1), 1, atol=0.02)):
        raise InputError("Each row of noise_matrix must hold chances that sum to 1. Is it [true, given]?")
    return matrix / matrix.sum(axis=1, keepdims=True)
