"""Functions of labels and scores: inject noise, estimate it, rank the errors, and audit."""

from steadfit.noise.accuracy import Evaluation, evaluate
from steadfit.noise.bayes import confusion_counts, error_chance, matrix_of_counts, posterior
from steadfit.noise.estimate import Estimate, audited_share
from steadfit.noise.findings import Findings
from steadfit.noise.inject import flip_labels, instance_noise, pair_noise
from steadfit.noise.review import choose_rows
from steadfit.noise.summary import CalibrationBin, ClassNoise, Summary

__all__ = [
    "CalibrationBin",
    "ClassNoise",
    "Estimate",
    "Evaluation",
    "Findings",
    "Summary",
    "audited_share",
    "choose_rows",
    "confusion_counts",
    "error_chance",
    "evaluate",
    "flip_labels",
    "instance_noise",
    "matrix_of_counts",
    "pair_noise",
    "posterior",
]
