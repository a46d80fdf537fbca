"""Processor time and memory, beside scikit-activeml and scikit-learn in the same run."""

import runpy
import tempfile
import time
import tracemalloc
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, interval, logistic, row, run
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from skactiveml.stream import VariableUncertainty
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC
from tables import irrelevant_columns
from threadpoolctl import threadpool_limits

from akalls import AKALLS, KernelAKALLS, RobustMargin
from akalls.base import Session
from akalls.problems import HalfSpace, SmoothBall

LABELS, BATCH = 500, 10


def seconds(work, *args, **kwargs):
    start = time.process_time()
    work(*args, **kwargs)
    return time.process_time() - start


def peak_megabytes(work, *args):
    tracemalloc.start()
    work(*args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def report(args, measure):
    """`measure(seed)` yields the names and values of some figures."""
    figures = defaultdict(list)
    for seed in range(args.seeds):
        for name, value in measure(seed):
            figures[name].append(value)
    header("", "Mean", "Median")
    for name, values in figures.items():
        row(name, interval(values, form="{:.3g}"), float(np.median(values)))


def matrix(n_rows, seed):
    """A pool and its key, then test rows and theirs."""
    X, y = make_classification(n_rows + 10_000, 10, n_informative=6, random_state=seed)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def margin_sampling(classifier, X, y):
    labels, sampler = np.full(len(y), np.nan), UncertaintySampling(method="margin_sampling", random_state=0)
    for _ in range(LABELS // BATCH):
        batch = sampler.query(X, labels, classifier, batch_size=BATCH)
        labels[batch] = y[batch]
    classifier.fit(X, labels)


def pools(args):
    def measure(seed):
        for n_rows in (10_000, 1_000_000):
            X, y, test, truth = matrix(n_rows, seed)
            fits = {}
            for learner in (KernelAKALLS, RobustMargin):
                model = learner(LABELS, batch_size=BATCH, random_state=seed)
                fits[learner.__name__] = model, model.fit
                if not seed:
                    yield f"{n_rows:,} rows, {learner.__name__}: MB", peak_megabytes(model.fit, X, y)
            forest = {"forest": RandomForestClassifier(random_state=seed)} if n_rows < 10**5 else {}
            for name, estimator in ({"logistic": logistic()} | forest).items():
                model = SklearnClassifier(estimator, classes=[0, 1])
                fits[f"scikit-activeml, {name}"] = model, partial(margin_sampling, model)
            for name, (model, fit) in fits.items():
                yield f"{n_rows:,} rows, {name}: seconds", seconds(fit, X, y)
                yield f"{n_rows:,} rows, {name}: error %", 100 * np.mean(model.predict(test) != truth)

    report(args, measure)


def predict(args):
    def measure(seed):
        X, y, *_ = matrix(n_rows := 200_000, seed)
        model = KernelAKALLS(LABELS, random_state=seed).fit(X, y)
        for fitted in (model, SVC().fit(X[model.queried_], y[model.queried_])):
            yield (
                f"{type(fitted).__name__}: seconds a million rows",
                seconds(fitted.predict, X) * 1e6 / n_rows,
            )

    report(args, measure)


def questions(args):
    def measure(seed):
        X, y, *_ = matrix(100_000, seed)
        known = dict(enumerate(y[:2000]))
        session = Session(KernelAKALLS(random_state=seed), X, oracle=y.__getitem__, known=known)
        waits = [seconds(lambda: session.ledger.buy(session.propose(1))) for _ in range(50)]
        yield "The first after importing 2,000 labels: seconds", waits[0]
        yield "Each further one: median seconds", np.median(waits[1:])
        yield "The longest of those", max(waits[1:])

    report(args, measure)


def classes(args):
    def measure(seed):
        X, y = make_blobs(200_000, 32, centers=1000, cluster_std=4, random_state=seed)
        for learner in (KernelAKALLS, RobustMargin):
            model = learner(3000, random_state=seed)
            yield (
                f"3,000 labels of 1,000 classes, {learner.__name__}",
                seconds(model.fit, X[:50_000], y[:50_000]),
            )
        if not seed:
            yield "RobustMargin predicts 200,000 rows: MB", peak_megabytes(model.predict, X)

    report(args, measure)


def large(args):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(irrelevant_columns(1_000_000, rng))
    classed = (frame["normal"] + (frame["few levels"] == "A") > 0.8).to_numpy()
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "pool.npy"), rng.standard_normal((10_000_000, 10), np.float32))
        mapped = np.load(path, mmap_mode="r")
        inside = np.hypot(mapped[:, 0], mapped[:, 1]) < 1

        def measure(seed):
            model = KernelAKALLS(LABELS, random_state=seed)
            yield (
                "1,000,000 mixed rows with a short text",
                seconds(model.fit, frame, oracle=classed.__getitem__),
            )
            yield "10,000,000 rows in a memory map", seconds(model.fit, mapped, oracle=inside.__getitem__)

        report(args, measure)


def streams(args):
    def measure(seed):
        X, y = HalfSpace(1.5, 10, "gaussian").sample(1_000_000, seed)
        yield "Chunks of 10,000: million rows a second", 1 / seconds(in_chunks, X, y, 10_000, seed)
        X, y = X[:2000], y[:2000]
        yield "Single rows: thousands a second", 2 / seconds(in_chunks, X, y, 1, seed)
        yield "The same, VariableUncertainty", 2 / seconds(variable_uncertainty, X, y)

    report(args, measure)


def in_chunks(X, y, size, seed):
    model = RobustMargin(1000, random_state=seed)
    for at in range(0, len(X), size):
        model.partial_fit(X[at : at + size], oracle=y[at:].__getitem__)


def variable_uncertainty(X, y):
    strategy, asked = VariableUncertainty(budget=0.1, random_state=0), list(range(10))
    classifier = SklearnClassifier(logistic(), classes=[0, 1]).fit(X[asked], y[asked])
    for at in range(10, len(X)):
        chosen = strategy.query(X[at : at + 1], clf=classifier)
        strategy.update(X[at : at + 1], chosen)
        if len(chosen):
            asked.append(at)
            classifier.fit(X[asked], y[asked])


def published(args):
    literal = runpy.run_path(Path(__file__).parents[2] / "tests/knn/akalls_transcription.py")["akalls"]

    def measure(seed):
        X, y = SmoothBall(d=2).sample(300_000, seed)
        yield (
            "AKALLS.published, 30,000 labels",
            seconds(AKALLS.published(30_000, random_state=seed).fit, X, y),
        )
        yield "Its literal transcription", seconds(literal, X, y.tolist(), 30_000, seed)

    report(args, measure)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        run(__doc__, pools, predict, questions, classes, large, streams, published)
