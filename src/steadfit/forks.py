"""Reading frames after a fork. polars' threads do not survive one, and it would wait for them for ever."""

import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class _Helper:
    """A fresh interpreter that calls methods for a forked process, and ends with it."""

    had_threads = needed = False

    def before_fork(self) -> None:
        with suppress(OSError):
            names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
            self.had_threads = any(name.startswith(("polars-0", "async-executor")) for name in names)

    def in_child(self) -> None:
        self.needed |= self.had_threads
        self._lock = threading.Lock()
        self._process: Any = None

    def call(self, *job: Any) -> Any:
        with self._lock:
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
            process = self._process or subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            self._process = None  # an interrupted call would leave its answer in the pipe
            process.stdin.write(pickle.dumps(job))  # type: ignore[union-attr]
            process.stdin.flush()  # type: ignore[union-attr]
            result, heard = pickle.load(process.stdout)  # type: ignore[arg-type]
            self._process = process
        for warning in heard:
            warnings.warn(warning, stacklevel=3)
        if isinstance(result, Exception):
            raise result
        return result


_helper = _Helper()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_helper.before_fork, after_in_child=_helper.in_child)


def fork_safe(method: Method) -> Method:
    @wraps(method)
    def call(owner: Any, *arguments: Any, **options: Any) -> Any:
        if _helper.needed:
            return _helper.call(owner, method.__name__, arguments, options)
        return method(owner, *arguments, **options)

    return cast(Method, call)


def serve() -> None:
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            owner, name, arguments, options = pickle.load(sys.stdin.buffer)
            with warnings.catch_warnings(record=True, action="always") as heard:
                try:
                    result = getattr(owner, name)(*arguments, **options)
                except Exception as error:
                    result = error
            pickle.dump((result, [each.message for each in heard]), sys.stdout.buffer)
            sys.stdout.buffer.flush()
