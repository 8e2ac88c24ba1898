"""From what a user knows about their labels to `Labels`. Each error names the argument and the mend."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse as sp

from steadfit import settings
from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.estimators.inputs import sample_weights
from steadfit.estimators.targets import (
    blanks,
    class_codes,
    class_matrix,
    codes_among,
    distinct,
    require_one_each,
)
from steadfit.estimators.verified import Verified, row_positions
from steadfit.noise.annotations import Annotations
from steadfit.noise.labels import Labels
from steadfit.noise.task import BLANK, Classification, Task
from steadfit.wording import listed


def read_labels(
    y: Any,
    n_rows: int,
    sample_weight: Any,
    verified: Any,
    audited: Any,
    noise_matrix: Any,
    clean_classes: Any,
) -> tuple[Labels, Array]:
    """With a mask of the rows that a review must not ask about again."""
    is_long = isinstance(y, Annotations)
    given, codes = class_codes(y.label if is_long else y, len(y) if is_long else n_rows, allow_blank=True)
    checked = Verified.read(given, verified, audited, n_rows)
    codes = np.append(np.searchsorted(classes := checked.classes, given), BLANK).astype(np.int32)[codes]
    labels = labels_of(Classification(classes), y, codes, checked, sample_weight, n_rows)
    entries = labels.annotations
    if len(np.flatnonzero(np.bincount(entries.label[labels.counted[entries.row]]))) < 2:
        raise InputError(
            "The rows with a label and a weight above zero hold one class at most. Two are needed."
        )
    _require_shared_labels(labels)
    if noise_matrix is not None and clean_classes is not None:
        raise InputError(
            "Give noise_matrix or clean_classes, not both: zeros in the matrix say what is clean."
        )
    matrix = None if noise_matrix is None else _noise_matrix(noise_matrix, classes)
    return replace(labels, clean=_clean(classes, clean_classes), noise_matrix=matrix), checked.closed(n_rows)


def labels_of(task: Task, y: Any, codes: Array, checked: Verified, sample_weight: Any, n_rows: int) -> Labels:
    """`codes` are those of y, or of its labels if it is `Annotations`."""
    names = np.zeros(1, int)
    if isinstance(y, Annotations):
        names, sources = source_codes(y.source)
        rows = row_positions(y.row, n_rows, "Annotations").astype(np.int32 if n_rows < 2**31 else np.intp)
        entries = replace(y, row=rows, source=sources, label=codes)
    else:
        entries = Annotations(np.arange(n_rows), 0, checked.restore(codes))
    entries += checked.standing
    entries, weights = entries[entries.label != BLANK], sample_weights(sample_weight, n_rows)
    labels = replace(Labels.of(task, np.full(n_rows, BLANK)), annotations=entries, sources=names)
    if len(labels.answers) > labels.verified.sum():
        raise InputError("A row is verified twice. Give one answer for each row.")
    return labels if weights is None else replace(labels, weights=weights)


def in_long_form(y: Any, n_rows: int) -> Any:
    """`Annotations` for a frame or a matrix with a column for each source. Anything else stays as it is."""
    if getattr(y, "ndim", len(getattr(y, "shape", ()))) != 2 or y.shape[1] < 2 or sp.issparse(y):
        return y
    require_one_each(n_rows, cells := np.asarray(y))
    if cells.dtype.kind in "biuf" and cells.min() >= 0 and np.allclose(cells.sum(axis=1), 1):
        raise InputError(
            "y looks like one-hot or soft labels. Give one label a row, or Annotations.from_columns(y) if "
            "its columns are sources."
        )
    return Annotations.from_columns(y)


def labels_among(classes: Array, y: Any, n_rows: int, sources: Sequence[Any] = ()) -> Labels:
    """The labels of new rows, in the codes of a fitted model's `classes` and `sources`."""
    y = in_long_form(y, n_rows)
    codes = codes_among(classes, y.label if isinstance(y, Annotations) else y)
    return new_labels(Classification(classes), y, codes, n_rows, sources)


def new_labels(task: Task, y: Any, codes: Array, n_rows: int, sources: Sequence[Any]) -> Labels:
    """As `labels_of`, for rows that a model with these `sources` is to judge."""
    if isinstance(y, Annotations):
        (names, said), known = source_codes(y.source), {str(name): code for code, name in enumerate(sources)}
        own = np.array([known.setdefault(str(name), len(known)) for name in names.tolist()])
        entries = Annotations(row_positions(y.row, n_rows, "Annotations"), own[said], codes)
    else:
        require_one_each(n_rows, codes)
        entries = Annotations(np.arange(n_rows), len(sources), codes)
    return replace(Labels.of(task, np.full(n_rows, BLANK)), annotations=entries[entries.label != BLANK])


def _require_shared_labels(labels: Labels) -> None:
    """A source that spells the classes in its own way would seem always wrong."""
    if len(labels.sources) < 2 or len(said := labels.said) == labels.counted.sum():
        return
    uses = sp.csr_array((np.ones(len(said)), (said.source, said.label)))
    is_shared = (uses > 0).sum(axis=0) > 1
    is_apart = (
        ((uses > 0).sum(axis=1) > 1) & (uses @ is_shared == 0) & (uses.sum(axis=1) >= settings.SHARED_ROWS)
    )
    if is_apart.any():
        own = labels.task.classes[uses[[code := int(is_apart.argmax())]].indices]
        raise InputError(
            f"Source {labels.sources.tolist()[code]!r} answers {listed(own.tolist())}, which no other "
            "source does. Spell the classes alike for all of them."
        )


def source_codes(sources: Array) -> tuple[Array, Array]:
    """The names, numbers in order and others as they first come, and each entry's place among them."""
    if sources.dtype.kind in "iu":
        names, codes = distinct(sources)
        return names, codes.astype(np.int32)
    seen: dict[Any, int] = {}
    blocks = (sources[start : start + 2**20].tolist() for start in range(0, len(sources), 2**20))
    codes = np.fromiter((seen.setdefault(name, len(seen)) for block in blocks for name in block), np.int32)
    if blanks(names := np.fromiter(seen, object)).any():
        raise InputError("An entry of Annotations has no source. Name one for each.")
    return names, codes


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
