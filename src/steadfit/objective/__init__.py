"""Losses, penalties and convex sets. They know nothing of the data."""

from .loss import Loss, maximum
from .margin import (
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
from .names import margin_loss, named_penalty, residual_loss
from .penalty import ConvexSet, Penalty
from .residual import Absolute, Huber, Quantile, Squared
from .separable import L1, L2, Box, ElasticNet, Lp, NoPenalty, PositiveCone
from .sets import Ball, Epigraph, Norm
from .softmax import Softmax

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
