import json
import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse as sp

import steadfit
from steadfit.cli import main
from steadfit.persist.format import FORMAT

FOLDER = Path(__file__).with_name("version_1")
ROWS = pl.read_ndjson(FOLDER / "rows.jsonl").to_dict(as_series=False)
EXPECTED = {
    name: {"frame": ROWS} | found
    for name, found in json.loads((FOLDER / "expected.json").read_text()).items()
} | json.loads((FOLDER / "expected_more.json").read_text())
WITH_FINDINGS = [name for name in EXPECTED if "summary" in EXPECTED[name]]


def rows_of(expected):
    forms = {"frame": pl.DataFrame, "array": np.array, "sparse": sp.csr_array}
    return next(make(expected[form]) for form, make in forms.items() if form in expected)


@pytest.fixture(params=["as stored", "saved again"])
def load(request, tmp_path):
    def load_model(name):
        model = steadfit.load(FOLDER / f"{name}.steadfit")
        if request.param == "as stored":
            return model
        model.save(tmp_path / "again")
        return steadfit.load(tmp_path / "again")

    return load_model


def assert_predicts_as_stored(model, expected):
    X = rows_of(expected)
    if hasattr(model, "classes_"):
        assert list(map(str, model.predict(X).tolist())) == list(map(str, expected["predict"]))
        np.testing.assert_allclose(model.predict_proba(X), expected["predict_proba"], atol=1e-5)
    else:
        np.testing.assert_allclose(model.predict(X), np.array(expected["predict"], float))


def assert_holds(found, stored):
    """Later versions may add to a summary."""
    if isinstance(stored, dict):
        for key in stored:
            assert_holds(found[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(found, stored, strict=True):
            assert_holds(*pair)
    else:
        assert found == stored


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_predicts_as_it_did(load, name):
    assert_predicts_as_stored(load(name), EXPECTED[name])


@pytest.mark.parametrize("name", WITH_FINDINGS)
def test_a_robust_model_keeps_its_findings(load, name):
    model, expected = load(name), EXPECTED[name]
    assert model.error_proba_.tolist() == expected["error_proba_"]
    assert_holds(model.review(top=8, audit=8).to_dict(as_series=False), expected["review"])
    figures = {key: value for key, value in expected["summary"].items() if key != "verdict"}
    assert_holds(json.loads(json.dumps(model.summary().to_dict())), figures)
    assert "None" not in str(model.summary())
    chances = model.error_proba(rows_of(expected), expected["y"])
    np.testing.assert_allclose(chances, expected["error_proba"], atol=1e-5)


def test_the_stored_files_hold_every_class_of_version_1():
    texts = (zipfile.ZipFile(path).read("model.json").decode() for path in FOLDER.glob("*.steadfit"))
    tags = {tag for text in texts for tag in re.findall(r'"([a-z]+\.[A-Z]\w+)"', text)}
    assert len(tags) == 64 and tags <= set(FORMAT)


def test_answered_review_files_are_read(monkeypatch, capsys):
    monkeypatch.chdir(FOLDER)
    assert (
        main(["fit", "pets.csv", "--label", "pet", "--verified", "round_1.csv", "round_2.xlsx", "--json"])
        == 0
    )
    facts, stored = json.loads(capsys.readouterr().out), EXPECTED["reviewed"]["summary"]
    assert (facts["verified"], facts["audited"]) == (stored["verified"], stored["audited"]) == (50, 35)
    assert stored["noise"]["low"] <= facts["noise"]["value"] <= stored["noise"]["high"]
