"""Losses, penalties and convex sets. They know nothing of the data."""

from steadfit.objective.loss import Loss, maximum
from steadfit.objective.margin import (
    Exponential,
    GeneralisedCrossEntropy,
    Hinge,
    LeakyHinge,
    Logistic,
    MadaBoost,
    NoiseCorrected,
    Sigmoid,
    SquaredHinge,
    SquaredMargin,
    Unhinged,
    ZeroOne,
)
from steadfit.objective.names import margin_loss, named_penalty, residual_loss
from steadfit.objective.penalty import ConvexSet, Penalty
from steadfit.objective.residual import Absolute, Huber, Quantile, Squared
from steadfit.objective.separable import L1, L2, Box, ElasticNet, Lp, NoPenalty, PositiveCone
from steadfit.objective.sets import Ball, Epigraph, Norm
from steadfit.objective.softmax import Softmax

__all__ = [
    "L1",
    "L2",
    "Absolute",
    "Ball",
    "Box",
    "ConvexSet",
    "ElasticNet",
    "Epigraph",
    "Exponential",
    "GeneralisedCrossEntropy",
    "Hinge",
    "Huber",
    "LeakyHinge",
    "Logistic",
    "Loss",
    "Lp",
    "MadaBoost",
    "NoPenalty",
    "NoiseCorrected",
    "Norm",
    "Penalty",
    "PositiveCone",
    "Quantile",
    "Sigmoid",
    "Softmax",
    "Squared",
    "SquaredHinge",
    "SquaredMargin",
    "Unhinged",
    "ZeroOne",
    "margin_loss",
    "maximum",
    "named_penalty",
    "residual_loss",
]
