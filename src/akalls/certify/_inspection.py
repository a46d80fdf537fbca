"""The loop that `find` and `label_pool` share: ask until few enough hits can be left."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import brentq

from akalls._labelling.classes import DONT_KNOW
from akalls._labelling.ledger import UNASKED
from akalls._labelling.oracle import StopLabelling
from akalls._numerics.seeds import random_stream
from akalls.base._classifier import BUDGET_SPENT
from akalls.base._session import Session
from akalls.certify._calibration import hit_chances
from akalls.certify._certificate import Certificate, Standing, draw_chances
from akalls.certify._draws import batch_size, fresh_stream
from akalls.certify._job import Job
from akalls.certify._planning import Plan, cheapest_plan

CERTIFIED, TOO_MANY_SKIPS = "certified", "too_many_dont_know"
_LEAST_STEP, _LEAST_SHEET = 8, 25  # questions at a time, to an oracle and through ask and tell
_STEP_GROWTH = 0.125  # a step of outright questions adds this share to the answers
# Rounds start small and grow, so that the plan can follow what they show before much is staked.
_FIRST_ROUND, _ROUND_GROWTH = 0.15, 0.5  # shares of the least draws, and of the answers since the first round
# Answers -> how much they must grow before the model is fitted again. Late fits are slow and gain little.
_REFIT_GROWTH = {0: 1.0, 400: 1.25, 2000: 2.0}
_REFIT_GROWTH_WHILE_DRAWING = 1.5
_BUDGET_MARGIN = 1.5  # standard deviations of a round's size. One that outruns the budget proves nothing
_AIM_GROWTH = 1.2  # from one number of hits to the next that a short budget may reach


@dataclass
class Progress:
    """What a campaign stores besides the certificate and the rows' scores."""

    n_rounds: int = 0
    n_before_rounds: int = 0  # the answers when the first round was played
    n_fitted: int = 0  # the answers when the rows were last scored
    n_classes: int = 0  # and the classes among them
    n_training: int = 0  # the answers up to which the learner chooses the rows
    n_changed: int = 0  # the rows to which the last fit gave another class


class Inspection(ABC):
    """Asks outright about the likeliest hits, and then draws from the other rows in rounds.

    `scores` holds the model's log-odds of a hit. An answered row keeps its last before the answer, or NaN.
    """

    goes_on_past_skips: ClassVar[bool]  # as if they were no hits, once they rule out a certificate

    def __init__(self, session: Session, budget: int | None, delta: float) -> None:
        self.session, self.ledger, self.delta = session, session.ledger, delta
        self.job = job = Job(session.ledger, budget, session.job_state)
        self.scores, self.progress = job.column("scores", np.nan), Progress(**job.fact("progress", {}))
        self.certificate = Certificate(
            job.column("evidence", 0.0),
            job.column("settled", 0.0),
            job.fact("attempt", 0),
            forfeited=min(0.0, job.fact("losses", 0.0) - job.column("losses", 0.0).sum()),
        )

    @abstractmethod
    def hits(self) -> np.ndarray:
        """Whether each row has a label that shows it to be a hit."""

    @abstractmethod
    def allowance(self) -> int:
        """How many hits may be left, among the unasked rows and those that the oracle could not answer."""

    @abstractmethod
    def rescore(self, rows: np.ndarray) -> None:
        """Fit the model to the answers so far, and set the scores of these rows."""

    @abstractmethod
    def refit_growth(self) -> float:
        """The least growth of the answers from the last fit to the next."""

    @abstractmethod
    def training_rows(self) -> np.ndarray:
        """Rows to ask about for the model's sake, or none if it is time for a plan."""

    def trains_first(self, plan: Plan, chances: np.ndarray, allowed: int) -> bool:
        """Whether to put the plan off for more `training_rows`."""
        return False

    def worth_asking(self, chances: np.ndarray, allowed: int) -> np.ndarray:
        """Which rows to ask about outright, whatever the plan, if it aims to leave `allowed` hits."""
        return np.zeros(len(chances), dtype=bool)

    def columns(self) -> dict[str, np.ndarray]:
        """What a campaign stores for each row."""
        evidence = {"evidence": self.certificate.evidence, "settled": self.certificate.settled}
        return evidence | {"scores": self.scores.astype(np.float32)}

    def run(self) -> str:
        """Returns the stop reason."""
        try:
            while not (reason := self.stop_reason()):
                if not len(self.job.outstanding()):
                    self._choose_rows()
                    self._save()
                rows = self.job.outstanding()[: self.job.remaining]
                self.ledger.buy(
                    rows if self.job.waits else rows[: max(_LEAST_SHEET, batch_size(self.n_answers))]
                )
        except StopLabelling:
            return self.stop_reason() or self.job.interruption
        return reason

    def stop_reason(self) -> str | None:
        standing, allowance = self.standing(), self.allowance()
        if self.certificate.most_hits(standing, self.delta) <= allowance:
            return CERTIFIED
        if standing.skipped.sum() > allowance and (
            not self.goes_on_past_skips or self.certificate.most_hits(self._aim()[0], self.delta) <= allowance
        ):
            return TOO_MANY_SKIPS
        return None if self.job.remaining else BUDGET_SPENT

    @property
    def n_answers(self) -> int:
        return self.ledger.n_known + self.ledger.spent

    def standing(self) -> Standing:
        codes = self.job.codes()
        return Standing(self.hits(), codes == DONT_KNOW, codes == UNASKED)

    def unasked(self) -> np.ndarray:
        return np.flatnonzero(self.job.codes() == UNASKED)

    def most_hits(self) -> int:
        return self.certificate.most_hits(self.standing(), self.delta)

    def least_step(self) -> int:
        return min(_LEAST_SHEET if self.job.waits else _LEAST_STEP, self.job.remaining)

    def step(self) -> int:
        """How many outright questions to put before the next look at the answers."""
        return min(max(self.least_step(), int(_STEP_GROWTH * self.n_answers)), self.job.remaining)

    def least_draws(self, allowed: int) -> float:
        """What it takes to rule out more than this many hits if there is none."""
        return self.job.n_rows * (1 - self.delta ** (1 / (allowed + 1)))

    def plan(self, chances: np.ndarray, allowed: int) -> Plan:
        standing = self._aim()[0]
        needed = self.certificate.needed(standing, self.delta)
        return cheapest_plan(chances, self.certificate.evidence[standing.unasked], needed, allowed)

    def refit(self) -> None:
        self.progress.n_fitted, self.progress.n_classes = self.n_answers, len(self.ledger.vocabulary.seen)
        if len(rows := self.unasked()):
            self.rescore(rows)

    def _aim(self) -> tuple[Standing, int]:
        """The standing to plan from, and how many of the unasked rows may be hits."""
        standing, allowance = self.standing(), self.allowance()
        if standing.skipped.sum() > allowance:
            standing = standing._replace(skipped=np.zeros_like(standing.skipped))
        return standing, allowance - int(standing.skipped.sum())

    def _save(self) -> None:
        losses = self.certificate.losses(self.standing())
        facts: dict[str, Any] = {
            "progress": asdict(self.progress),
            "attempt": self.certificate.attempt,
            "losses": self.certificate.forfeited + float(losses.sum()),
        }
        self.job.save(facts, self.columns() | {"losses": losses})

    def _choose_rows(self) -> None:
        if not self.progress.n_rounds:
            self.progress.n_before_rounds = self.n_answers
        standing, allowed = self._aim()
        self.certificate.settle(standing, self.delta, allowed)
        if len(rows := self.training_rows()):
            self.job.request(rows)
            return
        if self._is_stale():
            self.refit()
            if self.stop_reason():
                return
        rows, answered = self.unasked(), self.ledger.answers().labelled().rows
        ages = np.maximum(self.progress.n_before_rounds - np.arange(len(answered)), 0)
        past = self.scores[answered], standing.hits[answered], ages
        chances = hit_chances(self.scores[rows], *past, self.allowance())
        plan, allowed = self._affordable_plan(chances)
        if not self.trains_first(plan, chances, allowed):
            # A pool is often sorted by class or time, so its order must not break ties.
            shuffled = random_stream(self.session.seed, "ties", self.n_answers).permutation(len(rows))
            ranked = shuffled[np.argsort(-self.scores[rows[shuffled]], kind="stable")]
            self._follow(plan, rows[ranked], chances[ranked], allowed)

    def _is_stale(self) -> bool:
        if (
            self.progress.n_classes != len(self.ledger.vocabulary.seen)
            or np.isnan(self.scores[self.unasked()]).any()
        ):
            return True
        n_fitted, is_drawing = self.progress.n_fitted, self.progress.n_rounds > 0
        growth = max(factor for n, factor in _REFIT_GROWTH.items() if n_fitted >= n)
        growth = max(growth, self.refit_growth(), _REFIT_GROWTH_WHILE_DRAWING * is_drawing)
        return self.n_answers >= n_fitted * growth

    def _affordable_plan(self, chances: np.ndarray) -> tuple[Plan, int]:
        """For the allowance, or for the least number of hits that the budget can be expected to reach."""
        allowed = self._aim()[1]
        while (plan := self.plan(chances, allowed)).cost > self.job.remaining:
            allowed = min(int(_AIM_GROWTH * allowed) + 1, len(chances) - self.job.remaining)
        return plan, allowed

    def _follow(self, plan: Plan, rows: np.ndarray, chances: np.ndarray, allowed: int) -> None:
        """Ask outright about the likeliest hits, and play a round once few of them are left."""
        kept, step = plan.kept(chances, self.certificate.evidence[rows], allowed), self.step()
        can_pay_for_round = self.job.remaining >= _LEAST_STEP
        outright = (kept == 1) | self.worth_asking(chances, allowed) | (not can_pay_for_round)
        self.job.request(rows[outright][: min(step, len(rows) - allowed)])
        if outright.sum() < step / 2 and len(rows) - outright.sum() > allowed:
            rows, kept = rows[~outright], kept[~outright]
            rng = fresh_stream(self.session.seed, np.r_[self.progress.n_rounds], *self.ledger.answers())
            self.job.request(
                self.certificate.play_round(rows, self._next_level(rows, kept, allowed), kept, rng)
            )
            self.progress.n_rounds += 1

    def _next_level(self, rows: np.ndarray, kept: np.ndarray, allowed: int) -> float:
        """One that would do if the round drew no hit, within limits on the round's size."""
        evidence, needed = (
            self.certificate.evidence[rows],
            self.certificate.needed(self._aim()[0], self.delta),
        )
        level = self.certificate.level_that_suffices(rows, needed, allowed) + 1e-9

        def expected_draws(level: float) -> float:
            return float(draw_chances(np.maximum(level - evidence, 0), kept).sum())

        since_first = self.n_answers - self.progress.n_before_rounds
        most = max(self.least_step(), _FIRST_ROUND * self.least_draws(allowed), _ROUND_GROWTH * since_first)
        spare = self.job.remaining - len(self.job.outstanding())
        most = min(most, max(1, spare - _BUDGET_MARGIN * np.sqrt(spare)))
        least = min(self.least_step(), most, len(rows) / 10)
        if least <= (size := expected_draws(level)) <= most:
            return level
        size = np.clip(size, least, most)
        return brentq(lambda level: expected_draws(level) - size, evidence.min(), evidence.max() + 50)
