"""Several sources a row, beside the vote, crowd-kit, Snorkel and cleanlab's CROWDLAB.

    python -m benchmarks.sources DATA_FOLDER

Each peer's labels train tuned logistic regression, with verified labels written over them. Wrong labels are
counted among the unverified rows that have an answer. Sources are ranked by Spearman's correlation with their
true accuracy, among those with 20 answers or more.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from benchmarks.label_noise import Split, options
from benchmarks.measure import print_table, timed
from benchmarks.real_noise import tuned_strength
from benchmarks.source_sets import ANSWERS_ONLY, WITH_FEATURES, Crowd, load_crowd
from steadfit import Annotations, RobustClassifier, aggregate

VERIFIED = 100


class Found(NamedTuple):
    """`labels` go by answered row, and `quality` by source."""

    labels: np.ndarray
    quality: pd.Series | None = None


def as_tasks(crowd: Crowd) -> pd.DataFrame:
    return crowd.answers.rename(columns={"row": "task", "source": "worker"})


def as_table(crowd: Crowd) -> pd.DataFrame:
    return crowd.answers.pivot_table("label", "row", "source", aggfunc="first")


def vote(crowd: Crowd, strength: float | None = None) -> Found:
    counts = pd.crosstab(crowd.answers.row, crowd.answers.label)
    return Found((counts + np.random.default_rng(0).random(counts.shape) / 2).idxmax(axis=1).to_numpy())


def crowd_kit(name: str) -> Callable[..., Found]:
    def run(crowd: Crowd, strength: float | None = None) -> Found:
        from crowdkit import aggregation

        return Found(getattr(aggregation, name)(100).fit_predict(as_tasks(crowd)).sort_index().to_numpy(int))

    return run


def snorkel(crowd: Crowd, strength: float | None = None) -> Found:
    from snorkel.labeling.model import LabelModel

    matrix = as_table(crowd).fillna(-1).to_numpy(int)
    model = LabelModel(int(crowd.truth.max()) + 1, verbose=False)
    model.fit(matrix, n_epochs=500, seed=0, progress_bar=False)
    return Found(model.predict(matrix, tie_break_policy="random"))


def crowdlab(crowd: Crowd, strength: float) -> Found:
    from cleanlab.multiannotator import get_label_quality_multiannotator

    table, labels = as_table(crowd), vote(crowd).labels
    X, chances = crowd.X[table.index.to_numpy()], np.zeros((len(table), crowd.truth.max() + 1))
    for rest, held in KFold(5, shuffle=True, random_state=0).split(labels):
        model = LogisticRegression(C=strength, max_iter=300).fit(X[rest], labels[rest])
        chances[np.ix_(held, model.classes_)] = model.predict_proba(X[held])
    found = get_label_quality_multiannotator(table, chances, verbose=False, return_detailed_quality=False)
    return Found(
        found["label_quality"]["consensus_label"].to_numpy(int), found["annotator_stats"]["annotator_quality"]
    )


PEERS = {
    "vote": vote,
    "Dawid-Skene": crowd_kit("DawidSkene"),
    "one-coin": crowd_kit("OneCoinDawidSkene"),
    "Snorkel": snorkel,
}


def wrong_labels(crowd: Crowd, labels: np.ndarray, checked: np.ndarray) -> float:
    truth = crowd.truth[rows := np.unique(crowd.answers.row)]
    return 100 * np.mean((labels != truth)[(truth >= 0) & ~np.isin(rows, checked)])


def of_sources(crowd: Crowd, quality: pd.Series, interval: pd.DataFrame | None = None) -> dict[str, float]:
    known = crowd.answers[crowd.truth[crowd.answers.row] >= 0]
    right = (known.label == crowd.truth[known.row]).groupby(known.source)
    true = right.mean()[right.size() >= 20]
    found = {"Rank of sources": spearmanr(quality[true.index], true)[0]}
    if interval is not None:
        low, high = (interval[end][true.index] for end in ("accuracy_low", "accuracy_high"))
        found["Sources' intervals hold, %"] = 100 * true.between(low, high).mean()
    return found


def ours(crowd: Crowd, checked: np.ndarray) -> dict[str, float]:
    votes = Annotations(*(crowd.answers[name].to_numpy() for name in ("row", "source", "label")))
    known = {
        "verified": dict(zip(checked.tolist(), crowd.truth[checked].tolist(), strict=True)),
        "audited": checked,
    }
    if crowd.X is None:
        model, _, cpu = timed(lambda: aggregate(votes, **known))
    else:
        model, _, cpu = timed(lambda: RobustClassifier(random_state=0).fit(crowd.X, votes, **known))
    sources = model.sources_.to_pandas().set_index("source")
    found = {"Wrong labels, %": wrong_labels(crowd, model.labels_[np.unique(votes.row)], checked)}
    if crowd.X is not None:
        found["Test error, %"] = 100 - 100 * model.score(crowd.X_test, crowd.truth_test)
    return found | of_sources(crowd, sources["accuracy"], sources) | {"CPU seconds": cpu}


def of_peer(crowd: Crowd, found: Found, checked: np.ndarray, strength: float | None) -> dict[str, float]:
    figures = {"Wrong labels, %": wrong_labels(crowd, found.labels, checked)}
    if strength:
        labels = np.full(len(crowd.truth), -1)
        labels[np.unique(crowd.answers.row)], labels[checked] = found.labels, crowd.truth[checked]
        has_collapsed = len(np.unique(labels[labels >= 0])) == 1
        model = DummyClassifier() if has_collapsed else LogisticRegression(C=strength, max_iter=300)
        model.fit(crowd.X[labels >= 0], labels[labels >= 0])
        figures["Test error, %"] = 100 - 100 * model.score(crowd.X_test, crowd.truth_test)
    return figures if found.quality is None or len(checked) else figures | of_sources(crowd, found.quality)


def compare(crowd: Crowd, seeds: range, with_peers: bool) -> list[tuple[str, str, float]]:
    draws = [np.empty(0, int)]
    if crowd.X is not None:
        draws += [np.random.default_rng(seed).permutation(len(crowd.truth))[:VERIFIED] for seed in seeds]
    results, strength = [("steadfit", checked, ours(crowd, checked)) for checked in draws], None
    if with_peers and crowd.X is not None:
        strength = tuned_strength(
            Split(crowd.X[np.unique(crowd.answers.row)], vote(crowd).labels, *[None] * 3)
        )
    for name, peer in (PEERS | ({"CROWDLAB": crowdlab} if strength else {})).items() if with_peers else ():
        found, _, cpu = timed(lambda peer=peer: peer(crowd, strength))
        results += [(name, checked, of_peer(crowd, found, checked, strength)) for checked in draws]
        results.append((name, draws[0], {"CPU seconds": cpu}))
    return [
        (f"Verified: {measure}" if len(checked) else measure, name, value)
        for name, checked, figures in results
        for measure, value in figures.items()
    ]


def main() -> None:
    warnings.simplefilter("ignore")
    chosen = options(__doc__)
    for names in (WITH_FEATURES, ANSWERS_ONLY):
        found = [
            (*row, name)
            for name in names
            for row in compare(load_crowd(chosen.data, name), chosen.seeds, not chosen.no_peers)
        ]
        means = pd.DataFrame(found).pivot_table(2, [0, 1], 3, sort=False)
        measures = list(means.index.unique(0))
        rows = [
            [*key, *(f"{value:.3g}" for value in (own.mean(), *own))]
            for key, own in sorted(means.iterrows(), key=lambda pair: measures.index(pair[0][0]))
        ]
        print_table(["Measure", "Method", "Mean", *(name.split("_")[0] for name in names)], rows)


if __name__ == "__main__":
    main()
