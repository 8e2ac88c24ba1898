"""`steadfit evaluate`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json, say
from steadfit.cli.loading import loading
from steadfit.cli.options import DEFAULT_READING, Count, DataFile, ModelFile, Reading
from steadfit.cli.outputs import check_outputs
from steadfit.errors import InputError
from steadfit.wording import counted

_ABOVE_THE_LIMIT = 3


def evaluate(
    model: ModelFile,
    data: DataFile,
    /,
    *,
    label: str | None = None,
    clean: bool = False,
    max_wrong: Annotated[float | None, Parameter(validator=validators.Number(gte=0, lt=1))] = None,
    review: Path | None = None,
    top: Count = 300,
    reading: Reading = DEFAULT_READING,
    json: Json = False,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> int:
    """Score a model on labelled rows, and estimate how many of their labels are wrong.

    Parameters
    ----------
    label
        The column of labels. By default, the one that the model learned from.
    clean
        The labels are known to be right.
    max_wrong
        Exit with code 3 if more than this share of the labels look wrong, such as 0.1.
    review
        Write the likeliest errors to this CSV or xlsx file.
    top
        The most rows to list there.
    """
    with options.at_work():
        with loading():
            from steadfit.cli import scoring
            from steadfit.cli.new_rows import label_column, roles_of
            from steadfit.persist.archive import read_model
            from steadfit.review.workbook import write_review

        check_outputs([review], [model, data])
        fitted = read_model(model)
        task, is_plain = (
            roles_of(fitted).task,
            not hasattr(fitted, "classes_") and not hasattr(fitted, "stacked_"),
        )
        if (review or max_wrong is not None) and (clean or is_plain):
            raise InputError(
                "--review and --max-wrong look for wrong labels, so they take no linear regression and no "
                "--clean."
            )
        with reading.open(data, fitted) as source:
            labelled = fitted, source, reading.conventions, label_column(fitted, source, label)
            if is_plain:
                options.show(*scoring.of_numbers(*labelled), json)
                return 0
            found, strangers = (
                scoring.of_classes(*labelled, clean)
                if task == "classification"
                else (scoring.of_batches(*labelled, clean), 0)
            )
            words, facts = str(found), found.to_dict() | {"unknown_labels": strangers}
            if review:
                write_review(
                    sheet := scoring.suspects_sheet(*labelled, found.review(top)),
                    task,
                    [] if task == "regression" else fitted.classes_.tolist(),
                    review,
                )
                words += f"\n\n{review} lists {counted(len(sheet))} to check, the likeliest errors first."
    # A label that is no class at all cannot be right.
    wrong = (found.noise.value * found.rows + strangers) / (found.rows + strangers)
    passed = max_wrong is None or wrong <= max_wrong
    options.show(words, facts | {"wrong": wrong, "passed": passed}, json)
    if not passed:
        say(
            f"Failed: about {wrong:.1%} of the labels look wrong, which is above {max_wrong:.1%}.", sys.stderr
        )
    return 0 if passed else _ABOVE_THE_LIMIT
