"""How a model does on a batch of new rows, and how many of the batch's own labels are wrong."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.noise import Estimate, Evaluation, Summary
from steadfit.noise.audit import Z
from steadfit.noise.classes import class_scores
from steadfit.noise.evaluation import ScoredEvaluation
from steadfit.noise.labels import Labels
from steadfit.noise.likelihood import Likelihood
from steadfit.noise.numbers.summary import NumberSummary, regression_scores, regression_words
from steadfit.noise.numbers.task import Verdicts
from steadfit.noise.row_findings import ClassRows
from steadfit.noise.summary import ASSUMPTION
from steadfit.noise.task import chance_of
from steadfit.pipeline.estimates import Rates
from steadfit.pipeline.methods import method_for
from steadfit.pipeline.rows import Rows
from steadfit.pipeline.tally import Scorer
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.stack import fit_stack
from steadfit.tables import Features
from steadfit.wording import counted

_RIGHT = "The labels are right."
_AS_IN_TRAINING = "The labels err as those of the training table did."


def evaluate(
    probabilities: Array, labels: Labels, clean: bool, trained: tuple[Likelihood, Summary] | None = None
) -> Evaluation:
    """Blank labels are left out. `trained` is how the model's own label model judges them, and its summary.

    That competes with noise fitted to this batch, by how well each explains the labels. A wrong label and a
    confident mistake look the same, so the accuracy's interval reaches to the plain agreement.
    """
    rows = np.flatnonzero(labels.counted)
    probabilities, labels = probabilities[rows], labels[rows]
    predicted, mean = probabilities.argmax(axis=1), partial(Estimate.of_mean, weights=labels.weights)
    posterior, noise, assumption, variance = labels.votes(), Estimate(0.0, 0.0, 0.0), _RIGHT, 0.0
    if not clean:
        posterior, marginal, variance, evidence = _fit_to_batch(probabilities, labels)
        assumption = ASSUMPTION
        if trained:
            (_, own, own_marginal), summary = trained
            share = expit(np.log(own_marginal[rows] / marginal).sum() + settings.FRESH_PRICE)
            spread = (
                max(summary.noise.high - summary.noise.value, summary.noise.value - summary.noise.low) / Z
            )
            posterior = posterior + share * (own[rows] - posterior)
            variance = variance + share * (spread**2 - variance)
            evidence += share * ((summary.noise.low > 0) - evidence)
            assumption = _AS_IN_TRAINING if share > 0.5 and not summary.is_floor else assumption
        noise = Estimate.around(labels.error_chance(posterior).mean(), variance)
        noise = noise if evidence > 0.95 else replace(noise, low=0.0)
    agreement = mean(predicted == labels.given)
    # The nearer the labels are to random ones, the less they say about the model.
    contrast = max(1 - noise.value * labels.n_classes / (labels.n_classes - 1), 1e-3)
    accuracy = mean(chance_of(posterior, predicted), variance=variance / contrast**2).spanning(agreement)
    figures = (
        len(rows),
        agreement.value,
        accuracy,
        noise,
        assumption,
        tuple(class_scores(probabilities, labels)),
    )
    return Evaluation(*figures, labels.task, ClassRows.of(rows, labels, posterior))


def _fit_to_batch(probabilities: Array, labels: Labels) -> tuple[Array, Array, float, float]:
    """The posterior, each label's chance, the variance of the share of errors, and the evidence for any."""
    logs, least = np.log(np.maximum(probabilities, 1e-30, dtype=float)), settings.LEAST_SHARPNESS
    scores, apart = [np.diff(logs) if labels.n_classes == 2 else logs], Folds(np.arange(len(labels)))
    beliefs, stack, model = Beliefs.of(scores, *fit_stack(scores, labels, least), labels, apart, least)
    unsure = np.mean(labels.error_chance(beliefs.if_noisy) - labels.error_chance(beliefs.posterior)) / Z
    variance = (np.sqrt(beliefs.variances[0]) + abs(unsure)) ** 2
    return beliefs.posterior, model.marginal([stack.scores(scores)], labels), variance, beliefs.evidence


def evaluate_judged(judged: Likelihood, labels: Labels, clean: bool, trained: Summary) -> ScoredEvaluation:
    """For numbers and tags, whose model has fitted its rates of error to the batch, and `judged` it."""
    rows, task = np.flatnonzero(labels.counted), labels.task
    prediction, labels = judged.prior[rows], labels[rows]
    posterior = task.settled(prediction, labels.given, labels.given) if clean else judged.posterior[rows]
    error = labels.error_chance(posterior).mean()
    # The batch's own rates are no better known than the training table's were.
    reach = np.array([trained.noise.value - trained.noise.low, trained.noise.high - trained.noise.value])
    variances = (reach / Z) ** 2 + 2 * (error * (1 - error) + 1 / len(rows)) / len(rows)
    beliefs, method = (
        Beliefs(prediction, posterior, posterior, 1.0, variances * (not clean)),
        method_for(labels),
    )
    tally = Scorer(method.rows, np.ones(labels.n_strata + 1), 0.0, 0).tally(
        Rows(Features.of(prediction), labels, rows), posterior
    )
    found = method.summarise(Rates(labels, beliefs, None, np.ones(len(rows), bool), tally))
    assert found.agreement
    if isinstance(found, NumberSummary):
        pair = task.values(labels.given), Verdicts.of(prediction).expected
        scores = regression_scores(*pair) | {"median_error": found.median_error, "covered": found.covered}
        measured = (
            f"{regression_words(scores)} {found.covered:.1%} of the 90% intervals hold the given value."
        )
    else:
        scores = {"f1": found.agreement.value}
        measured = f"On {counted(len(rows))}, F1 against the given tags is {found.agreement}."
    figures = (
        len(rows),
        found.agreement.value,
        found.accuracy,
        found.noise,
        _RIGHT if clean else ASSUMPTION,
        (),
    )
    return ScoredEvaluation(*figures, task, tally.joined, scores, (measured, found.LABELS, found.ACCURACY))
