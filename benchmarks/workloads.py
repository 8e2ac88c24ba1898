"""Races on other data, shapes, layouts and strengths than those of `benchmarks.races`.

python -m benchmarks.workloads DATA_FOLDER [PART_OF_A_NAME]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.peers import Race
from benchmarks.races import alpha_max, leukemia, report, standardised


def table(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    frame = pl.read_parquet(folder / f"tabular/{name}.parquet")
    X = frame.drop("label").to_dummies(pl.selectors.string()).to_numpy()
    classes = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    return standardised(X), classes if classes.max() > 1 else 2.0 * classes - 1


def correlated(n: int, d: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring columns correlate at 0.9, and a fifth of them make the noisy signal."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    for j in range(1, d):
        X[:, j] = 0.9 * X[:, j - 1] + 0.19**0.5 * X[:, j]
    signal = X @ (rng.standard_normal(d) * (np.arange(d) % 5 == 0))
    return X, 3 * signal / signal.std() + rng.logistic(size=n)


def news(folder: Path) -> tuple[object, np.ndarray]:
    frame = pl.read_parquet(folder / "real_noise/noisyag_news_med.parquet")
    X = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2).fit_transform(
        frame["text"].to_list()
    )
    return X, np.unique(frame["true_label"].to_numpy(), return_inverse=True)[1]


def workloads(folder: Path) -> Iterator[Race]:
    X, signal = correlated(100_000, 100)
    y, weights = np.sign(signal), np.random.default_rng(0).uniform(0.1, 3, len(X))
    for alpha in (1e-2, 1e-4, 1e-6):
        yield Race(f"correlated 100,000 x 100, logistic L2 {alpha:g}", X, y, "logistic", "l2", alpha, True)
    yield Race("the same, no intercept", X, y, "logistic", "l2", 1e-6)
    yield Race("the same, float32", X.astype(np.float32), y, "logistic", "l2", 1e-6, True)
    yield Race("the same, Fortran order", np.asfortranarray(X), y, "logistic", "l2", 1e-6, True)
    yield Race("the same, weights", X, y, "logistic", "l2", 1e-6, True, weights)
    yield Race("correlated, logistic L1", X, y, "logistic", "l1", alpha_max(X, y) / 100)
    yield Race("correlated, hinge L2", X, y, "hinge", "l2", 1e-3)
    yield Race("correlated, ridge", X, signal, "squared", "l2", 1e-3, True)
    yield Race("correlated, lasso", X, signal, "squared", "l1", alpha_max(X, signal) / 100, True)
    X, signal = correlated(3000, 1000)
    yield Race("correlated 3,000 x 1,000, logistic L2", X, np.sign(signal), "logistic", "l2", 1e-3, True)
    X, signal = correlated(500, 5000)
    yield Race("correlated 500 x 5,000, lasso", X, signal, "squared", "l1", alpha_max(X, signal) / 30, True)
    X, y = leukemia(folder)
    yield Race("all_leukemia, logistic L2", X, np.sign(y), "logistic", "l2", 1e-2, True)
    for name in ("wdbc", "spambase", "kr_vs_kp", "magic"):
        yield Race(f"{name}, logistic L2", *table(folder, name), "logistic", "l2", 1e-4, True)
    yield Race("spambase, logistic L1", *table(folder, "spambase"), "logistic", "l1", 1e-3)
    yield Race("spambase, hinge L2", *table(folder, "spambase"), "hinge", "l2", 1e-3)
    for name in ("vehicle", "splice", "letter"):
        yield Race(f"{name}, softmax L2", *table(folder, name), "softmax", "l2", 1e-4, True)
    X, signal = correlated(100, 5)
    yield Race("tiny 100 x 5, logistic L2", X, np.sign(signal), "logistic", "l2", 1e-2, True)
    X, classes = news(folder)
    for alpha in (1e-4, 1e-6):
        yield Race(f"news text, softmax L2 {alpha:g}", X, classes, "softmax", "l2", alpha, True)
    yield Race("news text, logistic L2", X, np.sign(classes - 1.5), "logistic", "l2", 1e-5, True)
    for alpha in (1e-4, 1e-5):
        yield Race(f"news text, logistic L1 {alpha:g}", X, np.sign(classes - 1.5), "logistic", "l1", alpha)
    images = np.load(folder / "real_noise/cifar10n_dinov2s.npz")
    yield Race(
        "image embeddings, softmax L2",
        standardised(images["X_test"]),
        images["y_test"].astype(int),
        "softmax",
        "l2",
        1e-3,
        True,
    )


if __name__ == "__main__":
    report(workloads(Path(sys.argv[1])), *sys.argv[2:])
