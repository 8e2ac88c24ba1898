"""RobustMultilabelClassifier beside logistic regression and cleanlab, on tags that are missing or false.

    python -m benchmarks.wrong_tags DATA_FOLDER

The peers are a tuned logistic regression for each tag, alone and without the rows that cleanlab flags.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, log_loss
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier

from benchmarks.label_noise import encoded, options
from benchmarks.measure import print_table, timed
from steadfit import RobustMultilabelClassifier

SETS = "yeast", "enron", "goemotions"
ROWS, FEWEST_ROWS = 8000, 20


class Case(NamedTuple):
    X: pd.DataFrame
    given: np.ndarray
    truth: np.ndarray
    X_test: pd.DataFrame
    truth_test: np.ndarray


def noisy(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """30% of the tags go missing, and a tenth as many false ones come."""
    luck = rng.random(truth.shape)
    return np.where(truth, luck > 0.3, luck < 0.03 * truth.sum() / (~truth).sum())


def cases(data: Path, seed: int) -> Iterator[tuple[str, str, Case]]:
    for name in (*SETS, "medical_relations"):
        frame = pd.read_parquet(data / "multilabel" / f"{name}.parquet").sample(frac=1, random_state=seed)
        is_test = frame.split == "test" if name in SETS else np.arange(len(frame)) % 10 < 3
        train, test = frame[(frame.split == "train") & ~is_test][:ROWS], frame[is_test]
        tags = (counts := train.labels.explode().value_counts()).index[counts >= FEWEST_ROWS]
        given, truth, truth_test = (
            np.array([np.isin(tags, own) for own in column])
            for column in (
                train.labels,
                train.get("true_labels", train.labels),
                test.get("true_labels", test.labels),
            )
        )
        X, X_test = (
            own.drop(columns=["labels", "true_labels", "split"], errors="ignore") for own in (train, test)
        )
        case = Case(X, given, truth, X_test, truth_test)
        yield name, "Clean" if name in SETS else "Noisy", case
        if name in SETS:
            yield name, "Noisy", case._replace(given=noisy(truth, np.random.default_rng(seed)))


def scores(case: Case, predicted: np.ndarray, suspicion: np.ndarray, flags: np.ndarray, cpu: float) -> dict:
    wrong = (case.given != case.truth).any(axis=1)
    found = {"micro F1": f1_score(case.truth_test, predicted, average="micro"), "CPU seconds": cpu}
    if wrong.any():
        return found | {"average precision": average_precision_score(wrong, suspicion)}
    return found | {"rows flagged, %": 100 * flags.mean()}


def ours(case: Case, seed: int) -> dict[str, float]:
    model, _, cpu = timed(lambda: RobustMultilabelClassifier(random_state=seed).fit(case.X, case.given))
    errors = model.error_proba_
    found = scores(case, model.predict(case.X_test), errors, errors > 0.5, cpu)
    low, high = model.noise_interval_
    return found | {
        "the noise rate's interval holds, %": 100
        * (low <= (case.given != case.truth).any(axis=1).mean() <= high)
    }


def peers(case: Case) -> Iterator[tuple[str, dict[str, float]]]:
    from cleanlab.multilabel_classification import filter, rank

    X, X_test = encoded(case.X, case.X_test)

    def held_out(strength: float) -> tuple:
        model = OneVsRestClassifier(LogisticRegression(C=strength, solver="liblinear", intercept_scaling=10))
        return model, *timed(
            lambda: cross_val_predict(model, X, case.given, cv=KFold(5), method="predict_proba")
        )

    tried = map(held_out, [0.01, 0.1] if isinstance(X, np.ndarray) else [1, 3, 10])
    model, chances, _, cpu = min(tried, key=lambda own: log_loss(case.given.ravel(), own[1].ravel()))
    misfit = np.abs(case.given - chances)
    predicted = model.fit(X, case.given).predict(X_test)
    yield "logistic", scores(case, predicted, misfit.sum(axis=1), misfit.max(axis=1) > 0.5, cpu)
    lists = [np.flatnonzero(row).tolist() for row in case.given]
    flags, _, more = timed(lambda: filter.find_label_issues(lists, chances, n_jobs=1))
    predicted = model.fit(X[~flags], case.given[~flags]).predict(X_test)
    yield (
        "cleanlab",
        scores(case, predicted, -rank.get_label_quality_scores(lists, chances), flags, cpu + more),
    )


def many_tags(n_rows: int, n_tags: int = 1000) -> list[object]:
    """Made-up texts: each of a row's tags brings some of its own words."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(10, 10 + n_tags)
    truth = rng.random((n_rows + 2000, n_tags)) < 3 * shares / shares.sum()
    texts = [
        " ".join(
            rng.permutation(
                [
                    *(f"t{tag}w{rng.integers(6)}" for tag in np.flatnonzero(row).repeat(3)),
                    *map(str, rng.zipf(1.3, 20)),
                ]
            )
        )
        for row in truth
    ]
    X, given = pd.DataFrame({"text": texts}), noisy(truth[:n_rows], rng)
    model, seconds, _ = timed(lambda: RobustMultilabelClassifier(random_state=0).fit(X[:n_rows], given))
    return [
        f"{n_rows:,}",
        f"{seconds:.1f}",
        f"{model.score(X[n_rows:], truth[n_rows:]):.3f}",
        f"{model.tags_['missed'].median():.0%}",
    ]


def main() -> None:
    chosen, results = options(__doc__), defaultdict(lambda: defaultdict(list))
    RobustMultilabelClassifier().fit(X := np.random.default_rng(0).normal(size=(200, 3)), X > 0)  # compiles
    for seed in chosen.seeds:
        for name, kind, case in cases(chosen.data, seed):
            for method, found in [("steadfit", ours(case, seed)), *(() if chosen.no_peers else peers(case))]:
                for measure, value in found.items():
                    results[f"{kind}: {measure}", method][name].append(value)
    rows = []
    for key in sorted(results, key=lambda key: key[0].lower()):
        means = [np.mean(results[key][name]) for name in SETS]
        real = [f"{np.mean(own):.3g}" if (own := results[key]["medical_relations"]) else ""]
        rows.append([*key, *(f"{value:.3g}" for value in (np.mean(means), *means)), *real])
    print_table(["Measure", "Method", "Mean", *SETS, "medical (real errors)"], rows)
    print_table(
        ["Texts with 1,000 tags", "Seconds", "Micro F1", "Missed (30%)"], map(many_tags, (2000, 20_000))
    )


if __name__ == "__main__":
    main()
