"""RobustClassifier on raw frames: long posts beside cleanlab, and text beside numbers.

    python -m benchmarks.texts DATA_FOLDER --seeds 1

A post is one of imdb's reviews in which some words give way to those of its topic, or of a related one.
The peer's time includes its TF-IDF. 20% of the labels are flipped.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks.flipped import flipped
from benchmarks.label_noise import Outcome, Split, fit_cleanlab, fit_robust, options, test_error
from benchmarks.measure import print_table, timed

TEST_ROWS = 2500
STRENGTHS = (1, 10)


def posts(data: Path, seed: int, rows: int = 7500, n_classes: int = 20, numbers: int = 0) -> Split:
    rng, count = np.random.default_rng(seed), rows + TEST_ROWS
    truth = rng.permutation(count) % n_classes
    reviews = pl.read_parquet(data / "speed" / "imdb.parquet")["text"].sample(count, seed=seed)
    words = reviews.str.split(" ").to_frame().with_row_index("row").explode("text")
    row, known = words["row"].to_numpy(), words["text"].unique().sort()
    topics = rng.integers(len(known), size=(n_classes, 3000))
    related = truth[row] // 4 * 4 + rng.integers(4, size=len(row))
    topic = np.where(rng.random(len(row)) < 0.5, truth[row], related % n_classes)
    ranks = (topics.shape[1] ** rng.random(len(row))).astype(int)  # Zipf's law
    on_topic = pl.Series(rng.random(len(row)) < rng.beta(2, 16, count)[row])
    words = words.with_columns(text=known[topics[topic, ranks]].zip_with(on_topic, words["text"]))
    frame = words.group_by("row", maintain_order=True).agg(pl.col("text").str.join(" ")).drop("row")
    if numbers:
        vectors = 0.12 * rng.normal(size=(n_classes, numbers))[truth] + rng.normal(size=(count, numbers))
        frame = frame.hstack(pl.DataFrame(vectors))
    given = flipped(truth[:rows], "uniform", rng)
    return Split(frame[:rows], given, truth[:rows], frame[rows:], truth[rows:])


def fit_peer(split: Split, strength: float, seed: int) -> Outcome:
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
    X, _, cpu = timed(lambda: words.fit_transform(split.X["text"]))
    encoded = split._replace(X=X, X_test=words.transform(split.X_test["text"]))
    outcome = fit_cleanlab(LogisticRegression(C=strength), encoded, seed)
    return outcome._replace(cpu_seconds=outcome.cpu_seconds + cpu)


def long_posts(data: Path, seed: int, peers: bool) -> Iterator[list[str]]:
    split = posts(data, seed)
    outcomes = {"steadfit": fit_robust(split, seed)[1]}
    for strength in STRENGTHS if peers else ():
        outcomes[f"CleanLearning, logistic, C = {strength}"] = fit_peer(split, strength, seed)
    for method, outcome in outcomes.items():
        precision = average_precision_score(split.given != split.truth, outcome.suspicion)
        yield [method, f"{test_error(outcome, split):.1f}", f"{precision:.3f}", f"{outcome.cpu_seconds:.1f}"]


def beside_numbers(data: Path, seed: int) -> Iterator[list[str]]:
    for n_classes in (2, 20):
        split = posts(data, seed, n_classes=n_classes, numbers=384)
        seconds, cells = [], []
        for columns in (pl.col("text"), pl.exclude("text"), pl.all()):
            part = split._replace(X=split.X.select(columns), X_test=split.X_test.select(columns))
            seconds.append((outcome := fit_robust(part, seed)[1]).cpu_seconds)
            cells.append(f"{outcome.cpu_seconds:.1f} ({test_error(outcome, split):.1f}%)")
        yield [str(n_classes), *cells, f"{seconds[2] / sum(seconds[:2]):.2f}"]


def main() -> None:
    chosen = options(__doc__)
    for n_classes in (2, 20):  # compiling is not timed
        fit_robust(posts(chosen.data, 0, rows=400, n_classes=n_classes, numbers=384), 0)
    for seed in chosen.seeds:
        header = ["Method", "Test error, %", "Average precision", "CPU seconds"]
        print_table(header, long_posts(chosen.data, seed, not chosen.no_peers))
        header = ["Classes", "Text: CPU seconds (test error)", "384 numbers", "Both", "Over the two apart"]
        print_table(header, beside_numbers(chosen.data, seed))


if __name__ == "__main__":
    main()
