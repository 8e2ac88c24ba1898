"""Convex learning problems, and the methods that solve them with a certificate."""

from .driver import Solution, solve
from .problem import Problem

__all__ = ["Problem", "Solution", "solve"]
