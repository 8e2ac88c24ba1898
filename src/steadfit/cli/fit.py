"""`steadfit fit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json, Seed
from steadfit.cli.learners import DEFAULT_LEARNER, Learner
from steadfit.cli.options import DEFAULT_COLUMNS, DEFAULT_READING, Columns, Count, DataFile, Reading
from steadfit.cli.outputs import check_outputs
from steadfit.progress import announce

if TYPE_CHECKING:
    import polars as pl

    from steadfit.cli.fit_report import FitReport

Scheduler = Annotated[
    str | None,
    Parameter(help="Work on the Dask cluster at this address. Tables larger than memory start one: local."),
]


@Parameter(name="*", group=Group("Review", sort_key=2))
@dataclass(frozen=True)
class Review:
    review: Path | None = None
    """Write the rows most worth checking to this CSV or xlsx file, with a column for the answers."""

    verified: Annotated[tuple[Path, ...], Parameter(consume_multiple=True, show_default=False)] = ()
    """Review files with answers: pass those of all rounds so far."""

    top: Count = 300
    """The most suspect rows to list."""

    audit: Count = 100
    """How many rows to add at random. Their answers tell how many labels are wrong in all."""

    report: Path | None = None
    """Write the findings to this HTML file."""


DEFAULT_REVIEW = Review()


def fit(
    data: DataFile,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o", help="Write the model to this file.")] = None,
    scheduler: Scheduler = None,
    columns: Columns = DEFAULT_COLUMNS,
    checking: Review = DEFAULT_REVIEW,
    learner: Learner = DEFAULT_LEARNER,
    reading: Reading = DEFAULT_READING,
    seed: Seed = 0,
    json: Json = False,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> None:
    """Learn a model from a table, and find the labels that are wrong."""
    learner.check(
        groups=columns.groups, review=checking.review, report=checking.report, verified=checking.verified
    )
    outputs = [output, checking.review, checking.report]
    inputs = [data, learner.noise_matrix, *checking.verified]
    with options.at_work() as warnings:
        from steadfit.cli.fit_report import FitReport
        from steadfit.cli.jobs import job_for
        from steadfit.review.answers import read_answers

        check_outputs(outputs, inputs)
        with job_for(data, columns, reading, learner, scheduler, checking.verified, seed) as job:
            answers = read_answers(checking.verified, job.data)
            findings = FitReport.of_table(job.data, job.rows_used, continuous=learner.continuous)
            announce("Fitting", 0)
            model = job.fit(answers, seed, checking.top + checking.audit)
            findings.add_model(model, job.data)
            check_outputs(outputs, inputs)  # someone may have saved answers in the meantime
            if output:
                model.save(output)
            if checking.review or checking.report:
                announce("Listing the rows to check", 1)
                sheet = job.sheet(model.review(checking.top, checking.audit), answers.last_round + 1)
                _write_for_review(model, sheet, Path(job.data.name).name, checking, findings)
    findings.add_files(model=output, review=checking.review, report=checking.report)
    options.show(findings.words(), findings.facts | {"warnings": warnings}, json)


def _write_for_review(
    model: Any, sheet: "pl.DataFrame", title: str, checking: Review, findings: "FitReport"
) -> None:
    from steadfit.review.sheet import suspects_in
    from steadfit.tables.files.write import write_table

    if checking.review:
        write_table([sheet], checking.review, for_people=True)
        findings.add_review(sheet, [*checking.verified, checking.review])
    if checking.report:
        from steadfit.report import write_report

        suspects = suspects_in(sheet, checking.top)
        write_report(
            checking.report,
            model.summary(),
            suspects,
            title=title,
            notes=findings.table_lines,
            conflicts=findings.conflicts,
        )
