"""The one way in which loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Loop = TypeVar("Loop", bound=Callable[..., object])


class _OptionalCache(FunctionCache):
    """A full disk or a damaged file costs a compilation, and not the run."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba would first set up its whole compiler. Cached code needs only the runtime.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling may raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def compiled(loop: Loop) -> Loop:
    """Compile `loop` on first use, cache it on disk and run it without the GIL.

    Pass it arrays and numbers only, and keep the compiled loops that it calls in the same file:
    anything else defeats the cache or leaves it stale. Full fastmath would assume no infinities.
    """
    return _compile(loop, allocates=True)


def compiled_in_place(loop: Loop) -> Loop:
    """`compiled` for a loop that makes no arrays. It counts no references, which is slow on short rows."""
    return _compile(loop, allocates=False)


def _compile(loop: Loop, allocates: bool) -> Loop:
    options: Any = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "_nrt": allocates}
    dispatcher: Any = njit(loop, nogil=True, **options)
    with suppress(RuntimeError):  # neither the installation nor the home folder can be written to
        dispatcher._cache = _OptionalCache(loop)
    return cast(Loop, dispatcher)
