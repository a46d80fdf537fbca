"""Algorithm 3 of the paper."""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from akalls._inputs.parameters import check_count, check_real
from akalls._labelling.classes import DONT_KNOW, Vocabulary
from akalls._labelling.ids import RowIds
from akalls._labelling.ledger import Answers, Ledger
from akalls.bounds import Bound, IteratedLogarithm, sample_size
from akalls.neighbors import NeighborIndex, Neighbors
from akalls.oracles import Oracle

EQUATION_3 = IteratedLogarithm()


class Vote(NamedTuple):
    """The result of `confident_adapt`: what a point's neighbours say about its label.

    Attributes
    ----------
    label : a class, or None
        The class that most of them named. None if nobody voted.
    neighbors : ndarray
        The pool positions consulted, nearest first.
    votes : int
        How many of them gave a label.
    margin : float
        Half the gap between the top two classes' shares of the votes, from 0 for a tie to ½.
    radius : float
        How far chance may have moved the margin, by the bound.

    Examples
    --------
    >>> pool = np.arange(100.0)[:, None]
    >>> vote = confident_adapt(pool, 0, lambda ids: ids % 4 > 0, budget=80, delta=0.05)
    >>> vote.label, vote.votes, vote.margin, vote.lower_bound < vote.margin
    (True, 80, 0.25, True)
    """

    label: Any
    neighbors: np.ndarray
    votes: int
    margin: float
    radius: float

    @property
    def lower_bound(self) -> float:
        """The margin less the radius. It bounds the neighbourhood's average margin, not the point's own."""
        return self.margin - self.radius


def confident_adapt(
    pool: Any,
    row: int,
    oracle: Oracle,
    *,
    budget: int,
    delta: float,
    epsilon: float = 0.05,
    C: float = 1.0,
    c: float = 7e6,
    bound: Bound = EQUATION_3,
    cutoff: float = 2.0,
) -> Vote:
    """Infer a pool row's label by asking its neighbours until their vote is clear.

    This is Algorithm 3 of the `AKALLS` paper.

    Parameters
    ----------
    pool : NeighborIndex or array of shape (n_rows, n_features)
        The rows. For many calls, build the index once.
    row : int
        The point's position in the pool. It is its own first neighbour.
    oracle : callable
        Gets pool positions and gives their labels. It is asked in batches that cannot overshoot the cut-off.
    budget : int
        The most labels to ask for.
    delta : float
        The chance that the bound fails, below 1/e.
    epsilon, C, c : float
        As in `AKALLS.published`. They only set a cap on the votes, which the defaults put out of reach.
    bound : Bound, default=IteratedLogarithm()
        Gives the radius: how far chance may move the margin of so many votes.
    cutoff : float, default=2
        The vote stops once its margin exceeds this many radii.

    Returns
    -------
    Vote

    Examples
    --------
    >>> pool = np.arange(1000.0)[:, None]
    >>> vote = confident_adapt(pool, 0, lambda ids: ["a"] * len(ids), budget=1000, delta=3.615e-4)
    >>> vote.label, vote.votes
    ('a', 382)
    """
    index = pool if isinstance(pool, NeighborIndex) else NeighborIndex(pool)
    ledger = Ledger(RowIds(index.n_rows), Vocabulary(), check_count("budget", budget), oracle)
    epsilon, delta = check_real("epsilon", epsilon, high=0.5), check_real("delta", delta, high=1 / np.e)
    row, cutoff = check_count("row", row, low=0, high=index.n_rows - 1), check_real("cutoff", cutoff)
    cap = sample_size(delta, smallest_margin(epsilon, check_real("C", C)), c)
    with ledger.keeping_answers():
        neighbors, voters = index.around(index.X[[row]]), np.arange(index.n_rows)
        return poll(neighbors, voters, RoundBudget(ledger, int(budget)), float(cap), delta, bound, cutoff)


def smallest_margin(epsilon: float, C: float, beta: float | None = None) -> float:
    """Δ₀ of equation 4 for a known β, or else Δ₁ of lines 5-6, the first and widest cap of the β loop."""
    beta = 1 / np.log(1 / epsilon) ** 2 if beta is None else beta
    return float(max(epsilon / 2, (epsilon / (2 * C)) ** (1 / (beta + 1))))


class RoundBudget:
    """The running budget t. It is charged for known labels too, so that a replay takes the same path."""

    def __init__(self, ledger: Ledger, t: int = 0, reuse: bool = False) -> None:
        self.ledger, self.t, self.reuse = ledger, t, reuse
        self.charged, self.quit = 0, False
        self.paid = np.zeros(ledger.ids.n_rows, dtype=bool)

    def take(self, rows: np.ndarray) -> list[int]:
        """The class codes of as many leading rows as t pays for and the oracle answers."""
        cost = np.cumsum(~self.paid[rows]) if self.reuse else np.arange(1, len(rows) + 1)
        rows = rows[: np.searchsorted(cost, self.t, side="right")]
        codes, gave_up = self.ledger.buy_leading(rows)
        self.quit |= gave_up
        charge = int(cost[len(codes) - 1]) if codes else 0
        self.t, self.charged = 0 if self.quit else self.t - charge, self.charged + charge
        self.paid[rows[: len(codes)]] = True
        return codes

    def labelled(self) -> Answers:
        """The labels charged so far. Known labels that no vote has reached are not among them."""
        rows = np.flatnonzero(self.paid)
        return Answers(rows, self.ledger.codes(rows)).labelled()


def poll(
    neighbors: Neighbors,
    voters: np.ndarray,
    budget: RoundBudget,
    cap: float,
    delta: float,
    bound: Bound,
    cutoff: float,
) -> Vote:
    """Lines 8-20. `voters` holds the pool position of each row of the neighbours' index."""
    limit = int(max(1, min(cap, len(voters))))
    tally: Counter[int] = Counter()
    k = votes = lead = 0
    while k < limit:  # line 18
        size = min(_votes_to_cutoff(votes, lead, delta, bound, cutoff, limit - k), limit - k)
        codes = budget.take(voters[neighbors.first(k + size)[k:]])  # lines 11-12
        tally.update(codes)
        tally.pop(DONT_KNOW, None)
        first, second = sorted([0, 0, *tally.values()], reverse=True)[:2]
        k, votes, lead = k + len(codes), tally.total(), first - second
        is_clear = votes and lead / (2 * votes) > cutoff * _radius(votes, delta, bound)  # line 14
        if is_clear or len(codes) < size:
            break
    consulted = voters[neighbors.first(k)]
    if not votes:
        return Vote(None, consulted, 0, 0.0, np.inf)
    # A tie goes to the larger label, as η̂ ≥ ½ gives 1 in line 20.
    _, label = max((count, budget.ledger.vocabulary.decode(code)) for code, count in tally.items())
    return Vote(label, consulted, votes, lead / (2 * votes), _radius(votes, delta, bound))


def _votes_to_cutoff(votes: int, lead: int, delta: float, bound: Bound, cutoff: float, most: int) -> int:
    """The fewest further votes that could meet the cut-off, which they do by all backing the leader."""
    length = 1 << max(6, votes.bit_length())
    while True:
        count = (
            int(_affordable_dissent(length, delta, bound, cutoff).searchsorted(votes - lead, side="right"))
            + 1
        )
        if count <= length or length >= votes + most:
            return max(1, count - votes)
        length *= 2


@lru_cache(maxsize=8)
def _affordable_dissent(length: int, delta: float, bound: Bound, cutoff: float) -> np.ndarray:
    """For 1 to `length` votes, the votes minus the lead that the cut-off needs; made monotone to search."""
    counts = np.arange(1, length + 1)
    return np.maximum.accumulate(counts * (1 - 2 * cutoff * _radii(length, delta, bound)) + 1e-9)


def _radius(votes: int, delta: float, bound: Bound) -> float:
    return float(_radii(1 << max(6, votes.bit_length()), delta, bound)[votes - 1])


@lru_cache(maxsize=8)
def _radii(length: int, delta: float, bound: Bound) -> np.ndarray:
    return bound.radius(np.arange(1, length + 1), delta)
