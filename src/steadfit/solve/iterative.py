"""Newton's step from products with the Hessian alone."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array

Operator = Callable[[Array], Array]


def conjugate_gradient(
    times: Operator, right: Array, precondition: Operator, accuracy: float, most: int
) -> Array:
    """Solve H x = right until the residual has shrunk by `accuracy`."""
    x, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    size = residual @ direction
    goal = accuracy**2 * size
    for _ in range(most):
        if size <= goal:
            break
        bent = times(direction)
        length = size / (direction @ bent)
        x += length * direction
        residual -= length * bent
        scaled = precondition(residual)
        size, previous = residual @ scaled, size
        direction *= size / previous
        direction += scaled
    return x


def accelerated_prox(
    times: Operator,
    slope: Array,
    w: Array,
    prox: Callable[..., Array],
    metric: Array | float,
    accuracy: float,
    most: int,
) -> Array:
    """Minimise slope·Δ + ΔᵀHΔ/2 + penalty(w + Δ) by FISTA with restarts, in a diagonal `metric` like H."""
    step, bent = np.zeros_like(w), np.zeros_like(w)
    ahead, bent_ahead = step, bent
    lipschitz, momentum, goal = 1.0, 1.0, None
    for _ in range(most):
        length = 1 / (lipschitz * metric)
        trial = prox(w + ahead - length * (slope + bent_ahead), length) - w
        move, bent_trial = trial - ahead, times(trial)
        size = move @ (move * metric)
        curved = move @ (bent_trial - bent_ahead)
        if curved > lipschitz * size:
            lipschitz = max(1.5 * lipschitz, min(curved / size, 1e3 * lipschitz))
            continue
        goal = goal or accuracy**2 * lipschitz**2 * size
        if lipschitz**2 * size <= goal:
            return trial
        if move @ ((trial - step) * metric) < 0:
            momentum = 1.0
        momentum, previous = (1 + np.sqrt(1 + 4 * momentum**2)) / 2, momentum
        push = (previous - 1) / momentum
        ahead, bent_ahead = trial + push * (trial - step), bent_trial + push * (bent_trial - bent)
        step, bent, lipschitz = trial, bent_trial, 0.9 * lipschitz
    return step
