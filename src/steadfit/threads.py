"""One pool of threads. Work is parallel at the outermost level only, and BLAS yields to it."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import LibController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count() -> int:
    """How many threads the caller may use: 1 inside `parallel_map`."""
    return _limit.get() or _CORES


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Use at most `count` threads inside the block; None changes nothing."""
    token = _limit.set(count or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[function(item) for item in items]`, on threads. Calls nested in `function` run serially."""
    work = list(items)
    count = min(thread_count(), len(work))
    if count <= 1:
        return [function(item) for item in work]
    results: list[Any] = [None] * len(work)
    waiting = list(reversed(range(len(work))))

    def drain() -> None:
        try:
            while True:
                try:
                    index = waiting.pop()
                except IndexError:
                    return
                results[index] = function(work[index])
        finally:
            waiting.clear()  # an error or Ctrl-C stops the other threads too

    with serial_blas, thread_limit(1):
        others: list[Future[None]] = []
        with suppress(RuntimeError):  # once the main thread has returned, the pool takes no more work
            others += (_pool().submit(copy_context().run, drain) for _ in range(count - 1))
        drain()
        for other in others:
            if not other.cancel():
                other.result()
    return results


def even_slices(length: int, count: int) -> list[slice]:
    """`range(length)` cut into at most `count` slices of nearly equal size."""
    count = max(1, min(count, length))
    return [slice(*ends) for ends in pairwise(length * index // count for index in range(count + 1))]


class _SerialBlas:
    """Holds BLAS to one thread while any caller is inside: its idle threads spin, and starve ours."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._counts = [(blas, count) for blas in _blas() if (count := blas.num_threads) != 1]
                for blas, _ in self._counts:
                    blas.set_num_threads(1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                for blas, count in self._counts:
                    blas.set_num_threads(count)


serial_blas = _SerialBlas()


@cache
def _blas() -> list[LibController]:
    import scipy.linalg  # noqa: F401  (it brings a second BLAS, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _usable_cores() -> int:
    """joblib and Dask tell workers their share through a variable. Dask sets it for their parent too."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    nanny = getattr(sys.modules.get("distributed.nanny"), "Nanny", None)
    if share.isdigit() and int(share) > 0 and not getattr(nanny, "_instances", ()):
        return int(share)
    return int(cpu_count())  # it knows a container's quota


_CORES = _usable_cores()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="steadfit")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
