"""The peak of what a linear fit allocates, as a share of X.

python -m benchmarks.memory
"""

import tracemalloc

import numpy as np
from scipy import sparse

from benchmarks.measure import print_table
from benchmarks.workloads import correlated
from steadfit import LinearClassifier, LinearRegressor


def row(name: str, model: object, X: object, y: np.ndarray) -> list[str]:
    model.fit(X, y)  # compiled code is loaded
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    return [name, f"{X.shape[0]:,} x {X.shape[1]:,}", f"{peak / size:.0%}"]


if __name__ == "__main__":
    X, signal = correlated(400_000, 100)
    y, three = signal > 0, np.digitize(signal, [-1, 1])
    wide = sparse.random_array((50_000, 200_000), density=5e-4, format="csr", rng=0)
    wide_y = wide @ np.random.default_rng(0).standard_normal(200_000) > 0
    fits = [
        ("logistic L2", LinearClassifier(alpha=1e-4), X, y),
        ("logistic L2, alpha chosen", LinearClassifier(), X, y),
        ("logistic L2, float32", LinearClassifier(alpha=1e-4), X.astype(np.float32), y),
        ("softmax L2, 3 classes", LinearClassifier(alpha=1e-4), X, three),
        ("hinge L2", LinearClassifier("hinge", alpha=1e-4), X, y),
        ("ridge", LinearRegressor(alpha=1e-4), X, signal),
        ("logistic L1", LinearClassifier(penalty="l1", alpha=1e-3), X, y),
        ("logistic L2, sparse", LinearClassifier(alpha=1e-3), wide, wide_y),
    ]
    print_table(["Fit", "X", "Peak on top of X"], (row(*fit) for fit in fits))
