"""The theory of label noise as tools: distributions, potentials, traps, descents and stress tests."""

from steadfit.theory.curves import StressCurves
from steadfit.theory.descent import Trajectory, coordinate_descent, gradient_descent
from steadfit.theory.distribution import Distribution
from steadfit.theory.experiments import trap_table
from steadfit.theory.potentials import POTENTIALS, PotentialCheck, check_potential
from steadfit.theory.reproduction import Reproduction, reproduce
from steadfit.theory.robustness import (
    Defeat,
    Robustness,
    check_robustness,
    critical_gamma,
    find_counterexample,
)
from steadfit.theory.stressing import LEARNERS, stress
from steadfit.theory.traps import convex_trap, majority_trap, unhinged_trap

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
