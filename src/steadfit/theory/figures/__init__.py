"""The figures of the two texts, and of a stress test. None of them touches pyplot's global state."""

from pathlib import Path

from matplotlib.figure import Figure

from steadfit.atomic import replacing
from steadfit.progress import announce, listening
from steadfit.theory.curves import StressCurves
from steadfit.theory.experiments import Experiments
from steadfit.theory.figures import livni, long_servedio
from steadfit.theory.figures.canvas import panels


def draw_all(experiments: Experiments, folder: Path) -> list[Path]:
    """Write each figure as a PNG named after the function that draws it."""
    paths = []
    announce("Drawing the figures", 0.9)
    with listening(None):
        for draw in *long_servedio.FIGURES, *livni.FIGURES:
            paths.append(folder / f"{draw.__name__.replace('_', '-')}.png")
            save(draw(experiments), paths[-1])
    return paths


def stress_figure(curves: StressCurves) -> Figure:
    figure, (ax,) = panels(1, width=9, height=4)
    curves.plot(ax)
    return figure


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=90)
