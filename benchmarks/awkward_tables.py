"""Awkward tables whose labels are all right. Each draws its sizes and strengths from its seed."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

TEST_ROWS = 4000


class Table(NamedTuple):
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray


TABLES: dict[str, Callable[[np.random.Generator], Table]] = {}


def table(make):
    TABLES[make.__name__.replace("_", " ")] = make
    return make


def numbers(rng, n_rows: int, n_columns: int) -> np.ndarray:
    return rng.normal(size=(n_rows + TEST_ROWS, n_columns))


def outcome(rng, log_odds: np.ndarray) -> np.ndarray:
    return (rng.random(len(log_odds)) < expit(log_odds)).astype(int)


def split(X: np.ndarray, y: np.ndarray, **columns) -> Table:
    frame = pd.DataFrame(X).add_prefix("x").assign(**columns)
    return Table(frame[:-TEST_ROWS], y[:-TEST_ROWS], frame[-TEST_ROWS:], y[-TEST_ROWS:])


def blobs(rng, n_rows: int, n_columns: int, distance: float, n_classes: int = 2) -> Table:
    y = rng.integers(n_classes, size=n_rows + TEST_ROWS)
    centres = np.linalg.qr(rng.normal(size=(n_columns, n_classes)))[0].T * distance / np.sqrt(2)
    return split(numbers(rng, n_rows, n_columns) + centres[y], y)


def repeated(rng, base: Table, counts, jitter: float = 0.0) -> Table:
    rows = rng.permutation(np.arange(len(base.y)).repeat(counts))
    X = base.X.iloc[rows].reset_index(drop=True)
    return base._replace(X=X + jitter * rng.normal(size=X.shape) if jitter else X, y=base.y[rows])


def texts(rng, y: np.ndarray, telling: float, length: int = 14) -> np.ndarray:
    words = np.char.add("w", rng.zipf(1.2, (len(y), length)).clip(max=3000).astype(str))
    hints = np.char.add(
        np.char.add("k", y.astype(str))[:, None], rng.integers(25, size=words.shape).astype(str)
    )
    return np.where(rng.random(words.shape) < telling, hints, words).astype(object)


def drifting(rng, n_rows: int, n_columns: int, memory: float) -> np.ndarray:
    steps = numbers(rng, n_rows, n_columns)
    for row in range(1, len(steps)):
        steps[row] = memory * steps[row - 1] + np.sqrt(1 - memory**2) * steps[row]
    return steps


def hours(n_rows: int) -> pd.DatetimeIndex:
    return pd.date_range("2024-01-01", periods=n_rows, freq="h")


@table
def wide_rule(rng):
    X, cut = numbers(rng, rng.integers(1000, 2500), rng.integers(150, 500)), rng.uniform(0.3, 0.6)
    return split(X, ((X[:, 7] > -cut) == (X[:, 91] > -cut)).astype(int))


@table
def wide_linear(rng):
    X = numbers(rng, rng.integers(500, 1500), rng.integers(150, 500))
    return split(X, outcome(rng, X[:, 3:8] @ rng.uniform(0.7, 2, 5)))


@table
def wide_three_classes(rng):
    X = numbers(rng, rng.integers(800, 2000), rng.integers(110, 400))
    scores = 2.5 * np.column_stack([X[:, 0], np.abs(X[:, 1]) - 0.8, X[:, 2] * (X[:, 3] > 0)])
    return split(X, (softmax(scores, axis=1).cumsum(axis=1) > rng.random((len(X), 1))).argmax(axis=1))


@table
def rare_no_signal(rng):
    X = numbers(rng, rng.integers(1000, 5000), 10)
    return split(X, (rng.random(len(X)) < rng.uniform(0.01, 0.08)).astype(int))


@table
def rare_weak_signal(rng):
    X = numbers(rng, rng.integers(1000, 5000), 10)
    return split(X, outcome(rng, rng.uniform(-4, -2.5) + rng.uniform(0.2, 0.7) * X[:, 0]))


@table
def rare_fair_signal(rng):
    X = numbers(rng, rng.integers(2000, 6000), 15)
    return split(X, outcome(rng, -4.5 + 1.2 * X[:, 0] + np.abs(X[:, 1]) - 0.7 * X[:, 2]))


@table
def weak_signal(rng):
    X = numbers(rng, rng.integers(500, 4000), 12)
    return split(X, outcome(rng, rng.uniform(-1, 0) + rng.uniform(0.2, 0.8) * (X[:, 0] + X[:, 1])))


@table
def no_signal(rng):
    X = numbers(rng, rng.integers(300, 3000), 8)
    return split(X, rng.choice(3, len(X), p=rng.dirichlet([5, 3, 2])))


@table
def hundred_rows(rng):
    return blobs(rng, 100, rng.integers(3, 12), rng.uniform(1.2, 3))


@table
def hundred_rows_three_classes(rng):
    return blobs(rng, 100, rng.integers(4, 20), rng.uniform(2, 4), 3)


@table
def exact_copies(rng):
    return repeated(rng, blobs(rng, rng.integers(150, 400), 6, rng.uniform(1.2, 2.5)), rng.choice([3, 8, 40]))


@table
def near_copies(rng):
    base = blobs(rng, rng.integers(200, 500), rng.integers(4, 30), rng.uniform(1.2, 2.5))
    return repeated(
        rng, base, rng.integers(1, rng.choice([6, 12, 30]), len(base.y)), rng.choice([0.003, 0.02, 0.1])
    )


@table
def near_copies_of_text(rng):
    y = rng.integers(2, size=400 + TEST_ROWS)
    words, rows = texts(rng, y, rng.uniform(0.05, 0.12), 20), rng.permutation(np.arange(400).repeat(4))
    words, y = np.vstack([words[rows], words[400:]]), np.append(y[rows], y[400:])
    words[np.arange(len(y)), rng.integers(20, size=len(y))] = rng.choice(words.ravel(), len(y))
    return split(np.empty((len(y), 0)), y, text=list(map(" ".join, words)))


@table
def repeated_items(rng):
    base = blobs(rng, rng.integers(300, 600), 6, rng.uniform(1.2, 2.5))
    base = repeated(rng, base, 3)
    extras = (
        X.assign(seconds=rng.gamma(3, 2, len(X)), desk=rng.choice(list("abc"), len(X))) for X in base[::2]
    )
    return Table(next(extras), base.y, next(extras), base.y_test)


@table
def rare_levels(rng):
    X = numbers(rng, rng.integers(800, 3000), 4)
    level = rng.zipf(1.3, len(X)) % 600
    log_odds = 1.5 * X[:, 0] + rng.normal(size=600)[level] * rng.uniform(0, 1.2)
    return split(X, outcome(rng, log_odds), shop=np.char.add("s", level.astype(str)))


@table
def rare_flags(rng):
    X = numbers(rng, rng.integers(600, 2500), 4)
    flags = rng.random((len(X), 60)) < rng.uniform(0.0005, 0.004, 60)
    return split(np.hstack([X, flags]), outcome(rng, X @ rng.uniform(0.5, 2, 4)))


@table
def drifting_columns(rng):
    X = drifting(rng, rng.integers(1500, 4000), 7, rng.uniform(0.9, 0.99))
    return split(X[:, 1:], (X[:, 0] + rng.uniform(0, 2) * X[:, 1] > 0).astype(int), when=hours(len(X)))


@table
def drifting_without_a_date(rng):
    X = drifting(rng, rng.integers(1500, 4000), 7, rng.uniform(0.9, 0.98))
    return split(X[:, 1:], (X[:, 0] + rng.uniform(0.5, 2) * X[:, 1] > 0).astype(int))


@table
def daily_cycle(rng):
    when = hours(len(X := numbers(rng, rng.integers(1500, 4000), 5)))
    return split(
        X, outcome(rng, 1.5 * X[:, 0] + 1.5 * np.cos(when.hour.to_numpy() / 24 * 2 * np.pi)), when=when
    )


@table
def sorted_by_label(rng):
    base = blobs(rng, rng.integers(500, 2000), 8, rng.uniform(1.5, 3), 4)
    order = np.argsort(base.y, kind="stable")
    return base._replace(X=base.X.iloc[order], y=base.y[order])
