"""Convex learning problems, and the methods that solve them with a certificate."""

from steadfit.solve.driver import Solution, solve
from steadfit.solve.minimise import Minimum, maximise, minimise
from steadfit.solve.path import path
from steadfit.solve.problem import Problem

__all__ = ["Minimum", "Problem", "Solution", "maximise", "minimise", "path", "solve"]
