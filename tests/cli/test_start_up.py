import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import steadfit

NOTICE = "Compiling for this machine"


@pytest.fixture
def read_only_install(tmp_path, pets):
    """Runs the command from a copy of the package in which no cache folder can be made, even by root."""
    package = tmp_path / "site" / "steadfit"
    shutil.copytree(Path(steadfit.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()

    def run(line, home):
        environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
        environment |= {"PYTHONPATH": str(package.parent), "HOME": str(home)}
        command = [sys.executable, "-m", "steadfit", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


@pytest.mark.skipif(os.name != "posix", reason="moves the home folder")
def test_only_the_first_run_compiles_and_no_run_needs_to_write_to_the_install(read_only_install, tmp_path):
    assert NOTICE in read_only_install("fit pets.csv --label pet --learner boosting -o m", home=tmp_path)
    assert read_only_install("predict m pets.csv", home=tmp_path) == ""
    assert NOTICE in read_only_install("predict m pets.csv", home=os.devnull)


def test_the_main_job_does_without_the_slowest_imports(tmp_path, pets):
    lines = (
        "fit pets.csv --label pet -o m --review r.csv -q",
        "predict m pets.csv -o p.csv",
        "evaluate m pets.csv -q",
    )
    script = (
        f"import sys; from steadfit.cli import main; assert not any(main(own.split()) for own in {lines}); "
        "print(*{'sklearn', 'scipy.stats', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert not done.stdout.strip()
    assert isinstance(steadfit.load(tmp_path / "m"), steadfit.RobustClassifier)
