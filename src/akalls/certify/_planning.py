"""Guessing what is left to pay in `label_pool`. A bad guess costs labels, never the guarantee."""

from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

_LEAST_RATIO, _MOST_RATIO = 0.15, 0.7


class Plan(NamedTuple):
    n_doubtful: int
    """How many of the most doubtful rows to hand to the oracle."""
    n_draws: float
    """The random draws expected to certify the rest."""
    ratio: float
    """The error rate to bet on, as a share of the most that is allowed."""

    @property
    def cost(self) -> float:
        return self.n_doubtful + self.n_draws


def cheapest_plan(
    doubts: np.ndarray, n_rows: int, allowed: int, delta: float, most_doubtful: float = np.inf
) -> Plan:
    """The split of n_rows into handed and certified rows that is expected to cost least.

    `doubts` holds the chances of being wrong of those rows, or of a uniform sample of them.
    """
    ascending = np.sort(np.minimum(doubts, 1))
    kept = np.arange(1, len(doubts) + 1)
    n_kept = kept * n_rows / len(doubts)
    expected, limit = ascending.cumsum() / kept, np.minimum((allowed + 1) / n_kept, 1 - 1e-9)
    ratio = np.clip(expected / limit, _LEAST_RATIO, _MOST_RATIO)
    # The wealth's expected growth per draw, when errors come at the expected rate.
    growth = sum(
        rel_entr(p, q) - rel_entr(p, bet)
        for p, q, bet in ((expected, limit, ratio * limit), (1 - expected, 1 - limit, 1 - ratio * limit))
    )
    draws = np.minimum(np.log(1 / delta) / np.maximum(growth, 1e-12), np.maximum(n_kept - allowed, 0))
    handed = n_rows - n_kept
    # Among equal costs, handing rows over is better than drawing them, as it picks the worst.
    best = np.where(handed <= most_doubtful + 1e-6, handed + draws * (1 + 1e-6), np.inf).argmin()
    return Plan(round(handed[best]), float(draws[best]), float(ratio[best]))
