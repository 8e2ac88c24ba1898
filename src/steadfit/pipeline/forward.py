"""Forward validation: learn from the earlier rows, and test on the later ones."""

from dataclasses import replace

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z
from steadfit.noise.summary import TimeOrder
from steadfit.objective.softmax import per_class
from steadfit.pipeline.dependence.timeline import Timeline
from steadfit.progress import announce, listening
from steadfit.stacking.fit import fit_to_labels
from steadfit.stacking.training import Training, scores_of


def validate_forward(training: Training, timeline: Timeline) -> tuple[Training, TimeOrder | None]:
    """The training rows without the features that tell their place in time, unless those earn their keep."""
    labels, drop = training.labels, timeline.drop(training.labels) if timeline.column else None
    if not (sways := timeline.sways(labels.given)) and not timeline.is_log and not drop:
        return training, None
    announce("Testing on later rows", 0)
    cut = int(len(timeline.order) * (1 - 1 / settings.FOLDS))
    earlier = np.sort(timeline.order[:cut])[: settings.FORWARD_ROWS]
    later = timeline.order[cut :: 1 + (len(timeline.order) - cut) // settings.FORWARD_ROWS]
    stretches, weights = np.arange(len(later)) * 10 // len(later), labels.weights[later]
    blind = training.hiding(timeline.clock) if len(timeline.clock) and (timeline.is_log or drop) else training
    right = _agrees(blind, earlier, later)
    if blind is not training and not drop:
        with_clock = _agrees(training, earlier, later)
        gains = np.bincount(stretches, weights * (1.0 * with_clock - right)) / np.bincount(stretches, weights)
        if gains.mean() > 2 * Z * gains.std(ddof=1) / np.sqrt(len(gains)):
            blind, right = training, with_clock
    agreement = Estimate.of_mean(right, weights, groups=stretches if sways else None)
    return blind, TimeOrder(timeline.column, sways, blind is not training, agreement, drop)


def _agrees(training: Training, earlier: Array, later: Array) -> Array:
    known = training[earlier]
    with listening(None):
        ensemble = fit_to_labels(replace(known, labels=known.labels.trusting_rare()))
    predicted = per_class(scores_of(ensemble, training.views.take(later))).argmax(axis=1)
    return predicted == training.labels.given[later]
