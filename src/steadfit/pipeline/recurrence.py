"""Whether the items that repeat in a table will come again, as shops and payees do.

Then their rows are separate evidence, and a model that held each item out would fail to learn them.
Copies and annotations do not come again: a design gives their number, or all carry the original's label.
"""

import numpy as np

from steadfit import settings
from steadfit.hashing import mix
from steadfit.noise.audit import Estimate
from steadfit.noise.notes import Repeats
from steadfit.noise.numbers.task import Regression
from steadfit.pipeline.dependence.arrange import Arranged, conflicts
from steadfit.pipeline.dependence.groups import frequencies
from steadfit.pipeline.forward import agrees
from steadfit.pipeline.rows import Rows


def recurring(arranged: Arranged, sample: Rows) -> Repeats | None:
    """If they will: how many they are, and the agreement on items that the model has not seen."""
    sizes, given = frequencies(arranged.items), sample.labels.given
    if (
        sample.groups is not None
        and (frequencies(mix(sample.groups) + mix(mix(arranged.items))) == sizes).all()
    ):
        return None  # the user holds these items out
    low, usual, high = np.percentile(sizes, [25, 50, 75])
    # Rows that were drawn one by one give counts that vary as a Poisson's do, or more.
    if usual < settings.RECURRING_ROWS or high - low < 0.8 * np.sqrt(usual):
        return None
    count = len(np.unique(arranged.items[sizes > 1]))
    one_by_one = len(np.unique(conflicts(arranged.items, given)[1])) > settings.INDEPENDENT_SHARE * count
    if not one_by_one and low < settings.RECURRING_ROWS - 1:  # as when some classes are oversampled
        return None
    training = arranged.training[: settings.FORWARD_ROWS]
    labels, right = training.labels, np.empty(len(training))
    for rest, held in training.folds.split(2):
        right[held] = agrees(training, rest, held)
    on_new = Estimate.of_mean(right, labels.weights, groups=training.folds.ids)
    chance = np.average(frequencies(labels.given), weights=labels.weights) / len(labels)
    chance = 0.5 if isinstance(labels.task, Regression) else chance
    learnable = on_new.value > chance + settings.LEAST_SKILL * (1 - chance)
    return Repeats(recurring=count, on_new_items=on_new) if one_by_one or not learnable else None
