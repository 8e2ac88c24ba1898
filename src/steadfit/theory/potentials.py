"""Which of the definitions a potential meets."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from steadfit.objective import Exponential, Hinge, Logistic, Loss, MadaBoost, Unhinged, margin_loss

POTENTIALS: Mapping[str, Loss] = {
    "exponential": Exponential(),
    "madaboost": MadaBoost(),
    "logistic": Logistic(scale=2),
    "hinge": Hinge(),
    "unhinged": Unhinged(),
}
"""Table 1 of Long and Servedio. Its logistic potential is ln(1 + exp(-2z))."""

_NEAR = np.sinh(np.linspace(-4, 4, 801))
_FAR = np.geomspace(10, 1e150, 300)
_SLACK = 1e-9


@dataclass(frozen=True)
class PotentialCheck:
    """The conditions on a potential φ, each checked numerically."""

    differentiable: bool
    convex: bool
    nonincreasing: bool
    falls_at_zero: bool
    tends_to_zero: bool
    symmetric: bool
    """φ(z) + φ(-z) is constant."""

    @property
    def relaxed_potential(self) -> bool:
        """Definition 3: continuously differentiable, convex and nonincreasing, with φ'(0) < 0."""
        return self.differentiable and self.convex and self.nonincreasing and self.falls_at_zero

    @property
    def convex_potential(self) -> bool:
        """Definition 1: a relaxed potential that tends to 0."""
        return self.relaxed_potential and self.tends_to_zero

    @property
    def failures(self) -> list[str]:
        """The conditions of Definition 1 that fail."""
        conditions = {
            "its slope jumps": self.differentiable,
            "it is not convex": self.convex,
            "it rises somewhere": self.nonincreasing,
            "its slope at 0 is not negative": self.falls_at_zero,
            "it does not tend to 0": self.tends_to_zero,
        }
        return [failure for failure, holds in conditions.items() if not holds]

    def __str__(self) -> str:
        kind = "a relaxed potential only" if self.relaxed_potential else "not a convex potential"
        verdict = "a convex potential" if self.convex_potential else f"{kind}: {', '.join(self.failures)}"
        return verdict + ("; symmetric" if self.symmetric else "")


def check_potential(loss: str | Loss) -> PotentialCheck:
    """Test a potential against the definitions of a convex, a relaxed and a symmetric potential."""
    loss = margin_loss(loss)
    with np.errstate(all="ignore"):
        values = loss.value(np.sort(np.append(_NEAR, _FAR)))
        sums = loss.value(_NEAR) + loss.value(-_NEAR)
    values = values[np.isfinite(values)]
    size = np.abs(loss.value(np.array([-1.0, 0.0, 1.0]))).max()
    return PotentialCheck(
        differentiable=bool(loss.smooth),
        convex=bool(loss.convex),
        nonincreasing=bool(np.all(np.diff(values) <= 1e-6 * (size + np.abs(values[1:])))),
        falls_at_zero=bool(loss.slope(np.zeros(1))[0] < -_SLACK * size),
        tends_to_zero=bool(abs(values[-1]) <= _SLACK * size),
        symmetric=bool(np.ptp(sums) <= _SLACK * size),
    )
