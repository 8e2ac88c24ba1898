"""Pretrained encoders on noisy text and images, beside cleanlab on the same vectors; and their speed.

    python -m benchmarks.encoders DATA_FOLDER

The peer is CleanLearning around tuned logistic regression, with verified labels written in.
"""

import os
import warnings
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import StandardScaler

from benchmarks.label_noise import Split, fit_cleanlab, options
from benchmarks.measure import print_table, timed
from benchmarks.real_noise import VERIFIED, tuned_strength
from steadfit import RobustClassifier
from steadfit.embed import hub
from steadfit.embed.vectors import text_vectors

TEXTS = "hausa_news", "noisyag_news_med", "sentiment_polarity_mturk", "trec_weak"


def as_split(frame: pd.DataFrame, column: str) -> Split:
    train, test = frame[frame.split == "train"], frame[frame.split == "test"]
    labels = train.get("label_random1", train.label), train.true_label, test.true_label
    given, truth, truth_test = (
        np.searchsorted(np.unique(frame.true_label), own.to_numpy()) for own in labels
    )
    return Split(train[[column]], given, truth, test[[column]], truth_test)


def compare(split: Split, embed: str, seeds: range, with_peers: bool) -> list[tuple[str, str, float]]:
    found, wrong, strength = [], split.given != split.truth, None
    for seed in seeds:
        drawn = np.random.default_rng(seed).permutation(len(wrong))
        for lead, checked in (("", drawn[:0]), ("Verified: ", drawn[:VERIFIED])):
            verified = dict(zip(checked.tolist(), split.truth[checked].tolist(), strict=True))
            model = RobustClassifier(random_state=seed, embed=embed).fit(
                split.X, split.given, verified=verified
            )
            outcomes = {"steadfit": (model.predict(split.X_test), model.error_proba_)}
            if with_peers:
                X, X_test = (model.encoder_.transform(own).numbers for own in (split.X, split.X_test))
                scaler, mended = StandardScaler().fit(X), split.given.copy()
                mended[checked] = split.truth[checked]
                vectors = split._replace(X=scaler.transform(X), X_test=scaler.transform(X_test), given=mended)
                strength = strength or tuned_strength(vectors)
                peer = fit_cleanlab(LogisticRegression(C=strength, max_iter=300), vectors, seed)
                outcomes["CleanLearning"] = peer.probabilities.argmax(axis=1), peer.suspicion
            for name, (predicted, suspicion) in outcomes.items():
                found.append((f"{lead}Test error, %", name, 100 * np.mean(predicted != split.truth_test)))
                if not len(checked):
                    found.append(("Average precision", name, average_precision_score(wrong, suspicion)))
    return found


def speed(texts: list[str], name: str) -> list[str]:
    """From an empty cache, with the encoder loaded."""
    from sentence_transformers import SentenceTransformer

    checkpoint = hub.Checkpoint.named(hub.ENGLISH)
    peer = SentenceTransformer(str(checkpoint.folder))
    with TemporaryDirectory() as os.environ["STEADFIT_CACHE"]:
        text_vectors(checkpoint, ["warm up"]), peer.encode(["warm up"])
        ours, again = (timed(lambda: text_vectors(checkpoint, texts)) for _ in range(2))
    theirs = timed(lambda: peer.encode(texts))
    seconds = [f"{own.seconds:.2f}" for own in (theirs, ours, again)]
    return [
        name,
        *seconds,
        f"{theirs.seconds / ours.seconds:.1f}x",
        f"{np.abs(ours.result - theirs.result).max():.0e}",
    ]


def main() -> None:
    warnings.simplefilter("ignore")
    chosen = options(__doc__)
    frames = {name: pd.read_parquet(chosen.data / "real_noise" / f"{name}.parquet") for name in TEXTS}
    found = [
        (*row, name.split("_")[0])
        for name, frame in frames.items()
        for row in compare(as_split(frame, "text"), hub.ENGLISH, chosen.seeds, not chosen.no_peers)
    ]
    with (
        TemporaryDirectory() as folder,
        zipfile.ZipFile(chosen.data / "images" / "cifar10n_folder.zip") as archive,
    ):
        archive.extractall(folder)
        frame = pd.read_parquet(chosen.data / "images" / "cifar10n_folder.parquet")
        split = as_split(frame.assign(image=[str(Path(folder, own)) for own in frame.path]), "image")
        found += [(*row, "images") for row in compare(split, hub.IMAGES, chosen.seeds, not chosen.no_peers)]
    means = pd.DataFrame(found).pivot_table(2, [0, 1], 3, sort=False)
    means.insert(0, "Mean of the texts", means.drop(columns="images").mean(axis=1))
    print_table(
        ["Measure", "Method", *means], ([*key, *map("{:.3g}".format, own)] for key, own in means.iterrows())
    )
    print_table(
        [
            "1,000 texts of",
            "SentenceTransformer, s",
            "steadfit, s",
            "from the cache, s",
            "Ratio",
            "Largest difference",
        ],
        (speed(frame.text[:1000].tolist(), name.split("_")[0]) for name, frame in frames.items()),
    )


if __name__ == "__main__":
    main()
