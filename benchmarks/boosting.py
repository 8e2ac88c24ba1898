"""Boosted stumps beside scikit-learn's AdaBoost, and deeper trees beside LightGBM at equal accuracy.

python -m benchmarks.boosting DATA_FOLDER
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from benchmarks.measure import print_table, timed
from steadfit import BoostingClassifier
from steadfit.arrays import Array

TABLES = {"magic": "tabular", "nyc_flights": "speed", "letter": "tabular"}


class Split(NamedTuple):
    X: Array
    X_test: Array
    y: Array
    y_test: Array


def split(folder: Path, name: str) -> Split:
    """Three quarters train. Every learner gets the same array, with strings as codes."""
    frame = pl.read_parquet(folder / TABLES[name] / f"{name}.parquet")
    X = frame.drop("label", "target", strict=False).with_columns(pl.col(pl.String).rank("dense"))
    return Split(*train_test_split(X.cast(pl.Float64).to_numpy(), frame["label"].to_numpy(), random_state=0))


def race(model: Any, data: Split, repeats: int = 3) -> tuple[float, float]:
    """Seconds to fit, and the test error."""
    seconds = timed(lambda: model.fit(data.X, data.y), repeats).seconds
    return seconds, 1 - model.score(data.X_test, data.y_test)


def row(name: str, peer: tuple[float, float], ours: tuple[float, float]) -> list[str]:
    cells = [f"{seconds:.3g} s, {error:.2%}" for seconds, error in (peer, ours)]
    return [name, *cells, f"{peer[0] / ours[0]:.1f}x"]


def stumps(folder: Path) -> Iterator[list[str]]:
    for name in "magic", "nyc_flights":
        data = split(folder, name)
        ours = race(BoostingClassifier("exponential", n_rounds=200, max_depth=1), data)
        yield row(name, race(AdaBoostClassifier(n_estimators=200), data, repeats=1), ours)


def trees(folder: Path) -> Iterator[list[object]]:
    """Both have their default trees. Ours runs until its test error and log loss are as low as the peer's."""
    for name in TABLES:
        data = split(folder, name)
        model = LGBMClassifier(verbose=-1)
        peer = race(model, data)
        peer_loss = log_loss(data.y_test, model.predict_proba(data.X_test))
        long = BoostingClassifier(n_rounds=600).fit(data.X, data.y)
        truth = np.searchsorted(long.classes_, data.y_test)
        level = (
            rounds
            for rounds, chances in enumerate(long.staged_predict_proba(data.X_test), 1)
            if np.mean(chances.argmax(axis=1) != truth) <= peer[1]
            and -np.log(chances[np.arange(len(truth)), truth]).mean() <= peer_loss
        )
        rounds = next(level, None)
        ours = race(BoostingClassifier(n_rounds=rounds or 600), data)
        yield [*row(name, peer, ours), rounds or "not level after 600"]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print_table(
        ["200 stumps: time, test error", "scikit-learn AdaBoost", "steadfit", "Speed-up"], stumps(folder)
    )
    print_table(
        ["Trees: time, test error", "LightGBM, 100 rounds", "steadfit", "Speed-up", "Rounds"], trees(folder)
    )
