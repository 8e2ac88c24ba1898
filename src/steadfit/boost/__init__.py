"""Boosting: coordinate descent on a potential, over histogram trees or given features."""

from steadfit.boost.bins import MAX_BINS, Binned
from steadfit.boost.columns import ColumnSum, GivenColumns
from steadfit.boost.forest import Forest
from steadfit.boost.line_search import line_search
from steadfit.boost.risk import CrossEntropy, Potential, Risk
from steadfit.boost.rounds import Boosted, boost
from steadfit.boost.trees import Trees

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
