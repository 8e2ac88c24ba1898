import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import steadfit

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_version_1_file_loads_and_predicts_as_it_did(name):
    model, rows = steadfit.load(FOLDER / f"{name}.steadfit"), pl.read_ndjson(FOLDER / "rows.jsonl")
    assert model.predict(rows).tolist() == pytest.approx(EXPECTED[name]["predict"])
    if hasattr(model, "classes_"):
        np.testing.assert_allclose(model.predict_proba(rows), EXPECTED[name]["predict_proba"], atol=1e-5)


def test_a_version_1_robust_model_keeps_its_findings():
    model = steadfit.load(FOLDER / "robust.steadfit")
    assert (model.summary().rows, len(model.error_proba_)) == (150, 150)
    assert model.review(top=0, audit=5)["audit"].sum() == 5
