"""Boosted stumps beside scikit-learn's AdaBoost, and deeper trees beside LightGBM at equal accuracy.

python -m benchmarks.boosting DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import train_test_split

from benchmarks.measure import print_table, timed
from steadfit import BoostingClassifier
from steadfit.arrays import Array

TABLES = {
    "magic": ("tabular/magic.parquet", False),
    "nyc_flights": ("speed/nyc_flights.parquet", False),
    "nyc_flights, one-hot": ("speed/nyc_flights.parquet", True),
    "letter": ("tabular/letter.parquet", False),
}
MOST_ROUNDS = 600


class Split(NamedTuple):
    X: Array
    X_test: Array
    y: Array
    y_test: Array


def splits(folder: Path, name: str) -> list[Split]:
    """Three quarters train. A small table is split five times, to steady its test error."""
    file, one_hot = TABLES[name]
    frame = pl.read_parquet(folder / file)
    X = frame.drop("label", "target", strict=False)
    y = frame["label"].rank("dense").to_numpy().astype(int) - 1
    X = X.to_dummies(pl.selectors.string()) if one_hot else X.with_columns(pl.col(pl.String).rank("dense"))
    numbers = X.cast(pl.Float64).to_numpy(order="c")
    return [
        Split(*train_test_split(numbers, y, random_state=seed)) for seed in range(5 if len(y) < 50_000 else 1)
    ]


def quality(probabilities: Array, y: Array) -> tuple[float, float]:
    """The error and the log loss."""
    own = probabilities[np.arange(len(y)), y]
    return np.mean(probabilities.argmax(axis=1) != y), -np.log(own.clip(1e-15)).mean()


def race(model: Any, data: list[Split], repeats: int = 3) -> Array:
    """Seconds to fit, test error and test log loss, as means over the splits."""
    results = []
    for X, X_test, y, y_test in data:
        seconds = timed(partial(model.fit, X, y), repeats).seconds
        results.append([seconds, *quality(model.predict_proba(X_test), y_test)])
    return np.mean(results, axis=0)


def row(name: str, peer: Array, ours: Array) -> list[str]:
    cells = [f"{seconds:.3g} s, {error:.2%}" for seconds, error, _ in (peer, ours)]
    return [name, *cells, f"{peer[0] / ours[0]:.1f}x"]


def stumps(folder: Path) -> Iterator[list[str]]:
    for name in "magic", "nyc_flights":
        data = splits(folder, name)[:1]
        ours = race(BoostingClassifier("exponential", n_rounds=200, max_depth=1), data)
        yield row(name, race(AdaBoostClassifier(n_estimators=200), data, repeats=1), ours)


def learning_curve(split: Split) -> list[tuple[float, float]]:
    model = BoostingClassifier(n_rounds=MOST_ROUNDS).fit(split.X, split.y)
    return [quality(stage, split.y_test) for stage in model.staged_predict_proba(split.X_test)]


def trees(folder: Path) -> Iterator[list[object]]:
    """Both have their default trees. Ours runs until its test error and log loss are both as low."""
    for name in TABLES:
        data = splits(folder, name)
        peer = race(LGBMClassifier(verbose=-1), data, repeats=2)
        level = (np.mean([learning_curve(split) for split in data], axis=0) <= peer[1:]).all(axis=1)
        rounds = int(level.argmax()) + 1 if level.any() else MOST_ROUNDS
        ours = race(BoostingClassifier(n_rounds=rounds), data, repeats=2)
        yield [*row(name, peer, ours), rounds if level.any() else f"not level after {rounds}"]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print_table(
        ["200 stumps: time, test error", "scikit-learn AdaBoost", "steadfit", "Speed-up"], stumps(folder)
    )
    print_table(
        ["Trees: time, test error", "LightGBM, 100 rounds", "steadfit", "Speed-up", "Rounds"], trees(folder)
    )
