"""The outcome of a stress test: its numbers, its verdicts and its plot."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from steadfit.arrays import Array
from steadfit.wording import aligned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A difference matters if it is this share of the way from guessing to the best accuracy, and 2 points.
_NOTABLE_SHARE = 0.15
_NOTABLE_POINTS = 0.02


@dataclass(frozen=True, eq=False)
class StressCurves:
    """`accuracies[learner][fold, i]` is the accuracy with `rates[i]` of the training labels flipped.

    `best` is the best accuracy seen without flips, and `guess` that of naming the commonest class.
    """

    rates: Array
    accuracies: dict[str, Array]
    noise: str
    best: float
    guess: float

    def mean(self, learner: str) -> Array:
        return self.accuracies[learner].mean(axis=0)

    def standard_error(self, learner: str) -> Array:
        return self.accuracies[learner].std(axis=0, ddof=1) / np.sqrt(len(self.accuracies[learner]))

    def verdict(self, learner: str) -> str:
        """Robust means that the curve is flat; accurate, that it starts near the best."""
        curve = self.mean(learner)
        if curve.max() <= self.guess + min(_NOTABLE_POINTS, (1 - self.guess) / 10):
            return "no better than guessing"
        notable = max(_NOTABLE_SHARE * (self.best - self.guess), _NOTABLE_POINTS)
        fall, shortfall = curve[0] - curve.min(), self.best - curve[0]
        if shortfall > notable:
            below = f"{100 * shortfall:.0f} points below the best"
            return f"flat but low: robust, yet {below}" if fall <= notable else f"{below}, and falls further"
        return "accurate and robust" if fall <= notable else f"accurate, but loses {100 * fall:.0f} points"

    def to_dict(self) -> dict[str, Any]:
        learners = {
            name: {
                "accuracy": self.mean(name).tolist(),
                "standard_error": self.standard_error(name).tolist(),
                "verdict": self.verdict(name),
            }
            for name in self.accuracies
        }
        facts = {"rates": self.rates.tolist(), "noise": self.noise, "best": self.best, "guess": self.guess}
        return facts | {"learners": learners}

    def __str__(self) -> str:
        rows = [["flipped", *(f"{100 * rate:.3g}%" for rate in self.rates), ""]]
        for name in self.accuracies:
            cells = zip(100 * self.mean(name), 100 * self.standard_error(name), strict=True)
            rows.append([name, *(f"{mean:.1f} ±{error:.1f}" for mean, error in cells), self.verdict(name)])
        return (
            f"Accuracy (% ± standard error) on held-out labels, after {self.noise} flips of the others:\n\n"
            f"{aligned(rows)}\n\n"
            f"Naming the commonest class scores {self.guess:.1%}. "
            "Errors already in the labels lower every curve."
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the curves with their error bars, on `ax` or on a new pyplot figure."""
        from matplotlib.ticker import PercentFormatter

        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(figsize=(9, 4), layout="constrained")[1]
        for name in self.accuracies:
            label = f"{name}\n{self.verdict(name)}"
            ax.errorbar(
                self.rates, self.mean(name), self.standard_error(name), marker="o", capsize=3, label=label
            )
        ax.axhline(self.guess, color="grey", linestyle=":", label="the commonest class")
        ax.set(xlabel=f"Training labels flipped ({self.noise})", ylabel="Accuracy", xticks=self.rates)
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_formatter(PercentFormatter(1))
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")
        return ax
