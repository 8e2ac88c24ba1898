"""Figures for Long and Servedio, "The perils of being unhinged"."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from steadfit.arrays import Array
from steadfit.theory.descent import coordinate_descent, gradient_descent
from steadfit.theory.distribution import Distribution
from steadfit.theory.experiments import BOOSTERS, Experiments, two_clouds
from steadfit.theory.figures.canvas import BLUE, GREEN, GREY, RED, legend, level_line, panels
from steadfit.theory.potentials import POTENTIALS
from steadfit.theory.robustness import UNIT_BALL, critical_gamma
from steadfit.theory.traps import convex_trap, unhinged_trap


def potentials(_: Experiments) -> Figure:
    figure, (ax,) = panels(1, width=6)
    margins = np.linspace(-1.5, 2.5, 401)
    ax.axhline(0, color=GREY, linewidth=0.6)
    for (name, loss), dashes in zip(POTENTIALS.items(), ["-", "-", "-", "--", ":"], strict=True):
        ax.plot(margins, loss.value(margins), dashes, label=name)
    ax.set(title="Table 1: the solid ones are convex potentials", xlabel="Margin", ylim=(-1.5, 3.5))
    legend(ax)
    return figure


def convex_defeat(_: Experiments) -> Figure:
    figure, (left, right) = panels(2, width=4.6)
    trap = convex_trap(0.03)
    _draw_trap(left, trap, trap.corrupted(0.1).minimiser("exponential"), "AdaBoost's boundary")
    left.set(title="Theorem 2 at 10% noise, γ = 0.03")
    noises = np.linspace(0.02, 0.48, 10)
    for name, loss in BOOSTERS.items():
        right.plot(noises, [critical_gamma(loss, noise) for noise in noises], label=name)
    right.set(title="Every γ below the curve defeats it", xlabel="Noise", ylabel="γ", ylim=(0, None))
    right.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(right)
    return figure


def unhinged_defeat(_: Experiments) -> Figure:
    figure, (left, right) = panels(2, width=4.6)
    trap = unhinged_trap(0.03)
    _draw_trap(left, trap, trap.minimiser("unhinged", UNIT_BALL), "unhinged boundary")
    left.set(title="Figure 1: no noise, γ = 0.03")
    gammas = np.linspace(0.002, 0.2, 100)
    errors = [each.error(each.minimiser("unhinged", UNIT_BALL)) for each in map(unhinged_trap, gammas)]
    right.plot(gammas, errors, color=RED, drawstyle="steps-mid")
    limit = critical_gamma("unhinged", 0.1)
    right.set(
        title=f"It errs on half until γ = {limit:.4f}",
        xlabel="γ",
        ylabel="Error",
        xticks=np.linspace(0, 0.2, 5),
    )
    return figure


def boosting(experiments: Experiments) -> Figure:
    figure, axes = panels(2, width=4.6, sharey=True)
    for ax, noise in zip(axes, (0.0, 0.1), strict=True):
        for name in BOOSTERS:
            errors = experiments.boosting[name, noise]
            ax.plot(np.arange(len(errors)) + 1, errors, label=name)
        ax.axhline(noise, color=GREY, linestyle=":", label="the majority vote")
        ax.set(title=f"21 features, {noise:.0%} noise", xlabel="Round")
    axes[0].set(ylabel="Training error")
    legend(axes[0])
    return figure


def descents(_: Experiments) -> Figure:
    figure, (left, right) = panels(2, width=4.6)
    clouds = Distribution(*two_clouds(0.5))
    for start in (-3, 3), (0, 0), (4, -2):
        path = gradient_descent(clouds, "unhinged", 12, step=1, start=start)
        left.plot(*path.weights.T, ".-", color=BLUE, label=None if any(start) else "gradient descent")
    steps = coordinate_descent(clouds, "unhinged", 12, learning_rate=0.04).weights
    left.plot(*steps.T, ".-", color=RED, label="coordinate descent")
    left.set(title="Descending the unhinged loss", xlabel="First weight", ylabel="Second weight")
    legend(left, loc="upper left")
    angles = gradient_descent(clouds, "unhinged", 1000, step=1, start=(4, -2)).angles(clouds.centroid)
    right.loglog(np.arange(1, len(angles)), np.degrees(angles[1:]), color=BLUE)
    right.set(title="Gradient descent turns to the centroid", xlabel="Step", ylabel="Angle in degrees")
    return figure


def traps(experiments: Experiments) -> Figure:
    table = experiments.traps
    cases = list(next(iter(table.values())))
    names = list(dict.fromkeys(trap for trap, _ in cases))
    figure, axes = panels(len(names), width=2.8, height=4.8, sharey=True)
    for ax, name in zip(axes, names, strict=True):
        noises = [noise for trap, noise in cases if trap == name]
        errors = np.array([[own[name, noise] for noise in noises] for own in table.values()])
        ax.imshow(errors, cmap="Reds", vmin=0, vmax=0.6, aspect="auto")
        for (row, column), error in np.ndenumerate(errors):
            ax.text(
                column,
                row,
                f"{error:.0%}",
                ha="center",
                va="center",
                color="white" if error > 0.35 else "black",
            )
        ax.set_xticks(range(len(noises)), [f"{noise:.0%}" for noise in noises])
        ax.set(title=f"{name}_trap", xlabel="Noise")
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
    axes[0].set_yticks(range(len(table)), list(table))
    figure.suptitle("Clean test error after 4,000 noisy rows")
    return figure


def _draw_trap(ax: Axes, trap: Distribution, v: Array, name: str) -> None:
    right = trap.margins(v) > 0
    ax.scatter(
        trap.points[:, 0], trap.points[:, 1], s=200 * trap.masses, c=np.where(right, BLUE, RED), zorder=3
    )
    for point, mass, is_right in zip(trap.points, trap.masses, right, strict=True):
        words = f"mass {mass:g}" + ("" if is_right else ", wrong")
        offset, side = ((9, -3), "left") if is_right else ((-12, -8), "right")
        ax.annotate(words, point, offset, textcoords="offset points", ha=side)
    top = trap.points[:, 1].max()
    ax.set(xlim=(-0.75, 1.5), ylim=(-0.4 * top, 1.25 * top))
    level_line(ax, v, color=RED, label=name)
    level_line(ax, trap.best_separator(), color=GREEN, linestyle="--", label="a perfect boundary")
    legend(ax, loc="center right", bbox_to_anchor=(1, 0.68))


FIGURES = [potentials, convex_defeat, boosting, unhinged_defeat, descents, traps]
