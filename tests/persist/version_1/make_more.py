"""Write the models that `make.py` leaves out, and answered review files, with what version 1 made of them.

Like `make.py`, it ran on the release that wrote version 1, and must never be run again.
"""

import contextlib
import datetime
import io
import json
import os
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse as sp

import steadfit
from steadfit import objective as o
from steadfit.cli import main
from steadfit.noise import flip_labels

os.chdir(Path(__file__).parent)
warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
expected = {}


def keep(name, model, X, y=None):
    """Save the model, and its outputs for the rows X, which have the labels y."""
    model.save(f"{name}.steadfit")
    if isinstance(X, pl.DataFrame):
        found = {"frame": X.to_dict(as_series=False)}
    else:
        found = {"sparse" if sp.issparse(X) else "array": sp.csr_array(X).toarray().tolist()}
    found["predict"] = list(map(str, model.predict(X).tolist()))
    if hasattr(model, "classes_"):
        found["predict_proba"] = model.predict_proba(X).tolist()
    if hasattr(model, "summary"):
        found |= {
            "y": y.tolist(),
            "error_proba": model.error_proba(X, y).tolist(),
            "error_proba_": model.error_proba_.tolist(),
            "summary": model.summary().to_dict(),
            "review": model.review(top=8, audit=8).to_dict(as_series=False),
        }
    expected[name] = found


def robust(name, X, y, new=None, settings=None, **options):
    model = steadfit.RobustClassifier(random_state=0, **(settings or {})).fit(X, y, **options)
    keep(name, model, X[:4] if new is None else new, y[:4])


def command(line):
    with contextlib.redirect_stdout(out := io.StringIO()):
        assert main([*line.split(), "--json"]) == 0
    return json.loads(out.getvalue())


# Every loss and penalty.
X = rng.normal(size=(60, 3)).round(2)
score = X[:, 0] + 0.5 * rng.normal(size=60)
margins = [o.Exponential(), o.Hinge(), o.LeakyHinge(0.2), o.MadaBoost(), o.SquaredHinge(), o.SquaredMargin()]
margins += [o.Unhinged(), o.Sigmoid(), o.GeneralisedCrossEntropy(0.5), o.NoiseCorrected(o.Logistic(), 0.1)]
margins += [o.maximum(o.Hinge(), o.Logistic().compose(scale=2)) + 0.1 * o.SquaredHinge()]
for place, loss in enumerate(margins):
    keep(f"margin_{place}", steadfit.LinearClassifier(loss, alpha=0.1).fit(X, score > 0), X[:3])
keep("zero_one", steadfit.LinearClassifier(alpha=0.1).fit(X, score > 0).set_params(loss=o.ZeroOne()), X[:3])
residuals = [o.Absolute(), o.Huber(0.5), o.Quantile(0.8), "huber"]
penalties = [o.L1(), o.L2(), o.Lp(1.5), o.ElasticNet(0.3), o.NoPenalty(), o.PositiveCone(), o.Box(-1, 0.5)]
penalties += [o.L1() + o.PositiveCone(), o.Ball(2, 0.5), o.L1() + 0.5 * o.Norm(2)]
penalties += [o.maximum(o.L1(), o.L2())]
for place, penalty in enumerate(penalties):
    loss = residuals[place] if place < len(residuals) else o.Squared()
    keep(f"residual_{place}", steadfit.LinearRegressor(loss, penalty, alpha=0.1).fit(X, score), X[:3])
cone = steadfit.LinearRegressor(alpha=0.1).fit(X, score).set_params(penalty=o.Epigraph(o.Norm(2)))
keep("epigraph", cone, X[:3])
days = np.where(score > 0, datetime.date(2024, 1, 1), datetime.date(2025, 1, 1))
keep("date_classes", steadfit.LinearClassifier(alpha=0.1).fit(X, days), X[:3])

# Robust models of each shape of table.
truth = rng.integers(3, size=90)
given = flip_labels(truth, 0.15, rng=rng)
narrow = (rng.normal(size=(90, 3)) + 2.5 * np.eye(3)[truth]).round(1)
far = narrow[:4] * [[1], [50], [-50], [1]]
wide = np.hstack([narrow, rng.normal(size=(90, 320)).round(1)])[:48]
counts = sp.csr_array(np.hstack([narrow.clip(0), 3.0 * (rng.random((90, 330)) < 0.02)]))
robust("far_cells", narrow, given, far)
robust("wide", wide, given[:48])
robust("sparse_wide", counts, given)
robust("sparse_narrow", counts[:, :12], given)
robust("answers", narrow, given, verified=dict(enumerate(truth[:30].tolist())), audited=range(25))
robust("known_noise", narrow, given, settings={"noise_matrix": 0.85 * np.eye(3) + 0.05})
quadratic = {"members": [steadfit.LinearClassifier(alpha=1e-4, degree=2)]}
robust("own_member", X, (X[:, 0] * X[:, 1] > 0).astype(int), settings=quadratic)
keep("sparse_kernel", steadfit.SupportVectorClassifier("rbf", alpha=0.1).fit(counts, truth), counts[:4])

shop = np.arange(600) % 290
x = rng.normal(size=600).round(2)
shops = pl.DataFrame({"shop": [f"Shop {number}" for number in shop], "x": x})
shops = shops.with_columns(pl.when(pl.col("x") < 2).then("shop").otherwise(pl.lit("n/a")))
odd_rows = pl.DataFrame({"shop": ["shop 3", "NULL", "elsewhere", "–"], "x": [0.2, None, 90.0, -0.1]})
robust("many_levels", shops, flip_labels((np.abs(x) > 0.7).astype(int), 0.1, rng=rng), odd_rows)

words = np.array([["猫が", "purrs", "🐈"], ["犬が", "barks", "🐕"], ["นกฮูก", "hoots", "it's"]])
notes = [
    " ".join([*rng.choice(words[k], 2), *rng.choice(["The", "A", "ｏｎｅ", "x_1", "so"], 3)]) for k in truth
]
robust("text", pl.DataFrame({"note": notes}), given)
robust("text_and_numbers", pl.DataFrame({"note": notes, "x": narrow[:, 0]}), given)

# The command: a cluster's model, and review files with answers.
names = np.array(["cat", "dog", "owl"])
pets = pl.DataFrame({"id": [f"{7 * row:04d}" for row in range(90)], "a": narrow[:, 0], "b": narrow[:, 1]})
pets.with_columns(pet=np.where(np.arange(90) == 5, "", names[given])).write_csv("pets.csv")
command("fit pets.csv --label pet --scheduler local -o cluster.steadfit")
keep("cluster", steadfit.load("cluster.steadfit"), pets[:4], names[given[:4]])
command("fit pets.csv --label pet --top 10 --audit 25 --review round_1.csv")
sheet = pl.read_csv("round_1.csv", infer_schema=False)
sheet.with_columns(answer=names[truth[sheet["row"].cast(int) - 1]]).write_csv("round_1.csv")
command("fit pets.csv --label pet --top 5 --audit 10 --verified round_1.csv --review round_2.xlsx")
sheet = pl.read_excel("round_2.xlsx")
sheet.with_columns(answer=names[truth[sheet["row"] - 1]]).write_excel("round_2.xlsx")
command("fit pets.csv --label pet --verified round_1.csv round_2.xlsx -o reviewed.steadfit")
keep("reviewed", steadfit.load("reviewed.steadfit"), pets[:4], names[given[:4]])

Path("expected_more.json").write_text(json.dumps(expected) + "\n")
