"""`partial_fit`: the chunks of a stream, and the record of their answers."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import joblib
import numpy as np

from akalls._inputs.features import check_features
from akalls._inputs.parameters import draw_seed
from akalls._labelling.classes import Vocabulary
from akalls._labelling.ledger import Ledger
from akalls.base._classifier import BUDGET_SPENT, ORACLE_QUIT, open_ledger, require_labels
from akalls.margin._linear import NO_LABEL, LinearClassifier, PoolFit
from akalls.margin._stream.feed import Stream
from akalls.oracles import Oracle, StopLabelling

STREAM_ENDED = "stream_ended"


class StreamClassifier(LinearClassifier):
    """A linear classifier that can go on learning from a stream."""

    __metadata_request__partial_fit: ClassVar = {"oracle": True, "ids": True}

    _cut_short: str | None = None  # the digest of the last chunk, if the oracle failed or quit in it

    @abstractmethod
    def _open_stream(self, n_features: int, seed: int) -> Stream:
        """A stream that has had no row yet."""

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: Iterable[Any] | None = None,
        *,
        oracle: Oracle | None = None,
        ids: Iterable[Any] | None = None,
    ) -> Self:
        """Pass the next rows of a stream, asking about some near the boundary and a few that test it.

        `budget` covers all calls, and an earlier `fit`, whose labels are kept. `stop_reason_` is
        "stream_ended" while budget remains. If the oracle fails, the answers that it gave are kept, and
        the same chunk can be sent again.

        Part of the budget is kept for a class that comes late or a boundary that moves, so a stream
        that never changes leaves some unspent. `.published(...)` keeps none, and tests nothing.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            The next chunk. A single row will do.
        y : array of shape (n_rows,), optional
            An answer key for a simulation, revealed only within the budget.
        classes : list, optional
            The allowed labels, in place of the learner's own. They cannot change after the first call.
        oracle : callable, optional
            Gets positions in this chunk, or `ids`, and gives their labels. Pass this or `y`.
        ids : array of shape (n_rows,), optional
            The rows' names. Without them, `queried_` and `answers_` hold positions in the whole stream.
        """
        self.check_parameters()
        fresh = not self.__sklearn_is_fitted__()
        chunk = self._check_chunk(X, fresh)
        vocabulary = self._stream_vocabulary(classes, fresh)
        require_labels(self, y, oracle)
        ledger = open_ledger(self, X, y, oracle, ids, None, vocabulary)
        if fresh:
            self._state, self._vocabulary, self._position, self._cut_short = NO_LABEL, vocabulary, 0, None
            self.n_labels_, self.answers_, self.queried_ = 0, {}, ledger.ids.of(np.empty(0, dtype=np.intp))
        if isinstance(self._state, PoolFit):
            stream = self._open_stream(chunk.shape[1], draw_seed(self.random_state))
            if len(self._state.codes):
                stream.follow(self._state.answered, self._state.codes)
            self._state = stream
        ledger.budget = int(self.budget) - self.n_labels_
        if self._cut_short and self._cut_short == joblib.hash(chunk):
            self._position -= chunk.shape[0]  # a chunk that is sent again keeps its place

        def is_new(row: int) -> bool:
            return (self._position + row if ids is None else ledger.ids.name(row)) not in self.answers_

        reason = None
        try:
            self._state.feed(chunk, ledger, is_new)
            reason = STREAM_ENDED if ledger.remaining > 0 else BUDGET_SPENT
        except StopLabelling:
            reason = ORACLE_QUIT
        except BaseException as error:
            vars(error)["answers"] = ledger.labels()
            error.add_note(
                "No label is lost: the learner keeps every answer, and the chunk can be sent again."
            )
            raise
        finally:
            self._cut_short = joblib.hash(chunk) if reason in (None, ORACLE_QUIT) else None
            self._record_chunk(ledger, reason or STREAM_ENDED)
        return self

    def _check_chunk(self, X: Any, fresh: bool) -> Any:
        return check_features(self, X, reset=fresh)

    def _stream_vocabulary(self, classes: Iterable[Any] | None, fresh: bool) -> Vocabulary:
        if fresh:
            return Vocabulary(self.classes if classes is None else classes)
        declared = self._vocabulary.declared
        if classes is not None and declared and set(classes) != set(declared):
            raise ValueError(f"classes={classes!r} is not the same as on the first call, {declared!r}.")
        return self._vocabulary

    def _record_chunk(self, ledger: Ledger, reason: str) -> None:
        if ledger.spent or not self.n_labels_:
            rows, codes = ledger.answers()
            names = rows + self._position if ledger.ids.values is None else ledger.ids.of(rows)
            self.answers_.update(zip(names.tolist(), map(ledger.vocabulary.decode, codes), strict=True))
            self.queried_, self.n_labels_ = np.concatenate([self.queried_, names]), self.n_labels_ + len(rows)
            self.classes_, self._columns = ledger.vocabulary.classes(), ledger.vocabulary.columns()
        self._position, self.stop_reason_ = self._position + ledger.ids.n_rows, reason

    def close_ledger(self, ledger: Ledger, reason: str) -> None:
        super().close_ledger(ledger, reason)
        self._vocabulary, self._position, self._cut_short = ledger.vocabulary, ledger.ids.n_rows, None
        if not len(self._columns):
            self._state = NO_LABEL
