"""The one boosting loop: pick the steepest base classifier, step along it, repeat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from steadfit.arrays import Array
from steadfit.boost.line_search import line_search
from steadfit.boost.risk import Risk
from steadfit.progress import announce
from steadfit.threads import serial_blas

Model = TypeVar("Model", covariant=True)


class Base(Protocol[Model]):
    """A class of base classifiers, and the data that they are fitted to."""

    @property
    def exact(self) -> bool:
        """Whether a member is only a direction, whose length a line search must find."""

    def propose(
        self, data: Any, gradient: Array, curvature: Array, rng: np.random.Generator
    ) -> tuple[Any, Callable[[Array, float], None]]:
        """The member that descends most steeply on `data`, and `add` for that member and data."""

    def add(self, member: Any, data: Any, scores: Array, step: float) -> None:
        """scores += step * member(data). Scores are shaped (outputs, rows)."""

    def assemble(self, data: Any, start: Array, members: list[Any], steps: Array) -> Model:
        """The model start + Σ step * member."""


@dataclass(frozen=True)
class Boosted(Generic[Model]):
    """A fitted model. With held-out rows: their scores as (rows, outputs), and their risk by round.

    `after` gives the model after any number of the rounds that were run.
    """

    model: Model
    held_out_scores: Array | None
    held_out_risks: Array
    after: Callable[[int], Model]


class _Watch:
    """Follows the held-out rows, and remembers the round at which they did best."""

    def __init__(self, data: Any, risk: Risk, scores: Array) -> None:
        self.data, self.risk, self.scores = data, risk, scores
        self.risks = [risk.value(scores)]
        self.best_round, self.best_scores = 0, scores.copy()

    def rounds_without_gain(self, base: Base[Any], member: Any, step: float) -> int:
        base.add(member, self.data, self.scores, step)
        self.risks.append(self.risk.value(self.scores))
        if self.risks[-1] < self.risks[self.best_round]:
            self.best_round = len(self.risks) - 1
            self.best_scores[:] = self.scores
        return len(self.risks) - 1 - self.best_round


def boost(
    base: Base[Model],
    data: Any,
    risk: Risk,
    start: Array,
    *,
    n_rounds: int,
    learning_rate: float,
    held_out: tuple[Any, Risk] | None = None,
    patience: int = 10,
    rng: np.random.Generator | None = None,
) -> Boosted[Model]:
    """Minimise `risk` over sums of members of `base`, from the constant scores `start` (one per output).

    `held_out` is other rows of the same data with their own risk. Boosting then stops after `patience`
    rounds that do not lower it, and keeps the rounds up to the best.
    """
    rng = rng or np.random.default_rng(0)
    start = np.asarray(start, np.float64)
    scores = np.repeat(start[:, None], data.shape[0], axis=1)
    watch = held_out and _Watch(*held_out, np.repeat(start[:, None], held_out[0].shape[0], axis=1))
    rounds = (_exact_rounds if base.exact else _newton_rounds)(base, data, risk, scores, learning_rate, rng)
    members, steps = [], []
    with serial_blas:
        for member, step in islice(rounds, n_rounds):
            members.append(member)
            steps.append(step)
            announce("Boosting", len(steps) / n_rounds)
            if watch and watch.rounds_without_gain(base, member, step) >= patience:
                break

    def after(kept: int) -> Model:
        return base.assemble(data, start, members[:kept], np.array(steps[:kept], np.float64))

    if not watch:
        return Boosted(after(len(members)), None, np.empty(0), after)
    return Boosted(after(watch.best_round), watch.best_scores.T, np.array(watch.risks[1:]), after)


def _newton_rounds(
    base: Base[Any], data: Any, risk: Risk, scores: Array, learning_rate: float, rng: np.random.Generator
) -> Iterator[tuple[Any, float]]:
    """Yield each round's member and step, for members that carry their own Newton step."""
    while True:
        member, add = base.propose(data, *risk.derivatives(scores), rng)
        yield member, learning_rate
        add(scores, float(learning_rate))


def _exact_rounds(
    base: Base[Any], data: Any, risk: Any, scores: Array, learning_rate: float, rng: np.random.Generator
) -> Iterator[tuple[Any, float]]:
    """Yield each round's member and step, until none descends or the very first one makes no error."""
    gradient = risk.gradient(scores)
    for done in count():
        # The size of a row's gradient is its weight in AdaBoost.
        member, add = base.propose(data, gradient, np.abs(gradient), rng)
        add(direction := np.zeros(scores.shape), 1.0)
        perfect = done == 0 and np.all(gradient * direction < 0)
        step, ahead, gradient = line_search(risk.gradient, scores, gradient, direction)
        if step > 0:
            yield member, learning_rate * step
        if step == 0 or perfect:
            return
        if learning_rate != 1:
            ahead = scores + learning_rate * step * direction
            gradient = risk.gradient(ahead)
        scores = ahead
