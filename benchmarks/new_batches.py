"""How well `evaluate` tells a batch's own share of wrong labels.

    python -m benchmarks.new_batches DATA_FOLDER

Models learn the tables of `flipped`, clean or with 20% flipped. A batch is up to 1,000 of their test rows.
"""

import numpy as np
import pandas as pd

from benchmarks.flipped import load_table, table_names
from benchmarks.label_noise import fit_robust, options
from benchmarks.measure import print_table


def trial(model, X: np.ndarray, truth: np.ndarray, rate: float, rng: np.random.Generator) -> dict[str, float]:
    n_classes, wrong = len(model.classes_), rng.random(len(truth)) < rate
    noise = model.evaluate(X, (truth + wrong * rng.integers(1, n_classes, len(truth))) % n_classes).noise
    return {
        "Estimate": noise.value,
        "Its mean error": abs(noise.value - wrong.mean()),
        "Interval holds": noise.low <= wrong.mean() <= noise.high,
        "Fails `--max-wrong 0.05`": noise.value > 0.05,
    }


def main() -> None:
    chosen, found = options(__doc__), []
    for seed in chosen.seeds:
        for name in table_names(chosen.data):
            for noise in ("none", "uniform"):
                split, rng = load_table(chosen.data, name, noise, seed), np.random.default_rng([seed, 2])
                batch = fit_robust(split, seed)[0], split.X_test[:1000], split.truth_test[:1000]
                for rate in (0, 0.1, 0.3, 0.5):
                    found.append(
                        {"Training noise": noise, "Flipped": f"{rate:.0%}"} | trial(*batch, rate, rng)
                    )
    means = (
        pd.DataFrame(found).groupby(["Training noise", "Flipped"]).mean().map("{:.1%}".format).reset_index()
    )
    print_table(means.columns, means.itertuples(index=False))


if __name__ == "__main__":
    main()
