"""All in which the pipeline differs from one task to another."""

from collections.abc import Callable
from typing import NamedTuple

from steadfit.arrays import Array
from steadfit.noise.labels import Labels
from steadfit.noise.numbers.rows import NumberRows
from steadfit.noise.numbers.task import Regression
from steadfit.noise.row_findings import ClassRows, RowFindings
from steadfit.noise.summary import Summary
from steadfit.noise.tags.rows import TagRows
from steadfit.noise.tags.task import Tagging
from steadfit.noise.task import Classification
from steadfit.pipeline.class_estimates import summarise_classes
from steadfit.pipeline.estimates import Rates
from steadfit.pipeline.number_estimates import summarise_numbers
from steadfit.pipeline.tag_estimates import summarise_tags
from steadfit.stacking import fit, numbers, tags
from steadfit.stacking.training import Training


class Method(NamedTuple):
    """`first_round` learns from some rows and predicts others, quickly. `order` is a review's by default."""

    fit: Callable[..., fit.StackedFit]
    first_round: Callable[[Training, Training], Array]
    rows: type[RowFindings]
    summarise: Callable[[Rates], Summary]
    order: str


_METHODS: dict[type, Method] = {
    Classification: Method(fit.fit_stacked, fit.first_round, ClassRows, summarise_classes, "value"),
    Regression: Method(numbers.fit_numbers, numbers.first_round, NumberRows, summarise_numbers, "errors"),
    Tagging: Method(tags.fit_tags, tags.first_round, TagRows, summarise_tags, "errors"),
}


def method_for(labels: Labels) -> Method:
    return _METHODS[type(labels.task)]
