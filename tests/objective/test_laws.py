from dataclasses import dataclass

import numpy as np
import pytest

from steadfit import LinearRegressor
from steadfit import objective as o
from steadfit.errors import InputError
from steadfit.objective import laws
from steadfit.objective.names import MARGIN_LOSSES, RESIDUAL_LOSSES


class LogCosh(o.Loss):
    def value(self, m):
        return np.logaddexp(m, -m) - np.log(2)

    def slope(self, m):
        return np.tanh(m)


@dataclass
class HalfSpace(o.ConvexSet):
    def project(self, v):
        return v - max(v.sum() - 1, 0) / len(v)


LOSSES = [
    *(make() for make in [*MARGIN_LOSSES.values(), *RESIDUAL_LOSSES.values()]),
    o.Logistic(2),
    o.Quantile(0.9),
    o.NoiseCorrected(o.Logistic(), 0.2),
    o.NoiseCorrected(o.Hinge(), 0.2),
    LogCosh(),
    o.Hinge() + 0.5 * o.Logistic(),
    o.maximum(o.Hinge(), o.Logistic()),
    o.Exponential().compose(0.5, 1),
]
PENALTIES = [
    *(o.NoPenalty(), o.L1(), o.L2(), o.ElasticNet(0.3), o.Lp(1.2), o.Lp(4), o.PositiveCone(), o.Box(-1, 0.5)),
    *(make(p) for make in (o.Norm, o.Ball) for p in (1, 1.5, 2, 3, np.inf)),
    2 * o.L1() + o.PositiveCone(),
    o.Lp(1.5) + o.L1() + o.Box(),
    0.3 * o.Norm(2) + o.L1(),
    o.maximum(o.L1(), o.L2()),
    o.Ball(2, 1) + o.PositiveCone(),
    o.Epigraph(o.L1()),
    HalfSpace(),
]


@pytest.mark.parametrize("loss", LOSSES, ids=lambda loss: type(loss).__name__)
def test_losses_obey_their_laws(loss):
    laws.check_loss(loss)
    assert (laws.convexity_counterexample(loss, trials=500) is None) == loss.convex


@pytest.mark.parametrize("penalty", PENALTIES, ids=lambda penalty: type(penalty).__name__)
def test_penalties_and_sets_obey_their_laws(penalty):
    laws.check_penalty(penalty)


def test_the_checks_name_the_law_that_is_broken():
    class WrongSlope(LogCosh):
        def slope(self, m):
            return 2 * np.tanh(m)

    class WrongProjection(o.Penalty):
        def value(self, w):
            return np.abs(w).sum()

        def prox(self, v, step):
            return v / (1 + step)

    with pytest.raises(laws.LawError, match="slope is the derivative"):
        laws.check_loss(WrongSlope())
    with pytest.raises(laws.LawError, match="prox minimises"):
        laws.check_penalty(WrongProjection())
    X = np.eye(3)
    for model in LinearRegressor(2 * WrongSlope()), LinearRegressor(penalty=o.L2() + WrongProjection()):
        with pytest.raises(laws.LawError):
            model.fit(X, X[0])


def test_a_loss_that_overflows_is_refused():
    class Naive(LogCosh):
        def value(self, m):
            return np.log(np.cosh(m))

    with pytest.raises(InputError, match="overflows"):
        LinearRegressor(Naive(), alpha=1).fit(np.eye(3), [0, 0, 5000])


def test_a_counterexample_really_breaks_convexity():
    def half_norm(x):
        return np.sqrt(np.abs(x)).sum() ** 2

    breach = laws.convexity_counterexample(half_norm, dimension=2)
    middle = (1 - breach.share) * breach.x + breach.share * breach.y
    assert half_norm(middle) > (1 - breach.share) * half_norm(breach.x) + breach.share * half_norm(breach.y)


def test_subgradients_at_a_kink():
    assert laws.is_subgradient(o.L1(), [0, 1], [0.5, 1])
    assert not laws.is_subgradient(o.L1(), [0, 1], [1.2, 1])


def test_traits_of_built_losses_are_found():
    assert LogCosh().smooth
    assert not (o.Hinge() + o.Logistic()).smooth
    assert not o.Hinge().compose(1, 5000).smooth
    assert o.NoiseCorrected(o.SquaredMargin(), 0.3).convex
    assert not o.NoiseCorrected(o.Exponential(), 0.3).convex


def test_the_corrected_loss_is_unbiased():
    m, corrected = np.linspace(-3, 3, 7), o.NoiseCorrected(o.Hinge(), 0.2)
    np.testing.assert_allclose(
        0.8 * corrected.value(m) + 0.2 * corrected.value(-m), o.Hinge().value(m), atol=1e-12
    )


def test_names():
    assert o.margin_loss("Squared-Hinge") == o.SquaredHinge()
    assert o.residual_loss("quantile:0.9") == o.Quantile(0.9)
    assert o.named_penalty("l1", radius=2) == o.Ball(1, 2)
    for wrong, words in [
        (lambda: o.margin_loss("huber"), "not a classification loss"),
        (lambda: o.residual_loss(o.Hinge()), "not a regression loss"),
        (lambda: o.named_penalty("l0.5"), "p >= 1"),
        (lambda: o.named_penalty("elasticnet", radius=1), "radius needs a norm"),
        (lambda: -1 * o.L1(), ">= 0"),
    ]:
        with pytest.raises(InputError, match=words):
            wrong()
