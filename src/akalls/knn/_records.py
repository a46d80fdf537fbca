"""What the parts of a run hand to one another."""

from typing import Any, Literal, NamedTuple

import numpy as np

from akalls._numerics.rows import Matrix
from akalls.neighbors import NeighborIndex


class Examination(NamedTuple):
    """An entry of `AKALLS.trace_`: what became of one point in one round.

    Attributes
    ----------
    round : int
        The round's number, from 1.
    alpha : float
        The smoothness that the round assumed.
    row : int
        The point's position in the pool.
    outcome : {"accepted", "noisy", "reliable"}
        Its vote was clear, or was not, or it needed none because its label follows from accepted points.
    votes : int
        How many labels voted.
    label : a class, or None
        The class that most of them named.
    lower_bound : float or None
        The lower bound on the vote's margin, as in `Vote`.

    Examples
    --------
    >>> from akalls import AKALLS
    >>> X = np.arange(200.0)[:, None]
    >>> first = AKALLS(budget=40, random_state=0).fit(X, X[:, 0] > 100).trace_[0]
    >>> first.round, first.alpha, first.votes
    (1, 1.0, 5)
    """

    round: int
    alpha: float
    row: int
    outcome: Literal["accepted", "noisy", "reliable"]
    votes: int = 0
    label: Any = None
    lower_bound: float | None = None


class Voters(NamedTuple):
    """The pool positions of the rows that may vote in a scan, and an index of those rows."""

    rows: np.ndarray
    search: NeighborIndex


class Prefix:
    """The first rows of the shuffled pool. A scan examines these, and no others vote."""

    def __init__(self, pool: Matrix, order: np.ndarray, size: int) -> None:
        self.order = order[:size]
        self.size, self.is_whole_pool = len(self.order), size >= len(order)
        # The index holds them in order of row, so that ties go by row number.
        self.rows = np.sort(self.order)
        self.index = NeighborIndex(pool if self.is_whole_pool else pool[self.rows])
