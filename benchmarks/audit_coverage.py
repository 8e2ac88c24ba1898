"""How often the 90% interval of the noise rate holds the truth, on labels from people and rules.

    python -m benchmarks.audit_coverage DATA_FOLDER --seeds 30

Each seed shuffles the table and runs the review loop: the 100 likeliest errors and 100 random rows are
answered, and the model is fitted again. Beside it stand 200 random rows with no top list.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.label_noise import Split, options
from benchmarks.measure import print_table
from benchmarks.real_noise import SETS, VERIFIED, load_set
from steadfit import RobustClassifier

MOST_ROWS = 3000


def trial(split: Split, seed: int) -> list[float]:
    """For the review loop and then for random rows: whether the interval holds the rate, and its width."""
    rows = np.random.default_rng(seed).permutation(len(split.given))
    one_of_each = np.unique(split.given[rows], return_index=True)[1]  # an answer may name any class
    rows = rows[np.union1d(np.arange(min(MOST_ROWS, len(rows))), one_of_each)]
    X, given, truth = split.X[rows], split.given[rows], split.truth[rows]
    model, found = RobustClassifier(random_state=seed), []
    for checked in (model.fit(X, given).review(top=100, audit=100)["row"], range(VERIFIED)):
        low, high = model.fit(X, given, verified={row: truth[row] for row in checked}).noise_interval_
        found += [low <= np.mean(given != truth) <= high, high - low]
    return found


def means(data: Path, seeds: range) -> Iterator[tuple[str, np.ndarray]]:
    found = []
    for name in SETS:
        split = load_set(data, name)
        found.append(np.mean([trial(split, seed) for seed in seeds], axis=0))
        yield name, found[-1]
    yield "all", np.mean(found, axis=0)


def main() -> None:
    chosen = options(__doc__)
    rows = (
        [name, *(f"{value:.1%}" for value in values)] for name, values in means(chosen.data, chosen.seeds)
    )
    print_table(["Data", "Review loop: covered", "width", "Random rows: covered", "width"], rows)


if __name__ == "__main__":
    main()
