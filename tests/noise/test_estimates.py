from dataclasses import replace

import numpy as np
import pytest

from steadfit.noise.annotations import Annotations, Picked
from steadfit.noise.audit import prediction_powered
from steadfit.noise.audit_design import audit_priority
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import ForwardCorrected
from steadfit.noise.row_findings import ClassRows
from steadfit.noise.transition import Transition

MODEL = Transition(np.array([[0.9, 0.1], [0.4, 0.6]]))


def test_bayes_rule_for_one_label_several_none_and_a_lone_answer():
    said = Annotations([0, 1, 1, 1, 3, 0], 0, [1, 1, 0, 1, 1, 0], [0, 0, 0, 0, *[Picked.BY_CHOICE] * 2])
    labels = replace(
        Labels.of(np.arange(2), np.full(4, -1)), annotations=replace(said, label=said.label.astype(int))
    )
    posterior = MODEL.posterior([np.full((4, 1), np.log(0.25))], labels)
    np.testing.assert_allclose(
        posterior[:, 1], [0.6, 0.8, 0.2, lone := 0.2 * 0.98 / (0.2 * 0.98 + 0.8 * 0.02)]
    )
    np.testing.assert_allclose(labels.error_chance(posterior), [0.4, 0.2, 0, 0])
    assert (labels.given.tolist(), labels.truth.tolist()) == ([1, 1, -1, -1], [0, -1, -1, 1])
    np.testing.assert_allclose(
        MODEL.posterior([np.full((3, 1), np.log(0.25))], labels[np.array([1, 3, 1])])[:, 1], [0.8, lone, 0.8]
    )


def test_statistics_of_parts_add_up_to_the_noise_matrix():
    truth, given = np.random.default_rng(0).integers(0, 3, (2, 90))
    labels, parts = Labels.of(np.arange(3), given), [slice(40), slice(40, None)]
    counts = sum(Transition.statistics(np.eye(3)[truth[rows]], labels[rows].observed, 1) for rows in parts)
    assert Transition.fit(counts).matrix[0, 2] == pytest.approx(np.mean(given[truth == 0] == 2))


@pytest.mark.parametrize(("outputs", "classes"), [(1, 2), (3, 3)])
def test_the_gradient_is_that_of_the_loss(outputs, classes):
    rng = np.random.default_rng(0)
    risk = ForwardCorrected(rng.random((9, classes)), rng.random(9))
    (scores, step) = rng.normal(size=(2, outputs, 9))
    slope = (risk.value(scores + 1e-6 * step) - risk.value(scores - 1e-6 * step)) / 2e-6
    assert np.vdot(risk.derivatives(scores)[0], step) == pytest.approx(slope * risk.weights.sum())


@pytest.mark.parametrize("size", [30, 200])
@pytest.mark.parametrize(("rate", "claimed"), [(0.01, 0), (0.05, 0), (0.3, 0.02), (0.1, 0.5)])
def test_an_audit_covers_the_share_however_wrong_the_model(rate, claimed, size):
    rng, covered = np.random.default_rng(0), 0
    wrong = rng.random(2000) < rate
    for _ in range(1000):
        audited = rng.permutation(2000) < size
        share = prediction_powered(
            np.full(2000, claimed), np.where(audited, wrong, np.nan), np.ones(2000), audited
        )
        covered += share.low <= wrong.mean() <= share.high
    assert covered >= 880


def test_the_audit_is_drawn_before_the_top_list():
    rows, chances = np.arange(1000), np.linspace(0, 1, 1000)
    top, audit = ClassRows(
        rows, rows, chances, rows >= 0, audit_priority(rows), chances, rows, rows, rows
    ).choose(500, 200)
    assert not set(top) & set(audit)
    assert chances[audit].mean() == pytest.approx(0.5, abs=0.05)
