"""The fitted model for new rows, which have no guesses."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from akalls._guesses.correction import in_logits
from akalls._guesses.features import Features
from akalls._guesses.rounds import ROWS_PER_BLOCK, History, Round
from akalls._guesses.settings import Asking, Similarity, Stacking
from akalls._guesses.stacking import log_chances, stack
from akalls._guesses.student import Regression, Student
from akalls._numerics.threads import in_blocks, one_blas_thread
from akalls._tables.table import Table, TableReader


class Reader:
    """Checked rows as a table, or as a matrix if they are wide or sparse. The pool comes first."""

    def __init__(self) -> None:
        self._reader, self._owner = TableReader(None, None), BaseEstimator()

    def __call__(self, X: Any) -> Any:
        rows = X if isinstance(X, Table) else self._reader.read(self._owner, X)
        if isinstance(rows, np.ndarray) and (width := rows.shape[1]) <= Similarity.most_weighed:
            return Table(rows, list(range(width)), ["number"] * width, {}, {})
        return rows


class Blend(NamedTuple):
    """A regression of the pool's corrected guesses, to which the learner's own opinion is added."""

    labels: list[Any]  # the answered classes, by code, and then those that are only guessed
    shares: np.ndarray  # of the pool
    read: Reader
    features: Features
    regression: Regression
    learner_weight: float
    n_labels: int

    @classmethod
    def of(cls, now: Round, history: History, student: Student, read: Reader) -> "Blend":
        pool_weights, forecasts = Stacking.sharpening * history.stack(now.answers).weights, []
        for by, rows, forecast in history.trials(now.answers)[-Asking.taught_rounds :]:
            taught = student.foresee(by.corrected(pool_weights), rows)
            opinions = np.stack([forecast.opinions[..., 0], in_logits(taught)], axis=-1)
            forecasts.append(forecast._replace(opinions=opinions))
        learner_weight, student_weight = stack(
            forecasts, Stacking.new_weights, Stacking.prior_log_odds
        ).weights
        corrected = now.corrected(pool_weights)
        shares = np.average(corrected, axis=0, weights=student.weights)
        regression, n_labels = student.learn(student_weight * corrected), len(now.labelled.rows)
        return cls(now.classes.labels, shares, read, student.features, regression, learner_weight, n_labels)

    def probabilities(self, X: Any, chances: np.ndarray) -> np.ndarray:
        """For each of `labels`, from checked rows and the learner's own probabilities for them."""
        rows = self.read(X)

        def blended(block: slice) -> np.ndarray:
            scores = in_logits(self.regression(self.features(rows[block]))).astype(float)
            own = log_chances(chances[block], len(self.labels), self.n_labels)
            return softmax(scores + self.learner_weight * own, axis=1)

        with one_blas_thread():
            return in_blocks(blended, len(chances), ROWS_PER_BLOCK)
