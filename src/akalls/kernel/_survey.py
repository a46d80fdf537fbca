"""What a process makes of a uniform sample of the pool, and whether its sure rows hold up.

Labels near a boundary are coin flips with or without noise. Only a spot check of a sure row can tell.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from akalls._labelling.answers import Answers
from akalls._numerics.rows import NO_ROWS
from akalls.kernel._settings import Calibration, SpotChecks


@dataclass(frozen=True)
class Survey:
    class_shares: np.ndarray = field(default_factory=lambda: np.full(2, 0.5))
    class_weights: np.ndarray | None = None
    error: float = 0.0  # that the process expects of itself
    sure_rows: np.ndarray = field(default_factory=lambda: NO_ROWS)  # the surer half, in the order of checking
    sure_codes: np.ndarray = field(default_factory=lambda: NO_ROWS)
    sure_error: float = 0.0  # that it expects on those
    # The checks so far, older ones counting for less: how many, how many failed, and how many should have.
    checked: float = 0.0
    failed: float = 0.0
    expected: float = 0.0

    def of_sample(
        self, rows: np.ndarray, chances: np.ndarray, fresh: np.ndarray, least_shares: np.ndarray
    ) -> "Survey":
        """From the probabilities of some uniform rows, which are `fresh` if no copy has been asked about."""
        shares, doubt = np.maximum(chances.mean(axis=0), least_shares), 1 - chances.max(axis=1)
        sure = fresh & (doubt <= np.median(doubt))
        return replace(
            self,
            class_shares=shares / shares.sum(),
            error=float(doubt.mean()),
            sure_rows=rows[sure],
            sure_codes=chances[sure].argmax(axis=1),
            sure_error=float(doubt[sure].sum() / max(1, sure.sum())),
        )

    def tallied(self, answers: Answers) -> "Survey":
        """With the checks among these answers: the sure rows up to the first that has no label."""
        labels = dict(zip(*(part.tolist() for part in answers.labelled()), strict=True))
        checks = self.sure_rows[np.logical_and.accumulate(np.isin(self.sure_rows, answers.rows))].tolist()
        wrong = [
            labels[row] != code
            for row, code in zip(checks, self.sure_codes.tolist(), strict=False)
            if row in labels
        ]
        return replace(
            self,
            checked=SpotChecks.memory * self.checked + len(wrong),
            failed=SpotChecks.memory * self.failed + sum(wrong),
            expected=SpotChecks.memory * self.expected + self.sure_error * len(wrong),
        )

    def spot_checks(self, taken: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
        """Those of the next n questions that go to sure rows. They cost least where errors are many."""
        if len(taken) < SpotChecks.first:
            return NO_ROWS
        by_chance = np.sqrt(self.expected) if self.sure_error > SpotChecks.modest else 0
        excess = max(0, self.failed - self.expected - by_chance) / SpotChecks.alarming
        alarm = min(1, (excess + SpotChecks.doubt) / (self.checked + SpotChecks.doubt)) ** 2
        share = min(SpotChecks.per_error * self.error, SpotChecks.most) * alarm
        return self.sure_rows[~np.isin(self.sure_rows, taken)][: rng.binomial(n, share)]

    def unexplained_flips(self, n_labels: int) -> float:
        """The further rate of flips that would make the sure rows fail as often as they really do.

        A process that was tuned on few labels expects too few errors. The checks then correct that guess.
        """
        optimism = Calibration.optimism * self.error / (1 + n_labels / Calibration.optimistic_labels)
        excess = max(0, self.failed - self.sure_error * self.checked) + Calibration.optimism_checks * optimism
        rate = excess / (self.checked + Calibration.optimism_checks)
        return rate / max(1 - 2 * self.sure_error, rate)
