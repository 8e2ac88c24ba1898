"""The data matrix behind a few operations, and features made from it."""

from steadfit.matrix.blocks import Blocks
from steadfit.matrix.centred import Centred
from steadfit.matrix.features import Nystroem, Polynomial
from steadfit.matrix.matrix import Dense, Matrix, Sparse, as_matrix
from steadfit.matrix.moments import Moments

__all__ = ["Blocks", "Centred", "Dense", "Matrix", "Moments", "Nystroem", "Polynomial", "Sparse", "as_matrix"]
