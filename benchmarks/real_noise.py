"""RobustClassifier beside cleanlab, on labels from people and rules, without and with 200 verified rows.

    python -m benchmarks.real_noise DATA_FOLDER

The peers are tuned logistic regression, alone and in CleanLearning, with the verified labels written in.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

from benchmarks.label_noise import (
    Outcome,
    Split,
    fit_cleanlab,
    fit_plain,
    fit_robust,
    options,
    rate_error,
    test_error,
)
from benchmarks.measure import print_table

EMBEDDINGS = {"cifar10n_dinov2s": "y_train_worse", "labelme_vgg": "y_train_random1"}
SETS = (*EMBEDDINGS, "noisyag_news_med", "sentiment_polarity_mturk", "hausa_news", "trec_weak")
VERIFIED = 200


def load_set(data: Path, name: str, most_rows: int = 10_000) -> Split:
    if name in EMBEDDINGS:
        arrays = np.load(data / "real_noise" / f"{name}.npz")
        X, given, truth = (arrays[key][:most_rows] for key in ("X_train", EMBEDDINGS[name], "y_train_clean"))
        scaler = StandardScaler().fit(X.astype(float))
        X, X_test = scaler.transform(X.astype(float)), scaler.transform(arrays["X_test"].astype(float))
        return Split(X, given.astype(int), truth.astype(int), X_test, arrays["y_test"].astype(int))
    frame = pd.read_parquet(data / "real_noise" / f"{name}.parquet")
    train = frame[frame.split == "train"]
    test = frame[frame.split == "test"]
    classes = np.unique(frame.true_label)
    given, truth, truth_test = (
        np.searchsorted(classes, labels.to_numpy())
        for labels in (train.get("label_random1", train.label), train.true_label, test.true_label)
    )
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2)
    return Split(words.fit_transform(train.text), given, truth, words.transform(test.text), truth_test)


def tuned_strength(split: Split) -> float:
    strengths = [0.001, 0.01, 0.1, 1] if isinstance(split.X, np.ndarray) else [0.3, 1, 3, 10, 30]
    search = GridSearchCV(
        LogisticRegression(max_iter=300), {"C": strengths}, cv=3, scoring="neg_log_loss", refit=False
    )
    return search.fit(split.X, split.given).best_params_["C"]


def run_all(split: Split, checked: np.ndarray, seed: int, strength: float | None) -> dict[str, Outcome]:
    verified = dict(zip(checked.tolist(), split.truth[checked].tolist(), strict=True))
    outcomes = {"steadfit": fit_robust(split, seed, verified)[1]}
    if strength:
        mended = split._replace(given=split.given.copy())
        mended.given[checked] = split.truth[checked]
        known = np.sum(split.given != mended.given) / len(split.given)
        for name, outcome in (
            ("logistic", fit_plain(LogisticRegression(C=strength, max_iter=300), mended)),
            ("CleanLearning", fit_cleanlab(LogisticRegression(C=strength, max_iter=300), mended, seed)),
        ):
            outcomes[name] = outcome._replace(noise_rate=outcome.noise_rate + known)
    return outcomes


def measures(outcome: Outcome, split: Split, checked: np.ndarray) -> dict[str, float]:
    wrong = split.given != split.truth
    if not len(checked):
        return {
            "Test error, %": test_error(outcome, split),
            "Average precision": average_precision_score(wrong, outcome.suspicion),
            "CPU seconds": outcome.cpu_seconds,
        }
    return {
        "Verified: test error, %": test_error(outcome, split),
        "Verified: error of the noise rate, points": rate_error(outcome, split),
        "Verified: F1 of the flags": f1_score(np.delete(wrong, checked), np.delete(outcome.flags, checked)),
    }


def main() -> None:
    chosen = options(__doc__)
    results = defaultdict(lambda: defaultdict(list))
    for name in SETS:
        split = load_set(chosen.data, name)
        strength = None if chosen.no_peers else tuned_strength(split)
        for seed in chosen.seeds:
            drawn = np.random.default_rng(seed).permutation(len(split.given))
            for checked in (drawn[:0], drawn[:VERIFIED]):
                for method, outcome in run_all(split, checked, seed, strength).items():
                    for measure, value in measures(outcome, split, checked).items():
                        results[measure, method][name].append(value)
    order = list(dict.fromkeys(measure for measure, _ in results))
    rows = []
    for key in sorted(results, key=lambda key: order.index(key[0])):
        means = [np.mean(values) for values in results[key].values()]
        rows.append([*key, *(f"{value:.3g}" for value in (np.mean(means), *means))])
    print_table(["Measure", "Method", "Mean", *(name.split("_")[0] for name in SETS)], rows)


if __name__ == "__main__":
    main()
