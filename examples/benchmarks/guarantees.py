"""How often audit, find and label_pool break their promise on hostile pools, and what they cost."""

from itertools import chain

import numpy as np
from common import data_sets, geometric_mean, header, interval, load, real_task, row, run
from joblib import Parallel, delayed
from scipy.stats import beta, binom, hypergeom
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from tasks import files, rare_classes

from akalls import KernelAKALLS, audit, find, label_pool
from akalls.strategies import Passive

RUNS, DELTA, ROWS, MAX_ERROR, RECALL = 300, 0.05, 600, 0.04, 0.85
# Of 600 rows, 125 are plainly positive. 25 more are just too many to get wrong, or to miss.
PLAIN, HIDDEN = 125, 25


class Stubborn(ClassifierMixin, BaseEstimator):
    """Whatever the labels say, the first column is its probability of class 1."""

    classes_ = np.array([0, 1])

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.c_[1 - X[:, 0], X[:, 0]] if len(self.classes_) > 1 else np.ones((len(X), 1))

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


def hostile_pool(name, rng):
    """X, the labels and the guesses."""
    place = rng.permutation(ROWS)
    plain, y = place < PLAIN, (place < PLAIN + HIDDEN).astype(int)
    doubts = rng.beta(0.3, 10, ROWS)
    if name == "a confidently wrong model":
        doubts[(y == 1) & ~plain] = 0
    if name == "wrong guesses":
        return rng.uniform(0.2, 0.3, (ROWS, 1)), y, plain.astype(int)
    return np.where(plain, 1 - doubts, doubts)[:, None], y, None


def misses(name, seed):
    X, y, guesses = hostile_pool(name, np.random.default_rng(seed))
    options, learner = {"delta": DELTA, "random_state": seed}, Passive(Stubborn(), batch_size=40)
    seen = X if guesses is None else guesses[:, None]  # audit and find take the guesses as their model
    predicted, missed = Stubborn().predict(seen), []
    for truth, metric in (
        (np.mean(predicted == y), {}),
        (f1_score(y, predicted), {"metric": "f1", "positive": 1}),
    ):
        # Stopping as soon as the truth seems excluded is the worst that a user who peeks can do.
        report = audit(Stubborn(), seen, y.__getitem__, target=truth, **metric, **options)
        missed.append(not report.low <= truth <= report.high)
    found = find(learner, seen, y.__getitem__, positive=1, recall=RECALL, **options)
    done = label_pool(learner, X, y.__getitem__, max_error=MAX_ERROR, guesses=guesses, **options)
    recall, error = len(found.positives) / y.sum(), np.mean(done.labels != y)
    return *missed, recall < found.recall_bound, error > done.error_bound


def each(args, work, calls):
    """The results of `work` for each tuple of arguments."""
    return np.array(Parallel(args.jobs)(delayed(work)(*call) for call in calls))


def coverage(args):
    header(f"Misses in {RUNS} runs, of {RUNS * DELTA:.0f} allowed", "Accuracy", "F1", "find", "label_pool")
    pools = ("positives that no feature shows", "a confidently wrong model", "wrong guesses")
    for at, name in enumerate(pools):
        row(name, *each(args, misses, ((name, RUNS * at + seed) for seed in range(RUNS))).sum(axis=0))


class Altered:
    """A model's predictions for a pool, with these probabilities or none."""

    def __init__(self, classes, predicted, chances=None):
        self.classes_, self.predict = classes, lambda X: predicted
        if chances is not None:
            self.predict_proba = lambda X: chances


def clopper_pearson(hits, n):
    low, high = beta.ppf(DELTA / 2, hits, n - hits + 1), beta.isf(DELTA / 2, hits + 1, n - hits)
    return np.array([np.nan_to_num(low), np.nan_to_num(high, nan=1)])


def audited_width(model, X, y, seeds, **metric):
    reports = [audit(model, X, y.__getitem__, random_state=seed, **metric) for seed in range(seeds)]
    return np.mean([report.high - report.low for report in reports])


def relative_widths(path, seeds):
    X, y, _ = real_task(path, 0)
    model = KernelAKALLS(100, random_state=0).fit(X, y)
    predicted, chances, right = model.predict(X), model.predict_proba(X), np.arange(201)
    useless = np.random.default_rng(0).permutation(chances.max(axis=1))[:, None] * np.ones_like(chances)
    textbook = binom.pmf(right, 200, np.mean(predicted == y)) @ np.ptp(clopper_pearson(right, 200), axis=0)
    models = (Altered(model.classes_, predicted, given) for given in (chances, useless, None))
    return [audited_width(altered, X, y, seeds) / textbook for altered in models]


def width(args):
    header("Width at 200 labels, over Clopper-Pearson's", "Own probabilities", "Useless ones", "None")
    widths = each(args, relative_widths, ((path, args.seeds) for path in data_sets(args.folder))).T
    row("Geometric mean", *(interval(ratios, geometric_mean) for ratios in widths))
    row("Median / worst set", *(f"{np.median(ratios):.2f} / {ratios.max():.2f}" for ratios in widths))


def rare_widths(make, class_weight, seeds):
    X, y, _ = make(0)
    model = KernelAKALLS(150, classes=[0, 1], class_weight=class_weight, random_state=0).fit(X, y)
    if not (predicted := model.predict(X)).any():
        return np.nan, np.nan
    rng = np.random.default_rng(0)
    draws = np.array([rng.choice(len(y), 600, replace=False) for _ in range(200)])
    both, claimed, either = (rows[draws].sum(axis=1) for rows in (predicted & y, predicted, predicted | y))
    jaccard = clopper_pearson(both, either)  # F1 rises with it
    uniform = {"precision": clopper_pearson(both, claimed), "f1": 2 * jaccard / (1 + jaccard)}
    fixed = Altered(model.classes_, predicted, model.predict_proba(X))
    return [
        audited_width(fixed, X, y, seeds, metric=metric, positive=1) / np.ptp(ends, axis=0).mean()
        for metric, ends in uniform.items()
    ]


def rare(args):
    """A 3% class. Precision is often exact, so its ratios have no geometric mean."""
    header("Width at 200 labels, over Clopper-Pearson's at 600", "Sets", "Precision, worst", "F1", "Median")
    for weight in (None, "balanced"):
        widths = each(
            args, rare_widths, ((make, weight, args.seeds) for make in rare_classes(args.folder).values())
        )
        precision, f1 = widths[~np.isnan(widths[:, 0])].T
        row(f"class_weight={weight}", len(f1), precision.max(), interval(f1, geometric_mean), np.median(f1))


def labelled(X, y, max_error, guesses, seed):
    done = label_pool(KernelAKALLS(), X, y.__getitem__, max_error=max_error, random_state=seed, **guesses)
    return 100 * len(done.asked) / len(y), 100 * np.mean(done.labels != y)


def report_costs(args, pools):
    header("Pool", "max_error", "Rows asked %", "Median", "Error %, worst")
    for name, (X, y, max_error, guesses) in pools.items():
        asked, errors = each(args, labelled, ((X, y, max_error, guesses, s) for s in range(args.seeds))).T
        row(name, f"{max_error:.1%}", interval(asked), np.median(asked), errors.max())


def cost(args):
    pools = {}
    for name, max_error in (("pendigits", 0.02), ("skin", 0.005)):
        X, y = load(args.folder / f"{name}.npz")
        pools[name] = scale(X), y, max_error, {}
    report_costs(args, pools)


def guessed(args):
    pools = {}
    for name, table in files(args.folder / "guessed").items():
        texts, guesses, confidence, y = (column.to_numpy() for _, column in table.items())
        pools[name] = list(texts), y, 0.05, {"guesses": guesses, "guess_confidence": confidence}
    report_costs(args, pools)


def searched(seed):
    """1% of 100,000 rows are positive, and lie apart in three of ten columns."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(100_000) < 1000
    X = rng.normal(size=(100_000, 10)) + 2.5 * np.outer(y, np.arange(10) < 3)
    found = find(KernelAKALLS(), X, y.__getitem__, positive=True, recall=0.9, random_state=seed)
    return len(found.asked) / 1000, len(found.positives) / 10


def search(args):
    asked, recalls = each(args, searched, zip(range(args.seeds))).T
    header("Rows asked % to certify a recall of 90%", "Median", "Most", "Recall %, worst")
    row(interval(asked), np.median(asked), asked.max(), recalls.min())


def with_find(texts, y, first, seed):
    known = dict(zip(first, y[first], strict=True))
    return [
        *first,
        *find(KernelAKALLS(), texts, y.__getitem__, positive=1, known=known, random_state=seed).asked,
    ]


def with_usual_rule(texts, y, first, seed):
    """The settings of ASReview 3's default model, and the rule of Callaghan and Müller-Hansen (2020)."""
    X = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, max_df=0.95).fit_transform(texts)
    order = list(first)
    while len(order) < len(y) and least_p_value(y[order], len(y)) >= DELTA:
        labels = y[order]
        weights = np.where(labels, 9.8 / labels.mean(), 1 / (1 - labels.mean()))
        svm = LinearSVC(C=0.11, random_state=seed).fit(X[order], labels, weights / weights.mean())
        ranking = np.argsort(-svm.decision_function(X))
        order += ranking[~np.isin(ranking, order)][:10].tolist()
    return order


def least_p_value(labels, n_rows):
    """Against a recall under 95%, if the rows from some point on had been drawn at random."""
    start = np.arange(len(labels))
    before = labels.cumsum() - labels
    too_many = int(labels.sum() / 0.95) + 1
    return hypergeom.cdf(labels.sum() - before, n_rows - start, too_many - before, len(labels) - start).min()


def reviewed(method, table, seed):
    """From one relevant and one irrelevant record."""
    y, rng = table["label"].to_numpy(), np.random.default_rng(seed)
    first = [int(rng.choice(np.flatnonzero(y == label))) for label in (1, 0)]
    recalls = y[method(table["text"].tolist(), y, first, seed)].cumsum() / y.sum()
    reached = np.sum(recalls < 0.95) + 1 if recalls[-1] >= 0.95 else len(y)
    return 100 * reached / len(y), 100 * len(recalls) / len(y), 100 * recalls[-1]


def reviews(args):
    """Literature reviews in FOLDER/screening, each a CSV file with the columns text and label (1 or 0)."""
    if not (args.folder / "screening").is_dir():
        print("Skipped: fetch.py does not get the reviews.")
        return
    header("Records read %", "To reach 95% recall", "Median", "To stop", "Median", "Recall %, worst")
    tables = files(args.folder / "screening").values()
    for name, method in (("find", with_find), ("ASReview's model and the usual rule", with_usual_rule)):
        runs = np.array([each(args, reviewed, ((method, t, s) for s in range(args.seeds))) for t in tables])
        reached, stopped, _ = runs.mean(axis=1).T
        cells = ((interval(shares, form="{:.1f}"), np.median(shares)) for shares in (reached, stopped))
        row(name, *chain(*cells), runs[..., 2].min())


if __name__ == "__main__":
    run(__doc__, coverage, width, rare, cost, guessed, search, reviews)
