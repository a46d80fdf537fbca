"""A learner at work on a pool: the one interface that campaigns, `label_pool` and `compare` use."""

from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
import scipy.sparse as sp

from akalls._guesses.reading import read_guesses
from akalls._inputs.parameters import draw_seed
from akalls._labelling.cells import cells
from akalls._labelling.ledger import Ledger
from akalls._labelling.oracle import Oracle
from akalls._numerics.rows import NO_ROWS, copy_groups, take
from akalls._tables.kinds import LEFT_OUT
from akalls._tables.table import Table
from akalls.base._classifier import open_ledger
from akalls.base._proposing import AskingLoop, ProposingClassifier
from akalls.base._wrappers import inner_learner, unwrap


def proposing_learner(estimator: Any) -> ProposingClassifier:
    """The learner itself, checked."""
    learner = inner_learner(estimator)
    if isinstance(learner, type):
        raise TypeError(f"{learner.__name__} is a class. Pass an instance, such as {learner.__name__}().")
    if not isinstance(learner, ProposingClassifier):
        raise TypeError(
            f"{type(learner).__name__} cannot be used here. Pass KernelAKALLS, RobustMargin or a strategy "
            "from akalls.strategies, alone, in Distilled or as the last step of a Pipeline."
        )
    learner.check_parameters()
    return learner


class Predictions(NamedTuple):
    classes: list[Any]
    best: np.ndarray  # positions in `classes`
    probabilities: np.ndarray | None  # if they were worked out on the way

    @property
    def labels(self) -> np.ndarray:
        return np.array(self.classes, dtype=object)[self.best]


class JobState(Protocol):
    """Where a job such as `label_pool` keeps what it must remember from one call to the next."""

    def load(self, part: str) -> Any:
        """The JSON value last saved under this name, or None."""

    def save(self, part: str, value: Any) -> None:
        """Replace it. It is on disk when this returns."""


class Session:
    """Asks in steps, and gives the model at any point. With the same batches it asks what `fit` asks.

    Parameters
    ----------
    learner : KernelAKALLS, RobustMargin or a strategy, alone, in Distilled or at the end of a Pipeline
        It is cloned. Earlier steps are fitted on X once, without labels.
    X : array, frame, sparse matrix or texts
        The pool.
    y : array, optional
        An answer key for simulations, of which only the labels that are asked for are read.
    oracle : callable, optional
        In place of `y`: it takes an array of ids and returns their labels.
    ids : array, optional
        A name for each row. By default rows are named as in `fit`.
    known : dict, optional
        Id -> label, for labels that cost nothing.
    guesses, guess_confidence : array or dict, optional
        A cheap label for each row, and how sure it is. They never count as answers.
    random_state : int, optional
        The seed of any draws that are not the learner's, and the learner's too if it has none.

    Attributes
    ----------
    ledger : Ledger
        The answers and the budget.
    learner : ProposingClassifier
        The unfitted learner, out of its wrappers.
    seed : int
        The seed of the draws that are not the learner's.
    X : array, frame, sparse matrix or texts
        The pool as it was given.
    job_state : JobState or None
        Where a job stores its progress, if a campaign gave the session.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from akalls import KernelAKALLS
    >>> X, y = load_iris(return_X_y=True)
    >>> session = Session(KernelAKALLS(budget=30, random_state=0), X, y)
    >>> reason = session.spend(until=20)
    >>> session.model(reason).n_labels_
    20
    """

    def __init__(
        self,
        learner: Any,
        X: Any,
        y: Any = None,
        *,
        oracle: Oracle | None = None,
        ids: Iterable[Any] | None = None,
        known: Any = None,
        guesses: Any = None,
        guess_confidence: Any = None,
        random_state: Any = None,
    ) -> None:
        own = proposing_learner(learner)
        self.ledger = open_ledger(own, X, y, oracle, ids, known)
        cheap = read_guesses(guesses, guess_confidence, X, self.ledger)
        self.X, self.seed, self._has_guesses = X, draw_seed(random_state), cheap is not None
        self.job_state: JobState | None = None
        own_seed = self.seed if own.random_state is None else draw_seed(own.random_state)
        self.learner, rows, self._wrap = unwrap(learner, X, own_seed, self.ledger.ids.values)
        self._pool = self.learner.check_rows(rows, reset=True)
        self._loop = AskingLoop(self.learner, self._pool, own_seed, cheap)

    def on(self, ledger: Ledger, seed: int | None = None, job_state: JobState | None = None) -> Self:
        """The same learner and pool, and what it has worked out about them, with other answers.

        Parameters
        ----------
        ledger : Ledger
            The other answers, to the same pool.
        seed : int, optional
            Another seed for the draws that are not the learner's.
        job_state : JobState, optional
            Where the new session's job stores its progress.
        """
        other = copy(self)
        other.ledger, other.seed = ledger, self.seed if seed is None else seed
        other.job_state = job_state
        return other

    def propose(self, n: int | None = None, pending: np.ndarray = NO_ROWS) -> np.ndarray:
        """The positions of the rows to ask about next. It buys nothing.

        Parameters
        ----------
        n : int, optional
            The most rows. By default it is the learner's own batch size.
        pending : array of int, optional
            The positions of rows whose answers are on their way.
        """
        return self._loop.next_rows(self.ledger, pending, n)

    def spend(self, until: int | None = None) -> str:
        """Ask the oracle about the learner's proposals, and return the stop reason.

        Parameters
        ----------
        until : int, optional
            Stop once this many questions have been asked in all. By default it is the budget.
        """
        return self._loop.spend(self.ledger, until)

    def fitted_learner(self, stop_reason: str) -> ProposingClassifier:
        """A copy of the learner, as `fit` would leave it after the answers so far.

        Parameters
        ----------
        stop_reason : str
            Becomes its `stop_reason_`.
        """
        learner = copy(self.learner)
        self._loop.finish(learner, self.ledger)
        learner.close_ledger(self.ledger, stop_reason)
        return learner

    def wrapped(self, fitted_learner: ProposingClassifier) -> Any:
        """A fitted learner back in its wrappers, so that it takes rows as the user has them.

        Parameters
        ----------
        fitted_learner : ProposingClassifier
            From the method of that name.
        """
        return self._wrap(fitted_learner)

    def model(self, stop_reason: str) -> Any:
        """The whole fitted estimator for the answers so far.

        Parameters
        ----------
        stop_reason : str
            Becomes its learner's `stop_reason_`.
        """
        return self.wrapped(self.fitted_learner(stop_reason))

    def texts(self) -> list[str]:
        """Each row's columns that the learner reads as text, joined. Empty if there is none."""
        if not isinstance(pool := self._pool, Table):
            return []
        columns = (pool.distinct_texts(at) for at, kind in enumerate(pool.kinds) if kind == "text")
        cells = ([distinct[at] for at in source.tolist()] for distinct, source in columns)
        return list(map("\n".join, zip(*cells, strict=True)))

    def knows_only_texts(self) -> bool:
        """Whether `texts` holds all that the learner has: no other column, no encoder and no guesses."""
        only_texts = isinstance(self._pool, Table) and set(self._pool.kinds) <= {"text", *LEFT_OUT}
        return only_texts and getattr(self.learner, "text_encoder", None) is None and not self._has_guesses

    def probabilities(self, fitted_learner: ProposingClassifier, rows: np.ndarray) -> np.ndarray:
        """The probability of each class for rows of the pool, counting each row's own guess.

        The columns follow the order in which the answers first named the classes.

        Parameters
        ----------
        fitted_learner : ProposingClassifier
            From the method of that name.
        rows : array of int
            Positions in the pool.
        """
        own = self._own_probabilities(fitted_learner, rows)
        chances, n_answered = self._loop.with_guesses(fitted_learner, rows, own), own.shape[1]
        # What goes to a class that is only guessed is doubt about all the others.
        return chances[:, :n_answered] + chances[:, n_answered:].sum(axis=1, keepdims=True) / n_answered

    def predictions(self, fitted_learner: ProposingClassifier, rows: np.ndarray) -> Predictions:
        """What the whole estimator predicts for rows of the pool, counting each row's own guess.

        Parameters
        ----------
        fitted_learner : ProposingClassifier
            From the method of that name, once there is a label.
        rows : array of int
            Positions in the pool.

        Returns
        -------
        named tuple
            `classes` lists the answered classes, and any that so far are only guessed. `best` has each row's
            position among them, in which class weights count. `probabilities` has a column for each of them
            if there are guesses, and is None otherwise, since the method of that name gives them.
        """
        if (guidance := fitted_learner.guidance_) is not None:
            own = self._own_probabilities(fitted_learner, rows)
            chances = self._loop.with_guesses(fitted_learner, rows, own)
            return Predictions(guidance.classes, (chances * guidance.costs).argmax(axis=1), chances)
        X, classes = take(self.X, rows), list(self.ledger.vocabulary.seen)
        labels, which = np.unique(self.wrapped(fitted_learner).predict(X), return_inverse=True)
        return Predictions(classes, np.array([classes.index(label) for label in cells(labels)])[which], None)

    def _own_probabilities(self, fitted_learner: ProposingClassifier, rows: np.ndarray) -> np.ndarray:
        """Copies of a row of numbers are scored once."""
        X = take(self._pool, rows)
        if not (sp.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind == "f" and X.ndim == 2)):
            return fitted_learner.code_probabilities(X)
        distinct, source = np.unique(copy_groups(X), return_inverse=True)
        return fitted_learner.code_probabilities(X if len(distinct) == len(rows) else X[distinct])[source]


@runtime_checkable
class SessionSource(Protocol):
    """Something that brings its own pool and answers, as a `Campaign` does.

    `audit`, `find` and `label_pool` take one in place of a learner and a pool.

    Examples
    --------
    >>> from akalls import Campaign
    >>> issubclass(Campaign, SessionSource)
    True
    """

    def session(self, job: str, oracle: Oracle | None, X: Any = None, random_state: Any = None) -> Session:
        """A session for the job of this name, with the `job_state` that its earlier calls left.

        Its ledger holds all the answers so far, and stores new ones as they come. The job sets its budget.
        Without an oracle, `ledger.buy` queues the rows that have no answer, and raises `StopLabelling`.

        Parameters
        ----------
        job : str
            The name under which the job's progress is stored.
        oracle : callable or None
            It takes an array of ids and returns their labels.
        X : array, frame, sparse matrix or texts, optional
            If it is given, it must be the source's own pool.
        random_state : int, optional
            The seed of the job's draws.
        """
