"""What a review buys on labels from people and rules, and whether its progress and forecast hold.

    python -m benchmarks.review_loop DATA_FOLDER

Each seed shuffles the table, so that other rows are drawn. Four rounds of 100 rows are answered from the
truth. cleanlab lists its 100 worst rows each round, is refitted, and relabels what it flags.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl
from sklearn.linear_model import LogisticRegression

from benchmarks.label_noise import Split, holds_on, options
from benchmarks.measure import print_table
from benchmarks.real_noise import SETS, load_set, tuned_strength
from steadfit import RobustClassifier
from steadfit.noise import Estimate

ROUNDS = 4
LISTS = {"steadfit": (75, 25, "value"), "likeliest errors": (75, 25, "errors"), "random rows": (0, 100)}


def shuffled(split: Split, seed: int) -> Split:
    order = np.random.default_rng(seed).permutation(len(split.given))
    return split._replace(X=split.X[order], given=split.given[order], truth=split.truth[order])


def review(split: Split, seed: int, listing: tuple, rounds: int = ROUNDS) -> Iterator[RobustClassifier]:
    """The model before any answer, and after each round."""
    answers = None
    for _ in range(rounds + 1):
        yield (model := RobustClassifier(random_state=seed).fit(split.X, split.given, verified=answers))
        rows = model.review(*listing)
        rows = rows.with_columns(answer=split.truth[rows["row"]])
        answers = rows if answers is None else pl.concat([answers, rows])


def cleanlab_review(split: Split, seed: int, strength: float) -> tuple[np.ndarray, np.ndarray]:
    """The corrected labels and the test predictions."""
    from cleanlab.classification import CleanLearning

    labels, checked = split.given.copy(), np.zeros(len(split.given), bool)
    for done in range(ROUNDS + 1):
        model = LogisticRegression(C=strength, max_iter=300)
        cleaner = CleanLearning(model, seed=seed, find_label_issues_kwargs={"n_jobs": 1})
        issues = cleaner.fit(split.X, labels).get_label_issues()
        if done < ROUNDS:
            worst = np.argsort(issues["label_quality"].to_numpy() + 2 * checked)[:100]
            labels[worst], checked[worst] = split.truth[worst], True
    relabelled = np.where(issues["is_label_issue"] & ~checked, issues["predicted_label"], labels)
    return relabelled, cleaner.predict(split.X_test)


def claims(models: list[RobustClassifier], split: Split) -> Iterator[dict]:
    """Each figure that a round states, beside the truth."""
    left = [np.mean(model.labels_ != split.truth) for model in models]

    def row(figure: str, stated: Estimate, truth: float, holds: bool | None = None) -> dict:
        holds = stated.low - 1e-9 <= truth <= stated.high + 1e-9 if holds is None else holds
        found = {"Stated": stated.value, "True": truth, "Mean error": abs(stated.value - truth)}
        return {"Figure": figure, **found, "Interval holds": holds}

    for done, model in enumerate(models[1:], 1):
        summary, accuracy = model.summary(), model.score(split.X_test, split.truth_test)
        progress, n_test = summary.progress, len(split.truth_test)
        if not summary.is_floor:
            yield row(
                "Wrong as given",
                summary.noise,
                np.mean((split.given != split.truth)[np.not_equal(split.given, None)]),
            )
        yield row("Still wrong", progress.remaining, left[done])
        yield row("Accuracy", progress.accuracy, accuracy, holds_on(progress.accuracy, accuracy, n_test))
        if done + 1 < len(models):
            yield row("Gain of the next 100 answers", progress.forecast, left[done] - left[done + 1])


def print_claims(found: list[dict]) -> None:
    means = pd.DataFrame(found).groupby("Figure", sort=False).mean().map("{:.1%}".format).reset_index()
    print_table(means.columns, means.itertuples(index=False))


def main() -> None:
    warnings.simplefilter("ignore")
    chosen, results, stated = options(__doc__), [], []
    for name in SETS:
        whole = load_set(chosen.data, name)
        strength = None if chosen.no_peers else tuned_strength(whole)
        for seed in chosen.seeds:
            split, outcomes = shuffled(whole, seed), {}
            for method in ["steadfit"] if chosen.no_peers else LISTS:
                models = list(review(split, seed, LISTS[method]))
                outcomes[method] = models[-1].labels_, models[-1].predict(split.X_test)
                stated += claims(models, split) if method == "steadfit" else []
            if strength:
                outcomes["cleanlab"] = cleanlab_review(split, seed, strength)
            for method, (labels, predicted) in outcomes.items():
                errors = {
                    "Wrong labels left": labels != split.truth,
                    "Test error": predicted != split.truth_test,
                }
                results += [(key, method, name, seed, 100 * own.mean()) for key, own in errors.items()]
    by_set = pd.DataFrame(results).groupby([0, 1, 2], sort=False)[4]
    means, spreads = by_set.mean().unstack(sort=False), by_set.std().groupby([0, 1]).mean()
    rows = [
        [*key, *(f"{value:.1f}" for value in (own.mean(), spreads[key], *own[[*SETS]]))]
        for key, own in sorted(means.iterrows(), key=lambda pair: pair[0][0], reverse=True)
    ]
    print_table(["%", "Rows listed by", "Mean", "SD of a seed", *(name.split("_")[0] for name in SETS)], rows)
    print_claims(stated)


if __name__ == "__main__":
    main()
