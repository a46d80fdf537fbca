"""Labels saved by simulated guesses that are right on about 70% of the rows, and their cost in time."""

from typing import NamedTuple

import numpy as np
from common import geometric_mean, header, interval, options, row, timed
from joblib import Memory, Parallel, delayed
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tasks import frames, numbers

from akalls import KernelAKALLS
from akalls.base import Session
from akalls.experiments import Comparison

BUDGETS = [50, 100, 200, 400, 800]
WRONG = 0.3


def lowest(scores):
    return scores < np.quantile(scores, WRONG)


def with_next_class(wrong, codes):
    return (codes + wrong) % (codes.max() + 1)


def confused(features, codes, rng):
    """Each class is sometimes taken for the next."""
    return with_next_class(lowest(rng.random(len(codes))), codes)


def merged(features, codes, rng):
    """Some classes are mostly taken for the next, and others never."""
    weakness = rng.permutation(codes.max() + 1) / (codes.max() + 1)
    return with_next_class(lowest(weakness[codes] + 0.6 * rng.random(len(codes))), codes)


def region(features, codes, rng):
    """All guesses on one side of a plane are wrong."""
    if not isinstance(features, np.ndarray):
        features = TruncatedSVD(8, random_state=0).fit_transform(features)[:, 1:]
    return with_next_class(lowest(features @ rng.normal(size=features.shape[1])), codes)


def keywords(features, codes, rng):
    """Each of a few common words forces a class."""
    has_word, guesses, forced = (features > 0).tocsc(), codes.copy(), np.zeros(len(codes), bool)
    frequency = np.asarray(has_word.mean(axis=0)).ravel()
    for word in rng.permutation(np.flatnonzero((frequency > 0.03) & (frequency < 0.15))):
        rows = has_word[:, word].toarray().ravel() & ~forced
        guesses[rows], forced = rng.integers(codes.max() + 1), forced | rows
        if np.mean(guesses != codes) >= WRONG:
            break
    return guesses


def weak_model(features, codes, rng):
    """A linear model of just enough labels."""
    order = rng.permutation(len(codes))
    for size in np.geomspace(6, len(codes), 22).astype(int):
        if len(set(codes[rows := order[:size]])) > 1:
            guesses = (
                RidgeClassifier(class_weight="balanced").fit(features[rows], codes[rows]).predict(features)
            )
            if np.mean(guesses != codes) <= WRONG:
                break
    return guesses


def shuffled(features, codes, rng):
    return rng.permutation(codes)


KINDS = {kind.__name__: kind for kind in (confused, merged, region, keywords, weak_model, shuffled)}


def curve(task, seed, guesses=None):
    """At each budget, the error on the test rows, and that on the pool's rows that nobody was asked about."""
    session = Session(KernelAKALLS(BUDGETS[-1], random_state=seed), task.X, task.y, guesses=guesses)
    errors = []
    for budget in BUDGETS:
        learner = session.fitted_learner(session.spend(until=budget))
        rest = np.delete(np.arange(len(task.y)), learner.queried_)
        predicted = session.predictions(learner, rest).labels
        errors.append((task.error(learner), np.mean(predicted != task.y[rest])))
    return np.transpose(errors)


def trial(make, featuriser, kind, seed):
    """The two curves. Then the error of the guesses on the pool, and of a model of them on the test rows."""
    task, featuriser = make(seed), clone(featuriser)
    if kind is None:
        return *curve(task, seed), np.nan, np.nan
    guesses = KINDS[kind](featuriser.fit_transform(task.X), task.y, np.random.default_rng([seed, 1]))
    imitator = make_pipeline(featuriser, RidgeClassifier()).fit(task.X, guesses)
    return *curve(task, seed, guesses), np.mean(guesses != task.y), task.error(imitator)


class Runs(NamedTuple):
    """Errors, with a row for each seed."""

    new_rows: np.ndarray
    pool: np.ndarray
    guesses: np.ndarray
    imitator: np.ndarray

    @classmethod
    def of(cls, make, featuriser, kind, args):
        work = Memory(args.cache, verbose=0).cache(trial)
        trials = Parallel(args.jobs)(delayed(work)(make, featuriser, kind, s) for s in range(args.seeds))
        return cls(*map(np.array, zip(*trials, strict=True)))


def percent(errors):
    return " / ".join(f"{error:.1f}" for error in np.atleast_1d(100 * errors.mean(axis=0)))


def report(tasks, featuriser, kinds, args):
    print(f"Errors are in percent, at {', '.join(map(str, BUDGETS))} labels.\n")
    header("Data", "Guesses", "Wrong", "On the pool", "A model of the guesses", "On new rows", "Labels saved")
    savings = {kind: {} for kind in kinds}
    for name, make in tasks.items():
        plain = Runs.of(make, featuriser, None, args)
        row(name, "none", "", percent(plain.pool), "", percent(plain.new_rows), "")
        for kind in kinds:
            runs = Runs.of(make, featuriser, kind, args)
            errors = {"with": runs.new_rows, "without": plain.new_rows}
            saving = Comparison(np.array(BUDGETS), errors, {}).labels_saved("with", "without")
            row(name, kind, *map(percent, (runs.guesses, runs.pool, runs.imitator, runs.new_rows)), saving)
            savings[kind][name] = saving.value
    print()
    header("Guesses", "Labels saved", "Median", "Least")
    for kind, saved in savings.items():
        values, least = list(saved.values()), min(saved, key=saved.get)
        row(kind, interval(values, geometric_mean), np.median(values), f"{least} {saved[least]:.2f}")


def texts(args):
    report(frames(args.folder / "text"), TfidfVectorizer(sublinear_tf=True), args.kinds, args)


def matrices(args):
    kinds = [name for name in args.kinds if name != "keywords"]
    report(numbers(args.folder), FunctionTransformer(), kinds, args)


def seconds(args):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 20))
    y = (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int)
    header("1,000,000 rows of 20 numbers, 200 labels", "Fit, s", "Predict 100,000 rows, s")
    for name, guesses in (("No guesses", None), ("Guesses", confused(X, y, rng))):
        model, fitting = timed(KernelAKALLS(200, random_state=0).fit, X, y, guesses=guesses)
        row(name, fitting, timed(model.predict, X[:100_000])[1])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (texts, matrices, seconds)}
    parser = options(__doc__, parts)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS), help="of wrong guesses")
    args = parser.parse_args()
    for name in args.only:
        print(f"\n## {name}\n", flush=True)
        parts[name](args)
