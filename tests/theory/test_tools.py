import numpy as np
import pytest
from scipy.optimize import minimize

from steadfit.errors import InputError
from steadfit.objective import Ball, Exponential, Loss, SquaredHinge
from steadfit.theory import (
    Distribution,
    check_potential,
    check_robustness,
    convex_trap,
    coordinate_descent,
    critical_gamma,
    find_counterexample,
    gradient_descent,
    majority_trap,
)


class Hyperbola(Loss):
    def value(self, m):
        return np.sqrt(1 + m**2) - m

    def slope(self, m):
        return m / np.sqrt(1 + m**2) - 1


class Raised(Loss):
    def value(self, m):
        return 1 + np.exp(-m)

    def slope(self, m):
        return -np.exp(-m)


def scattered(seed):
    rng = np.random.default_rng(seed)
    return Distribution(rng.standard_normal((12, 3)), rng.choice([-1, 1], 12), rng.random(12))


@pytest.mark.parametrize(
    ("loss", "words"),
    [
        (Hyperbola(), "a convex potential"),
        (1e-12 * Exponential(), "a convex potential"),
        ("squared_hinge", "a convex potential"),
        (Raised(), "a relaxed potential only: it does not tend to 0"),
        ("squared", "not a convex potential: it rises somewhere, it does not tend to 0"),
        ("sigmoid", "not a convex potential: it is not convex; symmetric"),
    ],
)
def test_the_check_names_what_fails(loss, words):
    assert str(check_potential(loss)) == words


def test_a_potential_that_is_flat_at_zero_is_neither_kind():
    assert check_potential(SquaredHinge().compose(1, 2)).failures == ["its slope at 0 is not negative"]


@pytest.mark.parametrize("noise", [0.001, 0.2, 0.49])
@pytest.mark.parametrize("loss", [Hyperbola(), Raised(), "logistic", "madaboost", "squared"])
def test_the_counterexample_defeats_an_independent_minimiser(loss, noise):
    defeat = find_counterexample(loss, noise)
    clean, scale = defeat.distribution, np.array([1, 1 / defeat.gamma])
    noisy = clean.corrupted(noise)
    v = (
        scale
        * minimize(lambda u: noisy.potential(loss, scale * u), np.zeros(2), method="Powell", tol=1e-12).x
    )
    assert defeat.error == clean.error(v) == 0.5
    assert clean.best_margin() == pytest.approx(defeat.gamma)
    assert np.linalg.norm(clean.points, axis=1).max() <= 1


def test_a_potential_without_a_floor_is_defeated_on_the_ball():
    defeat = find_counterexample("unhinged", 0.2)
    assert (defeat.error, defeat.over) == (0.5, Ball(2, 1))


def test_the_critical_gamma_parts_defeat_from_success():
    gamma = critical_gamma(Hyperbola(), 0.15)
    traps = convex_trap(0.99 * gamma), convex_trap(1.01 * gamma)
    assert [trap.error(trap.corrupted(0.15).minimiser(Hyperbola())) for trap in traps] == [0.5, 0]


def test_the_squared_loss_is_robust_only_without_a_bound():
    assert check_robustness("squared", None)
    assert not check_robustness("squared", Ball(2, 1))


@pytest.mark.parametrize("seed", range(3))
def test_mirroring_changes_nothing_and_two_corruptions_are_one(seed):
    clean, v = scattered(seed), np.array([1, -2, 0.5])
    assert clean.mirrored().potential("logistic", v) == pytest.approx(clean.potential("logistic", v))
    assert clean.corrupted(0.1).corrupted(0.2).error(v) == pytest.approx(clean.corrupted(0.26).error(v))


def test_noise_may_differ_by_point():
    noisy = Distribution([[1], [2]], [1, -1]).corrupted([0, 0.5])
    assert (noisy.labels.tolist(), noisy.masses.tolist()) == ([1, -1, 1], [0.5, 0.25, 0.25])


def test_the_best_margin():
    assert Distribution([[1, 0], [0, 1]], [1, -1]).best_separator().tolist() == pytest.approx([0.5, -0.5])
    assert scattered(0).corrupted(0.1).best_margin() == 0
    assert majority_trap().margin(np.ones(21)) == pytest.approx(1 / 21)


@pytest.mark.parametrize("loss", ["exponential", "madaboost", Hyperbola()])
def test_both_descents_reach_the_minimiser(loss):
    noisy = scattered(1).corrupted(0.2)
    by_coordinate = coordinate_descent(noisy, loss, 200)
    by_gradient = gradient_descent(noisy, loss, 2000, step=0.5)
    for path in by_coordinate, by_gradient:
        assert np.all(np.diff(path.potentials(noisy, loss)) <= 1e-14)
        np.testing.assert_allclose(path.weights[-1], noisy.minimiser(loss), atol=1e-4)
    assert np.count_nonzero(np.diff(by_coordinate.weights, axis=0), axis=1).max() == 1


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda: Distribution([1, 2]), "points"),
        (lambda: Distribution([[1], [2]], [0, 1]), "labels"),
        (lambda: Distribution([[1], [2]], masses=[1, -1]), "masses"),
        (lambda: convex_trap().error([1]), "2 weights"),
        (lambda: convex_trap().corrupted(10), "noise"),
        (lambda: convex_trap(0), "gamma"),
        (lambda: find_counterexample("logistic", 0.5), "noise"),
        (lambda: find_counterexample("sigmoid", 0.1), "not convex"),
    ],
)
def test_bad_input_is_named(work, words):
    with pytest.raises(InputError, match=words):
        work()
