"""A statement from one of the texts, beside what was measured."""

from collections.abc import Callable
from dataclasses import dataclass
from warnings import catch_warnings

import numpy as np

from steadfit.errors import InputError

Number = float | np.floating


@dataclass(frozen=True)
class Claim:
    where: str
    what: str
    claimed: str
    measured: str
    holds: bool


@dataclass(frozen=True)
class Place:
    """A part of a text, which makes claims."""

    name: str

    def equal(self, what: str, claimed: object, measured: object) -> Claim:
        return Claim(self.name, what, _worded(claimed), _worded(measured), bool(claimed == measured))

    def near(self, what: str, claimed: Number, measured: Number, slack: float = 1e-6) -> Claim:
        digits = 6 if slack < 1e-4 else 3
        holds = abs(float(measured) - float(claimed)) <= slack
        return Claim(self.name, what, f"{claimed:.{digits}g}", f"{measured:.{digits}g}", holds)

    def at_most(self, what: str, bound: Number, measured: Number) -> Claim:
        return Claim(self.name, what, f"<= {bound:.3g}", f"{measured:.3g}", float(measured) <= float(bound))

    def at_least(self, what: str, bound: Number, measured: Number) -> Claim:
        return Claim(self.name, what, f">= {bound:.3g}", f"{measured:.3g}", float(measured) >= float(bound))

    def says(self, what: str, words: str, work: Callable[[], object]) -> Claim:
        """That `work` raises an `InputError` or warns, in these words."""
        with catch_warnings(record=True, action="always") as heard:
            try:
                work()
                messages = [str(warning.message) for warning in heard]
            except InputError as error:
                messages = [str(error)]
        said = any(words in message for message in messages)
        return self.equal(what, f'"{words}"', f'"{words}"' if said else "; ".join(messages) or "silence")


def _worded(value: object) -> str:
    return {"True": "yes", "False": "no"}.get(str(value), str(value))
