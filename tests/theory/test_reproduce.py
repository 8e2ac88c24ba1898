import json

import pytest
from matplotlib.image import imread

from steadfit import MixtureClassifier
from steadfit.cli import main
from steadfit.objective import Unhinged
from steadfit.theory import claims, experiments, trap_table
from steadfit.theory.claims import long_servedio
from steadfit.theory.claims.claim import Place
from steadfit.theory.figures import draw_all


@pytest.fixture(scope="module")
def shared():
    return experiments.Experiments()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row", [row for rows in claims.TEXTS.values() for row in rows])
def test_each_claim_holds(row, shared):
    found = list(row(shared))
    assert found
    assert [claim for claim in found if not claim.holds] == []


def test_the_figures_are_drawn(shared, tmp_path):
    paths = draw_all(shared, tmp_path)
    assert len(set(paths)) == 12
    assert all(imread(path).std() > 0.05 for path in paths)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_mixture_escapes_the_traps_on_other_samples(seed):
    errors = trap_table({"mixture": MixtureClassifier(random_state=seed)}, (0.05, 0.2, 0.3), seed=seed)
    assert max(errors["mixture"].values()) <= 0.01


def test_a_claim_can_fail():
    here = Place("here")
    failures = [
        here.equal("", 1, 2),
        here.near("", 1, 1.1),
        here.at_most("", 1, 2),
        here.at_least("", 1, float("nan")),
    ]
    assert not any(claim.holds for claim in [*failures, here.says("", "no minimiser", lambda: None)])


def test_the_command_fails_when_a_potential_is_wrong(monkeypatch, capsys):
    monkeypatch.setattr(claims, "TEXTS", {"Table 1 alone": [long_servedio.potentials]})
    monkeypatch.setattr(experiments.Experiments, "traps", {"learner": {("convex", 0.1): 0.5}})
    assert main(["reproduce"]) == 0
    assert "10 of 10 claims hold" in capsys.readouterr().out
    monkeypatch.setitem(long_servedio.POTENTIALS, "exponential", Unhinged())
    assert main(["reproduce", "--json"]) == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out)["mismatches"] == 1
    assert "exponential is a convex potential: claimed yes, got no" in printed.err
