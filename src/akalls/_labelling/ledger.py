"""The ledger: the one place that calls the oracle and knows ids, class values and the budget."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from akalls._labelling.answers import Answers
from akalls._labelling.classes import Vocabulary
from akalls._labelling.ids import RowIds
from akalls._labelling.oracle import Dialogue, Oracle, StopLabelling
from akalls._labelling.reading import Faults, read_replies, read_sheet

UNASKED = -2  # the code of a row that has no answer
_OFFSET = -UNASKED  # codes are stored shifted, so a huge pool's table starts as untouched zero pages


class Ledger:
    """Buys labels within a budget, asks about each row once, and keeps each answer as it comes.

    `fit` makes one and hands it to the learner. A learner names rows by their positions in the pool and
    classes by codes, which count up from 0 in order of first appearance. The code of "don't know" is −1.

    Parameters
    ----------
    ids : RowIds
        Translates between positions and the user's ids.
    vocabulary : Vocabulary
        Translates between codes and the user's labels.
    budget : int
        The most questions.
    oracle : callable, optional
        Takes ids and gives their labels.
    known : mapping, Series or table, optional
        Labels that cost nothing.

    Attributes
    ----------
    n_known : int
        How many of the answers cost nothing.
    on_answers : callable or None
        Is called with the rows whose answers were bought or changed, before the oracle's next is taken.

    Examples
    --------
    >>> from akalls import RobustMargin
    >>> from akalls.base import Session
    >>> ledger = Session(RobustMargin(budget=3), [[0.0], [1.0], [2.0]], ["ham", "ham", "spam"]).ledger
    >>> ledger.buy(np.array([2, 0, 2])).tolist()
    [0, 1, 0]
    >>> ledger.labels(), ledger.remaining
    ({2: 'spam', 0: 'ham'}, 1)
    """

    def __init__(
        self,
        ids: RowIds,
        vocabulary: Vocabulary,
        budget: int,
        oracle: Oracle | None = None,
        known: Any = None,
    ) -> None:
        _check_oracle(oracle, ids)
        self.ids, self.vocabulary, self.budget = ids, vocabulary, int(budget)
        self.oracle = oracle
        self.on_answers: Callable[[list[int]], object] | None = None
        self._table = np.zeros(ids.n_rows, dtype=np.int32)
        self._rows: list[int] = []
        if known is not None:
            faults = Faults()
            self._enter(read_sheet(ids, vocabulary, faults, known), faults)
            faults.raise_any("Mend the known labels. Nothing was asked.")
        self.n_known = len(self._rows)
        self.settle()

    @property
    def spent(self) -> int:
        """Questions asked, "don't know" included and known labels left out."""
        return len(self._rows) - self.n_known

    @property
    def remaining(self) -> int:
        """The budget less what is spent."""
        return self.budget - self.spent

    def codes(self, rows: np.ndarray) -> np.ndarray:
        """The code on record for each row, or −2 if it has no answer. Nothing is bought.

        Parameters
        ----------
        rows : ndarray
            Positions in the pool.
        """
        return self._table[rows] - _OFFSET

    def label(self, row: int) -> Any:
        """The label on record for an answered row, None for "don't know".

        Parameters
        ----------
        row : int
            A position in the pool.
        """
        return self.vocabulary.decode(int(self._table[row]) - _OFFSET)

    def answers(self) -> Answers:
        """Everything on record: known labels first, then those bought."""
        rows = np.array(self._rows, dtype=np.intp)
        return Answers(rows, self.codes(rows).astype(np.intp), tuple(self.vocabulary.seen))

    def asked(self) -> np.ndarray:
        """The ids bought, in order."""
        return self.ids.of(np.array(self._rows[self.n_known :], dtype=np.intp))

    def labels(self) -> dict[Any, Any]:
        """Everything on record as id -> label, ready to pass back as `known=`."""
        rows, codes = self.answers()
        return dict(zip(self.ids.of(rows).tolist(), map(self.vocabulary.decode, codes.tolist()), strict=True))

    def record(self, row: int, label: Any) -> int:
        """Enter one answer, without asking the oracle, and return its code.

        Parameters
        ----------
        row : int
            A position in the pool.
        label : a class, or None
            The answer.
        """
        code = self.vocabulary.encode(label)
        if not self._table[row]:
            self._table[row] = code + _OFFSET
            self._rows.append(row)
        elif self._table[row] != code + _OFFSET:
            raise ValueError(f"It has two different labels, {self.label(row)!r} and {label!r}.")
        return code

    def restore(self, answers: Iterable[tuple[int, Any]], *, known: bool) -> None:
        """Enter answers that were accepted before: first the known ones, then those bought.

        Parameters
        ----------
        answers : iterable of (int, label)
            Positions in the pool, with their labels.
        known : bool
            Whether they cost nothing.
        """
        for row, label in answers:
            self.vocabulary.admit(label)
            self.record(row, label)
        if known:
            self.n_known = len(self._rows)

    def buy(self, rows: np.ndarray, *, final: bool = True) -> np.ndarray:
        """The code of each row. The oracle is asked, in one call, about those not on record.

        Parameters
        ----------
        rows : ndarray
            Positions in the pool. The new ones must fit in the budget.
        final : bool, default=True
            With False, the oracle may change these answers later, so read them afresh at each step.
        """
        rows = np.asarray(rows, dtype=np.intp)
        new = list(dict.fromkeys(rows[self._table[rows] == 0].tolist()))
        if len(new) > self.remaining:
            raise RuntimeError(
                f"{len(new)} questions were requested with {self.remaining} left in the budget."
            )
        if new:
            self._ask(new)
        if final:
            self.settle()
        return self.codes(rows)

    def buy_leading(self, rows: np.ndarray) -> tuple[list[int], bool]:
        """The codes of the rows up to where the oracle quit, if it did, and whether it did.

        Parameters
        ----------
        rows : ndarray
            As in `buy`.
        """
        try:
            return self.buy(rows).tolist(), False
        except StopLabelling:
            codes = [*self.codes(rows).tolist(), UNASKED]
            return codes[: codes.index(UNASKED)], True

    def settle(self) -> None:
        """The answers so far, and their codes, will not change."""
        self._n_settled, self._n_settled_classes = len(self._rows), len(self.vocabulary.seen)

    @contextmanager
    def keeping_answers(self, advice: str = "Pass them back as known= to go on.") -> Iterator[None]:
        """Attach the answers so far to whatever is raised inside, Ctrl-C included, as its `answers`.

        Parameters
        ----------
        advice : str, optional
            Ends the note that the error gets.
        """
        try:
            yield
        except BaseException as error:
            vars(error)["answers"] = self.labels()
            if self._rows:
                error.add_note(
                    f"No label is lost: the {len(self._rows)} answers so far are in error.answers. {advice}"
                )
            raise

    def _ask(self, rows: list[int]) -> None:
        assert self.oracle is not None
        names = self.ids.of(np.array(rows))
        if isinstance(self.oracle, Dialogue):
            for name, reply in self.oracle.answers(names, self._may_change):
                self._hear(self.ids.row(name), reply)
            return
        replies = read_replies(self.ids, rows, self.oracle(names))
        if isinstance(replies, list):
            self._take(zip(rows, replies, strict=True))
            return
        count = 0
        for count, reply in enumerate(replies, start=1):
            if count > len(rows):
                raise ValueError(f"The oracle gave more than {len(rows)} answers for {len(rows)} ids.")
            self._take([(rows[count - 1], reply)])
        if count < len(rows):
            raise ValueError(
                f'The oracle gave {count} answers for {len(rows)} ids. Give None for "don\'t know", '
                f"or raise {StopLabelling.__name__} to quit."
            )

    def _take(self, replies: Iterable[tuple[int, Any]]) -> None:
        """Record every valid reply, since all are paid for, and only then refuse the invalid ones."""
        first, faults = len(self._rows), Faults()
        self._enter(replies, faults)
        if self.on_answers is not None:
            self.on_answers(self._rows[first:])
        faults.raise_any("The oracle's other answers were kept, and these are in error.invalid.")

    def _enter(self, answers: Iterable[tuple[int, Any]], faults: Faults) -> None:
        for row, label in answers:
            try:
                self.record(row, label)
            except ValueError as error:
                faults.add(self.ids.name(row), label, error)

    def _may_change(self, name: Any) -> bool:
        try:
            return self.ids.row(name) in self._rows[self._n_settled :]
        except ValueError:  # the oracle has served another pool too
            return False

    def _hear(self, row: int, reply: Any) -> None:
        """A first answer, or a second one. The open answers are then entered anew, to keep codes in order."""
        if not self._table[row]:
            self._take([(row, reply)])
            return
        self.vocabulary.resolve(reply)
        unsettled = {other: self.label(other) for other in self._rows[self._n_settled :]} | {row: reply}
        self.vocabulary.forget_from(self._n_settled_classes)
        for other, label in unsettled.items():
            self.vocabulary.admit(label)
            self._table[other] = self.vocabulary.encode(label) + _OFFSET
        if self.on_answers is not None:
            self.on_answers([row])


def _check_oracle(oracle: Oracle | None, ids: RowIds) -> None:
    if oracle is not None and not callable(oracle):
        raise TypeError(f"oracle must be a function of ids, not a {type(oracle).__name__}. Pass labels as y.")
    if getattr(oracle, "ignores_index", False) is True and not ids.are_positions:
        raise ValueError(
            "This answer key is a Series that is read by position, but the rows are named by ids=. If its "
            "index holds those ids, make it with from_labels(labels, ids=labels.index)."
        )
