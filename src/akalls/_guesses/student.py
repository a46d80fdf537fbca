"""Kernel ridge regression on a sample of the pool, whose targets cost nothing."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from akalls._guesses.features import Features, Points, kernel, smooth_kernel
from akalls._guesses.reading import Guesses
from akalls._guesses.settings import Studying
from akalls._numerics.rows import blocks, take
from akalls._search.batches import weighted_draw
from akalls._search.scanning import sample_size

_CACHED_ROWS = 256  # their similarities to the sample stay in the processor's cache
_GRAM_ROWS = 1000  # at a time, which bounds the memory of the sparse products
_RIDGE_GROWTHS = (1, 4, 16, 64, 256)


def inverse(gram: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """(gram + diag(ridge))⁻¹, in single precision. The ridge grows if rounding has left gram indefinite."""
    for growth in _RIDGE_GROWTHS:
        padded = gram.astype(np.float32)
        np.fill_diagonal(padded, padded.diagonal() + growth * ridge)
        factor, failed = lapack.spotrf(padded.T, lower=True, overwrite_a=True)
        if not failed:
            lower = lapack.spotri(factor, lower=True, overwrite_c=True)[0]
            lower += np.tril(lower, -1).T
            return lower
    raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")


class Regression(NamedTuple):
    """Scores for any rows."""

    centres: np.ndarray
    dual: np.ndarray
    common: np.ndarray
    rare: np.ndarray
    mean: np.ndarray

    def __call__(self, points: Points) -> np.ndarray:
        scores = points.common @ self.common + points.rare @ self.rare + self.mean
        for block in blocks(len(scores), _CACHED_ROWS):
            scores[block] += smooth_kernel(points.smooth[block], self.centres, points.has_sparse) @ self.dual
        return scores


class Rows(NamedTuple):
    """Rows of the pool with all that is known of them before any answer."""

    points: Points
    guesses: np.ndarray
    confidence: np.ndarray
    scores: np.ndarray  # the sharp and the smooth student's, for each guess, which never saw the row's own

    def at(self, rows: np.ndarray | slice) -> "Rows":
        return Rows(self.points.at(rows), self.guesses[rows], self.confidence[rows], self.scores[rows])


class Student:
    """Learns the guesses from the features, and later any other targets for the same sample.

    Attributes
    ----------
    sample : the sorted positions of the rows that it learns from, among which rare guesses are commoner
    weights : what each of them stands for
    has_skill : whether the features say anything about the guesses
    """

    def __init__(self, pool: Any, guesses: Guesses, rng: np.random.Generator) -> None:
        self._pool, self._guesses = pool, guesses
        size, favour = sample_size(pool, Studying.sample_rows), np.maximum(guesses.counts(), 1) ** -0.5
        self.sample = np.sort(weighted_draw(favour[guesses.codes], size, rng))
        codes, rows = guesses.codes[self.sample], take(pool, self.sample)
        self.weights = guesses.counts()[codes] / np.bincount(codes)[codes] * len(codes) / len(guesses.codes)
        self.features = Features(rows, pool, codes, rng)
        self._points = self.features(rows)
        gram = np.concatenate(
            [kernel(self._points.at(part), self._points) for part in blocks(len(codes), _GRAM_ROWS)]
        )
        ridge = (Studying.ridge if self._points.has_sparse else Studying.dense_ridge) / self.weights
        indicators = np.eye(len(favour), dtype=np.float32)[codes]
        self._inverses = inverse(gram, ridge), inverse(gram, Studying.smooth_ridge * ridge)
        duals, left_out = self._solve(indicators)
        self._of_guesses = self._regression(np.hstack(list(duals)), np.tile(self._mean(indicators), 2))
        self.rows = Rows(self._points, codes, guesses.confidence[self.sample], left_out.swapaxes(0, 1))
        self.has_skill = max(_skill(scores, indicators) for scores in left_out) > Studying.least_skill
        self.spread = float(np.sqrt(left_out[1].var(axis=0).sum())) + 1e-3

    def place(self, rows: np.ndarray) -> Rows:
        """Any rows of the pool."""
        at, sampled = self._find(rows)
        if sampled.all():
            return self.rows.at(at)
        points = self.features(take(self._pool, rows))
        scores = self._of_guesses(points).reshape(len(rows), 2, -1)
        scores[sampled] = self.rows.scores[at[sampled]]
        return Rows(points, self._guesses.codes[rows], self._guesses.confidence[rows], scores)

    def learn(self, targets: np.ndarray) -> Regression:
        """The regression of some targets for the sample."""
        return self._regression(self._mixed(targets)[0], self._mean(targets))

    def foresee(self, targets: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Its scores for rows of the pool, as if each were new."""
        at, sampled = self._find(rows)
        dual, left_out = self._mixed(targets)
        if sampled.all():
            return left_out[at]
        scores = self._regression(dual, self._mean(targets))(self.features(take(self._pool, rows)))
        return np.where(sampled[:, None], left_out[at], scores)

    def _find(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = np.searchsorted(self.sample, rows).clip(max=len(self.sample) - 1)
        return at, self.sample[at] == rows

    def _mean(self, targets: np.ndarray) -> np.ndarray:
        return np.average(targets, axis=0, weights=self.weights).astype(np.float32)

    def _solve(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each ridge, the dual weights, and each row's score from the others (GPML, equation 5.12)."""
        centred = (targets - self._mean(targets)).astype(np.float32)
        duals = np.stack([inverted @ centred for inverted in self._inverses])
        return duals, targets - duals / np.stack([each.diagonal() for each in self._inverses])[..., None]

    def _mixed(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for the mixture of the two that best predicts each row from the others."""
        duals, (sharp, smooth) = self._solve(targets)
        step = smooth - sharp
        share = float(np.clip(np.vdot(step, targets - sharp) / (np.vdot(step, step) + 1e-12), 0, 1))
        return (1 - share) * duals[0] + share * duals[1], sharp + share * step

    def _regression(self, dual: np.ndarray, mean: np.ndarray) -> Regression:
        points = self._points
        return Regression(points.smooth, dual, points.common.T @ dual, points.rare.T @ dual, mean)


def _skill(scores: np.ndarray, indicators: np.ndarray) -> float:
    """The covariance of the scores with the guesses, in standard errors."""
    products = ((scores - scores.mean(axis=0)) * (indicators - indicators.mean(axis=0))).sum(axis=1)
    # Two similar rows with one guess each vouch for the other, so every coincidence counts twice.
    return float(products.sum() / (np.sqrt(2 * (products**2).sum()) + 1e-9))
