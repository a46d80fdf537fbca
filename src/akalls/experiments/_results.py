"""Learning curves and what can be read from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.integrate import trapezoid

_RESAMPLES = 1000
_TINY = 1e-12
_LEAST_NOISE = 0.02  # errors within 2% of each other count as equal, however well the seeds agree
_LEVELS = 50


class Interval(NamedTuple):
    """An estimate with its 95% bootstrap interval over the seeds. Few seeds make it too narrow.

    Attributes
    ----------
    value, low, high : float, or ndarray of shape (n_budgets,)
        The estimate and the interval's ends.

    Examples
    --------
    >>> errors = {"a": np.array([[0.1], [0.3]])}
    >>> value, low, high = Comparison(np.array([50]), errors, {}).area("a")
    >>> print(value, low, high)
    0.2 0.1 0.3
    """

    value: Any
    low: Any
    high: Any


class Saving(Interval):
    """The result of `Comparison.labels_saved`: how many times more labels the other learner needs.

    Attributes
    ----------
    value, low, high : float
        The saving and the ends of its 95% bootstrap interval. Below 1, the other learner is ahead.
    bound : "lower", "upper" or None
        Set if one curve never reached errors that the other did, so that `value` is only a bound.

    Examples
    --------
    >>> errors = {"a": np.array([[0.2, 0.1]]), "b": np.array([[0.4, 0.3]])}
    >>> print(Comparison(np.array([50, 100]), errors, {}).labels_saved("a", against="b"))
    at least 1.43x (1.43 to 1.43)
    """

    bound: Literal["lower", "upper"] | None = None

    def __str__(self) -> str:
        mark = {"lower": "at least ", "upper": "at most ", None: ""}[self.bound]
        return f"{mark}{self.value:.2f}x ({self.low:.2f} to {self.high:.2f})"

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, bound={self.bound!r})"


@dataclass(frozen=True)
class Comparison:
    """The learning curves that `compare` measured. Printing it gives a table of mean errors.

    Attributes
    ----------
    budgets : ndarray of shape (n_budgets,)
        Numbers of labels, ascending.
    errors : dict
        Name -> array of shape (n_seeds, n_budgets), with the seeds paired across learners. It holds the
        test error, the excess risk on a problem, or the error that `scoring` defines.
    seconds : dict
        Likewise, the time to reach each budget and fit the model.

    Examples
    --------
    >>> errors = {"a": np.array([[0.2, 0.1, 0.05]]), "b": np.array([[0.4, 0.2, 0.1]])}
    >>> result = Comparison(np.array([50, 100, 200]), errors, {})
    >>> print(result)
    error % at       50      100      200
    a             20.00    10.00     5.00
    b             40.00    20.00    10.00
    >>> round(result.rate("a").value, 2)
    1.0
    """

    budgets: np.ndarray
    errors: dict[str, np.ndarray]
    seconds: dict[str, np.ndarray]

    def curve(self, name: str) -> Interval:
        """The mean error at each budget.

        Parameters
        ----------
        name : str
            The learner.
        """
        return self._bootstrap(lambda errors: errors, name)

    def rate(self, name: str, from_budget: int = 0) -> Interval:
        """r in error ∝ labels^(−r), by least squares on the log-log curve.

        Parameters
        ----------
        name : str
            The learner.
        from_budget : int, default=0
            Smaller budgets are left out.
        """
        used = self.budgets >= from_budget
        if used.sum() < 2:
            raise ValueError("A rate needs at least two budgets.")
        x = np.log(self.budgets[used]) - np.log(self.budgets[used]).mean()
        return self._bootstrap(lambda errors: float(-np.log(errors[used] + _TINY) @ x / (x @ x)), name)

    def area(self, name: str) -> Interval:
        """The area under the curve: the mean error over the logarithm of the budget. Lower is better.

        Parameters
        ----------
        name : str
            The learner.
        """
        x = np.log(self.budgets)
        return self._bootstrap(
            lambda errors: float(trapezoid(errors, x) / (x[-1] - x[0]) if len(x) > 1 else errors[0]), name
        )

    def labels_saved(self, name: str, against: str) -> Saving:
        """How many times more labels `against` needs for the same error.

        It is the geometric mean over the errors that the better curve passes by more than the noise, and 1
        for curves that differ by no more. The noise is two standard errors of the paired seeds, and at least
        2% of the error. Nothing is extrapolated: a curve that never gets to an error is charged the largest
        budget, and the result is marked as a bound.

        Parameters
        ----------
        name, against : str
            The learner, and the one that it is measured against.
        """
        runs = self._runs(name, against)
        noise = _Noise.between(*runs)
        saving = Saving(*self._bootstrap(lambda *curves: self._saving(curves, noise)[0], name, against))
        saving.bound = self._saving([errors.mean(axis=0) for errors in runs], noise)[1]
        return saving

    def _saving(self, curves: Sequence[np.ndarray], noise: "_Noise") -> tuple[float, Any]:
        skills = -np.log(np.array(curves) + _TINY)
        if noise.hides(skills[0] - skills[1]):
            return 1.0, None
        # A skill counts as reached only once it is never lost again.
        skills = np.minimum.accumulate(skills[:, ::-1], axis=1)[:, ::-1]
        highest = skills[:, -1].max() - noise.at_a_budget
        levels = np.linspace(min(skills[:, 0].max(), highest), highest, _LEVELS) - 1e-9
        own, other = (np.interp(levels, skill, np.log(self.budgets)) for skill in skills)
        bound = "lower" if skills[1, -1] < highest else "upper" if skills[0, -1] < highest else None
        return float(np.exp(np.mean(other - own))), bound

    def to_frame(self) -> Any:
        """One row for each learner, seed and budget. It needs pandas."""
        import pandas as pd

        rows = [
            (name, seed, self.budgets[at], error, self.seconds[name][seed, at])
            for name, errors in self.errors.items()
            for (seed, at), error in np.ndenumerate(errors)
        ]
        return pd.DataFrame(rows, columns=["learner", "seed", "budget", "error", "seconds"])

    def __str__(self) -> str:
        width = max(len("error % at"), *map(len, self.errors))
        lines = ["error % at".ljust(width) + "".join(f"{budget:>9}" for budget in self.budgets)]
        for name, errors in self.errors.items():
            lines.append(name.ljust(width) + "".join(f"{100 * error:9.2f}" for error in errors.mean(axis=0)))
        return "\n".join(lines)

    def _runs(self, *names: str) -> list[np.ndarray]:
        if unknown := [name for name in names if name not in self.errors]:
            raise KeyError(f"No learner is called {unknown[0]!r}. The names are {list(self.errors)}.")
        return [self.errors[name] for name in names]

    def _bootstrap(self, statistic: Callable[..., Any], *names: str) -> Interval:
        runs = self._runs(*names)
        draws = np.random.default_rng(0).integers(len(runs[0]), size=(_RESAMPLES, len(runs[0])))
        # Five seeds have only 126 distinct resamples.
        distinct, source = np.unique(np.sort(draws), axis=0, return_inverse=True)
        values = [statistic(*(errors[seeds].mean(axis=0) for errors in runs)) for seeds in distinct]
        return Interval(
            statistic(*(errors.mean(axis=0) for errors in runs)),
            *np.quantile(np.array(values)[source.ravel()], [0.025, 0.975], axis=0),
        )


class _Noise(NamedTuple):
    """How far chance alone moves the logarithm of the ratio of two mean errors."""

    at_a_budget: float
    over_all_budgets: float

    @classmethod
    def between(cls, ours: np.ndarray, theirs: np.ndarray) -> "_Noise":
        if len(ours) < 2:
            return cls(_LEAST_NOISE, _LEAST_NOISE)
        # A run without any error has no logarithm, so each is padded with a little of the mean.
        own, other = (np.log(runs + 0.1 * runs.mean(axis=0) + _TINY) for runs in (ours, theirs))
        gaps = own - other
        variances = gaps.var(axis=0, ddof=1).mean(), gaps.mean(axis=1).var(ddof=1)
        return cls(*(max(_LEAST_NOISE, 2 * float(np.sqrt(v / len(gaps)))) for v in variances))

    def hides(self, gaps: np.ndarray) -> bool:
        # Among several budgets, one is likely to be two standard errors off, but not three.
        return bool(
            abs(gaps.mean()) <= self.over_all_budgets and np.abs(gaps).max() <= 1.5 * self.at_a_budget
        )
