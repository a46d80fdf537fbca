"""Learners that only propose rows, so that one loop serves `fit`, campaigns and experiments."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from akalls._base import BUDGET_SPENT, ORACLE_QUIT, POOL_EXHAUSTED, ActiveClassifier
from akalls._ledger import Answers, Ledger
from akalls._validation import Matrix, check_count
from akalls.oracles import StopLabelling

NO_ROWS = np.empty(0, dtype=np.intp)
FIRST_BATCH = 10
BATCH_GROWTH = 12  # an automatic batch adds a twelfth to the answers so far


class Proposer(Protocol):
    """A learner bound to one pool and one seed.

    A proposal is a pure function of the pool, the seed and the arguments. Whatever a proposer
    keeps between calls is a cache, which it must check against the answers that it is given.
    """

    def propose(self, answers: Answers, pending: np.ndarray, n: int) -> np.ndarray:
        """`n` distinct rows that are neither answered nor pending. That many exist."""


@dataclass(eq=False, repr=False, kw_only=True)
class ProposingClassifier(ActiveClassifier):
    """An active classifier made of a proposer and a model of the answers."""

    batch_size: int | None = None

    @abstractmethod
    def _proposer(self, pool: Matrix, seed: int) -> Proposer:
        """Bind the learner to a checked pool."""

    @abstractmethod
    def _adopt(self, proposer: Any, answers: Answers) -> None:
        """Set the fitted model from answers that hold at least one label. It must not keep the pool."""

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size)

    def _next_batch_size(self, n_answers: int) -> int:
        return self.batch_size or max(FIRST_BATCH - n_answers, n_answers // BATCH_GROWTH, 1)

    def _learn(self, pool: Matrix, ledger: Ledger, seed: int) -> str:
        proposer = self._proposer(pool, seed)
        reason = self._spend(proposer, ledger)
        if (answers := ledger.answers()).n_classes:
            self._adopt(proposer, answers)
        return reason

    def _spend(self, proposer: Proposer, ledger: Ledger) -> str:
        """Buy proposals until the budget, the pool or the oracle ends, and say which did."""
        while ledger.remaining > 0:
            answers = ledger.answers()
            if not (left := ledger.ids.n_rows - len(answers.rows)):
                return POOL_EXHAUSTED
            n = min(self._next_batch_size(len(answers.rows)), ledger.remaining, left)
            spent = ledger.spent
            try:
                ledger.buy(proposer.propose(answers, NO_ROWS, n))
            except StopLabelling:
                return ORACLE_QUIT
            if ledger.spent == spent:
                raise RuntimeError(f"{type(self).__name__} proposed no row that is still unlabelled.")
        return BUDGET_SPENT
