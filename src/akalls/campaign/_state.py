"""What the journal adds up to. An event about one row is applied in constant time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from akalls._labelling.asked import AskedRows
from akalls._labelling.cells import as_seen, plain
from akalls._labelling.classes import Vocabulary
from akalls._labelling.ledger import Ledger
from akalls._labelling.oracle import Oracle
from akalls.campaign._events import Annotator, Event, Kind, Why
from akalls.campaign._records import Lease, Record, Vote
from akalls.campaign._roster import Roster


class State:
    """The settings, the classes and a record for each row that has a question or an answer."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        self.settings: dict[str, Any] = {}
        self.records: dict[int, Record] = {}  # in asking order
        self.open: dict[int, Record] = {}  # those that are tied or have answers due
        self.asked = AskedRows(roster)
        self.uses: Counter[Any] = Counter()  # the votes for each label
        self.added: list[Any] = []  # classes that the campaign added to the learner's
        self.renamed: dict[Any, Any] = {}
        self.split_up: dict[Any, list[Any]] = {}  # former classes, and those that took their place
        self.splits: list[dict[str, Any]] = []  # all that were ever made
        self._annotators: dict[str, str] = {}
        self._charged = self._n_questions = 0

    def in_pool(self) -> Iterator[tuple[int, Record]]:
        return ((row, record) for row, record in self.records.items() if row < self.roster.n_rows)

    def open_in_pool(self) -> list[tuple[int, Record]]:
        found = [(row, record) for row, record in self.open.items() if row < self.roster.n_rows]
        return sorted(found, key=lambda pair: pair[1].position)

    @property
    def unspent(self) -> int:
        """The budget less the questions. Those that can no longer be put to anyone are refunded."""
        lapsed = sum(r.unused for row, r in self.open.items() if row >= self.roster.n_rows)
        return self.settings["budget"] - self._charged + lapsed

    @property
    def remaining(self) -> int:
        """What is left for new rows, once each tie has a question to break it."""
        return max(0, self.unspent - sum(r.tied and not r.due for _, r in self.open_in_pool()))

    @property
    def classes(self) -> list[Any]:
        used = (label for label, n in self.uses.items() if n or label in self.added)
        return list(self.settings["classes"] or used)

    def vocabulary(self) -> Vocabulary:
        """One that no answer has been entered in yet."""
        return Vocabulary(self.settings["classes"], self.added, self.renamed)

    def annotator(self, name: Any) -> Annotator:
        """A name as it was first spelt, since "Ann " is "ann"."""
        if (name := plain(name)) is None:
            return None
        if not isinstance(name, str | int) or not (text := as_seen(str(name))):
            raise ValueError(f"annotator must be a name, not {name!r}.")
        return self._annotators.get(text.casefold(), text)

    def ledger(self, oracle: Oracle | None = None, without: frozenset[int] = frozenset()) -> Ledger:
        """The standing answers, held-out ones included."""
        ledger = Ledger(self.roster, self.vocabulary(), self.settings["budget"], oracle)
        self.restore(ledger, without)
        return ledger

    def restore(self, ledger: Ledger, without: frozenset[int] = frozenset()) -> None:
        """Enter the standing answers: the free ones, then the others.

        Those that came between the same two questions go in asking order, whatever order they came in. A
        late one goes last, so that what the learner has worked out from the earlier ones still holds.
        """
        answered = [(row, r) for row, r in self.in_pool() if r.answered and row not in without]
        answered.sort(key=lambda pair: pair[1].turn)
        ledger.restore([(row, r.label) for row, r in answered if not r.charged], known=True)
        ledger.restore([(row, r.label) for row, r in answered if r.charged], known=False)

    def apply(self, event: Event) -> None:
        if event.annotator is not None:
            self._annotators.setdefault(event.annotator.casefold(), event.annotator)
        match event.kind:
            case Kind.SETTINGS:
                self.settings |= event.value
                for label in event.value.get("classes") or ():
                    self.renamed.pop(label, None)
            case Kind.NEW_CLASS:
                self._add_class(event.value)
            case Kind.RENAME:
                self._rename(dict(event.value))
            case Kind.SPLIT:
                self.splits.append(event.value)
                self._split(event.value["class"], event.value["into"])
            case Kind.POOL:
                pass
            case _:
                self._apply_to_row(self.roster.row_of_stored(event.id), event)

    def _apply_to_row(self, row: int, event: Event) -> None:
        record, who = self.records.get(row) or Record(event.number), event.annotator
        self._take_out(record)
        match event.kind:
            case Kind.QUESTION:
                self._question(record, event)
            case Kind.RENEWAL if who in record.leases:
                record.leases[who] = record.leases[who]._replace(until=event.value["until"], run=None)
            case Kind.RELEASE:
                record.leases.pop(who, None)
            case Kind.ANSWER | Kind.CORRECTION | Kind.RULING:
                self._answer(record, event)
            case Kind.UNDO:
                if record.votes.pop(who, None) == record.ruling:
                    record.ruling = None
                record.leases[who] = Lease(event.value["until"], None, event.number)
            case Kind.RETRACTION:
                record = Record(event.number)
        self._put_back(row, record)

    def _question(self, record: Record, event: Event) -> None:
        value = event.value
        if charge := value.get("charge", 0):
            record.wanted, record.charged = len(record.votes) + charge, record.charged + charge
            record.unused += charge
            self._n_questions += 1
        record.drawn |= value["why"] == Why.HOLDOUT
        record.held_out |= record.drawn or value.get("held_out", False)
        record.job = value.get("job", record.job)
        if "until" in value or "run" in value:
            record.leases[event.annotator] = Lease(value.get("until"), value.get("run"), event.number)

    def _answer(self, record: Record, event: Event) -> None:
        who, vote = event.annotator, Vote(event.value, event.time, event.number)
        if not record.votes:
            record.turn, record.before_split = self._n_questions, None
        if who not in record.votes:
            record.unused = max(0, record.unused - 1)
        if who not in record.votes and record.leases:
            # A sheet may go out without a name and come back with one, or the other way round.
            holder = who if who in record.leases else next(iter(record.leases)) if who is None else None
            record.leases.pop(holder, None)
        if event.kind == Kind.RULING or (record.ruling and record.votes.get(who) == record.ruling):
            record.ruling = vote
        record.votes[who] = vote

    def _take_out(self, record: Record) -> None:
        """Take a record out of the totals, before it changes."""
        self._charged -= record.charged
        for vote in record.votes.values():
            if vote.label is not None:
                self.uses[vote.label] -= 1

    def _put_back(self, row: int, record: Record) -> None:
        record.count_votes()
        while len(record.leases) > record.due:
            del record.leases[next(iter(record.leases))]
        self._charged += record.charged
        for vote in record.votes.values():
            if vote.label is not None:
                self.uses[vote.label] += 1
        _keep_if(bool(record.votes or record.wanted), self.records, row, record)
        _keep_if(record.tied or record.due > 0, self.open, row, record)
        if row < self.roster.n_rows:
            (self.asked.add if record.wanted else self.asked.discard)(row)

    def _add_class(self, label: Any) -> None:
        self.renamed.pop(label, None)
        self.split_up.pop(label, None)
        self.added.append(label)
        self.uses[label] += 0
        if (declared := self.settings["classes"]) and label not in declared:
            self.settings["classes"] = [*declared, label]

    def _rename(self, names: dict[Any, Any]) -> None:
        def renamed(labels: Any) -> list[Any]:
            return list(dict.fromkeys(names.get(label, label) for label in labels))

        def changed(vote: Vote) -> Vote:
            return vote._replace(label=names.get(vote.label, vote.label))

        self.settings["classes"] = self.settings["classes"] and renamed(self.settings["classes"])
        self.added, self.uses = renamed(self.added), Counter(dict.fromkeys(renamed(self.uses), 0))
        self._charged = 0
        for row, record in list(self.records.items()):
            record.votes = {who: changed(vote) for who, vote in record.votes.items()}
            record.ruling = record.ruling and changed(record.ruling)
            record.before_split = names.get(record.before_split, record.before_split)
            self._put_back(row, record)
        former = {old: names.get(new, new) for old, new in self.renamed.items()} | names
        self.renamed = {old: new for old, new in former.items() if old not in names.values()}
        self.split_up = {
            old: renamed(into) for old, into in self.split_up.items() if old not in names.values()
        }

    def _split(self, label: Any, into: list[Any]) -> None:
        for row, record in list(self.records.items()):
            if label in record.tally():
                due = record.due
                self._take_out(record)
                if label in record.leaders:
                    record.before_split, record.votes, record.ruling, due = record.label, {}, None, due or 1
                record.votes = {who: vote for who, vote in record.votes.items() if vote.label != label}
                record.wanted = len(record.votes) + due
                self._put_back(row, record)
        self.split_up[label] = into
        self.added = [other for other in self.added if other != label]
        for part in into:
            self._add_class(part)
        if label not in into:
            self.split_up |= {old: into for old, new in self.renamed.items() if new == label}
            self.renamed = {old: new for old, new in self.renamed.items() if new != label}
            self.settings["classes"] = [c for c in self.settings["classes"] or () if c != label] or None


def _keep_if(keep: bool, records: dict[int, Record], row: int, record: Record) -> None:
    if keep:
        records[row] = record
    else:
        records.pop(row, None)
