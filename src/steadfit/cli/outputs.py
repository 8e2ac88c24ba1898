"""Checks that writing a file will work and will destroy nothing, made before the work starts."""

import os
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from steadfit.errors import InputError


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], may_hold_answers: bool = False
) -> None:
    from steadfit.review.sheet import holds_answers
    from steadfit.tables.files.source import files_matching

    written = [path for path in outputs if path and (path.is_file() or path.is_dir() or not path.exists())]
    read = [file for path in inputs if path for file in files_matching(path)]
    for first, second in combinations(written, 2):
        if first.resolve() == second.resolve():
            raise InputError(f"Two outputs would both be written to {first}. Give each its own name.")
    for path in written:
        folder = path.resolve().parent
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        if not folder.is_dir():
            raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"{path} cannot be written: it or its folder is read-only.")
        if not may_hold_answers and holds_answers(path):
            raise InputError(f"{path} holds answers, so it will not be overwritten. Choose a new name.")
        if path.exists() and any(_is_input(path, source) for source in read):
            raise InputError(f"{path} is an input, so it will not be overwritten. Choose another name.")


def _is_input(path: Path, source: Path) -> bool:
    if str(source) == "-":
        return os.path.samestat(path.stat(), os.fstat(0))
    return source.exists() and path.samefile(source)
