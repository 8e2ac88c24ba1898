"""How often a model is truly right, judged on labels that are themselves noisy."""

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise import Estimate, Evaluation
from steadfit.noise.labels import Labels
from steadfit.noise.task import chance_of
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.stack import fit_stack


def evaluate(probabilities: Array, labels: Labels, most_noise: float = 1.0) -> Evaluation:
    """Score calibrated `probabilities` of the true label. The noise in `labels` is learned afresh.

    A wrong label and a confident mistake look the same, so the intervals reach down to no noise at all, and
    the values believe at most `most_noise` of it. With 0, the labels are known to be right.
    """
    labels, predicted = labels.trusting_rare(), probabilities.argmax(axis=1)
    plain = Estimate.of_mean(predicted == labels.given, labels.weights)
    if not most_noise:
        return Evaluation(len(labels), plain.value, plain, Estimate(0.0, 0.0, 0.0))
    logs = np.log(probabilities + 1e-30)
    stack, model = fit_stack(
        scores := [np.diff(logs) if labels.n_classes == 2 else logs], labels, settings.LOW_PRICE
    )
    beliefs = Beliefs.of(stack.scores(scores), model, labels)
    noise = Estimate.around(beliefs.suspicion.mean(), beliefs.variances[0])
    mended = Estimate.of_mean(chance_of(beliefs.posterior, predicted), labels.weights, beliefs.variances[0])
    believed = most_noise / max(noise.value, most_noise)
    accuracy = plain.value + believed * (mended.value - plain.value)
    return Evaluation(
        rows=len(labels),
        agreement=plain.value,
        accuracy=Estimate(accuracy, min(plain.low, mended.low), max(plain.high, mended.high)),
        noise=Estimate(believed * noise.value, 0.0, noise.high),
    )


def believable_noise(in_training: tuple[float, float] | None, clean: bool) -> float:
    """The most noise to believe of new labels: a little more than training found, if it looked."""
    if clean:
        return 0.0
    return 1.5 * in_training[1] + 0.005 if in_training else 1.0
