"""Whether labels near the boundary are nearly coin tosses, so that rows further out tell more.

Under Tsybakov's condition, |2η − 1| grows as the distance from the boundary to the power κ − 1. A
label's Fisher information about the boundary then grows as the power 2κ − 4, so from κ = 2 on a narrow
band gains nothing, and a probit, which is steepest there, takes the noise of those labels for signal.
"""

from functools import partial

import numpy as np
from scipy.special import erf, ndtr, softmax

from akalls._numerics.probit import Sites, sites_from_moments
from akalls.margin._band import thinned
from akalls.margin._robust.probit import Probit

# The curves that are compared: |2η − 1| = ceiling × min(1, distance / reach)^(κ − 1).
_KAPPAS = np.array([1, 1.25, 1.5, 2, 2.5, 3, 4])[:, None]
_REACHES = 2.0 ** np.arange(-4, 1.1, 0.5)  # distances are in deviations of the pool's scores
_CEILINGS = np.array([0.98, 0.9, 0.75, 0.6, 0.4])
_FLAT = (_KAPPAS >= 2) & (_REACHES >= 0.7)
_PLATEAU = _FLAT & (_KAPPAS > 2)  # at κ = 2 the curve is still straight through the boundary
_ALLOWED = _FLAT | (_KAPPAS <= 2)  # a narrow plateau looks like any sharp boundary

_LEAST_LABELS = 100  # until then the band is wide anyway, and the curves cannot be told apart
_MOST_LABELS = 1000  # enough to tell them apart
_SURE = 0.55  # a band that is widened by mistake stays so, as its labels cannot tell κ = 1.5 from 2
_DISTANCE = 0.6  # most of the way up a flat curve

# A plateau that expectation propagation can fit: the mean of two probits, one on each side.
_STEP, _SHARPNESS, _FLIP = 2.3, 3.4, 0.04  # the scores at their middles, and at a distance of 1
_NEGLIGIBLE = 0.05  # a chance of a plateau that is not worth a fit


def telling_score(model: Probit, Z: np.ndarray, codes: np.ndarray, sample: np.ndarray) -> float:
    """The size of the scores to ask about, from the labels that the model was fitted on. As a rule, 0."""
    if len(codes) < _LEAST_LABELS:
        return 0.0
    spread = _spread(model, sample)
    return _DISTANCE * spread if _chance_of(_FLAT, model, Z, codes, spread) > _SURE else 0.0


def allowing_for_flatness(
    model: Probit, priors: np.ndarray, Z: np.ndarray, codes: np.ndarray, sample: np.ndarray
) -> np.ndarray:
    """The model's mean, moved towards that of a curve with a plateau by the chance that there is one."""
    spread = _spread(model, sample)
    if (chance := _chance_of(_PLATEAU, model, Z, codes, spread)) < _NEGLIGIBLE:
        return model.mean
    flat = model.refitted(priors, Z, _SHARPNESS / spread, partial(_flat_sites, 2.0 * codes - 1))
    return (1 - chance) * model.mean + chance * flat


def _spread(model: Probit, sample: np.ndarray) -> float:
    return float((sample @ model.mean[:-1]).std())


def _chance_of(curves: np.ndarray, model: Probit, Z: np.ndarray, codes: np.ndarray, spread: float) -> float:
    """That the labels follow one of these curves."""
    if not spread:
        return 0.0
    used = thinned(np.arange(len(codes)), _MOST_LABELS)
    scores, variance = (values[used] for values in model.left_out(Z))
    distance, blur = np.abs(scores) / spread, np.sqrt(variance) / spread
    # A row within the boundary's uncertainty may lie on either side, however clean the labels are.
    agreement = np.sign(scores) * (2 * codes[used] - 1) * erf(distance / blur / np.sqrt(2))
    rise = np.minimum(1, np.hypot(distance, blur) / _REACHES[:, None]) ** (_KAPPAS[..., None] - 1)
    evidence = np.log1p(np.multiply.outer(_CEILINGS, rise[_ALLOWED] * agreement)).sum(axis=-1)
    return float(softmax(evidence)[:, curves[_ALLOWED]].sum())


def _flat_sites(signs: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> Sites:
    deviation = np.sqrt(variance)
    z = (signs * mean + np.array([[-_STEP], [_STEP]])) / deviation
    likelihood = _FLIP + (0.5 - _FLIP) * ndtr(z).sum(axis=0)
    pulls = (0.5 - _FLIP) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / likelihood
    pull = pulls.sum(axis=0)
    return sites_from_moments(signs, mean, variance, pull, pull**2 + (pulls * z).sum(axis=0))
