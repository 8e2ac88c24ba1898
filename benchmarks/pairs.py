"""Every loss with every penalty or set: the time of a fit as a multiple of L2 logistic regression's.

python -m benchmarks.pairs
"""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchmarks.measure import print_table, timed
from benchmarks.workloads import correlated
from steadfit import LinearClassifier, LinearRegressor
from steadfit.errors import NoMinimiserError
from steadfit.objective import Box
from steadfit.objective.names import MARGIN_LOSSES, RESIDUAL_LOSSES

OPTIONS = {
    "none": {"penalty": None},
    **{name: {"penalty": name, "alpha": 1e-3} for name in ("l2", "l1", "elasticnet", "l1.5")},
    **{
        f"{name} ball": {"penalty": name, "radius": radius}
        for name, radius in [("l1", 3), ("l2", 1), ("l3", 0.7)]
    },
    "box": {"penalty": Box(-0.3, 0.3)},
    "cone": {"penalty": "positive"},
}


def report(n_rows: int) -> None:
    X, signal = correlated(n_rows, 50)
    unit = timed(lambda: LinearClassifier(alpha=1e-3).fit(X, signal > 0), 5).seconds

    def row(kind: type, loss: str, y: np.ndarray) -> list[str]:
        cells = [loss if kind is LinearClassifier else f"{loss} (regression)"]
        for options in OPTIONS.values():
            try:
                cells.append(f"{timed(partial(kind(loss, **options).fit, X, y), 2).seconds / unit:.1f}")
            except NoMinimiserError:
                cells.append("no minimiser")
        return cells

    rows = [row(LinearClassifier, loss, signal > 0) for loss in MARGIN_LOSSES]
    rows += [row(LinearRegressor, loss, signal) for loss in RESIDUAL_LOSSES]
    print_table([f"{n_rows:,} x 50; 1 = {unit * 1e3:.1f} ms", *OPTIONS], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", ConvergenceWarning)
    report(1000)
    report(100_000)
