"""What the figures share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steadfit.arrays import Array

BLUE, RED, GREEN, GREY = "#3b6ea5", "#c8452f", "#3a8f5c", "#9aa5b1"


def panels(count: int, width: float = 4, height: float = 3.3, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels side by side, each of that size in inches."""
    figure = Figure(figsize=(count * width, height), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False, **shared)[0])
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def legend(ax: Axes, **place: Any) -> None:
    ax.legend(frameon=False, fontsize="small", **place)


def level_line(ax: Axes, v: Array, level: float = 0.0, **style: Any) -> None:
    """The line v·x = level, which leaves the limits of the panel as they are."""
    foot, limits = level * v / (v @ v), {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    ax.axline(tuple(foot), tuple(foot + np.array([-v[1], v[0]])), **style)
    ax.set(**limits)
