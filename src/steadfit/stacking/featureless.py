"""The model of a table that has answers and nothing else."""

from dataclasses import replace

import numpy as np

from steadfit import settings
from steadfit.arrays import Array
from steadfit.folds import Folds
from steadfit.hashing import mix
from steadfit.noise.instance import InstanceDependent
from steadfit.noise.labels import Labels
from steadfit.noise.sources.fit import fit_sources
from steadfit.stacking.beliefs import Beliefs
from steadfit.stacking.ensemble import Ensemble, LinearPart, StackedModel
from steadfit.stacking.views import Reader
from steadfit.tables import Features


def fit_featureless(features: Features, whole: Labels, sample: Labels) -> tuple[StackedModel, Beliefs]:
    """The sources are learned from the `whole` table, and the beliefs are about its `sample`."""
    sources, log_shares = fit_sources(whole, float(np.mean(whole.counted)))
    bias = np.diff(log_shares) if len(log_shares) == 2 else log_shares
    scores = [np.broadcast_to(bias, (len(sample), len(bias)))]
    posterior = before = sources.posterior(scores, sample)
    constant = LinearPart(np.empty((0, len(bias)), np.float32), np.zeros(len(bias)))
    model = StackedModel(Ensemble(Reader.fit(features[:1]), (constant,), np.ones(1), bias), sources)
    if len(sample.answers):
        folds = Folds.of(mix(np.arange(len(sample))), sample.given)
        learned, posterior = InstanceDependent.fit(sources, scores, sample, folds)
        model = replace(model, label_model=learned)
    return model, Beliefs(
        posterior, posterior, before, 1.0, _variances(before, sample), None, sources.dependence
    )


def _variances(posterior: Array, labels: Labels) -> Array:
    """Of the share of wrong votes, overall and by class: nothing outside the answers checks the model."""
    wrong, given = labels.error_chance(posterior)[labels.counted], labels.given[labels.counted]
    sizes = np.append(len(given), np.bincount(given, minlength=labels.n_classes)) + 1
    shares = np.append(wrong.sum(), np.bincount(given, wrong, labels.n_classes)) / sizes
    lone = np.mean(np.bincount(labels.said.row, minlength=len(labels))[labels.counted] == 1)
    return (shares + 1 / sizes) / sizes + ((settings.SOURCE_MISFIT[1] + lone / 2) * shares) ** 2
