"""The summary of a table of numbers."""

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z
from steadfit.noise.numbers.rows import NumberRows
from steadfit.noise.numbers.slips import FAR_OFF, SWAP
from steadfit.noise.numbers.summary import NumberSummary, SlipCount
from steadfit.noise.numbers.task import Verdicts
from steadfit.noise.numbers.transform import quantiles
from steadfit.pipeline.estimates import Rates


def summarise_numbers(rates: Rates) -> NumberSummary:
    labels, prediction = rates.labels, Verdicts.of(rates.beliefs.probabilities)
    given, figures = labels.task.values(labels.given), rates.figures(*rates.beliefs.variances)
    rows = rates.tally.joined
    assert isinstance(rows, NumberRows)
    agreement = labels.task.agreement(rates.beliefs.probabilities, labels.given)
    return NumberSummary(
        **figures,
        agreement=Estimate.of_ratio(
            1 - agreement, np.ones(len(given)), labels.weights, rates.groups, 3 * agreement.var() / len(given)
        ),
        accuracy=r_squared(rates, figures["noise"]),
        median_error=float(quantiles(np.abs(prediction.expected - given), labels.weights, [0.5])[0]),
        covered=float(
            np.average((prediction.low <= given) & (given <= prediction.high), weights=labels.weights)
        ),
        tolerance=labels.task.tolerance,
        slips=slip_counts(rows, labels.task.values(rows.given)),
        sources=rates.beliefs.raters,
    )


def r_squared(rates: Rates, noise: Estimate) -> Estimate:
    """A row whose value is wrong is taken to be like the others.

    Without an audit, the interval reaches down to where only the plainest slips are wrong, and up to where as
    many values are swapped as may be.
    """
    labels, found = rates.labels, Verdicts.of(rates.posterior)
    given, truth = labels.task.values(labels.given), labels.task.values(labels.truth)

    def score(error: Array) -> Estimate:
        values, right, variance = given, (1 - error) * labels.weights + 1e-300, 0.0
        if len(labels.sources) > 1:
            values, right, variance = found.best, labels.weights, ((found.high - found.low) / (2 * Z)) ** 2
        centres = np.array([found.expected, np.full(len(given), np.average(values, weights=right))])
        squares = (values - centres) ** 2 + variance
        usual = np.average(squares, axis=1, weights=right)[:, None]
        misses, sizes = usual + (squares - usual) * right / labels.weights
        known = np.nan_to_num(truth - centres) ** 2
        return rates.score((misses, sizes), (known[0], known[1]))

    value = score(rates.suspicion if len(labels.sources) == 1 else found.error)
    if rates.audit.any() or len(labels.sources) > 1:
        return value
    is_plain = ~np.isin(np.abs(found.slip), [SWAP, FAR_OFF]) | (noise.low > 0)
    high = min(value.high / (1 - min(noise.high - noise.value, 0.5)) ** 2, 1)
    return value.spanning(score(found.error * is_plain)).spanning(Estimate(high, high, high))


def slip_counts(rows: NumberRows, given: Array) -> tuple[SlipCount, ...]:
    """The commonest first."""
    flagged = np.flatnonzero(rows.error_proba > 0.5)
    flagged = flagged[np.argsort(-rows.error_proba[flagged], kind="stable")]
    names, counts = rows.take(flagged).slips, []
    for name in filter(None, dict.fromkeys(names)):
        own = flagged[names == name]
        counts.append(SlipCount(name, len(own), float(given[own[0]]), float(rows.verdicts.best[own[0]])))
    return tuple(sorted(counts, key=lambda own: -own.flagged))
