"""The summary of a table of tags."""

import numpy as np

from steadfit.noise.audit import Estimate
from steadfit.noise.tags.summary import TagNoise, TagSummary
from steadfit.noise.tags.task import mismatch
from steadfit.pipeline.estimates import Rates


def summarise_tags(rates: Rates) -> TagSummary:
    labels, prediction = rates.labels, rates.beliefs.probabilities
    given, figures = labels.task.certain(labels.given), rates.figures(*rates.beliefs.variances)
    agreement = Estimate.of_ratio(*mismatch(prediction, given), labels.weights, rates.groups)
    (lacking, missing, to_add), (having, false, to_remove) = rates.tally.statistics
    hits, named, marked = (
        labels.weights @ own for own in ((prediction > 0.5) * given, prediction > 0.5, given)
    )
    applies = having - false + missing
    with np.errstate(invalid="ignore"):
        recall, precision = (np.where(own > 0, hits / own, np.array(None)) for own in (marked, named))
    columns = (
        labels.task.tags,
        having.astype(int),
        recall,
        precision,
        (missing / (applies + 1e-9)).clip(0, 0.999),
    )
    others = false / (lacking + having - applies + 1e-9), to_add.astype(int), to_remove.astype(int)
    tags = tuple(map(TagNoise, *(own.tolist() for own in (*columns, *others))))
    return TagSummary(**figures, agreement=agreement, accuracy=f1(rates, agreement), tags=tags)


def f1(rates: Rates, agreement: Estimate) -> Estimate:
    """Without an audit, the interval reaches to the `agreement`, since the tags may be right as they are."""
    truth, prediction = rates.labels.task.certain(rates.labels.truth), rates.beliefs.probabilities
    found = rates.score(mismatch(prediction, rates.posterior), mismatch(prediction, truth))
    return found if rates.audit.any() else found.spanning(agreement)
