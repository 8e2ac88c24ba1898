"""Rows in time: the order that they have, whether labels depend on it, and what tells a row's place in it."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import chdtrc, rel_entr

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.notes import Drop
from steadfit.pipeline.dependence.groups import codes, frequencies
from steadfit.tables import Features

_PERIODS = {
    "years since 2000": np.inf,
    "month": 1,
    "day": 1 / 12,
    "weekday": 1 / 52,
    "hour": 1 / 365,
}  # years
_MOMENT = re.compile(r"(?i)(^|[\W_])(timestamp|datetime|date|epoch|unix)($|[\W_])|_(at|ts)$|^(ts|when)$")
_MOMENT_IF_SORTED = re.compile(r"(?i)^(t|time|hour|day|week|step|period)$")
_TRAIT = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])")  # dates that say nothing of when a row was made
_MOST_COLUMNS = 50


@dataclass(frozen=True)
class Timeline:
    """`order` lists the rows, the oldest first: by the `column` or, without one, as they stand in the table.

    `clock` holds the features that tell where a row stands in time. The table `is_log` if it is sorted by it.
    """

    column: str | None
    order: Array
    clock: Array
    is_log: bool

    @classmethod
    def find(cls, features: Features, labels: Labels, positions: Array, sources: list[str]) -> Self | None:
        """`sources` names each feature's column. Of several dates, the one that sorts the table counts."""
        as_given, found = np.argsort(positions, kind="stable"), []
        for name, parts in _time_columns(features, sources).items():
            values = features.numbers[as_given, next(iter(parts.values()))]
            if (known := ~np.isnan(values)).mean() < 0.9 or len(np.unique(values)) < settings.TIME_BLOCKS / 2:
                continue
            ranks, span = np.argsort(values[known], kind="stable"), np.ptp(values[known])
            is_log = bool(abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > 0.95)
            if is_log or len(parts) > 1 or _MOMENT.search(name):
                clock = [index for part, index in parts.items() if span < 2 * _PERIODS.get(part, np.inf)]
                found.append(cls(name, as_given[known][ranks], np.array(clock), is_log))
        if found:
            return max(found, key=lambda timeline: timeline.is_log)
        given = labels.strata[as_given]
        drifts = not _is_sorted(given) and _drifts(features.numbers[:, :_MOST_COLUMNS], as_given, given)
        return cls(None, as_given, np.empty(0, int), False) if drifts else None

    def blocks(self, n_rows: int) -> Array:
        """A key for each row, shared by a stretch of time. A row without a time stands alone."""
        keys, count = -1 - np.arange(n_rows), max(settings.TIME_BLOCKS, n_rows / settings.LONGEST_BLOCK)
        keys[self.order] = np.arange(len(self.order)) * count // len(self.order)
        return keys

    def sways(self, values: Array) -> bool:
        """Whether these codes, one a row, go together in time: in neighbours, or over whole stretches."""
        own = codes(values[self.order])
        chance, count = np.mean(frequencies(own)) / len(own), len(own)
        excess = (np.mean(np.diff(own) == 0) - chance) ** 2 * count / (chance * (1 - chance) + 1e-9)
        table = _by_block(own, 10)
        misfit = np.sum((table - table.mean(axis=0)) ** 2 / (table.mean(axis=0) + 1))
        return bool(chdtrc([1, max(9 * own.max(), 1)], [excess, misfit]).min() < settings.UNLIKELY)

    def lasts(self, values: Array) -> bool:
        return self.sways(values) and _lasts(values[self.order])

    def drop(self, labels: Labels) -> Drop | None:
        """A class that all but stops, and suddenly, as when labels take time to arrive. A trend is none."""
        given, best, found = labels.given[self.order][::-1], -np.log(settings.UNLIKELY / 100), None
        lengths = np.unique(np.linspace(4, len(given) / 2, 200).astype(int))
        for code in np.flatnonzero(~labels.rare):
            seen = np.append(0, np.cumsum(given == code))
            late, early = seen[lengths] / lengths, (seen[-1] - seen[lengths]) / (len(given) - lengths)
            surprises = lengths * (rel_entr(late, early) + rel_entr(1 - late, 1 - early))
            at = np.where(late < early / 4, surprises, 0).argmax()
            length, brief = lengths[at], lengths[at] // 2
            counts = np.diff(seen[length::brief])  # in equal stretches, back from the stop
            # A class that comes in bursts has lulls anyway.
            dispersion = max(counts.var() / (brief * early[at] * (1 - early[at]) + 1e-9), 1)
            if (
                late[at] < early[at] / 4
                and surprises[at] / dispersion > best
                and counts[0] > counts.mean() / 2
                and length < settings.LONGEST_DROP * len(given)
                # Just any date may be a trait, which then matters before the stop as well.
                and (self.is_log or not replace(self, order=self.order[:-length]).lasts(labels.given))
            ):
                best, shares = surprises[at] / dispersion, (length / len(given), early[at], late[at])
                found = Drop(labels.task.classes.tolist()[code], *map(float, shares))
        return found


def _time_columns(features: Features, sources: list[str]) -> dict[str, dict[str, int]]:
    """For each date, and each number that is named like a time: the index of each of its parts."""
    found: dict[str, dict[str, int]] = {}
    names = sources[: features.numbers.shape[1]]
    if features.encoder:
        names = [name for column in features.encoder.numeric for name in column.feature_names()]
    for index, (name, source) in enumerate(zip(names, sources, strict=False)):
        part = name[len(source) + 2 :]
        if (part in _PERIODS or _MOMENT.search(name) or _MOMENT_IF_SORTED.search(name)) and not _TRAIT.search(
            source
        ):
            found.setdefault(source, {})[part] = index
    return found


def _by_block(values: Array, count: int) -> Array:
    """How often each of the values stands in each of `count` stretches."""
    own = codes(values)
    return np.array([np.bincount(part, minlength=own.max() + 1) for part in np.array_split(own, count)])


def _is_sorted(given: Array) -> bool:
    """Whether each class stands in one run, but for wrong labels."""
    commonest = _by_block(given, min(5 * len(np.unique(given)), len(given))).argmax(axis=1)
    return bool(0 < np.count_nonzero(np.diff(commonest)) < len(np.unique(commonest)))


def _lasts(given: Array) -> bool:
    """Whether a class's share stays high or low for longer than a block, as with a season or a new class."""
    table = _by_block(given, settings.TIME_BLOCKS)
    shifts = (table - table.mean(axis=0)) / np.sqrt(table.mean(axis=0) + 1)
    return bool(np.vdot(shifts[1:], shifts[:-1]) > settings.LASTING * np.vdot(shifts, shifts))


def _drifts(numbers: Array, order: Array, given: Array) -> bool:
    """Whether, within a class, some column stays close to its last value without sorting the table."""
    is_mate = np.diff(given) == 0
    by_class = np.lexsort((np.random.default_rng(0).random(len(given)), given))

    def drifts(values: Array) -> bool:
        steps = np.diff(values)
        with np.errstate(invalid="ignore", divide="ignore"):
            # Two rows of a class that are far apart in the table differ by as much as any would.
            usual = np.nansum(np.abs(np.diff(values[by_class]))) / len(steps)
            ratio = np.nansum(np.abs(steps[is_mate])) / is_mate.sum() / usual
        return bool(ratio < 0.7 and min((steps > 0).mean(), (steps < 0).mean()) > 0.2)

    # A column at a time: the whole table would be copied four times.
    return len(given) >= 5 * settings.TIME_BLOCKS and any(drifts(column[order]) for column in numbers.T)
