"""The model for two classes: a probit with a fitted sharpness and flip rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from akalls._numerics.probit import Sites, flip_rate, match_sites

USUAL_AMPLITUDES = np.array([1.5, 0.5, 1.2])  # of the plain, whitened and principal priors
_AMPLITUDE_DEVIATION = 1.2  # of their logarithms
_TUNING_SWEEPS, _UPDATE_SWEEPS = 6, 2
_PROBIT_TO_LOGIT = 1.7


@dataclass(frozen=True)
class Probit:
    """Two classes and few features: P(code 1) = flip + (1 − 2 flip) Φ(w · x), with a Gaussian posterior on w.

    The prior on w mixes those of `Features`. Its fitted size is the sharpness of the boundary.
    """

    amplitudes: np.ndarray
    flip: float
    sites: Sites
    mean: np.ndarray
    covariance: np.ndarray
    centre: float = 0.0  # the band's middle, as a quantile of Φ; class weights move it
    offset: float = 0.0  # the score, on either side of the middle, at which labels tell most
    columns = None

    @property
    def logit_scale(self) -> float:
        """From scores to the logits of a row with typical uncertainty."""
        typical = np.trace(self.covariance[:-1, :-1]) / len(self.covariance) + self.covariance[-1, -1]
        return float(_PROBIT_TO_LOGIT / np.sqrt(1 + min(typical, 3)))

    @property
    def weights(self) -> np.ndarray:
        return np.outer(self.mean, [-0.5, 0.5]) * self.logit_scale

    def moments(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of each row's score."""
        return _moments(with_ones(Z), self.mean, self.covariance)

    def left_out(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for the fitted rows, each without its own label."""
        return _without_own_site(*self.moments(Z), self.sites)

    def chance(self, scores: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The probability of code 1."""
        return self.flip + (1 - 2 * self.flip) * clean_chance(scores, variance)

    def shares(self, sample: np.ndarray) -> np.ndarray:
        """Each class's share of these rows, flips aside."""
        share = clean_chance(*self.moments(sample)).mean()
        return np.array([1 - share, share])

    def tilted(self, log_weights: np.ndarray) -> "Probit":
        """With its band where the weighted probabilities tie."""
        return replace(self, centre=float(ndtri(softmax(log_weights)[0])))

    def certainty(self, Z: np.ndarray) -> np.ndarray:
        """How far each score lies from those that are wanted, in units of its own uncertainty."""
        distance, variance = self._distance(Z)
        return distance / np.sqrt(variance)

    def sorter(self, sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """An order for rows that arrive one by one, scaled on the tenth of a sample nearest the boundary."""
        distance, variance = self._distance(sample)
        nearest = np.argsort(distance)[: len(sample) // 10 + 1]
        return partial(self._by_leverage, 2.5 * float(np.median(variance[nearest])))

    def _by_leverage(self, most_variance: float, Z: np.ndarray) -> np.ndarray:
        """Puts first the rows near the boundary whose labels would tell most, without favouring outliers."""
        distance, variance = self._distance(Z)
        return distance / np.minimum(variance, most_variance) ** 2

    def _distance(self, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, variance = self.moments(Z)
        if self.centre:
            scores = scores - self.centre * np.sqrt(1 + variance)
        return np.abs(np.abs(scores) - self.offset), variance

    def refitted(
        self,
        priors: np.ndarray,
        Z: np.ndarray,
        scale: float,
        match: Callable[[np.ndarray, np.ndarray], Sites],
    ) -> np.ndarray:
        """The mean of w under another likelihood, which reads the scores times `scale`.

        `match` gives the fitted rows' sites from the left-out means and variances of their noisy scores.
        """
        Z, precision = with_ones(Z), np.linalg.inv(np.tensordot(scale**2 * self.amplitudes, priors, 1))
        sites = Sites(self.sites.precision / scale**2, self.sites.target * scale)
        for _ in range(_TUNING_SWEEPS):
            scores, variance = _without_own_site(*_moments(Z, *_posterior(precision, Z, sites)), sites)
            sites = sites.towards(match(scores, variance + 1))
        return _posterior(precision, Z, sites)[0] / scale

    @classmethod
    def fit(cls, last: object, priors: np.ndarray, Z: np.ndarray, codes: np.ndarray, tune: bool) -> "Probit":
        Z, signs = with_ones(Z), 2.0 * codes - 1
        if isinstance(last, Probit):
            new = slice(len(last.sites.precision), None)
            scores, variance = _moments(Z[new], last.mean, last.covariance)
            amplitudes, flip = last.amplitudes, last.flip
            sites = last.sites.extended(match_sites(signs[new], scores, variance + 1, flip))
            sweeps = _TUNING_SWEEPS if tune else _UPDATE_SWEEPS
        else:
            amplitudes, flip, tune = USUAL_AMPLITUDES, 0.02, True
            sites, sweeps = Sites(np.full(len(Z), 0.4), 1.5 * signs[:, None]), 2 * _TUNING_SWEEPS
        precision = np.linalg.inv(np.tensordot(amplitudes, priors, 1))
        mean, covariance = _posterior(precision, Z, sites)
        for _ in range(sweeps):
            scores, variance = _without_own_site(*_moments(Z, mean, covariance), sites)
            left_out = scores, variance + 1
            if tune:
                flip = flip_rate(signs, *left_out, doubt=0.5)
                amplitudes = _rescaled(amplitudes, priors, precision, mean, covariance)
                precision = np.linalg.inv(np.tensordot(amplitudes, priors, 1))
            sites = sites.towards(match_sites(signs, *left_out, flip))
            mean, covariance = _posterior(precision, Z, sites)
        return cls(
            amplitudes, flip, sites, mean, covariance, offset=last.offset if isinstance(last, Probit) else 0
        )


def clean_chance(scores: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The probability of code 1, flips aside, for scores with these means and variances."""
    return ndtr(scores / np.sqrt(1 + variance))


def with_ones(Z: np.ndarray) -> np.ndarray:
    return np.concatenate([Z, np.ones((len(Z), 1))], axis=1)


def _moments(Z: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return Z @ mean, np.maximum(np.einsum("ij,ij->i", Z @ covariance, Z), 1e-12)


def _without_own_site(
    scores: np.ndarray, variance: np.ndarray, sites: Sites
) -> tuple[np.ndarray, np.ndarray]:
    """Dividing out a label's own site leaves what the other labels say about it."""
    rest = np.maximum(1 - sites.precision * variance, 1e-6)
    return (scores - variance * sites.precision * sites.target[:, 0]) / rest, variance / rest


def _posterior(prior_precision: np.ndarray, Z: np.ndarray, sites: Sites) -> tuple[np.ndarray, np.ndarray]:
    weighted = Z.T * sites.precision
    covariance = np.linalg.inv(prior_precision + weighted @ Z)
    return covariance @ (weighted @ sites.target[:, 0]), covariance


def _rescaled(
    amplitudes: np.ndarray,
    priors: np.ndarray,
    precision: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
) -> np.ndarray:
    """One scoring step on the amplitudes' logarithms, up the evidence times a log-normal prior."""
    pull = precision @ mean
    seen = amplitudes * (priors @ pull @ pull)
    expected = amplitudes * np.tensordot(priors, precision - precision @ covariance @ precision, 2)
    gradient = (seen - expected) / 2 - np.log(amplitudes / USUAL_AMPLITUDES) / _AMPLITUDE_DEVIATION**2
    return amplitudes * np.exp(np.clip(gradient / (expected / 2 + 1 / _AMPLITUDE_DEVIATION**2), -1, 1))
