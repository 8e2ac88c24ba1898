import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest

import steadfit
from steadfit import RobustClassifier
from steadfit.cli import main
from steadfit.embed import hub
from steadfit.embed.vectors import text_vectors
from steadfit.errors import InputError
from steadfit.export import onnx_inputs, to_onnx
from steadfit.tables import Encoder

KINDS = {
    "animal": "dog cat horse sheep goat rabbit tiger wolf otter badger donkey leopard",
    "vehicle": "car bus truck tram van tractor scooter jeep ferry taxi lorry motorbike",
}
FRAMES = "That is the {} of my aunt", "We were told of a {}", "This {} was by the river", "Who has the old {}"


def table(words):
    rows = [
        (frame.format(word), kind)
        for kind, own in KINDS.items()
        for word in own.split()[words]
        for frame in FRAMES
    ]
    return pl.DataFrame(rows, ["text", "y"], orient="row")


TRAIN, NEW = table(slice(9)), table(slice(9, None))


def fit(embed):
    return RobustClassifier(random_state=0, embed=embed).fit(TRAIN.select("text"), TRAIN["y"])


def test_meaning_carries_over_to_new_words_and_through_the_model_file():
    plain, model = fit(False), fit(True)
    assert str(plain.summary()).count("--embed") == 1 and "--embed" not in str(model.summary())
    assert plain.score(NEW, NEW["y"]) < 0.7 and model.score(NEW, NEW["y"]) > 0.9
    assert model.encoder_.transform(NEW).sparse.nnz, "the words stay beside the vectors"
    model.save("m")
    np.testing.assert_array_equal(steadfit.load("m").predict_proba(NEW), model.predict_proba(NEW))
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString())
    np.testing.assert_allclose(
        session.run(None, onnx_inputs(model, NEW))[1], model.predict_proba(NEW), atol=1e-4
    )
    assert json.loads(session.get_modelmeta().custom_metadata_map["encoders"])["text"]["name"] == hub.ENGLISH


def test_a_vector_is_the_librarys_own_in_any_batch(monkeypatch):
    from sentence_transformers import SentenceTransformer

    checkpoint, texts = hub.Checkpoint.named(hub.ENGLISH), ["", "Short.", "long " * 900, *TRAIN["text"][:20]]
    together = text_vectors(checkpoint, texts)
    np.testing.assert_allclose(together, SentenceTransformer(str(checkpoint.folder)).encode(texts), atol=1e-5)
    monkeypatch.setenv("STEADFIT_CACHE", "another")
    np.testing.assert_allclose(
        np.vstack([text_vectors(checkpoint, [text]) for text in texts]), together, atol=1e-5
    )


def test_each_text_is_encoded_once_and_a_damaged_cache_costs_only_time(encoded, cache):
    checkpoint = hub.Checkpoint.named(hub.ENGLISH)
    first = text_vectors(checkpoint, ["a", "b", "a"])
    text_vectors(checkpoint, ["b", "c"])
    assert sorted(encoded) == ["a", "b", "c"]
    (cache / "vectors.sqlite").write_text("damaged" * 100)
    np.testing.assert_allclose(text_vectors(checkpoint, ["a", "b", "a"]), first, atol=1e-5)


def test_other_languages_get_the_multilingual_encoder():
    frame = pl.DataFrame(
        {"text": [f"Die Lieferung Nummer {n} kam leider viel zu spät an" for n in range(40)]}
    )
    assert Encoder.fit(frame, embed=True).texts[0].embedded.checkpoint.name == hub.MULTILINGUAL


def test_a_folder_is_an_encoder_until_it_changes_and_its_code_never_runs(capsys):
    shutil.copytree(hub.Checkpoint.named(hub.ENGLISH).folder, "encoder")
    TRAIN.write_csv("t.csv")
    assert main(["fit", "t.csv", "--label", "y", "--embed", "encoder", "-o", "m"]) == 0
    assert main(["predict", "m", "t.csv"]) == 0
    modules = json.loads(Path("encoder/modules.json").read_text())
    Path("encoder/own.py").write_text("open('ran', 'w').close()\nclass Layer: ...")
    Path("encoder/modules.json").write_text(json.dumps([*modules[:2], modules[2] | {"type": "own.Layer"}]))
    assert main(["predict", "m", "t.csv"]) == 1
    assert "another revision" in capsys.readouterr().err
    with pytest.raises(InputError, match="own code"):
        fit("encoder")
    assert not Path("ran").exists()


def test_what_is_missing_is_said_in_one_line(monkeypatch):
    import huggingface_hub

    with pytest.raises(InputError, match="nothing to embed"):
        RobustClassifier(embed=True).fit(pl.DataFrame({"x": [0.5, 1.5]}), [0, 1])
    with pytest.raises(InputError, match="cannot read text"):
        fit(hub.IMAGES)

    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", unreachable)
    with pytest.raises(InputError, match="could not be downloaded"):
        fit("some/model")
    monkeypatch.setattr(hub, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="embed extra"):
        fit(True)


def test_numbers_and_tags_are_learned_from_the_meaning_too():
    is_animal, is_new_animal = (np.array(own["y"] == "animal") for own in (TRAIN, NEW))
    legs = steadfit.RobustRegressor(embed=True).fit(
        TRAIN[["text"]], 4.0 * is_animal + np.arange(len(TRAIN)) % 3
    )
    assert np.mean((legs.predict(NEW[["text"]]) > 3) == is_new_animal) > 0.9
    tags = [["alive"] if own else ["loud", "metal"] for own in is_animal]
    model = steadfit.RobustMultilabelClassifier(embed=True).fit(TRAIN[["text"]], tags)
    assert np.mean((model.predict_proba(NEW[["text"]])[:, 0] > 0.5) == is_new_animal) > 0.9
