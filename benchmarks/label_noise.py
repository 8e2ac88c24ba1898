"""What the two benchmarks of noisy labels share: the measures, the peers' findings and the options."""

import argparse
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.measure import timed
from steadfit import RobustClassifier
from steadfit.noise import Estimate


class Split(NamedTuple):
    X: Any
    given: np.ndarray
    truth: np.ndarray
    X_test: Any
    truth_test: np.ndarray


class Outcome(NamedTuple):
    """`suspicion` ranks the training rows, and `flags` marks those that the method calls wrong."""

    probabilities: np.ndarray
    suspicion: np.ndarray
    flags: np.ndarray
    noise_rate: float
    cpu_seconds: float


def options(description: str, needs_data: bool = True) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if needs_data:
        parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--no-peers", action="store_true", help="the peers take most of the time")
    chosen = parser.parse_args()
    chosen.seeds = range(chosen.first_seed, chosen.first_seed + chosen.seeds)
    return chosen


def holds_on(stated: Estimate, found: float, n_rows: int) -> bool:
    """Whether the 90% interval, widened by the error of a share `found` on so many test rows, has it."""
    reach = stated.value - stated.low if found < stated.value else stated.high - stated.value
    return abs(found - stated.value) <= np.hypot(reach, 1.645 * np.sqrt(found * (1 - found) / n_rows))


def fit_robust(split: Split, seed: int, verified: dict | None = None) -> tuple[RobustClassifier, Outcome]:
    model, _, cpu = timed(
        lambda: RobustClassifier(random_state=seed).fit(split.X, split.given, verified=verified)
    )
    errors = model.error_proba_
    return model, Outcome(model.predict_proba(split.X_test), errors, errors > 0.5, model.noise_rate_, cpu)


def fit_plain(model: Any, split: Split) -> Outcome:
    """The model as it is. It flags the rows whose out-of-fold prediction differs from their label."""
    cpu = timed(lambda: model.fit(split.X, split.given)).cpu_seconds
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    held_out = cross_val_predict(model, split.X, split.given, cv=folds, method="predict_proba")
    flags = held_out.argmax(axis=1) != split.given
    suspicion = -held_out[np.arange(len(held_out)), split.given]
    return Outcome(model.predict_proba(split.X_test), suspicion, flags, flags.mean(), cpu)


def fit_cleanlab(model: Any, split: Split, seed: int) -> Outcome:
    from cleanlab.classification import CleanLearning

    cleaner = CleanLearning(model, seed=seed, find_label_issues_kwargs={"n_jobs": 1})
    with warnings.catch_warnings(action="ignore"):
        cpu = timed(lambda: cleaner.fit(split.X, split.given)).cpu_seconds
    issues = cleaner.get_label_issues()
    flags = issues["is_label_issue"].to_numpy()
    return Outcome(
        cleaner.predict_proba(split.X_test), -issues["label_quality"].to_numpy(), flags, flags.mean(), cpu
    )


def test_error(outcome: Outcome, split: Split) -> float:
    return 100 * np.mean(outcome.probabilities.argmax(axis=1) != split.truth_test)


def rate_error(outcome: Outcome, split: Split) -> float:
    return 100 * abs(outcome.noise_rate - np.mean(split.given != split.truth))


def encoded(train: pd.DataFrame, test: pd.DataFrame) -> tuple:
    """For the peers: sublinear TF-IDF of words and word pairs, or standardised one-hot columns."""
    if "text" in train:
        words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
        texts = [own.agg(" ".join, axis=1) for own in (train, test)]
        return words.fit_transform(texts[0]), words.transform(texts[1])
    both = pd.get_dummies(pd.concat([train, test]), dtype=float)
    known = both[: len(train)]
    both = ((both - known.mean()) / (known.std() + 1e-9)).fillna(0).to_numpy()
    return both[: len(train)], both[len(train) :]
