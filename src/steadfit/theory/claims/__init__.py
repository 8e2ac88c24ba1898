"""Every claim of the two texts, recomputed."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from steadfit.progress import announce, listening
from steadfit.theory.claims import livni, long_servedio
from steadfit.theory.claims.claim import Claim
from steadfit.theory.experiments import Experiments

Row = Callable[[Experiments], Iterator[Claim]]

TEXTS: Mapping[str, Sequence[Row]] = {
    'Long and Servedio, "The perils of being unhinged"': long_servedio.ROWS,
    'Livni, "Learning with convex functions"': livni.ROWS,
}


def check_claims(experiments: Experiments) -> dict[str, list[Claim]]:
    rows = [(text, row) for text, own in TEXTS.items() for row in own]
    claims: dict[str, list[Claim]] = {text: [] for text in TEXTS}
    for done, (text, row) in enumerate(rows):
        announce("Recomputing the claims", done / (len(rows) + 2))
        with listening(None):
            claims[text].extend(row(experiments))
    return claims
