"""The label model of numbers: a value is right, or else one of some kinds of slip, each with its rate."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.numbers.density import Cells, Density
from steadfit.noise.numbers.task import Verdicts
from steadfit.noise.numbers.transform import Grid, Transform

# A slip is known by the factor that it brings. These stand for the kinds that have none.
SENTINEL, SWAP, FAR_OFF = 0.0, 1.0, np.inf
POWERS = 10.0, 100.0, 1000.0
UNITS = {
    12.0: "months for years",
    60.0: "minutes for hours",
    2.20462: "pounds for kilograms",
    2.54: "centimetres for inches",
    1.609344: "kilometres for miles",
    3.28084: "feet for metres",
}


def slip_name(slip: float) -> str | None:
    """NaN is none."""
    names = {SENTINEL: "a sentinel", SWAP: "like another row's value", -1: "the wrong sign"}
    names |= {FAR_OFF: "far too large", -FAR_OFF: "far too small"}
    if slip in names or np.isnan(slip):
        return names.get(slip)
    factor = round(max(slip, 1 / slip), 6)
    unit = " for ".join(UNITS.get(factor, "").split(" for ")[:: 1 if slip > 1 else -1])
    return (
        f"{factor:,.{4 if factor >= 10 else 3}g} times too {'large' if slip > 1 else 'small'}"
        + f", like {unit}" * bool(unit)
    )


class LocationScale(NamedTuple):
    """What the features say of each row's true value, on the transform's scale."""

    location: Array
    log_scale: Array

    def take(self, rows: Array) -> "LocationScale":
        return LocationScale(self.location[rows], self.log_scale[rows])


@dataclass(frozen=True)
class Slips:
    """The kinds are the `factors`, of which the first is 1 for a right value; then a swap, a value that is
    far off, and the `sentinels`. `shares` has those of the true values in the density's bins, and `reaches`
    the scales by which a value is far off.
    """

    transform: Transform
    grid: Grid
    density: Density
    factors: Array
    sentinels: Array
    shares: Array
    reaches: Array
    rates: Array

    @property
    def kinds(self) -> Array:
        return np.concatenate([self.factors, [SWAP, FAR_OFF], np.full(len(self.sentinels), SENTINEL)])

    def cells(self, values: Array) -> tuple[Cells, Array]:
        """The true value behind each given one under each factor, and how well its digits suit that."""
        truths = values[:, None] / self.factors
        is_decimal = np.log10(np.abs(self.factors)).round(9) % 1 == 0
        cells = Cells(self.transform(truths), self.transform.slope(truths) * self.grid.step / 2)
        digits = np.where(is_decimal, self.grid.odds(truths, values[:, None]), np.nan)
        digits = np.where(np.isnan(digits), 1 / np.abs(self.factors), digits)
        return cells, digits * ((values != 0)[:, None] | (self.factors == 1))

    def unrelated(self, estimate: LocationScale, values: Array) -> Array:
        """P(value | kind) for the kinds that lose the true value."""
        points, width = self.transform(values), self.transform.slope(values) * self.grid.step
        bins = np.searchsorted(self.density.edges, points)
        swap = self.shares[bins] * np.minimum(
            width / np.diff(self.density.edges, prepend=-np.inf, append=np.inf)[bins], 1
        )
        distances = (points - estimate.location).clip(-1e100, 1e100)[:, None]
        far_off = width * np.mean(self.reaches / np.pi / (self.reaches**2 + distances**2), axis=1)
        return np.column_stack([swap, np.minimum(far_off, 1) + 1e-300, values[:, None] == self.sentinels])

    def evidence(self, estimate: LocationScale, values: Array) -> Array:
        """P(value | x, kind), shaped (rows, kinds)."""
        cells, digits = self.cells(values)
        return np.hstack(
            [self.density.masses(*estimate, cells).of_cells * digits, self.unrelated(estimate, values)]
        )

    def chances(self, estimate: LocationScale, values: Array) -> Array:
        """P(kind | x, value)."""
        blocks = np.array_split(np.arange(len(values)), 1 + len(values) // 2048)
        joint = np.vstack([self.evidence(estimate.take(rows), values[rows]) for rows in blocks]) * self.rates
        return joint / joint.sum(axis=1, keepdims=True)

    def with_rates_of(self, evidence: Array, weights: Array, least: Array, rounds: int = 30) -> Self:
        """The rates alone, by expectation-maximisation."""
        rates = np.maximum(self.rates, 1e-3)
        for _ in range(rounds):
            rates = np.maximum(rates * ((weights / (evidence @ rates)) @ evidence) / weights.sum(), least)
        return replace(self, rates=rates / rates.sum())

    def verdicts(self, prediction: Verdicts, values: Array, chances: Array, error: Array) -> Verdicts:
        """The `chances` of the kinds share out the chance of an `error`."""
        kind = 1 + chances[:, 1:].argmax(axis=1)
        slip, is_undone = self.kinds[kind], kind < len(self.factors)
        slip = np.where(slip == FAR_OFF, np.copysign(slip, values - prediction.expected), slip)
        # Dividing, or changing the unit, may have been followed by rounding, which loses the last digits.
        keeps_digits = np.isin(slip, [-1, *POWERS]) | ~self.grid.holds(values)
        exact = (
            is_undone
            * keeps_digits
            * error
            * chances[np.arange(len(kind)), kind]
            / (chances[:, 1:].sum(axis=1) + 1e-300)
        )
        undone = values / np.where(is_undone, slip, 1)
        # Division leaves 1.1 · 10 as 11.000000000000002.
        rounded = np.round(undone, -int(np.log10(self.grid.finest).round()))
        suggested = np.where(
            is_undone, np.where(np.isclose(rounded, undone, 1e-12, 0), rounded, undone), prediction.expected
        )
        is_wrong = error > 0.5
        best, doubt = np.where(is_wrong, suggested, values), np.where(is_wrong, 1 - exact, error)
        return prediction._replace(error=error, slip=slip, suggested=suggested, best=best, doubt=doubt)
