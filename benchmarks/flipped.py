"""RobustClassifier beside cleanlab and plain models, on tables whose labels are flipped at random.

    python -m benchmarks.flipped DATA_FOLDER

60% of each table trains (3,000 rows at most), one-hot and standardised; the rest tests, with true labels.
"Uniform" flips 20% of labels to another class. "Pair" flips 30% to the next, or 10% and 35% for two classes.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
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
from steadfit.noise import flip_labels, pair_noise

NOISES = ("none", "uniform", "pair")
PEERS = {
    "logistic": lambda seed: LogisticRegression(max_iter=1000),
    "boosting": lambda seed: HistGradientBoostingClassifier(random_state=seed),
    "stopped boosting": lambda seed: HistGradientBoostingClassifier(early_stopping=True, random_state=seed),
}


def flipped(truth: np.ndarray, noise: str, rng: np.random.Generator) -> np.ndarray:
    n_classes = truth.max() + 1
    pair = np.array([[0.9, 0.1], [0.35, 0.65]]) if n_classes == 2 else pair_noise(n_classes, 0.3)
    return flip_labels(truth, {"none": 0.0, "uniform": 0.2, "pair": pair}[noise], rng=rng)


def table_names(data: Path) -> list[str]:
    return sorted({path.stem for path in (data / "tabular").glob("*.parquet")} - {"letter"})


def load_table(data: Path, name: str, noise: str, seed: int, most_rows: int = 3000) -> Split:
    frame, rng = pd.read_parquet(data / "tabular" / f"{name}.parquet"), np.random.default_rng(seed)
    truth = np.unique(frame.pop("label"), return_inverse=True)[1]
    train, test = np.split(rng.permutation(len(truth)), [min(most_rows, int(0.6 * len(truth)))])
    numbers = pd.get_dummies(frame).astype(float)
    X = numbers.fillna(numbers.iloc[train].median()).to_numpy()
    X = StandardScaler().fit(X[train]).transform(X)
    return Split(X[train], flipped(truth[train], noise, rng), truth[train], X[test], truth[test])


def calibration_error(outcome: Outcome, split: Split) -> float:
    """Of the top label, in ten bins of equal mass."""
    confidence = outcome.probabilities.max(axis=1)
    gaps = confidence - (outcome.probabilities.argmax(axis=1) == split.truth_test)
    return 100 * sum(abs(part.sum()) for part in np.array_split(gaps[np.argsort(confidence)], 10)) / len(gaps)


def measures(outcome: Outcome, split: Split, noise: str) -> dict[str, float]:
    found = {f"Test error, %, {noise}": test_error(outcome, split), "CPU seconds a fit": outcome.cpu_seconds}
    if noise == "none":
        return found | {"Rows flagged, %, none": 100 * outcome.flags.mean()}
    return found | {
        f"Error of the noise rate, points, {noise}": rate_error(outcome, split),
        f"Average precision, {noise}": average_precision_score(split.given != split.truth, outcome.suspicion),
        f"Calibration error, points, {noise}": calibration_error(outcome, split),
    }


def run_all(split: Split, noise: str, seed: int, peers: bool) -> dict[str, dict[str, float]]:
    """Each method's measures. The last is how far it misjudges its true accuracy on noisy test labels."""
    model, outcome = fit_robust(split, seed)
    outcomes = {"steadfit": outcome}
    for name, make in PEERS.items() if peers else ():
        outcomes[name] = fit_plain(make(seed), split)
        outcomes[f"CleanLearning, {name}"] = fit_cleanlab(make(seed), split, seed)
    noisy_test = flipped(split.truth_test, noise, np.random.default_rng([seed, 1]))
    found = {}
    for name, outcome in outcomes.items():
        claimed = np.mean(outcome.probabilities.argmax(axis=1) == noisy_test)
        if name == "steadfit":
            claimed = model.evaluate(split.X_test, noisy_test).accuracy.value
        miss = abs(100 * (1 - claimed) - test_error(outcome, split))
        found[name] = measures(outcome, split, noise) | {f"Error of the accuracy, points, {noise}": miss}
    return found


def main() -> None:
    chosen = options(__doc__)
    fit_robust(load_table(chosen.data, "vehicle", "none", 0), 0)  # compiling is not timed
    results = defaultdict(lambda: defaultdict(list))
    for seed in chosen.seeds:
        for table in table_names(chosen.data):
            for noise in NOISES:
                split = load_table(chosen.data, table, noise, seed)
                for method, found in run_all(split, noise, seed, not chosen.no_peers).items():
                    for measure, value in found.items():
                        results[measure][method].append(value)
    rows = [
        [measure, *(f"{np.mean(values):.3g}" for values in by_method.values())]
        for measure, by_method in sorted(results.items())
    ]
    print_table(["Measure", *results["CPU seconds a fit"]], rows)


if __name__ == "__main__":
    main()
