"""Cheap stand-ins for the inverse Hessian under a quadratic penalty. Each maps vectors, given one a row."""

from collections.abc import Callable
from itertools import cycle

import numpy as np
from scipy.linalg import blas, lapack

from steadfit.arrays import Array
from steadfit.solve.data import hessians
from steadfit.solve.steps.curvature import Request
from steadfit.solve.steps.quadratic import Quadratic

Preconditioner = Callable[[Array], Array]


def diagonal(request: Request, ridge: Array) -> Preconditioner:
    own = request.total(hessians.diagonal).repeat(request.problem.outputs)
    inverse = 1 / (own + request.damping_term(own) + ridge)
    return lambda vectors: vectors * inverse


def class_blocks(request: Request, ridge: Array, share: float) -> Preconditioner:
    """Each class's own block of the Hessian, from that share of the rows."""
    K = request.problem.outputs
    alike = not request.weights.any()  # at zero weights all classes have the same block
    scale = 1 / request.spreads[::K]  # so that float32 holds the columns
    extra = ((ridge + request.damping_term(ridge))[::K] * scale**2).clip(max=1e30)
    factors = np.empty((1 if alike else K, len(extra), len(extra)), np.float32)
    for k, factor in enumerate(factors):
        factor[:] = block = request.total(hessians.class_block, k, share)
        factor.ravel()[:: len(factor) + 1] += extra
        if lapack.spotrf(factor.T, lower=True, clean=False, overwrite_a=True)[1]:
            factor[:] = Quadratic(block).factor(extra)  # with twice the digits

    def precondition(vectors: Array) -> Array:
        blocks = vectors.reshape(len(vectors), len(scale), -1).transpose(2, 0, 1) * scale
        size = np.abs(blocks).max() or 1
        solved = (blocks / size).astype(np.float32, order="C")
        for factor, own in zip(cycle(factors), solved):
            for vector in own:
                blas.strsv(factor.T, vector, lower=1, overwrite_x=True)
                blas.strsv(factor.T, vector, lower=1, trans=1, overwrite_x=True)
        blocks = solved * (size * scale)
        if len(blocks) > 1:  # the optimum has no part that all classes share
            blocks -= blocks.mean(axis=0)
        return blocks.transpose(1, 2, 0).reshape(vectors.shape)

    return precondition
