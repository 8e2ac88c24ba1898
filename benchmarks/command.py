"""Start-up, single predictions, and a million rows from CSV to model: python -m benchmarks.command"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import steadfit
from benchmarks.measure import print_table, timed

EXAMPLE = Path(__file__).parents[1] / "examples" / "breast_cancer.csv"
# A child's peak memory starts at its parent's, so a small process stands between the command and this one.
METER = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "steadfit", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def made_up_rows(n_rows: int, seed: int) -> pl.DataFrame:
    """48 number columns, 2 category columns, and a label of which 15% is flipped."""
    rng = np.random.default_rng(seed)
    X, (kind, shop) = rng.normal(size=(n_rows, 48)).round(5), rng.integers(20, size=(2, n_rows))
    truth = X[:, 0] * X[:, 1] + 0.7 * X[:, 2:12].sum(axis=1) + kind % 2 > 0
    return pl.DataFrame(X).with_columns(
        kind="k" + pl.Series(kind).cast(str),
        shop="s" + pl.Series(shop).cast(str),
        label=truth ^ (rng.random(n_rows) < 0.15),
    )


def command_rows(folder: Path) -> Iterator[list[str]]:
    made_up_rows(100_000, 0).write_csv(folder / "small.csv")
    made_up_rows(1_000_000, 1).write_csv(folder / "large.csv")
    example = ["fit", str(EXAMPLE), "--label", "diagnosis"]
    jobs = {
        "--help": ["--help"],
        "fit the example, compiling": example,
        "fit the example again": example,
        "fit 100,000 × 50 (40 MB in memory)": ["fit", "small.csv", "--label", "label"],
        "fit 1,000,000 × 50 (400 MB in memory)": ["fit", "large.csv", "--label", "label", "-o", "model"],
        "predict 100,000 rows": ["predict", "model", "small.csv"],
        "predict 1,000,000 rows": ["predict", "model", "large.csv"],
    }
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for name, arguments in jobs.items():
        start = time.perf_counter()
        usage = subprocess.check_output(
            [sys.executable, "-c", METER, *arguments], cwd=folder, env=environment
        )
        seconds, (cpu_seconds, kilobytes) = time.perf_counter() - start, map(float, usage.split())
        yield [name, f"{seconds:.2f}", f"{cpu_seconds:.2f}", f"{kilobytes / 1024:,.0f}"]


def one_row_rows() -> Iterator[list[str]]:
    X = np.random.default_rng(0).normal(size=(2000, 30))
    y = X[:, 0] + X[:, 1] * X[:, 2] > 0

    def microseconds(model: BaseEstimator) -> str:
        model.fit(X, y)
        return f"{timed(lambda: model.predict(X[:1]), repeats=500).seconds * 1e6:.0f}"

    for ours, peer in [
        (steadfit.LinearClassifier(), LogisticRegression()),
        (steadfit.BoostingClassifier(), HistGradientBoostingClassifier()),
        (steadfit.RobustClassifier(random_state=0), HistGradientBoostingClassifier()),
    ]:
        yield [type(ours).__name__, microseconds(ours), type(peer).__name__, microseconds(peer)]


if __name__ == "__main__":
    print_table(["One-row predict", "µs", "scikit-learn", "µs"], one_row_rows())
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Command", "Seconds", "CPU seconds", "Peak MB"], command_rows(Path(scratch)))
