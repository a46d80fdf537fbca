"""What `audit`, `find` and `label_pool` share: their questions, their budget and their memory."""

import base64
import io
import json
import zlib
from functools import cached_property
from typing import Any

import numpy as np

from akalls._inputs.parameters import check_count
from akalls._labelling.ledger import UNASKED, Ledger
from akalls._labelling.oracle import Oracle
from akalls.base._classifier import ORACLE_QUIT
from akalls.base._session import JobState, Session, SessionSource

WAITING = "waiting_for_answers"
NO_CLASS = -1  # in place of a class code: one that the answers do not name, or no longer
_PART = "certificate"  # all is saved in one piece, so that a crash cannot leave half of it
_WITNESSES = 9  # rows saved with each class, whose labels tell its name after a renaming


def open_session(
    job: str, learner: Any, X: Any, oracle: Oracle | None, random_state: Any, **given: Any
) -> Session:
    """A campaign's session for the job of this name, or a new one with the `given` keywords."""
    if isinstance(learner, SessionSource):
        if refused := [name for name, value in given.items() if value is not None]:
            raise ValueError(
                f"A campaign has its own ids, classes, labels and guesses, so leave out {refused[0]}=. "
                "Give it known labels with tell()."
            )
        if callable(X):
            raise TypeError("With a campaign, pass the oracle by name: oracle=ask.")
        return learner.session(job, oracle, X, random_state)
    if oracle is None or X is None:
        name = job.split()[0]
        raise TypeError(
            f"Call {name}(learner, X, oracle), {name}(campaign, oracle=oracle) or {name}(campaign)."
        )
    return Session(learner, X, oracle=oracle, random_state=random_state, **given)


class Job:
    """Buys answers within a budget. In a campaign, both span all the calls that the job takes.

    What it saves is tied to ids and labels, so rows may move and classes be renamed between calls.
    """

    def __init__(self, ledger: Ledger, budget: int | None, state: JobState | None = None) -> None:
        self.ledger, self.n_rows, self._state = ledger, ledger.ids.n_rows, state
        self.budget = self.n_rows if budget is None else check_count("budget", budget, low=0)
        ledger.budget = ledger.spent + self.n_rows
        self.waits = ledger.oracle is None  # for answers through a campaign's ask and tell
        self._saved: dict[str, Any] = (state and state.load(_PART)) or {}
        requested = self._rows_now[_unpack(self._saved["requested"])].tolist() if self._saved else []
        self._requested = np.array([row for row in requested if row >= 0], dtype=np.intp)

    @property
    def interruption(self) -> str:
        """The stop reason that `StopLabelling` stands for."""
        return WAITING if self.waits else ORACLE_QUIT

    def codes(self) -> np.ndarray:
        """The ledger's code for every row."""
        return self.ledger.codes(np.arange(self.n_rows))

    def asked(self) -> np.ndarray:
        """The rows that the job has had answered, in asking order."""
        return self._requested[self.ledger.codes(self._requested) != UNASKED]

    def outstanding(self) -> np.ndarray:
        """The rows that it has chosen, and that have no answer yet."""
        return self._requested[self.ledger.codes(self._requested) == UNASKED]

    @property
    def remaining(self) -> int:
        return max(0, self.budget - len(self.asked()))

    def request(self, rows: np.ndarray) -> None:
        """Choose rows to ask about. A campaign remembers them from the next `save`."""
        new = (self.ledger.codes(rows) == UNASKED) & ~np.isin(rows, self._requested)
        self._requested = np.r_[self._requested, rows[new]]

    def start_anew(self) -> None:
        self._saved, self._requested = {}, self._requested[:0]

    def save(self, facts: dict[str, Any], columns: dict[str, np.ndarray]) -> None:
        """Store JSON values, and arrays that have an entry for each row."""
        if self._state is None:
            return
        rows, codes = self.ledger.answers().labelled()
        seen = enumerate(self.ledger.vocabulary.seen)
        classes = [[label, rows[codes == code][:_WITNESSES].tolist()] for code, label in seen]
        self._state.save(
            _PART,
            {
                "ids": self._packed_ids,
                "classes": classes,
                "requested": _pack(self._requested),
                "facts": facts,
                "columns": {name: _pack(column) for name, column in columns.items()},
            },
        )

    def fact(self, name: str, default: Any) -> Any:
        """A value that the last call saved."""
        return self._saved.get("facts", {}).get(name, default)

    def column(self, name: str, default: float) -> np.ndarray:
        """An array that the last call saved, with the default for the rows that it did not know."""
        column = np.full(self.n_rows, default)
        if self._saved:
            kept = self._rows_now >= 0
            column[self._rows_now[kept]] = _unpack(self._saved["columns"][name])[kept]
        return column

    def class_column(self, name: str) -> np.ndarray:
        """The same for class codes, as the ledger numbers the classes now."""
        codes = [self._code_now(label, rows) for label, rows in self._saved.get("classes", ())]
        return np.array([*codes, NO_CLASS])[self.column(name, NO_CLASS)]

    def renamed(self, label: Any) -> Any:
        """What a class of the last call is called now."""
        witnesses: list[int] = next((rows for saved, rows in self._saved["classes"] if saved == label), [])
        code = self._code_now(label, witnesses)
        return label if code == NO_CLASS else self.ledger.vocabulary.seen[code]

    @property
    def resumes_on_same_rows(self) -> bool:
        return bool(self._saved) and len(self._rows_now) == self.n_rows and self._rows_now.min() >= 0

    def _code_now(self, label: Any, witnesses: list[int]) -> int:
        if label in (seen := self.ledger.vocabulary.seen):
            return seen.index(label)
        rows = self._rows_now[witnesses]
        codes = self.ledger.codes(rows[rows >= 0])
        return int(np.bincount(codes[codes >= 0]).argmax()) if (codes >= 0).any() else NO_CLASS

    @cached_property
    def _names(self) -> list[str]:
        return list(map(str, self.ledger.ids.of(np.arange(self.n_rows)).tolist()))

    @cached_property
    def _packed_ids(self) -> str:
        return _compress(json.dumps(self._names).encode())

    @cached_property
    def _rows_now(self) -> np.ndarray:
        """For each row of the saved pool, its position in this one, or −1."""
        if self._saved["ids"] == self._packed_ids:
            return np.arange(self.n_rows)
        position = {name: row for row, name in enumerate(self._names)}
        names = json.loads(_decompress(self._saved["ids"]))
        return np.array([position.get(name, -1) for name in names], dtype=np.intp)


def _pack(array: np.ndarray) -> str:
    np.save(file := io.BytesIO(), array)
    return _compress(file.getvalue())


def _unpack(text: str) -> np.ndarray:
    return np.load(io.BytesIO(_decompress(text)))


def _compress(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, level=1)).decode()


def _decompress(text: str) -> bytes:
    return zlib.decompress(base64.b64decode(text))
