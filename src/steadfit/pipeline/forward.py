"""Forward validation: learn from the earlier rows, and test on the later ones."""

from dataclasses import replace

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z
from steadfit.noise.notes import TimeOrder
from steadfit.noise.numbers.task import Regression, Verdicts
from steadfit.pipeline.dependence.groups import codes
from steadfit.pipeline.dependence.timeline import Timeline
from steadfit.pipeline.methods import method_for
from steadfit.progress import announce, listening
from steadfit.stacking.training import Training


def validate_forward(training: Training, timeline: Timeline) -> tuple[Training, TimeOrder | None]:
    """The training rows without the features that tell their place in time, unless those earn their keep.

    They must do clearly better on the later rows or, if time has a lasting effect, not clearly worse.
    """
    labels, drop = (
        training.labels,
        timeline.drop(training.labels) if timeline.column and training.labels.has_classes else None,
    )
    if not (sways := timeline.sways(labels.strata)) and not timeline.is_log and not drop:
        return training, None
    announce("Testing on later rows", 0)
    cut = int(len(timeline.order) * (1 - 1 / settings.FOLDS))
    earlier = np.sort(timeline.order[:cut])[: settings.FORWARD_ROWS]
    later = timeline.order[cut :: 1 + (len(timeline.order) - cut) // settings.FORWARD_ROWS]
    stretches, weights = codes(np.arange(len(later)) * 10 // len(later)), labels.weights[later]
    if isinstance(labels.task, Regression):
        right, widened = _forecast(training[earlier], training[later])
        agreement = Estimate.of_mean(right, weights, groups=stretches if sways else None)
        return training, TimeOrder(timeline.column, sways, False, agreement, None, widened)
    blind = training.hiding(timeline.clock) if len(timeline.clock) and (timeline.is_log or drop) else training
    right = agrees(blind, earlier, later)
    if blind is not training and not drop:
        training = training.hiding(timeline.clock, from_trees=False)  # the others would extrapolate
        with_clock = agrees(training, earlier, later)
        gains = np.bincount(stretches, weights * (1.0 * with_clock - right)) / np.bincount(stretches, weights)
        reach = Z * gains.std() / np.sqrt(len(gains))
        if gains.mean() >= -reach if timeline.lasts(labels.strata) else gains.mean() > 2 * reach:
            blind, right = training, with_clock
    agreement = Estimate.of_mean(right, weights, groups=stretches if sways else None)
    return blind, TimeOrder(timeline.column, sways, blind is not training, agreement, drop)


def _forecast(known: Training, later: Training) -> tuple[Array, float]:
    """A number may follow a trend, so its model sees the time. How well does it extrapolate?

    The result is the agreement on the `later` rows, and by how much its intervals had to be wider there.
    """
    with listening(None):
        model, beliefs, _ = method_for(labels := later.labels).fit(known)
    # Slips go on as before, and would pass for misses.
    slips = np.average(Verdicts.of(beliefs.posterior).error > 0.5, weights=known.labels.weights)
    values = labels.task.values(np.where(labels.verified, labels.truth, labels.given))
    widened = model.intervals.shortfall(values, model.estimate(later.views), 0.9 * (1 - slips))
    return labels.task.agreement(model.prediction(later.views.features), labels.given), widened


def with_later_rows(agreement: Estimate | None, time_order: TimeOrder | None) -> Estimate | None:
    """Where time matters, new rows are later ones, so the interval reaches to what those have shown."""
    if not agreement or not time_order or time_order.drop:
        return agreement
    later = time_order.agreement
    if later.high < agreement.low:
        return later
    return agreement.spanning(Estimate(*[later.value] * 3)) if time_order.blocked else agreement


def agrees(training: Training, earlier: Array, later: Array) -> Array:
    known = training[earlier]
    with listening(None):
        known, others = replace(known, labels=known.labels.trusting_rare()), training[later]
        prediction = method_for(known.labels).first_round(known, others)
    return others.labels.task.agreement(prediction, others.labels.given)
