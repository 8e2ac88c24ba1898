"""The time from a file or a frame to features, at fit and at prediction.

    python -m benchmarks.reading --rows 100000

The table is made up. "Plain" has 20 numbers and a category. "Written" has 5 amounts such as "1.234,50 €",
3 dates such as "31.01.2024 14:30", one such as "31 Jan 2024", a category of 5,000 levels and a text.
"""

import argparse
import datetime
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from steadfit.tables import Encoder
from steadfit.tables.files.dataset import read_dataset
from steadfit.tables.files.source import Source
from steadfit.tables.files.write import write_table
from steadfit.tables.roles import Roles


def tables(n: int) -> dict[str, pl.DataFrame]:
    rng, marks = np.random.default_rng(0), str.maketrans(",.", ".,")
    label = {"label": rng.choice(["yes", "no"], n)}
    plain = {f"x{place}": rng.normal(size=n).round(4) for place in range(20)}
    written = {
        f"price{place}": [f"{x:,.2f} €".translate(marks) for x in 1e5 * rng.random(n)] for place in range(5)
    }
    for place, form in enumerate(["%d.%m.%Y %H:%M"] * 3 + ["%d %b %Y"]):
        start = datetime.datetime(2015, 1, 1)
        moments = pl.Series(rng.integers(0, 3 * 10**14, n)).cast(pl.Duration("us")) + start
        written[f"when{place}"] = moments.dt.strftime(form)
    written["shop"] = [f"Shop-{shop}" for shop in rng.integers(0, 5000, n)]
    written["note"] = [" ".join(f"w{word}" for word in words) for words in rng.zipf(1.5, (n, 8)).tolist()]
    return {
        "plain": pl.DataFrame(plain | {"city": rng.choice(["Oslo", "Rome", "Lima"], n)} | label),
        "written": pl.DataFrame(written | label),
    }


def fastest(job, *arguments, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def read(path: Path) -> None:
    with Source(path) as source:
        read_dataset(source, Roles("label"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    formats = ["csv", "parquet", "jsonl", "xlsx"]
    print("| Table |", " | ".join(formats), "| pandas | One row of pandas |\n" + "|---" * 7 + "|")
    for name, table in tables(parser.parse_args().rows).items():
        times = []
        with tempfile.TemporaryDirectory() as folder:
            for suffix in formats:
                write_table([table], path := Path(folder, f"table.{suffix}"))
                times.append(fastest(read, path))
        frame = table.drop("label").to_pandas()
        times.append(fastest(lambda frame=frame: Encoder.fit(frame).transform(frame)))
        one = fastest(Encoder.fit(frame).transform, frame[:1], repeats=30)
        print(f"| {name} |", " | ".join(f"{each:.2f} s" for each in times), f"| {1000 * one:.1f} ms |")


if __name__ == "__main__":
    main()
