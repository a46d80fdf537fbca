"""Handing questions out, each to one annotator at a time."""

import math
import time
from threading import Lock
from typing import Any, NamedTuple, Self

import numpy as np
from tqdm.auto import tqdm

from akalls._inputs.parameters import check_count, check_real
from akalls._labelling.oracle import Oracle, StopLabelling
from akalls._numerics.seeds import random_stream
from akalls.campaign._answering import rows_named
from akalls.campaign._buying import buy, hand_out
from akalls.campaign._events import LEASE_SECONDS, Annotator, Kind, Why
from akalls.campaign._holdout import CampaignSession, Holdout, Limits
from akalls.campaign._journal import Entry, Journal
from akalls.campaign._runs import Leases, running
from akalls.campaign._state import State

_MOST_WAITING = 100  # handed out at once unless n says otherwise, so that others get some too
# Irrational steps spread a share evenly over any run of questions (Weyl's equidistribution theorem).
_STEPS = {"holdout": (math.sqrt(5) - 1) / 2, "overlap": math.sqrt(2) - 1}


class _Request(NamedTuple):
    n: int | None
    annotator: Annotator
    seconds: float | None = None  # of the lease, or else
    run: str | None = None  # the run that holds it


class Asking:
    """The part of a `Campaign` that gives out questions."""

    _journal: Journal
    _session: CampaignSession
    _holdout: Holdout
    _learning: Lock  # the learner keeps caches, so one thread at a time uses it

    def ask(
        self, n: int | None = None, *, annotator: Annotator = None, lease: float = LEASE_SECONDS
    ) -> np.ndarray:
        """The ids of more rows to label, which become pending. Empty when nothing is left to ask.

        Questions that wait come first: those of jobs, ties, second opinions, and abandoned ones.

        Parameters
        ----------
        n : int, optional
            The most to give. By default those that wait, or else the learner's own batch.
        annotator : str, optional
            Who will answer. Nobody is given a row that they have answered.
        lease : float, default a week
            Seconds after which a question may go to someone else. A later answer is still taken.
        """
        n = None if n is None else check_count("n", n)
        return self._journal.roster.of(self._ask(_Request(n, annotator, check_real("lease", lease))))

    def leased(self, annotator: Annotator = None) -> np.ndarray:
        """The ids that an annotator was given and has not answered, unless they have gone to another since.

        Parameters
        ----------
        annotator : str, optional
            Whose questions.
        """
        with self._journal.reading() as state:
            return state.roster.of(np.array(_leased(state, None, annotator), dtype=np.intp))

    def renew(
        self, ids: Any = None, *, annotator: Annotator = None, lease: float = LEASE_SECONDS
    ) -> np.ndarray:
        """Keep questions for longer. Returns the ids of those that were still the annotator's.

        Parameters
        ----------
        ids : an id, or several, optional
            By default, all that are `leased`.
        annotator : str, optional
            Whose questions.
        lease : float, default a week
            Seconds from now.
        """
        seconds = check_real("lease", lease)
        with self._journal.writing() as entry:
            who, rows = entry.state.annotator(annotator), _leased(entry.state, ids, annotator)
            for row in rows:
                entry.add(Kind.RENEWAL, {"until": entry.time + seconds}, row, who)
        return self._journal.roster.of(np.array(rows, dtype=np.intp))

    def release(self, ids: Any = None, *, annotator: Annotator = None) -> None:
        """Hand questions back unanswered, so that the next `ask` gives them out.

        Parameters
        ----------
        ids : an id, or several, optional
            By default, all that are `leased`. Any others are ignored.
        annotator : str, optional
            Whose questions.
        """
        with self._journal.writing() as entry:
            for row in _leased(entry.state, ids, annotator):
                entry.add(Kind.RELEASE, row=row, by=entry.state.annotator(annotator))

    def run(self, oracle: Oracle, *, annotator: Annotator = None) -> Self:
        """Ask the oracle about the annotator's pending rows, then more, until the budget ends or it quits.

        Each answer is on disk before the oracle's next is taken. The rows are leased while the run lives.

        Parameters
        ----------
        oracle : callable
            As in `fit`.
        annotator : str, optional
            In whose name the oracle answers.
        """
        with self._journal.reading() as state:
            state.ledger(oracle)  # refuses what is no oracle
            total = len(state.open_in_pool()) + state.remaining
        with (
            running(self._journal) as run,
            tqdm(total=total, unit="label", disable=not self._session.learner.verbose) as bar,
        ):
            try:
                while len(rows := self._ask(_Request(None, annotator, run=run))):
                    buy(self._journal, rows, oracle, annotator, final=False)
                    bar.update(len(rows))
            except StopLabelling:
                pass
        return self

    def _snapshot(self, state: State) -> CampaignSession:
        """The learner on the answers as they stand. It does not change with later ones."""
        busy = np.array([row for row, record in state.open_in_pool() if not record.answered], dtype=np.intp)
        return self._session.on(state.ledger()).within(Limits(self._holdout.set_aside(state), busy))

    def _ask(self, request: _Request) -> np.ndarray:
        given: list[int] = []
        while True:
            with self._journal.reading() as state:
                waiting = len(self._waiting(state, request, time.time()))
            if waiting >= (request.n or 1):
                new, rows = {}, self._hand_out(request, {})
            else:
                with self._learning:  # but not the journal's lock, so that answers can come in meanwhile
                    new = self._choose(request.n and request.n - waiting)
                    rows = self._hand_out(request, new)
            given += rows
            expected = min(request.n or waiting + len(new), waiting + len(new))
            if len(rows) >= expected or (rows and request.n is None):
                return np.array(given, dtype=np.intp)
            # Another process got in first, or second opinions took the rest of the budget.
            request = request._replace(n=request.n and request.n - len(rows))

    def _waiting(self, state: State, request: _Request, now: float) -> list[int]:
        """The rows already asked about that this annotator should answer, the most urgent first."""
        who, leases = state.annotator(request.annotator), Leases(self._journal.store.path, now)
        rows, unspent = [], state.unspent
        for row, record in state.open_in_pool():
            if who in record.votes:
                continue
            if who in (holders := leases.holders(record)):
                if request.run and not record.leases[who].run:  # a run takes over from `ask`
                    rows.append(row)
            elif record.due > len(holders):
                rows.append(row)
            elif not record.due and unspent > 0:  # a tie
                rows.append(row)
                unspent -= 1
        rows.sort(key=lambda row: (state.records[row].job is None, not state.records[row].tied))
        return rows[: request.n or _MOST_WAITING]

    def _choose(self, n: int | None) -> dict[int, Why]:
        """Up to n new rows: the learner's, with held-out ones among them."""
        with self._journal.reading() as state:
            n = min(n or self._session.learner.next_batch_size(len(state.records)), state.remaining)
            if not n:
                return {}
            turns = [_has_turn(state, "holdout", len(state.asked) + k) for k in range(n)]
            drawn, set_aside = self._holdout.next_rows(state, sum(turns)), self._holdout.set_aside(state)
            session = self._snapshot(state)
        session.ledger.budget = session.ledger.spent + n
        chosen = session.propose(n - len(drawn), drawn).tolist() if n > len(drawn) else []
        held_out, queues = {*drawn.tolist(), *set_aside.tolist()}, (chosen[::-1], drawn.tolist()[::-1])
        rows = [(queues[turn] or queues[not turn]).pop() for turn in turns[: len(chosen) + len(drawn)]]
        return {row: Why.HOLDOUT if row in held_out else Why.CHOSEN for row in rows}

    def _hand_out(self, request: _Request, new: dict[int, Why]) -> list[int]:
        with self._journal.writing() as entry:
            state, who = entry.state, entry.state.annotator(request.annotator)
            lease = {"run": request.run} if request.run else {"until": entry.time + (request.seconds or 0)}
            rows = self._waiting(state, request, entry.time)
            leases = Leases(self._journal.store.path, entry.time)
            for row in rows:
                hand_out(entry, row, who, leases, lease)
            fresh = [row for row in new if row not in state.records][: request.n and request.n - len(rows)]
            return rows + _add_questions(entry, {row: new[row] for row in fresh}, who, lease)


def _add_questions(entry: Entry, new: dict[int, Why], who: Annotator, lease: dict[str, Any]) -> list[int]:
    """Those that the budget allows. A row that will go to a second annotator is charged twice at once."""
    state, rows, remaining = entry.state, [], entry.state.remaining
    for turn, (row, why) in enumerate(new.items(), start=len(state.asked)):
        if charge := min(remaining, 1 + _has_turn(state, "overlap", turn)):
            entry.add(Kind.QUESTION, {"why": why, "charge": charge} | lease, row, who)
            rows.append(row)
            remaining -= charge
    return rows


def _has_turn(state: State, share: str, question: int) -> bool:
    """Whether the question of this number falls in the share, "holdout" or "overlap"."""
    if not state.settings[share]:
        return False
    start = random_stream(state.settings["draw_seed"], share).random()
    return (start + question * _STEPS[share]) % 1 < state.settings[share]


def _leased(state: State, ids: Any, annotator: Annotator) -> list[int]:
    who, named = state.annotator(annotator), None if ids is None else set(rows_named(state, ids))
    held = {row: record.leases[who] for row, record in state.open_in_pool() if who in record.leases}
    rows = (row for row, lease in held.items() if not lease.run and (named is None or row in named))
    return sorted(rows, key=lambda row: held[row].number)
