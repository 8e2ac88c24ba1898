import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import steadfit
from steadfit import report
from steadfit.cli import main

SCRIPT = "<script>document.title = 'run'</script>"


def labelled_table(n_classes):
    rng = np.random.default_rng(0)
    truth = np.arange(20 * n_classes + 200) % n_classes
    given = np.where(rng.random(len(truth)) < 0.2, rng.permutation(truth), truth)
    names = np.array([SCRIPT, "$x_$ 猫", *(f"class {place}" for place in range(2, n_classes))])
    note = [f"{SCRIPT} {'long words ' * (row % 99)}{'x' * 300} {row}" for row in range(len(truth))]
    return pl.DataFrame(
        {"<b>x</b>": 9 * truth + rng.normal(size=len(truth)), "note": note, "y": names[given]}
    )


@pytest.mark.parametrize("n_classes", [2, 26])
def test_the_report_in_a_browser(browser, tmp_path, n_classes):
    labelled_table(n_classes).write_csv(data := tmp_path / "data.csv")
    assert main(["fit", str(data), "--label", "y", "--top", "40", "--report", str(tmp_path / "r.html")]) == 0
    page, requests, complaints = browser.new_page(viewport={"width": 800, "height": 600}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address := (tmp_path / "r.html").as_uri())

    assert (requests, complaints, page.title()) == ([address], [], "Label quality of data.csv")
    assert "labels" in page.inner_text("#verdict")
    assert "Check a round" in page.inner_text("h1 + #recommendation")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("#classes tbody tr").count() == n_classes
    assert SCRIPT in page.inner_text("#suspects tbody")
    assert "<b>x</b>" in page.inner_text("#suspects thead")
    for descending in (False, True):
        page.click("#suspects th:first-child")
        rows = list(map(int, page.locator("#suspects td:first-child").all_inner_texts()))
        assert (len(rows), rows) == (40, sorted(rows, reverse=descending))


@pytest.fixture(scope="module")
def model():
    table = labelled_table(3)
    return steadfit.RobustClassifier(random_state=0).fit(table.drop("y", "note"), table["y"])


def test_the_plots_draw_the_summary(model):
    summary, (noise, matrix, calibration, features) = model.summary(), Figure().subplots(4)
    bars = report.plot_class_noise(summary, noise).patches
    assert [bar.get_width() for bar in bars] == sorted(
        (each.noise.value for each in summary.classes), reverse=True
    )
    assert report.plot_noise_matrix(summary, matrix).texts[1].get_text() == f"{summary.matrix[0, 1]:.0%}"
    curve = report.plot_calibration(summary, calibration).lines[1]
    assert list(curve.get_ydata()) == [part.accuracy for part in summary.calibration]
    assert report.plot_features(summary, features).get_yticklabels()[0].get_text() == "<b>x</b>"


def test_a_report_from_python_may_list_no_rows(model, tmp_path):
    report.write_report(tmp_path / "r.html", model.summary(), model.review(top=0, audit=0))
    assert str(model.summary().agreement) in (tmp_path / "r.html").read_text("utf-8")


def test_a_notebook_shows_the_summary_as_text(model):
    page = model._repr_mimebundle_()["text/html"]
    assert str(model.summary().agreement) in page
    assert SCRIPT not in page
    assert "RobustClassifier" in steadfit.RobustClassifier()._repr_mimebundle_()["text/html"]
