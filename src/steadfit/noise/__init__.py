"""Functions of labels and scores: inject noise, estimate it, rank the errors, and audit."""

from .accuracy import Evaluation, evaluate
from .bayes import confusion_counts, error_chance, matrix_of_counts, posterior
from .estimate import Estimate, audited_share
from .findings import Findings
from .inject import flip_labels, instance_noise, pair_noise
from .review import choose_rows
from .summary import CalibrationBin, ClassNoise, Summary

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
