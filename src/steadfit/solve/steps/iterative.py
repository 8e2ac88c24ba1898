"""Newton's step from products with the Hessian alone."""

from collections.abc import Callable

import numpy as np

from steadfit.arrays import Array

Operator = Callable[[Array], Array]


def conjugate_gradient(
    times: Operator, right: Array, inverse_diagonal: Array, accuracy: float, most: int
) -> Array:
    """Solve H x = right to that relative `accuracy`. Where `inverse_diagonal` is 0, x stays 0."""
    x, residual = np.zeros_like(right), right.copy()
    direction = inverse_diagonal * residual
    size = residual @ direction
    goal = accuracy**2 * size
    for _ in range(most):
        if size <= goal:
            break
        product = times(direction)
        length = size / (direction @ product)
        x += length * direction
        residual -= length * product
        scaled = inverse_diagonal * residual
        size, previous = residual @ scaled, size
        direction *= size / previous
        direction += scaled
    return x


def projected_cg(
    times: Operator,
    slope: Array,
    w: Array,
    penalty: tuple[Array, Array, Array],
    inverse_diagonal: Array,
    accuracy: float,
    rank: int,
) -> Array | None:
    """Minimise slope·Δ + ΔᵀHΔ/2 + l1·|w + Δ| within bounds; `penalty` is (l1, lower, upper).

    Each round solves for the weights that are free or want to be, and stops them at zero and the bounds.
    That goes astray when they are nearly as many as H's `rank` allows, and the result is then None.
    """
    l1, lower, upper = penalty
    x, gradient, goal = w, slope, None
    for _ in range(8):
        side = np.where(x != 0, np.sign(x), -np.sign(gradient))
        residual = -gradient - l1 * side
        low = np.where(l1 * side > 0, np.maximum(lower, 0), lower)
        high = np.where(l1 * side < 0, np.minimum(upper, 0), upper)
        free = np.where(residual > 0, x < high, x > low)
        size = residual @ (residual * free * inverse_diagonal)
        goal = accuracy**2 * size if goal is None else goal
        if size <= goal:
            break
        if np.count_nonzero(free) > 0.7 * rank:
            return None
        move = conjugate_gradient(
            times, residual, free * inverse_diagonal, max(0.7 * np.sqrt(goal / size), 0.15), 100
        )
        for length in 0.5 ** np.arange(6):
            trial = (x + length * move).clip(low, high)
            product = times(trial - x)
            if (trial - x) @ (product / 2 - residual) < 0:
                x, gradient = trial, gradient + product
                break
        else:
            return None if x is w else x - w
    return x - w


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
    step, product = np.zeros_like(w), np.zeros_like(w)
    ahead, product_ahead = step, product
    lipschitz, momentum, goal = 1.0, 1.0, None
    for _ in range(most):
        length = 1 / (lipschitz * metric)
        trial = prox(w + ahead - length * (slope + product_ahead), length) - w
        move, product_trial = trial - ahead, times(trial)
        size = move @ (move * metric)
        curved = move @ (product_trial - product_ahead)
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
        ahead, product_ahead = trial + push * (trial - step), product_trial + push * (product_trial - product)
        step, product, lipschitz = trial, product_trial, 0.9 * lipschitz
    return step
