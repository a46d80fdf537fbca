"""The pools that learners are scored on. A kind of data is {name: function from a seed to a Task}."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from common import data_sets, load, matrix_task, pool_and_test, real_task, scored_on
from joblib import Memory
from minilm import VECTORS, embed
from scipy.special import ndtri
from sklearn import datasets
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from akalls.experiments import Task
from akalls.problems import Example52, HalfSpace, Problem, SmoothBall

BUDGETS = (25, 50, 100, 200, 400, 800)
BUNDLED = ("breast_cancer", "digits", "iris", "wine")
RARE_SETS = ("dry_bean", "htru2", "letter", "magic", "phishing", "satimage", "spambase", "wilt")
TURN = np.array([[0.8, -0.6], [0.6, 0.8]])  # so that no boundary runs along an axis


def numbers(folder):
    return {path.stem: partial(real_task, path) for path in data_sets(folder)}


def two_classes(folder):
    return {path.stem: partial(real_task, path) for path in data_sets(folder) if load(path)[1].max() == 1}


def bundled(names=BUNDLED):
    return {name: partial(matrix_task, *getattr(datasets, f"load_{name}")(return_X_y=True)) for name in names}


def rare_classes(folder):
    return {path.stem: partial(rare_task, path) for path in data_sets(folder) if path.stem in RARE_SETS}


def rare_task(path, seed):
    """The smallest class against the others, thinned to 3% of the pool. The error is the balanced one."""
    X, y = load(path)
    y = (y == np.bincount(y).argmin()).astype(int)
    rng = np.random.default_rng([seed, 7])
    test, rest = np.split(rng.permutation(len(y)), [min(4000, len(y) // 3)])
    others = rest[y[rest] == 0][:4850]
    pool = rng.permutation(np.r_[others, rest[y[rest] == 1][: len(others) * 3 // 97]])
    X = StandardScaler().fit(X[pool]).transform(X)
    return Task(X[pool], y[pool], lambda model: 1 - balanced_accuracy_score(y[test], model.predict(X[test])))


def files(folder):
    if not (paths := sorted(folder.glob("*.csv*"))):
        raise SystemExit(f"{folder} holds no .csv file. Run fetch.py first.")
    return {path.name.split(".")[0]: pd.read_csv(path) for path in paths}


def frames(folder):
    return {name: partial(frame_task, table) for name, table in files(folder).items()}


def frame_task(table, seed):
    """A frame as it was read, whose column `label` is the target. A lone `text` becomes a column."""
    X, y = table.drop(columns="label"), np.unique(table["label"].to_numpy(str), return_inverse=True)[1]
    X = X["text"] if list(X) == ["text"] else X
    pool, test = pool_and_test(len(y), seed)
    return Task(X.iloc[pool].reset_index(drop=True), y[pool], scored_on(X.iloc[test], y[test]))


def embedded_texts(folder, cache):
    def task(table, seed):
        VECTORS.update(Memory(cache, verbose=0).cache(embed)(table["text"].tolist()))
        return frame_task(table, seed)

    return {name: partial(task, table) for name, table in files(folder).items()}


@dataclass
class Plane(Problem):
    """Two features of unit variance, with the chance of class 1 as a function of both."""

    chance: Callable
    uniform: bool = True
    d = 2

    def eta(self, X):
        return self.chance(*(X @ TURN.T).T)

    def from_unit_cube(self, U):
        return (np.sqrt(12) * (U - 0.5) if self.uniform else ndtri(U)) @ TURN


NOISY = {
    "example_5_2": Example52(),
    "ball": SmoothBall(1, 1, 3, "gaussian"),
    "checkerboard": Plane(lambda u, v: (1 + np.sin(np.pi * u / 3**0.5) * np.sin(np.pi * v / 3**0.5)) / 2),
    "disc": Plane(lambda u, v: np.where(np.hypot(u, v) < 1.35, 0.85, 0.15)),
    "wave": Plane(lambda u, v: np.clip(0.5 + 0.8 * (v - np.sin(2 * u)), 0, 1), uniform=False),
}


def problem_task(problem, n_rows, seed, n_points=2**13):
    """The error is the excess risk: what is left after the noise that no classifier avoids."""
    return Task(*problem.sample(n_rows, [seed, 7]), partial(problem.excess_risk, n_points=n_points))


def noisy_problems():
    return {name: partial(problem_task, problem, 10_000) for name, problem in NOISY.items()}


def half_spaces():
    problems = {f"κ = {kappa}": HalfSpace(kappa, 10, "gaussian") for kappa in (1.5, 2, 3)}
    problems["20% wrong"] = HalfSpace(1, 10, "gaussian", 0.3)
    problems["no noise"] = HalfSpace(1, 30, "gaussian", 0.5)
    return {
        name: partial(problem_task, problem, 20_000, n_points=2**15) for name, problem in problems.items()
    }
