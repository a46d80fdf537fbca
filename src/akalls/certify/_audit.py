"""An interval for a classifier's accuracy, precision, recall or F1 on a pool."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from akalls._inputs.parameters import check_count, check_real, draw_seed
from akalls._labelling.classes import DONT_KNOW
from akalls._labelling.ids import RowIds
from akalls._labelling.ledger import UNASKED, Ledger
from akalls.base._classifier import BUDGET_SPENT, POOL_EXHAUSTED
from akalls.base._session import SessionSource
from akalls.certify._draws import batch_size
from akalls.certify._interval import Interval
from akalls.certify._job import Job, open_session
from akalls.certify._metrics import Metric, check_metric
from akalls.certify._strata import Strata
from akalls.certify._subject import Subject
from akalls.oracles import Oracle

_SHEET_ROWS = 50  # through ask and tell, an audit that may stop early queues at least this many at a time


@dataclass(frozen=True)
class Audit:
    """The result of `audit`.

    Attributes
    ----------
    low, high : float
        With probability 1 − δ, the metric on the pool lies between these.
    estimate : float
        The metric as the draws show it, weighted by their chances. "Don't know" counts as wrong.
    n_draws : int
        The rows that the interval rests on, with those whose labels were known.
    stop_reason : str
        "budget_spent", "width_reached", "target_settled", "pool_exhausted", "oracle_quit" or
        "waiting_for_answers".
    asked : ndarray
        The ids asked about in this call, or by this audit of a campaign.
    labels : dict
        Id -> label for those and for the known ones. Pass it as `known=` to continue.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = np.zeros((50, 1)), np.arange(50) < 40
    >>> audit(DummyClassifier().fit(X, y), X, lambda ids: y[ids])
    Audit(low=0.8, high=0.8, estimate=0.8, n_draws=50, stop_reason='pool_exhausted')
    """

    low: float
    high: float
    estimate: float
    n_draws: int
    stop_reason: str
    asked: np.ndarray = field(repr=False)
    labels: dict[Any, Any] = field(repr=False)


def audit(
    model: Any,
    X: Any = None,
    oracle: Oracle | None = None,
    *,
    budget: int = 200,
    metric: str = "accuracy",
    positive: Any = None,
    delta: float = 0.05,
    width: float | None = None,
    target: float | None = None,
    tightest_at: int = 200,
    classes: Iterable[Any] | None = None,
    ids: Iterable[Any] | None = None,
    known: Any = None,
    random_state: Any = 0,
) -> Audit:
    """Bound any fitted classifier's accuracy, or a class's precision, recall or F1, on the pool X.

    Rows are drawn at random, doubtful ones more often. The interval holds however wrong the model's
    probabilities are, and at all sample sizes at once. To look and then continue, call again with
    `known=report.labels`. "Don't know" counts as wrong for `low` and as right for `high`.

    Parameters
    ----------
    model : a fitted classifier, or a Campaign
        Of a campaign, the model is audited that it has when the audit begins. Call again to go on.
    X : array, frame, sparse matrix or texts
        The pool, as the model takes it. A campaign has its own.
    oracle : callable
        It takes an array of ids and returns their labels. A campaign without one
        queues the questions for `ask` and `tell`.
    budget : int, default=200
        The most questions to ask in this call, or in all the calls of a campaign's audit.
    metric : {"accuracy", "precision", "recall", "f1"}, default="accuracy"
        What to bound. All but accuracy are about the class `positive`.
    positive : label, optional
        The class whose precision, recall or F1 is meant.
    delta : float, default=0.05
        The chance that the interval misses.
    width, target : float, optional
        Stop once the interval is at most this wide, or lies wholly on one side of the target.
    tightest_at : int, default=200
        The number of draws for which the interval is tuned. Keep it when you continue.
    classes : list, optional
        The allowed answers. By default they are the model's classes, or any other label that is not
        plainly a misspelling of one.
    ids : array, optional
        A name for each row, as in `fit`.
    known : dict, optional
        Id -> label. One is used, free, only if its row is drawn, so it cannot bias the result.
    random_state : int, default=0
        Seeds the draws. Keep it when you continue.

    Returns
    -------
    Audit

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = np.zeros((1000, 1)), np.arange(1000) < 900
    >>> report = audit(DummyClassifier().fit(X, y), X, lambda ids: y[ids], target=0.75)
    >>> report.stop_reason, 0.75 <= report.low <= 0.9 <= report.high
    ('target_settled', True)
    """
    delta, tightest_at = check_real("delta", delta, high=1), check_count("tightest_at", tightest_at)
    budget = check_count("budget", budget, low=0)
    for name, value in (("width", width), ("target", target)):
        if value is not None:
            check_real(name, value, high=1)
    check_metric(metric, positive)
    if isinstance(model, SessionSource):
        given = {"ids": ids, "known": known, "classes": classes}
        session = open_session(f"audit {metric} {positive}", model, X, oracle, random_state, **given)
        job = Job(session.ledger, budget, session.job_state)
        subject = Subject.of_campaign(session, job, positive)
    elif X is None or oracle is None:
        raise TypeError("Call audit(model, X, oracle), audit(campaign, oracle=oracle) or audit(campaign).")
    else:
        names = RowIds.of_pool(X, ids)
        subject, vocabulary = Subject.of_model(
            model, X, names.n_rows, classes, positive, draw_seed(random_state)
        )
        job = Job(Ledger(names, vocabulary, budget, oracle, known), budget)
    draws = _Draws(job, subject, metric, delta, tightest_at)
    with job.ledger.keeping_answers():
        reason = draws.run(width, target)
    (low, high), asked = draws.interval.ends(), job.ledger.ids.of(job.asked())
    return Audit(low, high, draws.interval.estimate(), draws.n, reason, asked, job.ledger.labels())


class _Draws:
    """Takes the rows in an order that is fixed before any answer, and tells the interval of each."""

    def __init__(self, job: Job, subject: Subject, name: str, delta: float, planned_draws: int) -> None:
        self.job, self.subject, self.n = job, subject, 0
        metric = Metric(name, int(subject.is_positive.sum()))
        if name == "precision" and not metric.n_predicted:
            raise ValueError("The model predicts the positive class for no row, so it has no precision.")
        self.strata = Strata(subject.doubts, subject.is_positive, metric, planned_draws)
        self.interval = Interval(metric, self.strata, delta, planned_draws)
        # Exponential clocks ring in the order of draws without replacement (Efraimidis and Spirakis, 2006).
        rates = self.strata.rates[self.strata.of_row]
        rows = np.flatnonzero((rates > 0) & (metric.n_predicted > 0))
        self.order = rows[np.argsort(subject.clocks[rows] / rates[rows])]

    def run(self, width: float | None, target: float | None) -> str:
        while True:
            rows = self.next_rows(may_stop_early=width is not None or target is not None)
            self.job.request(rows)
            if len(self.job.outstanding()):
                self.subject.save(self.job, finished=False)
            codes, gave_up = self.job.ledger.buy_leading(rows)
            for row, code in zip(rows.tolist(), codes, strict=False):
                is_wrong = code != DONT_KNOW and self.subject.is_wrong(row, code, self.job.ledger.vocabulary)
                self.interval.hear(
                    self.strata.of_row[row], may_be_wrong=is_wrong or code == DONT_KNOW, is_wrong=is_wrong
                )
            self.n += len(codes)
            low, high = self.interval.ends()
            stops = {
                "width_reached": width is not None and high - low <= width,
                "target_settled": target is not None and not low < target <= high,
                self.job.interruption: gave_up,
                POOL_EXHAUSTED: self.n == len(self.order),
                BUDGET_SPENT: not len(rows),
            }
            if reason := next((name for name, applies in stops.items() if applies), None):
                self.subject.save(self.job, finished=reason != self.job.interruption)
                return reason

    def next_rows(self, may_stop_early: bool) -> np.ndarray:
        rows = self.order[self.n : self.n + batch_size(self.n)]
        if self.job.waits and (self.job.ledger.codes(rows) == UNASKED).any():
            rows = self.order[self.n :][: max(_SHEET_ROWS, self.n // 2) if may_stop_early else None]
        return rows[np.cumsum(self.job.ledger.codes(rows) == UNASKED) <= self.job.remaining]
