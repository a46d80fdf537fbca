"""Which rows an audit draws, and how often."""

import numpy as np

from akalls.certify._calibration import Calibration, log_odds
from akalls.certify._metrics import Metric

# Errors gather among the most doubtful rows, so the strata are finest there.
_QUANTILES = 1 - np.array([0.8, 0.6, 0.4, 0.25, 0.15, 0.08, 0.04, 0.02, 0.01, 0.005])
_LEAST_DOUBT, _MOST_DOUBT = 1e-4, 0.95
# Errors could hide among the surest rows, so each stratum is drawn as if its variance were higher by
# this many errors in the draws that are planned. Recall and F1 mostly draw rows that seldom err.
_HIDDEN_ERRORS = {"accuracy": 20, "precision": 20, "recall": 5, "f1": 5}
_EXPECTED_RANGE = 0.2, 0.8  # of the metric, whatever the model claims, so that neither side is starved


class Strata:
    """The rows in groups that share their doubt, and whether they are predicted positive.

    Attributes
    ----------
    of_row : ndarray of shape (n_rows,)
    sizes, is_positive, rates : ndarray of shape (n_strata,)
        A draw takes one of the rows that are left, with a chance in proportion to its stratum's rate.
    """

    def __init__(self, doubts: np.ndarray, is_positive: np.ndarray, metric: Metric, n_draws: int) -> None:
        ranks = np.zeros(len(doubts), dtype=np.intp)
        for side in (is_positive, ~is_positive):
            if side.any():
                ranks[side] = np.searchsorted(np.quantile(doubts[side], _QUANTILES), doubts[side])
        names, self.of_row, self.sizes = np.unique(
            2 * ranks + is_positive, return_inverse=True, return_counts=True
        )
        self.is_positive = names % 2
        scores = log_odds(np.clip(np.bincount(self.of_row, doubts) / self.sizes, _LEAST_DOUBT, _MOST_DOUBT))
        sides = (self.is_positive == side for side in np.unique(self.is_positive))
        self._calibrations = [(side, Calibration(scores[side], self.sizes[side])) for side in sides]
        self.rates = self._rates(metric, n_draws)

    def __len__(self) -> int:
        return len(self.sizes)

    def chances(self, errors: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Each stratum's chance of an error, after it has had so many in so many draws."""
        chances = np.empty(len(self))
        for side, calibration in self._calibrations:
            chances[side] = calibration.chances(errors[side], draws[side])
        return chances

    def by_side(self, amounts: np.ndarray) -> np.ndarray:
        """The sums over the strata predicted negative, and over those predicted positive."""
        return np.bincount(self.is_positive, amounts, minlength=2)

    def _rates(self, metric: Metric, n_draws: int) -> np.ndarray:
        """Neyman's allocation (1934): in proportion to how much a row's label would move the metric."""
        chances = self.chances(np.zeros(len(self)), np.zeros(len(self)))
        expected = np.clip(metric.value(self.by_side(chances * self.sizes)), *_EXPECTED_RANGE)
        weights = metric.limit(np.array([expected]))[0][self.is_positive, 0]
        return weights * np.sqrt(chances * (1 - chances) + _HIDDEN_ERRORS[metric.name] / n_draws)
