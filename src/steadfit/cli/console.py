"""What all commands share: their general options, and where results, progress and warnings go."""

import json
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, TextIO

from cyclopts import Group, Parameter, validators

from steadfit.cli.loading import loading
from steadfit.wording import plain

GENERAL = Group("General", sort_key=9)

Json = Annotated[
    bool, Parameter(name="--json", group=GENERAL, help="Print the result as JSON.", show_default=False)
]
Seed = Annotated[
    int,
    Parameter(
        group=GENERAL,
        help="The same seed gives the same result.",
        validator=validators.Number(gte=0, lt=2**32),
    ),
]

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MOST_WARNINGS = 12


@Parameter(name="*", group=GENERAL)
@dataclass(frozen=True)
class GlobalOptions:
    quiet: Annotated[bool, Parameter(alias="-q", show_default=False)] = False
    """Print no progress and no summary, only warnings and errors."""

    threads: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None
    """Use at most this many threads, and not every core."""

    @contextmanager
    def at_work(self) -> Iterator[list[str]]:
        """Show progress during the block and warnings after it; yields the list that collects them.

        Enter this before importing NumPy or polars, which size their thread pools as they load.
        """
        if self.threads:
            os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(self.threads)))
        with loading():
            from steadfit.threads import thread_limit

        heard: list[str] = []
        with ExitStack() as stack:
            stack.enter_context(thread_limit(self.threads))
            stack.enter_context(_collecting(heard))
            if not self.quiet:
                stack.enter_context(_showing_progress())
            yield heard

    def show(self, words: str, facts: Mapping[str, Any], as_json: bool) -> None:
        if as_json:
            print(json.dumps(plain(facts), indent=2, allow_nan=False))
        elif not self.quiet:
            say(words, sys.stdout)


DEFAULT_GLOBALS = GlobalOptions()


def say(text: str, stream: TextIO) -> None:
    """Print text that may quote a user's cells: they cannot steer the terminal, or fail to encode."""
    encoding = stream.encoding or "utf-8"
    print(
        _CONTROL_CHARACTERS.sub("?", text).encode(encoding, "backslashreplace").decode(encoding), file=stream
    )


@contextmanager
def _collecting(heard: list[str]) -> Iterator[None]:
    def collect(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in heard and len(heard) < _MOST_WARNINGS:
            heard.append(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = collect
        yield
    for message in heard:
        say(f"Warning: {message}", sys.stderr)


@contextmanager
def _showing_progress() -> Iterator[None]:
    with loading():
        from numba.core import event
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from steadfit.progress import listening

    class CompileNotice(event.Listener):
        given = False

        def on_start(self, _: object) -> None:
            if not self.given:
                self.given = True
                say("Compiling for this machine. Later runs skip this.", sys.stderr)

        def on_end(self, _: object) -> None: ...

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("", total=1.001)  # a full bar would stop the clock

    def advance(step: str, done: float) -> None:
        bar.update(task, description=step, completed=done)
        bar.start()

    with ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:compile", CompileNotice()))
        if sys.stderr.isatty():
            stack.callback(bar.stop)
            stack.enter_context(listening(advance))
        yield
