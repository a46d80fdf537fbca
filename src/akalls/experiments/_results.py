"""Learning curves and what can be read from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

_RESAMPLES = 1000
_TINY = 1e-12


class Interval(NamedTuple):
    """An estimate with its 95% bootstrap interval over the seeds. Few seeds make it too narrow."""

    value: Any
    low: Any
    high: Any


@dataclass(frozen=True)
class Comparison:
    """For each learner's name, an array of shape (n_seeds, n_budgets). Seeds are paired across learners."""

    budgets: np.ndarray
    errors: dict[str, np.ndarray]
    """Test error, or excess risk on a problem."""
    seconds: dict[str, np.ndarray]
    """The time to reach that budget and fit the model."""

    def curve(self, name: str) -> Interval:
        """The mean error at each budget."""
        return self._bootstrap(lambda errors: errors, name)

    def rate(self, name: str, from_budget: int = 0) -> Interval:
        """r in error ∝ labels^(−r), by least squares on the log-log curve."""
        used = self.budgets >= from_budget
        if used.sum() < 2:
            raise ValueError("A rate needs at least two budgets.")
        x = np.log(self.budgets[used]) - np.log(self.budgets[used]).mean()
        return self._bootstrap(lambda errors: float(-np.log(errors[used] + _TINY) @ x / (x @ x)), name)

    def labels_saved(self, name: str, against: str) -> Interval:
        """How many times more labels `against` needs for the same error.

        It is the geometric mean over the errors that the better curve passes. Nothing is extrapolated:
        a curve that never gets there is charged the largest budget, so a large saving is understated.
        """

        def saving(ours: np.ndarray, theirs: np.ndarray) -> float:
            # Skill is −log error, and counts as reached only once it is never lost again.
            skills = [np.minimum.accumulate(-np.log(errors + _TINY)[::-1])[::-1] for errors in (ours, theirs)]
            levels = np.linspace(max(s[0] for s in skills), max(s[-1] for s in skills), 50) - 1e-9
            own, other = (np.interp(levels, skill, np.log(self.budgets)) for skill in skills)
            return float(np.exp(np.mean(other - own)))

        return self._bootstrap(saving, name, against)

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

    def _bootstrap(self, statistic: Callable[..., Any], *names: str) -> Interval:
        runs = [self.errors[name] for name in names]
        draws = np.random.default_rng(0).integers(len(runs[0]), size=(_RESAMPLES, len(runs[0])))
        resampled = [statistic(*(errors[seeds].mean(axis=0) for errors in runs)) for seeds in draws]
        return Interval(
            statistic(*(errors.mean(axis=0) for errors in runs)),
            *np.quantile(resampled, [0.025, 0.975], axis=0),
        )
