"""Time and peak memory of `aggregate` on millions of answers from 10,000 sources.

python -m benchmarks.many_answers [MILLIONS] [CLASSES]
"""

import resource
import sys

import numpy as np

from benchmarks.measure import print_table, timed
from steadfit import Annotations, aggregate

SOURCES, ANSWERS_A_ROW = 10_000, 5


def main(millions: int = 10, n_classes: int = 5) -> None:
    rng, count = np.random.default_rng(0), millions * 10**6
    truth, skills = rng.integers(n_classes, size=count // ANSWERS_A_ROW), rng.beta(3, 2, SOURCES)
    row, source = np.arange(count) // ANSWERS_A_ROW, rng.integers(SOURCES, size=count)
    label = np.where(rng.random(count) < skills[source], truth[row], rng.integers(n_classes, size=count))
    found, seconds, _ = timed(lambda: aggregate(Annotations(row, source, label)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    wrong = [f"{np.mean(own != truth):.1%}" for own in (found.labels_, found.rows.given)]
    print_table(
        ["Answers", "Classes", "Seconds", "Peak MB, with the input", "Wrong labels", "Wrong votes"],
        [[f"{count:,}", n_classes, f"{seconds:.1f}", f"{peak:,.0f}", *wrong]],
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
