"""Each feature through Python and through the command, on a table and on one ten times as long.

    python -m benchmarks.features [ROWS] [PART_OF_A_NAME]

The command runs inside this process, so its start-up is left out; `benchmarks.command` has that.
"""

import contextlib
import io
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from sklearn.datasets import dump_svmlight_file

import steadfit
from benchmarks.measure import print_table, timed
from steadfit import cli
from steadfit.noise import flip_labels

Jobs = dict[str, Callable[[], object]]
COMMANDS = [
    *(
        f"fit data.{kind} --label label --learner linear --alpha 0.001"
        for kind in ["csv", "parquet", "jsonl", "xlsx"]
    ),
    "fit data.svm --learner linear --alpha 0.001",
    "fit data.csv --label label -o model --review review.csv --report report.html",
    "fit data.csv --label label --verified answers.csv",
    "fit data.csv --label label --groups shop",
    "fit data.csv --label label --ignore note day -o plain",
    "fit data.csv --label label --learner linear",
    "fit data.csv --label label --learner boosting",
    "fit data.csv --label column_0 --learner regression",
    *(f"predict model data.csv -o out.{kind}" for kind in ["csv", "parquet", "jsonl", "xlsx"]),
    "evaluate model data.csv",
    "export plain -o model.onnx",
    "fit sources.csv --label a b c --corrected out.csv",
    "fit prices.csv --label price --task regression -o prices --review r.xlsx --corrected out.csv",
    "evaluate prices prices.csv",
    "fit tags.csv --label tags --task multilabel -o tags --review r.xlsx --corrected out.csv",
    "evaluate tags tags.csv",
    "predict tags tags.csv -o out.csv",
    "stress data.csv --label label --ignore note",
]


def made_up(n_rows: int) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """A table of 20 numbers, a category, a date, a text and 3 classes; its numbers; and their signal."""
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows, 20)).round(4)
    signal = X[:, 0] * X[:, 1] + X[:, 2:6].sum(axis=1)
    words = np.minimum(rng.zipf(1.3, (n_rows, 15)), 30_000) + (signal > 0)[:, None]
    table = pl.DataFrame(X).with_columns(
        shop="s" + pl.Series(rng.integers(200, size=n_rows)).cast(str),
        day=pl.Series(rng.integers(18_000, 20_000, n_rows)).cast(pl.Date).dt.strftime("%d/%m/%Y"),
        note=pl.Series([" ".join(f"w{word}" for word in row) for row in words]),
        label=flip_labels(np.digitize(signal, [-1, 1]), 0.2, rng=rng),
    )
    return table, X, signal


def many_classes(X: np.ndarray, signal: np.ndarray) -> np.ndarray:
    return (signal.argsort().argsort() * 100 // len(X) + (X[:, 7] > 0)) % 100


def other_labels(X: np.ndarray, signal: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, list[str], dict]:
    """Prices with slips, 20 tags of which some are missed, and three sources of classes."""
    rng = np.random.default_rng(0)
    prices = np.exp(4 + signal / 2 + rng.normal(0, 0.1, len(X))).round(2) * rng.choice(
        [1, 10, 0], len(X), p=[0.96, 0.02, 0.02]
    )
    marks = (X + np.roll(X, 1, axis=1) > 1.8) & (rng.random(X.shape) > 0.2)
    tags = ["; ".join(f"t{tag}" for tag in np.flatnonzero(row)) for row in marks]
    return prices, tags, {name: flip_labels(y, 0.2, rng=rng) for name in "abc"}


def command_jobs(table: pl.DataFrame, X: np.ndarray, signal: np.ndarray) -> Jobs:
    prices, tags, sources = other_labels(X, signal, table["label"].to_numpy())
    for name, labels in {
        "prices": {"price": prices},
        "tags": {"tags": pl.Series(tags)},
        "sources": sources,
    }.items():
        table.drop("label").with_columns(**labels).write_csv(f"{name}.csv")
    table.write_csv("data.csv")
    table.write_parquet("data.parquet")
    table.write_ndjson("data.jsonl")
    table.write_excel("data.xlsx")
    dump_svmlight_file(X, table["label"], "data.svm")
    table.with_row_index("row", 1).select("row", answer="label").head(300).write_csv("answers.csv")

    def run(command: str) -> None:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said := io.StringIO()):
            if cli.main(command.split()):
                raise RuntimeError(said.getvalue())

    return {f"`{command}`": partial(run, command) for command in COMMANDS}


def python_jobs(table: pl.DataFrame, X: np.ndarray, signal: np.ndarray) -> Jobs:
    y, frame = table["label"].to_numpy(), table.drop("label").to_pandas()
    many = many_classes(X, signal)
    robust = steadfit.RobustClassifier()
    linear = steadfit.LinearClassifier
    regressor = steadfit.LinearRegressor
    prices, tags, sources = other_labels(X, signal, y)
    chances = np.random.default_rng(0).dirichlet(np.ones(3), len(y))
    return {
        "RobustClassifier, pandas": lambda: robust.fit(frame, y),
        "its predict_proba": lambda: robust.predict_proba(frame),
        "its review and summary": lambda: (robust.review(), str(robust.summary())),
        "its save and load": lambda: (robust.save("saved"), steadfit.load("saved")),
        "RobustClassifier, array": lambda: steadfit.RobustClassifier().fit(X, y),
        "RobustClassifier, 100 classes": lambda: steadfit.RobustClassifier().fit(X, many),
        "RobustRegressor, array": lambda: steadfit.RobustRegressor().fit(X, prices),
        "RobustMultilabelClassifier, array": lambda: steadfit.RobustMultilabelClassifier().fit(X, tags),
        "aggregate": lambda: steadfit.aggregate(pl.DataFrame(sources)),
        "find_label_errors": lambda: steadfit.find_label_errors(y, chances),
        "MixtureClassifier": lambda: steadfit.MixtureClassifier().fit(X, y),
        "BoostingClassifier": lambda: steadfit.BoostingClassifier().fit(X, y),
        "BoostingClassifier, 100 classes": lambda: steadfit.BoostingClassifier().fit(X, many),
        "LinearClassifier": lambda: linear().fit(X, y),
        "LinearClassifier, 100 classes": lambda: linear().fit(X, many),
        "LinearClassifier, L1, pandas": lambda: linear(penalty="l1").fit(frame, y),
        "LinearClassifier, hinge, pandas": lambda: linear("hinge").fit(frame, y),
        "LinearClassifier, L1 path": lambda: linear(penalty="l1").path(X, y),
        "SupportVectorClassifier, rbf": lambda: steadfit.SupportVectorClassifier("rbf").fit(X, y),
        "LinearRegressor, degree 2": lambda: regressor(degree=2).fit(X, signal),
        "LinearRegressor, quantile": lambda: regressor("quantile:0.9").fit(X, signal),
    }


def seconds(n_rows: int, part_of_name: str) -> dict[str, float]:
    table, X, signal = made_up(n_rows)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        jobs = python_jobs(table, X, signal) | command_jobs(table, X, signal)
        return {name: timed(job).seconds for name, job in jobs.items() if part_of_name in name}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    n_rows, part_of_name = int((sys.argv[1:] or [10_000])[0]), "".join(sys.argv[2:])
    _, small, large = (
        seconds(rows, part_of_name) for rows in (1000, n_rows, 10 * n_rows)
    )  # the first compiles
    print_table(
        ["Seconds", f"{n_rows:,} rows", f"{10 * n_rows:,} rows", "Growth"],
        (
            [name, f"{small[name]:.2f}", f"{large[name]:.2f}", f"{large[name] / small[name]:.0f}x"]
            for name in small
        ),
    )
