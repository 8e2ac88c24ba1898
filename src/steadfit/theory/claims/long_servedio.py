"""The claims of Long and Servedio, "The perils of being unhinged"."""

from collections.abc import Iterator

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid

from steadfit.estimators.boosting import BoostingClassifier
from steadfit.estimators.linear_classifier import LinearClassifier
from steadfit.objective import Ball, Hinge, Logistic, Sigmoid, SquaredMargin, margin_loss
from steadfit.theory.claims.claim import Claim, Place
from steadfit.theory.descent import Trajectory, coordinate_descent, gradient_descent
from steadfit.theory.distribution import Distribution
from steadfit.theory.experiments import BOOSTERS, Experiments, two_clouds
from steadfit.theory.potentials import POTENTIALS, check_potential
from steadfit.theory.robustness import UNIT_BALL, check_robustness, critical_gamma, find_counterexample
from steadfit.theory.traps import convex_trap, majority_trap, unhinged_trap


def potentials(_: Experiments) -> Iterator[Claim]:
    table = Place("Table 1")
    for name, claimed in zip(POTENTIALS, [True, True, True, False, False], strict=True):
        yield table.equal(
            f"{name} is a convex potential", claimed, check_potential(POTENTIALS[name]).convex_potential
        )
    yield table.near(
        "its logistic at 1 is ln(1 + e^-2)", np.log1p(np.exp(-2)), POTENTIALS["logistic"].value(np.ones(1))[0]
    )
    definitions = Place("Def. 1, 3")
    for name, loss, reason in [
        ("hinge", Hinge(), "its slope jumps"),
        ("sigmoid", Sigmoid(), "it is not convex"),
        ("unhinged", POTENTIALS["unhinged"], "it does not tend to 0"),
    ]:
        yield definitions.equal(f"{name} fails because", reason, ", ".join(check_potential(loss).failures))
    unhinged = check_potential("unhinged")
    yield definitions.equal(
        "unhinged is relaxed and symmetric", True, unhinged.relaxed_potential and unhinged.symmetric
    )


def distributions(_: Experiments) -> Iterator[Claim]:
    here, trap, v = Place("§2.1"), convex_trap(0.03), np.array([2.0, -1.0])
    yield here.near("best margin of the trap with γ = 0.03", 0.03, trap.best_margin())
    noisy = trap.corrupted(0.2)
    mixed = 0.8 * trap.potential("exponential", v) + 0.2 * trap.potential("exponential", -v)
    yield here.near("potential at 20% noise: 0.8 P(v) + 0.2 P(-v)", mixed, noisy.potential("exponential", v))
    yield here.near("share flipped in a sample of it", 0.2, np.mean(noisy.sample(100_000, 0)[1] < 0), 0.005)


def boosters(experiments: Experiments) -> Iterator[Claim]:
    here = Place("§2.1")
    X, y = majority_trap().mirrored().sample(1000, 0)
    for name, loss in BOOSTERS.items():
        yield here.equal(f"{name}'s error on clean data, features", 0.0, experiments.boosting[name, 0.0][-1])
        stumps = BoostingClassifier(loss, n_rounds=200, max_depth=1).fit(X, y)
        yield here.equal(f"{name}'s error on clean data, stumps", 0.0, 1 - stumps.score(X, y))


def convex_potentials_fail(experiments: Experiments) -> Iterator[Claim]:
    here = Place("Thm 2")
    for name, gamma in {"exponential": 0.073, "madaboost": 0.036, "logistic": 0.057}.items():
        errors = [find_counterexample(POTENTIALS[name], noise).error for noise in (0.01, 0.1, 0.45)]
        yield here.equal(f"{name}: error at 1, 10 and 45% noise", [0.5] * 3, errors)
        yield here.near(
            f"{name}: largest γ that defeats it at 10%", gamma, critical_gamma(POTENTIALS[name], 0.1), 0.001
        )
    own = Logistic(3) + 0.5 * POTENTIALS["exponential"]
    yield here.equal("a potential of one's own: error at 20% noise", 0.5, find_counterexample(own, 0.2).error)
    for name, error in {"AdaBoost": 0.34, "LogitBoost": 0.31, "MadaBoost": 0.22}.items():
        measured = experiments.boosting[name, 0.1][-1]
        yield here.near(f"{name}, 21 features, 10% noise: training error", error, measured, 0.02)


def robustness(_: Experiments) -> Iterator[Claim]:
    here = Place("Def. 4, Thm 5")
    for name, claimed in {"unhinged": True, "logistic": False}.items():
        yield here.equal(f"{name} on the ball is robust", claimed, bool(check_robustness(POTENTIALS[name])))


def centroid(_: Experiments) -> Iterator[Claim]:
    here, clean = Place("Eq. 3"), Distribution(*two_clouds(0.5))
    noisy = clean.corrupted(0.3)
    found = Trajectory(np.array([each.minimiser("unhinged", Ball(2, 3.0)) for each in (clean, noisy)]))
    yield here.at_most("angle of the minimiser to E[yx]", 1e-6, found.angles(clean.centroid)[0])
    yield here.at_most("its move under 30% noise", 1e-6, np.linalg.norm(np.subtract(*found.weights)))
    probes = Trajectory(np.random.default_rng(0).standard_normal((20, 2)))
    line = np.polyfit(probes.potentials(clean, "unhinged"), probes.potentials(noisy, "unhinged"), 1)
    yield here.near("slope of the noisy potential, 1 - 2η", 0.4, line[0])


def unhinged_fails(_: Experiments) -> Iterator[Claim]:
    here, limit = Place("§3, Fig. 1"), (np.sqrt(1984) - 22) / 250
    for side, gamma, error in ("below", limit - 1e-4, 0.5), ("above", limit + 1e-4, 0.0):
        trap = unhinged_trap(gamma)
        measured = trap.error(trap.minimiser("unhinged", UNIT_BALL))
        yield here.equal(f"error without noise, γ just {side} the limit", error, measured)
    yield here.near("the limit, (sqrt(1984) - 22) / 250", limit, critical_gamma("unhinged", 0.1))
    vote = majority_trap()
    yield here.near(
        "error on 21 features without noise", 0.5, vote.error(vote.minimiser("unhinged", UNIT_BALL))
    )


def descents(_: Experiments) -> Iterator[Claim]:
    X, y = two_clouds(0.5)
    clouds, start, here = Distribution(X, y), np.array([3.0, -4.0]), Place("§4.1")
    path = gradient_descent(clouds, "unhinged", 1000, step=0.1 * len(y), start=start)
    distance = np.linalg.norm(path.weights[-1] - (start + 0.1 * 1000 * y @ X))
    yield here.at_most("distance of v_T from v_0 + step T Σ yx", 1e-6, distance)
    yield here.at_most("angle to the centroid after 1,000 steps", 0.01, path.angles(clouds.centroid)[-1])
    skewed = Distribution([[1, 2, -5], [3, -1, -1]])  # Σ yx = (4, 1, -6)
    for what, negations, best in (
        ("coordinates moved", False, 0),
        ("the same, with negated features", True, 2),
    ):
        weights = coordinate_descent(skewed.corrupted(0.1), "unhinged", 50, negations=negations).weights
        yield Place("§4.2").equal(what, [best], np.flatnonzero(weights.any(axis=0)).tolist())


def discussion(_: Experiments) -> Iterator[Claim]:
    here, (X, y) = Place("§5"), two_clouds(0.5)
    X, probes = X - X.mean(axis=0), np.random.default_rng(1).standard_normal((1000, 2))
    unhinged = LinearClassifier(loss="unhinged", radius=1.0, fit_intercept=False, tol=1e-10)
    ours = unhinged.fit(X, y).predict(probes)
    peers = {"nearest centroid": NearestCentroid()}
    peers["spherical naive Bayes"] = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1.0)
    for name, peer in peers.items():
        yield here.equal(f"unhinged agrees with {name}", 1.0, np.mean(peer.fit(X, y).predict(probes) == ours))
    losses = {
        "unhinged": POTENTIALS["unhinged"],
        "sigmoid": Sigmoid(),
        "hinge": Hinge(),
        "squared": SquaredMargin(),
    }
    symmetric = [name for name, loss in losses.items() if check_potential(loss).symmetric]
    yield here.equal(f"symmetric among {', '.join(losses)}", "unhinged, sigmoid", ", ".join(symmetric))
    three = np.arange(len(X)) * 3 // len(X)
    clean = unhinged.fit(X, three).coef_
    chances = (0.15 + 0.55 * np.eye(3))[three].ravel()
    noisy = unhinged.fit(np.repeat(X, 3, axis=0), np.tile(range(3), len(X)), sample_weight=chances).coef_
    yield here.at_most("three classes: its move under 30% noise", 1e-4, np.linalg.norm(noisy - clean))


def trade_off(experiments: Experiments) -> Iterator[Claim]:
    here = Place("§5")
    for name, errors in experiments.traps.items():
        worst = max(errors.values())
        if name in ("MixtureClassifier", "RobustClassifier"):
            yield here.at_most(f"worst error on the traps: {name}", 0.01, worst)
        elif name in BOOSTERS or margin_loss(name).convex:
            yield here.at_least(f"worst error on the traps: {name}", 0.2, worst)


def existence(_: Experiments) -> Iterator[Claim]:
    here, trap = Place("§2.2, App. A"), convex_trap()
    noisy = trap.corrupted(0.1)
    slopes = [np.linalg.norm(noisy.gradient(loss, noisy.minimiser(loss))) for loss in BOOSTERS.values()]
    yield here.at_most("gradient at the minimisers under noise", 1e-5, max(slopes))
    yield here.says("separable data, no penalty", "no minimiser", lambda: trap.minimiser("logistic"))
    yield here.says("unhinged, no bound", "no minimiser", lambda: noisy.minimiser("unhinged"))


ROWS = [
    potentials,
    distributions,
    boosters,
    convex_potentials_fail,
    robustness,
    centroid,
    unhinged_fails,
    descents,
    discussion,
    trade_off,
    existence,
]
