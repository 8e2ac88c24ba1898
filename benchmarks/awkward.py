"""RobustClassifier beside plain models, on awkward tables whose labels are all right.

    python -m benchmarks.awkward --first-seed 2000 --seeds 5

The peer is the better of logistic regression and early-stopped boosting, on each measure. A table passes
if at most 1% of its rows are flagged, accuracy is within 1.5 points of the peer's, and log loss is within 15%
plus 0.02. The stated agreement holds if its 90% interval, widened by the test rows' own error, has theirs.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.awkward_tables import TABLES, Table
from benchmarks.label_noise import holds_on, options
from benchmarks.measure import print_table
from steadfit import RobustClassifier


def as_numbers(table: Table) -> list[np.ndarray]:
    frames = [table.X, table.X_test]
    if "when" in table.X:
        frames = [X.assign(when=X.when.astype("int64"), hour=X.when.dt.hour) for X in frames]
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2, max_features=1000)
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), [name for name in ("shop", "desk") if name in table.X]),
        *([(words, "text")] if "text" in table.X else []),
        sparse_threshold=0,
    )
    return [encoder.fit_transform(frames[0]), encoder.transform(frames[1])]


def scores(probabilities: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    classes = range(probabilities.shape[1])
    return np.mean(probabilities.argmax(axis=1) == y), log_loss(y, probabilities, labels=classes)


def best_peer(table: Table, seed: int) -> tuple[float, float]:
    X, X_test = as_numbers(table)
    peers = (
        LogisticRegression(max_iter=1000),
        HistGradientBoostingClassifier(early_stopping=True, random_state=seed),
    )
    accuracies, losses = zip(
        *(scores(peer.fit(X, table.y).predict_proba(X_test), table.y_test) for peer in peers), strict=True
    )
    return max(accuracies), min(losses)


def draw(name: str, seed: int) -> Table:
    return TABLES[name](np.random.default_rng([seed, *name.encode()]))


def trial(table: Table, seed: int, peer: tuple[float, float]) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"):
        model = RobustClassifier(random_state=seed).fit(table.X, table.y)
    summary, (accuracy, loss) = model.summary(), scores(model.predict_proba(table.X_test), table.y_test)
    stated, flagged = summary.agreement, summary.flagged / summary.rows
    return {
        "Passes": flagged <= 0.01 and accuracy >= peer[0] - 0.015 and loss <= 1.15 * peer[1] + 0.02,
        "Flagged": flagged,
        "Accuracy over the peer's": accuracy - peer[0],
        "Log loss over the peer's": loss / peer[1] - 1,
        "Agreement holds": holds_on(stated, accuracy, len(table.y_test)),
        "Agreement over the accuracy": stated.value - accuracy,
    }


def main() -> None:
    seeds, means = options(__doc__, needs_data=False).seeds, {}
    for name in TABLES:
        tables = {seed: draw(name, seed) for seed in seeds}
        means[name] = pd.DataFrame(
            trial(own, seed, best_peer(own, seed)) for seed, own in tables.items()
        ).mean()
    frame = pd.DataFrame(means | {"all": pd.DataFrame(means).mean(axis=1)}).T
    print_table(["Table", *frame.columns], frame.map("{:.1%}".format).itertuples())


if __name__ == "__main__":
    main()
