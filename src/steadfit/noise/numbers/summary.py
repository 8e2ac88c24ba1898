"""The summary of a table of numbers."""

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.summary import Listing, Summary
from steadfit.wording import counted, figure


@dataclass(frozen=True)
class SlipCount:
    """For `flagged` rows this `slip` is the likeliest. The surest was `given`, and might be `best`."""

    slip: str
    flagged: int
    given: float
    best: float


@dataclass(frozen=True, kw_only=True, repr=False)
class NumberSummary(Summary):
    """`agreement` is the concordance: the share of pairs of rows that the model puts in the given order.

    Half of the held-out predictions are within `median_error` of the given value, and `covered` of their 90%
    intervals hold it. `accuracy` is R² against the true values. A value within `tolerance` of those is right.
    """

    AGREEMENT, AGREES = "Pairs of rows in the given order", "has the given order for {} of pairs in"
    LABELS, ACCURACY, LOOKALIKE = "values", "R² against the true values", "a wide spread"

    median_error: float
    covered: float
    tolerance: float
    slips: tuple[SlipCount, ...]

    @property
    def listings(self) -> list[Listing]:
        slips = [
            [
                own.slip,
                f"{own.flagged:,}",
                figure(own.given, 8),
                figure(own.best, 8 if "times" in own.slip or "sign" in own.slip else 3),
            ]
            for own in self.slips
        ]
        raters = [
            [
                str(own.source)[:40],
                f"{own.answers:,}",
                f"{figure(own.bias)} ± {figure(own.margin, 2)}",
                figure(own.spread),
            ]
            for own in sorted(self.sources, key=lambda own: -own.answers)
        ]
        listings = [
            Listing("The flagged values", ["Likely slip", "Rows", "Such as", "Perhaps meant"], slips),
            Listing("The raters", ["Rater", "Answers", "Bias", "Spread"], raters),
        ]
        return [own for own in listings if own.rows]

    @property
    def chart(self) -> tuple[str, dict[str, float]]:
        return "Share of the values flagged for this slip", {
            own.slip: own.flagged / self.rows for own in self.slips
        }

    @property
    def _measured(self) -> list[str]:
        scores = counted(sum(own.answers for own in self.sources), "score")
        raters = (
            f"{counted(len(self.sources), 'rater')} gave {scores}. A row's given value is its lower median."
        )
        covered = f", and {self.covered:.1%} of their 90% intervals hold it" * (not self.sources)
        return [
            raters * bool(self.sources),
            f"On held-out rows, half of the predictions are within {figure(self.median_error)} of the given "
            f"value{covered}.",
            f"The model puts {self.agreement} of pairs of rows in the order of their given values. A guess "
            "gets 50%.",
            self.repeats.recurrence,
            f"A value counts as wrong if it is more than {figure(self.tolerance)} from the truth."
            * bool(self.tolerance),
        ]

    @property
    def _worst(self) -> str:
        return (
            f"If every error is a random slip, the model's {self.ACCURACY} is {self.accuracy}."
            * self.is_floor
        )


def regression_scores(given: Array, predicted: Array) -> dict[str, float]:
    squares = float(np.mean((given - predicted) ** 2))
    r2, mae = 1 - squares / given.var() if given.var() else np.nan, np.abs(given - predicted).mean()
    return {"rows": len(given), "r2": float(r2), "mae": float(mae), "rmse": squares**0.5}


def regression_words(scores: dict[str, float]) -> str:
    return "On {rows:,} rows, R² is {r2:.3f}. Mean absolute error: {mae:.4g}. RMS error: {rmse:.4g}.".format(
        **scores
    )
