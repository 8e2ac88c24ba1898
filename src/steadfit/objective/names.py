"""The names by which users ask for losses and penalties."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from steadfit.errors import InputError
from steadfit.objective import margin, residual
from steadfit.objective.loss import Loss
from steadfit.objective.penalty import Penalty
from steadfit.objective.separable import ElasticNet, Lp, NoPenalty, PositiveCone, Separable
from steadfit.objective.sets import Ball, Norm

MARGIN_LOSSES: Mapping[str, Callable[..., Loss]] = {
    "logistic": margin.Logistic,
    "exponential": margin.Exponential,
    "madaboost": margin.MadaBoost,
    "hinge": margin.Hinge,
    "squared_hinge": margin.SquaredHinge,
    "leaky_hinge": margin.LeakyHinge,
    "unhinged": margin.Unhinged,
    "squared": margin.SquaredMargin,
    "sigmoid": margin.Sigmoid,
    "gce": margin.GeneralisedCrossEntropy,
}
RESIDUAL_LOSSES: Mapping[str, Callable[..., Loss]] = {
    "squared": residual.Squared,
    "absolute": residual.Absolute,
    "huber": residual.Huber,
    "quantile": residual.Quantile,
}


def margin_loss(loss: str | Loss) -> Loss:
    """The classification loss of that name; "leaky_hinge:0.2" sets its one parameter."""
    if isinstance(loss, residual.Squared):
        return margin.SquaredMargin()
    return _named_loss(loss, MARGIN_LOSSES, RESIDUAL_LOSSES, "classification")


def residual_loss(loss: str | Loss) -> Loss:
    """The regression loss of that name; "quantile:0.9" sets its one parameter."""
    return _named_loss(loss, RESIDUAL_LOSSES, MARGIN_LOSSES, "regression")


def named_penalty(
    penalty: str | Penalty | None, radius: float | None = None, l1_ratio: float = 0.5
) -> Penalty:
    """The penalty of that name at strength 1, or with a `radius` the ball of that norm."""
    name = _spelling(penalty)
    if power := re.fullmatch(r"l_?(inf|\d+(?:\.\d+)?)", name):
        p = float(power[1])
        if radius is not None:
            return Ball(p, radius)
        return Norm(p) if p == np.inf else Lp(p)
    if radius is not None:
        if isinstance(penalty, Penalty) and (p := norm_order(penalty)):
            return Ball(p, radius)
        raise InputError(
            f"radius needs a norm as the penalty, such as 'l1', 'l2' or 'linf', not {penalty!r}."
        )
    if isinstance(penalty, Penalty):
        return penalty
    named = {"none": NoPenalty, "elasticnet": lambda: ElasticNet(l1_ratio), "positive": PositiveCone}
    if make := named.get(name.replace("_", "")):
        return make()
    raise InputError(
        f"Unknown penalty {penalty!r}. Use 'l2', 'l1', another power such as 'l1.5', 'linf', 'elasticnet', "
        "'positive', 'none' or a Penalty object."
    )


def norm_order(penalty: Penalty) -> float:
    """The p of the one norm that a penalty or ball depends on, or 0 if there is none."""
    if isinstance(penalty, Norm | Ball):
        return penalty.p
    if isinstance(penalty, Separable) and not penalty.bounded and {penalty.l1, penalty.lp} == {0, 1}:
        return 1.0 if penalty.l1 else penalty.p
    return 0.0


def _named_loss(
    loss: str | Loss,
    own: Mapping[str, Callable[..., Loss]],
    other: Mapping[str, Callable[..., Loss]],
    task: str,
) -> Loss:
    if isinstance(loss, Loss) and type(loss) not in other.values():
        return loss
    name, _, parameter = _spelling(loss).partition(":")
    if name not in own:
        raise InputError(f"{loss!r} is not a {task} loss. Use one of {', '.join(own)}, or a Loss object.")
    if not parameter:
        return own[name]()
    try:
        return own[name](float(parameter))
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} loss does not take the parameter {parameter!r}. {error}") from None


def _spelling(name: object) -> str:
    return re.sub(r"[ -]", "_", str(name).strip().lower())
