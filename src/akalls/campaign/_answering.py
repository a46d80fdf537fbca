"""Taking answers in, and taking them back."""

from collections import Counter
from typing import Any

from akalls._inputs.parameters import check_real
from akalls._labelling.cells import cells
from akalls._labelling.classes import Vocabulary, find_class
from akalls._labelling.reading import NOT_GIVEN, Faults, read_sheet
from akalls.campaign._events import LEASE_SECONDS, Annotator, Kind
from akalls.campaign._journal import Entry, Journal
from akalls.campaign._records import Record
from akalls.campaign._state import State


class Answering:
    """The part of a `Campaign` that stores answers."""

    _journal: Journal

    def tell(
        self, ids: Any, labels: Any = NOT_GIVEN, *, annotator: Annotator = None, dont_know: str | None = None
    ) -> None:
        """Store answers, all or none. They are on disk when this returns.

        Rows that were never asked about are free. An answer that is on file already adds nothing, and one
        that contradicts the same annotator's is an error.

        Parameters
        ----------
        ids : ids, or ids with their labels
            The latter as a mapping, a Series, or a table with the columns "id" and "label".
        labels : one label for each id, optional
            None in a list or a mapping means "don't know". Empty cells are skipped, and stay pending.
        annotator : str, optional
            Who answered. All who give no name count as one annotator.
        dont_know : str, optional
            A text that means "don't know".
        """
        self._store(Kind.ANSWER, ids, labels, annotator, dont_know)

    def correct(
        self, ids: Any, labels: Any = NOT_GIVEN, *, annotator: Annotator = None, dont_know: str | None = None
    ) -> None:
        """Replace the annotator's own answers.

        For a row that only others have answered, and that this annotator was not asked, it is `settle`.

        Parameters
        ----------
        ids, labels, annotator, dont_know
            As in `tell`.
        """
        self._store(Kind.CORRECTION, ids, labels, annotator, dont_know)

    def settle(
        self, ids: Any, labels: Any = NOT_GIVEN, *, annotator: Annotator = None, dont_know: str | None = None
    ) -> None:
        """Give labels that stand whatever the majority says, until they are settled again or undone.

        Parameters
        ----------
        ids, labels, annotator, dont_know
            As in `tell`.
        """
        self._store(Kind.RULING, ids, labels, annotator, dont_know)

    def undo(self, ids: Any, *, annotator: Annotator = None, lease: float = LEASE_SECONDS) -> None:
        """Take back one annotator's answers. The others' stand, and the questions are that annotator's again.

        Parameters
        ----------
        ids : an id, or several
            Rows that this annotator has answered.
        annotator : str, optional
            Whose answers.
        lease : float, default a week
            As in `ask`.
        """
        seconds = check_real("lease", lease)
        with self._journal.writing() as entry:
            state, who = entry.state, entry.state.annotator(annotator)
            for row in rows_named(state, ids):
                if row not in state.records or who not in state.records[row].votes:
                    raise ValueError(f"The id {state.roster.name(row)!r} has no answer{_by(who)} to undo.")
                entry.add(Kind.UNDO, {"until": entry.time + seconds}, row, who)

    def retract(self, ids: Any, *, annotator: Annotator = None) -> None:
        """Forget all answers and questions of some rows. They are refunded, and may be asked about again.

        Parameters
        ----------
        ids : an id, or several
            Rows that have a question or an answer.
        annotator : str, optional
            Who did it, for the history.
        """
        with self._journal.writing() as entry:
            state = entry.state
            for row in rows_named(state, ids):
                if row not in state.records:
                    raise ValueError(
                        f"The id {state.roster.name(row)!r} has no question or answer to retract."
                    )
                entry.add(Kind.RETRACTION, row=row, by=state.annotator(annotator))

    def _store(self, kind: Kind, ids: Any, labels: Any, annotator: Annotator, dont_know: str | None) -> None:
        with self._journal.writing() as entry:
            state, faults = entry.state, Faults()
            answers = read_sheet(
                state.roster,
                _vocabulary(state),
                faults,
                ids,
                labels,
                dont_know=dont_know,
                asked=state.asked,
                row_of=state.roster.any_row,
            )
            add_answers(entry, kind, answers, state.annotator(annotator), faults)


def rows_named(state: State, ids: Any) -> list[int]:
    return list(dict.fromkeys(map(state.roster.any_row, cells(ids))))


def add_answers(
    entry: Entry, kind: Kind, answers: list[tuple[int, Any]], who: Annotator, faults: Faults
) -> None:
    """Add all the answers, or raise an error that lists every fault."""
    state, new = entry.state, dict[int, Any]()
    records = {row: state.records[row] for row, _ in answers if row in state.records}
    old = {row: record.votes[who].label for row, record in records.items() if who in record.votes}
    standing = old if kind == Kind.ANSWER else {}
    # A correction may take the last use of a misspelt class away.
    vocabulary = _vocabulary(state, Counter(() if kind == Kind.ANSWER else old.values()))
    for row, answer in answers:
        try:
            _refuse_if_split(state, answer)
            label, before = vocabulary.decode(vocabulary.encode(answer)), new.get(row, standing.get(row))
        except ValueError as error:
            faults.add(state.roster.name(row), answer, error)
            continue
        # A label may follow "don't know", but nothing else may change unasked.
        if before is not None and before != label:
            remedy = (
                "The row is there twice."
                if row in new
                else "If that was wrong, give this row to correct(). For another person, pass annotator=."
            )
            fault = f"The answer {label!r} contradicts {before!r}{_by(who)}. {remedy}"
            faults.add(state.roster.name(row), answer, fault)
        new[row] = label
    faults.raise_any("No answer was stored.")
    for row, label in new.items():
        if kind == Kind.RULING or (kind == Kind.CORRECTION and _overrules(who, records.get(row))):
            entry.add(Kind.RULING, label, row, who)
        elif row not in old or old[row] != label:
            entry.add(Kind.CORRECTION if row in old else Kind.ANSWER, label, row, who)


def _overrules(who: Annotator, record: Record | None) -> bool:
    """Whether a correction is of others' answers. A second opinion that was asked for is only a vote."""
    return record is not None and bool(record.votes) and who not in record.votes and who not in record.leases


def _refuse_if_split(state: State, answer: Any) -> None:
    if (former := find_class(answer, state.split_up)) is not None:
        raise ValueError(f"The class {former!r} has been split into {state.split_up[former]!r:.200}.")


def _vocabulary(state: State, replaced: Counter[Any] | None = None) -> Vocabulary:
    """One that has had every class in use."""
    vocabulary = state.vocabulary()
    for label in state.uses - (replaced or Counter()):
        vocabulary.admit(label)
    return vocabulary


def _by(who: Annotator) -> str:
    return "" if who is None else f" by {who!r}"
