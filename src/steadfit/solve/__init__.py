"""Convex learning problems, and the methods that solve them with a certificate."""

from .driver import Solution, solve
from .minimise import Minimum, maximise, minimise
from .path import path
from .problem import Problem

__all__ = ["Minimum", "Problem", "Solution", "maximise", "minimise", "path", "solve"]
