"""How often the 90% intervals hold the truth after an audit, on labels from people and rules.

    python -m benchmarks.audit_coverage DATA_FOLDER --seeds 30

Each seed shuffles the table, and two thirds of it train (3,000 rows at most). In the review loop 100
chosen and 100 random rows are answered, and the model is fitted again. Beside it stand 200 random
rows with no top list. The accuracy is held against that on the other rows, allowing for their own error.
"""

import numpy as np
import pandas as pd

from benchmarks.label_noise import Split, holds_on, options
from benchmarks.measure import print_table
from benchmarks.real_noise import SETS, VERIFIED, load_set
from steadfit import RobustClassifier

MOST_ROWS = 3000


def trial(split: Split, seed: int) -> list[dict]:
    order = np.random.default_rng(seed).permutation(len(split.given))
    one_of_each = np.unique(split.given[order], return_index=True)[1]  # an answer may name any class
    rows = order[np.union1d(np.arange(min(MOST_ROWS, 2 * len(order) // 3)), one_of_each)]
    X, given, truth, rest = split.X[rows], split.given[rows], split.truth[rows], np.setdiff1d(order, rows)
    model, wrong, found = RobustClassifier(random_state=seed), given != truth, []
    listed = model.fit(X, given).review(top=100, audit=100)["row"]
    for way, checked in {"review loop": listed, "random rows": range(VERIFIED)}.items():
        summary = model.fit(X, given, verified={row: truth[row] for row in checked}).summary()
        by_class = [
            own.noise.low - 1e-9 <= wrong[given == own.label].mean() <= own.noise.high + 1e-9
            for own in summary.classes
        ]
        accuracy = model.score(split.X[rest], split.truth[rest])
        found.append(
            {
                "Answers": way,
                "Wrong labels": summary.noise.low <= wrong.mean() <= summary.noise.high,
                "its width": summary.noise.high - summary.noise.low,
                "Each class's": np.mean(by_class),
                "Accuracy": holds_on(summary.accuracy, accuracy, len(rest)),
            }
        )
    return found


def main() -> None:
    chosen, found = options(__doc__), []
    for name in SETS:
        split = load_set(chosen.data, name)
        found += [{"Data": name} | row for seed in chosen.seeds for row in trial(split, seed)]
    frame = pd.concat([frame := pd.DataFrame(found), frame.assign(Data="all")])
    means = frame.groupby(["Data", "Answers"], sort=False).mean().map("{:.0%}".format).reset_index()
    print_table(means.columns, means.itertuples(index=False))


if __name__ == "__main__":
    main()
