"""What the linear learners share: scores and coefficients."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from akalls._numerics.rows import Matrix
from akalls.base._classifier import ActiveClassifier
from akalls.margin._band import Hyperplanes
from akalls.margin._stream.feed import Stream


class PoolFit(NamedTuple):
    """The result of `fit`. The answered rows are kept so that a stream can follow."""

    planes: Hyperplanes
    history: list[Any]
    answered: Matrix
    codes: np.ndarray

    def model(self) -> Hyperplanes:
        return self.planes


NO_LABEL = PoolFit(Hyperplanes(np.empty((0, 0)), np.empty(0)), [], None, np.empty(0, dtype=np.intp))


class LinearClassifier(ActiveClassifier):
    """An active classifier with linear scores."""

    _state: PoolFit | Stream

    @property
    def coef_(self) -> np.ndarray:
        """The weights, in the user's units: one row for two classes, and else one for each."""
        planes = self._planes()
        used = self._in_class_order(planes.coef.T, 0.0).T
        if planes.columns is None:
            return used
        coef = np.zeros((len(used), self._state.answered.shape[1]))
        coef[:, planes.columns] = used
        return coef

    @property
    def intercept_(self) -> np.ndarray:
        """The constant for each row of `coef_`."""
        return self._in_class_order(self._planes().intercept[None], np.log(self._unseen_chance()))[0]

    def decision_function(self, X: Any) -> np.ndarray:
        """The linear scores: one a row for two classes, positive for `classes_[1]`, and else one a class.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            Rows in the same form as the pool.
        """
        X = self._check_queries(X)
        scores = self._in_class_order(self._scores(X), np.log(self._unseen_chance()))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_codes(self, X: Matrix) -> np.ndarray:
        return self._scores(X).argmax(axis=1)

    def _scores(self, X: Matrix) -> np.ndarray:
        return self._planes().scores(X)

    def _planes(self) -> Hyperplanes:
        check_is_fitted(self)
        if not len(self._columns):
            raise AttributeError(f"{type(self).__name__} has no coefficients, because it has no label yet.")
        return self._state.model()

    def _in_class_order(self, by_code: np.ndarray, handicap: float) -> np.ndarray:
        """A column for each of `classes_`, or one for two classes, as in scikit-learn.

        A class that no label named gets the others' mean plus the handicap, so it never leads.
        """
        table = np.repeat(by_code.mean(axis=1, keepdims=True) + handicap, len(self.classes_), axis=1)
        table[:, self._columns] = by_code
        return table[:, 1:] - table[:, :1] if len(self.classes_) == 2 else table
