import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import steadfit
from steadfit.tables.files import source

QUICK = "fit pets.csv --label pet --learner boosting --rounds 9 --depth 2 -q -o m"
COMMAND = [sys.executable, "-m", "steadfit"]
EXAMPLES = Path(__file__).parents[2] / "examples"


def read(text):
    return pl.read_csv(io.StringIO(text), infer_schema=False)


def test_the_example_finds_its_flipped_labels(run):
    Path("data.csv").write_bytes((EXAMPLES / "breast_cancer.csv").read_bytes())
    words = run("fit data.csv --label diagnosis -o m --review review.csv --corrected c.csv").out
    flips = set(pl.read_csv(EXAMPLES / "breast_cancer_flips.csv")["id"])
    changed = set(pl.read_csv("c.csv").filter(basis="suggested")["id"])
    assert len(flips & changed) > 0.8 * len(flips | changed)
    assert "id: 'id'" in words
    assert "--verified review.csv" in words


@pytest.mark.parametrize("learner", ["robust", "linear", "boosting --depth 1 --rounds 5"])
def test_fit_predict_and_evaluate(run, pets, learner):
    pets.drop("truth").head(200).write_csv("train.csv")
    (pets := pets.tail(200)).write_csv("pets.csv")
    facts = json.loads(run(f"fit train.csv --label pet --learner {learner} -o m --json").out)
    assert facts["table"]["columns"] == {
        "pet": "label",
        "id": "id",
        "weight": "numbers",
        "age": "numbers",
        "home": "categories",
    }
    scored = read(run("predict m pets.csv").out)
    assert scored.columns == ["id", "prediction", "p_cat", "p_dog"]
    assert scored["id"].equals(pets["id"])
    accuracy = (scored["prediction"] == pets["truth"]).mean()
    assert accuracy > 0.9
    assert steadfit.load("m").predict(pets).tolist() == scored["prediction"].to_list()
    evaluation = json.loads(run("evaluate m pets.csv --json").out)
    assert evaluation["agreement"] + 0.03 < evaluation["accuracy"]["value"]
    assert evaluation["accuracy"]["low"] < accuracy <= evaluation["accuracy"]["high"]
    taken_as_right = json.loads(run("evaluate m pets.csv --json --clean").out)
    assert taken_as_right["accuracy"]["value"] == pytest.approx(evaluation["agreement"])


def test_evaluating_on_the_training_rows_is_pointed_out(run, pets):
    run("fit pets.csv --label pet -o m")
    assert "training rows" in run("evaluate m pets.csv").err


def test_regression(run, pets):
    pets.drop("pet").write_csv("clean.csv")
    assert (
        "above the optimum" in run("fit clean.csv --label weight --learner regression --penalty l1 -o m").out
    )
    assert json.loads(run("evaluate m clean.csv --json").out)["rmse"] == pytest.approx(1, abs=0.15)
    assert read(run("predict m clean.csv").out).columns == ["id", "prediction"]


def test_the_seed_fixes_the_model(run, pets):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        run(f"fit pets.csv --label pet -q --seed {seed} -o {name}")
    assert Path("a").read_bytes() == Path("b").read_bytes() != Path("c").read_bytes()


def test_blank_labels_are_counted_and_still_predicted(run, pets):
    pets.drop("truth").with_columns(pet=pl.when(pl.col("age") > 1).then("pet")).write_csv("pets.csv")
    blanks = (pets["age"] == 1).sum()
    assert f"blank label, left out of training: {blanks}." in run(QUICK.replace(" -q", "")).out
    assert len(read(run("predict m pets.csv").out)) == len(pets)


def test_the_summary_names_merged_labels_and_giveaways(run, pets):
    label = pl.when(pl.col("age") > 1).then("pet").otherwise(pl.col("pet").str.to_uppercase())
    pets.with_columns(copy="pet", pet=label).write_csv("pets.csv")
    words = run(QUICK.replace(" -q", " --ignore truth --category age")).out
    for part in [
        "'cat', 'CAT' count as one",
        "'copy' gives the label away",
        "as asked: 'truth'",
        "ies: 'age'",
    ]:
        assert part in words


def test_predict_finds_columns_by_name(run, pets):
    run(QUICK)
    pets.select(reversed(pets.columns)).rename(str.upper).write_csv("other.csv", separator=";")
    assert (
        run("predict m other.csv").out.partition("\n")[2] == run("predict m pets.csv").out.partition("\n")[2]
    )
    Path("one.csv").write_text("home,age,weight\nigloo,3,10\n")
    assert json.loads(run("predict m one.csv --json").out)["prediction"] == "dog"
    pets.drop("weight").write_csv("short.csv")
    assert "no column 'weight'" in run("predict m short.csv", fails=True).err


def test_predict_in_batches_gives_the_same_file(run, pets, monkeypatch):
    run(QUICK)
    run("predict m pets.csv -o whole.csv")
    monkeypatch.setattr(source, "_BLOCK", 2000)
    run("predict m pets.csv -o batches.csv")
    assert Path("whole.csv").read_text() == Path("batches.csv").read_text()


def test_libsvm_needs_no_label_and_may_be_narrower_or_wider_at_prediction(run):
    Path("train").write_text("+1 5:1 1:1\n\n-1 2:1\n" * 20)
    Path("new").write_text("0 1:1\n\n0 2:1 9:1\n0 2:1\n")
    run("fit train --learner linear -o m -q")
    assert read(run("predict m new").out)["prediction"].to_list() == ["+1", "-1", "-1"]
    assert json.loads(run("evaluate m train --json").out)["agreement"] == 1


@pytest.mark.parametrize("as_array", [False, True])
def test_the_command_uses_a_model_fitted_in_python(run, pets, as_array):
    X = pets.select("weight", "age")
    model = steadfit.BoostingClassifier(n_rounds=5).fit(X.to_numpy() if as_array else X, pets["pet"])
    model.save("m")
    X.write_csv("new.csv")
    assert read(run("predict m new.csv").out)["prediction"].to_list() == model.predict(X).tolist()


def test_what_the_user_knows_reaches_the_model(run, pets):
    Path("noise.csv").write_text("true,dog,cat\ndog,0.9,0.1\ncat,0.2,0.8\n")
    facts = json.loads(run("fit pets.csv --label pet --noise-matrix noise.csv --groups age --json").out)
    np.testing.assert_allclose(facts["matrix"], [[0.8, 0.2], [0.1, 0.9]])
    assert facts["table"]["columns"]["age"] == "groups"
    pets.drop("truth").with_columns(w=(pl.col("age") > 3).cast(int)).write_csv("pets.csv")
    facts = json.loads(run("fit pets.csv --label pet --clean-class DOG --weights w --json").out)
    assert (facts["classes"][1]["flagged"], facts["rows"]) == (0, (pets["age"] > 3).sum())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --label pet", "absent.csv: No such file"),
        ("fit pets.csv", "--label"),
        ("fit pets.csv --label pets", "Did you mean 'pet'"),
        ("fit pets.csv --label weight", "--task regression"),
        ("fit pets.csv --label pet --learner regression", "needs numbers"),
        ("fit pets.csv --label pet --alpha 1", "--alpha needs --learner linear"),
        ("fit pets.csv --label pet --learner linear --loss hige", "hinge"),
        ("fit pets.csv --label pet --clean-class cow", "'cow'"),
        ("fit pets.csv --label pet --ignore weight age home", "no column to learn from"),
        ("fit pets.csv --label pet --encoding klingon", "klingon"),
        ("fit pets.csv --label pet --threads 0", "--threads"),
        ("fit pets.csv --lable pet", "--label"),
        ("fit pets.csv --label pet -o ./pets.csv", "is an input"),
        ("fit pets.csv --label pet -o x --review x", "Two outputs"),
        ("fit pets.csv --label pet -o absent/m", "no folder"),
        ("predict pets.csv pets.csv", "not a steadfit model"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, pets, line, message):
    before = Path("pets.csv").read_bytes()
    _, out, err = run(line, fails=True)
    assert message in err
    assert (out, err.count("\n")) == ("", 1)
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_quiet_and_version(run, pets):
    assert run(QUICK)[1:] == ("", "")
    assert run("--version").out.strip() == steadfit.__version__


def test_help_loads_no_numerical_library_and_obeys_no_color():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "steadfit", "fit", "--help"],
        env=os.environ | {"NO_COLOR": "1", "FORCE_COLOR": "1", "PYTHONIOENCODING": "utf-8"},
        capture_output=True,
    )
    assert b"--verified" in done.stdout
    assert b"\x1b[3" not in done.stdout
    assert b" numpy\n" not in done.stderr


def test_shell_completion_knows_the_options():
    assert "--verified" in steadfit.cli.app.generate_completion(shell="bash")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("how", "code", "words"), [("close", 141, b""), ("interrupt", 130, b"Stopped.\n")])
def test_predict_from_standard_input_stops_cleanly(run, pets, how, code, words):
    run(QUICK)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "predict", "m", "-", "-q"], **pipes) as process:
        process.stdin.write(pl.concat([pets] * 50).write_csv().encode())
        process.stdin.close()
        assert process.stdout.readline() == b"id,prediction,p_cat,p_dog\n"
        if how == "close":
            process.stdout.close()
        else:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        assert (process.stderr.read(), process.wait()) == (words, code)
