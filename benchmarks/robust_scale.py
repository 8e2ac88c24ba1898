"""RobustClassifier on many classes and many rows, beside plain models and cleanlab.

    python -m benchmarks.robust_scale DATA_FOLDER --seeds 1

The 500-class table is synthetic: Gaussian classes of 40 rows in 64 correlated columns.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from benchmarks.flipped import PEERS, flipped, load_table
from benchmarks.label_noise import Split, fit_cleanlab, fit_plain, fit_robust, options, test_error
from benchmarks.measure import print_table
from benchmarks.real_noise import load_set


def many_classes(seed: int, n_classes: int = 500, rows: int = 20_000, columns: int = 64) -> Split:
    rng = np.random.default_rng(seed)
    truth = rng.permutation(rows + 5000) % n_classes
    X = 0.65 * rng.normal(size=(n_classes, columns))[truth] + rng.normal(size=(len(truth), columns))
    X = X @ rng.normal(size=(columns, columns)) / np.sqrt(columns)
    return Split(X[:rows], flipped(truth[:rows], "uniform", rng), truth[:rows], X[rows:], truth[rows:])


def cases(data: Path, seed: int) -> Iterator[tuple[str, Split, str, object]]:
    """Each table with the peer that suits it best."""
    for name in ("letter", "magic"):
        table = load_table(data, name, "uniform", seed, most_rows=12_000)
        yield f"{name}, 20% flipped", table, "boosting", PEERS["boosting"](seed)
    yield "500 classes, 20% flipped", many_classes(seed), "logistic", LogisticRegression()
    cifar = load_set(data, "cifar10n_dinov2s", most_rows=50_000)
    yield "all of CIFAR-10N, worse labels", cifar, "logistic", LogisticRegression(C=0.001)


def rows(data: Path, seed: int, peers: bool) -> Iterator[list[str]]:
    for name, split, peer_name, peer in cases(data, seed):
        outcomes = {"steadfit": fit_robust(split, seed)[1]}
        if peers:
            outcomes[peer_name] = fit_plain(peer, split)
            outcomes[f"CleanLearning, {peer_name}"] = fit_cleanlab(peer, split, seed)
        for method, outcome in outcomes.items():
            precision = average_precision_score(split.given != split.truth, outcome.suspicion)
            yield [
                name,
                method,
                f"{test_error(outcome, split):.1f}",
                f"{precision:.3f}",
                f"{outcome.cpu_seconds:.1f}",
            ]


def main() -> None:
    chosen = options(__doc__)
    for name in ("vehicle", "wdbc"):  # compiling is not timed
        fit_robust(load_table(chosen.data, name, "none", 0), 0)
    for seed in chosen.seeds:
        header = ["Data", "Method", "Test error, %", "Average precision", "CPU seconds"]
        print_table(header, rows(chosen.data, seed, not chosen.no_peers))


if __name__ == "__main__":
    main()
