import contextlib
import json
import subprocess
import sys
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import polars as pl
import pytest

import steadfit
from steadfit.errors import InputError
from steadfit.objective import Logistic, Loss, Penalty
from steadfit.persist import archive as model_file
from steadfit.persist.format import FORMAT
from steadfit.persist.state import from_json, to_json

X = pl.DataFrame({"x": np.linspace(0, 1, 40), "c": ["a", "b"] * 20})
Y = ["no"] * 20 + ["yes"] * 20


@pytest.fixture
def saved(tmp_path):
    steadfit.BoostingClassifier(Logistic(2), n_rounds=2).fit(X, Y).save(path := tmp_path / "model")
    return path


def rewrite(path, name, edit, *, sign=False, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = edit(members[name])
    header = json.loads(members.pop("header.json"))
    header |= {"sha256": model_file._digest(members)} if sign else {}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for member, content in {"header.json": json.dumps(header), **members}.items():
            archive.writestr(member, content)


def test_a_loaded_model_saves_as_the_same_file(saved, tmp_path):
    model = steadfit.load(saved)
    assert (model.loss, model.predict(X).tolist()) == (Logistic(2), Y)
    model.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_every_loss_and_penalty_can_be_saved():
    def kinds(base):
        return [kind for own in base.__subclasses__() for kind in [own, *kinds(own)]]

    ours = [kind for kind in kinds(Loss) + kinds(Penalty) if kind.__module__.startswith("steadfit.objective")]
    assert {f"objective.{kind.__name__}" for kind in ours if is_dataclass(kind)} <= set(FORMAT)


@pytest.mark.parametrize("tag", [tag for tag in FORMAT if not tag.endswith(("Classifier", "Regressor"))])
def test_a_class_has_just_the_fields_that_the_format_lists(tag):
    home, stored = FORMAT[tag]
    kind = resolve_name(f"steadfit.{home}")
    names = [field.name for field in fields(kind) if field.init] if is_dataclass(kind) else list(kind._fields)
    assert names == stored.split()


@pytest.mark.parametrize("tag", [tag for tag in FORMAT if tag.endswith(("Classifier", "Regressor"))])
def test_an_estimator_comes_back_with_all_its_attributes(tag, tmp_path):
    model = getattr(steadfit, FORMAT[tag][0])().fit(X, np.arange(40) // 20)
    model.owner = "sales"
    model.save(tmp_path / "model")
    assert vars(steadfit.load(tmp_path / "model")).keys() == vars(model).keys()


def test_plain_values_survive_json():
    value = [None, True, 2**70, -np.inf, "é", (1, [2]), {3: "a", (4,): {"array": 0}}]
    assert from_json(json.loads(json.dumps(to_json(value, []), allow_nan=False)), []) == value


def test_a_users_own_class_is_refused_and_the_old_file_kept(saved):
    class Mine(Loss):
        value, slope = Logistic().value, Logistic().slope

    before = saved.read_bytes()
    with pytest.raises(InputError, match=r"Mine.*pickle"):
        steadfit.load(saved).set_params(loss=Mine()).save(saved)
    assert saved.read_bytes() == before


def test_an_edited_file_is_refused(saved):
    rewrite(saved, "model.json", lambda text: text.replace(b'"x"', b'"z"'))
    with pytest.raises(InputError, match="changed after it was saved"):
        steadfit.load(saved)


def test_a_newer_file_is_refused(saved):
    rewrite(saved, "header.json", lambda text: text.replace(b'"version": ', b'"version": 9'))
    with pytest.raises(InputError, match=r"version 9.*Upgrade"):
        steadfit.load(saved)


@pytest.mark.parametrize("tag", ["os.system", "tables.Source", "tables.Path", "solve.Problem", "cli.Review"])
def test_a_file_can_name_only_steadfits_records(saved, tag):
    rewrite(saved, "model.json", lambda text: text.replace(b"objective.Logistic", tag.encode()), sign=True)
    with pytest.raises(InputError, match="not a class that a model file may hold"):
        steadfit.load(saved)


def test_foreign_files_are_refused(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=[1])
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("x,y\n")
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="not a steadfit model"):
            steadfit.load(path)


def test_a_file_that_is_cut_or_has_a_changed_byte_is_refused_or_unharmed(saved):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    expected = steadfit.load(saved).predict_proba(X)
    for place in rng.integers(len(content), size=150):
        saved.write_bytes(content[:place])
        with pytest.raises(InputError):
            steadfit.load(saved)
        saved.write_bytes(content[:place] + rng.bytes(1) + content[place + 1 :])
        with contextlib.suppress(InputError):
            np.testing.assert_array_equal(steadfit.load(saved).predict_proba(X), expected)


CAPPED = """
import resource, sys
from steadfit.errors import InputError
from steadfit.persist.archive import load
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 50 * 2**20,) * 2)
for path in sys.argv[1:]:
    try:
        load(path)
    except InputError as error:
        print(error, repr(error.__cause__))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads its memory use from /proc")
def test_files_that_claim_much_memory_are_refused_under_a_cap(saved, tmp_path):
    packed, huge = tmp_path / "packed", tmp_path / "huge"
    packed.write_bytes(saved.read_bytes())
    rewrite(packed, "0.npy", lambda _: bytes(80 * 2**20), compression=zipfile.ZIP_DEFLATED)
    with huge.open("wb") as file:
        file.truncate(3 * 2**30)
    rewrite(saved, "0.npy", lambda content: content.replace(b",), }" + b" " * 10, b"0" * 10 + b",), }"))
    done = subprocess.run([sys.executable, "-c", CAPPED, packed, huge, saved], capture_output=True, text=True)
    first, second, third = done.stdout.splitlines()
    assert ("damaged" in first, "too large" in second, "damaged" in third) == (True, True, True)
    assert "MemoryError" not in done.stdout


def test_a_file_of_version_2_opens_whole():
    model = steadfit.load(path := Path(__file__).with_name("version_2.steadfit"))
    expected = json.loads(path.with_suffix(".json").read_text())
    assert model.labels_.tolist() == expected["labels"]
    assert [*map(list, model.review(3, 1).rows())] == expected["review"]
    np.testing.assert_allclose(
        model.predict_proba(np.linspace(-1, 1, 60)[::20, None])[:, 1], expected["dog"], rtol=1e-4
    )
