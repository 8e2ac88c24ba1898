"""The linear member's out-of-fold scores, from the shared ridge and from one certified `solve` a fit.

    python -m benchmarks.ridge DATA_FOLDER

The shared ridge also searches for its penalty. `solve` is given one, and a loose tolerance.
"""

import numpy as np
from scipy import sparse as sp

from benchmarks.label_noise import options
from benchmarks.measure import print_table, timed
from benchmarks.real_noise import SETS, load_set
from steadfit.objective import L2, Squared
from steadfit.solve import Problem, solve
from steadfit.solve.selection.ridge import GramRidge, WideRidge


def race(X, targets: np.ndarray) -> list[str]:
    count, folds = len(targets), [np.arange(fold, len(targets), 5) for fold in range(5)]
    alpha = 2 * float((X * X).sum()) / count

    def shared():
        (WideRidge if sp.issparse(X) else GramRidge)(X, np.ones(count), folds).fit(targets, alpha)

    def certified():
        for fold in range(5):
            weights = 1.0 * (np.arange(count) % 5 != fold)
            for y in targets.T:
                solve(Problem.of(X, y, Squared(), alpha / count * L2(), weights=weights), 1e-2)

    ours, theirs = (min(timed(run)[2] for _ in range(3)) for run in (shared, certified))
    return [f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x"]


def main() -> None:
    data, rows = options(__doc__).data, []
    for name in SETS:
        split = load_set(data, name)
        X, targets = split.X.astype(np.float32), np.eye(split.given.max() + 1)[split.given]
        rows.append(
            [name, *race(sp.csr_array(X) if sp.issparse(X) else X, targets[:, targets.shape[1] == 2 :])]
        )
    print_table(["Data", "Shared ridge, CPU seconds", "`solve`", "Ratio"], rows)


if __name__ == "__main__":
    main()
