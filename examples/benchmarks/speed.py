"""Time and memory, beside scikit-activeml and scikit-learn in the same run. Use an idle machine."""

import pickle
import runpy
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from common import header, logistic, row, run, timed
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from skactiveml.stream import VariableUncertainty
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from akalls import AKALLS, AdaptiveMargin, Campaign, KernelAKALLS, RobustMargin
from akalls.problems import HalfSpace, SmoothBall


def table(n_rows, n_features=10):
    """A pool and its key, then test rows and theirs."""
    X, y = make_classification(n_rows + 10_000, n_features, n_informative=6, random_state=5)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def peak_megabytes(work, *args):
    tracemalloc.start()
    work(*args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6)


def active_ml(estimator, X, y):
    labels, classifier = np.full(len(y), np.nan), SklearnClassifier(estimator, classes=[0, 1])
    sampler = UncertaintySampling(method="margin_sampling", random_state=0)
    while np.isfinite(labels).sum() < 500:
        batch = sampler.query(X, labels, classifier, batch_size=10)
        labels[batch] = y[batch]
    return classifier.fit(X, labels)


def pools(args):
    header("Rows", "500 labels in batches of 10", "Seconds", "Peak MB", "Error %")
    for n_rows in (10_000, 1_000_000):
        X, y, test, truth = table(n_rows)
        for learner in (KernelAKALLS, RobustMargin):
            model = learner(500, batch_size=10, random_state=0)
            megabytes, seconds = peak_megabytes(model.fit, X, y), timed(model.fit, X, y)[1]
            row(f"{n_rows:,}", learner.__name__, seconds, megabytes, 100 * (1 - model.score(test, truth)))
        peers = {"logistic": logistic()} | (
            {"forest": RandomForestClassifier(n_jobs=-1, random_state=0)} if n_rows < 10**5 else {}
        )
        for name, estimator in peers.items():
            model, seconds = timed(active_ml, estimator, X, y)
            row(
                f"{n_rows:,}",
                f"scikit-activeml, {name}",
                seconds,
                "",
                100 * np.mean(model.predict(test) != truth),
            )


def predict(args):
    X, y, *_ = table(1_000_000)
    model = KernelAKALLS(500, random_state=0).fit(X, y)
    svc = SVC().fit(X[model.queried_], y[model.queried_])
    header("Predicting 1,000,000 rows from 500 labels", "Seconds", "Pickle MB")
    for fitted in (model, svc):
        row(type(fitted).__name__, timed(fitted.predict, X)[1], len(pickle.dumps(fitted)) / 1e6)


def large(args):
    header("KernelAKALLS", "Seconds", "Peak MB", "Error %")

    def measure(name, budget, X, y, test, truth):
        model = KernelAKALLS(budget, random_state=0)
        megabytes, seconds = timed(peak_megabytes, lambda: model.fit(X, oracle=lambda ids: y[ids]))
        row(name, seconds, megabytes, 100 * (1 - model.score(test, truth)))

    with tempfile.TemporaryDirectory() as folder:
        X, y, *test = table(10_000_000)
        np.save(path := Path(folder, "pool.npy"), X.astype(np.float32))
        measure("10,000,000 × 10 memory map, 500 labels", 500, np.load(path, mmap_mode="r"), y, *test)
    measure("200,000 × 384, 500 labels", 500, *table(200_000, 384))
    measure("100,000 × 10, 10,000 labels", 10_000, *table(100_000))


def streams(args):
    header("RobustMargin, d = 10, 1,000 labels", "Rows", "Rows a second", "Excess risk %", "Pool fit's %")
    for kappa in (1.5, 2):
        problem, runs = HalfSpace(kappa, 10, "gaussian"), []
        for seed in range(4 * args.seeds):
            X, y = problem.sample(1_500_000, seed)
            model, seconds, n = RobustMargin(1000, random_state=seed), 0, 0
            while n < len(X) and getattr(model, "n_labels_", 0) < 1000:
                seconds += timed(model.partial_fit, X[n : n + 10_000], oracle=y[n:].__getitem__)[1]
                n += 10_000
            pooled = RobustMargin(1000, random_state=seed).fit(X[:n], y[:n])
            runs.append((n, seconds, 100 * problem.excess_risk(model), 100 * problem.excess_risk(pooled)))
        n, seconds, *risks = np.mean(runs, axis=0)
        row(f"chunks of 10,000, κ = {kappa}", f"{n:,.0f}", f"{n / seconds:,.0f}", *risks)
    X, y = problem.sample(3000, 0)
    for name, feed in (("single rows", one_by_one), ("single rows, scikit-activeml", variable_uncertainty)):
        row(name, "3,000", f"{len(X) / timed(feed, X, y)[1]:,.0f}", "", "")


def one_by_one(X, y):
    model = RobustMargin(1000, random_state=0)
    for at in range(len(X)):
        model.partial_fit(X[at : at + 1], oracle=y[at:].__getitem__)


def variable_uncertainty(X, y):
    strategy, asked = VariableUncertainty(budget=0.1, random_state=0), list(range(10))
    classifier = SklearnClassifier(logistic(), classes=[0, 1]).fit(X[asked], y[asked])
    for at in range(10, len(X)):
        chosen = strategy.query(X[at : at + 1], clf=classifier)
        strategy.update(X[at : at + 1], chosen)
        if len(chosen):
            asked.append(at)
            classifier.fit(X[asked], y[asked])


def campaigns(args):
    header(
        "100,000 rows, 500 labels",
        "tell + ask(10), median s",
        "The same, last 100 labels",
        "Reopening and ask(10), s",
    )
    X, y, *_ = table(100_000)
    for learner in (KernelAKALLS(600, random_state=0), RobustMargin(600, random_state=0)):
        with tempfile.TemporaryDirectory() as folder:
            campaign, steps = Campaign(learner, X, path := Path(folder, "labels.db")), []
            ids = campaign.ask(10)
            for _ in range(50):
                telling = timed(campaign.tell, ids, y[ids])[1]
                ids, asking = timed(campaign.ask, 10)
                steps.append(telling + asking)
            reopened, opening = timed(Campaign, learner, X, path)
            row(
                type(learner).__name__,
                np.median(steps),
                np.median(steps[-10:]),
                opening + timed(reopened.ask, 10)[1],
            )


def published(args):
    literal = runpy.run_path(Path(__file__).parents[2] / "tests" / "knn" / "akalls_transcription.py")[
        "akalls"
    ]
    header("Published constants", "Seconds")
    X, y = SmoothBall(d=2).sample(1_000_000, 0)
    row(
        "AKALLS, 100,000 labels, 1,000,000 rows",
        timed(AKALLS.published(100_000, random_state=0).fit, X, y)[1],
    )
    row("The literal transcription of that", timed(literal, X, y.tolist(), 100_000, 0)[1])
    X, y = HalfSpace(d=10).sample(200_000, 0)
    row(
        "AdaptiveMargin, 10,000 labels, d = 10",
        timed(AdaptiveMargin.published(10_000, random_state=0).fit, X, y)[1],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run(__doc__, pools, predict, large, streams, campaigns, published)
