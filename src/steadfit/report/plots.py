"""Each plot takes `model.summary()`, draws on `ax` or on a new pyplot figure, and returns the axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

if TYPE_CHECKING:
    from steadfit.noise import Summary
    from steadfit.noise.class_summary import ClassSummary

MOST_CLASSES = 30
MOST_FEATURES = 12

_BLUE, _INK, _GREY = "#3b6ea5", "#1f2933", "#9aa5b1"


def plot_class_noise(summary: ClassSummary, ax: Axes | None = None) -> Axes:
    """The share of each given label that is wrong, with its interval, for the noisiest labels."""
    shown = [summary.classes[place] for place in noisiest(summary)]
    ax = _bars(
        ax,
        [each.label for each in shown],
        [each.noise.value * (each.noise.low > 0 or not summary.is_floor) for each in shown],
    )
    ax.hlines(
        range(len(shown)), [each.noise.low for each in shown], [each.noise.high for each in shown], _INK
    )
    ax.set_xlim(0, max(0.05, ax.get_xlim()[1]))
    ax.set_xlabel(f"Share of the label's rows that {'look like slips' if summary.is_floor else 'are wrong'}")
    return ax


def plot_noise_matrix(summary: ClassSummary, ax: Axes | None = None) -> Axes:
    """How often each true class is given each label. Only the errors are shaded."""
    ax = _axes(ax)
    places = sorted(noisiest(summary))
    matrix = np.asarray(summary.matrix)[np.ix_(places, places)]
    errors = np.ma.masked_array(matrix, np.eye(len(places), dtype=bool))
    darkest = max(0.05, errors.max())
    mesh = ax.pcolormesh(errors, cmap="Blues", vmin=0, vmax=darkest, edgecolors="white", linewidth=0.5)
    names = [_short(summary.classes[place].label, 18) for place in places]
    middles = np.arange(len(places)) + 0.5
    crowded = max(map(len, names)) * len(names) > 40 and max(map(len, names)) > 2
    ax.set_xticks(middles, names, parse_math=False, rotation=90 if crowded else 0)
    ax.set_yticks(middles, names, parse_math=False)
    ax.set(xlabel="Given label", ylabel="True class", ylim=(len(places), 0))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    if len(places) > 8:
        ax.figure.colorbar(mesh, ax=ax, format=FuncFormatter(_percent), shrink=0.6)
        return ax
    for (true, given), share in np.ndenumerate(matrix):
        colour = "white" if true != given and share > 0.6 * darkest else _INK
        ax.text(given + 0.5, true + 0.5, f"{share:.0%}", ha="center", va="center", color=colour)
    return ax


def plot_calibration(summary: ClassSummary, ax: Axes | None = None) -> Axes:
    """How often held-out predictions match the audit, or else the given labels, by how sure they are."""
    ax = _axes(ax)
    said, found = (
        [getattr(part, name) for part in summary.calibration] for name in ("confidence", "accuracy")
    )
    lowest = max(0.0, min([*said, *found, 0.9]) - 0.05)
    ax.plot([lowest, 1], [lowest, 1], color=_GREY, linestyle="--", label="Perfect")
    ax.plot(said, found, "o-", color=_BLUE, label="This model", clip_on=False)
    measured = "Agrees with the given label" if summary.is_floor else "Right, among the audited rows"
    ax.set(xlabel="Stated confidence", ylabel=measured if summary.agreement else "Right, by its own estimate")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(_percent)
    ax.legend(frameon=False, loc="upper left")
    return ax


def plot_errors(summary: Any, ax: Axes | None = None) -> Axes:
    """For numbers, the share of each kind of slip. For tags, how often the commonest are missed."""
    meaning, shares = summary.chart
    ax = _bars(ax, names := list(shares)[:MOST_CLASSES], [shares[name] for name in names])
    ax.set(xlabel=meaning, xlim=(0, max(0.01, ax.get_xlim()[1])))
    return ax


def plot_features(summary: Summary, ax: Axes | None = None) -> Axes:
    """The features on which the predictions rest most."""
    names = list(summary.features)[:MOST_FEATURES]
    ax = _bars(ax, names, [summary.features[name] for name in names])
    ax.set_xlabel("Share of the model's reliance")
    return ax


def noisiest(summary: ClassSummary) -> list[int]:
    """The positions of as many classes as a plot can show, the noisiest first."""
    rates = [each.noise.value for each in summary.classes]
    return sorted(range(len(rates)), key=lambda place: -rates[place])[:MOST_CLASSES]


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _bars(ax: Axes | None, names: Sequence[object], shares: Sequence[float]) -> Axes:
    ax = _axes(ax)
    ax.barh(range(len(names)), shares, color=_BLUE, alpha=0.75, height=0.65)
    ax.set_yticks(range(len(names)), [_short(name, 28) for name in names], parse_math=False)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.xaxis.set_major_formatter(_percent)
    ax.tick_params(axis="y", length=0)
    return ax


def _percent(share: float, _: object) -> str:
    return f"{100 * share:.4g}%"


def _short(name: object, most: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= most else text[: most - 1] + "…"
