"""Learning curves, kept on disk if wanted."""

import warnings

import numpy as np
from joblib import Memory

from akalls.experiments import Comparison, compare


def _errors(key, learner, task, budgets, seeds, n_jobs):
    with warnings.catch_warnings(action="ignore"):  # peers warn about classes with one label
        return compare({"": learner}, task, budgets, seeds=seeds, n_jobs=n_jobs).errors[""]


def curves(args, title, learners, task, budgets, seeds=None):
    """`compare`, one learner at a time. The cache knows a task by its title, and a learner by its repr."""
    errors = Memory(args.cache, verbose=0).cache(_errors, ignore=["learner", "task", "n_jobs"])
    budgets, seeds = list(budgets), seeds or args.seeds
    runs = {
        name: errors((title, "".join(repr(learner).split())), learner, task, budgets, seeds, args.jobs)
        for name, learner in learners.items()
    }
    return Comparison(np.array(budgets), runs, {})
