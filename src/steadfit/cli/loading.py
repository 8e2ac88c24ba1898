"""Importing the libraries without the garbage collector, which would take a third of a small job's time."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

atexit.register(gc.freeze)  # the system takes the memory back faster


@contextmanager
def loading() -> Iterator[None]:
    """For a block of imports. What they make lives to the end, so no later collection looks at it either."""
    was_on, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        if was_on:
            gc.enable()
