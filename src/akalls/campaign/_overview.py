"""What is on file, read without fitting anything."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from akalls._inputs.parameters import check_count
from akalls._labelling.reading import NOT_GIVEN
from akalls.campaign._agreement import Agreement, measure_agreement
from akalls.campaign._columns import Columns, from_rows
from akalls.campaign._events import Annotator, Event, Kind
from akalls.campaign._journal import Journal
from akalls.campaign._records import Record

_WITH_LABEL = (Kind.ANSWER, Kind.CORRECTION, Kind.RULING)


@dataclass(frozen=True)
class Progress:
    """How far a campaign is, as `Campaign.progress` returns it. The counts are over the rows of the pool.

    Attributes
    ----------
    budget, remaining : int
        As in `Campaign`.
    n_rows, n_labelled, n_dont_know, n_pending, n_ties, n_held_out : int
        Ties are among the pending rows, and held-out rows among the labelled or the pending.
    by_class : dict
        Class -> the rows that have it as their standing label.
    by_annotator : dict
        Annotator -> their standing answers.

    Examples
    --------
    >>> import tempfile
    >>> from akalls import Campaign, RobustMargin
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     campaign = Campaign(RobustMargin(), [[0.0], [1.0], [2.0], [3.0]], f"{folder}/labels.db")
    ...     campaign.tell({0: "ham", 1: None, 3: "spam"}, annotator="a")
    ...     progress = campaign.progress()
    >>> progress.n_labelled, progress.n_dont_know, progress.by_class
    (2, 1, {'ham': 1, 'spam': 1})
    """

    budget: int
    remaining: int
    n_rows: int
    n_labelled: int
    n_dont_know: int
    n_pending: int
    n_ties: int
    n_held_out: int
    by_class: dict[Any, int]
    by_annotator: dict[Annotator, int]


class Overview:
    """The part of a `Campaign` that shows its questions and answers."""

    _journal: Journal

    @property
    def labels(self) -> dict[Any, Any]:
        """Id -> standing label for the answered rows of the pool, None for "don't know". A tie has none."""
        with self._journal.reading() as state:
            return {state.roster.name(row): r.label for row, r in state.in_pool() if r.answered}

    @property
    def pending(self) -> np.ndarray:
        """The ids asked but not yet answered, and the ties, in asking order."""
        with self._journal.reading() as state:
            return state.roster.of(np.array([row for row, r in state.open_in_pool() if r.pending], np.intp))

    @property
    def held_out(self) -> np.ndarray:
        """The ids of the questions that never train the model, answered or not."""
        with self._journal.reading() as state:
            return state.roster.of(np.array([row for row, r in state.in_pool() if r.held_out], np.intp))

    @property
    def remaining(self) -> int:
        """The budget less the questions asked, with those that are pending or await a second opinion."""
        with self._journal.reading() as state:
            return state.remaining

    def progress(self) -> Progress:
        """How far the labelling is, by class and by annotator."""
        with self._journal.reading() as state:
            records = [record for _, record in state.in_pool()]
            labels = Counter(record.label for record in records if record.answered)
            return Progress(
                budget=state.settings["budget"],
                remaining=state.remaining,
                n_rows=state.roster.n_rows,
                n_labelled=labels.total() - labels[None],
                n_dont_know=labels[None],
                n_pending=sum(record.pending for _, record in state.open_in_pool()),
                n_ties=sum(record.tied for _, record in state.open_in_pool()),
                n_held_out=sum(record.held_out for record in records),
                by_class={label: labels[label] for label in state.classes},
                by_annotator=dict(Counter(who for record in records for who in record.votes)),
            )

    def answers(self, annotator: Annotator = NOT_GIVEN) -> Columns:
        """Each annotator's present answer to each row, oldest first: `id`, `annotator`, `label` and `time`.

        Parameters
        ----------
        annotator : str or None, optional
            Only this one's. None is whoever gave no name.
        """
        with self._journal.reading() as state:
            only = NOT_GIVEN if annotator is NOT_GIVEN else state.annotator(annotator)
            votes = [
                (vote.number, state.roster.name(row), who, vote.label, _moment(vote.time))
                for row, record in state.in_pool()
                for who, vote in record.votes.items()
                if only is NOT_GIVEN or who == only
            ]
        return from_rows("id annotator label time", (vote[1:] for vote in sorted(votes)))

    def history(self, last: int | None = None) -> Columns:
        """What happened, oldest first: `time` (UTC), `event`, `id`, `annotator`, `label` and `detail`.

        Labels are as they were given, before any `rename`. Renewals and returns of leases are left out.

        Parameters
        ----------
        last : int, optional
            Read only this many of the newest events.
        """
        last = None if last is None else check_count("last", last, low=0)
        with self._journal.store.transaction() as file:
            events = file.latest_events(last, set(Kind) - {Kind.RENEWAL, Kind.RELEASE})
        with self._journal.reading() as state:
            roster = state.roster
            names = [None if e.id is None else roster.name(roster.row_of_stored(e.id)) for e in events]
        lines = (
            (_moment(e.time), e.kind, name, e.annotator, _label(e), _detail(e))
            for e, name in zip(events, names, strict=True)
        )
        return from_rows("time event id annotator label detail", lines)

    def disagreements(self) -> Columns:
        """The rows with different labels: `id`, the standing `label`, `status`, `annotators` and `answers`.

        The status is "majority", "settled" or "tie". The last two columns hold a list for each row.
        """
        with self._journal.reading() as state:
            disputed = ((row, r) for row, r in state.in_pool() if len(r.votes) > 1 and len(r.tally()) > 1)
            lines = (
                (state.roster.name(row), r.label, _status(r), [*r.votes], [v.label for v in r.votes.values()])
                for row, r in disputed
            )
            return from_rows("id label status annotators answers", lines)

    def agreement(self) -> Agreement:
        """How often annotators' present answers agree, in all and for each pair of them."""
        with self._journal.reading() as state:
            shared = [record.votes for _, record in state.in_pool() if len(record.votes) > 1]
            labels = [{who: v.label for who, v in votes.items() if v.label is not None} for votes in shared]
        return measure_agreement(labels)


def _status(record: Record) -> str:
    return "settled" if record.ruling else "tie" if record.tied else "majority"


def _moment(seconds: float | None) -> datetime | None:
    """Without a time zone, which workbooks cannot hold."""
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def _label(event: Event) -> Any:
    return event.value if event.kind in _WITH_LABEL else None


def _detail(event: Event) -> str:
    value = event.value
    match event.kind:
        case Kind.QUESTION:
            return value.get("job", value["why"])
        case Kind.RENAME:
            return ", ".join(f"{old} → {new}" for old, new in value)
        case Kind.SPLIT:
            return f"{value['class']} → {', '.join(map(str, value['into']))}"
        case Kind.NEW_CLASS:
            return str(value)
        case Kind.SETTINGS | Kind.POOL:
            return ", ".join(f"{name}={setting!r}" for name, setting in value.items())
    return "don't know" if event.kind in _WITH_LABEL and value is None else ""
