"""Algorithm 2 of the paper."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from akalls._inputs.parameters import check_count, check_real
from akalls._numerics.rows import dense
from akalls.knn._settings import Mass
from akalls.neighbors import NeighborIndex


def reliable(
    pool: Any,
    row: int,
    accepted: ArrayLike,
    lower_bounds: ArrayLike,
    *,
    alpha: float,
    L: float = 1.0,
    slack: float = 64.0,
    dimension: float | None = None,
    mass: Mass | None = None,
) -> bool:
    """Whether the label of a pool row follows from the points accepted so far, so that it needs no vote.

    This is Algorithm 2 of the `AKALLS` paper. It holds if, for some accepted point with the lower bound c,
    the ball around the row that reaches that point has a probability of at most (c / (slack × L))^(d/α).

    Parameters
    ----------
    pool : NeighborIndex or array of shape (n_rows, n_features)
        The rows. For many calls, build the index once.
    row : int
        The row's position in the pool.
    accepted, lower_bounds : array of shape (n_accepted,)
        The positions of other rows, and the lower bounds of their votes, as in `Vote`.
    alpha, L : float
        The exponent and the constant of smoothness. A smaller α or a larger L lets the classes'
        probabilities change faster, so that fewer labels follow.
    slack : float, default=64
        A factor of safety, from the paper's proof.
    dimension : float, optional
        d, by default the number of features.
    mass : callable, optional
        `mass(x, radii)` is the probability of each ball around x. By default it is the share of the
        pool's other rows in the closed ball.

    Examples
    --------
    >>> pool = np.arange(1001.0)[:, None]
    >>> [reliable(pool, row, [500], [0.32], alpha=1) for row in (502, 503)]  # 0.32 / 64 holds 5 rows
    [True, False]
    """
    index = pool if isinstance(pool, NeighborIndex) else NeighborIndex(pool)
    row, slack = check_count("row", row, low=0, high=index.n_rows - 1), check_real("slack", slack)
    if np.shape(accepted) != np.shape(lower_bounds):
        raise ValueError("accepted and lower_bounds must have one entry each for every accepted point.")
    exponent = float(dimension or index.n_features) / check_real("alpha", alpha)
    with np.errstate(divide="ignore"):
        # In logarithms, since the power underflows.
        allowed = exponent * np.log(np.maximum(lower_bounds, 0.0) / (slack * check_real("L", L)))
        # A counted ball holds X' at least, so most pairs fail without a search.
        hopeful = allowed >= (-np.inf if mass else np.log(1 / max(1, index.n_rows - 1)))
        if not hopeful.any():
            return False
        x, allowed = index.X[[row]], allowed[hopeful]
        radii = index.distances(x, np.asarray(accepted)[hopeful])
        masses = (
            mass(dense(x)[0], radii) if mass else index.ball_mass(row, radii, np.exp(min(allowed.max(), 0)))
        )
        return bool((np.log(masses) <= allowed).any())
