"""Whether random flips change what a potential learns, and the distribution on which they do most harm."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from steadfit.arrays import Array
from steadfit.errors import InputError, NoMinimiserError
from steadfit.objective import Ball, Loss, Penalty, margin_loss
from steadfit.theory.distribution import Distribution
from steadfit.theory.potentials import check_potential
from steadfit.theory.traps import convex_trap, unhinged_trap

UNIT_BALL = Ball(2, 1.0)

_GAMMAS = 0.16 * 0.5 ** np.arange(24)


@dataclass(frozen=True, eq=False)
class Defeat:
    """`distribution` is separable with margin `gamma`, yet `weights` has the clean error `error`.

    `weights` minimises the potential under noise, over the set `over` (None for all weight vectors).
    """

    distribution: Distribution
    gamma: float
    weights: Array
    over: Penalty | None

    @property
    def error(self) -> float:
        return self.distribution.error(self.weights)


def find_counterexample(loss: str | Loss, noise: float) -> Defeat:
    """Three points in the unit disc on which the minimiser of a convex potential under noise errs on half.

    A potential that falls without end even under noise, as the unhinged loss does, is minimised over the
    unit ball.
    """
    if not 0 < noise < 0.5:
        raise InputError(f"noise must be above 0 and below 0.5, not {noise}.")
    check = check_potential(loss)
    if not (check.convex and check.falls_at_zero):
        raise InputError(
            f"The construction needs a convex loss that falls at 0, but {', '.join(check.failures)}."
        )
    try:
        return _first_defeat(convex_trap, loss, noise, None)
    except NoMinimiserError:
        return _first_defeat(unhinged_trap, loss, noise, UNIT_BALL)


def critical_gamma(loss: str | Loss, noise: float) -> float:
    """The γ at which the trap of `find_counterexample` stops working."""
    defeat = find_counterexample(loss, noise)
    trap = unhinged_trap if defeat.over else convex_trap

    def heavy_margin(gamma: float) -> float:
        clean = trap(gamma)
        return float(clean.margins(clean.corrupted(noise).minimiser(loss, defeat.over))[-1])

    wider = min(2 * defeat.gamma, 1 / 6)
    return wider if heavy_margin(wider) <= 0 else float(brentq(heavy_margin, defeat.gamma, wider, rtol=1e-9))


def _first_defeat(
    trap: Callable[[float], Distribution], loss: str | Loss, noise: float, over: Penalty | None
) -> Defeat:
    for gamma in _GAMMAS.tolist():
        clean = trap(gamma)
        weights = clean.corrupted(noise).minimiser(loss, over)
        margins = clean.margins(weights)
        # The heavy point must be wrong by more than the solver's rounding.
        if margins[:2].min() > 0 and margins[2] < -1e-4 * margins[1]:
            return Defeat(clean, gamma, weights, over)
    raise InputError(
        f"No γ down to {_GAMMAS[-1]:.0e} defeats this loss. The construction needs a slope that is "
        "continuous at 0; `check_potential` names any condition that fails."
    )


@dataclass(frozen=True, eq=False)
class Robustness:
    """The trial on which noise changed the clean error most. True if it changed it on none."""

    distribution: Distribution
    noise: float
    error_without_noise: float
    error_with_noise: float

    @property
    def change(self) -> float:
        return abs(self.error_with_noise - self.error_without_noise)

    def __bool__(self) -> bool:
        return self.change < 1e-12

    def __str__(self) -> str:
        if self:
            return "robust on every trial"
        errors = f"{self.error_without_noise:.3g} to {self.error_with_noise:.3g}"
        return f"not robust: {self.noise:.0%} noise takes the error from {errors}"


def check_robustness(
    loss: str | Loss,
    over: Penalty | None = UNIT_BALL,
    *,
    distributions: Iterable[Distribution] | None = None,
    noises: Sequence[float] = (0.1, 0.3),
) -> Robustness:
    """Test Definition 4: do the minimisers over `over`, with and without noise, have the same clean error?

    The trials default to the traps and to random distributions, at several scales. One that fails is a
    proof; passing all is only evidence.
    """
    loss, trials = margin_loss(loss), []
    for clean in _default_trials() if distributions is None else distributions:
        without = clean.error(clean.minimiser(loss, over))
        for noise in noises:
            trials.append(
                Robustness(clean, noise, without, clean.error(clean.corrupted(noise).minimiser(loss, over)))
            )
    if not trials:
        raise InputError("check_robustness needs at least one distribution and one noise rate.")
    return max(trials, key=lambda trial: trial.change)


def _default_trials() -> Iterator[Distribution]:
    rng = np.random.default_rng(0)
    for scale in 1, 20, 400:
        for trap in convex_trap(), unhinged_trap():
            yield Distribution(scale * trap.points, masses=trap.masses)
        for width in 2, 3, 5:
            points = scale * rng.standard_normal((20, width)) * rng.lognormal(size=(20, 1))
            yield Distribution(points, np.sign(points @ rng.standard_normal(width)), rng.exponential(size=20))
