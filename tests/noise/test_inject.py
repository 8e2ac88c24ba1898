import numpy as np
import pytest

from steadfit.errors import InputError
from steadfit.noise.inject import flip_labels, instance_noise, pair_noise

LABELS = np.tile(["ant", "bee", "cat"], 10_000)


def confusion(given):
    return np.array(
        [[np.mean(given[true == LABELS] == label) for label in LABELS[:3]] for true in LABELS[:3]]
    )


def test_uniform_flips_spread_over_the_other_classes():
    np.testing.assert_allclose(
        confusion(flip_labels(LABELS, 0.3, rng=0)), 0.15 + 0.55 * np.eye(3), atol=0.015
    )


def test_class_conditional_flips_follow_the_matrix():
    matrix = pair_noise(3, 0.3)
    observed = confusion(flip_labels(LABELS, matrix, rng=0))
    np.testing.assert_allclose(observed, [[0.7, 0.3, 0], [0, 0.7, 0.3], [0.3, 0, 0.7]], atol=0.015)
    assert not observed[matrix == 0].any()


def test_instance_dependent_flips_depend_on_the_row():
    X = np.random.default_rng(0).standard_normal((len(LABELS), 1))
    flipped = flip_labels(LABELS, instance_noise(X, 0.2, rng=1), rng=2) != LABELS
    halves = sorted([flipped[X[:, 0] < 0].mean(), flipped[X[:, 0] > 0].mean()])
    assert halves == pytest.approx([0.1, 0.3], abs=0.015)


def test_absent_classes_can_be_named():
    assert flip_labels([1, 1], 1.0, classes=[-1, 1]).tolist() == [-1, -1]


@pytest.mark.parametrize("noise", [20, -0.1, np.nan, [0.1, 0.2], np.full((3, 3), 0.5)])
def test_impossible_noise_is_refused(noise):
    with pytest.raises(InputError, match="noise must"):
        flip_labels(LABELS, noise)
