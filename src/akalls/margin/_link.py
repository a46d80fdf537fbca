"""From linear scores to probabilities and to weighted decisions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit, softmax

from akalls.base._weights import ClassWeights

_LOG_SCALES = np.arange(-3, 2.1, 0.25)
_USUAL_LOG_SCALE, _LOG_SCALE_DEVIATION = -0.1, 1.0
_RANDOM_SHARES = np.array([0.002, 0.006, 0.02, 0.06, 0.12, 0.2, 0.3, 0.4, 0.6, 0.8, 0.94])
_CLEAN_LABELS = 6  # what the prior on that share is worth, in all
_RAREST = 0.005  # a share of the pool that the prior never takes to be smaller
_LEAST_CLEAN_PART = 0.25  # of a threshold; few labels fix the random share, and it must not decide every row


class Link(NamedTuple):
    """The softmax of the scores, mixed with a share of labels that are as if drawn at random."""

    random_shares: np.ndarray  # by the class that leads, which keeps it in the lead
    class_shares: np.ndarray  # of the pool, random labels aside

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        random = self.random_shares[scores.argmax(axis=1), None]
        return (1 - random) * softmax(scores, axis=1) + random / scores.shape[1]

    def bonuses(self, weights: ClassWeights, classes: Sequence[Any]) -> np.ndarray:
        """What to add to each score, so that the class with the largest weight × probability leads."""
        by_code = weights.by_code(classes, self.class_shares)
        if weights.balanced or len(by_code) != 2:  # random labels add as much to a share as to a probability
            return np.log(by_code)
        heavy, threshold = by_code.argmax(), by_code.min() / by_code.sum()
        random = self.random_shares[1 - heavy]
        clean = max((threshold - random / 2) / (1 - random), _LEAST_CLEAN_PART * threshold)
        return np.where(np.arange(2) == heavy, -logit(clean), 0.0)


def fit_link(
    scores: np.ndarray, codes: np.ndarray, counts: np.ndarray, sample_scores: np.ndarray
) -> tuple[float, Link]:
    """A factor for the scores, and their link, from rows that were scored without their own labels.

    This is temperature scaling (Guo et al., 2017) with a floor, and posterior means in place of the best
    fit. With two classes each side has its own floor.
    """
    n_classes, each = scores.shape[1], np.arange(len(codes))
    sides = scores.argmax(axis=1) if n_classes == 2 else np.zeros_like(codes)
    in_side = counts[:, None] * (sides[:, None] == np.arange(2 if n_classes == 2 else 1))
    clean = np.array([softmax(scale * scores, axis=1)[each, codes] for scale in np.exp(_LOG_SCALES)])
    random = _RANDOM_SHARES[:, None, None]
    evidence = np.log((1 - random) * clean + random / n_classes) @ in_side  # (shares, scales, sides)
    evidence += _clean_labels(sample_scores) * np.log1p(-random)
    prior = -(((_LOG_SCALES - _USUAL_LOG_SCALE) / _LOG_SCALE_DEVIATION) ** 2) / 2
    of_scale = softmax(np.logaddexp.reduce(evidence).sum(axis=1) + prior)
    random_shares = of_scale @ (softmax(evidence, axis=0) * random).sum(axis=0)
    scale = float(np.exp(of_scale @ _LOG_SCALES))
    class_shares = softmax(scale * sample_scores, axis=1).mean(axis=0)
    return scale, Link(np.resize(random_shares, n_classes), class_shares)


def _clean_labels(sample_scores: np.ndarray) -> np.ndarray | float:
    """The prior's worth on each side. It is more where the other class is too rare to stray much."""
    if sample_scores.shape[1] != 2:
        return _CLEAN_LABELS
    others = softmax(sample_scores, axis=1).mean(axis=0)[::-1]
    return _CLEAN_LABELS / 4 / np.maximum(others, _RAREST)
