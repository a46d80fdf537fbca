"""Running learners over budgets and seeds."""

import operator
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import wrap_non_picklable_objects
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from akalls._inputs.parameters import check_count
from akalls._labelling.ids import count_rows
from akalls._numerics.rows import take
from akalls._numerics.seeds import random_stream
from akalls.base import ActiveClassifier, ProposingClassifier, Session
from akalls.base._wrappers import inner_learner, unwrap, with_learner_parameters
from akalls.experiments._results import Comparison
from akalls.problems import Problem

_PROBLEM_POOL = 10_000
_PROBLEM_TEST = 20_000  # rows on which a scorer judges a problem


class Task(NamedTuple):
    """What one seed of `compare` works on, for a split or an error of your own.

    Attributes
    ----------
    X : array, frame, sparse matrix or texts
        The pool.
    y : array of shape (n_rows,)
        The answer for each row. A learner sees only those that it asks for.
    error : callable
        From a fitted classifier to its error.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from akalls import KernelAKALLS
    >>> X, y = load_iris(return_X_y=True)
    >>> def even_rows(seed):
    ...     return Task(X[::2], y[::2], lambda model: 1 - model.score(X[1::2], y[1::2]))
    >>> compare({"ours": KernelAKALLS()}, even_rows, [20], seeds=1).area("ours").value < 0.1
    True
    """

    X: Any
    y: Any
    error: Callable[[Any], float]


def compare(
    learners: Mapping[str, Any],
    data: Problem | tuple[Any, Any] | Callable[[int], Task],
    budgets: Sequence[int],
    *,
    seeds: int = 5,
    pool_size: int | Callable[[int], int] | None = None,
    test_size: float = 0.3,
    scoring: str | Callable[..., float] | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Comparison:
    """Measure each learner's error at each budget. All learners get the same pools and seeds.

    Learners whose questions do not depend on their budget run once and are scored on the way.

    Parameters
    ----------
    learners : dict
        Name -> learner, alone, in `Distilled` or at the end of a Pipeline, whose earlier steps get no
        labels. Its budget and seed are set for each run.
    data : Problem, (X, y), or a function from a seed to a Task
        A problem is sampled and scored by excess risk. Arrays are split into a pool and a test set.
    budgets : sequence of int
        The numbers of labels at which to measure. Beyond the pool's size a curve stays flat.
    seeds : int, default=5
        How many, counting from 0. Each has its own pool.
    pool_size : int or function of the budget, optional
        By default 10,000 rows of a problem, or all rows outside the test set. A Task has its own.
    test_size : float or int, default=0.3
        The share or number of the rows of (X, y) that are kept for testing.
    scoring : str or callable, optional
        A scorer of scikit-learn's, such as "balanced_accuracy". The error is then 1 − score, or the loss
        itself for a negated one such as "neg_log_loss". A Task has its own.
    n_jobs : int, optional
        For joblib, so `joblib.parallel_config(backend="dask")` runs it on a cluster.
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    Comparison
        The errors and times, with the curves, rates and savings that follow from them.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from akalls import RobustMargin
    >>> from akalls.experiments import Passive
    >>> from akalls.problems import HalfSpace
    >>> learners = {"ours": RobustMargin(), "random": Passive(LogisticRegression())}
    >>> result = compare(learners, HalfSpace(kappa=1.5, d=5), [50, 100, 200, 400], seeds=8)
    >>> result.labels_saved("ours", against="random").value > 1
    True
    """
    ordered = sorted({check_count("Each budget", budget) for budget in budgets})
    if not ordered or not learners:
        raise ValueError("compare needs at least one learner and one budget.")
    for name, learner in learners.items():
        if not isinstance(inner_learner(learner), ActiveClassifier):
            raise TypeError(
                f"{name!r} is not an active learner. Wrap a classifier in Passive or MarginSampling."
            )
    groups = (
        [(pool_size(budget), [budget]) for budget in ordered]
        if callable(pool_size)
        else [(pool_size, ordered)]
    )
    if callable(data) and (scoring is not None or pool_size is not None):
        raise ValueError("A Task has its own pool and error function, so leave pool_size and scoring out.")
    scorer, seeds = None if scoring is None else get_scorer(scoring), check_count("seeds", seeds)
    jobs = [
        partial(_run, learner, partial(_task, data, size, test_size, scorer), seed, group)
        for learner in learners.values()
        for seed in range(seeds)
        for size, group in groups
    ]
    # Not every backend can pickle a lambda, or return results as they come. So the bar counts runs begun.
    runs = Parallel(n_jobs=n_jobs)(
        delayed(operator.call)(wrap_non_picklable_objects(job, keep_wrapper=False))
        for job in tqdm(jobs, unit="run", disable=not verbose)
    )
    errors, seconds = np.concatenate(runs).T.reshape(2, len(learners), seeds, len(ordered))
    if scorer is not None:
        errors = -errors if _is_negated_loss(scorer, errors) else 1 - errors
    return Comparison(
        np.array(ordered), dict(zip(learners, errors, strict=True)), dict(zip(learners, seconds, strict=True))
    )


def _is_negated_loss(scorer: Any, scores: np.ndarray) -> bool:
    """A scorer of scikit-learn's says so in its repr. A plain function shows it only by its values."""
    if (description := repr(scorer)).startswith("make_scorer("):
        return "greater_is_better=False" in description
    return bool(scores.min() < 0 and scores.max() <= 0)


def _run(learner: Any, task_of: Callable[[int], Task], seed: int, budgets: list[int]) -> np.ndarray:
    """The error, or the score, and the seconds at each budget."""
    task, learner = task_of(seed), with_learner_parameters(learner, budget=budgets[-1], random_state=seed)
    models = _one_run if isinstance(inner_learner(learner), ProposingClassifier) else _separate_runs
    return np.array([(task.error(model), seconds) for model, seconds in models(learner, task, budgets)])


def _one_run(learner: Any, task: Task, budgets: list[int]) -> Iterator[tuple[Any, float]]:
    start, asking = time.perf_counter(), 0.0
    session = Session(learner, task.X, task.y)
    for budget in budgets:
        reason = session.spend(until=budget)
        asking, start = asking + time.perf_counter() - start, time.perf_counter()
        model = session.model(reason)
        yield model, asking + time.perf_counter() - start
        start = time.perf_counter()


def _separate_runs(learner: Any, task: Task, budgets: list[int]) -> Iterator[tuple[Any, float]]:
    seed = inner_learner(learner).random_state
    for budget in budgets:
        start = time.perf_counter()
        own, X, wrap = unwrap(with_learner_parameters(learner, budget=budget), task.X, seed)
        yield wrap(own.fit(X, task.y)), time.perf_counter() - start


def _task(data: Any, size: int | None, test_size: float, scorer: Any, seed: int) -> Task:
    if callable(data):
        return data(seed)
    if isinstance(data, Problem):
        X, y = data.sample(size or _PROBLEM_POOL, random_stream(seed, "pool"))
        if scorer is None:
            return Task(X, y, data.excess_risk)
        X_test, y_test = data.sample(_PROBLEM_TEST, random_stream(seed, "test set"))
    else:
        X, X_test, y, y_test = train_test_split(*data, test_size=test_size, random_state=seed)
        if size is not None and size < count_rows(X):
            X, y = take(X, np.arange(size)), take(y, np.arange(size))
    if scorer is None:
        return Task(X, y, lambda model: float(np.mean(model.predict(X_test) != np.ravel(y_test))))
    return Task(X, y, lambda model: scorer(model, X_test, y_test))
