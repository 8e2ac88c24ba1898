"""How often a model is truly right, judged on labels that are themselves noisy."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.noise.bayes import error_chance, posterior
from steadfit.noise.estimate import Estimate, random_noise_variances
from steadfit.noise.labels import Labels, chance_of
from steadfit.noise.stack import LAX, fit_stack


@dataclass(frozen=True)
class Evaluation:
    """`agreement` is with the labels as given, `accuracy` with the true ones, and `noise` is between them."""

    rows: int
    agreement: float
    accuracy: Estimate
    noise: Estimate

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        agrees = f"The model agrees with {self.agreement:.1%} of the {self.rows:,} labels."
        if not self.noise.high:
            return f"{agrees}\nThey are taken to be right, so its true accuracy is {self.accuracy}."
        return (
            f"{agrees} If they are all right, that is its accuracy.\n"
            f"About {self.noise.value:.1%} of them look wrong, as would the model's own confident mistakes.\n"
            f"True accuracy, if those are random errors in the labels: {self.accuracy}"
        )

    __repr__ = __str__


def evaluate(probabilities: Array, given: Array, most_noise: float = 1.0) -> Evaluation:
    """Score calibrated `probabilities` of the true label. The noise in `given` is learned afresh.

    A wrong label and a confident mistake look the same, so the intervals reach down to no noise at all, and
    the values believe at most `most_noise` of it. With 0, the labels are known to be right.
    """
    labels, predicted = Labels.of(given, probabilities.shape[1]).trusting_rare(), probabilities.argmax(axis=1)
    plain = true_accuracy(predicted == given, labels.weights, 0.0)
    if not most_noise:
        return Evaluation(len(labels), plain.value, plain, Estimate(0.0, 0.0, 0.0))
    scores = [np.log(probabilities + 1e-30)]
    stack = fit_stack(scores, labels, firmness=LAX)  # sharp probabilities have earned it in training
    recalibrated = stack.probabilities(scores)
    belief = posterior(recalibrated, given, stack.noise_matrix)
    variance = random_noise_variances(recalibrated, labels, stack.noise_matrix)[0]
    noise = Estimate.around(error_chance(belief, given).mean(), variance)
    mended = true_accuracy(chance_of(belief, predicted), labels.weights, variance)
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


def true_accuracy(chances_right: Array, weights: Array, noise_variance: float) -> Estimate:
    """A point of noise that was missed is about a point of accuracy, so its variance carries over."""
    shares = weights / weights.sum()
    accuracy, inverse_count = shares @ chances_right, shares @ shares
    return Estimate.around(
        accuracy, (accuracy * (1 - accuracy) + inverse_count) * inverse_count + noise_variance
    )
