"""The public sets in which several sources label a row."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.real_noise import load_set

SHARED = "sentiment_polarity_mturk", "labelme_vgg", "cifar10n_dinov2s", "trec_weak"
WITH_FEATURES = *SHARED, "babe_llm", "agnews_weak", "chemprot_weak"
ANSWERS_ONLY = "bluebird", "rte", "dog", "web", "product", "llmjudge"


class Crowd(NamedTuple):
    """`answers` has the columns row, source and label, all as codes. `truth` is -1 where it is not known."""

    answers: pd.DataFrame
    truth: np.ndarray
    X: Any = None
    X_test: Any = None
    truth_test: Any = None


def load_crowd(data: Path, name: str) -> Crowd:
    folder = data / ("answers_only" if name in ANSWERS_ONLY else "sources")
    answers = pd.read_parquet(folder / f"{name}_answers.parquet").astype({"row": int, "label": int})
    answers["source"] = pd.factorize(answers.pop("annotator"), sort=True)[0]
    if name in ANSWERS_ONLY:
        known, truth = pd.read_parquet(folder / f"{name}_truth.parquet"), np.full(answers.row.max() + 1, -1)
        truth[known.row] = known.true_label
        return Crowd(answers, truth)
    if name in SHARED:
        split = load_set(data, name)
        return Crowd(
            answers[answers.row < len(split.truth)], split.truth, split.X, split.X_test, split.truth_test
        )
    frame = pd.read_parquet(folder / f"{name}.parquet")
    train, test = frame[frame.split == "train"], frame[frame.split == "test"]
    answers["row"] = train.index.get_indexer(answers.row)
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
    X = words.fit_transform(train.text)
    return Crowd(
        answers, train.true_label.to_numpy(), X, words.transform(test.text), test.true_label.to_numpy()
    )
