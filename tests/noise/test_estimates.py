import numpy as np
import pytest

from steadfit.noise import (
    audited_share,
    choose_rows,
    confusion_counts,
    error_chance,
    matrix_of_counts,
    posterior,
)


def test_bayes_rule():
    belief = posterior(np.array([[0.8, 0.2]]), np.array([1]), np.array([[0.9, 0.1], [0.4, 0.6]]))
    np.testing.assert_allclose(belief, [[0.4, 0.6]])
    assert error_chance(belief, np.array([1])) == pytest.approx([0.4])


def test_counts_of_parts_add_up_to_the_noise_matrix():
    rng = np.random.default_rng(0)
    truth, given = rng.integers(0, 3, (2, 90))
    belief = np.eye(3)[truth]
    counts = confusion_counts(belief[:40], given[:40]) + confusion_counts(belief[40:], given[40:])
    assert matrix_of_counts(counts)[0, 2] == pytest.approx(np.mean(given[truth == 0] == 2))


@pytest.mark.parametrize("size", [30, 200])
@pytest.mark.parametrize(("rate", "claimed"), [(0.01, 0), (0.05, 0), (0.3, 0.02), (0.1, 0.5)])
def test_an_audit_covers_the_share_however_wrong_the_model(rate, claimed, size):
    rng, covered = np.random.default_rng(0), 0
    wrong = rng.random(2000) < rate
    for _ in range(1000):
        audited = rng.permutation(2000) < size
        share = audited_share(
            np.full(2000, claimed), np.where(audited, wrong, np.nan), np.ones(2000), audited
        )
        covered += share.low <= wrong.mean() <= share.high
    assert covered >= 880


def test_the_audit_is_drawn_before_the_top_list():
    chances = np.linspace(0, 1, 1000)
    top, audit = choose_rows(chances, np.ones(1000, bool), top=500, audit=200)
    assert not set(top) & set(audit)
    assert chances[audit].mean() == pytest.approx(0.5, abs=0.05)
