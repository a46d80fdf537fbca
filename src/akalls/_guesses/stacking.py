"""How far to trust each opinion: stacking (Wolpert, 1992) on answers that the opinions had not yet heard.

Rows are asked about because the model doubts them, so leaving one out at a time would misjudge it.
Foreseeing later answers does not (Dawid, 1984).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import expit, log_softmax

from akalls._guesses.settings import Stacking

_LEAST_SHARE = 0.05  # of their prior weights


class Forecast(NamedTuple):
    opinions: np.ndarray  # a score by row, class and opinion
    codes: np.ndarray  # the answers that came
    n_heard: int  # the answers that the opinions rested on


class Stack(NamedTuple):
    weights: np.ndarray  # of the opinions, the learner's first
    worth: float  # the probability that the guesses add anything to the learner


def log_chances(chances: np.ndarray, n_classes: int, n_labels: int) -> np.ndarray:
    """A learner's opinion. A class that it has not met gets its chance by Laplace's rule of succession."""
    table = np.full((len(chances), n_classes), 1 / (n_labels + n_classes), dtype=np.float32)
    table[:, : chances.shape[1]] = chances
    return np.log(table + Stacking.least_chance)


def stack(forecasts: Sequence[Forecast], prior: Sequence[float], log_odds: float) -> Stack:
    """Averaged over two hypotheses: that the weights are near the prior, or that only the learner counts.

    `log_odds` are those of the first before any forecast.
    """
    useful, useless = (_most_probable(forecasts, each) for each in (np.array(prior), np.eye(len(prior))[0]))
    worth = float(expit(useless.fun - useful.fun + log_odds))
    return Stack(worth * useful.x + (1 - worth) * useless.x, worth)


def _most_probable(forecasts: Sequence[Forecast], prior: np.ndarray) -> OptimizeResult:
    """The weights of a softmax over the opinions' scores. Older forecasts count for less."""
    latest = max((forecast.n_heard for forecast in forecasts), default=0)
    along = np.outer(prior, prior) / np.dot(prior, prior)
    precision = Stacking.precision * (np.eye(len(prior)) - along) + Stacking.scale_precision * along

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        pull = precision @ (weights - prior)
        value, gradient = pull @ (weights - prior) / 2, pull
        for opinions, codes, n_heard in forecasts:
            weight = n_heard / latest
            logs, answered = log_softmax(opinions @ weights, axis=1), (np.arange(len(codes)), codes)
            residuals = np.exp(logs)
            residuals[answered] -= 1
            value -= weight * logs[answered].sum()
            gradient = gradient + weight * np.tensordot(residuals, opinions)
        return value, gradient

    # The first two opinions are models of the answers. Only bad luck can make them look worse than none.
    bounds = [(_LEAST_SHARE * weight if at < 2 else None, None) for at, weight in enumerate(prior)]
    return minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds)
