"""A value that is true in some rows and a sentinel in others, as a price of 0 is for gifts and for the rest.

The members learn where the value stands, as they would a tag. What is left where they are sure that it does
not belong is the rate of the sentinel.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.numbers.slips import Slips
from steadfit.stacking.ensemble import Part
from steadfit.stacking.pool import Pool, fit_pooled
from steadfit.stacking.tag_stack import TagSample, TagStack


@dataclass(frozen=True)
class Hurdle:
    value: float
    floor: float
    part: Part
    stack: TagStack

    @classmethod
    def fit(cls, pool: Pool, values: Array, value: float) -> tuple[Self, Array] | None:
        """With its held-out scores. None, unless the features foretell many of the value's rows."""
        marks = (values == value)[:, None].astype(np.float32)
        part, scores = fit_pooled(pool, marks)
        sample = TagSample.draw(marks, scores, pool.training.labels.weights)
        stack = TagStack.fit(sample, sample.of([scores]), sample.of([marks])[0])
        is_told = np.mean(stack.chances([scores])[marks > 0] > 0.5) > settings.HURDLE_SHARE
        floor = float(marks[scores <= np.median(scores)].mean())
        return (cls(value, floor, part, stack), scores) if is_told else None

    def applied(self, slips: Slips, chances: Array, values: Array, scores: Array) -> Array:
        """The `chances` of the kinds of slip, with its own for the rows that have the value."""
        rows, chances = np.flatnonzero(values == self.value), chances.copy()
        is_sentinel = np.minimum(self.floor / self.stack.chances([scores[rows]])[:, 0], 0.99)
        kind = chances.shape[1] - len(slips.sentinels) + int(np.argmax(slips.sentinels == self.value))
        chances[rows] = 0
        chances[rows, 0], chances[rows, kind] = 1 - is_sentinel, is_sentinel
        return chances
