"""Distributions with a known answer, and the rates that the sources state for them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import integrate, stats
from scipy.special import ndtri

from akalls._inputs.parameters import check_count, check_real
from akalls.oracles import Oracle, simulated

__all__ = [
    "Example52",
    "HalfSpace",
    "Problem",
    "SmoothBall",
    "active_rate",
    "margin_active_rate",
    "margin_passive_rate",
    "passive_rate",
]


def active_rate(alpha: float, beta: float, d: int) -> float:
    """The r for which the `AKALLS` paper claims an excess risk of order n^(−r) after n questions.

    This is its Theorem 7.1, which is stated for αβ ≤ d.

    Parameters
    ----------
    alpha : float
        The smoothness α, in (0, 1], as in `SmoothBall`.
    beta : float
        The noise exponent β, as in `SmoothBall`.
    d : int
        The number of features.

    Examples
    --------
    >>> active_rate(alpha=1, beta=1, d=1)
    1.0
    """
    alpha, beta, d = _checked_smoothness(alpha, beta, d)
    if alpha * beta > d:
        raise ValueError(f"The rate is stated for alpha * beta <= d, not for {alpha * beta:g} > {d}.")
    return alpha * (beta + 1) / (2 * alpha + d - alpha * beta)


def passive_rate(alpha: float, beta: float, d: int) -> float:
    """The best r that n random labels can ensure, under the assumptions of `active_rate`.

    Parameters
    ----------
    alpha : float
        The smoothness α, in (0, 1], as in `SmoothBall`.
    beta : float
        The noise exponent β, as in `SmoothBall`.
    d : int
        The number of features.

    Examples
    --------
    >>> passive_rate(alpha=1, beta=1, d=2)
    0.5
    """
    alpha, beta, d = _checked_smoothness(alpha, beta, d)
    return alpha * (beta + 1) / (2 * alpha + d)


def margin_active_rate(kappa: float) -> float:
    """The r for which `AdaptiveMargin`'s source gives an excess risk of order n^(−r) after n questions.

    It is κ / (2κ − 2), and infinite at κ = 1, where the fall is exponential.

    Parameters
    ----------
    kappa : float
        The noise exponent κ, at least 1, as in `HalfSpace`.

    Examples
    --------
    >>> margin_active_rate(1.5)
    1.5
    """
    return kappa / (2 * kappa - 2) if check_real("kappa", kappa, low=1, ends="[)") > 1 else np.inf


def margin_passive_rate(kappa: float) -> float:
    """The best r that n random labels can ensure for a straight boundary: κ / (2κ − 1).

    Parameters
    ----------
    kappa : float
        The noise exponent κ, at least 1, as in `HalfSpace`.

    Examples
    --------
    >>> margin_passive_rate(1.5)
    0.75
    """
    return kappa / (2 * check_real("kappa", kappa, low=1, ends="[)") - 1)


class Problem(ABC):
    """A source of rows and labels for which the best classifier is known.

    The label of a row x is 1 with the chance η(x), and else 0, so the best classifier says 1 where η ≥ ½.
    Any other's excess risk is its error less that one's. A subclass sets `d`, the number of features, and
    writes `eta` and `from_unit_cube`.

    Examples
    --------
    >>> class Ramp(Problem):
    ...     d = 1
    ...     def eta(self, X):
    ...         return X[:, 0]
    ...     def from_unit_cube(self, U):
    ...         return U
    >>> round(Ramp().bayes_risk(), 3), round(Ramp().excess_risk(lambda X: X[:, 0] > 0.6), 3)
    (0.25, 0.01)
    """

    d: int

    @abstractmethod
    def eta(self, X: np.ndarray) -> np.ndarray:
        """Each row's chance of the label 1.

        Parameters
        ----------
        X : ndarray of shape (n_rows, d)
            The rows.
        """

    @abstractmethod
    def from_unit_cube(self, U: np.ndarray) -> np.ndarray:
        """Turn uniformly drawn points into rows of the problem's distribution.

        Parameters
        ----------
        U : ndarray of shape (n_rows, d)
            Numbers between 0 and 1.
        """

    def sample(self, n: int, random_state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Independent rows and their labels, 0 or 1, as `X, y`.

        Parameters
        ----------
        n : int
            The number of rows.
        random_state : int, optional
            The same seed gives the same sample.
        """
        rng = np.random.default_rng(random_state)
        X = self.from_unit_cube(rng.random((check_count("n", n, low=0), self.d)))
        return X, (rng.random(n) < self.eta(X)).astype(int)

    def oracle(self, X: np.ndarray, **options: Any) -> Oracle:
        """An oracle that draws the labels of a pool.

        Parameters
        ----------
        X : ndarray of shape (n_rows, d)
            The pool.
        **options
            Those of `oracles.simulated`, such as `random_state`.
        """
        return simulated(self.eta, X, **options)

    def excess_risk(self, classifier: Any, n_points: int = 2**16) -> float:
        """A classifier's error less the least possible one, by quasi-Monte Carlo.

        For a `HalfSpace` and a classifier with `coef_` and `intercept_`, it is exact.

        Parameters
        ----------
        classifier : fitted classifier, or function of rows
            It must predict 0 or 1.
        n_points : int, default=65536
            How many points to average over, rounded up to a power of 2.
        """
        X = self._quadrature(n_points)
        eta, predicted = self.eta(X), getattr(classifier, "predict", classifier)(X)
        if not np.isin(predicted, (0, 1)).all():
            raise ValueError("The classifier must predict 0 or 1, as the problem's labels are.")
        return float(np.mean(np.abs(2 * eta - 1) * (np.ravel(predicted) != (eta >= 0.5))))

    def bayes_risk(self, n_points: int = 2**18) -> float:
        """The error that no classifier avoids, by quasi-Monte Carlo.

        Parameters
        ----------
        n_points : int, default=262144
            How many points to average over, rounded up to a power of 2.
        """
        return float(np.mean(0.5 - np.abs(self.eta(self._quadrature(n_points)) - 0.5)))

    def _quadrature(self, n_points: int) -> np.ndarray:
        # Sobol points lie on a grid of step 2^-30 that includes 0, so half a step keeps them inside.
        points = stats.qmc.Sobol(self.d, seed=0).random_base2(int(np.ceil(np.log2(n_points))))
        return self.from_unit_cube(points + 2.0**-31)


@dataclass
class Example52(Problem):
    """Example 5.2 of the `AKALLS` paper: one Gaussian feature, with η = 1/3 but for a peak on [0, 1].

    Its noise exponent β is 1. See `Problem` for η.

    Parameters
    ----------
    alpha : float, default=1
        The smoothness α, in (0, 1]. The smaller it is, the narrower the peak.

    Examples
    --------
    >>> round(Example52().bayes_risk(), 4)
    0.318
    """

    alpha: float = 1.0
    beta = 1.0
    d = 1

    def __post_init__(self) -> None:
        check_real("alpha", self.alpha, high=1, ends="(]")

    @property
    def boundary(self) -> tuple[float, float]:
        """The interval on which the best classifier says 1."""
        half_width = 0.75 ** (1 / self.alpha) / 2
        return 0.5 - half_width, 0.5 + half_width

    def eta(self, X: np.ndarray) -> np.ndarray:
        return 1 - 2 / 3 * np.minimum(1, np.abs(2 * np.asarray(X)[:, 0] - 1)) ** self.alpha

    def from_unit_cube(self, U: np.ndarray) -> np.ndarray:
        return ndtri(U)


@dataclass
class SmoothBall(Problem):
    """A spherical boundary with smoothness exactly α and noise exponent exactly β, for testing `AKALLS`.

    The gap between η and ½ grows as the distance to the sphere to the power 1/β, and has a cusp of order α
    on each side. Far away η is constant, so it is as smooth in a Gaussian's tails. See `Problem` for η.

    Parameters
    ----------
    alpha : float, default=1
        The smoothness α, in (0, 1]. The smaller it is, the sharper the cusps.
    beta : float, default=1
        The noise exponent β. The larger it is, the fewer rows have labels that are nearly coin tosses.
        An α-smooth η can cross ½ only if αβ ≤ 1.
    d : int, default=2
        The number of features.
    marginal : {"uniform", "gaussian"}, default="uniform"
        How the rows are drawn: uniformly from the cube [−1, 1]^d, or from a standard Gaussian.

    Examples
    --------
    >>> SmoothBall().eta(np.array([[0.0, 0.0], [1.0, 1.0]])).tolist()
    [1.0, 0.0]
    """

    alpha: float = 1.0
    beta: float = 1.0
    d: int = 2
    marginal: Literal["uniform", "gaussian"] = "uniform"

    def __post_init__(self) -> None:
        check_count("d", self.d)
        _check_marginal(self.marginal, ("uniform", "gaussian"))
        if check_real("alpha", self.alpha, high=1, ends="(]") * check_real("beta", self.beta) > 1:
            raise ValueError("alpha * beta must be at most 1: otherwise eta cannot cross 1/2.")

    def eta(self, X: np.ndarray) -> np.ndarray:
        spread = 1.0 if self.marginal == "gaussian" else 3**-0.5
        depth = np.clip((np.sqrt(self.d) - np.linalg.norm(X, axis=1) / spread) / 0.7, -1, 1)
        cusp = (3 + np.abs(2 * np.abs(depth) - 1) ** self.alpha) / 4
        return 0.5 + 0.5 * np.sign(depth) * np.abs(depth) ** (1 / self.beta) * cusp

    def from_unit_cube(self, U: np.ndarray) -> np.ndarray:
        return ndtri(U) if self.marginal == "gaussian" else 2 * U - 1


@dataclass
class HalfSpace(Problem):
    """A straight boundary through the origin, with labels that grow noisier towards it.

    At m standard deviations from the boundary, the gap between η and ½ is strength × min(1, m)^(κ − 1).
    This is Tsybakov's noise condition. See `Problem` for η.

    Parameters
    ----------
    kappa : float, default=2
        The noise exponent κ, at least 1. At 1 the noise is the same everywhere. The larger it is, the wider
        the zone in which labels are nearly coin tosses.
    d : int, default=10
        The number of features, at least 2.
    marginal : {"ball", "gaussian"}, default="ball"
        How the rows are drawn: uniformly from the unit ball, or from a standard Gaussian.
    strength : float, default=0.45
        The largest gap, in (0, ½]. Far from the boundary, a label is wrong with the chance ½ less this.

    Examples
    --------
    >>> round(HalfSpace(kappa=1, d=2, strength=0.5).linear_excess_risk([1, 0]), 4)  # 45° off
    0.25
    """

    kappa: float = 2.0
    d: int = 10
    marginal: Literal["ball", "gaussian"] = "ball"
    strength: float = 0.45

    def __post_init__(self) -> None:
        check_count("d", self.d, low=2)
        _check_marginal(self.marginal, ("ball", "gaussian"))
        check_real("kappa", self.kappa, low=1, ends="[)")
        check_real("strength", self.strength, high=0.5, ends="(]")

    @property
    def direction(self) -> np.ndarray:
        """The unit normal of the best boundary."""
        return np.full(self.d, self.d**-0.5)

    def eta(self, X: np.ndarray) -> np.ndarray:
        along = np.asarray(X) @ self.direction
        return 0.5 + np.sign(along) * self._margin(along)

    def from_unit_cube(self, U: np.ndarray) -> np.ndarray:
        X = ndtri(U)
        if self.marginal == "ball":
            lengths = np.linalg.norm(X, axis=1, keepdims=True)
            X *= stats.chi2.cdf(lengths**2, self.d) ** (1 / self.d) / lengths
        return X

    def excess_risk(self, classifier: Any, n_points: int = 2**16) -> float:
        if np.any(getattr(classifier, "coef_", 0)):
            return self.linear_excess_risk(classifier.coef_, float(np.ravel(classifier.intercept_)[0]))
        return super().excess_risk(classifier, n_points)

    def linear_excess_risk(self, coef: Any, intercept: float = 0.0) -> float:
        """The excess risk of saying 1 where coef · x + intercept > 0, as an integral along `direction`.

        Parameters
        ----------
        coef : array of shape (d,)
            The weights.
        intercept : float, default=0
            The constant.
        """
        w = np.ravel(coef)
        along = w @ self.direction
        across = max(float(np.linalg.norm(w - along * self.direction)), 1e-15)
        if self.marginal == "gaussian":
            m = np.geomspace(1e-10, 9, 40_000)
            density, room, sideways = stats.norm.pdf(m), np.ones_like(m), stats.norm
        else:  # a coordinate of the ball, and then of the slice at m, follows a symmetric beta law
            m = np.geomspace(1e-10, 1 - 1e-12, 40_000)
            density, room = stats.beta.pdf(m, (self.d + 1) / 2, (self.d + 1) / 2, -1, 2), np.sqrt(1 - m**2)
            sideways = stats.beta(self.d / 2, self.d / 2, -1, 2)
        wrong = sum(sideways.cdf(-(along * m + side * intercept) / (across * room)) for side in (1, -1))
        return float(integrate.trapezoid(2 * self._margin(m) * density * wrong, m))

    def _margin(self, along: np.ndarray) -> np.ndarray:
        spread = 1.0 if self.marginal == "gaussian" else (self.d + 2) ** -0.5
        return self.strength * np.minimum(1, np.abs(along) / spread) ** (self.kappa - 1)


def _checked_smoothness(alpha: float, beta: float, d: int) -> tuple[float, float, int]:
    return check_real("alpha", alpha), check_real("beta", beta, ends="[)"), check_count("d", d)


def _check_marginal(marginal: str, marginals: tuple[str, ...]) -> None:
    if marginal not in marginals:
        raise ValueError(f"marginal must be one of {marginals}, not {marginal!r}.")
