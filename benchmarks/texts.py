"""RobustClassifier on long posts beside cleanlab, and on text beside numbers.

    python -m benchmarks.texts DATA_FOLDER --seeds 1

A post is one of imdb's reviews in which some words give way to those of its topic, or of a related one.
The peer's time includes its TF-IDF. 20% of the labels are flipped.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import scale

from benchmarks.flipped import flipped
from benchmarks.label_noise import Outcome, Split, fit_cleanlab, fit_robust, options, test_error
from benchmarks.measure import print_table, timed
from benchmarks.real_noise import EMBEDDINGS, SETS, load_set
from steadfit import RobustClassifier

TEST_ROWS, NUMBERS = 2500, 384


def posts(data: Path, seed: int, rows: int = 7500, n_classes: int = 20) -> Split:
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
    given = flipped(truth[:rows], "uniform", rng)
    return Split(frame[:rows], given, truth[:rows], frame[rows:], truth[rows:])


def fit_peer(split: Split, seed: int) -> Outcome:
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
    X, _, cpu = timed(lambda: words.fit_transform(split.X["text"]))
    encoded = split._replace(X=X, X_test=words.transform(split.X_test["text"]))
    outcome = fit_cleanlab(LogisticRegression(), encoded, seed)
    return outcome._replace(cpu_seconds=outcome.cpu_seconds + cpu)


def long_posts(data: Path, seed: int, peers: bool) -> Iterator[list[str]]:
    split = posts(data, seed)
    outcomes = {"steadfit": fit_robust(split, seed)[1]}
    if peers:
        outcomes["CleanLearning, logistic"] = fit_peer(split, seed)
    for method, outcome in outcomes.items():
        precision = average_precision_score(split.given != split.truth, outcome.suspicion)
        yield [method, f"{test_error(outcome, split):.1f}", f"{precision:.3f}", f"{outcome.cpu_seconds:.1f}"]


def beside_numbers(data: Path, name: str, seed: int) -> Iterator[list[str]]:
    """The numbers are correlated mixtures of the words, with a hint of the truth."""
    rng, split = np.random.default_rng(seed), load_set(data, name)
    words, truth = split.X, split.truth
    numbers = words @ rng.normal(size=(words.shape[1], NUMBERS))
    numbers += 0.08 * rng.normal(size=(truth.max() + 1, NUMBERS))[truth]
    numbers = scale(numbers / np.sqrt(1 + np.arange(NUMBERS)) @ rng.normal(size=(NUMBERS, NUMBERS)))
    text = pl.read_parquet(data / "real_noise" / f"{name}.parquet").filter(split="train").select("text")
    for form, inputs in {
        "frame": (text, pl.DataFrame(numbers), text.hstack(pl.DataFrame(numbers))),
        "sparse matrix": (words, numbers, sp.hstack([words, numbers], format="csr")),
    }.items():
        model = RobustClassifier(random_state=seed)
        seconds = [timed(partial(model.fit, X, split.given)).cpu_seconds for X in inputs]
        ratio = seconds[2] / sum(seconds[:2])
        yield [name.split("_")[0], form, *(f"{value:.2f}" for value in (*seconds, ratio))]


def main() -> None:
    chosen = options(__doc__)
    fit_robust(posts(chosen.data, 0, rows=400), 0)  # compiling is not timed
    for name in ("hausa_news", "sentiment_polarity_mturk"):
        list(beside_numbers(chosen.data, name, 0))
    for seed in chosen.seeds:
        header = ["Method", "Test error, %", "Average precision", "CPU seconds"]
        print_table(header, long_posts(chosen.data, seed, not chosen.no_peers))
        header = ["Data", "As a", "Text, CPU seconds", f"{NUMBERS} numbers", "Both", "Over the two apart"]
        names = (name for name in SETS if name not in EMBEDDINGS)
        print_table(header, (row for name in names for row in beside_numbers(chosen.data, name, seed)))


if __name__ == "__main__":
    main()
