"""The base of strategies around any scikit-learn classifier, on the loop that the library's learners use."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from akalls._labelling.ids import count_rows
from akalls._numerics.rows import take
from akalls._numerics.seeds import random_stream
from akalls.base import Answers, ProposingClassifier
from akalls.strategies._own_model import check_estimator_parameter, fresh_model, rows_as_given

RANDOM_START = 10  # labels before a model's opinion is worth following
_MOST_NEEDED = 50  # labels; an estimator that still fails has another fault than too few


@dataclass(frozen=True, eq=False)
class PoolState:
    """What a strategy sees when it chooses a batch. Rows are named by their positions in the pool.

    Attributes
    ----------
    X : array, frame, sparse matrix or texts
        The pool, as the user gave it.
    labelled, labels : ndarray of shape (n_labels,)
        The rows that have a label, in asking order, and their labels.
    pending : ndarray
        Rows that were asked about and await their answer.
    candidates : ndarray
        The rows that may be chosen, shuffled.
    rng : numpy.random.Generator
        Seeded for this batch. Draw from nothing else, so that a campaign can resume.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> class LargestFirst(Strategy):
    ...     def choose(self, state, n):
    ...         return state.candidates[np.argsort(-state.features(state.candidates)[:, 0])[:n]]
    >>> strategy = LargestFirst(LogisticRegression(), budget=2)
    >>> strategy.fit([[1.0], [4.0], [2.0], [3.0]], [0, 1, 0, 0]).queried_.tolist()
    [1, 3]
    """

    X: Any
    labelled: np.ndarray
    labels: np.ndarray
    pending: np.ndarray
    candidates: np.ndarray
    rng: np.random.Generator
    _fit: Callable[[], Any] = field(repr=False)

    @cached_property
    def model(self) -> Any:
        """The estimator, fitted on the labels so far when first used.

        It is None until they name two classes, and while fewer than 50 are too few for the estimator.
        """
        if len(set(self.labels.tolist())) < 2:
            return None
        try:
            model = self._fit()
            model.predict(self.features(self.labelled[:1]))  # k-NN misses its neighbours only here
        except ValueError as error:
            # scikit-learn's error for a bad parameter is a TypeError too.
            if isinstance(error, TypeError) or len(self.labels) >= _MOST_NEEDED:
                raise
            warnings.warn(f"The estimator cannot be used on the labels so far: {error}", stacklevel=1)
            return None
        return model

    def features(self, rows: np.ndarray) -> Any:
        """Some rows of X, in the same kind of container.

        Parameters
        ----------
        rows : array of int
            Positions in the pool.
        """
        return take(self.X, np.asarray(rows, dtype=np.intp))


@dataclass(eq=False, repr=False)
class _WithEstimator:
    """As a last base class, it makes `estimator` the first parameter."""

    estimator: Any


@dataclass(eq=False, repr=False)
class Strategy(ProposingClassifier, _WithEstimator):
    """Refits a classifier after each batch, and asks about the rows that a subclass prefers.

    Write `priority` to score rows one by one, or `choose` to pick a whole batch. An annotated class
    attribute becomes a keyword parameter.

    Parameters
    ----------
    estimator : scikit-learn classifier or Pipeline
        It is cloned, and fitted on the features and the labels as they were given.
    budget : int, default=200
        The most questions to ask, "don't know" included.
    classes : list, optional
        The allowed labels. By default, any label is a class.
    random_state : int, optional
        The same seed gives the same questions.
    verbose : bool, default=False
        Show a progress bar.
    batch_size : int, optional
        Questions per call of the oracle. By default it grows with the labels in hand.

    Attributes
    ----------
    estimator_ : classifier
        The estimator, fitted on all labels. While they name one class, it is a `DummyClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> class NearConfidence(Strategy):
    ...     confidence: float = 0.5
    ...     def priority(self, model, X):
    ...         return -abs(model.predict_proba(X).max(axis=1) - self.confidence)
    >>> X, y = load_iris(return_X_y=True)
    >>> strategy = NearConfidence(LogisticRegression(), budget=40, confidence=0.6, random_state=0)
    >>> strategy.fit(X, y).score(X, y) > 0.9
    True
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if inspect.get_annotations(cls) and "__init__" not in vars(cls):
            dataclass(cls, eq=False, repr=False, kw_only=True)

    def priority(self, model: Any, X: Any) -> np.ndarray:
        """A number for each row. The highest are asked about.

        Parameters
        ----------
        model : classifier
            The estimator, fitted on the labels so far.
        X : array, frame, sparse matrix or texts
            The rows that may be chosen, in the same form as the pool.
        """
        raise NotImplementedError

    def choose(self, state: PoolState, n: int) -> np.ndarray:
        """The next batch: distinct rows of `state.candidates`.

        By default those of highest `priority`, but random ones until there are ten labels and a model.

        Parameters
        ----------
        state : PoolState
            The pool, the labels so far and the fitted estimator.
        n : int
            How many rows to choose. That many exist.
        """
        if len(state.labels) < RANDOM_START or state.model is None:
            return state.candidates[:n]
        priority = np.asarray(self.priority(state.model, state.features(state.candidates)), dtype=float)
        if priority.shape != state.candidates.shape:
            raise ValueError(
                f"priority must give one number for each of the {len(state.candidates)} rows, "
                f"not {priority.shape}."
            )
        return state.candidates[np.argsort(-priority, kind="stable")[:n]]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row, the estimator's probability of each of `classes_`.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            Rows in the same form as the pool.
        """
        return super().predict_proba(X)

    def check_parameters(self) -> None:
        super().check_parameters()
        check_estimator_parameter(self.estimator)
        if type(self).priority is Strategy.priority and type(self).choose is Strategy.choose:
            raise TypeError(f"{type(self).__name__} must define priority(model, X) or choose(state, n).")

    def check_rows(self, X: Any, *, reset: bool) -> Any:
        return rows_as_given(self, self.estimator, X, reset=reset)

    def make_proposer(self, pool: Any, seed: int) -> "_Chooser":
        return _Chooser(self, pool, seed)

    def fit_answers(self, proposer: "_Chooser", answers: Answers) -> None:
        self.estimator_ = proposer.fitted(answers)
        self._labels_by_code = np.array(answers.classes[: answers.n_classes])

    def predict_codes(self, X: Any) -> np.ndarray:
        return _positions(np.ravel(self.estimator_.predict(X)), self._labels_by_code)

    def code_probabilities(self, X: Any) -> np.ndarray:
        if not hasattr(self.estimator_, "predict_proba"):
            return np.eye(len(self._labels_by_code))[self.predict_codes(X)]
        columns = _positions(self._labels_by_code, np.asarray(self.estimator_.classes_))
        return self.estimator_.predict_proba(X)[:, columns]

    def fit_estimator(self, pool: Any, answers: Answers, seed: int) -> Any:
        """A clone of the estimator, fitted on the labelled rows.

        Parameters
        ----------
        pool : array, frame, sparse matrix or texts
            All the rows.
        answers : Answers
            They hold at least one label.
        seed : int
            For an estimator that has no seed.
        """
        model = fresh_model(self.estimator, set(answers.labels.tolist()), seed)
        return model.fit(take(pool, answers.labelled().rows), answers.labels)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags


@dataclass
class _Chooser:
    strategy: Strategy
    pool: Any
    seed: int

    def fitted(self, answers: Answers) -> Any:
        return self.strategy.fit_estimator(self.pool, answers, self.seed)

    def propose(self, answers: Answers, pending: np.ndarray, n: int) -> np.ndarray:
        taken = np.r_[answers.rows, pending]
        shuffled = random_stream(self.seed, "scan").permutation(count_rows(self.pool))
        state = PoolState(
            X=self.pool,
            labelled=answers.labelled().rows,
            labels=answers.labels,
            pending=pending,
            candidates=shuffled[~np.isin(shuffled, taken)],
            rng=random_stream(self.seed, "batch", len(taken)),
            _fit=lambda: self.fitted(answers),
        )
        return self.strategy.choose(state, n)


def _positions(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    order = np.argsort(among)
    return order[np.searchsorted(among, values, sorter=order)]
