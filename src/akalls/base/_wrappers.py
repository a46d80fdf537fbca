"""Finding the learner inside Pipelines and other wrappers, and putting them back around it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from akalls._labelling.ids import count_rows
from akalls._numerics.seeds import seeded_clone


class LearnerWrapper(ABC):
    """An estimator that lets its `learner` ask, and makes its own model from the result."""

    learner: Any

    @abstractmethod
    def check_pool(self, X: Any) -> Any:
        """Refuse a pool or parameters that would fail after the labels are bought.

        Parameters
        ----------
        X : array, frame, sparse matrix or texts
            The pool.
        """

    @abstractmethod
    def around(self, fitted_learner: Any, X: Any, ids: Any, seed: int) -> Any:
        """Fit self from a learner that has its answers already, as a campaign does, and return self.

        Parameters
        ----------
        fitted_learner : active classifier or Pipeline
            A fitted copy of `learner`.
        X : array, frame, sparse matrix or texts
            The pool that it was fitted on.
        ids : array or None
            The rows' names, if they are not their positions.
        seed : int
            The seed of every random draw.
        """


class Unwrapped(NamedTuple):
    learner: Any  # an unfitted clone
    X: Any  # the pool as the learner gets it
    wrap: Callable[[Any], Any]  # from the fitted learner to the whole fitted estimator, which takes raw rows


def inner_learner(estimator: Any) -> Any:
    """The step of a Pipeline or a wrapper that asks, or else the estimator itself."""
    if isinstance(estimator, Pipeline):
        return inner_learner(estimator[-1])
    if isinstance(estimator, LearnerWrapper):
        return inner_learner(getattr(estimator, "learner_", estimator.learner))
    return estimator


def with_learner_parameters(estimator: Any, **parameters: Any) -> Any:
    """A clone whose inner learner has these parameters."""
    estimator = clone(estimator)
    inner_learner(estimator).set_params(**parameters)
    return estimator


def unwrap(estimator: Any, X: Any, seed: int, ids: Any = None) -> Unwrapped:
    """Fit whatever comes before the learner on the pool, without labels."""
    if isinstance(estimator, LearnerWrapper):
        clone(estimator).check_pool(X)
        learner, rows, wrap = unwrap(estimator.learner, X, seed, ids)
        return Unwrapped(learner, rows, lambda fitted: clone(estimator).around(wrap(fitted), X, ids, seed))
    if not isinstance(estimator, Pipeline):
        return Unwrapped(clone(estimator), X, lambda fitted: fitted)
    # The same pool must give the same features each time that it is opened.
    earlier, name = seeded_clone(estimator, seed)[:-1], estimator.steps[-1][0]
    learner, rows, wrap = unwrap(estimator[-1], _fit_without_labels(earlier, X), seed, ids)
    return Unwrapped(learner, rows, lambda fitted: Pipeline([*earlier.steps, (name, wrap(fitted))]))


def step_that_needs_labels(steps: Pipeline) -> str | None:
    """The name of a step, or of a part of one, that cannot be fitted on features alone."""
    parts = [
        part
        for part in steps.get_params().values()
        if isinstance(part, BaseEstimator) and hasattr(part, "fit")
    ]
    return next((type(part).__name__ for part in parts if _needs_labels(part)), None)


def _needs_labels(step: Any) -> bool:
    y = inspect.signature(step.fit).parameters.get("y")
    # Feature selectors take y=None, since some score functions need no labels, but the usual ones do.
    scored = getattr(getattr(step, "score_func", None), "__module__", "").startswith("sklearn.")
    return get_tags(step).target_tags.required or scored or (y is not None and y.default is y.empty)


def _fit_without_labels(steps: Pipeline, X: Any) -> Any:
    if not len(steps):
        return X
    if name := step_that_needs_labels(steps):
        raise ValueError(
            f"{name} needs labels, but the steps before a learner are fitted before any is bought. "
            "Remove it, or move it into the estimator of a strategy or of Distilled."
        )
    features = steps.fit_transform(X)
    if count_rows(features) != count_rows(X):
        raise ValueError(
            f"The Pipeline's earlier steps turned {count_rows(X)} rows into {count_rows(features)}. "
            'A text vectoriser, for one, needs a column, frame["text"], and not the frame.'
        )
    return features
