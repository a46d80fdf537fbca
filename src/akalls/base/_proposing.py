"""Learners that only propose rows, so that one loop serves `fit`, campaigns and experiments."""

import sys
from abc import abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np

from akalls._guesses.blend import Blend
from akalls._guesses.guide import Guidance, Guide
from akalls._guesses.reading import Guesses
from akalls._inputs.parameters import check_count
from akalls._labelling.answers import Answers
from akalls._labelling.ledger import UNASKED, Ledger
from akalls._labelling.oracle import StopLabelling
from akalls._numerics.rows import NO_ROWS, take
from akalls._numerics.threads import one_blas_thread
from akalls.base._classifier import BUDGET_SPENT, ORACLE_QUIT, POOL_EXHAUSTED, ActiveClassifier
from akalls.base._weights import ClassWeights

FIRST_BATCH = 8  # fewer labels say too little to steer the next question
BATCH_GROWTH = 12  # an automatic batch adds a twelfth to the answers, which costs few labels and much time


class Proposer(Protocol):
    """What chooses a learner's next questions, for one pool and one seed.

    A proposal is a pure function of the pool, the seed and the arguments. Whatever a proposer
    keeps between calls is a cache, which it must check against the answers that it is given.

    Examples
    --------
    >>> class InOrder:
    ...     def propose(self, answers, pending, n):
    ...         return np.setdiff1d(np.arange(100), np.r_[answers.rows, pending])[:n]
    >>> InOrder().propose(Answers(np.array([0, 2]), np.array([0, 1])), np.array([1]), 2).tolist()
    [3, 4]
    """

    def propose(self, answers: Answers, pending: np.ndarray, n: int) -> np.ndarray:
        """The positions of distinct rows that are neither answered nor pending.

        Parameters
        ----------
        answers : Answers
            The answers so far, in asking order.
        pending : ndarray
            The positions of rows that await their answer.
        n : int
            How many rows to give. That many exist.
        """


@dataclass(eq=False, repr=False, kw_only=True)
class ProposingClassifier(ActiveClassifier):
    """An active classifier made of a proposer and a model of the answers.

    A subclass writes `make_proposer`, `fit_answers` and `code_probabilities`. It then works in campaigns
    and in `label_pool`, and `compare` scores it on the way to its budget.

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

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> class Shares(ProposingClassifier):
    ...     def make_proposer(self, pool, seed):
    ...         def in_order(answers, pending, n):
    ...             return np.setdiff1d(np.arange(len(pool)), np.r_[answers.rows, pending])[:n]
    ...         return SimpleNamespace(propose=in_order)
    ...     def fit_answers(self, proposer, answers):
    ...         self.counts_ = np.bincount(answers.labelled().codes)
    ...     def code_probabilities(self, X):
    ...         return np.tile(self.counts_ / self.counts_.sum(), (len(X), 1))
    >>> model = Shares(budget=4).fit(np.eye(5), ["spam", "ham", "ham", "ham", "spam"])
    >>> model.predict_proba(np.eye(5)[:1]).tolist()
    [[0.75, 0.25]]
    """

    batch_size: int | None = None

    guidance_ = cast(Guidance | None, None)  # what a fit made of its guesses; no parameter

    @abstractmethod
    def make_proposer(self, pool: Any, seed: int) -> Proposer:
        """The `Proposer` for a pool.

        Parameters
        ----------
        pool : array or sparse matrix
            The rows, as `check_rows` returns them.
        seed : int
            The seed of every random draw.
        """

    @abstractmethod
    def fit_answers(self, proposer: Any, answers: Answers) -> None:
        """Set the fitted model. It must not keep the pool.

        Parameters
        ----------
        proposer : Proposer
            The result of `make_proposer`.
        answers : Answers
            They hold at least one label.
        """

    @abstractmethod
    def code_probabilities(self, X: Any) -> np.ndarray:
        """For each row, the probability of each class code that the answers hold.

        Parameters
        ----------
        X : array or sparse matrix
            Rows, as `check_rows` returns them.
        """

    def predict_codes(self, X: Any) -> np.ndarray:
        return self.code_probabilities(X).argmax(axis=1)

    def predict(self, X: Any) -> np.ndarray:
        if (blend := self._blend) is None:
            return super().predict(X)
        X = self._check_queries(X)
        weights = self.class_weights().by_code(blend.labels, blend.shares)
        best = (blend.probabilities(X, self.code_probabilities(X)) * weights).argmax(axis=1)
        return self.classes_[np.searchsorted(self.classes_, blend.labels)[best]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each row, the probability of each of `classes_`.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            Rows in the same form as the pool.
        """
        by_code = self.code_probabilities(X := self._check_queries(X))
        if (blend := self._blend) is None:
            return self.spread_over_classes(by_code, self._columns)
        return self.spread_over_classes(
            blend.probabilities(X, by_code), np.searchsorted(self.classes_, blend.labels)
        )

    @property
    def guess_accuracy_(self) -> dict[Any, float]:
        """After a fit with guesses: guess -> the estimated share of its rows for which it is right."""
        if self.guidance_ is None:
            raise AttributeError("guess_accuracy_ needs a fit with guesses, and at least one label.")
        return self.guidance_.accuracy

    @property
    def _blend(self) -> Blend | None:
        return None if self.guidance_ is None else self.guidance_.blend

    @property
    def uses_guesses(self) -> bool:
        """Whether `predict` and `predict_proba` draw on guesses, besides the model of the answers."""
        return self._blend is not None

    def class_weights(self) -> ClassWeights:
        """What an error on each class costs: the same, unless the learner has a `class_weight`."""
        return ClassWeights(getattr(self, "class_weight", None))

    def own_model(self, proposer: Any, pool: Any, answers: Answers) -> Callable[[np.ndarray], np.ndarray]:
        """A function from positions in the pool to the `code_probabilities` of a copy of the learner.

        A fit with guesses calls it often, so a learner may override it with something faster.

        Parameters
        ----------
        proposer : Proposer
            The result of `make_proposer`.
        pool : array or sparse matrix
            The rows, as `check_rows` returns them.
        answers : Answers
            What the copy is fitted on.
        """
        other = copy(self)
        other.fit_answers(proposer, answers)
        other._columns = np.arange(answers.n_classes)
        return lambda rows: other.code_probabilities(take(pool, rows))

    def close_ledger(self, ledger: Ledger, reason: str) -> None:
        super().close_ledger(ledger, reason)
        if self._blend is not None and not ledger.vocabulary.declared:
            self.classes_ = np.array(sorted(self._blend.labels))
            self._columns = np.searchsorted(self.classes_, ledger.vocabulary.seen)

    def next_batch_size(self, n_answers: int) -> int:
        """How many questions to ask at once.

        Parameters
        ----------
        n_answers : int
            The questions so far.
        """
        return int(self.batch_size or max(FIRST_BATCH - n_answers, n_answers // BATCH_GROWTH, 1))

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size)

    def learn(self, pool: Any, ledger: Ledger, seed: int) -> str:
        return self._learn_with_guesses(pool, ledger, seed, None)

    def _learn_with_guesses(self, pool: Any, ledger: Ledger, seed: int, guesses: Guesses | None) -> str:
        loop = AskingLoop(self, pool, seed, guesses)
        try:
            reason = loop.spend(ledger)
        except StopLabelling:
            reason = ORACLE_QUIT
        loop.finish(self, ledger)
        return reason


@dataclass
class _BoundLearner:
    learner: ProposingClassifier
    pool: Any
    seed: int

    @cached_property
    def proposer(self) -> Proposer:
        return self.learner.make_proposer(self.pool, self.seed)

    def own_model(self, answers: Answers) -> Callable[[np.ndarray], np.ndarray]:
        return self.learner.own_model(self.proposer, self.pool, answers)


class AskingLoop:
    """Turns a learner's proposals into purchases. Guesses, if there are any, choose part of each batch."""

    def __init__(
        self, learner: ProposingClassifier, pool: Any, seed: int, guesses: Guesses | None = None
    ) -> None:
        self._learner, self._bound = learner, _BoundLearner(learner, pool, seed)
        costs = learner.class_weights().by_code
        self._guide = None if guesses is None else Guide(guesses, pool, seed, self._bound.own_model, costs)

    def next_rows(
        self, ledger: Ledger, pending: np.ndarray = NO_ROWS, n: int | None = None, most: int = sys.maxsize
    ) -> np.ndarray:
        """Up to n rows to ask about, or the learner's own batch. Empty if the budget or the pool is gone."""
        answers = ledger.answers()
        n_taken = len(answers.rows) + len(pending)
        wanted = n or self._learner.next_batch_size(n_taken)
        n = int(min(wanted, most, ledger.remaining - len(pending), ledger.ids.n_rows - n_taken))
        if n <= 0:
            return NO_ROWS
        with one_blas_thread():
            rows = self._propose(self._guide_for(ledger), answers, pending, n)
        inside = rows[(rows >= 0) & (rows < ledger.ids.n_rows)]
        fresh = set(inside[ledger.codes(inside) == UNASKED].tolist()).difference(pending.tolist())
        if rows.shape != (n,) or len(fresh) != n:
            raise RuntimeError(
                f"A proposal must be {n} distinct rows that nobody was asked about, not {rows}."
            )
        return rows

    def spend(self, ledger: Ledger, until: int | None = None) -> str:
        """Buy proposals until the ledger has spent that many, or all its budget. Returns the stop reason."""
        until = ledger.budget if until is None else until
        while len(rows := self.next_rows(ledger, most=until - ledger.spent)):
            ledger.buy(rows, final=False)
        ledger.settle()
        return BUDGET_SPENT if ledger.spent >= until else POOL_EXHAUSTED

    def finish(self, learner: ProposingClassifier, ledger: Ledger) -> None:
        """Give a learner the model of the answers so far."""
        answers = ledger.answers()
        with one_blas_thread():
            guide = self._guide_for(ledger) if answers.n_classes else None
            learner.guidance_ = None if guide is None else guide.outcome(answers)
            if answers.n_classes:
                learner.fit_answers(self._bound.proposer, answers)

    def with_guesses(self, fitted: ProposingClassifier, rows: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """A learner's probability of each code for rows of the pool, once each row's own guess counts too."""
        if self._guide is None or fitted.guidance_ is None:
            return chances
        with one_blas_thread():
            return self._guide.probabilities(fitted.guidance_.answers, rows, chances)

    def _guide_for(self, ledger: Ledger) -> Guide | None:
        if self._guide is not None:
            self._guide.declare(ledger.vocabulary.declared)
        return self._guide

    def _propose(self, guide: Guide | None, answers: Answers, pending: np.ndarray, n: int) -> np.ndarray:
        guided = NO_ROWS if guide is None else guide.propose(answers, pending, n)
        if len(guided) == n:
            return guided
        own = np.asarray(
            self._bound.proposer.propose(answers, np.r_[pending, guided], n - len(guided)), dtype=np.intp
        )
        return np.r_[guided, own] if len(guided) else own
