"""All the rows of a problem, as parts that are mapped over and summed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol, TypeVar

from steadfit.matrix import Matrix
from steadfit.threads import parallel_map

Sum = TypeVar("Sum")


class Rows(Protocol):
    """The one seam between the solvers and where the data live."""

    def total(self, function: Callable[..., Sum], *arguments: Any) -> Sum:
        """Σ function(part, *arguments) over the parts; tuples add entry by entry."""

    def map(self, function: Callable[..., Any], *arguments: Any) -> "Rows":
        """The parts function(part, *arguments), each kept where its source is."""


@dataclass(frozen=True)
class LocalRows:
    """Parts in this process, one a thread."""

    parts: list[Any]
    whole: Matrix | None = None  # the matrix that the parts are cut from

    def total(self, function: Callable[..., Sum], *arguments: Any) -> Sum:
        if len(self.parts) == 1:
            return function(self.parts[0], *arguments)
        return add_up(self.map(function, *arguments).parts)

    def map(self, function: Callable[..., Any], *arguments: Any) -> "LocalRows":
        return LocalRows(parallel_map(lambda part: function(part, *arguments), self.parts), self.whole)


def add_up(results: Iterable[Any]) -> Any:
    return reduce(_add, results)


def _add(left: Any, right: Any) -> Any:
    return tuple(map(_add, left, right)) if isinstance(left, tuple) else left + right
