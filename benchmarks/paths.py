"""Paths and the automatic choice of alpha beside the cross-validating estimators of other libraries.

python -m benchmarks.paths DATA_FOLDER [PART_OF_A_NAME]
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import celer
import numpy as np
from sklearn.linear_model import LassoCV, LogisticRegressionCV, lasso_path
from sklearn.metrics import log_loss, mean_squared_error

from benchmarks.measure import print_table, timed
from benchmarks.races import leukemia
from benchmarks.workloads import correlated, news, table
from steadfit import LinearClassifier, LinearRegressor

Row = list[str]


def regressions(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    yield "correlated 100,000 x 100", *correlated(100_000, 100)
    yield "correlated 20,000 x 20", *correlated(20_000, 20)
    yield "correlated 2,000 x 300", *correlated(2000, 300)
    yield "correlated 300 x 2,000", *correlated(300, 2000)
    yield "all_leukemia", *leukemia(folder)


def classifications(folder: Path) -> Iterator[tuple[str, object, np.ndarray]]:
    X, signal = correlated(100_000, 100)
    yield "correlated 100,000 x 100", X, signal > 0
    for name in ("wdbc", "spambase", "satimage"):
        yield name, *table(folder, name)
    X, classes = news(folder)
    yield "news text", X, classes > 1


def path_row(name: str, X: np.ndarray, y: np.ndarray) -> Row:
    """A peer runs at the loosest tolerance at which every one of its fits is within 1e-6 of the optimum."""
    ours = timed(lambda: LinearRegressor(penalty="l1", fit_intercept=False).path(X, y), 2)
    alphas, goals = ours.result.alphas, (ours.result.objectives - ours.result.gaps) * (1 + 1e-6)
    solvers = {
        "lasso_path": lambda tol: lasso_path(X, y, alphas=alphas, tol=tol, max_iter=100_000)[1],
        "celer_path": lambda tol: celer.celer_path(X, y, "lasso", alphas=alphas, tol=tol, max_iter=100)[1],
    }
    cells = []
    for solver in solvers.values():
        for tol in 10.0 ** -np.arange(3, 12):
            trial = timed(partial(solver, tol))
            losses = ((X @ trial.result - y[:, None]) ** 2).mean(axis=0) / 2
            reached = (losses + alphas * np.abs(trial.result).sum(axis=0) <= goals).all()
            if reached or trial.seconds > 10 * ours.seconds:
                break
        cells.append(f"{'' if reached else 'over '}{trial.seconds / ours.seconds:.1f}x")
    return [name, f"{ours.seconds:.3f} s", *cells]


def choice_row(name: str, X: object, y: np.ndarray, model: object, peer: object, score: Callable) -> Row:
    """Everyone runs at their defaults on three quarters of the rows, and is scored on the rest."""
    test = np.random.default_rng(0).random(len(y)) < 0.25
    train, held = (X[~test], y[~test]), (X[test], y[test])
    ours = timed(lambda: model.fit(*train), 2)
    theirs = timed(lambda: peer.fit(*train))
    losses = f"{score(ours.result, *held):.4f} / {score(theirs.result, *held):.4f}"
    return [
        name,
        f"{ours.seconds:.3f} s",
        f"{type(peer).__name__} {theirs.seconds:.3f} s",
        f"{theirs.seconds / ours.seconds:.1f}x",
        losses,
    ]


def main(folder: Path, part_of_name: str = "") -> None:
    warnings.simplefilter("ignore")
    lasso = [entry for entry in regressions(folder) if part_of_name in entry[0]]
    logistic = [entry for entry in classifications(folder) if part_of_name in entry[0]]
    columns = ["steadfit", "Fastest peer", "Ratio"]
    print_table(
        ["Lasso path of 100 alphas", "steadfit", "Against lasso_path", "Against celer_path"],
        (path_row(*entry) for entry in lasso),
    )
    peer = LassoCV()  # celer's own does not run on current scikit-learn
    rows = (
        choice_row(
            *entry, LinearRegressor(penalty="l1"), peer, lambda m, X, y: mean_squared_error(y, m.predict(X))
        )
        for entry in lasso
    )
    print_table(["Lasso, alpha chosen", *columns, "Test error, ours / peer"], rows)
    peer = LogisticRegressionCV(scoring="neg_log_loss")
    rows = (
        choice_row(*entry, LinearClassifier(), peer, lambda m, X, y: log_loss(y, m.predict_proba(X)))
        for entry in logistic
    )
    print_table(["Logistic L2, alpha chosen", *columns, "Test loss, ours / peer"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
