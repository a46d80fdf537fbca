"""Where RobustMargin has least to offer: flat noise, no straight boundary, and its probabilities."""

from functools import partial

import numpy as np
import tasks
from common import data_sets, header, interval, load, logistic, pool_and_test, row, run
from curves import curves

from akalls import RobustMargin
from akalls.base import Session
from akalls.problems import Example52, HalfSpace, SmoothBall
from akalls.strategies import Passive


def disc(share):
    """Gaussian rows, this share of which lie in a central disc of one class."""
    return tasks.Plane(lambda u, v: 1.0 * (u**2 + v**2 < -2 * np.log(1 - share)), uniform=False)


NO_LINE = {f"disc of {share:.0%}": disc(share) for share in (0.12, 0.3, 0.7, 0.88)} | {
    "crossed quadrants": tasks.Plane(lambda u, v: 1.0 * (u * v > 0), uniform=False),
    "ball": SmoothBall(1, 1, 3, "gaussian"),
    "example_5_2": Example52(),
}


def against_random(args, name, task, budgets, seeds):
    learners = {"ours": RobustMargin(), "random": Passive(logistic())}
    result = curves(args, f"margins/{name}", learners, task, budgets, seeds)
    for learner, errors in result.errors.items():
        cells = (f"{runs.mean():.3g} / {np.median(runs):.3g}" for runs in 100 * errors.T)
        row(f"{name}, {learner}", *cells, result.labels_saved("ours", "random") if learner == "ours" else "")


def flat(args):
    """Single runs differ severalfold here, so it takes ten times --seeds."""
    budgets, problem = [50, 100, 200, 400, 800, 1600], HalfSpace(3, 10, "gaussian")
    header("Excess risk %, mean / median", *budgets, "Saving")
    against_random(args, "κ = 3", partial(tasks.problem_task, problem, 20_000), budgets, 10 * args.seeds)


def no_line(args):
    budgets = [25, 50, 100, 200, 400]
    header("Excess risk %, mean / median", *budgets, "Saving")
    for name, problem in NO_LINE.items():
        against_random(args, name, partial(tasks.problem_task, problem, 5000), budgets, 2 * args.seeds)


def calibration_error(model, X, y):
    """The mean gap between confidence and accuracy, in ten bins of equal mass."""
    confidence = model.predict_proba(X).max(axis=1)
    gaps = (confidence - (model.predict(X) == y))[np.argsort(confidence)]
    return np.mean([abs(part.mean()) for part in np.array_split(gaps, 10)])


def probabilities(args):
    budgets, paths = [100, 200, 400], data_sets(args.folder)
    errors = np.empty((len(paths), args.seeds, len(budgets)))
    for at, (X, y) in enumerate(map(load, paths)):
        for seed in range(args.seeds):
            pool, test = pool_and_test(len(y), seed)
            session = Session(RobustMargin(budgets[-1], random_state=seed), X[pool], y[pool])
            models = (session.model(session.spend(until=budget)) for budget in budgets)
            errors[at, seed] = [100 * calibration_error(model, X[test], y[test]) for model in models]
    header("Labels", "Calibration error in points, over the sets", "Median", "Worst")
    for budget, by_set in zip(budgets, errors.mean(axis=1).T, strict=True):
        worst = ", ".join(f"{paths[at].stem} {by_set[at]:.1f}" for at in np.argsort(-by_set)[:3])
        row(budget, interval(by_set, form="{:.1f}"), f"{np.median(by_set):.1f}", worst)


if __name__ == "__main__":
    run(__doc__, flat, no_line, probabilities)
