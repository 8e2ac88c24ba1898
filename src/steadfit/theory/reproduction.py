"""Recompute and draw everything that the two texts claim."""

from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from steadfit.theory.claims import Claim, check_claims
from steadfit.theory.experiments import Experiments
from steadfit.wording import aligned


@dataclass(frozen=True)
class Reproduction:
    """The claims of each text, the table of `trap_table`, and the figures that were written."""

    claims: dict[str, list[Claim]]
    traps: dict[str, dict[tuple[str, float], float]]
    figures: list[Path]

    @property
    def mismatches(self) -> list[Claim]:
        return [claim for own in self.claims.values() for claim in own if not claim.holds]

    def to_dict(self) -> dict[str, Any]:
        return {
            "claims": [{"text": text, **asdict(claim)} for text, own in self.claims.items() for claim in own],
            "traps": [
                {"learner": learner, "trap": trap, "noise": noise, "error": error}
                for learner, errors in self.traps.items()
                for (trap, noise), error in errors.items()
            ],
            "figures": [str(path) for path in self.figures],
            "mismatches": len(self.mismatches),
        }

    def __str__(self) -> str:
        parts = []
        for text, own in self.claims.items():
            rows = [["ok" if c.holds else "MISMATCH", c.where, c.what, c.claimed, c.measured] for c in own]
            parts += [text, aligned([["", "Where", "What", "Claimed", "Measured"], *rows])]
        cases = list(next(iter(self.traps.values())))
        rows = [["trap", *(trap for trap, _ in cases)], ["noise", *(f"{noise:.0%}" for _, noise in cases)]]
        rows += [
            [learner, *(f"{errors[case]:.3f}" for case in cases)] for learner, errors in self.traps.items()
        ]
        total = sum(map(len, self.claims.values()))
        verdict = f"{total - len(self.mismatches)} of {total} claims hold."
        return "\n\n".join([*parts, "Clean test error of each learner on each trap", aligned(rows), verdict])


def reproduce(folder: str | PathLike[str] | None = None) -> Reproduction:
    """Check every claim with steadfit's own solvers, and draw the figures in `folder` if one is given."""
    if folder is not None:
        Path(folder).mkdir(parents=True, exist_ok=True)
    experiments, figures = Experiments(), []
    claims = check_claims(experiments)
    if folder is not None:
        from steadfit.theory.figures import draw_all

        figures = draw_all(experiments, Path(folder))
    return Reproduction(claims, experiments.traps, figures)
