"""Fit the members to tags of which some are missing or wrong, judge the tags, and fit to the posterior."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Z
from steadfit.noise.recalibration import Recalibration
from steadfit.noise.tags.flips import Flips, FlipsFit, fit_flips
from steadfit.noise.task import BLANK
from steadfit.progress import announce
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.ensemble import Ensemble
from steadfit.stacking.fit import StackedFit
from steadfit.stacking.pool import Pool, fit_to_verified, least_squares
from steadfit.stacking.tag_model import TagJudge, TagModel, TagScorer, as_chance
from steadfit.stacking.tag_stack import TagSample, TagStack
from steadfit.stacking.training import Training


class _Scored(NamedTuple):
    """`scores` and `rough` are held out."""

    scorer: TagScorer
    scores: list[Array]
    rough: Array
    shares: dict[str, float]


def fit_tags(training: Training, *_: object) -> StackedFit:
    pool, labels = Pool(training), training.labels
    counts, answers = labels.task.counts(labels.said, len(labels))
    votes = np.where(
        answers[:, None] > 0, counts / np.maximum(answers, 1)[:, None], labels.task.certain(labels.truth)
    )
    scored = _scored(pool, votes)
    announce("Judging the tags", 0.6)
    judge, fit, before = _judged(training, scored, counts, answers)
    posterior, given = before, labels.task.certain(labels.given)
    if len(rows := np.flatnonzero(labels.verified & labels.counted)) >= settings.FEWEST_GROUPS:
        truth = labels.task.certain(labels.truth[rows])
        pattern, patterns = fit_to_verified(training, rows, truth - before[rows])
        known = np.abs(given - before), patterns * (1 - 2 * given), given.astype(int), truth != given[rows]
        recalibration, wrong = Recalibration.fit(*known, rows, training.folds)
        judge = replace(judge, pattern=pattern, recalibration=recalibration)
        posterior = np.abs(given - wrong).astype(np.float32)
    targets = labels.settled(posterior)
    if len(labels.answers):  # else the stack alone can allow for the flips
        judge, scored = replace(judge, scorer=scored.scorer), _scored(pool, targets)
    stack, prediction = _stacked(scored, targets, labels.weights)
    posterior, before = (
        np.where((labels.given == BLANK)[:, None], prediction, own) for own in (posterior, before)
    )
    # From flips for each tag given, to the share of the rows that have any.
    error = np.average(labels.error_chance(before), weights=labels.weights)
    reach = np.abs(np.expm1(fit.reach * [1, -1] * votes.sum(axis=1).mean()) * (1 - error))
    variances = (reach / Z) ** 2 + error * (1 - error) / len(labels)
    beliefs = Beliefs(prediction, posterior, before, fit.evidence, variances)
    return StackedFit(TagModel(scored.scorer, stack, judge), beliefs, scored.shares)


def first_round(training: Training, others: Training) -> Array:
    """Predictions for the `others`, from the tags as they were given."""
    labels = training.labels
    scored = _scored(
        Pool(training), targets := labels.task.certain(np.where(labels.verified, labels.truth, labels.given))
    )
    return _stacked(scored, targets, labels.weights)[0].chances(
        scored.scorer.features(scored.scorer.scores(others.views))
    )


def _scored(pool: Pool, targets: Array) -> _Scored:
    training, fits = pool.training, pool.fit(targets)
    chances, weights = [as_chance(*fit) for fit in fits.values()], training.labels.weights
    rows = slice(0, 1 + settings.STACK_SCORES // targets.shape[1])
    blend = least_squares([own[rows] for own in chances], targets[rows], weights[rows], doubt=0.0)
    shares = ((weights @ targets + 0.5) / (weights.sum() + 1)).astype(np.float32)
    bias = shares - blend.weights @ [np.average(own, 0, weights) for own in chances]
    ensemble = Ensemble(training.reader, tuple(fit.part for fit in fits.values()), blend.weights, bias)
    scorer = TagScorer(
        ensemble, shares, _each_from_others((centred := targets - shares).T @ centred, len(targets))
    )
    scores, sizes = [fit.out_of_fold for fit in fits.values()], blend.weights + 1e-12
    return _Scored(
        scorer, scores, scorer.rough(scores), dict(zip(fits, (sizes / sizes.sum()).tolist(), strict=True))
    )


def _stacked(scored: _Scored, targets: Array, weights: Array) -> tuple[TagStack, Array]:
    sample = TagSample.draw(targets, scored.rough, weights)
    stack = TagStack.fit(sample, sample.of(scored.scorer.features(scored.scores)), sample.of([targets])[0])
    return stack, stack.chances(scored.scorer.features(scored.scores))


def _judged(
    training: Training, scored: _Scored, counts: Array, answers: Array
) -> tuple[TagJudge, FlipsFit, Array]:
    """With the posterior. The flips are told from the tags' own chances, given x and the row's other tags."""
    labels, (scorer, scores, rough, _) = training.labels, scored
    given, weights = labels.task.certain(labels.given), labels.weights * labels.counted
    residuals = (given - rough) * labels.counted[:, None]
    gram, shifts = residuals.T @ residuals, np.empty_like(rough)
    for _, held in training.folds.split(settings.FOLDS):
        shifts[held] = residuals[held] @ _each_from_others(
            gram - residuals[held].T @ residuals[held], len(given)
        )

    def features() -> chain[Array]:
        return chain(scorer.features(scores), scorer.context(rough, given, shifts))

    sample = TagSample.draw(given, rough + shifts, weights)
    cells, marks = sample.of(features()), sample.of([given])[0]
    log_odds = (stack := TagStack.fit(sample, cells, marks)).log_odds(features())
    if answers.max() > 1:  # the answers of a row check each other
        posterior = given
        for _ in range(settings.SOURCE_ROUNDS[0]):
            posterior = expit(
                log_odds
                + (flips := Flips.of(labels.settled(posterior), counts, answers)).log_ratio(counts, answers)
            )
        fit = FlipsFit(flips, np.full(2, settings.SOURCE_MISFIT[0]), 1.0)
    else:
        rows = np.flatnonzero(labels.verified & labels.counted)
        fit = fit_flips(
            log_odds,
            given,
            weights,
            labels.task.certain(labels.truth[rows]),
            rows,
            1 - scored.shares["linear"],
        )
        rates = (own[sample.tag].astype(np.float32) for own in (fit.model.missed, fit.model.added))
        log_odds = (stack := TagStack.fit(sample, cells, marks, (next(rates), next(rates)))).log_odds(
            features()
        )
    judge = TagJudge(None, _each_from_others(gram, len(given)), stack, fit.model)
    return judge, fit, expit(log_odds + fit.model.log_ratio(counts, answers))


def _each_from_others(gram: Array, n_rows: int) -> Array:
    """The weights of a ridge regression of each column on all others, from one inverse (Steck, 2019)."""
    ridge = (settings.TAG_RIDGE + 5 * len(gram) / n_rows) * gram.diagonal() + 1
    precision = np.linalg.inv(gram + np.diag(ridge).astype(float))
    return (np.eye(len(gram)) - precision / precision.diagonal()).astype(np.float32)
