import ipaddress
import json
import os
import socket
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
from distributed import Client

import steadfit
from steadfit import settings
from steadfit.cli import main
from steadfit.partitioned import partitions, pieces, workers
from steadfit.tables.files import columnar

N = 6000
CUTS = [0, 0, 40, 2500, 2500, 2501, N]
FIT = "fit parts/* --label y --top 60 --audit 50"


@pytest.fixture(scope="module")
def cluster():
    with workers.local_cluster(2) as cluster:
        yield cluster


@pytest.fixture
def table(tmp_path, monkeypatch):
    """Uneven and empty parts in two formats, sorted so that most lack a class. A quarter is sampled."""
    rng = np.random.default_rng(0)
    truth = np.sort(rng.integers(3, size=N))
    names = np.array(["a", "b", "c", "rare", ""])
    given = np.where(rng.random(N) < 0.2, (truth + 1) % 3, truth)
    given[[3000, 3001]], given[10:15] = 3, 4
    table = pl.DataFrame(
        {"n": np.arange(N), "x": 5 * truth + rng.normal(size=N), "k": rng.choice(["u", "v"], N)}
    )
    table = table.with_columns(y=names[given])
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    for place, (start, stop) in enumerate(pairwise(CUTS)):
        part = table[start:stop]
        part.write_csv(f"parts/{place}.csv") if place == 2 else part.write_parquet(f"parts/{place}.parquet")
    monkeypatch.setattr(settings, "MOST_ROWS", N // 4)
    monkeypatch.setattr(columnar, "_CELLS_IN_A_BATCH", 4000)
    return table.with_columns(truth=names[truth], wrong=(given != truth) & (given < 3))


@pytest.fixture
def run(capsys, cluster):
    def run_command(line, scheduler=cluster.scheduler_address):
        code = main([*line.split(), "--json", *(["--scheduler", scheduler] if scheduler else [])])
        out, err = capsys.readouterr()
        return err if code else json.loads(out)

    return run_command


def test_parts_that_fit_in_memory_are_read_as_one_table(table, run):
    table.select("n", "x", "k", "y").write_parquet("whole.parquet")
    assert run(f"{FIT} -o a", None)["table"]["rows_in_memory"] == N - 5
    run("fit whole.parquet --label y -o b", None)
    assert Path("a").read_bytes() == Path("b").read_bytes()
    assert main(["predict", "a", "parts/*", "-o", "scored.csv"]) == 0
    assert pl.read_csv("scored.csv")["n"].equals(table["n"])
    assert run("evaluate a parts/*", None)["rows"] == N - 5


def test_a_sample_is_fitted_and_every_row_is_scored(table, run):
    facts = run(f"{FIT} -o m --review r.csv --order errors")
    assert facts["table"]["rows_in_memory"] == pytest.approx(N / 4, rel=0.1)
    assert (facts["table"]["columns"]["n"], facts["table"]["blank_labels"]) == ("id", 5)
    assert {each["label"]: each["rows"] for each in facts["classes"]} == dict(
        table.filter(pl.col("y") != "")["y"].value_counts().rows()
    )
    assert facts["flagged"] == pytest.approx(table["wrong"].sum(), rel=0.05)
    np.testing.assert_allclose(np.array(facts["matrix"])[[0, 1, 2], [1, 2, 0]], 0.2, atol=0.03)
    sheet = pl.read_csv("r.csv")
    listed = table[sheet["row"] - 1]
    assert listed.select("n", "x", given="y").equals(sheet.select("n", "x", "given"))
    drawn = listed["n"].is_in(steadfit.load("m").review(0, 100)["row"].to_list())
    assert listed["wrong"].filter(~drawn).all()
    assert 0.3 * N < listed["n"].filter(drawn).mean() < 0.7 * N
    assert (steadfit.load("m").predict(table) == table["truth"].to_numpy()).mean() > 0.97


def test_answers_add_up_and_do_not_bias_the_noise_rate(table, run):
    seen = set()
    for verified, review in [("", "1.csv"), ("--verified 1.csv", "2.csv")]:
        run(f"fit parts/* --label y --top 300 --review {review} {verified}")
        sheet = pl.read_csv(review)
        sheet.with_columns(answer=table["truth"][sheet["n"]]).write_csv(review)
        assert not seen & (seen := set(sheet["n"]))
    facts = run(f"{FIT} --verified 1.csv 2.csv")
    assert (facts["verified"], facts["audited"]) == (800, 200)
    assert facts["noise"]["value"] == pytest.approx(table["wrong"].mean(), abs=0.03)


def test_the_result_is_the_same_when_a_worker_is_killed(table, run, cluster, monkeypatch):
    before = run(f"{FIT} --review before.csv")
    with Client(cluster, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]

    def with_a_kill(client, step, function, items):
        for result in workers.for_each(client, step, function, items):
            while victims:
                psutil.Process(victims.pop()).kill()
            yield result

    monkeypatch.setattr(partitions, "for_each", with_a_kill)
    after = run(f"{FIT} --review after.csv")
    assert not victims
    assert (after["matrix"], Path("after.csv").read_text()) == (
        before["matrix"],
        Path("before.csv").read_text(),
    )


@pytest.mark.parametrize(
    "options", ["--label y --learner linear", "--label x --learner regression --ignore y"]
)
def test_linear_models_reach_the_optimum_of_all_rows(table, run, options):
    apart, together = (
        run(f"fit parts/* {options} --alpha 0.01 -o {name}", *how) for name, how in [("a", ()), ("b", [None])]
    )
    assert apart["objective"] == pytest.approx(together["objective"], rel=1e-5)
    assert steadfit.load("a").score(table[20:], table[options.split()[1]][20:]) == pytest.approx(
        steadfit.load("b").score(table[20:], table[options.split()[1]][20:]), abs=1e-3
    )


def test_a_bad_part_is_named(table, run):
    table.drop("x").write_parquet("parts/9.parquet")
    assert "9.parquet differs from the first file. There is no column 'x'" in run(FIT)


def test_the_cluster_listens_on_loopback_only(cluster):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    hosts = [
        each.laddr.ip
        for process in processes
        for each in process.net_connections()
        if each.status == "LISTEN"
    ]
    assert hosts
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts)


def test_an_unreachable_scheduler_is_named(table, run, monkeypatch):
    monkeypatch.setattr(workers, "_PATIENCE_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "No Dask scheduler" in run(FIT, f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_table_larger_than_memory_asks_for_a_cluster_and_names_a_missing_extra(table, run, monkeypatch):
    monkeypatch.setattr(pieces, "_SURELY_FITS", 0)
    monkeypatch.setattr(pieces, "_memory", lambda: 100_000)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "dask extra" in run(FIT, None)
