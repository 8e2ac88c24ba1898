"""Each source's accuracy and mistakes: by the posterior, and by the audit as far as it reaches."""

from typing import Any

import numpy as np
from scipy import sparse as sp
from scipy.special import entr, rel_entr

from steadfit import settings
from steadfit.arrays import Array
from steadfit.noise.audit import Estimate, Z
from steadfit.noise.audit_design import audit_weights
from steadfit.noise.labels import Labels
from steadfit.noise.sources.dependence import Dependence
from steadfit.noise.sources.fit import rules_among
from steadfit.noise.sources.quality import SourceQuality
from steadfit.pipeline.tally import Tally

_CONFUSIONS = 3
_REPEATS, _COPIES = 0.5, 0.9
_NO_INFORMATION = 0.005


def source_qualities(
    labels: Labels, posterior: Array, dependence: Dependence | None, tally: Tally
) -> tuple[SourceQuality, ...]:
    """`labels` are of the sample, and a verified row's `posterior` has not seen its answer."""
    said, names, classes = labels.said, labels.sources.tolist(), labels.task.classes.tolist()
    pairs, places = np.unique(said.pairs(len(classes)), return_inverse=True)
    matrix = sp.csr_array((labels.weights[said.row], (places, said.row)), (len(pairs), len(labels)))
    counts, (source, label) = matrix @ labels.settled(posterior) + 1e-12, np.divmod(pairs, len(classes))
    answers, checked = (
        tally.by_source[0],
        np.bincount(said.source[labels.verified[said.row]], minlength=len(names)),
    )
    accuracies, (information, is_blind) = (
        _accuracies(labels, posterior, tally, checked),
        _information(counts, source, label, len(names)),
    )
    partners, correlations = _partners(dependence, answers)
    mistakes = np.where(label[:, None] == np.arange(len(classes)), 0, counts)
    starts, found = np.searchsorted(source, np.arange(len(names) + 1)), []
    for code, name in enumerate(names):
        own = slice(*starts[code : code + 2])
        pair, true = np.divmod(np.argsort(-mistakes[own], axis=None)[:_CONFUSIONS], len(classes))
        worst = zip(true, label[own][pair], mistakes[own][pair, true].tolist(), strict=True)
        total = float(counts[own].sum())
        found.append(
            SourceQuality(
                source=name,
                answers=int(answers[code]),
                checked=int(checked[code]),
                accuracy=Estimate(*accuracies[code].tolist()) if answers[code] else None,
                confusions=tuple(
                    (classes[k], classes[as_], size / total)
                    for k, as_, size in worst
                    if size >= max(1, total / 200)
                ),
                information=float(information[code]),
                repeats=names[partners[code]] if correlations[code] > _REPEATS else None,
                adds_nothing=bool(is_blind[code] or correlations[code] > _COPIES or not answers[code]),
            )
        )
    return tuple(found)


def _accuracies(labels: Labels, posterior: Array, tally: Tally, checked: Array) -> Array:
    """Value, low and high. The posterior's bias has a part that all sources share, and one of each.

    The audit's answers tell of both, and the rest of the interval is for their being a few among many rows.
    """
    (answers, hits), audit = tally.by_source, audit_weights(labels) * labels.weights
    accuracy = (hits + 2 * hits.sum() / answers.sum()) / (answers + 2)
    misfit = (settings.SOURCE_MISFIT[0] + settings.SOURCE_MISFIT[1] * (1 - accuracy)) ** 2
    unchecked = 1 - checked / np.maximum(answers, 1)
    if len(said := labels.said[audit[labels.said.row] > 0]):
        weights = audit[said.row]
        residuals = (labels.truth[said.row] == said.label) - posterior[said.row, said.label]
        scatter = np.average(residuals**2, weights=weights) + 1 / np.count_nonzero(audit)
        sums, totals, squares = (
            np.bincount(said.source, own, len(answers)) for own in (weights * residuals, weights, weights**2)
        )
        shared, shared_variance = _shrunk(
            0.0, misfit.mean() / 2, sums.sum() / totals.sum(), scatter * (audit @ audit) / audit.sum() ** 2
        )
        apart = sums / (totals + 1e-300) - sums.sum() / totals.sum()
        errors = scatter * (squares + 1e-9) / (totals**2 + 1e-300)
        # How far the sources' biases differ is measured too, starting from a few sources' worth of `misfit`.
        votes = (misfit.mean() / (misfit.mean() + errors)) ** 2
        spread = (max(votes @ (apart**2 - errors), 0) + 0.3 * misfit.mean()) / (votes.sum() + 0.3)
        bias = shared + _shrunk(0.0, spread, apart, errors)[0]
        misfit = _shrunk(0.0, np.maximum(spread, misfit), apart, errors)[1] + shared_variance
        accuracy = (accuracy + unchecked * bias).clip(0, 1)
    count = np.maximum(answers, 1)
    reach = Z * np.sqrt(unchecked**2 * misfit + (accuracy * (1 - accuracy) + 1 / (count + 2)) / (count + 2))
    return (accuracy[:, None] + reach[:, None] * [0, -1, 1]).clip(0, 1)


def _shrunk(mean: Any, variance: Any, measured: Any, error: Any) -> tuple[Array, Array]:
    """The mean and the variance of a normal prior after a measurement whose variance is `error`."""
    gain = variance / (variance + error)
    return mean + gain * (measured - mean), variance * (1 - gain)


def _information(counts: Array, source: Array, label: Array, n_sources: int) -> tuple[Array, Array]:
    """Each source's mutual information with the truth over the truth's entropy, and whether it has none."""
    sizes, by_source = counts.sum(axis=1), np.zeros((n_sources, counts.shape[1]))
    np.add.at(by_source, source, counts)
    overall, answers = by_source.sum(axis=0) / by_source.sum(), by_source.sum(axis=1) + 1e-9
    # A rule tells something by the rows that it picks.
    is_rule = rules_among(source, label, sizes, n_sources)
    before = np.where(is_rule[:, None], overall, by_source / answers[:, None])
    gains = np.bincount(source, rel_entr(counts, sizes[:, None] * before[source]).sum(axis=1), n_sources)
    entropy = entr(overall).sum() + 1e-9
    by_chance = (np.bincount(source, minlength=n_sources) - 1 + is_rule) * (len(overall) - 1) / 2
    information = ((gains - by_chance) / answers / entropy).clip(0, 1)
    is_blind = (information < _NO_INFORMATION) | (gains < by_chance + 2 * np.sqrt(by_chance) + 1)
    return information, is_blind & (answers >= settings.SHARED_ROWS + 4 * by_chance)


def _partners(dependence: Dependence | None, answers: Array) -> tuple[Array, Array]:
    """For each source, the busier one with which it errs most, and how much."""
    partners, correlations = np.zeros(len(answers), int), np.zeros(len(answers))
    if dependence and len(sources := dependence.sources):
        ranks = np.argsort(np.argsort(-answers[sources], kind="stable"))
        towards = dependence.correlation * (ranks < ranks[:, None])
        partners[sources], correlations[sources] = sources[towards.argmax(axis=1)], towards.max(axis=1)
    return partners, correlations
