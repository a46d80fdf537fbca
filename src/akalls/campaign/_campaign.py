"""A learner's questions and their answers, kept on disk."""

import json
import os
from collections.abc import Iterable, Mapping
from threading import Lock
from typing import Any

import numpy as np

from akalls._inputs.parameters import check_count, check_real, draw_seed
from akalls._labelling.classes import Vocabulary
from akalls._labelling.oracle import Oracle
from akalls._tables.embedding import embeddings_kept_in
from akalls.base._session import Session, proposing_learner
from akalls.base._wrappers import with_learner_parameters
from akalls.campaign import _fingerprint
from akalls.campaign._answering import Answering
from akalls.campaign._buying import JobLedger, JobNotes
from akalls.campaign._classes import ClassChanges
from akalls.campaign._events import Kind
from akalls.campaign._holdout import CampaignSession, Holdout
from akalls.campaign._journal import Journal, read_options
from akalls.campaign._modelling import Modelling
from akalls.campaign._overview import Overview
from akalls.campaign._pool import Pool
from akalls.campaign._roster import Roster
from akalls.campaign._state import State
from akalls.campaign._store import Store, Transaction


class Campaign(Modelling, Answering, ClassChanges, Overview):
    """Ask and answer at any pace, with any number of people, threads and processes, and lose nothing.

    It creates the file or resumes from it. With the same seed and batches it asks what `fit` asks.

    Parameters
    ----------
    learner : KernelAKALLS, RobustMargin or a strategy, alone, in `Distilled` or at the end of a Pipeline
        It is cloned. Earlier steps are fitted on X, without labels.
    X : array, frame, sparse matrix or texts
        The pool. With `ids`, rows may be added, removed, reordered or edited between openings.
    path : str or path
        The SQLite file.
    ids : array of shape (n_rows,), optional
        The rows' names. By default, their positions. A pandas X whose index holds other whole numbers
        needs them.
    overlap : float, optional
        The share of the rows asked about that also go to a second annotator. By default as on file, or 0.
    holdout : float, optional
        The share of the questions that are drawn uniformly, for `report`, and never train the model.
        By default as on file, or 0.
    guesses, guess_confidence : optional
        As in `fit`. They are not stored, so each opening may have others.
    trust_ids : bool, default=False
        Take the ids' word for which row is which, even if the rows look like others.

    Attributes
    ----------
    X, ids, path, overlap, holdout
        As it was opened. `ids` is an array in the pool's order.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from akalls import KernelAKALLS
    >>> X, y = load_iris(return_X_y=True)
    >>> folder = tempfile.TemporaryDirectory()
    >>> campaign = Campaign(KernelAKALLS(budget=20, random_state=0), X, f"{folder.name}/labels.db")
    >>> ids = campaign.ask(10, annotator="a")
    >>> campaign.tell(ids[:8], y[ids[:8]], annotator="a")
    >>> len(campaign.labels), len(campaign.pending), campaign.remaining
    (8, 2, 10)
    >>> campaign.tell(ids[0], (y[ids[0]] + 1) % 3, annotator="b")
    >>> campaign.disagreements()["status"]
    ['tie']
    >>> campaign.settle(ids[0], y[ids[0]])
    >>> campaign.export()["source"].count("person")
    8
    >>> folder.cleanup()
    """

    def __init__(
        self,
        learner: Any,
        X: Any,
        path: str | os.PathLike[str],
        ids: Iterable[Any] | None = None,
        *,
        overlap: float | None = None,
        holdout: float | None = None,
        guesses: Any = None,
        guess_confidence: Any = None,
        trust_ids: bool = False,
    ) -> None:
        own, store, roster = proposing_learner(learner), Store(path), Roster.of_pool(X, ids)
        asked_for: dict[str, Any] = {}
        if overlap is not None:
            asked_for["overlap"] = check_real("overlap", overlap, 0, 1, "[]")
        if holdout is not None:
            asked_for["holdout"] = check_real("holdout", holdout, 0, 1, "[)")
        self.X, self.ids, self.path = X, roster.of(np.arange(roster.n_rows)), store.path
        self._pool = Pool(X, roster, has_ids=ids is not None)
        self._journal = Journal(store, roster, self._pool.signature)
        self._learning, self._fits = Lock(), {}

        state, pool_is_on_file = State(roster), False
        if not store.is_empty():
            with store.transaction() as file:
                file.verify()
                state = self._journal.catch_up(file)
                self._check_pool(file, trust_ids)
                pool_is_on_file = self._pool.is_on_file(file)
        keeps_seed = state.settings and own.random_state is None
        seed = state.settings["seed"] if keeps_seed else draw_seed(own.random_state)
        with embeddings_kept_in(store.path.with_name(f"{store.path.name}.embeddings")):
            self._session = CampaignSession(
                with_learner_parameters(learner, random_state=seed),
                X,
                ids=roster.values,
                guesses=guesses,
                guess_confidence=guess_confidence,
                random_state=seed,
            )
        asked_for |= {"seed": seed, "learner_budget": int(own.budget)}
        if declared := Vocabulary(own.classes).declared:
            asked_for["learner_classes"] = declared
        # An opening that changes nothing only reads, so it works on a file that cannot be written.
        if not pool_is_on_file or _changes(state, asked_for):
            self._write_opening(asked_for, trust_ids)
        with self._journal.reading() as state:
            self.overlap, self.holdout = state.settings["overlap"], state.settings["holdout"]
            self._holdout = Holdout(roster, state.settings["draw_seed"])
        if self.holdout:
            _ = self._holdout.order  # worked out now, and not while answers wait

    def __repr__(self) -> str:
        progress = self.progress()
        return (
            f"<Campaign {self.path.name!r}: {progress.n_labelled:,} of {progress.n_rows:,} rows labelled, "
            f"{progress.n_pending:,} pending, {progress.remaining:,} left in the budget>"
        )

    @property
    def budget(self) -> int:
        """The most questions to ask. Assign to it to change it."""
        with self._journal.reading() as state:
            return int(state.settings["budget"])

    @budget.setter
    def budget(self, budget: int) -> None:
        budget = check_count("budget", budget, low=0, high=self._session.learner.largest_budget)
        with self._journal.writing() as entry:
            if budget != entry.state.settings["budget"]:
                entry.add(Kind.SETTINGS, {"budget": budget})

    @property
    def options(self) -> dict[str, Any]:
        """Settings of your own, as JSON. Assign a dict to replace them. `read_options` needs no pool."""
        return read_options(self.path)

    @options.setter
    def options(self, options: Mapping[str, Any]) -> None:
        options = json.loads(json.dumps(dict(options)))  # refuses what would not come back the same
        with self._journal.writing() as entry:
            entry.file.set_note("options", options)

    def session(self, job: str, oracle: Oracle | None, X: Any = None, random_state: Any = None) -> Session:
        """The campaign as a `base.Session`, for jobs such as `label_pool`.

        Its ledger holds all the answers and stores new ones. Held-out ones do not train its learner.

        Parameters
        ----------
        job : str
            The name under which the session's `job_state` is kept.
        oracle : callable or None
            With None, buying a row queues it for `ask` and raises `StopLabelling`.
        X : optional
            If given, it must be the campaign's pool.
        random_state : int, optional
            The seed of the job's own draws. By default, the campaign's.
        """
        if X is not None and X is not self.X and _fingerprint.of_pool(X) != self._pool.digest:
            raise ValueError("X is not the campaign's pool. Leave it out.")
        seed = self._session.seed if random_state is None else draw_seed(random_state)
        ledger = JobLedger(self._journal, self._holdout, job, oracle)
        return self._session.on(ledger, seed, JobNotes(self._journal, job)).within(ledger.limits)

    def _check_pool(self, file: Transaction, trust_ids: bool) -> None:
        if objection := self._pool.objection(file, trust_ids):
            raise ValueError(f"{self.path} cannot be opened with this pool. {objection}")

    def _write_opening(self, asked_for: dict[str, Any], trust_ids: bool) -> None:
        with self._journal.writing(create=True) as entry:
            self._check_pool(entry.file, trust_ids)  # another process may have been quicker
            state, changes = entry.state, _changes(entry.state, asked_for)
            vocabulary = Vocabulary((state.settings | changes)["classes"])
            # The labels on file must fit newly declared classes, which also merge their spellings.
            merged = []
            for label in +state.uses:
                vocabulary.admit(label)
                if (name := vocabulary.resolve(label)) != label:
                    merged.append((label, name))
            if merged:
                entry.add(Kind.RENAME, merged)
            if changes:
                entry.add(Kind.SETTINGS, changes)
            self._pool.record(entry)


def _changes(state: State, asked_for: dict[str, Any]) -> dict[str, Any]:
    """What an opening changes. The campaign's budget and classes stand until the learner's change."""
    changes = {name: value for name, value in asked_for.items() if state.settings.get(name) != value}
    if "learner_budget" in changes:
        changes["budget"] = changes["learner_budget"]
    if declared := changes.get("learner_classes"):
        before = state.settings.get("learner_classes") or []
        # Names that the learner had before have been through whatever the campaign did to them.
        kept = [state.renamed.get(c, c) if c in before else c for c in declared if c not in state.split_up]
        changes["classes"] = Vocabulary(kept + [c for c in state.added if c not in before]).declared
    if not state.settings:
        return {"classes": None, "overlap": 0.0, "holdout": 0.0, "draw_seed": asked_for["seed"]} | changes
    return changes
