"""The label model of tags: each is missed at one rate where it applies, and added at another where not.

Where a model is sure, missed tags put a ceiling on the share of rows that have the tag, and added ones a
floor. Each tag's rates get a likelihood on a grid. A prior that all tags share, and that is learned from
them, then lends the common ones' evidence to the rare ones.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtri, softmax, xlogy

from steadfit import settings
from steadfit.arrays import Array, percentile_ranks

_MISSED = np.array([0, 0.03, 0.07, *np.arange(0.12, 0.75, 0.06)])
_FALSE = np.array([0, 0.015, 0.04, 0.08, 0.15, 0.3, 0.55])  # of the rows that were given the tag
_BINS, _LOWEST, _HIGHEST = 24, -13.0, 7.0
_STEPS, _REACH = 6, np.array([[1.0], [0.3], [0.2]], np.float32)


@dataclass(frozen=True)
class Flips:
    """For each tag, P(not given | it applies) and P(given | it does not)."""

    missed: Array
    added: Array

    def log_ratio(self, counts: Array, answers: Array) -> Array:
        """The evidence that a tag applies, if `counts` of a row's `answers` give it."""
        present, absent = np.log(
            [(1 - self.missed) / self.added, self.missed / (1 - self.added)], dtype=np.float32
        )
        return counts * present + (answers[:, None] - counts) * absent

    @classmethod
    def of(cls, posterior: Array, counts: Array, answers: Array) -> Self:
        """One step of expectation-maximisation, in which each tag is drawn towards the others."""
        applies, others = answers @ posterior, answers @ (1 - posterior)
        hits = np.einsum("nt,nt->t", posterior, counts)
        rates = [
            (wrong + settings.POOLED_ROWS * (wrong.sum() + 0.1) / (rows.sum() + 1))
            / (rows + settings.POOLED_ROWS)
            for wrong, rows in [(applies - hits, applies), (counts.sum(axis=0) - hits, others)]
        ]
        return cls(*np.clip(rates, 1e-6, [[0.8], [0.19]]))

    def of_batch(self, prior: Array, given: Array) -> tuple[Self, float]:
        """The likeliest rates that all tags share, and their lead in log-likelihood over these."""

        def loss(missed: Array, added: Array) -> float:
            chance = (added + (1 - missed - added) * prior).clip(1e-9, 1 - 1e-9)
            return -float(np.log(np.where(given > 0, chance, 1 - chance)).sum())

        units, least = np.array([1, min(prior.mean(), 0.3)]), settings.LEAST_RATE
        found = minimize(lambda rates: loss(*rates * units), [0.1, 0.05], bounds=[(least, 0.8), (least, 0.6)])
        return type(self)(*np.outer(found.x * units, np.ones(prior.shape[1]))), loss(
            self.missed, self.added
        ) - found.fun


class FlipsFit(NamedTuple):
    """The flips for each tag given may be fewer or more by their `reach`. `evidence` is that of any."""

    model: Flips
    reach: Array
    evidence: float


def fit_flips(
    log_odds: Array, given: Array, weights: Array, truth: Array, verified: Array, flexible: float
) -> FlipsFit:
    """The arrays are shaped (rows, tags), but `truth` is of the `verified` rows alone.

    `flexible` is the share that trees and kernels have in the `log_odds`.
    """
    share = (weights @ given + 0.5) / (weights.sum() + 1)
    missed = np.broadcast_to(_MISSED[:, None, None], (len(_MISSED), len(_FALSE), len(share)))
    added = np.broadcast_to(_FALSE[:, None] * np.minimum(share, 0.35), missed.shape)
    # Those can level off at the flip rates by themselves. Ranks cannot, so they bring a floor to light.
    if flexible:
        ranks = ndtri(np.apply_along_axis(percentile_ranks, 0, log_odds)) + ndtri(share)
        log_odds = log_odds + settings.RANK_SHARE * flexible * (settings.RANK_SLOPE * ranks - log_odds)
    unchecked = weights * ~np.isin(np.arange(len(weights)), verified)
    bins = _binned(log_odds, given, unchecked), _binned(log_odds[verified], truth, np.ones(len(verified)))
    likelihood = _profile(*bins[: 1 + bool(len(verified))], missed=missed, added=added)
    for rate, rows, flipped in [(missed, truth, 1 - given[verified]), (added, 1 - truth, given[verified])]:
        count, rate = (rows * flipped).sum(axis=0), rate + 0.1 / len(weights)
        likelihood += xlogy(count, rate) + xlogy(rows.sum(axis=0) - count, 1 - rate)
    # No model is exact, so a tag with many rows counts for no more than one with some hundreds.
    likelihood /= 1 + np.minimum(share, 1 - share) * unchecked.sum() / settings.TAG_ROWS
    applies = ((share - added) / (1 - missed - added).clip(0.05)).clip(0, 1)
    by_point = (applies * missed + (1 - applies) * added) / share.sum()
    marginal, flips, chances, fits = _pooled(likelihood, share, by_point)
    plausible = flips[fits > fits.max() - settings.PLAUSIBLE]
    least = settings.LEAST_RATE
    # The median is not drawn up by the many rates that weak evidence cannot exclude.
    middle = [
        _median(marginal.sum(axis=1), _MISSED),
        _median(marginal.sum(axis=0), _FALSE) * np.minimum(share, 0.35),
    ]
    model = Flips(np.maximum(middle[0], least), np.maximum(middle[1], least * share))
    applies = ((share - model.added) / (1 - model.missed - model.added)).clip(0, 1)
    found = (applies @ model.missed + (1 - applies) @ model.added) / share.sum()
    reach = np.hypot(
        np.maximum([found - plausible.min(), plausible.max() - found], 0),
        settings.TAG_MISFIT[0] * found + min(found, settings.TAG_MISFIT[1]),
    )
    return FlipsFit(model, reach, float(chances @ (flips > settings.FEW_FLIPS)))


def _median(chances: Array, grid: Array) -> Array:
    """For each tag, as if each point's chance were spread to halfway to the next. That of 0 is not."""
    edges, totals = np.array([0, 0, *(grid[1:-1] + grid[2:]) / 2, grid[-1]]), np.cumsum(chances, axis=0)
    return np.array([np.interp(0.5, np.append(0, own), edges) for own in totals.T])


def _binned(log_odds: Array, marks: Array, weights: Array) -> Array:
    """The rows, the marked ones and the mean log-odds in each bin, shaped (3, tags, bins)."""
    sums, tags = np.zeros((3, log_odds.shape[1] * _BINS)), np.arange(log_odds.shape[1]) * _BINS
    for rows in np.array_split(np.arange(len(weights)), 1 + log_odds.size // 2**20):
        odds = log_odds[rows].clip(_LOWEST, _HIGHEST - 1e-3)
        bins = (tags + ((odds - _LOWEST) * _BINS / (_HIGHEST - _LOWEST)).astype(int)).ravel()
        for total, values in zip(sums, (np.ones(odds.shape), marks[rows], odds), strict=True):
            total += np.bincount(bins, (values * weights[rows, None]).ravel(), len(total))
    sums[2] /= sums[0] + 1e-100
    return sums.reshape(3, -1, _BINS)


def _profile(*bins: Array, missed: Array, added: Array) -> Array:
    """The log-likelihood at each point of the grid, after each tag's link is fitted by Fisher scoring.

    A link has a shift, a slope and a bend, of which the last two stay near those of the other tags. The bend
    keeps a link that is merely misshapen from passing for flips. Any second `bins` are of true tags.
    """
    rows, marked, odds = np.concatenate(bins, axis=2).astype(np.float32)
    is_given = (np.arange(odds.shape[1]) < _BINS).astype(np.float32)
    floor, span = (own[..., None].astype(np.float32) * is_given for own in (added, missed + added))
    span = 1 - span
    centre = (np.sum(marked * odds, axis=1) / (marked.sum(axis=1) + 1e-9))[:, None]
    basis = np.stack(
        [
            np.ones_like(odds),
            odds - centre,
            np.hypot(odds + settings.BEND_AT, 2) - np.hypot(centre + settings.BEND_AT, 2),
        ],
        axis=-1,
    )
    products = (basis[..., None] * basis[..., None, :]).reshape(*odds.shape, 9)
    link, precision = np.zeros((*missed.shape, 3), np.float32), np.array(settings.LINK_PRECISIONS, np.float32)
    shared_precision = np.array(settings.SHARED_LINK_PRECISIONS)
    shared = np.zeros((*missed.shape[:2], 1, 3), np.float32)
    for step in range(_STEPS + 1):
        applies = expit(odds + np.einsum("mftp,tbp->mftb", link + shared, basis, optimize=True))
        chance = (floor + span * applies).clip(1e-7, 1 - 1e-7)
        if step == _STEPS:
            break
        slope = span * applies * (1 - applies)
        pull = slope / (chance * (1 - chance))
        gradient = np.einsum("mftb,tbp->mftp", pull * (marked - rows * chance), basis, optimize=True)
        information = np.einsum("mftb,tbp->mftp", pull * slope * rows, products, optimize=True).reshape(
            *link.shape, 3
        )
        # One Newton step on the shared link and on each tag's, by the Schur complement.
        inverse, own = (
            np.linalg.inv(information + np.diag(precision)),
            (gradient - precision * link)[..., None],
        )
        across = information @ inverse
        whole = (information - across @ information).sum(axis=2, keepdims=True) + np.diag(shared_precision)
        rest = (gradient[..., None] - across @ own).sum(axis=2, keepdims=True) - (shared_precision * shared)[
            ..., None
        ]
        move = np.linalg.solve(whole, rest).clip(-_REACH, _REACH)
        link += (inverse @ (own - information @ move)).clip(-_REACH, _REACH)[..., 0]
        shared += move[..., 0]
    penalty = (link**2 @ precision + shared**2 @ shared_precision / missed.shape[2]) / 2
    return (marked * np.log(chance) + (rows - marked) * np.log1p(-chance)).sum(axis=3, dtype=float) - penalty


def _pooled(likelihood: Array, share: Array, flips: Array) -> tuple[Array, Array, Array, Array]:
    """The posterior of each tag's rates; then for each prior that the tags might share, the `flips` that it
    expects, its posterior and its log-likelihood.

    A prior has a usual rate of each kind. Added tags go with a tag's own frequency, or fall on all alike.
    """

    def around(grid: Array, centres: Array, width: float) -> Array:
        """Shaped (centres, grid, tags). Some tags are unlike the others."""
        near = softmax(-(((np.sqrt(grid)[:, None] - np.sqrt(centres)[:, None]) / width) ** 2) / 2, axis=1)
        return (1 - settings.ODD_TAGS) * near + settings.ODD_TAGS / len(grid)

    def prices(grid: Array, price: float) -> Array:
        return np.where(grid > 0, np.exp(-price) / (len(grid) - 1), 1)

    ones, alike = np.ones(len(share)), share.mean() / share
    by_missed = np.concatenate(
        [around(_MISSED, _MISSED[:, None] * ones, width) for width in settings.TAG_WIDTHS]
    )
    by_false = np.concatenate(
        [around(_FALSE, _FALSE[:, None] * own, settings.TAG_WIDTHS[0]) for own in (ones, alike)]
    )
    loose = np.append(prices(_MISSED, settings.MISS_PRICE), prices(_MISSED + 1, settings.MISS_PRICE + 1))
    # Whoever misses tags also adds some.
    adding = [np.tile(prices(_FALSE, price), 2) for price in (settings.ADD_PRICE, -1)]
    prior = (
        loose[:, None] * np.array([own / own.sum() for own in adding])[np.minimum(np.arange(len(loose)), 1)]
    )
    likelihood = np.exp(likelihood - likelihood.max(axis=(0, 1)))
    marginals, expected = (
        np.einsum("amt,bft,mft->abt", by_missed, by_false, own, optimize=True)
        for own in (likelihood, likelihood * flips)
    )
    chances = softmax((fits := np.log(marginals).sum(axis=2)) + np.log(prior))
    posterior = np.einsum(
        "amt,bft,abt->mft", by_missed, by_false, chances[..., None] / marginals, optimize=True
    )
    return posterior * likelihood, (expected / marginals).sum(axis=2).ravel(), chances.ravel(), fits.ravel()
