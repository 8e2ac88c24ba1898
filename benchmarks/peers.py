"""Other libraries' solvers, each set up for steadfit's objective, and the race between them."""

import multiprocessing
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn import linear_model, svm

from benchmarks.measure import timed
from steadfit import LinearClassifier, LinearRegressor
from steadfit.threads import thread_count

TOLERANCES = [10.0**-power for power in range(1, 13)]


@dataclass
class Race:
    name: str
    X: object
    y: np.ndarray  # ±1, classes from 0 for softmax, or numbers
    loss: str
    penalty: str
    alpha: float
    intercept: bool = False
    weights: np.ndarray | None = None
    left_out: tuple[str, ...] = ()  # peers

    @property
    def target(self) -> float:
        return 1e-4 if self.loss == "hinge" else 1e-6

    @property
    def C(self) -> float:
        return 1 / (self.alpha * (len(self.y) if self.weights is None else self.weights.sum()))

    def objective(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        coef = np.asarray(coef, float)
        if self.loss == "softmax":
            z = self.X @ coef.T + intercept
            losses = logsumexp(z, axis=1) - z[np.arange(len(z)), self.y]
        else:
            z = self.X @ coef.ravel() + np.ravel(intercept)
            losses = {
                "logistic": lambda: np.logaddexp(0, -self.y * z),
                "hinge": lambda: np.maximum(0, 1 - self.y * z),
                "squared": lambda: (z - self.y) ** 2 / 2,
            }[self.loss]()
        penalty = np.abs(coef).sum() if self.penalty == "l1" else (coef**2).sum() / 2
        return float(np.average(losses, weights=self.weights) + self.alpha * penalty)


Solver = Callable[[float], tuple[np.ndarray, np.ndarray]]  # from a tolerance to coef and intercept


def ours(race: Race, tol: float) -> LinearClassifier | LinearRegressor:
    kind = LinearRegressor if race.loss == "squared" else LinearClassifier
    loss = "logistic" if race.loss == "softmax" else race.loss
    model = kind(loss, race.penalty, alpha=race.alpha, fit_intercept=race.intercept, tol=tol)
    return model.fit(race.X, race.y, race.weights)


def peers(race: Race) -> dict[str, Solver]:
    """Those that solve this very problem: LIBLINEAR, for one, penalises its intercept."""
    import celer
    import cyanure.estimators
    import rehline
    import skglm
    import snapml

    found: dict[str, Solver] = {}
    common = {"fit_intercept": race.intercept}
    plain, l1 = race.weights is None, race.penalty == "l1"

    def add(name: str, make: Callable, **options: object) -> None:
        found[name] = partial(_fit, race, partial(make, **common, **options))

    logistic = partial(linear_model.LogisticRegression, C=race.C, l1_ratio=float(l1), max_iter=10_000)
    if race.loss in ("logistic", "softmax") and not l1:
        add("scikit-learn lbfgs", logistic)
        add("scikit-learn newton-cg", logistic, solver="newton-cg")
        if race.X.shape[1] * (race.y.max() + 1 if race.loss == "softmax" else 1) <= 1000:
            add("scikit-learn newton-cholesky", logistic, solver="newton-cholesky")
    if race.loss == "softmax" and l1:
        add("scikit-learn saga", logistic, solver="saga")
    snap = {"regularizer": 1 / race.C, "n_jobs": thread_count(), "max_iter": 2000}
    if race.loss == "logistic" and not race.intercept:
        add("LIBLINEAR", logistic, solver="liblinear")
        if not l1:
            add("LIBLINEAR dual", logistic, solver="liblinear", dual=True)
            add("snapml", snapml.LogisticRegression, **snap)
    if race.loss == "logistic" and l1 and plain:
        add("skglm", skglm.SparseLogisticRegression, alpha=race.alpha, max_iter=200)
    if race.loss == "hinge" and not race.intercept:
        add("LIBLINEAR", svm.LinearSVC, C=race.C, loss="hinge", max_iter=20_000)
        add("snapml", snapml.SupportVectorMachine, **snap)
        if not sparse.issparse(race.X):
            add("rehline", rehline.plq_Ridge_Classifier, loss={"name": "svm"}, C=race.C, max_iter=20_000)
    if race.loss == "squared" and l1:
        tall = race.X.shape[0] > race.X.shape[1] and not sparse.issparse(race.X)
        add("scikit-learn", linear_model.Lasso, alpha=race.alpha, precompute=tall, max_iter=100_000)
        if plain and not sparse.issparse(race.X):
            add("scikit-learn LARS", lambda tol, **rest: linear_model.LassoLars(race.alpha, **rest))
        if plain:
            add("celer", celer.Lasso, alpha=race.alpha)
            add("skglm", skglm.Lasso, alpha=race.alpha, max_iter=200)
    if race.loss == "squared" and not l1:
        add("scikit-learn", linear_model.Ridge, alpha=1 / race.C)
    if race.loss in ("logistic", "softmax") and plain and not race.intercept:
        loss = "multiclass-logistic" if race.loss == "softmax" else "logistic"
        options = {
            "loss": loss,
            "penalty": race.penalty,
            "lambda_1": race.alpha,
            "verbose": False,
            "max_iter": 2000,
        }
        add("cyanure", cyanure.estimators.Classifier, duality_gap_interval=2, **options)
    return {name: solver for name, solver in found.items() if name not in race.left_out}


def run(race: Race, patience: float, repeats: int = 3) -> tuple[float, list[tuple[float, str]]]:
    """Our seconds, and those of each peer that reaches the target, fastest first.

    A peer runs at the loosest tolerance that gets there. It is stopped, and left out, once a run takes
    clearly longer than the fastest peer or than `patience` times ours.
    """
    reference = ours(race, race.target / 1000)
    goal = (reference.objective_ - reference.gap_) * (1 + race.target)
    # Short fits are repeated more, by everyone, to outlast the BLAS threads that set-up leaves spinning.
    repeats = max(repeats, min(int(0.3 / timed(lambda: ours(race, race.target)).seconds), 50))
    fit = timed(lambda: ours(race, race.target), repeats)
    if race.objective(fit.result.coef_, fit.result.intercept_) > goal * (1 + race.target / 100):
        raise AssertionError(f"steadfit missed the optimum of {race.name}.")
    results: list[tuple[float, str]] = []
    for name, solver in peers(race).items():
        limit = 1.5 * min(results, default=(patience * fit.seconds, ""))[0] + 0.1
        for seconds, reached in _trials(
            race, solver, goal, limit, repeats, compiles=name in ("skglm", "celer")
        ):
            if reached < (reference.objective_ - reference.gap_) * (1 - 1e-9):
                raise AssertionError(f"{name} went below the certified bound of {race.name}.")
            if reached <= goal:
                results.append((seconds, name))
                break
    return fit.seconds, sorted(results)


def _trials(
    race: Race, solver: Solver, goal: float, limit: float, repeats: int, compiles: bool
) -> Iterator[tuple[float, float]]:
    """The seconds and the objective at each tolerance, from a child process that can be stopped."""
    context = multiprocessing.get_context("fork")
    near, far = context.Pipe()

    def serve() -> None:
        for tol in iter(far.recv, None):
            trial = timed(partial(solver, tol))
            far.send((trial.seconds, race.objective(*trial.result)))

    def ask(tol: float, limit: float) -> tuple[float, float] | None:
        near.send(tol)
        return near.recv() if near.poll(limit + 0.2) else None

    child = context.Process(target=serve)
    child.start()
    try:
        if compiles:
            ask(0.01, 120)
        for tol in TOLERANCES:
            if not (trial := ask(tol, limit)):
                return
            if trial[1] <= goal:
                trial = min([trial, *filter(None, (ask(tol, 2 * limit) for _ in range(repeats - 1)))])
            yield trial
    finally:
        child.kill()
        child.join()


def _fit(race: Race, make: Callable, tol: float) -> tuple[np.ndarray, np.ndarray]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        weights = {} if race.weights is None else {"sample_weight": race.weights}
        model = make(tol=tol)
        model.fit(race.X, race.y, **weights)
    transposed = type(model).__module__.startswith("cyanure")
    return model.coef_.T if transposed else model.coef_, model.intercept_ if race.intercept else np.zeros(1)
