"""Forks, threads, quotas, signals and a compile cache that fails."""

import os
import signal
import subprocess
import sys
from textwrap import dedent

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals and /proc")


def python(script, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"} | variables
    command = [sys.executable, "-c", dedent(script), *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)


def test_forked_workers_predict_and_fit_after_the_parent_has():
    done = python("""
        import multiprocessing, pandas as pd, polars as pl, steadfit
        table = pd.DataFrame({"mass": [f"{row} kg" for row in range(60)], "note": ["a b c", "c d e"] * 30})
        y = [row % 2 for row in range(60)]
        model = steadfit.LinearClassifier(alpha=0.1).fit(table, y)
        def work(rows):
            try:
                return steadfit.LinearClassifier(alpha=0.1).fit(table, y).score(table, model.predict(rows))
            except ValueError as error:
                return str(error)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(work, [table, table.assign(mass="5 g"), pl.DataFrame(table.to_dict("list"))]))
    """)
    assert done.stdout.startswith("[1.0, \"Column 'mass' is in") and done.stdout.endswith(", 1.0]\n"), done


def test_a_thread_works_on_after_the_main_one_has_returned():
    done = python("""
        import threading
        from steadfit.threads import parallel_map, thread_limit
        def late():
            threading.main_thread().join()
            with thread_limit(2):
                print(parallel_map(abs, [-1, -2]))
        parallel_map(abs, [1, 2])
        threading.Thread(target=late).start()
    """)
    assert done.stdout == "[1, 2]\n", done.stderr


def test_threads_keep_to_a_quota_and_ignore_what_a_local_cluster_sets():
    count = "from steadfit.threads import thread_count; print(thread_count())"
    assert python(count, LOKY_MAX_CPU_COUNT="1").stdout == "1\n"
    cluster = "LocalCluster(n_workers=1, host='127.0.0.1', dashboard_address='127.0.0.1:0')"
    assert (
        python(f"from distributed import LocalCluster\nwith {cluster}: {count}").stdout
        == python(count).stdout
    )


def test_a_full_or_damaged_compile_cache_costs_only_time(tmp_path):
    (tmp_path / "loop.py").write_text(
        "from steadfit.compiled import compiled\n@compiled\ndef twice(x): return 2 * x"
    )
    places = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]), "NUMBA_CACHE_DIR": str(tmp_path)}
    use = "from loop import twice; print(twice(2), twice.stats.cache_hits.total())"
    full = "import resource, sys; sys.dont_write_bytecode = True;"  # Python would cut its own cache short
    full += "resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99));"
    assert [python(script, **places).stdout for script in (full + use, use, use)] == [
        "4 0\n",
        "4 0\n",
        "4 1\n",
    ]
    for suffix in ("nbi", "nbc"):
        next(tmp_path.rglob(f"*.{suffix}")).write_bytes(b"")
        assert [python(use, **places).stdout for _ in range(2)] == ["4 0\n", "4 1\n"]


def test_sigterm_during_a_write_leaves_only_the_old_file(tmp_path):
    (path := tmp_path / "model").write_text("old")
    script = """
        import signal, sys
        from steadfit.atomic import replacing
        with replacing(sys.argv[1]):
            signal.raise_signal(signal.SIGTERM)
    """
    assert python(script, path).returncode == -signal.SIGTERM
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
