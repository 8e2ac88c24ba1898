"""Write one small model of each kind, with rows and its outputs for them.

The files pin version 1 of the format: once that is released, they must never be made again.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

import steadfit
from steadfit.objective import Logistic
from steadfit.tables.roles import Roles

HERE = Path(__file__).parent

rng = np.random.default_rng(0)
a, b = rng.normal(size=(2, 150)).round(2)
colour = rng.choice(["Red", "green", ""], 150)
table = pl.DataFrame(
    {
        "id": [f"r{row}" for row in range(150)],
        "a": pl.Series(a).scatter([1, 20], None),
        "b": b,
        "colour": colour,
        "day": [f"{day}/01/2024" for day in rng.integers(1, 29, 150)],
        "note": [" ".join(rng.choice(["quite", "good", "bad", "not", "très"], 4)) for _ in range(150)],
        "pair": rng.normal(size=(150, 2)).round(2).tolist(),
    }
)
score = a + np.sin(3 * b) + (colour == "Red")
two, three = np.where(score > 0, "yes", "no"), np.digitize(score, [-0.3, 0.8])
plain = table.select("id", "a", "b", "colour")

models = {
    "linear": steadfit.LinearClassifier(Logistic(2), alpha=0.01).fit(table, three),
    "polynomial": steadfit.LinearRegressor(degree=2, alpha=0.01).fit(plain, score),
    "kernel": steadfit.SupportVectorClassifier("rbf", alpha=0.01, n_landmarks=15).fit(plain, two),
    "trees": steadfit.BoostingClassifier(n_rounds=4, max_depth=2).fit(table, three),
    "boosted_columns": steadfit.BoostingClassifier(base="features", n_rounds=5).fit(plain, two),
    "mixture": steadfit.MixtureClassifier().fit(plain, two),
    "robust": steadfit.RobustClassifier(random_state=0).fit(plain, two),
    "robust_text": steadfit.RobustClassifier(random_state=0).fit(table.drop("day", "pair"), three),
}
models["robust"].roles_ = Roles(label="y", id="id")  # as the command leaves it

rows, expected = table.head(6), {}
for name, model in models.items():
    model.save(HERE / f"{name}.steadfit")
    expected[name] = {
        method: getattr(model, method)(rows).tolist()
        for method in ("predict", "predict_proba")
        if hasattr(model, method)
    }
rows.write_ndjson(HERE / "rows.jsonl")
(HERE / "expected.json").write_text(json.dumps(expected) + "\n")
