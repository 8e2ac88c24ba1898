from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from steadfit.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder. It must succeed unless `fails` is set."""
    monkeypatch.chdir(tmp_path)

    def run_command(line, fails=False):
        outcome = Outcome(main(line.split()), *capsys.readouterr())
        assert bool(outcome.code) == fails, outcome.err
        return outcome

    return run_command


@pytest.fixture
def pets(tmp_path):
    """Writes pets.csv, in which 15% of the labels are flipped; returns it with a column `truth`."""
    rng = np.random.default_rng(0)
    dog, flipped = rng.random(400) < 0.5, rng.random(400) < 0.15
    table = pl.DataFrame(
        {
            "id": [f"{7 * row:05d}" for row in range(400)],
            "weight": (4 + 5 * dog + rng.normal(size=400)).round(2),
            "age": rng.integers(1, 15, 400),
            "home": rng.choice(["flat", "house", "=1+1", "<script>alert(1)</script>"], 400),
            "pet": np.where(dog ^ flipped, "dog", "cat"),
        }
    )
    table.write_csv(tmp_path / "pets.csv")
    return table.with_columns(truth=np.where(dog, "dog", "cat"))
