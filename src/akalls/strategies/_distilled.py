"""Any classifier, taught by an active learner."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from akalls._inputs.parameters import draw_seed
from akalls._labelling.ids import RowIds, count_rows
from akalls._labelling.oracle import Oracle
from akalls._numerics.rows import take
from akalls._numerics.seeds import random_stream
from akalls.base._classifier import ActiveClassifier, require_labels
from akalls.base._proposing import ProposingClassifier
from akalls.base._wrappers import LearnerWrapper, inner_learner, unwrap
from akalls.strategies._own_model import check_estimator_parameter, fresh_model, indexable, rows_as_given
from akalls.strategies._teaching import teach

_MOST_ROWS = 50_000  # more inferred labels add time, and little that the answers could support
_REPORTED = ("classes_", "queried_", "n_labels_", "answers_", "stop_reason_")


class Distilled(LearnerWrapper, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Your own model, fitted on a learner's answers and on the labels that it infers for the other rows.

    Labels that one model chose help another no more than random ones. But that model can label the whole
    pool for free, and those labels do help.

    Parameters
    ----------
    learner : active classifier, or a Pipeline that ends in one
        It is cloned and asks the questions. The budget, the classes and the seed are its own.
    estimator : scikit-learn classifier or Pipeline
        It is cloned, and fitted on up to 50,000 rows of the pool as it was given, the answered ones included.
        If it takes sample weights, it is fitted up to 15 times, in search of the most accurate fit.

    Attributes
    ----------
    estimator_ : classifier
        The fitted estimator, which needs nothing of this library. While the labels name one class, it is a
        `DummyClassifier`.
    learner_ : active classifier or Pipeline
        The fitted learner. Its `classes_`, `queried_`, `n_labels_`, `answers_` and `stop_reason_` are
        attributes here too.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from akalls import KernelAKALLS
    >>> X, y = load_wine(return_X_y=True)
    >>> model = Distilled(KernelAKALLS(budget=25, random_state=0), DecisionTreeClassifier())
    >>> model.fit(X, oracle=lambda ids: y[ids]).estimator_.score(X, y) > 0.95
    True
    """

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("oracle", "ids", "known", "guesses", "guess_confidence"), True
    )
    answers_: dict[Any, Any]
    classes_: np.ndarray

    def __init__(self, learner: Any, estimator: Any) -> None:
        self.learner, self.estimator = learner, estimator

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        oracle: Oracle | None = None,
        ids: Iterable[Any] | None = None,
        known: Any = None,
        guesses: Any = None,
        guess_confidence: Any = None,
    ) -> Self:
        """Let the learner buy its labels, and fit the estimator.

        Parameters
        ----------
        X : array, frame, sparse matrix or texts
            The pool, in a form that both the learner and the estimator take.
        y, oracle, ids, known, guesses, guess_confidence : optional
            As in the learner's `fit`. Pass `oracle`, a function from ids to labels, or an answer key `y`.
        """
        self.__dict__.pop("learner_", None)  # a refit that fails must not leave the last model in use
        own = inner_learner(self.learner)
        if not isinstance(own, ActiveClassifier):
            raise TypeError(f"learner must be an active learner, such as KernelAKALLS(), not {own!r}.")
        own.check_parameters()
        self.check_pool(X)
        require_labels(own, y, oracle, known)
        ids = list(ids) if isinstance(ids, Iterator) else ids  # they are read more than once
        if ids is None and (oracle is not None or known is not None):
            RowIds.of_pool(X, ids)  # an earlier step would hide the index from the learner
        seed = draw_seed(own.random_state)
        learner, rows, wrap = unwrap(self.learner, X, seed, ids)
        try:
            learner.fit(
                rows,
                y,
                oracle=oracle,
                ids=ids,
                known=known,
                guesses=guesses,
                guess_confidence=guess_confidence,
            )
            return self.around(wrap(learner), X, ids, seed)
        except BaseException as error:
            if hasattr(learner, "answers_"):
                self.answers_ = learner.answers_
                if vars(error).setdefault("answers", self.answers_) is self.answers_:
                    error.add_note("No label is lost: pass error.answers back as known= to go on.")
            raise

    def check_pool(self, X: Any) -> Any:
        check_estimator_parameter(self.estimator)
        return rows_as_given(self, self.estimator, X, reset=True)

    def around(self, fitted_learner: Any, X: Any, ids: Any, seed: int) -> Self:
        pool, own = self.check_pool(X), inner_learner(fitted_learner)
        for name in _REPORTED:
            setattr(self, name, getattr(own, name))
        names = RowIds(count_rows(pool), ids)
        answered = {names.row(name): label for name, label in self.answers_.items() if label is not None}
        self.__dict__.pop("estimator_", None)
        if answered:
            others = random_stream(seed, "distilling").permutation(names.n_rows)
            others = others[~np.isin(others, list(answered))][: max(0, _MOST_ROWS - len(answered))]
            rows = np.sort(np.r_[list(answered), others])
            classes = self.classes_
            beliefs = _beliefs(fitted_learner, take(indexable(X), rows), classes)
            beliefs[np.searchsorted(rows, list(answered))] = (
                np.array(list(answered.values()))[:, None] == classes
            )
            taught = np.unique(beliefs.argmax(axis=1))  # the answered classes, and any that guesses add
            classes, beliefs = classes[taught], beliefs[:, taught]
            model = fresh_model(self.estimator, set(classes.tolist()), seed)
            self.estimator_ = teach(model, take(pool, rows), classes, beliefs)
        self.learner_ = fitted_learner
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The estimator's class for each row of X.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            Rows in the same form as the pool.
        """
        X = self._check_queries(X)
        return np.ravel(self.estimator_.predict(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The estimator's probabilities for `classes_`. It learned from inferred labels, so they run high.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            Rows in the same form as the pool.
        """
        X = self._check_queries(X)
        return inner_learner(self.learner_).spread_over_classes(
            self.estimator_.predict_proba(X), np.searchsorted(self.classes_, self.estimator_.classes_)
        )

    def _check_queries(self, X: Any) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "estimator_"):
            raise ValueError("Distilled got no label, so it cannot predict. Fit it with some.")
        return rows_as_given(self, self.estimator, X, reset=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "learner_")

    def __sklearn_tags__(self) -> Tags:
        tags, parts = super().__sklearn_tags__(), (self.learner, self.estimator)
        theirs = [get_tags(part) for part in parts if isinstance(part, BaseEstimator)]
        tags.input_tags.sparse = all(part.input_tags.sparse for part in theirs)
        tags.input_tags.allow_nan = all(part.input_tags.allow_nan for part in theirs)
        tags.classifier_tags.multi_class = all(
            part.classifier_tags is None or part.classifier_tags.multi_class for part in theirs
        )
        return tags


def _beliefs(learner: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """A fitted learner's probabilities of these classes, tilted by its class weights if it has any."""
    if not hasattr(learner, "predict_proba"):
        return (learner.predict(X)[:, None] == classes).astype(float)
    chances = learner.predict_proba(X)[:, np.searchsorted(learner.classes_, classes)]
    own = inner_learner(learner)
    if not isinstance(own, ProposingClassifier) or not (weights := own.class_weights()):
        return chances
    worth = chances * weights.by_code(classes.tolist(), chances.mean(axis=0))
    return worth / worth.sum(axis=1, keepdims=True)
