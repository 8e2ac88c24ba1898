"""How quickly the review page's server answers while it learns, on a table of text and on tables of numbers.

    python -m benchmarks.page DATA_FOLDER

An answer is timed from its request to the next row, five times a second. A refit is timed from one answer to
a model that knows it.
"""

import json
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.label_noise import options
from benchmarks.measure import print_table, timed

ANSWERS = 60


def numbers(n_rows: int, width: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    truth = (X := rng.normal(size=(n_rows, width)).round(3))[:, :3].sum(axis=1) > 0
    return pl.DataFrame(X).with_columns(label=1 * (truth ^ (rng.random(n_rows) < 0.15)), true_label=1 * truth)


def measure(table: pl.DataFrame, folder: Path) -> list[str]:
    table.drop("true_label").write_csv(folder / "table.csv")
    command = f"-m steadfit review table.csv --label label --answers {table.shape[1]}.csv --no-browser -q"
    with subprocess.Popen(
        [sys.executable, *command.split()], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as server:
        address, start, _ = timed(lambda: server.stdout.readline().strip())

        def ask(path: str, body: dict | None = None) -> dict:
            with urllib.request.urlopen(address + path, body and json.dumps(body).encode()) as response:
                return json.load(response)

        def answer(page: dict) -> dict:
            return ask(
                "answer", {"row": (row := page["card"]["row"]), "label": str(table["true_label"][row])}
            )

        def learn() -> None:
            while ask("state")["learning"]:
                time.sleep(0.1)

        learn()
        page, waits = ask("next"), []
        for _ in range(ANSWERS):
            time.sleep(0.2)
            page, seconds, _ = timed(lambda page=page: answer(page))
            waits.append(1000 * seconds)
        learn()
        refit = timed(lambda: (answer(page), learn())).seconds
        listing = timed(lambda: ask("rows?show=suspect&given=1")).seconds
        server.kill()
    return [
        f"{start:.1f}",
        *(f"{np.quantile(waits, own):.0f}" for own in (0.5, 0.99)),
        f"{refit:.1f}",
        f"{1000 * listing:.0f}",
    ]


def main() -> None:
    news = pl.read_parquet(options(__doc__).data / "real_noise" / "noisyag_news_med.parquet")
    tables = {
        "10,000 news items": news.filter(split="train").drop("split"),
        "10,000 × 60 numbers": numbers(10_000, 60),
        "1,000,000 × 20 numbers": numbers(1_000_000, 20),
    }
    with TemporaryDirectory() as folder:
        print_table(
            [
                "Table",
                "Start, s",
                "Answer, median ms",
                "99th percentile",
                "Refit, s",
                "Filtering all rows, ms",
            ],
            ([name, *measure(table, Path(folder))] for name, table in tables.items()),
        )


if __name__ == "__main__":
    main()
