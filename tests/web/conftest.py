import subprocess
import sys

import numpy as np
import polars as pl
import pytest


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Writes t.csv, in which 15% of the labels are flipped; returns it with a column `truth`."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    dog, flipped = rng.random(400) < 0.5, rng.random(400) < 0.15
    notes = [
        f"<img src=x onerror=alert(1)> word{rng.integers(50)} and word{rng.integers(50)} {row}"
        for row in range(400)
    ]
    names = np.array(["cat", "dog"])
    table = pl.DataFrame(
        {"weight": (5 * dog + rng.normal(size=400)).round(3), "note": notes, "y": names[1 * (dog ^ flipped)]}
    )
    table.write_csv("t.csv")
    return table.with_columns(truth=names[1 * dog])


@pytest.fixture
def start(table):
    """Starts the command, and returns its process with the printed `address`."""
    started = []

    def start_server(options="t.csv --label y"):
        command = [
            sys.executable,
            "-m",
            "steadfit",
            "review",
            *options.split(),
            "--answers",
            "a.csv",
            "--no-browser",
        ]
        started.append(
            server := subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        server.address = server.stdout.readline().strip()
        return server

    yield start_server
    for server in started:
        server.kill()
        server.communicate()
