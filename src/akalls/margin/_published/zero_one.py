"""Minimising the training error over the directions in a cone."""

from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.linalg import aslinearoperator
from scipy.special import expit

_RIDGE = 0.3  # keeps the logistic fit finite where the labels are separable, and is weak beside a few of them
_LOGISTIC_STEPS = 200  # a cap; the ridge makes the fit converge sooner
_ROUNDING = 1e-12  # an arc this short lies between tied rows, and no direction is truly inside it
_OPPOSITE = 1e-9  # this near the axis's opposite, no way into the cone is shortest


def minimise_in_cone(
    X: Any,
    signs: np.ndarray,
    axis: np.ndarray,
    radius: float,
    *,
    precision: float = 0.0,
    line_searches: int = 200,
    random_state: Any = 0,
) -> np.ndarray:
    """The unit normal w, within an angle of `axis`, of a plane through the origin that makes few errors.

    In two dimensions the number of errors is the least possible. In more, where that is NP-hard, a logistic
    fit is followed by exact searches along random great circles, and the result is no worse than `axis`.

    Parameters
    ----------
    X : array, sparse matrix or LinearOperator of shape (n_rows, n_features)
        The labelled rows.
    signs : array of shape (n_rows,)
        Their labels, −1 or 1. An error is a row for which `X @ w` has another sign.
    axis : array of shape (n_features,)
        The direction at the middle of the cone, as a unit vector.
    radius : float
        The largest angle between w and `axis`, in radians. With π, any direction will do.
    precision : float, default=0
        The searches stop once at most this share of the rows are errors.
    line_searches : int, default=200
        The most searches. With 0, the result is the logistic fit, moved into the cone.
    random_state : int or numpy.random.Generator, default=0
        Seeds the choice of circles.

    Examples
    --------
    >>> X, signs = np.array([[1.0, 1.0], [-1.0, 1.0]]), np.array([1, 1])
    >>> minimise_in_cone(X, signs, np.array([1.0, 0.0]), np.pi).round(2)
    array([0., 1.])
    """
    rows, rng = aslinearoperator(X), np.random.default_rng(random_state)
    signs, axis = np.asarray(signs), np.asarray(axis, dtype=float)
    if not np.isin(signs, (-1, 1)).all() or not np.isclose(axis @ axis, 1):
        raise ValueError("signs must be -1 or 1, and axis a vector of length 1.")
    w = _into_cone(_logistic(rows, signs), axis, radius)
    if not line_searches:
        return w
    w = min(w, axis, key=lambda w: _errors(rows, signs, w))
    for _ in range(line_searches if len(w) > 1 else 0):
        if precision and _errors(rows, signs, w) <= precision * len(signs):
            break
        if len(w) == 2:  # there is only one circle to search
            return _sweep(rows, signs, axis, np.array([-axis[1], axis[0]]), -radius, radius, rival=w)
        across = _unit(_without(rng.normal(size=len(w)), w))
        # On this circle the cosine to the axis is height * cos(angle - nearest).
        height, nearest = np.hypot(w @ axis, across @ axis), np.arctan2(across @ axis, w @ axis)
        reach = np.arccos(np.clip(np.cos(min(radius, np.pi)) / max(height, np.finfo(float).tiny), -1, 1))
        w = _sweep(rows, signs, w, across, nearest - reach, nearest + reach, rival=w)
    return w


def _sweep(
    rows: Any,
    signs: np.ndarray,
    start: np.ndarray,
    across: np.ndarray,
    low: float,
    high: float,
    rival: np.ndarray,
) -> np.ndarray:
    """The best of start cos t + across sin t for t from low to high, or `rival` if none is better."""
    a, b = signs * (rows @ start), signs * (rows @ across)
    moving = (a != 0) | (b != 0)
    # Each row is right on a half circle, which begins a quarter turn before its own direction.
    begins = (np.arctan2(b[moving], a[moving]) - np.pi / 2 - low) % (2 * np.pi)
    angles, span = np.r_[begins, (begins + np.pi) % (2 * np.pi)], min(high - low, 2 * np.pi)
    events = np.flatnonzero(angles < span)
    events = events[np.argsort(angles[events])]
    edges = np.r_[0, angles[events], span]
    errors = np.r_[0, np.cumsum(np.where(events < len(begins), -1, 1))]
    widths = np.diff(edges)
    best = np.lexsort((-widths, errors, widths < _ROUNDING))[0]
    t = low + edges[best] + widths[best] / 2
    better = np.count_nonzero(a * np.cos(t) + b * np.sin(t) <= 0) < _errors(rows, signs, rival)
    return _unit(start * np.cos(t) + across * np.sin(t)) if better else rival


def _errors(rows: Any, signs: np.ndarray, w: np.ndarray) -> int:
    return int(np.count_nonzero(signs * (rows @ w) <= 0))


def _logistic(rows: Any, signs: np.ndarray) -> np.ndarray:
    pull = rows.T @ signs
    if not pull.any():
        return pull
    scale = np.sqrt(np.mean((rows @ _unit(pull)) ** 2))  # so that the ridge does not depend on units

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        margins = signs * (rows @ w) / scale
        gradient = _RIDGE * w - rows.T @ (signs * expit(-margins)) / scale
        return np.logaddexp(0, -margins).sum() + _RIDGE * w @ w / 2, gradient

    return minimize(
        loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": _LOGISTIC_STEPS}
    ).x


def _into_cone(w: np.ndarray, axis: np.ndarray, radius: float) -> np.ndarray:
    if not w.any():
        return axis
    w = _unit(w)
    if radius >= np.pi or w @ axis >= np.cos(radius):
        return w
    across = _without(w, axis)
    return (
        axis * np.cos(radius) + _unit(across) * np.sin(radius) if np.linalg.norm(across) > _OPPOSITE else axis
    )


def _without(v: np.ndarray, unit: np.ndarray) -> np.ndarray:
    return v - (v @ unit) * unit


def _unit(v: np.ndarray) -> np.ndarray:
    return v / np.linalg.norm(v)
