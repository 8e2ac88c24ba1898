"""The claims of Livni, "Learning with convex functions"."""

from collections.abc import Iterator
from typing import Any
from warnings import catch_warnings

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import NoCertificateWarning
from steadfit.estimators.linear_classifier import LinearClassifier
from steadfit.estimators.linear_regressor import LinearRegressor
from steadfit.estimators.svm import SupportVectorClassifier
from steadfit.objective import (
    L1,
    L2,
    Ball,
    Box,
    Epigraph,
    Hinge,
    Logistic,
    Norm,
    PositiveCone,
    Sigmoid,
    SquaredMargin,
    ZeroOne,
    maximum,
)
from steadfit.objective.laws import convexity_counterexample, is_subgradient
from steadfit.solve import maximise, minimise
from steadfit.theory.claims.claim import Claim, Place
from steadfit.theory.experiments import (
    Experiments,
    noisy_ninth_power,
    polynomial_fit,
    sparse_recovery,
    two_clouds,
)


def _is_convex(function: Any, dimension: int = 1) -> bool:
    return convexity_counterexample(function, dimension, trials=500) is None


def surrogates(_: Experiments) -> Iterator[Claim]:
    here = Place("Fig. 8.1")
    losses = {"zero-one": ZeroOne(), "sigmoid": Sigmoid(), "hinge": Hinge(), "square": SquaredMargin()}
    convex = ", ".join(name for name, loss in losses.items() if _is_convex(loss))
    yield here.equal(f"convex among {', '.join(losses)}", "hinge, square", convex)
    X, y = two_clouds(2.5)
    sigmoid = LinearClassifier(loss="sigmoid", alpha=1e-3)
    with catch_warnings(action="ignore", category=NoCertificateWarning):
        sigmoid.fit(X, y)
    yield here.equal("accuracy of the trained sigmoid, separable data", 1.0, sigmoid.score(X, y))
    yield here.says("and what it warns of", "no certificate", lambda: sigmoid.fit(X, y))


def convexity(_: Experiments) -> Iterator[Claim]:
    here, zero = Place("Def. 8.1, Eq. 8.1"), np.zeros(1)
    found = convexity_counterexample(np.sin)
    chord = found and (1 - found.share) * np.sin(found.x) + found.share * np.sin(found.y)
    above = found and np.sin((1 - found.share) * found.x + found.share * found.y) > chord
    yield here.equal("a point of sin above a chord is found", True, bool(above))
    slopes = [v for v in (-1.1, -1, 0, 1, 1.1) if is_subgradient(np.abs, zero, np.array([v]))]
    yield here.equal("subgradients of |x| at 0 among 0, ±1, ±1.1", [-1, 0, 1], slopes)
    loss = Hinge() + Hinge().compose(-1, 2) * 2  # least at its kink, x = 1
    optimal = [x for x in (0.5, 1, 1.5) if is_subgradient(loss, np.array([x]), zero)]
    yield here.equal("0 ∈ ∂f, for a kinked f that is least at 1", [1], optimal)


def building_blocks(_: Experiments) -> Iterator[Claim]:
    here, matrix = Place("Ex. 8.1, Fact 8.1"), np.array([[1.0, 2, 0], [0, 1, -3], [1, 0, 1]])
    norms = [L2(), L1(), Norm(1.5), Norm(3), Norm(np.inf), lambda x: np.abs(matrix @ x).max()]
    yield here.equal(
        "squared L2, L1, Lp and an own norm are convex", True, all(_is_convex(f, 3) for f in norms)
    )
    yield here.equal(
        "Lp with p = 1/2 is convex (a slip in the notes)",
        False,
        _is_convex(lambda x: np.linalg.norm(x, 0.5), 3),
    )
    f, g = Hinge(), Logistic()
    built = [f + g, 2.5 * f, maximum(f, g), g.compose(-3, 1)]
    yield here.equal("sum, multiple, maximum and linear map are convex", True, all(map(_is_convex, built)))
    yield here.equal("a minimum is convex", False, _is_convex(lambda m: np.minimum(f.value(m), g.value(m))))


def sets(_: Experiments) -> Iterator[Claim]:
    here, v = Place("Def. 8.2, 8.3, Ex. 8.2"), np.array([3.0, -4.0])
    cases = [
        ("positive cone", PositiveCone(), [3, 0]),
        ("L2 ball", Ball(2, 1), [0.6, -0.8]),
        ("L1 ball", Ball(1, 1), [0, -1]),
        ("cube", Box(-1, 1), [1, -1]),
        ("epigraph of |x|", Epigraph(L1()), [0, 0]),
    ]
    for name, region, nearest in cases:
        found = minimise(
            lambda x: float(np.sum((x - v) ** 2)), lambda x: 2 * (x - v), region, start=np.ones(2)
        ).point
        yield here.equal(f"point of the {name} nearest (3, -4)", _rounded(np.array(nearest)), _rounded(found))
    agree = all(v not in region and region.project(v) in region for _, region, _ in cases)
    yield here.equal("each holds its projection, and not (3, -4)", True, agree)
    best = maximise(lambda x: float(v @ x), lambda x: v, Ball(2, 1), start=np.zeros(2))
    yield here.near("greatest (3, -4)·x on the L2 ball", 5, best.value)


def regression(_: Experiments) -> Iterator[Claim]:
    here, rng = Place("Ex. 8.3, Fig. 8.4"), np.random.default_rng(0)
    X, y = rng.standard_normal((50, 4)), rng.standard_normal(50)
    coef = LinearRegressor(penalty=None, fit_intercept=False, tol=1e-12).fit(X, y).coef_
    yield here.at_most("least squares: size of Xᵀ(Xw - y)", 1e-6, np.linalg.norm(X.T @ (X @ coef - y)))
    x, y = noisy_ninth_power()
    yield here.at_most(
        "degree 9 on x = 1..10: largest miss", 1e-6, np.abs(polynomial_fit("l2", 0).predict(x) - y).max()
    )


def support_vectors(_: Experiments) -> Iterator[Claim]:
    here, X, y = Place("Ex. 8.4"), np.array([[0.0, 0], [-1, -2], [3, 4], [6, 5]]), np.array([-1, -1, 1, 1])
    hard = SupportVectorClassifier(alpha=0).fit(X, y)
    yield here.near("hard margin between (0, 0) and (3, 4)", 2.5, hard.margin_, 1e-5)
    yield here.equal("its support vectors", [0, 2], hard.support_.tolist())
    yield here.says("overlapping classes", "no hard margin", lambda: hard.fit(*two_clouds(0.5)))
    X, y = two_clouds(2.5)
    coef = hard.fit(X, y).coef_
    far, near = (np.linalg.norm(SupportVectorClassifier(alpha=a).fit(X, y).coef_ - coef) for a in (1, 1e-4))
    yield here.at_least("soft to hard weights at λ = 1", 0.05, far)
    yield here.at_most("soft to hard weights at λ = 0.0001", 1e-3, near)


def two_forms(_: Experiments) -> Iterator[Claim]:
    here, (X, y) = Place("§8.1"), two_clouds(0.5)
    for penalty in "l2", "l1":
        penalised = LinearClassifier(penalty=penalty, alpha=0.05, tol=1e-10).fit(X, y)
        bounded = LinearClassifier(penalty=penalty, radius=penalised.radius_, tol=1e-10).fit(X, y)
        distance = np.linalg.norm(bounded.coef_ - penalised.coef_)
        yield here.at_most(f"{penalty}: constrained to regularised weights", 1e-4, distance)
        yield here.near(f"{penalty}: λ to radius and back", 0.05, bounded.alpha_, 1e-4)


def sparsity(_: Experiments) -> Iterator[Claim]:
    here, weights = Place("Fig. 8.6"), sparse_recovery()
    yield here.equal("features that L1 keeps, of 50", [0], np.flatnonzero(weights["l1"]).tolist())
    yield here.equal("how many L2 keeps", 50, np.count_nonzero(weights["l2"]))
    here, between = Place("Fig. 8.7"), np.linspace(1, 10, 200)[:, None]
    for name, penalty in {"ridge": "l2", "lasso": "l1"}.items():
        fits = [polynomial_fit(penalty, strength) for strength in (0, 1, 10)]
        sizes = [np.linalg.norm(fit.coef_, int(penalty[1])) for fit in fits]
        yield here.equal(
            f"{name}: the weights shrink over λ = 0, 1, 10", True, sizes[0] > sizes[1] > sizes[2]
        )
        wild, *tamed = (np.mean((fit.predict(between) - (between[:, 0] / 10) ** 9) ** 2) for fit in fits)
        yield here.at_most(f"{name}: error to (x/10)^9, against λ = 0", wild, max(tamed))


def _rounded(point: Array) -> str:
    return "({:g}, {:g})".format(*point.round(4) + 0.0)


ROWS = [surrogates, convexity, building_blocks, sets, regression, support_vectors, two_forms, sparsity]
