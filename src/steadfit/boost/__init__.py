"""Boosting: coordinate descent on a potential, over histogram trees or given features."""

from .bins import MAX_BINS, Binned
from .columns import ColumnSum, GivenColumns
from .forest import Forest
from .line_search import line_search
from .risk import CrossEntropy, Potential, Risk
from .rounds import Boosted, boost
from .trees import Trees

__all__ = [
    "MAX_BINS",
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
    "line_search",
]
