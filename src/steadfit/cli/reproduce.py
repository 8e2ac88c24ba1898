"""`steadfit reproduce`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from steadfit.cli.console import DEFAULT_GLOBALS, GlobalOptions, Json, say
from steadfit.errors import InputError


def reproduce(
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    json: Json = False,
    options: GlobalOptions = DEFAULT_GLOBALS,
) -> int:
    """Recompute the claims of the two texts behind steadfit, and fail if one does not hold.

    Parameters
    ----------
    output
        Draw their figures in this folder.
    """
    with options.at_work():
        if output and output.exists() and not output.is_dir():
            raise InputError(f"{output} is a file. Name a folder for the figures.")
        from steadfit import theory

        result = theory.reproduce(output)
    ending = (
        f"Drew {len(result.figures)} figures in {output}." if output else "Add -o FOLDER to draw the figures."
    )
    options.show(f"{result}\n{ending}", result.to_dict(), json)
    for claim in result.mismatches:
        say(
            f"Mismatch: {claim.where}, {claim.what}: claimed {claim.claimed}, got {claim.measured}.",
            sys.stderr,
        )
    return 1 if result.mismatches else 0
