import numpy as np

from steadfit import RobustClassifier


def blobs(rows, shares=(0.5, 0.5), distance=3.0, seed=0):
    rng = np.random.default_rng([seed, 1])  # apart from the seeds that flip labels
    truth = rng.choice(len(shares), rows, p=shares)
    return rng.normal(size=(rows, 5)) + distance * np.eye(5)[truth], truth


def fit(X, y, **options):
    return RobustClassifier(random_state=0).fit(X, y, **options)


def holds(estimate, truth, slack=0.0):
    return estimate.low - slack <= truth <= estimate.high + slack
