"""Figures for Livni, "Learning with convex functions"."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from steadfit.estimators.linear_regressor import LinearRegressor
from steadfit.estimators.svm import SupportVectorClassifier
from steadfit.objective import Ball, Hinge, Logistic, Sigmoid, SquaredMargin, ZeroOne
from steadfit.objective.laws import convexity_counterexample
from steadfit.theory.experiments import (
    Experiments,
    noisy_ninth_power,
    polynomial_fit,
    sparse_recovery,
    two_clouds,
)
from steadfit.theory.figures.canvas import BLUE, GREEN, GREY, RED, legend, level_line, panels

_BETWEEN = np.linspace(1, 10, 300)[:, None]


def surrogates(_: Experiments) -> Figure:
    figure, (ax,) = panels(1, width=6)
    margins = np.linspace(-2.5, 3, 1101)
    losses = {"zero-one": ZeroOne(), "sigmoid": Sigmoid(), "hinge": Hinge(), "square": 2 * SquaredMargin()}
    for name, loss in losses.items():
        ax.plot(margins, loss.value(margins), "-" if loss.convex else "--", label=name)
    ax.set(title="Figure 8.1: the solid ones are convex", xlabel="Margin", ylim=(-0.1, 3))
    legend(ax, loc="upper center")
    return figure


def convexity(_: Experiments) -> Figure:
    figure, axes = panels(2)
    breach = convexity_counterexample(Sigmoid())
    assert breach is not None
    cases = [
        ("Logistic: convex", Logistic(), [-6.0, 5.0]),
        ("Sigmoid: a counterexample", Sigmoid(), [*breach.x, *breach.y]),
    ]
    margins = np.linspace(-10, 10, 401)
    for ax, (title, loss, ends) in zip(axes, cases, strict=True):
        ax.plot(margins, loss.value(margins), color=BLUE)
        ax.plot(ends, loss.value(np.array(ends)), "o-", color=RED, label="a chord")
        ax.set(title=title, xlabel="Margin")
        at = np.array([-1.0])
        ax.axline(
            (at[0], loss.value(at)[0]),
            slope=loss.slope(at)[0],
            color=GREEN,
            linestyle="--",
            label="a tangent",
        )
        legend(ax)
    return figure


def polynomials(_: Experiments) -> Figure:
    figure, (ax,) = panels(1, width=6)
    for degree in 1, 3, 9:
        _draw_fit(ax, polynomial_fit("l2", 0, degree), f"degree {degree}")
    _draw_ninth_power(ax, "Figure 8.4: degree 9 passes through all ten points")
    return figure


def support_vectors(_: Experiments) -> Figure:
    figure, axes = panels(2, height=3.8)
    for ax, apart, alpha in zip(axes, (2.5, 1.0), (0, 0.05), strict=True):
        X, y = two_clouds(apart)
        model = SupportVectorClassifier(alpha=alpha).fit(X, y)
        ax.scatter(X[:, 0], X[:, 1], s=14, c=np.where(y > 0, BLUE, RED))
        ax.plot(*model.support_vectors_.T, "o", color="black", fillstyle="none", markersize=8)
        for level in -1, 0, 1:
            level_line(
                ax, model.coef_[0], level - model.intercept_[0], color=GREY, linestyle="--" if level else "-"
            )
        ax.set(title=f"Soft margin, λ = {alpha}" if alpha else "Hard margin", aspect="equal")
    figure.suptitle("Example 8.4: support vectors are ringed")
    return figure


def sparsity(_: Experiments) -> Figure:
    figure, (left, right) = panels(2, width=4.4)
    turn, target, weights = np.linspace(0, 2 * np.pi, 401), np.array([1.9, 0.8]), sparse_recovery()
    circle = np.column_stack([np.cos(turn), np.sin(turn)])
    for p, colour in (2, BLUE), (1, RED):
        left.plot(*(circle / np.linalg.norm(circle, p, axis=1, keepdims=True)).T, color=colour, label=f"L{p}")
        left.plot(*np.transpose([target, Ball(p, 1).project(target)]), "o:", color=colour)
        right.plot(weights[f"l{p}"], ".", color=colour, label=f"L{p}")
    left.set(title="Figure 8.6: the L1 ball is met at a corner", aspect="equal")
    right.set(title="One feature of 50 matters", xlabel="Feature", ylabel="Weight")
    legend(left, loc="lower right")
    legend(right)
    return figure


def ridge_and_lasso(_: Experiments) -> Figure:
    figure, axes = panels(2, width=4.4, sharey=True)
    for ax, name, penalty in zip(axes, ("ridge", "lasso"), ("l2", "l1"), strict=True):
        for strength in 0, 1, 10:
            _draw_fit(ax, polynomial_fit(penalty, strength), f"λ = {strength}")
        _draw_ninth_power(ax, f"Figure 8.7: {name} at degree 9")
    return figure


def _draw_fit(ax: Axes, model: LinearRegressor, label: str) -> None:
    ax.plot(_BETWEEN, model.predict(_BETWEEN), label=label)


def _draw_ninth_power(ax: Axes, title: str) -> None:
    ax.plot(_BETWEEN, (_BETWEEN / 10) ** 9, ":", color="black", label="(x/10)⁹")
    ax.plot(*noisy_ninth_power(), "o", color="black", markersize=4)
    ax.set(title=title, xlabel="x")
    legend(ax, loc="upper center")


FIGURES = [surrogates, convexity, polynomials, support_vectors, sparsity, ridge_and_lasso]
