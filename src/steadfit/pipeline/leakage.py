"""Target leakage: columns from which the label can be read, and which therefore hide its errors."""

from dataclasses import replace

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.notes import Leak
from steadfit.noise.task import BLANK
from steadfit.objective.softmax import per_class
from steadfit.stacking.ensemble import Ensemble
from steadfit.stacking.training import Training
from steadfit.tables import Features

_ROWS, _FEWEST_ROWS = 1000, 50
_LEFT_OVER = 0.05  # of the misses of always answering the commonest class
_MOST_MEASURES, _MOST_CODES = 3, 100
_NAMES_ANYTHING = {"0", "1", "true", "false", "yes", "no", "y", "n", "t", "f"}


def find_leaks(
    training: Training, ensemble: Ensemble, predicted: Array, sources: Array, sizes: dict[str, float]
) -> tuple[Leak, ...]:
    """`predicted` is out of fold. `sources` names the column behind each feature, and `sizes` ranks those."""
    rows = np.flatnonzero(training.labels.given != BLANK)
    given, features = training.labels.given[rows], training.views.features[rows[:_ROWS]]
    if len(rows) < _FEWEST_ROWS or len(sizes) < 2:
        return ()
    naming = _naming_classes(features, given[:_ROWS], training.labels.task.classes, sources)
    allowed = _LEFT_OVER * (1 - np.bincount(given).max() / len(given))
    fixing = []
    if np.mean(predicted[rows] != given) <= allowed:
        fixing = _fixing_label(features, given[:_ROWS], ensemble, sources, sizes, allowed)
    if naming and set(fixing) <= set(naming):
        return (Leak(tuple(naming), bool(fixing)),)
    return tuple(Leak(tuple(names), names is fixing) for names in (fixing, naming) if names)


def _fixing_label(
    features: Features,
    given: Array,
    ensemble: Ensemble,
    sources: Array,
    sizes: dict[str, float],
    allowed: float,
) -> list[str]:
    """The fewest columns with which the model stays right when all others come from another row.

    Many measurements that settle the class are just good features; a few, or codes such as votes, are a rule.
    """
    ranked = sorted(sizes, key=lambda name: -sizes[name])
    others = features[np.roll(np.arange(len(given)), len(given) // 2)]

    def suffice(names: list[str]) -> bool:
        numbers, codes, words = np.split(
            np.isin(sources, names), np.cumsum([features.numbers.shape[1], features.codes.shape[1]])
        )
        mixed = replace(
            features,
            numbers=np.where(numbers, features.numbers, others.numbers),
            codes=np.where(codes, features.codes, others.codes),
        )
        if features.sparse is not None and others.sparse is not None:
            mixed = replace(mixed, sparse=(features.sparse * words + others.sparse * ~words).tocsr())
        predicted = per_class(ensemble.scores(ensemble.reader.views(mixed))).argmax(axis=1)
        return bool(np.mean(predicted != given) <= allowed)

    counts = (2**power for power in range(_MOST_CODES.bit_length() + 1))
    kept = next((ranked[:count] for count in counts if suffice(ranked[:count])), [])
    measures = {
        name
        for name, column in zip(sources, features.numbers.T, strict=False)
        if len(np.unique(column)) > given.max() + 3
    }
    if len(measures & set(kept)) > 4 * _MOST_MEASURES:
        return []
    for name in kept[::-1]:
        kept = rest if suffice(rest := [other for other in kept if other != name]) else kept
    return (
        [name for name in sizes if name in kept]
        if len(measures & set(kept)) <= min(_MOST_MEASURES, len(sizes) / 2)
        else []
    )


def _naming_classes(features: Features, given: Array, classes: Array, sources: Array) -> list[str]:
    """Columns whose cells, or words, are names of classes and mostly the row's own."""
    names, found = [str(name).lower().removesuffix(".0") for name in classes.tolist()], []
    if set(names) <= _NAMES_ANYTHING:
        return []
    said: list[tuple[str, Array]] = []  # the class that each row's cell names, or BLANK
    code_of = {name: code for code, name in enumerate(names)}
    if classes.dtype.kind in "iuf":
        for name, column in zip(sources, features.numbers.T, strict=False):
            if (np.isin(column, [*classes, -1]) | np.isnan(column)).all() and np.isin(
                classes, column
            ).sum() != 2:
                said.append(
                    (name, np.where(np.isin(column, classes), np.searchsorted(classes, column), BLANK))
                )
    for index, column in enumerate(features.encoder.categories if features.encoder else ()):
        said.append(
            (
                column.name,
                np.array([code_of.get(level, BLANK) for level in [*column.levels, ""]])[
                    features.codes[:, index]
                ],
            )
        )
    for name, codes in said:
        named = codes != BLANK
        chance = (
            np.mean(np.bincount(given, minlength=len(names))[codes[named]]) / len(given) if named.any() else 1
        )
        if named.sum() >= 10 and np.mean(codes[named] == given[named]) > chance + 0.4 * (1 - chance):
            found.append(name)
    return found + _texts_naming(features, given, code_of)


def _texts_naming(features: Features, given: Array, code_of: dict[str, int]) -> list[str]:
    """Ordinary text mentions a class now and then. A note that repeats the label does so in many rows."""
    start, found = 0, []
    for column in features.encoder.texts if features.encoder else ():
        assert features.sparse is not None
        mentions = np.zeros((len(given), len(code_of)), bool)
        for name, code in code_of.items():
            if (index := column.vocabulary.index(name)) is not None:
                mentions[:, code] = features.sparse[:, start + index].toarray() != 0
        own, single = mentions[np.arange(len(given)), given], mentions.sum(axis=1) == 1
        found += [column.name] * bool(single.mean() > 0.25 and own[single].mean() > 0.95)
        start += len(column.vocabulary.keys)
    return found
