"""The report: one HTML file that needs nothing else, not even a network."""

from __future__ import annotations

import base64
import hashlib
import io
import warnings
from collections.abc import Callable, Sequence
from importlib.resources import files
from os import PathLike
from typing import TYPE_CHECKING, Any

import jinja2
import matplotlib
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steadfit.atomic import replacing
from steadfit.noise.sources.quality import ranked
from steadfit.report import plots
from steadfit.report.thumbnails import thumbnails
from steadfit.review.sheet import CHANCE

if TYPE_CHECKING:
    from steadfit.noise import Summary

# The browser sets the text, as it has fonts for every script. The salt makes equal reports equal files.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "steadfit", "font.size": 9}
_WIDTH = 4.9
_MOST_CONFLICTS = _MOST_SOURCES = 1000


def write_report(
    path: str | PathLike[str],
    summary: Summary,
    suspects: pl.DataFrame,
    *,
    title: str = "the training data",
    notes: Sequence[str] = (),
    conflicts: pl.DataFrame | None = None,
    folder: str | None = None,
) -> None:
    """Write `model.summary()` and a table of rows as a web page.

    `suspects` may be `model.review(audit=0, order="errors")`, and `conflicts` is `model.conflicts_`.
    A column of image paths, which may start from `folder`, is shown as pictures.
    """
    package = files("steadfit.report")
    script = package.joinpath("sort.js").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,}".format}
    page = environment.from_string(package.joinpath("page.html").read_text("utf-8")).render(
        title=title,
        summary=summary,
        notes=notes or summary.table_notes,
        conflicts=None if conflicts is None else conflicts.head(_MOST_CONFLICTS),
        suspects=suspects,
        thumbnails=thumbnails(suspects, folder),
        sources=ranked(sorted(summary.sources, key=lambda own: -own.answers)[:_MOST_SOURCES]),
        pictures=_pictures(summary),
        most_classes=plots.MOST_CLASSES,
        chance_columns=(CHANCE, "error_proba"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replacing(path) as file:
        file.write(page.encode("utf-8", "replace"))


def _pictures(summary: Summary) -> dict[str, str]:
    classes = len(plots.noisiest(summary))
    height = max(2.2, min(5.0, 1.2 + 0.3 * classes))
    pictures = {
        "class_noise": _picture(plots.plot_class_noise, summary, height),
        "matrix": _picture(plots.plot_noise_matrix, summary, height),
    }
    if summary.calibration:
        pictures["calibration"] = _picture(plots.plot_calibration, summary, 3.2)
    return pictures | ({"features": _picture(plots.plot_features, summary, 3.2)} if summary.features else {})


def _picture(plot: Callable[[Summary, Axes], Axes], summary: Summary, height: float) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        plot(summary, figure.add_subplot())
        figure.savefig(drawing := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
