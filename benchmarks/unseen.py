"""Races on problems that are drawn at random, so that no rule can have been set for them.

python -m benchmarks.unseen DATA_FOLDER SEED [COUNT]
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.peers import Race
from benchmarks.races import alpha_max, leukemia, report, standardised
from benchmarks.workloads import correlated, table

Data = tuple[str, object, np.ndarray]  # a name, X and classes from 0
TABLES = ["banana", "german", "letter", "satimage", "segment", "splice", "kr_vs_kp", "magic"]
TEXTS = ["real_noise/trec_weak", "real_noise/sentiment_polarity_mturk", "real_noise/hausa_news", "speed/imdb"]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> int:
    return int(low * (high / low) ** rng.random())


def small_table(folder: Path, rng: np.random.Generator) -> Data:
    X, y = table(folder, name := rng.choice(TABLES))
    return name, X, np.unique(y, return_inverse=True)[1]


def text(folder: Path, rng: np.random.Generator) -> Data:
    frame = pl.read_parquet(folder / f"{(name := rng.choice(TEXTS))}.parquet").head(12_000)
    X = TfidfVectorizer(ngram_range=(1, rng.integers(1, 3)), min_df=2).fit_transform(frame["text"].to_list())
    return name.split("/")[1], X, np.unique(frame["label"], return_inverse=True)[1]


def images(folder: Path, rng: np.random.Generator) -> Data:
    arrays, rows = np.load(folder / "speed/fashion_mnist.npz"), log_uniform(rng, 300, 10_000)
    return "fashion_mnist", arrays["X_test"][:rows] / 255, arrays["y_test"][:rows].astype(int)


def one_hot(folder: Path, rng: np.random.Generator) -> Data:
    frame = pl.read_parquet(folder / "speed/nyc_flights.parquet").sample(log_uniform(rng, 3e3, 2e5), seed=0)
    codes = frame.drop("target", "label").select(pl.all().rank("dense") * 40 // pl.all().n_unique())
    return (
        "one-hot flights",
        sparse.csr_matrix(codes.to_dummies().to_numpy(), dtype=float),
        frame["label"].to_numpy(),
    )


def clusters(_: Path, rng: np.random.Generator) -> Data:
    rows, columns = log_uniform(rng, 100, 2e5), log_uniform(rng, 10, 300)
    options = {"n_informative": columns // 2, "n_classes": rng.integers(3, 7), "random_state": 0}
    X, classes = make_classification(rows, columns, **options)
    return "clusters", standardised(X), classes


def wide(_: Path, rng: np.random.Generator) -> Data:
    X, signal = correlated(log_uniform(rng, 100, 3000), log_uniform(rng, 500, 8000), int(rng.integers(1, 99)))
    return "correlated", X, (signal > 0) * 1


def narrow(_: Path, rng: np.random.Generator) -> Data:
    X, signal = correlated(log_uniform(rng, 2000, 2e5), log_uniform(rng, 3, 30), int(rng.integers(1, 99)))
    return "narrow", X, (signal > 0) * 1


def genes(folder: Path, rng: np.random.Generator) -> Data:
    X, y = leukemia(folder)
    rows, columns = rng.permutation(len(y))[: log_uniform(rng, 30, 128)], log_uniform(rng, 1000, 12_000)
    return "all_leukemia", standardised(X[rows, :columns]), (y[rows] > 0) * 1


def drawn(folder: Path, seed: int, count: int) -> Iterator[Race]:
    """The strengths span four orders under L2, and two and a half under L1."""
    sources = [small_table, text, images, one_hot, clusters, wide, narrow, genes]
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        name, X, classes = sources[number % len(sources)](folder, rng)
        kinds = ["logistic l2", "logistic l1", "hinge l2", "squared l1", "squared l2"]
        loss, penalty = rng.choice(kinds + 2 * ["softmax l2"] * bool(classes.max() > 1)).split()
        y = classes if loss == "softmax" else np.where(classes % 2, 1.0, -1.0)
        # The fastest peers for the hinge and for L1 logistic regression have no free intercept.
        intercept = bool(rng.random() < 0.5 and loss != "hinge" and (loss, penalty) != ("logistic", "l1"))
        alpha = 10 ** rng.uniform(-6, -2) if penalty == "l2" else alpha_max(X, y) / log_uniform(rng, 5, 1500)
        title = f"{name} {X.shape[0]:,} x {X.shape[1]:,}, {loss} {penalty.upper()} {alpha:.0e}"
        yield Race(title + ", intercept" * intercept, X, y, loss, penalty, alpha, intercept)


if __name__ == "__main__":
    report(drawn(Path(sys.argv[1]), int(sys.argv[2]), int((sys.argv[3:] or [30])[0])), patience=10)
