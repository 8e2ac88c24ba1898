"""The main job on files that are larger than memory: learn from a sample, and score every row on Dask."""

from steadfit.partitioned.census import Census
from steadfit.partitioned.linear import fit_linear
from steadfit.partitioned.partitions import OnCluster, best_by_piece
from steadfit.partitioned.pieces import exceeds_memory
from steadfit.partitioned.workers import LOCAL, connect

__all__ = ["LOCAL", "Census", "OnCluster", "best_by_piece", "connect", "exceeds_memory", "fit_linear"]
