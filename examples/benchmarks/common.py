"""What all the benchmarks share: options, numeric sets and table printing."""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from akalls.experiments import Task


class RootNeighbors(KNeighborsClassifier):
    """k-NN with k = labels^power, for noisy problems."""

    def __init__(self, power=0.6):
        super().__init__()
        self.power = power

    def fit(self, X, y):
        self.n_neighbors = round(len(y) ** self.power) // 2 * 2 + 1
        return super().fit(X, y)


def logistic():
    return LogisticRegression(C=10, max_iter=500)


def load(path):
    with np.load(path) as file:
        return file["X"].astype(float), np.unique(file["y"], return_inverse=True)[1]


def pool_and_test(n_rows, seed):
    """The positions of up to 5,000 rows to choose from, and of up to 2,000 others to test on."""
    order = np.random.default_rng([seed, 7]).permutation(n_rows)[:7000]
    return np.split(order, [min(2000, n_rows // 3)])[::-1]


def scored_on(X, y):
    return lambda model: np.mean(model.predict(X) != y)


def matrix_task(X, y, seed):
    """Columns are standardised for the peers' sake, and pixels jointly."""
    pool, test = pool_and_test(len(y), seed)
    pixels = X.shape[1] > 500
    X = (X - X[pool].mean(axis=0)) / X.std() if pixels else StandardScaler().fit(X[pool]).transform(X)
    return Task(X[pool], y[pool], scored_on(X[test], y[test]))


def real_task(path, seed):
    return matrix_task(*load(path), seed)


def options(description, parts, seeds=5):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("data"), help="as filled by fetch.py")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--jobs", type=int, default=1, help="processes that run the seeds")
    parser.add_argument(
        "--cache", help="a folder that keeps learning curves. Empty it if code or data change"
    )
    return parser


def run(description, *parts, seeds=5):
    """Run the parts chosen on the command line. Each takes the parsed arguments."""
    by_name = {part.__name__: part for part in parts}
    args = options(description, by_name, seeds).parse_args()
    for name in args.only:
        print(f"\n## {name}\n", flush=True)
        by_name[name](args)


def data_sets(folder):
    if not (paths := sorted(folder.glob("*.npz"))):
        raise SystemExit(f"{folder} holds no .npz data set. Run fetch.py first.")
    return paths


def timed(work, *args, **kwargs):
    start = time.perf_counter()
    return work(*args, **kwargs), time.perf_counter() - start


def geometric_mean(values, axis=None):
    return np.exp(np.mean(np.log(values), axis=axis))


def interval(values, mean=np.mean, form="{:.2f}"):
    """A mean with its 95% bootstrap interval, as text."""
    draws = np.random.default_rng(0).choice(values, (2000, len(values)))
    ends = np.quantile(mean(draws, axis=1), [0.025, 0.975])
    return f"{form} ({form} to {form})".format(mean(values), *ends)


def row(*cells):
    print(
        "|",
        " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))
