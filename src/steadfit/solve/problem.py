"""Minimise Σ s·loss / Σ s + penalty(w) over the weights w and a free intercept."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import InputError
from steadfit.matrix import Centred
from steadfit.objective import Ball, Box, Huber, NoPenalty, Penalty, Softmax
from steadfit.objective.names import RESIDUAL_LOSSES
from steadfit.objective.separable import Blend, Separable
from steadfit.solve.data.batches import Batch, Survey, local_batches
from steadfit.solve.data.rows import Rows
from steadfit.solve.data.shard import AnyLoss, Point, Shard

LARGEST_VALUE = 1e120  # its square, summed over any table, is still a float


@dataclass(frozen=True, eq=False)
class Problem:
    """Solvers see weights of `shape`: one row a column of X, then the intercept of the centred columns."""

    rows: Rows  # of `Shard`
    loss: AnyLoss
    penalty: Penalty
    survey: Survey
    task: str
    outputs: int
    intercept: bool
    kept: dict[str, Any] = field(default_factory=dict)  # what fits under other penalties can use again
    on_path: bool = False  # many fits will share what is kept

    @classmethod
    def of(
        cls,
        X: Any,
        y: Array,
        loss: AnyLoss,
        penalty: Penalty | None = None,
        weights: Array | None = None,
        intercept: bool = True,
        regression: bool | None = None,
    ) -> "Problem":
        """The problem on data in memory; the penalty carries its own strength, as in `1e-3 * L2()`.

        For a classification loss y is ±1, or anything between as a soft label. For `Softmax` it is
        each row's class from 0, or a row of shares. Say `regression=True` if a loss of your own is
        a function of the residual.
        """
        y, outputs = np.asarray(y), 1
        if isinstance(loss, Softmax):
            y = y.astype(np.intp, copy=False) if y.ndim == 1 else np.asfortranarray(y, float)
            outputs = y.shape[1] if y.ndim == 2 else max(int(y.max()) + 1, 2)
        else:
            y = y.astype(float, copy=False)
        if regression is None:
            regression = type(loss) in RESIDUAL_LOSSES.values()
        batches = local_batches(X, y, weights, outputs)
        return cls.over(batches, loss, outputs, intercept, regression).penalised(penalty or NoPenalty())

    @classmethod
    def over(cls, batches: Rows, loss: AnyLoss, outputs: int, intercept: bool, regression: bool) -> "Problem":
        """The unpenalised problem on `Batch` parts, wherever they are."""
        survey = Survey.of(batches)
        if not survey.columns.weight > 0:
            raise InputError("Every sample weight is zero, so there is nothing to fit.")
        task = "regression" if regression else "soft" if survey.n_soft else "hard"
        draft = cls(batches, loss, NoPenalty(), survey, task, outputs, intercept)
        _check_range(np.append(draft.sizes, draft.score_scale + abs(survey.targets.mean)))
        centre = survey.columns.mean if intercept else None
        layout = centre, 1 / draft.spreads, outputs, draft.subtract_first
        return draft.on(batches.map(_shard, layout, draft.target_offset, survey.columns.weight, task))

    def penalised(self, penalty: Penalty) -> "Problem":
        """The same data under another penalty."""
        if isinstance(penalty, Ball) and penalty.p == np.inf:
            penalty = Box(-penalty.radius, penalty.radius)
        if isinstance(penalty, Separable) and not penalty.uniform:
            bounds = (self._per_weight(bound) for bound in (penalty.lower, penalty.upper))
            penalty = Blend(penalty.l1, penalty.lp, penalty.p, *bounds)
        return self._changed(penalty=penalty)

    def for_path(self) -> "Problem":
        return self._changed(on_path=True)

    def on(self, rows: Rows) -> "Problem":
        """The same problem in the same coordinates, on other shards."""
        return self._changed(rows=rows, kept={})

    @property
    def n_columns(self) -> int:
        return len(self.survey.columns.mean)

    @property
    def shape(self) -> tuple[int, ...]:
        height = self.n_columns + self.intercept
        return (height,) if self.outputs == 1 else (height, self.outputs)

    @cached_property
    def convex(self) -> bool:
        """Soft labels beyond ±1 weigh the loss negatively, which only a tilt survives."""
        tilts = isinstance(self.loss, Softmax) or not self._signed or self.loss.odd_slope is not None
        return self.loss.convex and tilts

    @property
    def kinked(self) -> bool:
        """A Huber loss whose quadratic part is narrow beside the targets acts like the absolute one."""
        return not self.loss.smooth or (
            isinstance(self.loss, Huber) and self.loss.delta < 0.1 * self.score_scale
        )

    @cached_property
    def least_loss(self) -> float:
        """A floor under the mean loss, whatever the scores; −∞ if there is none or it is not convex."""
        if not self.convex or self._signed:
            return -np.inf
        return 0.0 if isinstance(self.loss, Softmax) else -float(self.loss.conjugate(np.zeros(1))[0])

    @cached_property
    def null_loss(self) -> float:
        """The size of the mean loss at zero weights, which sets the scale of the objective; never 0."""
        with np.errstate(all="ignore"):
            if isinstance(self.loss, Softmax):
                value = float(np.log(self.outputs))
            elif self.task == "regression":
                value = self.rows.total(Shard.value, self.loss, Point(np.zeros(self.shape)))
            else:
                value = float(self.loss.value(np.zeros(1))[0])
        if not np.isfinite(value):
            raise InputError(
                "The loss overflows on these targets. Write it in a form that does not, or rescale y."
            )
        return abs(value) or 1e-300

    @cached_property
    def curvature(self) -> float:
        """A curvature that is typical of this loss on these targets."""
        return (self.null_loss if self.null_loss > 1e-300 else 1) / self.score_scale**2

    @cached_property
    def _signed(self) -> bool:
        return (self.task == "soft" or self.outputs > 1) and self.rows.total(_n_signed) > 0

    @cached_property
    def sizes(self) -> Array:
        """The root mean square of each column as the passes multiply it, which sets their rounding."""
        columns = self.survey.columns
        with np.errstate(all="ignore"):
            return np.sqrt(columns.variance + (0 if self.subtract_first else columns.mean**2))

    @cached_property
    def spreads(self) -> Array:
        """The root mean square of each column as solvers see it; never 0."""
        columns = self.survey.columns
        spreads = np.sqrt(columns.variance) if self.intercept else self.sizes
        if spreads.all():
            return spreads
        return np.where(spreads > 0, spreads, np.where(self.sizes > 0, self.sizes, 1.0))

    @cached_property
    def subtract_first(self) -> bool:
        if not self.intercept or self.survey.n_dense_rows < self.survey.n_rows:
            return False
        columns = self.survey.columns
        return bool(np.any((np.abs(columns.mean) > 1e5 * np.sqrt(columns.variance)) & (columns.variance > 0)))

    @property
    def target_offset(self) -> float:
        """What was taken off y, and is owed to the intercept."""
        return float(self.survey.targets.mean) if self.intercept and self.task == "regression" else 0.0

    @cached_property
    def score_scale(self) -> float:
        """How large a change of score matters."""
        if self.task != "regression":
            return 1.0
        targets = self.survey.targets
        return float(np.hypot(np.sqrt(targets.variance), targets.mean - self.target_offset)) or 1.0

    def weight_spreads(self, columns: Array | None = None) -> Array:
        """The spread that goes with each weight of those columns, and then with each intercept."""
        spreads = self.spreads if columns is None else self.spreads[columns]
        spreads = np.concatenate([spreads, [1.0]]) if self.intercept else spreads
        return spreads if self.outputs == 1 else spreads.repeat(self.outputs)

    def coefficients(self, weights: Array) -> Array:
        """The flat vector that the penalty sees."""
        return weights[: self.n_columns].ravel()

    def penalty_at(self, weights: Array) -> float:
        return self.penalty.value(self.coefficients(weights))

    def split(self, weights: Array) -> tuple[Array, Array]:
        """The coefficients, and the intercept on the columns as given."""
        coef = weights[: self.n_columns]
        if not self.intercept:
            return coef, np.zeros(self.shape[1:])
        intercept = np.asarray(weights[-1] - self.survey.columns.mean @ coef + self.target_offset)
        return coef, intercept - intercept.mean() if self.outputs > 1 else intercept

    def join(self, coef: Array, intercept: Array | float) -> Array:
        """The inverse of `split`."""
        if not self.intercept:
            return np.array(coef, float)
        return np.concatenate([coef, [intercept + self.survey.columns.mean @ coef - self.target_offset]])

    def _changed(self, **fields: Any) -> "Problem":
        changed = object.__new__(Problem)  # unlike `replace`, this keeps the cached properties
        vars(changed).update(vars(self), **fields)
        return changed

    def with_loss(self, loss: AnyLoss) -> "Problem":
        return replace(self, loss=loss, kept={})

    def _per_weight(self, bound: float | Array) -> Array:
        if np.ndim(bound) and len(np.ravel(bound)) == self.n_columns * self.outputs:
            return np.ravel(bound)
        if np.size(bound) not in (1, self.n_columns):
            raise InputError(f"The box has {np.size(bound)} bounds, but X has {self.n_columns} columns.")
        return np.repeat(np.broadcast_to(bound, self.n_columns), self.outputs)


def _shard(
    batch: Batch, layout: tuple[Any, ...], target_offset: float, total_weight: float, task: str
) -> Shard:
    y = batch.y - target_offset if target_offset else batch.y
    return Shard(Centred(batch.matrix, *layout), y, batch.weights / total_weight, batch.copies, task)


def _n_signed(shard: Shard) -> int:
    return int(np.count_nonzero(shard.y < 0 if shard.centred.outputs > 1 else np.abs(shard.y) > 1))


def _check_range(sizes: Array) -> None:
    """`sizes` has one entry a column, then one for y."""
    if not sizes.max() < LARGEST_VALUE:
        index = int(np.argmin(sizes < LARGEST_VALUE))
        where = "y" if index == len(sizes) - 1 else f"Column {index} of X"
        raise InputError(
            f"{where} holds NaN or a value beyond {LARGEST_VALUE:g}. Mend or rescale those values."
        )
