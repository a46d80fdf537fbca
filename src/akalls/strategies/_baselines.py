"""The two baselines of every comparison."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from akalls.strategies._strategy import PoolState, Strategy

_SCORES = ("predict_proba", "decision_function")


class Passive(Strategy):
    """Random labels: the baseline that active learning has to beat.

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
        Questions per call of the oracle. By default all are asked at once.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> model = Passive(LogisticRegression(), budget=40, random_state=0).fit(X, y)
    >>> model.n_labels_, model.score(X, y) > 0.9
    (40, True)
    """

    def choose(self, state: PoolState, n: int) -> np.ndarray:
        return state.candidates[:n]

    def next_batch_size(self, n_answers: int) -> int:
        return int(self.batch_size or max(1, self.budget, n_answers))  # no refit can change the questions


class MarginSampling(Strategy):
    """Asks about the rows for which the estimator's top two classes are closest.

    The method is from Scheffer, Decomain and Wrobel (2001). The first ten questions are random.

    Parameters
    ----------
    estimator : scikit-learn classifier or Pipeline
        It is cloned, and fitted on the features and the labels as they were given.
        It needs `predict_proba` or `decision_function`.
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

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> model = MarginSampling(LogisticRegression(), budget=40, random_state=0).fit(X, y)
    >>> model.n_labels_, model.score(X, y) > 0.9
    (40, True)
    """

    def check_parameters(self) -> None:
        super().check_parameters()
        # The class is asked, since an ensemble may show these methods only once it is fitted.
        kind = type(self.estimator[-1] if isinstance(self.estimator, Pipeline) else self.estimator)
        if not any(hasattr(owner, name) for owner in (kind, self.estimator) for name in _SCORES):
            raise TypeError(f"MarginSampling needs {' or '.join(_SCORES)}, and {kind.__name__} has neither.")

    def priority(self, model: Any, X: Any) -> np.ndarray:
        scores = model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)
        if scores.ndim == 1:
            return -np.abs(scores)
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        return second - first
