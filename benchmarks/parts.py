"""The main job on Parquet parts, with two workers capped at 1 GB each: python -m benchmarks.parts"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.command import made_up_rows
from benchmarks.measure import print_table
from steadfit.partitioned.workers import local_cluster

PART = 500_000


def measured(folder: Path) -> list[str]:
    """The figures for all parts now in `folder`, on a new cluster. Memory is sampled ten times a second."""
    with local_cluster(2, "1GB") as cluster:
        options = ["--label", "label", "--review", "review.csv", "--scheduler", cluster.scheduler_address]
        command = [sys.executable, "-m", "steadfit", "fit", "*.parquet", "--json", *options]
        workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
        start, client_peak, worker_peak = time.perf_counter(), 0, 0
        client = psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE)
        while client.poll() is None:
            client_peak = max(client_peak, client.memory_info().rss)
            worker_peak = max(worker_peak, *(worker.memory_info().rss for worker in workers))
            time.sleep(0.1)
        seconds, facts = time.perf_counter() - start, json.load(client.stdout)
        worker_seconds = sum(sum(worker.cpu_times()[:2]) for worker in workers)
    figures = [facts["rows"], seconds, worker_seconds, worker_peak / 2**20, client_peak / 2**20]
    return [*(f"{figure:,.0f}" for figure in figures), f"{facts['noise']['value']:.1%}"]


def rows(folder: Path) -> Iterator[list[str]]:
    for part in range(1, 41):
        made_up_rows(PART, part).write_parquet(folder / f"{part:02d}.parquet")
        if part * PART in (5_000_000, 20_000_000):
            yield measured(folder)


if __name__ == "__main__":
    header = [
        "Rows of 50 columns",
        "Seconds",
        "Workers' CPU seconds",
        "Worker MB",
        "Client MB",
        "Noise (15%)",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, rows(Path(scratch)))
