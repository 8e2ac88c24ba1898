"""`steadfit fit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json, Seed
from steadfit.cli.learners import DEFAULT_LEARNER, Learner
from steadfit.cli.loading import loading
from steadfit.cli.options import DEFAULT_COLUMNS, DEFAULT_READING, Columns, Count, DataFile, Reading
from steadfit.cli.outputs import check_outputs
from steadfit.errors import InputError
from steadfit.progress import announce

if TYPE_CHECKING:
    from steadfit.cli.fit_report import FitReport
    from steadfit.cli.jobs import Job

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
    """How many chosen rows to list."""

    order: Literal["value", "errors", "doubtful"] | None = None
    """Go by an answer's value (for classes), likeliest errors (for the rest), or doubtful answers."""

    audit: Count = 100
    """How many rows to add at random. Their answers tell how many labels are wrong in all."""

    corrected: Path | None = None
    """Write the table to this file, with each row's best_label, confidence and basis."""

    report: Path | None = None
    """Write the findings to this HTML file."""

    @property
    def files(self) -> dict[str, Path | None]:
        return {"review": self.review, "report": self.report, "corrected": self.corrected}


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
    learner, columns = learner.for_task(columns)
    learner.check(groups=columns.groups, verified=checking.verified, **(files := checking.files))
    outputs = [output, *files.values()]
    inputs = [data, learner.noise_matrix, *checking.verified]
    with options.at_work() as warnings:
        with loading():
            from steadfit.cli.fit_report import FitReport
            from steadfit.cli.jobs import job_for
            from steadfit.review.answers import read_answers

        check_outputs(outputs, inputs)
        with job_for(data, columns, reading, learner, scheduler, checking.verified, seed) as job:
            if output and not job.data.features.width:
                raise InputError(
                    "The table has answers and no column to learn from, so there is no model for -o."
                )
            answers = read_answers(checking.verified, job.data)
            findings = FitReport.of_table(job.data, job.rows_used, robust=learner.learner == "robust")
            announce("Fitting", 0)
            model = job.fit(answers, seed, checking.top + checking.audit)
            findings.add_model(model, job.data)
            findings.add_answers(answers, model, job.data)
            check_outputs(outputs, inputs)  # someone may have saved answers in the meantime
            if output:
                model.save(output)
            _write_findings(model, job, checking, answers.last_round + 1, findings)
    findings.add_files(model=output, **files)
    options.show(findings.words(), findings.facts | {"warnings": warnings}, json)


def _write_findings(
    model: Any, job: "Job", checking: Review, round_number: int, findings: "FitReport"
) -> None:
    from steadfit.review.workbook import write_review

    if checking.review:
        announce("Listing the rows to check", 1)
        listing = model.review(checking.top, checking.audit, checking.order)
        write_review(job.sheet(listing, round_number), job.data.roles.task, job.data.names, checking.review)
        findings.add_review(listing, job.data.roles.task, [*checking.verified, checking.review])
    if checking.corrected:
        announce("Writing the corrected table", 1)
        job.write_corrected(model, checking.corrected)
        findings.add_corrected(model.summary(), checking.corrected)
    if checking.report:
        job.write_report(model, checking.report, checking.top, findings.table_lines)
