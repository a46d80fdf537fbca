"""Confidence bounds on the mean of labels in {0, 1}.

Each holds at all sample sizes at once, so you may look after every label and stop whenever you like.
Numbered equations are those of Ndjia Njike and Siebert, *Nonparametric adaptive active learning under
local smoothness condition*.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammaln, xlog1py, xlogy

from akalls._inputs.parameters import check_count, check_real

__all__ = [
    "BetaBinomialMixture",
    "Bound",
    "IteratedLogarithm",
    "NormalMixture",
    "OneSidedBet",
    "PoolMixture",
    "sample_size",
]

_BISECTIONS = 45  # leave 3 × 10⁻¹⁴, well under one row's share of any pool


def sample_size(delta: ArrayLike, margin: ArrayLike, c: float = 7e6) -> np.ndarray:
    """The most labels that the AKALLS paper spends on one vote among neighbours (its equation 2).

    Parameters
    ----------
    delta : float or array
        The chance that the vote is wrong, below 1/e.
    margin : float or array
        The least distance of the labels' mean from ½, between 0 and 1.
    c : float, default=7e6
        The paper's constant, which it takes to be at least 7 × 10⁶.

    Examples
    --------
    >>> f"{sample_size(0.05, 0.25):.1e}"
    '6.9e+08'
    """
    surprise, margin = -np.log(delta), np.asarray(margin)
    return c / margin**2 * (surprise + np.log(surprise) + np.log(np.log(512 * np.sqrt(np.e) / margin)))


class Bound(ABC):
    """A sequence of intervals that, with probability 1 − δ, all contain the mean.

    A subclass writes `radius`, and can then be the `bound` of `AKALLS` or `KALLS`.

    Examples
    --------
    Hoeffding's inequality, with the share 1 / (n (n + 1)) of δ for n labels:

    >>> class Hoeffding(Bound):
    ...     def radius(self, count, delta):
    ...         return np.sqrt(np.log(2 * count * (count + 1) / delta) / (2 * count))
    >>> np.round(Hoeffding().interval(70, 100, delta=0.05), 2).tolist()
    [0.45, 0.95]
    """

    @abstractmethod
    def radius(self, count: ArrayLike, delta: float) -> np.ndarray:
        """How far from ½ the average of `count` labels must be for the interval to exclude ½.

        Parameters
        ----------
        count : int or array
            The number of labels.
        delta : float
            The chance that any interval of the sequence misses the mean.
        """

    def interval(self, ones: ArrayLike, count: ArrayLike, delta: float) -> tuple[np.ndarray, np.ndarray]:
        """The lower and the upper end of the interval for the mean.

        Parameters
        ----------
        ones, count : int or array
            How many of the labels are 1, and how many labels there are.
        delta : float
            The chance that any interval of the sequence misses the mean.
        """
        mean, radius = np.divide(ones, count), self.radius(count, delta)
        return np.maximum(mean - radius, 0), np.minimum(mean + radius, 1)


@dataclass(frozen=True)
class IteratedLogarithm(Bound):
    """The bound of the AKALLS paper (its equation 3), which is wide but shrinks at the best rate.

    It assumes independent labels and a small δ, and covers the running average of their means,
    which may differ. The formula is defined for δ ≤ 1/e.

    Examples
    --------
    >>> round(float(IteratedLogarithm().radius(382, 3.615e-4)), 3)
    0.25
    """

    def radius(self, count: ArrayLike, delta: float) -> np.ndarray:
        if delta > 1 / np.e:
            raise ValueError(f"Equation 3 needs a level δ of at most 1/e, not {delta:g}.")
        surprise, count = -np.log(delta), np.asarray(count)
        return np.sqrt(2 / count * (surprise + np.log(surprise) + np.log(1 + np.log(count))))


@dataclass(frozen=True)
class NormalMixture(Bound):
    """A symmetric bound that is tuned for a number of labels, and holds for all others too.

    It assumes independent labels, and covers the running average of their means, which may differ.
    It is the normal mixture of Howard, Ramdas, McAuliffe and Sekhon, *Time-uniform, nonparametric,
    nonasymptotic confidence sequences*, Annals of Statistics 49(2), 2021.

    Parameters
    ----------
    rho : float, default=1.0
        The bound is tightest near 4 `rho` (1 + 2 ln(1/δ)) labels.

    Examples
    --------
    >>> np.round(NormalMixture().interval(70, 100, delta=0.05), 2).tolist()
    [0.54, 0.86]
    """

    rho: float = 1.0

    def __post_init__(self) -> None:
        check_real("rho", self.rho)

    def radius(self, count: ArrayLike, delta: float) -> np.ndarray:
        spread = np.asarray(count) / 4 + self.rho
        return np.sqrt(spread * (np.log(spread / self.rho) - 2 * np.log(delta))) / count


@dataclass(frozen=True)
class BetaBinomialMixture(Bound):
    """A bound that needs no tuning, and is narrow when nearly all the labels agree.

    It assumes independent labels that share one mean. A mean is ruled out once the labels are 1/δ times
    likelier under a uniform prior than under it. That is the mixture of Robbins, *Statistical methods
    related to the law of the iterated logarithm*, Annals of Mathematical Statistics 41(5), 1970.

    Examples
    --------
    >>> np.round(BetaBinomialMixture().interval(98, 100, delta=0.05), 2).tolist()
    [0.89, 1.0]
    """

    def log_evidence(self, ones: ArrayLike, count: ArrayLike, mean: ArrayLike) -> np.ndarray:
        """The log of the likelihood ratio against a mean, which is ruled out once this reaches ln(1/δ).

        Parameters
        ----------
        ones, count : int or array
            How many of the labels are 1, and how many labels there are.
        mean : float or array
            The mean to test.
        """
        ones, zeros = np.asarray(ones), np.subtract(count, ones)
        return betaln(ones + 1, zeros + 1) - xlogy(ones, mean) - xlog1py(zeros, np.negative(mean))

    def radius(self, count: ArrayLike, delta: float) -> np.ndarray:
        def accepts(share: np.ndarray) -> np.ndarray:
            return self.log_evidence(share * count, count, 0.5) < -np.log(delta)

        half = np.full(np.shape(count), 0.5)
        return np.where(accepts(2 * half), np.inf, _edge(accepts, half, 1.0) - 0.5)

    def interval(self, ones: ArrayLike, count: ArrayLike, delta: float) -> tuple[np.ndarray, np.ndarray]:
        def accepts(mean: np.ndarray) -> np.ndarray:
            return self.log_evidence(ones, count, mean) < -np.log(delta)

        mean = np.divide(ones, np.maximum(count, 1))
        return _edge(accepts, mean, 0.0), _edge(accepts, mean, 1.0)


@dataclass(frozen=True)
class PoolMixture(BetaBinomialMixture):
    """A bound on the share of ones in a pool, from a random sample of it.

    It assumes only that rows are drawn uniformly without replacement. The interval shrinks to a point
    as the pool runs out.

    It is the prior-posterior ratio of Waudby-Smith and Ramdas, *Confidence sequences for sampling without
    replacement*, NeurIPS 2020.

    Parameters
    ----------
    n_rows : int
        The size of the pool.

    Examples
    --------
    >>> np.round(PoolMixture(120).interval(70, 100, delta=0.05), 2).tolist()
    [0.63, 0.75]
    """

    n_rows: int

    def __post_init__(self) -> None:
        check_count("n_rows", self.n_rows)

    def log_evidence(self, ones: ArrayLike, count: ArrayLike, mean: ArrayLike) -> np.ndarray:
        ones, zeros, total = np.asarray(ones), np.subtract(count, ones), np.multiply(mean, self.n_rows)
        ways = (
            _log_draws(total, ones) + _log_draws(self.n_rows - total, zeros) - _log_draws(self.n_rows, count)
        )
        return betaln(ones + 1, zeros + 1) - ways

    def interval(self, ones: ArrayLike, count: ArrayLike, delta: float) -> tuple[np.ndarray, np.ndarray]:
        low, high = (edge * self.n_rows for edge in super().interval(ones, count, delta))
        least, most = np.asarray(ones), self.n_rows - np.subtract(count, ones)
        return np.maximum(np.ceil(low), least) / self.n_rows, np.minimum(np.floor(high), most) / self.n_rows


def _log_draws(total: ArrayLike, count: ArrayLike) -> np.ndarray:
    """The log of total (total − 1) ... over `count` factors, or −∞ where there are not that many."""
    return gammaln(np.add(total, 1)) - gammaln(np.maximum(np.subtract(total, count) + 1, 0))


@dataclass(frozen=True)
class OneSidedBet:
    """An upper bound on the number of ones in a pool, from a random sample of it.

    It assumes only that rows are drawn uniformly without replacement. Against each number, a gambler bets
    that ones come more rarely than it implies. If the pool holds at least that many, the gambler's wealth
    ever reaches 1/δ with probability at most δ.

    Testing by betting, without replacement, follows Waudby-Smith and Ramdas, *Estimating means of bounded
    random variables by betting*, arXiv 2010.09686. The stake, which `ratio` sets, is ours.

    Parameters
    ----------
    n_rows : int
        The size of the pool.
    ratio : float
        The gambler expects ones at this share of the rate that the number implies. Choose it between 0 and
        1 before the draws. A small one is best if hardly any draw is a 1.

    Examples
    --------
    >>> OneSidedBet(10_000, ratio=0.1).upper_bound([0] * 200, delta=0.05)
    163
    """

    n_rows: int
    ratio: float

    def __post_init__(self) -> None:
        check_count("n_rows", self.n_rows)
        check_real("ratio", self.ratio, high=1, ends="(]")

    def log_wealth(self, draws: ArrayLike, total: int) -> float:
        """The log of the gambler's wealth, which rules a number out once it reaches ln(1/δ).

        Parameters
        ----------
        draws : array of 0 and 1
            The labels, in the order of the draws.
        total : int
            The bet is that the pool holds fewer ones than this.
        """
        draws = np.asarray(draws, dtype=bool)
        if total - draws.sum() > self.n_rows - len(draws):
            return np.inf  # too few rows are left to hold them
        rate = np.maximum(total - (draws.cumsum() - draws), 0) / (self.n_rows - np.arange(len(draws)))
        wins = np.log1p(-self.ratio * rate[~draws]) - np.log1p(-rate[~draws])
        return float(wins.sum() + draws.sum() * np.log(self.ratio))

    def upper_bound(self, draws: ArrayLike, delta: float) -> int:
        """The most ones that the pool can hold, with those that were drawn.

        Parameters
        ----------
        draws : array of 0 and 1
            The labels, in the order of the draws.
        delta : float
            The chance that the bound is ever too low, however often you look.
        """
        found = int(np.sum(draws))
        totals = range(found + 1, self.n_rows + 1)
        return found + bisect_left(totals, -np.log(delta), key=lambda total: self.log_wealth(draws, total))


def _edge(accepts: Callable[[np.ndarray], np.ndarray], inside: np.ndarray, limit: float) -> np.ndarray:
    """Where acceptance ends between `inside` and `limit`, by bisection, rounded outwards."""
    outside = np.full_like(inside, limit)
    for _ in range(_BISECTIONS):
        middle = (inside + outside) / 2
        accepted = accepts(middle)
        inside, outside = np.where(accepted, middle, inside), np.where(accepted, outside, middle)
    return outside
