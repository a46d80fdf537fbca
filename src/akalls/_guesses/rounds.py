"""The opinions as the answers grew, and their forecasts of the answers that followed."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from akalls._guesses.correction import Classes, Correction
from akalls._guesses.reading import Guesses
from akalls._guesses.settings import Asking, Stacking
from akalls._guesses.stacking import Forecast, Stack, log_chances, stack
from akalls._guesses.student import Student
from akalls._labelling.answers import Answers
from akalls._numerics.threads import in_blocks

Chances = Callable[[np.ndarray], np.ndarray]  # a fitted learner's probability of each code, for pool rows
ROWS_PER_BLOCK = 1024


class Round:
    """The opinions about the pool after some answers, of which at least one is a label."""

    def __init__(self, answers: Answers, guesses: Guesses, student: Student, learner: Chances) -> None:
        self.answers, self._student, self._learner = answers, student, learner
        self.labelled = answers.labelled()
        self.classes = Classes.of(guesses, self.labelled)
        self.correction = Correction(student, self.classes, self.labelled)

    def opinions(self, rows: np.ndarray, chances: np.ndarray | None = None) -> np.ndarray:
        """A score by row, class and opinion. `chances` stand in for the learner's."""
        chances = self._learner(rows) if chances is None else chances
        own = log_chances(chances, len(self.classes.labels), len(self.labelled.rows))
        return np.stack([own, *self.correction.opinions(self._student.place(rows))], axis=-1)

    def probabilities(
        self, rows: np.ndarray, weights: np.ndarray, chances: np.ndarray | None = None
    ) -> np.ndarray:
        """Of each of `classes`, for any number of rows."""
        given = self._learner(rows) if chances is None else chances

        def stacked(block: slice) -> np.ndarray:
            return softmax(self.opinions(rows[block], given[block]) @ weights, axis=1)

        return in_blocks(stacked, len(rows), ROWS_PER_BLOCK)

    def corrected(self, weights: np.ndarray) -> np.ndarray:
        """The probabilities for the student's sample, which are certain where there is an answer."""
        chances = softmax(self._of_sample @ weights, axis=1)
        _, at, which = np.intersect1d(self._student.sample, self.labelled.rows, return_indices=True)
        chances[at] = np.eye(chances.shape[1])[self.labelled.codes[which]]
        return chances

    @cached_property
    def _of_sample(self) -> np.ndarray:
        return self.opinions(self._student.sample)


class Trial(NamedTuple):
    """A round's forecast for some rows that were answered next."""

    by: Round
    rows: np.ndarray
    forecast: Forecast


class History:
    """Rounds that begin on a fixed schedule. Like a proposer, it keeps only caches of pure functions."""

    def __init__(self, guesses: Guesses, student: Student, fit_learner: Callable[[Answers], Chances]) -> None:
        self._guesses, self._student, self._fit_learner = guesses, student, fit_learner
        self._latest: Round | None = None
        self._rounds: dict[int, Round] = {}
        self._trials: dict[int, tuple[Answers, Trial | None]] = {}

    def rounds(self, answers: Answers) -> list[Round]:
        """The latest that these answers have begun, the oldest first."""
        starts, rounds = _round_starts(answers)[-Asking.remembered_rounds :], {}
        for start in starts:
            rounds[start] = self._round(answers.first(start), self._rounds.get(start))
        self._rounds = rounds
        return list(rounds.values())

    def now(self, answers: Answers) -> Round:
        """The opinions after all these answers."""
        self.rounds(answers)  # first, since going back would cost the learner its checkpoints
        self._latest = self._round(answers, self._rounds.get(len(answers.rows), self._latest))
        return self._latest

    def trials(self, answers: Answers) -> list[Trial]:
        """Of the latest rounds, each on the answers up to the next."""
        rounds, trials = self.rounds(answers), {}
        edges = [*(len(each.answers.rows) for each in rounds), len(answers.rows)]
        for each, (start, end) in zip(rounds, pairwise(edges), strict=True):
            kept, heard = self._trials.get(start), answers.first(end)
            trials[start] = kept if kept and _same_answers(kept[0], heard) else (heard, _trial(each, heard))
        self._trials = trials
        return [trial for _, trial in trials.values() if trial]

    def stack(self, answers: Answers) -> Stack:
        """How much each opinion about a row of the pool counts."""
        forecasts = [trial.forecast for trial in self.trials(answers)]
        if self._student.has_skill:
            return stack(forecasts, Stacking.pool_weights, Stacking.prior_log_odds)
        weights, worth = stack(forecasts, Stacking.pool_weights, Stacking.unexplained_log_odds)
        # The learner chose those rows as the ones that it knew least about, so it looks worse than it is.
        weights[0] = max(weights[0], 1 - worth)
        return Stack(weights, worth)

    def _round(self, answers: Answers, kept: Round | None) -> Round:
        if kept and _same_answers(kept.answers, answers):
            return kept
        return Round(answers, self._guesses, self._student, self._fit_learner(answers))


def _round_starts(answers: Answers) -> list[int]:
    """The numbers of answers, up to these, at which the opinions are renewed. Each holds a label."""
    starts, start = [], Asking.first_round
    while start <= len(answers.rows):
        if answers.first(start).n_classes:
            starts.append(start)
        start = int(start * Asking.growth) + 1
    return starts


def _same_answers(a: Answers, b: Answers) -> bool:
    """Class values count too, since the guesses are matched to them."""
    n = a.n_classes
    return len(a.rows) == len(b.rows) and a.begins_with(b) and a.classes[:n] == b.classes[:n]


def _trial(by: Round, heard: Answers) -> Trial | None:
    """An answer that names a class of which the round knew nothing tells no opinion from another."""
    start, labels = len(by.answers.rows), by.classes.labels
    later = heard.subset(slice(start, start + Stacking.most_rows)).labelled()
    codes = np.array([labels.index(label) if label in labels else -1 for label in later.classes])[later.codes]
    rows = later.rows[codes >= 0]
    return Trial(by, rows, Forecast(by.opinions(rows), codes[codes >= 0], start)) if len(rows) else None
