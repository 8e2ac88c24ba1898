"""From 200 right labels and up to 10,000 rows: the review's list beside twice as many random answers.

    python -m benchmarks.unlabelled DATA_FOLDER

Random labelling is measured with the unlabelled rows at hand, and as it is usually done, without them.
"""

import warnings

import numpy as np
import pandas as pd

from benchmarks.label_noise import options
from benchmarks.measure import print_table
from benchmarks.real_noise import SETS, load_set
from benchmarks.review_loop import LISTS, claims, print_claims, review, shuffled
from steadfit import RobustClassifier

LABELS, ROUNDS = 200, 4


def main() -> None:
    warnings.simplefilter("ignore")
    chosen, results, stated = options(__doc__), [], []
    for name in SETS:
        whole = load_set(chosen.data, name)
        for seed in chosen.seeds:
            split = shuffled(whole, seed)
            first = np.arange(len(split.truth))
            split = split._replace(given=np.where(first < LABELS, split.truth, None))
            models = list(review(split, seed, LISTS["steadfit"], ROUNDS))
            stated += claims(models, split)
            fits = {"No answers": models[0], "200 listed": models[2], "400 listed": models[4]}
            for count in (400, 800):
                known, model = first < LABELS + count, RobustClassifier(random_state=seed)
                fits[f"{count} random"] = model.fit(split.X, np.where(known, split.truth, None))
                alone = RobustClassifier(random_state=seed).fit(split.X[known], split.truth[known])
                fits[f"{count} random, without unlabelled rows"] = alone
            errors = {key: 100 - 100 * own.score(split.X_test, split.truth_test) for key, own in fits.items()}
            results.append({"set": name.split("_")[0]} | errors)
    means = pd.DataFrame(results).groupby("set", sort=False).mean().T
    rows = [[key, *(f"{value:.1f}" for value in (own.mean(), *own))] for key, own in means.iterrows()]
    print_table(["Test error, %", "Mean", *means.columns], rows)
    print_claims(stated)


if __name__ == "__main__":
    main()
