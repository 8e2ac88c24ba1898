"""A Dask cluster, and running a function on it for each piece of a table."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from steadfit.errors import InputError
from steadfit.progress import announce
from steadfit.threads import thread_count, thread_limit

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")

LOCAL = "local"

_LOOPBACK = "127.0.0.1"
_PATIENCE_SECONDS = 5


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of the scheduler at `address` or, for "local", of one worker process for each core."""
    try:
        import distributed
    except ModuleNotFoundError:
        raise InputError(
            "Tables larger than memory, and --scheduler, need steadfit's dask extra. "
            'Run: pip install "dask[array,dataframe,distributed]"'
        ) from None
    with ExitStack() as stack:
        target = stack.enter_context(local_cluster(thread_count())) if address == LOCAL else address
        try:
            client = stack.enter_context(distributed.Client(target, timeout=_PATIENCE_SECONDS))
            client.wait_for_workers(1, timeout=12 * _PATIENCE_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler with a worker answers at {address}: {error}") from None
        try:
            yield client
        except distributed.KilledWorker:
            raise InputError(
                "Workers died again and again on one piece of the table. Give them more memory."
            ) from None


def local_cluster(n_workers: int, memory_limit: str = "auto") -> Any:
    """Listens on loopback only. Without a dashboard, Dask still serves HTTP, so that is bound there too."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host=_LOOPBACK,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.CRITICAL,
        env={"POLARS_MAX_THREADS": "1"},
    )


def for_each(
    client: Client, step: str, function: Callable[[Any], Result], items: Sequence[Any]
) -> Iterator[Result]:
    """`map(function, items)` on the workers, in order, with their warnings and errors raised here."""
    # As a task, `function` reaches each worker once, and can be sent again if a worker is lost.
    shared = client.submit(partial(partial, function), pure=False)
    waiting = [client.submit(partial(_call, item), shared, pure=False) for item in items][::-1]
    while waiting:
        announce(step, 1 - len(waiting) / len(items))
        result, messages = waiting.pop().result()
        for message in messages:
            warnings.warn(message, stacklevel=2)
        if isinstance(result, Exception):
            raise result
        yield result


def _call(item: Any, function: Callable[[Any], Any]) -> tuple[Any, list[str]]:
    with thread_limit(1), warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", UserWarning)
        try:
            result = function(item)
        except (InputError, OSError) as error:  # raised here, Dask would log it with a traceback
            result = error
    return result, [str(each.message) for each in heard if each.category is UserWarning]
