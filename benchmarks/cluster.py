"""Logistic regression on a local Dask cluster of two workers: beside dask-glm, and as the rows grow.

python -m benchmarks.cluster
"""

from functools import partial

import dask.array as da
import numpy as np
from dask_glm.algorithms import admm, lbfgs, proximal_grad
from distributed import Client, wait

from benchmarks.measure import print_table, timed
from benchmarks.peers import Race, ours
from benchmarks.workloads import correlated
from steadfit import LinearClassifier
from steadfit.partitioned.workers import local_cluster

PARTITION = 250_000


def race_row(client: Client, X: np.ndarray, y: np.ndarray, penalty: str) -> list[str]:
    """dask-glm runs at the loosest tolerance that gets within 1e-6, for at most ten times our time."""
    race = Race("", X, np.sign(y), "logistic", penalty, 1e-4)
    optimum = ours(race, 1e-9).objective_
    spread_X, spread_y = client.persist(
        [da.from_array(values, chunks=(PARTITION, -1)[: values.ndim]) for values in (X, y > 0)]
    )
    wait([spread_X, spread_y])
    model = LinearClassifier(penalty=penalty, alpha=race.alpha, fit_intercept=False)
    fit = timed(lambda: model.fit(spread_X, spread_y), 2)
    results = []
    for algorithm in [lbfgs] if penalty == "l2" else [proximal_grad, admm]:
        # The tolerance of its L-BFGS is on the gradient of a sum, not of a mean.
        for tol in 10.0 ** -np.arange(-3 if algorithm is lbfgs else 2, 12):
            stop = {"abstol": tol, "reltol": tol} if algorithm is admm else {"tol": tol}
            trial = timed(
                partial(
                    algorithm,
                    spread_X,
                    spread_y,
                    regularizer=penalty,
                    lamduh=race.alpha * len(X),
                    max_iter=200,
                    **stop,
                )
            )
            excess = race.objective(trial.result, np.zeros(1)) / optimum - 1
            if excess <= 1e-6 or trial.seconds > 10 * fit.seconds:
                break
        results.append(
            (excess > 1e-6, trial.seconds, f"{algorithm.__name__} {trial.seconds:.1f} s, excess {excess:.0e}")
        )
    _, seconds, peer = min(results)
    return [
        penalty,
        f"{fit.seconds:.1f} s, excess {model.objective_ / optimum - 1:.0e}",
        peer,
        f"{seconds / fit.seconds:.1f}x",
    ]


def scale_row(n_rows: int) -> list[str]:
    """The data are made on the workers, as a reader of files would make them."""
    rng = da.random.default_rng(0)
    X = rng.standard_normal((n_rows, 20), chunks=(PARTITION, 20))
    y = X[:, :5].sum(axis=1) + rng.logistic(size=n_rows, chunks=PARTITION) > 0
    fit = timed(lambda: LinearClassifier(alpha=1e-4).fit(X, y))
    return [
        f"{n_rows:,}",
        f"{X.nbytes / 1e9:.1f} GB",
        f"{fit.seconds:.1f} s",
        f"{fit.result.gap_ / fit.result.objective_:.0e}",
    ]


if __name__ == "__main__":
    with local_cluster(2, "6GB") as cluster, Client(cluster) as client:
        data = correlated(2_000_000, 50)
        print_table(
            ["2,000,000 x 50", "steadfit", "dask-glm", "Ratio"],
            (race_row(client, *data, p) for p in ("l2", "l1")),
        )
    with local_cluster(2, "1GB") as cluster, Client(cluster):
        scale_row(PARTITION * 2)  # the workers load their libraries
        print_table(
            ["Rows x 20, 1 GB a worker", "X", "Fit", "Relative gap"],
            map(scale_row, [2_000_000, 10_000_000, 20_000_000]),
        )
