"""Passes over partitions that stay on their workers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

from dask.sizeof import sizeof
from distributed import Client, Future

from steadfit.solve.data.rows import Sum, add_up
from steadfit.threads import serial_blas, thread_limit

_FAN_IN = 16
_REMEMBERED = 48
_BYTES_PER_ROW = 64  # of the scores, weights and curvatures that a partition comes to remember


class _Stage(NamedTuple):
    token: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


@dataclass
class Partition:
    """What a worker holds. Parts made from it are remembered here and never moved or spilled, so a
    partition that is lost or sent to disk simply makes them again."""

    content: Any
    n_rows: int
    n_bytes: int
    made: dict[str, Any] = field(default_factory=dict)

    def part(self, stages: tuple[_Stage, ...]) -> Any:
        if not stages:
            return self.content
        token, function, arguments = stages[-1]
        if (part := self.made.pop(token, None)) is None:
            part = function(self.part(stages[:-1]), *arguments)
        self.made[token] = part
        for stale in list(self.made)[:-_REMEMBERED]:
            self.made.pop(stale, None)
        return part

    def __reduce__(self) -> tuple[Any, ...]:
        return Partition, (self.content, self.n_rows, self.n_bytes)


@sizeof.register(Partition)
def _size(partition: Partition) -> int:
    return partition.n_bytes + _BYTES_PER_ROW * partition.n_rows


@dataclass(frozen=True)
class ClusterRows:
    """`Rows` on a cluster. Only weights go out, and only sums come back, in a fixed order."""

    client: Client
    partitions: list[Future]
    stages: tuple[_Stage, ...] = ()

    def total(self, function: Callable[..., Sum], *arguments: Any) -> Sum:
        # As one task of its own, the request reaches each worker once.
        request = self.client.submit(partial(_Request, self.stages, function, arguments), pure=False)
        sums = self.client.map(_answer, self.partitions, [request] * len(self.partitions), pure=False)
        while len(sums) > 1:
            sums = self.client.map(
                add_up, [sums[i : i + _FAN_IN] for i in range(0, len(sums), _FAN_IN)], pure=False
            )
        return sums[0].result()

    def map(self, function: Callable[..., Any], *arguments: Any) -> "ClusterRows":
        return replace(self, stages=(*self.stages, _Stage(uuid4().hex, function, arguments)))


@dataclass(frozen=True)
class _Request:
    stages: tuple[_Stage, ...]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def _answer(partition: Partition, request: _Request) -> Any:
    with thread_limit(1), serial_blas:
        return request.function(partition.part(request.stages), *request.arguments)
