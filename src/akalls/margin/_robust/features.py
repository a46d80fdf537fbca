"""The coordinates that RobustMargin works in."""

import numpy as np

from akalls._numerics.rows import Matrix, dense, squared_norms
from akalls._numerics.scaling import WIDEST_DENSE, Scaling
from akalls.margin._band import Hyperplanes
from akalls.margin._robust.encoding import LinearEncoding

_OUTLYING = 8  # deviations, roughly; values beyond must not set the scale
_FEW, _USUAL_BULK = 0.05, 3  # the share left out at each end, and the scaled range of a Gaussian's rest
_SQUEEZED, _ROUNDING = 0.03, 1e-12  # the first is a share of that range


class Features:
    """The affine map from the user's columns to those that the models see, fitted on unlabelled rows."""

    def __init__(self, sample: Matrix, pool: Matrix, encoding: LinearEncoding | None = None) -> None:
        centre, gain, sparse, _ = scaling = Scaling.of(sample, pool)
        if not sparse:
            gain = gain * _magnification(scaling(sample))
            scaling = scaling._replace(gain=gain)
        if sparse and encoding is not None:  # words that every text has would pass for measurements
            unitless = encoding.unitless()
            centre[unitless], gain[unitless] = 0, 1
        rows = scaling(sample)
        if sparse:
            rows.data = np.clip(rows.data, -_OUTLYING, _OUTLYING)
        else:
            rows = np.clip(rows, -_OUTLYING, _OUTLYING)
            centre = centre + rows.mean(axis=0) / np.where(gain > 0, gain, 1)
            rows -= rows.mean(axis=0)
        size = np.sqrt(squared_norms(rows).mean()) or 1.0
        self.scaling = scaling._replace(centre=centre, gain=gain / size)
        self.priors = _weight_priors(rows / size) if sample.shape[1] <= WIDEST_DENSE else None

    def __call__(self, X: Matrix) -> Matrix:
        return self.scaling(X)

    def reads_all_of(self, X: Matrix) -> bool:
        """False if these rows vary in a column that was taken for constant."""
        dropped = np.flatnonzero(self.scaling.gain == 0)
        return np.allclose(dense(X[:, dropped]), self.scaling.centre[dropped], rtol=1e-12, atol=0)

    def in_user_units(self, weights: np.ndarray, columns: np.ndarray | None) -> Hyperplanes:
        """`weights` has a column for each class code, a row for each of `columns`, then the intercepts."""
        used = slice(None) if columns is None else columns
        coef = weights[:-1].T * self.scaling.gain[used]
        return Hyperplanes(coef, weights[-1] - coef @ self.scaling.centre[used], columns=columns)


def _magnification(rows: np.ndarray) -> np.ndarray:
    """For each scaled column 1, unless a few far values, such as −999 for "missing", squeezed the rest."""
    low, lower_quartile, upper_quartile, high = np.quantile(rows, [_FEW, 0.25, 0.75, 1 - _FEW], axis=0)
    bulk = (high - low) / _USUAL_BULK
    # In a column that is mostly one value, as a pixel or a count may be, the far values are the signal.
    return 1 / np.where((upper_quartile - lower_quartile > _ROUNDING) & (bulk < _SQUEEZED), bulk, 1)


def _weight_priors(rows: np.ndarray) -> np.ndarray:
    """Covariances for the weights and intercept that favour plain, whitened and principal directions."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    variances = np.maximum(variances, 0) + 1e-3 / len(variances)
    priors = np.zeros((3, len(axes) + 1, len(axes) + 1))
    for prior, spectrum in zip(priors, variances ** np.array([[0], [-1], [1]]), strict=True):
        prior[:-1, :-1], prior[-1, -1] = (axes * spectrum / (spectrum @ variances)) @ axes.T, 0.7
    return priors
