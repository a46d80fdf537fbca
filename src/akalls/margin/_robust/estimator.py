"""RobustMargin as a scikit-learn classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from akalls._labelling.answers import Answers
from akalls._labelling.classes import Vocabulary
from akalls._labelling.ledger import Ledger
from akalls._numerics.rows import Matrix, column_moments
from akalls._numerics.threads import in_blocks
from akalls._search.search import Search
from akalls._tables.table import Table, TableReader
from akalls.base._tables import TableClassifier
from akalls.base._weights import WeightedClassifier
from akalls.margin._band import Hyperplanes, rows_scored_at_once
from akalls.margin._linear import PoolFit
from akalls.margin._robust.encoding import LinearEncoding
from akalls.margin._robust.featureless import with_featureless_scores
from akalls.margin._robust.pool_band import Band, PoolBand
from akalls.margin._robust.stream_band import StreamBand
from akalls.margin._stream.classifier import StreamClassifier
from akalls.margin._stream.guard import GuardedStream

_ROWS_PER_BLOCK = 8192  # of a table, encoded at once
_TINY = 1e-150  # in place of zero, which has no logarithm


@dataclass(eq=False, repr=False, kw_only=True)
class RobustMargin(WeightedClassifier, StreamClassifier, TableClassifier):
    """A linear active learner for noisy labels: the one for streams and for coefficients.

    It asks about the rows in a band around its boundary. The band narrows as the boundary grows surer,
    and widens again if the labels call for it, so nobody has to say how noisy they are. Its figures are
    measured, not guaranteed.

    Parameters
    ----------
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
    class_weight : "balanced" or dict, optional
        What an error on each class costs, as {label: weight}. "balanced" weights each class by the inverse
        of its estimated share of the pool or stream. It steers the questions, `predict`,
        `decision_function` and `intercept_`, but not `predict_proba`.
    column_kinds : dict, optional
        Column name -> how to read it, as in `KernelAKALLS`, where the guess from its values is wrong.
        A stream takes only numbers without gaps, unless it follows a `fit`.
    text_encoder : scikit-learn transformer of strings, optional
        Used on text columns beside the built-in encoding of their words.

    Notes
    -----
    `coef_` and `intercept_` give logits, shaped as in `LogisticRegression`. They do not apply to a sparse
    row without any feature, which gets the classes' shares of the pool.

    Examples
    --------
    >>> from akalls.problems import HalfSpace
    >>> problem = HalfSpace(kappa=1.5, d=5)
    >>> model = RobustMargin(budget=300, random_state=0)
    >>> for seed in range(10):
    ...     X, y = problem.sample(5000, random_state=seed)
    ...     _ = model.partial_fit(X, oracle=lambda ids: y[ids])
    >>> 250 < model.n_labels_ < 300, problem.excess_risk(model) < 0.01  # the rest is kept for later
    (True, True)
    """

    @property
    def coef_names_(self) -> list[str]:
        """What each coefficient is for: a column, or one of its levels, gaps, cycles or hashed words."""
        check_is_fitted(self)
        if self._encoding is not None:
            return self._encoding.names()
        names, gaps = list(map(str, self.columns_)), self._reader.gaps
        return names + [f"{names[column]}: gap" for column in ([] if gaps is None else gaps.flagged)]

    @property
    def epochs_(self) -> list[Band]:
        """The state of the band each time that it was placed again."""
        check_is_fitted(self)
        return list(self._state.history)

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores that `predict` goes by: shape (n_rows,) for two classes, positive for `classes_[1]`.

        They are `X @ coef_.T + intercept_`, unless the fit had guesses.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            Rows in the same form as the pool.
        """
        if (blend := self._blend) is None:
            return super().decision_function(X)
        weights = np.full(len(self.classes_), _TINY)
        weights[np.searchsorted(self.classes_, blend.labels)] = self.class_weights().by_code(
            blend.labels, blend.shares
        )
        scores = np.log(self.predict_proba(X) * weights + _TINY)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def code_probabilities(self, X: Matrix) -> np.ndarray:
        planes = self._state.model()
        assert planes.link is not None
        probabilities = planes.link.probabilities
        return self._in_blocks(lambda rows: probabilities(planes.scores(rows)), X)

    def predict_codes(self, X: Any) -> np.ndarray:
        return self._in_blocks(self._planes().predict, X)

    def check_rows(self, X: Any, *, reset: bool) -> Any:
        if reset:
            self._encoding: LinearEncoding | None = None
        return super().check_rows(X, reset=reset)

    def make_proposer(self, pool: Matrix, seed: int) -> Search:
        declared = Vocabulary(self.classes).declared or []
        return Search(PoolBand(pool, seed, self.class_weights(), len(declared)))

    def fit_answers(self, proposer: Any, answers: Answers) -> None:
        band, belief = proposer.model, proposer.checkpoint(answers)[1]
        planes, answered = band.final_planes(belief, answers), band.matrix(answers.rows)
        planes = with_featureless_scores(planes, band.matrix(band.sample), answered, answers.codes)
        self._encoding = band.encoding
        self._state = PoolFit(planes, list(belief.history), answered, answers.codes)

    def _planes(self) -> Hyperplanes:
        planes, weights = super()._planes(), self.class_weights()
        if not weights or planes.link is None:
            return planes
        return planes.plus(planes.link.bonuses(weights, self.classes_[self._columns].tolist()))

    def _scores(self, X: Any) -> np.ndarray:
        return self._in_blocks(self._planes().scores, X)

    def _in_blocks(self, function: Callable[[Matrix], np.ndarray], X: Any) -> np.ndarray:
        """A function of checked rows as numbers, of which only a block is encoded and scored at once."""
        encoding, size = self._encoding, rows_scored_at_once(len(self._columns))
        if encoding is None:
            return in_blocks(lambda block: function(X[block]), X.shape[0], size)
        return in_blocks(lambda block: function(encoding(X[block])), X.shape[0], min(size, _ROWS_PER_BLOCK))

    def _column_weights(self) -> np.ndarray:
        """The variance that each column's features give the scores of the answered rows."""
        planes, answered = self._planes(), self._state.answered
        used = np.arange(answered.shape[1]) if planes.columns is None else planes.columns
        weights = planes.coef.var(axis=0) * column_moments(answered[:, used])[1] ** 2 if len(used) else None
        if self._encoding is None:
            return np.bincount(used, weights, answered.shape[1])
        return np.bincount(self._encoding.sources()[used], weights, self.n_features_in_)

    def _check_chunk(self, X: Any, fresh: bool) -> Matrix:
        """A stream's first rows are too few to say what its columns are, or what is typical of them."""
        if not fresh and self.uses_guesses:
            raise ValueError(
                "A stream cannot follow a fit with guesses. Fit without them, passing answers_ as known=."
            )
        if fresh or self._reader.streamed:
            chunk = super()._check_chunk(X, fresh)
            if fresh:
                self._reader, self._encoding = TableReader.of_stream(chunk), None
            return chunk
        rows = self.check_rows(X, reset=False)
        if isinstance(rows, Table) and not len(self._columns):
            raise ValueError("The fit got no label, so a stream cannot follow it on a table. Fit again.")
        return rows if self._encoding is None else self._encoding(rows)

    def _record_chunk(self, ledger: Ledger, reason: str) -> None:
        super()._record_chunk(ledger, reason)
        if ledger.spent:
            self.class_weights().warn_if_unused(ledger.vocabulary)

    def _open_stream(self, n_features: int, seed: int) -> GuardedStream:
        return GuardedStream(StreamBand(self.class_weights(), self._vocabulary, self._encoding), seed)
