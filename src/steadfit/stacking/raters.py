"""Fit the members to the scores of several raters."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from steadfit import settings
from steadfit.noise.numbers.raters import Raters
from steadfit.noise.numbers.slips import LocationScale
from steadfit.noise.numbers.transform import Transform
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.ensemble import Ensemble
from steadfit.stacking.fit import StackedFit
from steadfit.stacking.number_model import LEVELS, Intervals, NumberModel, Spread
from steadfit.stacking.pool import Pool, least_squares, stacked


def fit_to_raters(pool: Pool) -> StackedFit:
    """The members learn the raters' consensus, and then tell one rater's bias from that of their rows."""
    labels = pool.training.labels
    truth, given = labels.task.values(labels.truth), labels.task.values(labels.given)
    transform = Transform.standardising(np.where(labels.verified, truth, given), labels.weights)
    mean = np.full(len(labels), transform.centre)
    for _ in range(2):
        targets = np.where(labels.verified, truth, Raters.fit(labels, mean).consensus(labels))
        fits = pool.fit(points := transform(targets).clip(-settings.CLIP, settings.CLIP)[:, None])
        stack = least_squares([fit.out_of_fold for fit in fits.values()], points, labels.weights, doubt=0.0)
        (location, scores), shares = stacked(pool.training, fits, stack)
        mean = transform.inverse(scores[:, 0])
    assert isinstance(location, Ensemble)
    raters = Raters.fit(labels, mean)
    normal = ndtri(LEVELS.clip(1e-3, 1 - 1e-3)) * raters.scatter / transform.spread
    intervals = Intervals(transform, normal, np.array([-np.inf, np.inf]))
    prediction = intervals.prediction(mean, LocationScale(scores[:, 0], np.zeros(len(mean))))
    posterior = raters.verdicts(labels, prediction).posterior
    ensemble = replace(
        location, weights=location.weights * transform.spread, bias=transform.inverse(location.bias)
    )
    model = NumberModel(ensemble, location, None, Spread(None, np.zeros(1), np.zeros(1)), intervals, raters)
    error = np.average(labels.error_chance(posterior), weights=labels.weights)
    variance = error / len(labels) + (settings.SOURCE_MISFIT[1] * error) ** 2
    beliefs = Beliefs(
        prediction.posterior, posterior, posterior, 1.0, np.full(2, variance), raters=raters.qualities(labels)
    )
    return StackedFit(model, beliefs, shares)
