"""The theory of label noise as tools: distributions, potentials, traps, descents and stress tests."""

from .curves import StressCurves
from .descent import Trajectory, coordinate_descent, gradient_descent
from .distribution import Distribution
from .experiments import trap_table
from .potentials import POTENTIALS, PotentialCheck, check_potential
from .reproduction import Reproduction, reproduce
from .robustness import Defeat, Robustness, check_robustness, critical_gamma, find_counterexample
from .stressing import LEARNERS, stress
from .traps import convex_trap, majority_trap, unhinged_trap

__all__ = [
    "LEARNERS",
    "POTENTIALS",
    "Defeat",
    "Distribution",
    "PotentialCheck",
    "Reproduction",
    "Robustness",
    "StressCurves",
    "Trajectory",
    "check_potential",
    "check_robustness",
    "convex_trap",
    "coordinate_descent",
    "critical_gamma",
    "find_counterexample",
    "gradient_descent",
    "majority_trap",
    "reproduce",
    "stress",
    "trap_table",
    "unhinged_trap",
]
