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
        return (
            f"The model agrees with {self.agreement:.1%} of the {self.rows:,} labels.\n"
            f"At least {self.noise} of those labels are wrong.\n"
            f"True accuracy, if their errors are random: {self.accuracy}"
        )

    __repr__ = __str__


def evaluate(probabilities: Array, given: Array) -> Evaluation:
    """Score calibrated `probabilities` of the true label. The noise in `given` is learned afresh."""
    labels = Labels.of(given, probabilities.shape[1]).trusting_rare()
    scores = [np.log(probabilities + 1e-30)]
    stack = fit_stack(scores, labels, firmness=LAX)  # sharp probabilities have earned it in training
    recalibrated, predicted = stack.probabilities(scores), probabilities.argmax(axis=1)
    belief = posterior(recalibrated, labels.given, stack.noise_matrix)
    variance = random_noise_variances(recalibrated, labels, stack.noise_matrix)[0]
    return Evaluation(
        rows=len(labels),
        agreement=float(np.mean(predicted == labels.given)),
        accuracy=true_accuracy(chance_of(belief, predicted), labels.weights, variance),
        noise=Estimate.around(error_chance(belief, labels.given).mean(), variance),
    )


def true_accuracy(chances_right: Array, weights: Array, noise_variance: float) -> Estimate:
    """A point of noise that was missed is about a point of accuracy, so its variance carries over."""
    shares = weights / weights.sum()
    accuracy, inverse_count = shares @ chances_right, shares @ shares
    return Estimate.around(
        accuracy, (accuracy * (1 - accuracy) + inverse_count) * inverse_count + noise_variance
    )
