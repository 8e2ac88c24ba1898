"""RobustRegressor beside boosting and cleanlab, on numbers with slips, swaps and real errors.

    python -m benchmarks.wrong_numbers DATA_FOLDER

Plain peers rank rows by their out-of-fold residual. On text, tuned ridge regression stands in for boosting.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV
from sklearn.metrics import average_precision_score, r2_score
from sklearn.model_selection import KFold, cross_val_predict

from benchmarks.label_noise import encoded, options
from benchmarks.measure import print_table, timed
from steadfit import Annotations, RobustRegressor

MADE = "california_housing", "nyc_flights"
REAL = "airquality_co", "qpcr_telomere", "politeness_wiki"
ROWS, STRENGTHS = 5000, (0.1, 0.3, 1, 3, 10, 30)


class Case(NamedTuple):
    kind: str
    X: pd.DataFrame
    given: np.ndarray
    wrong: np.ndarray
    X_test: pd.DataFrame
    truth_test: np.ndarray


def with_slips(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    nines = 10 ** np.ceil(np.log10(np.abs(y).max())) - 1
    slips = np.choose(rng.integers(4, size=len(y)), [y * 10, y / 10, 0 * y, 0 * y + nines])
    return np.where(rng.random(len(y)) < 0.05, slips, y)


def with_swaps(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(len(y)) < 0.15, rng.permutation(y), y)


def cases(data: Path, seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)
    for name in MADE:
        frame = pd.read_parquet(data / "speed" / f"{name}.parquet").sample(4 * ROWS, random_state=seed)
        X, y = frame.drop(columns=["target", "label"], errors="ignore"), frame.target.to_numpy()
        truth = y[:ROWS]
        for kind, given in (
            ("Clean", truth),
            ("Slips", with_slips(truth, rng)),
            ("Swaps", with_swaps(truth, rng)),
        ):
            yield Case(kind, X[:ROWS], given, given != truth, X[ROWS:], y[ROWS:])
    for name in REAL:
        frame = pd.read_parquet(data / "regression" / f"{name}.parquet").sample(frac=1, random_state=seed)
        X, cut = frame.drop(columns=["target", "true_target", "is_error"]), int(0.7 * len(frame))
        given, wrong, truth = (frame[column].to_numpy() for column in ("target", "is_error", "true_target"))
        yield Case("Real", X[:cut], given[:cut], wrong[:cut], X[cut:], truth[cut:])


def ours(case: Case, seed: int) -> dict[str, float]:
    model, _, cpu = timed(lambda: RobustRegressor(random_state=seed).fit(case.X, case.given))
    (low, high), (least, most) = model.predict_interval(case.X_test).T, model.noise_interval_
    return scores(case, model.predict(case.X_test), model.error_proba_, cpu) | {
        "Flagged, %": 100 * np.mean(model.error_proba_ > 0.5),
        "90% intervals hold the truth, %": 100
        * np.mean((low <= case.truth_test) & (case.truth_test <= high)),
        "The noise rate's interval holds, %": 100 * (least <= case.wrong.mean() <= most),
    }


def peers(case: Case, seed: int) -> Iterator[tuple[str, dict[str, float]]]:
    from cleanlab.regression.learn import CleanLearning

    X, X_test = encoded(case.X, case.X_test)
    if is_text := not isinstance(X, np.ndarray):
        X, X_test = X.toarray(), X_test.toarray()
    for loss in ("squared", "absolute"):
        model = (
            RidgeCV(STRENGTHS)
            if is_text
            else HistGradientBoostingRegressor(loss=f"{loss}_error", random_state=seed)
        )
        held_out, _, cpu = timed(lambda: cross_val_predict(model, X, case.given, cv=KFold(5)))  # noqa: B023
        predicted = model.fit(X, case.given).predict(X_test)
        yield f"{loss} loss", scores(case, predicted, np.abs(held_out - case.given), cpu)
    model = CleanLearning(
        RidgeCV(STRENGTHS) if is_text else HistGradientBoostingRegressor(random_state=seed), seed=seed
    )
    with warnings.catch_warnings(action="ignore"):
        cpu = timed(lambda: model.fit(X, case.given)).cpu_seconds
    issues = model.get_label_issues()
    found = scores(case, model.predict(X_test), -issues.label_quality.to_numpy(), cpu)
    yield "CleanLearning", found | {"Flagged, %": 100 * issues.is_label_issue.mean()}


def scores(case: Case, predicted: np.ndarray, suspicion: np.ndarray, cpu: float) -> dict[str, float]:
    found = {"R²": r2_score(case.truth_test, predicted), "CPU seconds": cpu}
    return found | (
        {"Average precision": average_precision_score(case.wrong, suspicion)} if case.wrong.any() else {}
    )


def raters(data: Path) -> list[list[str]]:
    """Film ratings that 135 people guessed from the review."""
    frame, said = (
        pd.read_parquet(data / "regression" / f"movie_reviews{end}.parquet") for end in ("", "_answers")
    )
    train, test = (frame[frame.split == split] for split in ("train", "test"))
    means = said.groupby("row").label.mean().to_numpy()
    model = RobustRegressor(random_state=0).fit(
        train[["text"]], Annotations(said.row, said.annotator, said.label)
    )
    X, X_test = encoded(train[["text"]], test[["text"]])
    found = {
        "steadfit": (model.labels_, model.predict(test[["text"]])),
        "The mean, then ridge": (means, RidgeCV(STRENGTHS).fit(X, means).predict(X_test)),
    }
    return [
        [name, f"{r2_score(train.true_target, labels):.3f}", f"{r2_score(test.true_target, predicted):.3f}"]
        for name, (labels, predicted) in found.items()
    ]


def main() -> None:
    chosen, results = options(__doc__), defaultdict(lambda: defaultdict(list))
    RobustRegressor().fit(np.arange(200.0)[:, None], np.arange(200.0))  # compiles
    for seed in chosen.seeds:
        for case in cases(chosen.data, seed):
            for method, found in [
                ("steadfit", ours(case, seed)),
                *(() if chosen.no_peers else peers(case, seed)),
            ]:
                for measure, value in found.items():
                    results[measure, method][case.kind].append(value)
    kinds, order = ("Clean", "Slips", "Swaps", "Real"), [measure for measure, _ in results]
    rows = [
        [*key, *(f"{np.mean(results[key][kind]):.3g}" if results[key][kind] else "" for kind in kinds)]
        for key in sorted(results, key=lambda key: order.index(key[0]))
    ]
    print_table(["Measure", "Method", *kinds], rows)
    print_table(["Several raters", "R² of the combined scores", "R² on new reviews"], raters(chosen.data))


if __name__ == "__main__":
    main()
