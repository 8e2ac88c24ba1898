"""A function that runs in a process of its own, at a low priority, so that it never holds up a request."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from steadfit.errors import InputError
from steadfit.threads import thread_limit


class InBackground:
    """Call it from one thread. The process ends with this one, and is started anew if it dies."""

    def __init__(self, function: Callable[[Any], Any], threads: int | None) -> None:
        self._function, self._threads = function, threads
        # The process inherits this, so Ctrl-C cannot stop it halfway through its imports.
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)
        self._pipe: Connection | None = self._start()
        self._is_told = False
        signal.signal(signal.SIGINT, before)

    def __call__(self, argument: Any) -> Any:
        try:
            self._pipe = self._pipe or self._start()
            if not self._is_told:
                self._pipe.send(self._function)
            self._is_told = True
            self._pipe.send(argument)
            result, problem = self._pipe.recv()
        except (EOFError, OSError):
            self._pipe, self._is_told = None, False
            problem = "Its process was stopped, perhaps for lack of memory."
        if problem:
            raise InputError(problem)
        return result

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        with theirs:
            context.Process(target=_work, args=[theirs, self._threads], daemon=True).start()
        return ours


def _work(pipe: Connection, threads: int | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(19)
    warnings.simplefilter("ignore")  # reading has said them once, and each call would say them again
    with thread_limit(threads), suppress(EOFError, OSError):
        function = pipe.recv()
        while True:
            argument = pipe.recv()
            try:
                result, problem = function(argument), None
            except Exception as error:
                result, problem = None, str(error) or type(error).__name__
            pipe.send((result, problem))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(0)
