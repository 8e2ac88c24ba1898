"""Gradient and coordinate descent on a global potential, with every iterate kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.boost import GivenColumns, Potential, boost
from steadfit.objective import Loss, margin_loss
from steadfit.theory.distribution import Distribution


@dataclass(frozen=True, eq=False)
class Trajectory:
    """`weights[t]` is the weight vector after t steps."""

    weights: Array

    def errors(self, distribution: Distribution) -> Array:
        return np.array([distribution.error(v) for v in self.weights])

    def potentials(self, distribution: Distribution, loss: str | Loss) -> Array:
        return np.array([distribution.potential(loss, v) for v in self.weights])

    def angles(self, direction: Any) -> Array:
        """The angle in radians between each iterate and `direction`; 0 for the zero vector."""
        unit = np.asarray(direction) / np.linalg.norm(direction)
        along = self.weights @ unit
        return np.arctan2(np.linalg.norm(self.weights - np.outer(along, unit), axis=1), along)


def gradient_descent(
    distribution: Distribution, loss: str | Loss, n_steps: int = 100, *, step: float = 0.1, start: Any = None
) -> Trajectory:
    """v ← v - step · ∇E[φ(y·(v·x))]. To descend on the sum over n points instead, multiply `step` by n."""
    weights = [np.zeros(distribution.points.shape[1]) if start is None else np.asarray(start, dtype=float)]
    for _ in range(n_steps):
        weights.append(weights[-1] - step * distribution.gradient(loss, weights[-1]))
    return Trajectory(np.array(weights))


def coordinate_descent(
    distribution: Distribution,
    loss: str | Loss,
    n_steps: int = 100,
    *,
    learning_rate: float = 1.0,
    negations: bool = True,
) -> Trajectory:
    """Boosting over the coordinates, from 0: take the steepest, and move it to the minimum along it.

    The exponential potential makes this AdaBoost. Without `negations` a weight can only grow. It ends early
    at a minimum, or if the first coordinate that it takes makes no error.
    """
    risk = Potential(margin_loss(loss), (distribution.labels[None] > 0) * 1.0, distribution.masses)
    base = GivenColumns(negations)
    model = boost(
        base, distribution.points, risk, np.zeros(1), n_rounds=n_steps, learning_rate=learning_rate
    ).model
    moves = np.zeros((len(model.column) + 1, model.n_columns))
    moves[np.arange(1, len(moves)), model.column] = model.moves[:, 0]
    return Trajectory(moves.cumsum(axis=0))
