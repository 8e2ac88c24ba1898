"""The theory of label noise as tools: distributions, potentials, traps, descents and stress tests."""

from .descent import Trajectory, coordinate_descent, gradient_descent
from .distribution import Distribution
from .potentials import POTENTIALS, PotentialCheck, check_potential
from .robustness import Defeat, Robustness, check_robustness, critical_gamma, find_counterexample
from .traps import convex_trap, majority_trap, unhinged_trap

__all__ = [
    "POTENTIALS",
    "Defeat",
    "Distribution",
    "PotentialCheck",
    "Robustness",
    "Trajectory",
    "check_potential",
    "check_robustness",
    "convex_trap",
    "coordinate_descent",
    "critical_gamma",
    "find_counterexample",
    "gradient_descent",
    "majority_trap",
    "unhinged_trap",
]
