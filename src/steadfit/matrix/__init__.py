"""The data matrix behind a few operations, and features made from it."""

from .design import Design
from .features import Nystroem, Polynomial
from .matrix import Dense, Matrix, Sparse, as_matrix
from .moments import Moments

__all__ = ["Dense", "Design", "Matrix", "Moments", "Nystroem", "Polynomial", "Sparse", "as_matrix"]
