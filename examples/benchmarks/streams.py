"""Streams in file order, shuffled, and changing as they go, with twice --seeds runs each.

A cell gives the mean with its 95% bootstrap interval, and then the median.
"""

from functools import partial

import numpy as np
from common import header, interval, load, logistic, row, run
from sklearn.preprocessing import StandardScaler

from akalls import AdaptiveMargin, MarginBased, RobustMargin
from akalls.experiments import Comparison

SORTED_SETS = ["skin", "magic", "spambase", "dry_bean"]  # their files are sorted by class
CHUNK, SCORED_ROWS = 10_000, 20_000
BUDGETS, SHOWN = [25, 50, 100, 200, 400], 100


def stream_error(model, X, y, scored):
    for start in range(0, len(y), CHUNK):
        model.partial_fit(X[start : start + CHUNK], oracle=y[start:].__getitem__)
    return 1 - model.score(*scored)


def summary(errors):
    """In percent: the mean with its interval, and the median."""
    return f"{interval(100 * errors, form='{:.1f}')}, {100 * np.median(errors):.1f}"


def shuffled(y, seed):
    return np.random.default_rng([seed, 1]).permutation(len(y))


def errors(learner, X, y, scored, budgets, orders):
    """A row for each order of the stream, whose number is the seed, and a column for each budget."""
    streams = ((X[order], y[order], (X[scored], y[scored])) for order in orders)
    return np.array(
        [[stream_error(learner(b, random_state=seed), *s) for b in budgets] for seed, s in enumerate(streams)]
    )


def real(args):
    """The budget is charged in full, spent or not."""
    header(f"Error % at {SHOWN} labels", "File order", "Shuffled", "Random labels", "Saving, shuffled")
    for name in SORTED_SETS:
        X, y = load(args.folder / f"{name}.npz")
        scored = np.random.default_rng(0).permutation(len(y))[:SCORED_ROWS]
        orders, Z = [shuffled(y, seed) for seed in range(2 * args.seeds)], StandardScaler().fit_transform(X)
        fits = ([logistic().fit(Z[order[:b]], y[order[:b]]) for b in BUDGETS] for order in orders)
        random = np.array([[1 - fit.score(Z[scored], y[scored]) for fit in each] for each in fits])
        for learner in [RobustMargin, AdaptiveMargin] if y.max() == 1 else [RobustMargin]:
            in_order = errors(learner, X, y, scored, [SHOWN], [slice(None)] * len(orders))[:, 0]
            ours, at = errors(learner, X, y, scored, BUDGETS, orders), BUDGETS.index(SHOWN)
            saving = Comparison(np.array(BUDGETS), {"ours": ours, "random": random}, {}).labels_saved
            cells = map(summary, (in_order, ours[:, at], random[:, at]))
            row(f"{name}, `{learner.__name__}`", *cells, saving("ours", against="random"))


def turning(angle, d, flipped, rng, time):
    X = rng.normal(size=(len(time), d))
    y = X[:, 0] * np.cos(angle(time)) + X[:, 1] * np.sin(angle(time)) > 0
    return X, y ^ (rng.random(len(time)) < flipped), y


def late_class(rng, time):
    X = rng.normal(size=(len(time), 3))
    y = np.where((time > 1 / 2) & (rng.random(len(time)) < 0.2), 2, X[:, 0] > 0)
    X[y == 2, 1] += 6
    return X, y, y


def sudden(time):
    return np.pi / 2 * (time > 1 / 3)


CHANGES = {
    "A quarter turn after a third, d = 3": partial(turning, sudden, 3, 0),
    "The same, d = 10": partial(turning, sudden, 10, 0),
    "The same, d = 3, 5% wrong labels": partial(turning, sudden, 3, 0.05),
    "A quarter turn over the whole stream, d = 3": partial(turning, lambda time: np.pi / 2 * time, 3, 0),
    "A third class, 20% of the second half": late_class,
}


def change(args):
    runs = [(RobustMargin, 200), (RobustMargin, 400), (AdaptiveMargin, 400), (MarginBased, 400)]
    header("Error % on the last 2,000 of 60,000 rows", *(f"`{kind.__name__}`, {b}" for kind, b in runs))
    time = np.linspace(0, 1, 60_000)
    for name, make in CHANGES.items():
        streams = [make(np.random.default_rng([seed, 2]), time) for seed in range(2 * args.seeds)]
        cells = []
        for learner, budget in runs:
            if make is late_class and learner is not RobustMargin:
                cells.append("two classes only")
                continue
            last_errors = [
                stream_error(learner(budget, random_state=seed), X, y, (X[-2000:], truth[-2000:]))
                for seed, (X, y, truth) in enumerate(streams)
            ]
            cells.append(summary(np.array(last_errors)))
        row(name, *cells)


if __name__ == "__main__":
    run(__doc__, real, change)
