"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Loop = TypeVar("Loop", bound=Callable[..., object])


def compiled(loop: Loop) -> Loop:
    """Compile `loop` on first use, cache it on disk and run it without the GIL.

    Pass it arrays and numbers only, and keep the compiled loops that it calls in the same file:
    anything else defeats the cache or leaves it stale. Full fastmath would assume no infinities.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    try:
        return cast(Loop, njit(loop, cache=True, **options))
    except RuntimeError:  # neither the installation nor the home folder can be written to
        return cast(Loop, njit(loop, **options))
