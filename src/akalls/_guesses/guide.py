"""The guesses at work beside a learner: they steer its questions and join its model."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from akalls._guesses.blend import Blend, Reader
from akalls._guesses.reading import Guesses
from akalls._guesses.rounds import Chances, History, Round
from akalls._guesses.settings import Asking
from akalls._guesses.student import Student
from akalls._labelling.answers import Answers
from akalls._numerics.rows import NO_ROWS, copy_groups, take
from akalls._numerics.seeds import random_stream
from akalls._search.batches import Design, Shortlist, fill_batch, weighted_draw
from akalls._search.scanning import sample_rows


class Guidance(NamedTuple):
    answers: Answers
    classes: list[Any]  # the answered ones, by code, and then those that are only guessed
    costs: np.ndarray  # of an error on each
    accuracy: dict[Any, float]  # of each guess
    blend: Blend | None  # None if the features say nothing about the guesses


class _Doubtful(NamedTuple):
    """The rows whose class is least sure as a round begins."""

    of: Round
    worth: float
    rows: np.ndarray
    doubts: np.ndarray
    covariance: np.ndarray
    noise: float

    def shortlist(self, taken: np.ndarray, n: int, rng: np.random.Generator) -> Shortlist:
        is_taken, need = np.isin(self.rows, taken), self.doubts**Asking.doubt_power + 1e-12
        free, since = np.flatnonzero(~is_taken), np.flatnonzero(is_taken)
        drawn = free[weighted_draw(need[free], max(Asking.shortlisted, 4 * n), rng)]

        def design(lot: np.ndarray) -> Design:
            together, doubts = np.r_[since, drawn[lot]], self.doubts[drawn[lot]] + 1e-6
            noise = np.full(len(together), self.noise)
            return Design(self.covariance[np.ix_(together, together)], noise, doubts, doubts**2)

        return Shortlist(self.rows[drawn], design)


class Guide:
    """Guesses bound to a pool and a seed. Like a proposer, it keeps only caches of pure functions.

    `fit_learner` gives the learner's own model of some answers, and `costs` what an error on each class
    costs, given the classes and their shares of the pool.
    """

    def __init__(
        self,
        guesses: Guesses,
        pool: Any,
        seed: int,
        fit_learner: Callable[[Answers], Chances],
        costs: Callable[[Sequence[Any], np.ndarray], np.ndarray],
    ) -> None:
        self._guesses, self._seed = guesses, seed
        self._fit_learner, self._costs, self._read = fit_learner, costs, Reader()
        self._rows = self._read(pool)
        self._doubtful: _Doubtful | None = None

    def declare(self, classes: list[Any] | None) -> None:
        """Follow the ledger's declared classes, which a campaign may set or rename after it is opened."""
        if classes != self._guesses.declared:
            self._guesses = self._guesses._replace(declared=classes)
            vars(self).pop("_history", None)

    def propose(self, answers: Answers, pending: np.ndarray, n: int) -> np.ndarray:
        """The guesses' part of a batch of n: none if the features say nothing about them."""
        if not self._student.has_skill or not (rounds := self._history.rounds(answers)):
            return NO_ROWS
        if self._doubtful is None or self._doubtful.of is not rounds[-1]:
            self._doubtful = self._find_doubtful(rounds[-1])
        taken, share = np.r_[answers.rows, pending], (1 - Asking.learner_share) * self._doubtful.worth
        n = int(share * (len(taken) + n)) - int(share * len(taken))
        shortlist = self._doubtful.shortlist(taken, n, random_stream(self._seed, "guided batch", len(taken)))
        return fill_batch(shortlist, n) if (n := min(n, len(shortlist.rows))) else NO_ROWS

    def outcome(self, answers: Answers) -> Guidance:
        """What a fitted learner keeps. The answers hold a label."""
        now, student = self._history.now(answers), self._student
        guessed, values = student.rows.guesses, self._guesses.values
        corrected = now.corrected(self._history.stack(answers).weights)
        right = (corrected * now.classes.named[guessed]).sum(axis=1)
        costs = self._costs(now.classes.labels, np.average(corrected, axis=0, weights=student.weights))
        accuracy = {
            values[at]: float(right[guessed == at].mean()) for at in np.unique(guessed) if at < len(values)
        }
        blend = Blend.of(now, self._history, student, self._read) if student.has_skill else None
        return Guidance(answers, now.classes.labels, costs, accuracy, blend)

    def probabilities(self, answers: Answers, rows: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The probability of each of `Guidance.classes` for rows of the pool, given the learner's own."""
        return self._history.now(answers).probabilities(rows, self._history.stack(answers).weights, chances)

    @cached_property
    def _student(self) -> Student:
        return Student(self._rows, self._guesses, random_stream(self._seed, "student"))

    @cached_property
    def _history(self) -> History:
        return History(self._guesses, self._student, self._fit_learner)

    def _find_doubtful(self, current: Round) -> _Doubtful:
        rows, (weights, worth) = self._candidates(current.answers), self._history.stack(current.answers)
        if not len(rows):
            return _Doubtful(current, worth, rows, np.empty(0), np.empty((0, 0)), 1.0)
        n_classes = len(current.classes.labels)
        # The learner's opinion costs most, so the others screen the rows.
        chances = current.probabilities(rows, weights, np.full((len(rows), n_classes), 1 / n_classes))
        costs = self._costs(current.classes.labels, chances.mean(axis=0))
        most_doubtful = np.argsort(-self._doubts(current, rows, chances * costs), kind="stable")
        rows = rows[most_doubtful[: Asking.candidates]]
        doubts = self._doubts(current, rows, current.probabilities(rows, weights) * costs)
        return _Doubtful(
            current, worth, rows, doubts, *current.correction.covariance_and_noise(self._student.place(rows))
        )

    def _candidates(self, answers: Answers) -> np.ndarray:
        """The sample and as many other rows, less those that equal an answered or an earlier one."""
        rows, n_answers = self._student.sample, len(answers.rows)
        rng = random_stream(self._seed, "guided rows", n_answers)
        rows = np.r_[answers.rows, np.union1d(rows, sample_rows(len(self._guesses.codes), len(rows), rng))]
        firsts = np.unique(copy_groups(take(self._rows, rows)))
        return rows[firsts[firsts >= n_answers]]

    def _doubts(self, current: Round, rows: np.ndarray, stakes: np.ndarray) -> np.ndarray:
        """From 0, if one class has all that is at stake, to 1 for a tie."""
        if stakes.shape[1] < 2:
            return np.ones(len(rows))
        second, first = np.partition(stakes, -2, axis=1)[:, -2:].T
        only_guessed = current.classes.named[:, current.answers.n_classes :].sum(axis=1)
        unconfirmed = only_guessed[self._guesses.codes[rows]]
        return np.maximum(1 - (first - second) / stakes.sum(axis=1), Asking.unconfirmed_doubt * unconfirmed)
