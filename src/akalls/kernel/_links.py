"""Links: from scores to classes. `z` is a score over its deviation, the label noise included."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from akalls._numerics.probit import FLIP_RATES
from akalls.kernel._settings import Calibration, Priors

_LEAST_CHANCE = 1e-6
_MOST_REDRAWN = 0.8


@dataclass(frozen=True)
class SignLink:
    """Two classes share one score, whose sign is the label unless flipped (Kim and Ghahramani, 2006)."""

    flips: np.ndarray = field(default_factory=lambda: np.full(2, Priors.flip))  # to each class
    sharpness: float = 1.0

    def probabilities(self, z: np.ndarray) -> np.ndarray:
        return self.flips + self._unflipped * ndtr(self.sharpness * z * [-1, 1])

    def weighted(self, z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """z, moved so that the classes tie where their weights times their probabilities do."""
        threshold = (weights[0] / weights.sum() - self.flips[1]) / self._unflipped
        return z - ndtri(np.clip(threshold, _LEAST_CHANCE, 1 - _LEAST_CHANCE)) / self.sharpness

    def gaps(self, scores: np.ndarray) -> np.ndarray:
        """How far the top two classes are from a tie, on the scale of one score."""
        return np.abs(scores[:, 0])

    def winners(self, scores: np.ndarray) -> np.ndarray:
        return (scores[:, 0] > 0).astype(np.intp)

    def lead(self, gaps: np.ndarray, noise: float) -> np.ndarray:
        """The difference between the top two classes' probabilities if the gaps were exactly these."""
        return self._unflipped * (2 * ndtr(gaps / np.sqrt(noise)) - 1)

    def calibrated(self, z: np.ndarray, codes: np.ndarray) -> "SignLink":
        """With the sharpness that best predicts each label, if z is left out of its own."""
        deviations = np.linspace(-3, 3, 25)
        logs = Calibration.sharpness_deviation * deviations
        right = ndtr(np.exp(logs)[:, None] * z[:, 0] * (2 * codes - 1))
        evidence = np.log(self.flips[codes] + self._unflipped * right).sum(axis=1) - deviations**2 / 2
        return replace(self, sharpness=float(np.exp(softmax(evidence) @ logs)))

    def noisier(self, rate: float, shares: np.ndarray) -> "SignLink":
        """With this rate of flips on top, to each class by its share."""
        redrawn = min(2 * rate, _MOST_REDRAWN)
        return replace(self, flips=(1 - redrawn) * self.flips + redrawn * shares)

    @property
    def _unflipped(self) -> float:
        return float(1 - self.flips.sum())


@dataclass(frozen=True)
class PowerLink:
    """Each class has a score, which regresses its indicator (GPML, section 6.5).

    Such a score is itself much like a probability, so the odds follow a power of it. A softmax would be far
    too sure where classes are many. The share `stray` of the labels names any class at all.
    """

    n_classes: int
    stray: float = 0.0

    def probabilities(self, z: np.ndarray) -> np.ndarray:
        return self.stray / self.n_classes + (1 - self.stray) * softmax(_log_odds(z), axis=1)

    def weighted(self, z: np.ndarray, weights: np.ndarray) -> np.ndarray:
        log_odds = _log_odds(z)
        moved = np.log(self.probabilities(z) * weights)
        moved += log_odds.mean(axis=1, keepdims=True) - moved.mean(axis=1, keepdims=True)
        return Calibration.linear_within * np.sinh(moved / Calibration.power)

    def gaps(self, scores: np.ndarray) -> np.ndarray:
        if self.n_classes == 1:
            return np.zeros(len(scores))
        rest = scores.copy()
        rest[np.arange(len(rest)), scores.argmax(axis=1)] = -np.inf
        return (scores.max(axis=1) - rest.max(axis=1)) / np.sqrt(2)

    def winners(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1)

    def lead(self, gaps: np.ndarray, noise: float) -> np.ndarray:
        return gaps * np.sqrt(2 / self.n_classes)

    def calibrated(self, z: np.ndarray, codes: np.ndarray) -> "PowerLink":
        """Stray labels are wrong ones, and those of classes not seen yet, as Good (1953) estimates them."""
        repeated = np.bincount(codes)[codes] > 1
        right = softmax(_log_odds(z[repeated]), axis=1)[np.arange(repeated.sum()), codes[repeated]]
        rates = 2 * FLIP_RATES[:, None]
        evidence = np.log(rates / self.n_classes + (1 - rates) * right).sum(axis=1)
        posterior = softmax(evidence + Priors.clean_labels * np.log(1 - rates[:, 0]))
        wrong = np.exp(posterior @ np.log(rates[:, 0]))
        unseen = Calibration.unseen_per_single * (1 - repeated.mean())
        return replace(self, stray=float(wrong + (1 - wrong) * unseen))


Link = SignLink | PowerLink


def _log_odds(z: np.ndarray) -> np.ndarray:
    return Calibration.power * np.arcsinh(z / Calibration.linear_within)
