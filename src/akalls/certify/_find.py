"""The rows of one class, with a bound on the share that was missed."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from akalls._inputs.parameters import check_real
from akalls._labelling.classes import Vocabulary
from akalls._labelling.spelling import misspelt_class
from akalls._numerics.rows import NO_ROWS
from akalls._numerics.seeds import random_stream
from akalls.base._classifier import BUDGET_SPENT
from akalls.base._session import Session
from akalls.certify._calibration import hit_scores, log_odds
from akalls.certify._inspection import CERTIFIED, Inspection
from akalls.certify._job import WAITING, open_session
from akalls.certify._query import query_matches
from akalls.certify._wording import Wording
from akalls.oracles import Oracle

_QUERY_ALONE = 32  # answers. If they bring no positive, the query chooses half of the rows from then on
_MOST_PROPOSED = 500  # answers, after which random rows do as well as the learner's and cost no time
# Ruling out a first positive takes 1 − δ of the pool in any case, and one that a bet meets is costly.
_SHARE_BEFORE_BETTING = 0.5
# Each fit scores the whole pool, which can wait while this share of the answers are positive anyway.
_HITTING, _GROWTH_WHILE_HITTING, _GROWTH = 0.8, 2.0, 1.1
_WORTH_A_QUESTION = 0.1  # the chance of a positive from which a row is asked about, whatever the plan


@dataclass(frozen=True)
class Found:
    """The result of `find`.

    Attributes
    ----------
    positives : ndarray
        The ids of the rows labelled positive, known ones included, in the order of their answers.
    recall_bound : float
        With probability 1 − δ, `positives` holds at least this share of the pool's positives.
    certified : bool
        Whether `recall_bound` is at least the recall that was asked for.
    most_missed : int
        The same bound as a number: the most positives that are not in `positives`.
    stop_reason : str
        "certified", "budget_spent", "oracle_quit", "waiting_for_answers" or "too_many_dont_know".
    asked : ndarray
        The ids asked about, in order.
    answers : dict
        Id -> label for those and for the known ones.

    Examples
    --------
    >>> from akalls import RobustMargin
    >>> X = np.arange(300.0)[:, None]
    >>> found = find(RobustMargin(), X, lambda ids: ids < 60, positive=True, recall=0.8, random_state=0)
    >>> len(found.positives), found.most_missed <= 15, found.stop_reason
    (60, True, 'certified')
    """

    positives: np.ndarray = field(repr=False)
    recall_bound: float
    certified: bool
    most_missed: int
    stop_reason: str
    asked: np.ndarray = field(repr=False)
    answers: dict[Any, Any] = field(repr=False)


def find(
    learner: Any,
    X: Any = None,
    oracle: Oracle | None = None,
    *,
    positive: Any,
    recall: float = 0.95,
    delta: float = 0.05,
    budget: int | None = None,
    query: str | list[str] | None = None,
    ids: Iterable[Any] | None = None,
    known: Any = None,
    guesses: Any = None,
    guess_confidence: Any = None,
    random_state: Any = None,
) -> Found:
    """Find at least the share `recall` of the positive rows, with probability 1 − δ.

    It asks about the likeliest positives, and then draws from the other rows until too few can be left
    among them. A row that the oracle can't answer counts as a missed positive. If it must stop early, it
    warns, and `recall_bound` says what it could certify.

    Parameters
    ----------
    learner : KernelAKALLS, RobustMargin or a strategy, a Pipeline that ends in one, or a Campaign
        It ranks the rows, though plain texts are ranked by a search model of their own. Its budget is not
        used. A campaign brings its pool, ids and labels, and stores the answers and the evidence, so that
        the next call goes on from them.
    X : array, frame, sparse matrix or texts
        The pool. A campaign has its own.
    oracle : callable
        It takes an array of ids and returns their labels. A campaign without one
        queues the questions for `ask` and `tell`.
    positive : label
        The class to find. All others are negative.
    recall : float, default=0.95
        The share of the positives to find.
    delta : float, default=0.05
        The chance that `recall_bound` is too high.
    budget : int, optional
        The most questions to ask. In a campaign it covers the earlier calls too.
    query : str or list of str, optional
        Search words. The rows whose texts match best come first, until the positives found outweigh them.
    ids : array, optional
        A name for each row, as in `fit`.
    known : dict, optional
        Id -> label, for labels that cost nothing.
    guesses, guess_confidence : array or dict, optional
        A cheap label for each row, and how sure it is. They never count as answers.
    random_state : int, optional
        Seeds the draws, and the learner if it has no seed. A campaign's own seed is the default.

    Returns
    -------
    Found

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from akalls import RobustMargin
    >>> X, y = make_blobs([4700, 300], centers=[[0, 0], [6, 6]], random_state=0)
    >>> found = find(RobustMargin(), X, lambda ids: y[ids], positive=1, recall=0.9, random_state=0)
    >>> found.certified, len(found.positives), len(found.asked) < 1200
    (True, 300, True)
    """
    recall, delta = check_real("recall", recall, high=1, ends="(]"), check_real("delta", delta, high=1)
    if (positive := Vocabulary().resolve(positive)) is None:
        raise ValueError("positive must name the class to find.")
    given = {"ids": ids, "known": known, "guesses": guesses, "guess_confidence": guess_confidence}
    session = open_session(f"find {positive}", learner, X, oracle, random_state, **given)
    screening = _Screening(session, budget, delta, positive, recall, query)
    with session.ledger.keeping_answers():
        found = screening.result(screening.run())
        if found.stop_reason not in (CERTIFIED, WAITING):
            warnings.warn(
                f"find stopped ({found.stop_reason}) after {len(found.asked)} questions. "
                f"It certifies a recall of at least {found.recall_bound:.1%}, not {recall:.1%}.",
                stacklevel=2,
            )
    return found


class _Screening(Inspection):
    """A hit is a positive row."""

    goes_on_past_skips = True

    def __init__(
        self, session: Session, budget: int | None, delta: float, positive: Any, recall: float, query: Any
    ) -> None:
        super().__init__(session, budget, delta)
        self.positive, self.recall = positive, recall
        self.positive_code()  # refuses a label that no answer could be
        self.matches = None if query is None else query_matches(query, session.X)

    def positive_code(self) -> int | None:
        vocabulary = self.ledger.vocabulary
        label = vocabulary.resolve(self.positive)
        if label in vocabulary.seen:
            return vocabulary.seen.index(label)
        if not vocabulary.declared and (meant := misspelt_class(label, vocabulary.seen)) is not None:
            raise ValueError(
                f"positive={label!r} looks like a misspelling of {meant!r}. If it is a class of its own, "
                "list it with the others in the learner's classes=."
            )
        return None

    def hits(self) -> np.ndarray:
        return self.job.codes() == self.positive_code()

    def allowance(self) -> int:
        return int(self.hits().sum() * (1 / self.recall - 1) + 1e-9)

    def training_rows(self) -> np.ndarray:
        """Until the answers can rank the rows: the best matches, the learner's choice and random rows.

        The learner covers the pool, but would dwell on a boundary between two negative classes.
        """
        if self.can_rank() or self.n_answers >= _SHARE_BEFORE_BETTING * self.job.n_rows:
            return NO_ROWS
        unasked, n, rows = self.unasked(), self.step(), NO_ROWS
        if self.matches is not None:
            best = unasked[np.argsort(-self.matches[unasked], kind="stable")[:n]]
            alone = self.n_answers < _QUERY_ALONE and not self.hits().any()
            rows = best[self.matches[best] > 0][: n if alone else n // 2]
        if self.n_answers < _MOST_PROPOSED and (n_proposed := (n - len(rows)) // 2):
            rows = np.r_[rows, self.session.propose(n_proposed, pending=rows)]
        rng = random_stream(self.session.seed, "cold start", self.n_answers)
        return np.r_[rows, rng.permutation(unasked[~np.isin(unasked, rows)])[: n - len(rows)]]

    def worth_asking(self, chances: np.ndarray, allowed: int) -> np.ndarray:
        """A budget that could not certify a recall of even a half is better spent on the likeliest rows."""
        return (chances > _WORTH_A_QUESTION) | (allowed > max(self.allowance(), self.hits().sum()))

    def refit_growth(self) -> float:
        since_fit = self.hits()[self.ledger.answers().rows[self.progress.n_fitted :]]
        return _GROWTH_WHILE_HITTING if since_fit.sum() >= _HITTING * len(since_fit) else _GROWTH

    def can_rank(self) -> bool:
        return self.positive_code() is not None and self.ledger.answers().n_classes > 1

    def rescore(self, rows: np.ndarray) -> None:
        if not self.can_rank():
            self.scores[rows] = log_odds(np.array((self.hits().sum() + 0.5) / (self.n_answers + 1)))
            return
        if self.wording is None:
            scores = self.learners_log_odds(rows)
        else:
            answered = self.ledger.answers().labelled().rows
            scores = self.wording.log_odds(answered, self.hits()[answered])[rows]
            if not self.session.knows_only_texts():
                scores = (scores + self.learners_log_odds(rows)) / 2
        if self.matches is not None:  # the query counts as one more positive
            scores = _blended(scores, self.matches[rows], share=1 / (1 + self.hits().sum()))
        self.scores[rows] = scores.astype(np.float32)  # as a campaign stores them

    def learners_log_odds(self, rows: np.ndarray) -> np.ndarray:
        model = self.session.fitted_learner(BUDGET_SPENT)
        return hit_scores(self.session.probabilities(model, rows)[:, self.positive_code()])

    @cached_property
    def wording(self) -> Wording | None:
        texts = self.session.texts()
        return Wording(texts, random_stream(self.session.seed, "wording")) if Wording.suits(texts) else None

    def result(self, reason: str) -> Found:
        ids, answered, missed = self.ledger.ids, self.ledger.answers().rows, self.most_hits()
        positives = answered[self.hits()[answered]]
        bound = len(positives) / (len(positives) + missed) if missed else 1.0
        certified = reason == CERTIFIED
        return Found(
            ids.of(positives),
            max(bound, self.recall * certified),
            certified,
            missed,
            reason,
            ids.of(self.job.asked()),
            self.ledger.labels(),
        )


def _blended(scores: np.ndarray, others: np.ndarray, share: float) -> np.ndarray:
    """Log-odds in whose order other scores, on any scale, have this share."""
    rescaled = scores.mean() + (others - others.mean()) * scores.std() / (others.std() or 1)
    return (1 - share) * scores + share * rescaled
