"""Three hard jobs on the 100,000 rows of `benchmarks.features`, beside the fastest other libraries.

python -m benchmarks.large
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.boosting import quality
from benchmarks.features import made_up, many_classes
from benchmarks.measure import print_table, timed
from benchmarks.peers import Race
from benchmarks.races import report
from steadfit import BoostingClassifier, LinearClassifier
from steadfit.threads import thread_count

ROWS, TEST_ROWS = 100_000, 10_000
PEER_ROUNDS = 20  # of 100 trees each


def boosting(X: np.ndarray, y: np.ndarray) -> Iterator[list[object]]:
    """Ours runs until its test log loss is as low. The peers get a ridge, without which they diverge."""
    train, (X_test, y_test) = (X[TEST_ROWS:], y[TEST_ROWS:]), (X[:TEST_ROWS], y[:TEST_ROWS])
    stages = BoostingClassifier(n_rounds=5 * PEER_ROUNDS).fit(*train).staged_predict_proba(X_test)
    curve = np.array([quality(stage, y_test)[1] for stage in stages])
    for peer in (
        LGBMClassifier(n_estimators=PEER_ROUNDS, reg_lambda=3, verbose=-1, n_jobs=thread_count()),
        HistGradientBoostingClassifier(max_iter=PEER_ROUNDS, l2_regularization=3, early_stopping=False),
    ):
        theirs = timed(partial(peer.fit, *train)).seconds
        level = quality(peer.predict_proba(X_test), y_test)[1]
        rounds = int(np.argmax(curve <= level)) + 1 if curve.min() <= level else len(curve)
        ours = timed(partial(BoostingClassifier(n_rounds=rounds).fit, *train)).seconds
        cells = f"{theirs:.1f} s, {level:.3f}", f"{ours:.1f} s, {curve[rounds - 1]:.3f}"
        yield [type(peer).__name__, *cells, f"{theirs / ours:.1f}x", rounds]


def linear(X: sparse.csr_matrix, y: np.ndarray) -> Iterator[Race]:
    """At about the strengths that `alpha="auto"` picks. A column of ones lets every peer take part."""
    X = sparse.hstack([X, np.ones((len(y), 1))], format="csr")
    # cyanure diverges on this one, and would take minutes to do so at every tolerance.
    yield Race("softmax L1 on text and numbers", X, y, "softmax", "l1", 1e-4, left_out=("cyanure",))
    yield Race("hinge L2, the class that has no signal", X, np.where(y == 1, 1.0, -1.0), "hinge", "l2", 2e-3)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table, numbers, signal = made_up(ROWS)
    print_table(
        [f"100 classes, {PEER_ROUNDS} rounds", "Time, test log loss", "steadfit", "Speed-up", "Rounds"],
        boosting(numbers, many_classes(numbers, signal)),
    )
    labels = table["label"].to_numpy()
    encoded = LinearClassifier()._fit_matrix(table.drop("label"), labels)
    report(linear(sparse.csr_matrix(encoded), labels), patience=3)
