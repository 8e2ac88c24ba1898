import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.image import imread
from scipy import sparse as sp
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from steadfit import stress
from steadfit.cli import main
from steadfit.errors import InputError
from steadfit.theory import LEARNERS, majority_trap


@pytest.fixture(scope="module")
def votes():
    return majority_trap().mirrored().sample(2400, 0)


def test_it_tells_robust_from_accurate(votes):
    curves = stress(*votes, ["mixture", "logistic", "unhinged", DummyClassifier()], rates=[0.2])
    assert curves.verdict("mixture") == "accurate and robust"
    assert curves.verdict("logistic").startswith("accurate, but loses")
    assert curves.verdict("DummyClassifier") == "no better than guessing"
    assert curves.mean("unhinged").max() < 0.6


def test_a_flat_low_curve_is_called_out_even_alone():
    X = np.random.default_rng(0).standard_normal((1500, 2))
    curves = stress(X, X.sum(axis=1) > 0, DecisionTreeClassifier(max_depth=1), rates=[0.2])
    assert "flat but low" in str(curves)


@pytest.mark.parametrize(("noise", "loss"), [("uniform", 0.3), ("instance", 0.3), ("pair", 0.15)])
def test_a_memoriser_loses_the_share_that_is_flipped(noise, loss):
    x = np.random.default_rng(0).uniform(-1, 1, (3000, 1))
    curves = stress(x, x[:, 0] > 0, {"near": KNeighborsClassifier(1)}, rates=[0.3], noise=noise)
    assert curves.mean("near") == pytest.approx([1, 1 - loss], abs=0.035)
    assert 0 < curves.standard_error("near")[1] < 0.03


def test_rows_of_one_group_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 4)
    X, y = sp.csr_array(rng.random((200, 3))[groups]), rng.integers(2, size=200)[groups]
    apart, mixed = (stress(X, y, KNeighborsClassifier(1), rates=[0.1], groups=g) for g in (groups, None))
    assert apart.mean("KNeighborsClassifier")[0] < 0.65 < 0.9 < mixed.mean("KNeighborsClassifier")[0]


def test_a_pipeline_gets_the_raw_frame():
    frame = pd.DataFrame({"colour": np.tile(["red", "green", "blue"], 100)}, index=np.arange(300)[::-1])
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"])), DecisionTreeClassifier())
    curves = stress(frame, frame["colour"].str.upper(), [pipeline, "adaboost"], rates=[0.2])
    assert curves.mean("Pipeline").tolist() == curves.mean("adaboost").tolist() == [1, 1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rates": [20]}, "rates"),
        ({"learners": "forest"}, "forest"),
        ({"folds": 1}, "folds"),
        ({"noise": "x"}, "noise"),
    ],
)
def test_bad_options_are_named(options, words, votes):
    with pytest.raises(InputError, match=words):
        stress(*votes, **options)


def test_the_command_prints_and_draws(tmp_path, capsys):
    rng = np.random.default_rng(0)
    size, kind = rng.standard_normal(240), rng.choice(["a", "b"], 240)
    pl.DataFrame({"size": size, "kind": kind, "y": np.where(size > 0, "big", "small")}).write_csv(
        tmp_path / "t.csv"
    )
    command = ["stress", str(tmp_path / "t.csv"), "--label", "y", "--rates", "0.3"]
    assert main([*command, "-o", str(tmp_path / "s.png"), "--json"]) == 0
    learners = json.loads(capsys.readouterr().out)["learners"]
    assert tuple(learners) == LEARNERS
    assert all(each["accuracy"][0] > 0.85 for each in learners.values())
    assert imread(tmp_path / "s.png").std() > 0.05
    assert main([*command, "-o", str(tmp_path / "s.doc")]) == 1
    assert ".png" in capsys.readouterr().err
