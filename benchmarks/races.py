"""Time to a given accuracy on nine public problems, beside the fastest other solvers.

python -m benchmarks.races DATA_FOLDER [PART_OF_A_NAME]
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.measure import print_table
from benchmarks.peers import Race, run


def standardised(X: np.ndarray) -> np.ndarray:
    X = np.array(X, float, order="C")
    X -= X.mean(axis=0)
    X /= np.where((spread := X.std(axis=0)) > 0, spread, 1)
    return X


def flights(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    table = pl.read_parquet(folder / "speed/nyc_flights.parquet")
    features = table.drop("target", "label")
    X = standardised(features.to_dummies(pl.selectors.string()).to_numpy())
    return np.column_stack([X, np.ones(len(X))]), 2.0 * table["label"].to_numpy() - 1


def reviews(folder: Path) -> tuple[object, np.ndarray]:
    table = pl.read_parquet(folder / "speed/imdb.parquet")
    X = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2).fit_transform(
        table["text"].to_list()
    )
    return X, np.where(table["label"] == table["label"].max(), 1.0, -1.0)


def leukemia(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    data = np.load(folder / "speed/all_leukemia.npz")
    y = 2.0 * data["y"] - 1
    return standardised(data["X"]), y - y.mean()


def alpha_max(X: object, y: np.ndarray) -> float:
    return float(np.abs(X.T @ y).max() / len(y))


def races(folder: Path) -> Iterator[Race]:
    yield Race("nyc_flights, logistic L2", *flights(folder), "logistic", "l2", 1e-5)
    fashion = np.load(folder / "speed/fashion_mnist.npz")
    X, classes = fashion["X_train"] / 255, fashion["y_train"].astype(int)
    shirt = np.where(classes == 6, 1.0, -1.0)
    yield Race("fashion_mnist, logistic L2", X, shirt, "logistic", "l2", 1e-4)
    yield Race("fashion_mnist, hinge L2", X, shirt, "hinge", "l2", 1e-3)
    yield Race("fashion_mnist, softmax L2", X[:20_000], classes[:20_000], "softmax", "l2", 1e-3)
    X, y = reviews(folder)
    yield Race("imdb, logistic L2", X, y, "logistic", "l2", 4e-6)
    yield Race("imdb, hinge L2", X, y, "hinge", "l2", 4e-5)
    yield Race("imdb, logistic L1", X, y, "logistic", "l1", alpha_max(X, y) / 200)
    yield Race("imdb, lasso", X, y, "squared", "l1", alpha_max(X, y) / 100)
    X, y = leukemia(folder)
    yield Race("all_leukemia, lasso", X, y, "squared", "l1", alpha_max(X, y) / 100)


def report(entries: Iterable[Race], part_of_name: str = "", patience: float = 20) -> None:
    ratios = []

    def rows() -> Iterator[list[str]]:
        for race in entries:
            if part_of_name in race.name:
                seconds, others = run(race, patience)
                best, name = others[0] if others else (patience * seconds, "none reached it in")
                ratios.append(best / seconds)
                yield [
                    race.name,
                    f"{seconds * 1e3:,.1f} ms",
                    f"{name} {best * 1e3:,.1f} ms",
                    f"{ratios[-1]:.1f}x",
                ]

    print_table(["Problem", "steadfit", "Fastest peer", "Ratio"], rows())
    print(f"Geometric mean {np.exp(np.log(ratios).mean()):.1f}x, least {min(ratios):.1f}x.")


if __name__ == "__main__":
    report(races(Path(sys.argv[1])), *sys.argv[2:])
