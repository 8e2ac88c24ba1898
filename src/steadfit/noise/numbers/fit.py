"""Fit the density of the true values and the rates of the slips together, to held-out predictions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds
from scipy.special import expit

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Z
from steadfit.noise.numbers.density import SHAPE, Density
from steadfit.noise.numbers.sentinels import Sentinels
from steadfit.noise.numbers.slips import POWERS, UNITS, LocationScale, Slips
from steadfit.noise.numbers.transform import Grid, Transform, deviation, quantiles
from steadfit.solve.minimise import descend

_LEVELS = expit(np.linspace(-6, 6, 19))
_MOST_ATOMS = 12


class SlipsFit(NamedTuple):
    """`variances` are of the share of wrong values, downwards and upwards. `evidence` is that of any."""

    model: Slips
    variances: Array
    evidence: float


def fit_slips(
    estimate: LocationScale,
    values: Array,
    weights: Array,
    trust: Array,
    transform: Transform,
    sentinels: Sentinels,
    most_rows: int,
) -> SlipsFit:
    """`trust` is each value's chance of being right, as far as that is known."""
    model, is_atom = _first_model(estimate, values, weights * trust + 1e-9, transform, sentinels)
    # Rows that look wrong tell the most, so a sample keeps more of them and weighs them less.
    wanted = np.minimum(most_rows / len(values) * (1 + 10 * (1 - trust)), 1)
    rows = np.flatnonzero(np.diff(np.floor(wanted.cumsum() + 1e-9), prepend=0))
    search = _Search(model, is_atom, estimate.take(rows), values[rows], weights[rows] / wanted[rows])
    point, loss = search.descend(search.start, np.inf)
    rates, covariance = search.rates_and_covariance(point)
    # A kind keeps its rate as far as the data tell it from a wide spread.
    leads, swap = rates**2 / (2 * covariance.diagonal()), len(model.factors) - 1
    if leads[swap] > 1:  # swaps can stand in for any shape that the search has missed, so it tries without
        rival, rival_loss = search.descend(search.start, np.where(np.arange(len(rates)) == swap, 0, np.inf))
        if (lead := (rival_loss - loss) * len(rows)) < leads[swap]:
            leads[swap], point = lead, rival if lead < settings.SLIP_PRICE else point
    evidence = expit(leads - settings.SLIP_PRICE)
    evidence[len(rates) - len(sentinels.plain) :][sentinels.plain] = 1
    if (rates * (1 - evidence)).sum() > settings.LEAST_RATE:
        point = search.descend(point, np.where(evidence < 0.99, rates * evidence, np.inf))[0]
    lost = (rates * (1 - evidence)).sum()
    doubtful = (rates * evidence * (evidence < 0.95)).sum() + least_rates(model).sum()
    below = np.sqrt(max(covariance[np.ix_(*[evidence >= 0.95] * 2)].sum(), 0)) + doubtful / Z
    above = min(np.sqrt(max(covariance.sum(), 0)) + lost / Z, 0.3)
    variances = np.square([below, above]) + (settings.MISFIT * rates.sum()) ** 2
    return SlipsFit(search.model(point), variances, float(evidence.max()))


def least_rates(model: Slips) -> Array:
    """No kind is impossible, so that each can name a lone slip."""
    least = np.full(len(model.kinds), settings.LEAST_RATE / 20)
    least[len(model.factors) + 1] = settings.LEAST_RATE
    return least


def _first_model(
    estimate: LocationScale, values: Array, weights: Array, transform: Transform, sentinels: Sentinels
) -> tuple[Slips, Array]:
    """With a mark on the bins that hold one frequent value."""
    grid, points = Grid.fit(values, weights), transform(values)
    distinct, codes = np.unique(values, return_inverse=True)
    shares, counts = np.bincount(codes, weights) / weights.sum(), np.bincount(codes)
    frequent = [
        code for code in np.argsort(-shares)[:_MOST_ATOMS] if shares[code] > 0.02 and counts[code] > 3
    ]
    atoms = np.setdiff1d(np.union1d(distinct[frequent], sentinels.values), sentinels.values[sentinels.plain])
    levels = _LEVELS[np.minimum(_LEVELS, 1 - _LEVELS) * len(values) > 3]
    cuts = np.concatenate([quantiles(values, weights, [0.5, *levels]), atoms, atoms - grid.step])
    edges = np.unique(transform((np.unique(np.round(cuts / grid.step)) + 0.5) * grid.step))
    least = float(np.median(transform.slope(values)) * grid.step / 20 + 1e-9)
    shift = quantiles(points - estimate.location, weights, [0.5])[0]
    residuals = points - estimate.location - shift
    usual = max(deviation(residuals, weights), least)
    level = np.log(0.8 * max(deviation(residuals / np.exp(estimate.log_scale), weights), least))
    shape = np.array([shift, 1, level, 1, 0, *_second_peak(residuals, weights, usual)])
    # A change of units can be told only where it moves a value far beyond its spread.
    sharpness = np.median(np.abs(values) * transform.slope(values)) / usual
    factors = [*POWERS, *(own for own in UNITS if np.log(own) * sharpness > settings.UNIT_DISTANCE)]
    factors = [1, -1, *factors, *(1 / own for own in factors)]
    bins = np.bincount(np.searchsorted(edges, points), weights, len(edges) + 1) / weights.sum()
    rates = np.append(1, np.zeros(len(factors) + 1 + len(sentinels.values)))
    density = Density(shape, edges, np.ones(len(bins)), least)
    reaches = np.array([settings.FAR_OFF * usual, max(2, settings.FAR_OFF * usual)])
    model = Slips(transform, grid, density, np.array(factors), sentinels.values, bins, reaches, rates)
    return model, np.isin(np.arange(len(bins)), np.searchsorted(edges, transform(atoms)))


def _second_peak(residuals: Array, weights: Array, usual: float) -> tuple[float, float, float]:
    """The offset, log-ratio of scales and share of the second t: a peak, or else a shoulder."""
    apart = weights * (np.abs(residuals) > 4 * usual) / weights.sum()
    peaks = quantiles(residuals, apart + 1e-300, np.linspace(0.05, 0.95, 19))
    shares = apart @ (np.abs(residuals[:, None] - peaks) < 2.5 * usual)
    if shares.max() < settings.LEAST_PEAK:
        return 0.0, np.log(1.5), 0.3
    return peaks[shares.argmax()], 0.0, min(shares.max(), 0.5)


class _Search:
    """A point has the shape, the logs of the heights and the roots of the slips' odds, all rescaled."""

    def __init__(
        self, model: Slips, is_atom: Array, estimate: LocationScale, values: Array, weights: Array
    ) -> None:
        self.estimate, self.weights, self.least = estimate, weights / weights.mean(), least_rates(model)
        count, sizes = len(values), model.shares * len(values) + 0.5
        cells = model.cells(values[:1000])[0]
        for _ in range(3):  # the atoms start with the mass that they have
            masses = model.density.masses(*estimate.take(np.arange(len(cells.middle))), cells)
            fitted = model.density.heights * ((1 / masses.normaliser) @ masses.by_bin) / len(cells.middle)
            heights = model.density.heights * np.where(is_atom, sizes / count / np.maximum(fitted, 1e-12), 1)
            model = replace(model, density=replace(model.density, heights=heights.clip(1e-3, 1e9)))
        evidence = model.evidence(estimate, values)
        self.whole = model = model.with_rates_of(evidence, self.weights, self.least)
        # Most factors explain no row, and would only cost time.
        self.used = (model.rates > 2 * self.least) | (np.arange(len(self.least)) >= len(model.factors))
        self.used[0] = True
        self.cells, self.digits = replace(
            model, factors=model.factors[self.used[: len(model.factors)]]
        ).cells(values)
        self.unrelated, self.log_heights = evidence[:, len(model.factors) :], np.log(model.density.heights)
        self.precision = np.where(is_atom, 0.02, settings.HEIGHT_PRECISION)
        usual = model.reaches[0] / settings.FAR_OFF
        units = (
            [usual, usual, 1, 2, 1, 3 * usual, 3, 1],
            np.sqrt(count / sizes),
            np.full(self.used.sum() - 1, 1.0),
        )
        self.units = np.concatenate(units)
        odds = model.rates[self.used][1:] / model.rates[0]
        self.start = np.concatenate([model.density.shape, self.log_heights, np.sqrt(odds)]) / self.units
        reach = np.array([3, 0, 3, 1, 1, 3 * usual, 0, 0])
        self.lowest, self.highest = (
            np.append(model.density.shape + way * reach, self.log_heights + way * 12) for way in (-1, 1)
        )
        self.lowest[[1, 6, 7]], self.highest[[1, 6, 7]] = (0.5, -0.7, settings.LEAST_PEAK), (4, 1.1, 0.6)
        self.highest[[SHAPE, -1]] = (
            self.log_heights[[0, -1]] + 1
        )  # or the open ends would take in every stray

    def model(self, point: Array) -> Slips:
        shape, log_heights, roots = np.split(point * self.units, [SHAPE, SHAPE + len(self.log_heights)])
        rates = self.least.copy()
        rates[self.used] = np.append(1, roots**2)
        density = replace(self.whole.density, shape=shape, heights=np.exp(log_heights))
        return replace(self.whole, density=density, rates=rates / rates.sum())

    def descend(self, start: Array, most_rates: Array | float) -> tuple[Array, float]:
        least = self.least[self.used][1:]
        most = np.broadcast_to(most_rates, len(self.least) - 1)[self.used[1:]].clip(least, 0.5)
        ends = (
            np.append(*own) / self.units
            for own in [(self.lowest, np.sqrt(least)), (self.highest, np.sqrt(most / (1 - most)))]
        )
        bounds = Bounds(*ends)
        found = descend(self._objective, start.clip(bounds.lb, bounds.ub), steps=40, tol=1e-5, bounds=bounds)
        return found.point, found.value

    def rates_and_covariance(self, point: Array) -> tuple[Array, Array]:
        """Of all kinds of slip, by the outer product of the rows' gradients.

        What the density could explain as well counts as unknown however many rows there are, since no density
        is quite right.
        """
        _, by_shape, _, by_rates = self._terms(model := self.model(point))
        by_rates = (by_rates[:, 1:] - by_rates[:, :1]).clip(-100, None)
        scores, count = np.hstack([by_rates, by_shape * self.units[:SHAPE]]), len(by_shape)
        information = (scores.T * self.weights) @ scores / count + 1e-3 * np.eye(scores.shape[1])
        size = by_rates.shape[1]
        whole = np.linalg.inv(information)[:size, :size]
        alone = np.linalg.inv(information[:size, :size])
        rates, used = model.rates[1:], self.used[1:]
        covariance = np.diag(np.full(len(rates), 1e-12))
        unknown = whole - alone + np.diag(np.maximum(1 / information.diagonal()[:size] - rates[used], 0))
        own = alone / count + unknown / (telling := min(count, settings.MISFIT_ROWS))
        # Where a rate is at 0 and the likelihood falls from there, that slope bounds it more tightly.
        falls = np.maximum(-self.weights @ by_rates / count * (rates < 2 * self.least[1:])[used], 1e-12)
        tighter = np.minimum(Z / (2 * telling * falls * np.sqrt(own.diagonal())), 1)
        covariance[np.ix_(used, used)] = own * np.outer(tighter, tighter)
        return rates * used, covariance

    def _terms(self, model: Slips) -> tuple[Array, Array, Array, Array]:
        """Each row's likelihood, and the gradient of its log in the shape, the heights and the rates."""
        masses, rates = model.density.masses(*self.estimate, self.cells), model.rates[self.used]
        evidence = np.hstack([masses.of_cells * self.digits, self.unrelated])
        likelihood = evidence @ rates
        pull = rates[: self.digits.shape[1]] * self.digits * (self.weights / likelihood)[:, None]
        by_shape, by_heights = model.density.gradient(*self.estimate, masses, pull)
        return likelihood, by_shape / self.weights[:, None], by_heights, evidence / likelihood[:, None]

    def _objective(self, point: Array) -> tuple[float, Array]:
        likelihood, by_shape, by_heights, by_rates = self._terms(model := self.model(point))
        count, moved = len(likelihood), np.log(model.density.heights) - self.log_heights
        roots = (point * self.units)[SHAPE + len(moved) :]
        by_roots = 2 * roots * model.rates[0] * (self.weights @ by_rates[:, 1:] - count)
        # With few rows, the shape stays near where it started.
        strayed = (point - self.start)[:SHAPE]
        penalty = self.precision @ moved**2 / 2 + settings.SHAPE_PRECISION * strayed @ strayed / 2
        gradient = (
            np.concatenate([self.weights @ by_shape, by_heights - self.precision * moved, by_roots])
            * self.units
        )
        gradient[:SHAPE] -= settings.SHAPE_PRECISION * strayed
        return (penalty - self.weights @ np.log(likelihood)) / count, -gradient / count
