"""Expectation propagation for labels that are the sign of a noisy score, flipped at some rate.

Each label is replaced by a Gaussian observation of its score, a *site*, fitted so that the
posterior keeps the mean that the true likelihood would give it. The method is Minka's (2001), as in
section 3.6 of Rasmussen and Williams, Gaussian Processes for Machine Learning.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

FLIP_RATES = np.array([0.002, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3])
_DAMPING = 0.7
_LEAST_SHRINK_PER_PULL = 0.3  # for a label that may be a flip
_LEAST_SHRINK, _MOST_SHRINK = 1e-4, 0.95  # keep a site's precision positive and finite

Flips = float | np.ndarray  # one rate, or those of flips to the first class and to the second


class Sites(NamedTuple):
    precision: np.ndarray  # (n_labels,)
    target: np.ndarray  # (n_labels, n_scores)

    def extended(self, more: "Sites") -> "Sites":
        return Sites(
            np.concatenate([self.precision, more.precision]), np.concatenate([self.target, more.target])
        )

    def towards(self, new: "Sites") -> "Sites":
        """A damped step, which keeps simultaneous updates from oscillating."""
        kept, taken = (1 - _DAMPING) * self.precision, _DAMPING * new.precision
        return Sites(
            kept + taken,
            (kept[:, None] * self.target + taken[:, None] * new.target) / (kept + taken)[:, None],
        )


def match_sites(signs: np.ndarray, mean: np.ndarray, variance: np.ndarray, flip: Flips) -> Sites:
    """The sites for labels whose noisy scores have this mean and variance, given all other labels."""
    rates = np.broadcast_to(flip, 2)
    own, unflipped = rates[(signs > 0).astype(np.intp)], 1 - rates.sum()
    deviation = np.sqrt(variance)
    z = signs * mean / deviation
    pull = unflipped * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / (own + unflipped * ndtr(z))
    return sites_from_moments(signs, mean, variance, pull, pull * (pull + z))


def sites_from_moments(
    signs: np.ndarray, mean: np.ndarray, variance: np.ndarray, pull: np.ndarray, shrink: np.ndarray
) -> Sites:
    """Each moves a score `pull` deviations towards its label, and cuts its variance by `shrink`."""
    # A label that may be a flip would widen the posterior, which a Gaussian site cannot do.
    shrink = np.clip(np.maximum(shrink, _LEAST_SHRINK_PER_PULL * pull**2), _LEAST_SHRINK, _MOST_SHRINK)
    target = mean + signs * np.sqrt(variance) * pull / shrink
    return Sites(shrink / (1 - shrink) / variance, target[:, None])


def flip_rate(signs: np.ndarray, mean: np.ndarray, variance: np.ndarray, doubt: float) -> float:
    """The posterior estimate of the flip rate. The prior is worth `doubt` clean labels."""
    right = ndtr(signs * mean / np.sqrt(variance))
    rates = FLIP_RATES[:, None]
    evidence = np.log(rates + (1 - 2 * rates) * right).sum(axis=1) + doubt * np.log(1 - 2 * FLIP_RATES)
    return float(np.exp(softmax(evidence) @ np.log(FLIP_RATES)))


def flips_by_class(
    signs: np.ndarray, mean: np.ndarray, variance: np.ndarray, doubt: float, shares: np.ndarray
) -> np.ndarray:
    """Like `flip_rate`, but for each of two classes with these shares of the pool.

    A wrong label either names each class equally often, or in proportion to its share. The rarer a class,
    the less likely the first is, since wrong labels alone would soon exceed its share.
    """
    rates = np.concatenate([FLIP_RATES[:, None] * [1, 1], FLIP_RATES[:, None] * 2 * shares])
    prior = np.log([shares.min(), 1 - shares.min()])[:, None] + doubt * np.log(1 - 2 * FLIP_RATES)
    right, own = ndtr(signs * mean / np.sqrt(variance)), rates[:, (signs > 0).astype(np.intp)]
    evidence = np.log(own + (1 - rates.sum(axis=1, keepdims=True)) * right).sum(axis=1)
    return np.exp(softmax(evidence + prior.ravel()) @ np.log(rates))


def label_noise(variance: np.ndarray, noise: float, flip: float) -> np.ndarray:
    """The variance of a Gaussian observation that tells as much as a label whose score is near zero."""
    return (noise + variance) * np.pi / 2 / (1 - 2 * flip) ** 2 - variance
