"""The solvers' rows as Dask partitions. It needs the `dask` extra."""

from steadfit.cluster.partitions import Partitioned, by_partition
from steadfit.cluster.rows import ClusterRows

__all__ = ["ClusterRows", "Partitioned", "by_partition"]
