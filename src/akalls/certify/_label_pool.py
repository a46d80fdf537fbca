"""A label for every row of a pool, with a bound on how many are wrong."""

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from akalls._inputs.parameters import check_real
from akalls._labelling.classes import DONT_KNOW
from akalls._numerics.rows import NO_ROWS
from akalls.base._classifier import BUDGET_SPENT
from akalls.base._session import Session
from akalls.certify._calibration import hit_scores
from akalls.certify._inspection import CERTIFIED, TOO_MANY_SKIPS, Inspection
from akalls.certify._job import NO_CLASS, WAITING, open_session
from akalls.certify._planning import Plan
from akalls.oracles import Oracle

# The default allowance: a share of the pool, of the rows outside the commonest class, and of a pool in
# which only one class has been seen.
_USUAL_ERROR, _MINORITY_ERROR, _ONE_CLASS_ERROR = 0.02, 0.25, 0.001
_FIRST_TRAINING, _MOST_TRAINING = 40, 4000  # answers
_MOST_TRAINING_SHARE = 0.15  # of the pool. From there on, the most doubtful rows train the model
_TRAINING_STEP = 0.25  # more labels, which are expected to leave this share of the errors:
_ERRORS_AFTER_A_STEP = 0.78
_SETTLED = 0.12  # training ends once a fit changes fewer rows than this share of the allowance
# Until then the model is often surer than it should be, and a lost bet is costly. So whatever it promises,
# it trains up to this multiple of the least draws.
_MOST_SETTLING = 1.3


@dataclass(frozen=True)
class LabelledPool:
    """The result of `label_pool`. One that waits for its first answers has no model, and None as labels.

    Attributes
    ----------
    labels : ndarray
        A label for each row, in the pool's order: the oracle's where it gave one, else the likeliest class.
    certified : bool
        Whether `error_bound` is at most `max_error`.
    error_bound : float
        With probability 1 − δ, at most this share of `labels` differs from the oracle's.
    stop_reason : str
        "certified", "budget_spent", "oracle_quit", "waiting_for_answers" or "too_many_dont_know".
    asked : ndarray
        The ids asked about, in order.
    answers : dict
        Id -> label for those and for the known ones.
    model : classifier
        The fitted learner, for new rows. The bound is about `labels`, from which its predictions can
        differ if it has guesses or class weights, is distilled, or was fitted anew in a later call.
    max_error : float
        The error that was allowed.
    counts : dict
        Class -> how many of `labels` name it.
    most_missed : dict
        Class -> the most rows of it that can have another label. These hold whenever `error_bound` does.

    Examples
    --------
    >>> from akalls import RobustMargin
    >>> X = np.r_[0:100, 200:400.0][:, None]
    >>> result = label_pool(RobustMargin(), X, lambda ids: ids < 100, max_error=0.1, random_state=0)
    >>> result.counts, result.most_missed[True] <= 30
    ({False: 200, True: 100}, True)
    """

    labels: np.ndarray = field(repr=False)
    certified: bool
    error_bound: float
    stop_reason: str
    asked: np.ndarray = field(repr=False)
    answers: dict[Any, Any] = field(repr=False)
    model: Any = field(repr=False)
    max_error: float
    counts: dict[Any, int]
    most_missed: dict[Any, int]


def label_pool(
    learner: Any,
    X: Any = None,
    oracle: Oracle | None = None,
    *,
    max_error: float | None = None,
    delta: float = 0.05,
    budget: int | None = None,
    ids: Iterable[Any] | None = None,
    known: Any = None,
    guesses: Any = None,
    guess_confidence: Any = None,
    random_state: Any = None,
) -> LabelledPool:
    """Label every row, with at most `max_error` of them wrong with probability 1 − δ.

    It trains, asks about the doubtful rows, and draws from the others until too few errors can be left
    among them. A row that the oracle can't answer counts as wrong. If it must stop early, it warns, and
    `error_bound` says what it could certify.

    Parameters
    ----------
    learner : KernelAKALLS, RobustMargin or a strategy, a Pipeline that ends in one, or a Campaign
        Its own budget is not used. A campaign brings its pool, ids and labels, and stores the answers
        and the evidence, so that the next call goes on from them, whatever its arguments.
    X : array, frame, sparse matrix or texts
        The pool. A campaign has its own.
    oracle : callable
        It takes an array of ids and returns their labels. A campaign without one
        queues the questions for `ask` and `tell`.
    max_error : float, optional
        The share of the pool that may be wrong. By default, the smaller of 2% and a quarter of the rows
        that are labelled outside the commonest class, or 0.1% while only one class has been seen.
    delta : float, default=0.05
        The chance that `error_bound` is too low.
    budget : int, optional
        The most questions to ask. In a campaign it covers the earlier calls too.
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
    LabelledPool

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from akalls import RobustMargin
    >>> X, y = make_blobs(5000, centers=[[0, 0], [5, 5]], random_state=0)
    >>> result = label_pool(RobustMargin(), X, lambda ids: y[ids], random_state=0)
    >>> result.certified, result.max_error, len(result.asked) < 400
    (True, 0.02, True)
    """
    max_error = None if max_error is None else check_real("max_error", max_error, high=1, ends="[)")
    delta = check_real("delta", delta, high=1)
    given = {"ids": ids, "known": known, "guesses": guesses, "guess_confidence": guess_confidence}
    session = open_session("label_pool", learner, X, oracle, random_state, **given)
    labelling = _Labelling(session, budget, delta, max_error)
    with session.ledger.keeping_answers():
        result = labelling.result(labelling.run())
        if result.stop_reason not in (CERTIFIED, WAITING):
            warnings.warn(
                f"label_pool stopped ({result.stop_reason}) after {len(result.asked)} questions. "
                f"It certifies an error of at most {result.error_bound:.2%}, not {result.max_error:.2%}.",
                stacklevel=2,
            )
    return result


class _Labelling(Inspection):
    """A hit is a row whose label is not the class in `predicted`, which stays once it is asked about."""

    goes_on_past_skips = False

    def __init__(self, session: Session, budget: int | None, delta: float, max_error: float | None) -> None:
        super().__init__(session, budget, delta)
        self.given_error, self.predicted = max_error, self.job.class_column("predicted")
        self.model: Any = None
        self.scores[self.predicted == NO_CLASS] = np.nan
        self.certificate.forget_gains(np.flatnonzero(self.codes() == NO_CLASS))
        first = min(_FIRST_TRAINING, self.job.budget // 2, self.job.n_rows // 2)
        self.progress.n_training = max(self.progress.n_training, first)

    def columns(self) -> dict[str, np.ndarray]:
        return super().columns() | {"predicted": self.predicted}

    def hits(self) -> np.ndarray:
        codes = self.job.codes()
        return (codes > DONT_KNOW) & (codes != self.predicted)

    def codes(self) -> np.ndarray:
        """The class that each row would get now."""
        codes = self.job.codes()
        return np.where(codes > DONT_KNOW, codes, self.predicted)

    def max_error(self) -> float:
        if self.given_error is not None:
            return self.given_error
        if len(self.ledger.vocabulary.seen) < 2:
            return _ONE_CLASS_ERROR
        codes = self.codes()
        counts = np.bincount(codes[codes != NO_CLASS])
        return min(_USUAL_ERROR, _MINORITY_ERROR * float(counts.sum() - counts.max()) / len(codes))

    def allowance(self) -> int:
        return int(self.max_error() * self.job.n_rows + 1e-9)

    def stop_reason(self) -> str | None:
        if super().stop_reason() is None:
            return None
        self.label_the_rest()  # the default allowance depends on the counts
        reason = super().stop_reason()
        if reason == TOO_MANY_SKIPS and self.n_answers < self.progress.n_training and self.job.remaining:
            return None
        return reason

    def refit_growth(self) -> float:
        return 1 + _TRAINING_STEP

    def training_rows(self) -> np.ndarray:
        """The learner's proposals, until it has the answers that were planned, and a label among them."""
        n = self.progress.n_training - self.n_answers
        if not self.ledger.answers().n_classes:
            n = max(n, self.least_step())
        if n <= 0:
            return NO_ROWS
        own_batch = self.session.learner.next_batch_size(self.n_answers)
        n = max(n, self.least_step()) if self.job.waits else min(n, own_batch)
        n = min(n, self.job.remaining)
        if not len(rows := self.session.propose(n)):  # a campaign has given out all the rows that are left
            rows = self.unasked()[:n]
        self.scores[rows] = np.nan  # chosen for more than their doubt, they would mislead the calibration
        return rows

    def trains_first(self, plan: Plan, chances: np.ndarray, allowed: int) -> bool:
        """While the model has not settled, and a step is cheap or promises to save more than it costs."""
        progress, n_answers = self.progress, self.n_answers
        step = 1 + int(_TRAINING_STEP * n_answers)
        if (
            progress.n_changed <= _SETTLED * (allowed + 1)
            or n_answers >= min(_MOST_TRAINING, _MOST_TRAINING_SHARE * self.job.n_rows)
            or step > self.job.remaining / 2
        ):
            return False
        is_cheap = not progress.n_rounds and n_answers < _MOST_SETTLING * self.least_draws(allowed)
        if not is_cheap and plan.cost - self.plan(_ERRORS_AFTER_A_STEP * chances, allowed).cost <= step:
            return False
        progress.n_training, progress.n_fitted = n_answers + step, 0
        return True

    def rescore(self, rows: np.ndarray) -> None:
        self.model = self.session.fitted_learner(BUDGET_SPENT)
        before = self.predicted[rows]
        self.predict(rows)
        self.progress.n_changed = int(np.count_nonzero(self.predicted[rows] != before))

    def predict(self, rows: np.ndarray) -> None:
        chances = self.session.probabilities(self.fitted(), rows)
        predicted, doubts = chances.argmax(axis=1), 1 - chances.max(axis=1)
        self.certificate.forget_gains(rows[predicted != self.predicted[rows]])
        self.predicted[rows] = predicted
        self.scores[rows] = hit_scores(doubts).astype(np.float32)

    def fitted(self) -> Any:
        if self.model is None:
            self.model = self.session.fitted_learner(BUDGET_SPENT)
        return self.model

    def label_the_rest(self) -> None:
        if len(rows := np.flatnonzero(self.codes() == NO_CLASS)) and self.ledger.answers().n_classes:
            self.predict(rows)

    def result(self, reason: str) -> LabelledPool:
        ledger, n_rows = self.ledger, self.job.n_rows
        asked, answers = ledger.ids.of(self.job.asked()), ledger.labels()
        if not ledger.answers().n_classes:
            if reason != WAITING:
                raise ValueError(f"label_pool got no label ({reason}), so it cannot label the pool.")
            labels = np.full(n_rows, None)
            return LabelledPool(labels, False, 1.0, reason, asked, answers, None, self.max_error(), {}, {})
        if reason != CERTIFIED and not self.progress.n_rounds and self.progress.n_fitted < self.n_answers:
            self.refit()  # no evidence is at stake
        self.label_the_rest()
        classes, codes = list(ledger.vocabulary.seen), self.codes()
        if self.most_hits() > self.allowance() and self.fitted().guidance_ is not None:
            self.use_guessed_classes(classes, codes)
        labels, n_wrong = np.array(classes)[codes], self.most_hits()
        certified, unchecked = n_wrong <= self.allowance(), labels[self.job.codes() <= DONT_KNOW]
        listed = sorted({*ledger.vocabulary.classes().tolist(), *classes})
        return LabelledPool(
            labels,
            certified,
            n_wrong / n_rows,
            CERTIFIED if certified else reason,
            asked,
            answers,
            self.session.wrapped(self.fitted()),
            self.max_error(),
            _counts(labels, listed),
            {label: min(n_wrong, len(unchecked) - n) for label, n in _counts(unchecked, listed).items()},
        )

    def use_guessed_classes(self, classes: list[Any], codes: np.ndarray) -> None:
        """A run that stops early may not have met them all. Adds them, and gives them their rows."""
        if len(rows := self.unasked()):
            guided, best, _ = self.session.predictions(self.fitted(), rows)
            n_answered = len(classes)
            classes += [label for label in guided if label not in classes]
            best = np.array([classes.index(label) for label in guided])[best]
            moved = best >= n_answered
            codes[rows[moved]] = best[moved]
            self.certificate.forget_gains(rows[moved])


def _counts(labels: np.ndarray, classes: list[Any]) -> dict[Any, int]:
    return dict.fromkeys(classes, 0) | Counter(labels.tolist())
