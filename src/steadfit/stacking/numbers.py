"""Fit the members to numbers of which some are wrong, in three rounds.

The first learns ranks, which no slip can rule. The second learns what the first leaves of the values, on
the scale that suits them, and judges them. The third learns the mean, in the values' own units.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from steadfit import settings
from steadfit.arrays import Array, percentile_ranks
from steadfit.noise.annotations import Picked
from steadfit.noise.numbers.fit import SlipsFit, fit_slips
from steadfit.noise.numbers.sentinels import Sentinels
from steadfit.noise.numbers.slips import LocationScale, Slips
from steadfit.noise.numbers.task import Verdicts
from steadfit.noise.numbers.transform import Grid, Transform, deviation, quantiles
from steadfit.noise.recalibration import Recalibration
from steadfit.noise.task import BLANK
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.ensemble import Ensemble
from steadfit.stacking.fit import StackedFit
from steadfit.stacking.hurdle import Hurdle
from steadfit.stacking.number_model import LEVELS, Intervals, NumberModel, SkewedMean, Spread, unless_blank
from steadfit.stacking.pool import Pool, fit_pooled, fit_to_verified, least_squares, stacked
from steadfit.stacking.raters import fit_to_raters
from steadfit.stacking.stack import Stack
from steadfit.stacking.training import Fitted, Training, scores_of


class _Round(NamedTuple):
    """`chances` are of the kinds of slip, for every row."""

    estimate: LocationScale
    fit: SlipsFit
    chances: Array

    @property
    def error(self) -> Array:
        return self.chances[:, 1:].sum(axis=1)


def fit_numbers(training: Training, *_: object) -> StackedFit:
    pool, labels = Pool(training), training.labels
    if len(labels.sources) > 1:
        return fit_to_raters(pool)
    truth, weights = labels.task.values(labels.truth), labels.weights
    values = np.where(labels.given == BLANK, truth, labels.task.values(labels.given))
    step = Grid.fit(values, weights).step
    is_sentinel = Sentinels.find(values, weights, step, None).among(values)
    expected = _by_rank(pool, np.where(labels.verified, truth, np.where(is_sentinel, np.nan, values)))[1]
    sentinels = Sentinels.find(values, weights, step, expected)
    trust = ~sentinels.among(values) + 1e-9
    transform = Transform.fit(values, expected, weights * trust)

    either = sentinels.values[sentinels.odd & ~sentinels.plain]
    hurdle = Hurdle.fit(pool, values, either[0]) if len(either) else None

    def judged(location: Array, log_scale: Array, trust: Array, most_rows: int) -> _Round:
        estimate, rows = LocationScale(location, log_scale), np.flatnonzero(labels.counted)
        fit = fit_slips(
            estimate.take(rows), values[rows], weights[rows], trust[rows], transform, sentinels, most_rows
        )
        chances = fit.model.chances(estimate, values)
        return _Round(
            estimate, fit, hurdle[0].applied(fit.model, chances, values, hurdle[1]) if hurdle else chances
        )

    def cleaned(found: _Round, bent: bool) -> Array:
        mean = _posterior_mean(found.fit.model, found, values, bent)
        return np.where(labels.verified, transform(truth) if bent else truth, mean)

    points, location = transform(values), transform(expected)
    first = judged(
        location, _spread(None, points, location, weights * trust)[1], trust, settings.SLIP_ROWS[0]
    )
    located = fit_pooled(pool, cleaned(first, bent=True)[:, None])
    location, trust = (
        located.out_of_fold[:, 0],
        np.where(labels.verified, labels.is_wrong == 0, 1 - first.error) + 1e-9,
    )
    spread, log_scale = _spread(pool, points, location, weights * trust)
    found = judged(location, log_scale, trust, settings.SLIP_ROWS[1])

    estimate, slips, targets = found.estimate, found.fit.model, cleaned(found, bent=False)
    trust = np.where(labels.verified, 1, 1 - found.error) * weights + 1e-9
    intervals = _intervals(transform, np.where(labels.verified, truth, values), estimate, trust)
    error = unchecked = intervals.with_unseen(found.error, values, estimate)
    pattern = recalibration = None
    if len(rows := np.flatnonzero(labels.verified & labels.counted)) >= settings.FEWEST_GROUPS:
        pattern, patterns = fit_to_verified(training, rows, (labels.is_wrong - error)[rows, None])
        known = error[:, None], patterns, np.zeros(patterns.shape, int), labels.is_wrong[rows, None]
        recalibration, chances = Recalibration.fit(*known, rows, training.folds)
        error, mean = chances[:, 0], _posterior_mean(slips, found, values, bent=True)
        located, shifts = _shifted(training, located, rows, (transform(truth) - mean)[rows])
        moved = targets + transform.inverse(mean + shifts) - transform.inverse(mean)
        targets, estimate = (
            np.where(labels.verified, truth, moved),
            estimate._replace(location=located.out_of_fold[:, 0]),
        )
        drawn = labels.answers.row[labels.answers.picked_by != Picked.BY_CHOICE]
        intervals = intervals.widened(intervals.shortfall(truth[drawn], estimate.take(drawn)))
    # The held-out mean of a row is also what stands in for its value, if that is lost.
    model, mean, shares = _with_mean(pool, located, targets, transform)
    prediction = intervals.prediction(mean, estimate)
    posterior, before = (
        unless_blank(prediction, slips.verdicts(prediction, values, found.chances, own), labels)
        for own in (error, unchecked)
    )
    beliefs = Beliefs(prediction.posterior, posterior, before, found.fit.evidence, found.fit.variances)
    return StackedFit(
        NumberModel(*model, spread, intervals, slips, hurdle and hurdle[0], pattern, recalibration),
        beliefs,
        shares,
    )


def first_round(training: Training, others: Training) -> Array:
    """Predictions for the `others` that have the right order, and no more."""
    labels = training.labels
    values = labels.task.values(np.where(labels.verified, labels.truth, labels.given))
    scores = scores_of(_by_rank(Pool(training), values)[0], others.views)[:, 0]
    return Verdicts.unlabelled(scores, scores, scores).posterior


def _by_rank(pool: Pool, values: Array) -> tuple[Ensemble, Array]:
    """A model of the normal scores, and its held-out medians. NaN is no value."""
    known = ~np.isnan(values)
    scores = np.zeros(len(values))
    scores[known] = ndtri(percentile_ranks(values[known]))
    ensemble, fitted = fit_pooled(pool, scores[:, None])
    assert isinstance(ensemble, Ensemble)
    order = np.argsort(values[known])
    expected = np.interp(fitted[:, 0], scores[known][order], values[known][order])
    # The outermost values may be slips, which nothing must be expected to match.
    ordered = values[known][np.argsort(fitted[known, 0])]
    medians = np.median(
        sliding_window_view(np.pad(ordered, settings.MEDIAN_ROWS // 2, "symmetric"), settings.MEDIAN_ROWS),
        axis=1,
    )
    return ensemble, expected.clip(medians.min(), medians.max())


def _posterior_mean(slips: Slips, found: _Round, values: Array, bent: bool) -> Array:
    """Of the true values, on the transform's scale if `bent`."""
    count, location = len(slips.factors), found.estimate.location
    truths = np.column_stack([values[:, None] / slips.factors, slips.transform.inverse(location)])
    chances = np.column_stack([found.chances[:, :count], found.chances[:, count:].sum(axis=1)])
    return np.einsum("nk,nk->n", chances, slips.transform(truths) if bent else truths)


def _spread(pool: Pool | None, points: Array, location: Array, weights: Array) -> tuple[Spread, Array]:
    """With each row's held-out log-scale. Without a `pool`, it goes by the location alone."""
    sizes = np.abs(points - location)
    logs = np.log(sizes + (deviation(sizes, weights) or 1) / 4)
    logs -= np.average(logs, weights=weights)
    knots = np.unique(quantiles(location, weights, [0.01, 0.25, 0.5, 0.75, 0.99]))
    basis = np.column_stack([np.interp(location, knots, own) for own in np.eye(len(knots))])
    weighted = basis.T * weights / weights.mean()
    curve = np.linalg.solve(
        weighted @ basis + settings.SPREAD_PRECISION * np.eye(len(knots)), weighted @ logs
    )
    if pool is None:
        return Spread(None, knots, curve), basis @ curve
    residuals = (logs - basis @ curve) * weights / pool.training.labels.weights
    part, scores = fit_pooled(pool, residuals[:, None], ["linear", "trees"], doubt=1.0)
    return Spread(part, knots, curve), basis @ curve + scores[:, 0]


def _shifted(training: Training, located: Fitted, rows: Array, misses: Array) -> tuple[Fitted, Array]:
    """The location, moved by what the `misses` on the verified `rows` have in common; and each row's move."""
    part, shifts = fit_to_verified(training, rows, misses[:, None])
    mean, variance = misses.mean(), misses.var() / len(misses)
    shared = mean * max(1 - 4 * variance / (mean**2 + 1e-300), 0)  # as far as it stands out
    ensemble = Ensemble(training.reader, (located.part, part), np.ones(2), np.array([shared]))
    return Fitted(ensemble, located.out_of_fold + shifts + shared), shifts[:, 0] + shared


def _with_mean(
    pool: Pool, located: Fitted, targets: Array, transform: Transform
) -> tuple[tuple[Ensemble, Ensemble, SkewedMean | None], Array, dict[str, float]]:
    """The first fields of the model, its held-out means, and its members' shares."""
    weights, location = pool.training.labels.weights, located.out_of_fold[:, 0]
    plain = Transform.standardising(targets, weights)
    fits = pool.fit_last(plain(targets)[:, None])
    scores = [fit.out_of_fold for fit in fits.values()]
    scores += [plain(transform.inverse(located.out_of_fold))] * (not transform.is_straight)
    stack = least_squares(scores, plain(targets)[:, None], weights, doubt=0.0)
    weight = 0.0 if transform.is_straight else float(stack.weights[-1])
    own = Stack(stack.weights[: len(fits)] * plain.spread, plain.inverse(stack.bias) - weight * plain.centre)
    (ensemble, means), shares = stacked(pool.training, fits, own)
    assert isinstance(ensemble, Ensemble) and isinstance(located.part, Ensemble)
    if transform.is_straight:
        return (ensemble, located.part, None), means[:, 0], shares
    # The narrowest band that costs next to nothing in R².
    scatter = np.sqrt(np.average((transform(targets) - location) ** 2, weights=weights))
    blends = [
        SkewedMean(transform, weight, scatter * width * np.array([-0.5, 1])) for width in (0.5, 1, 2, 4, 1e3)
    ]
    errors = np.array([weights @ (own.mean(means[:, 0], location) - targets) ** 2 for own in blends])
    blend = blends[np.argmax(errors <= errors.min() * (1 + settings.BAND_PRICE))]
    return (ensemble, located.part, blend), blend.mean(means[:, 0], location), shares


def _intervals(transform: Transform, values: Array, estimate: LocationScale, weights: Array) -> Intervals:
    residuals = (transform(values) - estimate.location) / np.exp(estimate.log_scale)
    # A new row's residual has one more place to fall than there are residuals.
    levels = (0.5 + (LEVELS - 0.5) * (1 + 2 / len(values))).clip(1e-6, 1 - 1e-6)
    least, low, high, most = quantiles(values, weights, [1e-3, 0.02, 0.98, 1 - 1e-3])
    # Many rows at one end show a floor or a cap.
    limits = [least if least == low else 0 if least >= 0 else -np.inf, most if most == high else np.inf]
    return Intervals(
        transform,
        quantiles(residuals, weights, levels) * (1 + settings.TINY_TABLE / len(values) ** 2),
        np.array(limits if len(values) > 100 else [-np.inf, np.inf], float),
    )
