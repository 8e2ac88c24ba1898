"""Boosting: coordinate descent on a potential, over histogram trees or given features."""

from .bins import Binned
from .columns import ColumnSum, GivenColumns
from .forest import Forest
from .risk import CrossEntropy, Potential, Risk
from .rounds import Boosted, boost
from .trees import Trees

__all__ = [
    "Binned",
    "Boosted",
    "ColumnSum",
    "CrossEntropy",
    "Forest",
    "GivenColumns",
    "Potential",
    "Risk",
    "Trees",
    "boost",
]
