"""`steadfit review`."""

import shlex
import sys
import warnings
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter, validators

from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Seed, say
from steadfit.cli.learners import Learner
from steadfit.cli.options import DEFAULT_COLUMNS, DEFAULT_READING, Columns, DataFile, Names, Reading, labelled
from steadfit.cli.outputs import check_outputs
from steadfit.errors import InputError
from steadfit.wording import counted

if TYPE_CHECKING:
    from steadfit.cli.jobs import Job
    from steadfit.review.session import Fit
    from steadfit.tables.files.dataset import Dataset
    from steadfit.web.app import Writer

_SUSPECTS = 300
_SUFFIXES = {"parquet": "parquet", "feather": "parquet", "excel": "xlsx", "json": "jsonl"}


def review(
    data: DataFile,
    /,
    *,
    answers: Path = Path("answers.csv"),
    verified: Annotated[tuple[Path, ...], Parameter(consume_multiple=True, show_default=False)] = (),
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**16), show_default=False)] = 0,
    no_browser: Annotated[bool, Parameter(show_default=False)] = False,
    clean_class: Names = (),
    tolerance: Annotated[float | None, Parameter(validator=validators.Number(gte=0))] = None,
    columns: Columns = DEFAULT_COLUMNS,
    reading: Reading = DEFAULT_READING,
    seed: Seed = 0,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> None:
    """Check labels in the browser, one row at a time, while the model learns from each answer.

    Parameters
    ----------
    answers
        The CSV file that keeps the answers. If it exists, the review goes on from it.
    verified
        Other review files with answers, which are only read.
    port
        Listen on this port, and not on any that is free.
    no_browser
        Only print the page's address.
    clean_class
        Labels that are right wherever they are given.
    tolerance
        For numbers: a value this close to the truth is right.
    """
    if answers.suffix.lower() != ".csv":
        raise InputError(
            f"--answers is written as CSV, so name it {answers.stem}.csv. Other files go to --verified."
        )
    learner, columns = Learner(clean_class=clean_class, tolerance=tolerance).for_task(columns)
    with ExitStack() as stack:
        with options.at_work():
            import polars as pl

            from steadfit.cli.jobs import Job
            from steadfit.review.session import Session
            from steadfit.threads import thread_limit
            from steadfit.web.background import InBackground
            from steadfit.web.server import listening_on, serve

            earlier = [path for path in verified if path.resolve() != answers.resolve()]
            check_outputs([answers], [data, *earlier], may_hold_answers=True)
            stack.enter_context(_sole_use(answers))
            listener = stack.enter_context(listening_on(port))
            read = stack.enter_context(labelled(data, columns, reading, unlabelled=True))
            cells = (
                read.table.whole(read.roles.columns + _not_numbers(read))
                if read.table
                else pl.concat(read.batches())
            )
            job = Job(learner, replace(read, frame=cells))
            job.learner.estimator(job.data, seed)  # so that a wrong option is refused now
            refit = partial(_refit, replace(job, data=replace(job.data, table=None)), seed)
            session = Session(job.data, InBackground(refit, options.threads), answers, earlier)
        # Reading has said its warnings, and each download would say them again.
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(thread_limit(options.threads))
        serve(listener, session, _writers(job), partial(_announce, answers, no_browser, options.quiet))
    if session.answers and not options.quiet:
        again = f"steadfit fit ... --verified {shlex.join(map(str, [*earlier, answers]))}"
        say(
            f"{counted(len(session.answers), 'answer')} so far. Go on with the same command, or run: {again}",
            sys.stderr,
        )


def _refit(job: "Job", seed: int, paths: list[Path]) -> "Fit":
    from steadfit.review.answers import read_answers
    from steadfit.review.session import Fit

    return Fit.of(job.fit(read_answers(paths, job.data), seed, 0))


def _not_numbers(data: "Dataset") -> list[str]:
    from steadfit.tables.columns import Number

    columns = data.features.encoder.columns if data.features.encoder else ()
    return [own.name for own in columns if not isinstance(own, Number)]


def _sole_use(path: Path) -> Any:
    """Two servers would each write the file without the other's answers."""
    from filelock import FileLock, Timeout

    try:
        return FileLock(path.resolve().with_name(f".{path.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another steadfit review is writing {path}. Use its page, or stop it first."
        ) from None


def _announce(answers: Path, no_browser: bool, quiet: bool, address: str) -> None:
    import threading
    import webbrowser

    print(address, flush=True)
    if not quiet:
        say(f"Each answer is saved in {answers}. Press Ctrl-C to stop.", sys.stderr)
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def _writers(job: "Job") -> "dict[str, Writer]":
    suffix = _SUFFIXES.get(job.data.table.source.format, "csv") if job.data.table else "csv"
    writers: dict[str, Writer] = {f"corrected.{suffix}": job.write_corrected}
    if job.data.features.width:
        writers["model.steadfit"] = lambda model, path: model.save(path)
    return writers | {"report.html": partial(job.write_report, top=_SUSPECTS)}
