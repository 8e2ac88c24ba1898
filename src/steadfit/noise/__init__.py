"""Annotations, tasks and label models; audits; and what is found with them."""

from steadfit.noise.annotations import Annotations
from steadfit.noise.audit import Estimate
from steadfit.noise.evaluation import Evaluation
from steadfit.noise.findings import Findings
from steadfit.noise.inject import flip_labels, instance_noise, pair_noise
from steadfit.noise.summary import Summary

__all__ = [
    "Annotations",
    "Estimate",
    "Evaluation",
    "Findings",
    "Summary",
    "flip_labels",
    "instance_noise",
    "pair_noise",
]
