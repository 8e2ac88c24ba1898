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
from steadfit.noise.class_summary import ClassSummary
from steadfit.noise.sources.quality import ranked
from steadfit.report import plots
from steadfit.report.thumbnails import thumbnails
from steadfit.review.sheet import CHANCE, as_texts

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
    busiest = sorted(summary.sources, key=lambda own: -own.answers)[:_MOST_SOURCES]
    package = files("steadfit.report")
    script = package.joinpath("sort.js").read_text("utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {"percent": "{:.1%}".format, "count": "{:,}".format}
    page = environment.from_string(package.joinpath("page.html").read_text("utf-8")).render(
        title=title,
        summary=summary,
        notes=notes or summary.table_notes,
        conflicts=None if conflicts is None else as_texts(conflicts.head(_MOST_CONFLICTS)),
        suspects=as_texts(suspects),
        thumbnails=thumbnails(suspects, folder),
        sources=ranked(busiest) if isinstance(summary, ClassSummary) else [],
        pictures=_pictures(summary),
        most_classes=plots.MOST_CLASSES,
        chance_columns=(CHANCE, "error_proba"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replacing(path) as file:
        file.write(page.encode("utf-8", "replace"))


def _pictures(summary: Any) -> dict[str, str]:
    has_classes = isinstance(summary, ClassSummary)
    height = max(2.2, min(5.0, 1.2 + 0.3 * len(summary.classes if has_classes else summary.chart[1])))
    wanted = {
        "class_noise": (plots.plot_class_noise, height, has_classes),
        "matrix": (plots.plot_noise_matrix, height, has_classes),
        "calibration": (plots.plot_calibration, 3.2, has_classes and summary.calibration),
        "errors": (plots.plot_errors, height, not has_classes and summary.chart[1]),
        "features": (plots.plot_features, 3.2, summary.features),
    }
    return {
        name: _picture(plot, summary, size) for name, (plot, size, is_shown) in wanted.items() if is_shown
    }


def _picture(plot: Callable[[Any, Axes], Axes], summary: Summary, height: float) -> str:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        plot(summary, figure.add_subplot())
        figure.savefig(drawing := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
