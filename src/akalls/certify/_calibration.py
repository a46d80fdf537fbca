"""How far a model's probabilities can be trusted. A poor estimate costs labels, never a guarantee."""

import numpy as np
from scipy.special import expit, logit

# A slope of 0 says that the model's log-odds tell nothing, and 1 that they are right up to a shift.
_SLOPES = np.array([0, 0.25, 0.5, 0.75, 1, 1.4, 2, 3])
_SLOPE_PRIOR = np.array([0.05, 0.06, 0.14, 0.22, 0.22, 0.15, 0.1, 0.06])
_LEVELS = np.linspace(-14, 4, 73)  # the log-odds at the pivot
_USUAL_SHIFT, _SHIFT_SCALE = 0.3, 1.2  # models tend to be a little too sure, and some are far off
_LEAST_CLAIM = 0.01  # few labels cannot show a lower rate, whatever the model says
_SCATTERED = 0.05  # the share of the hits that fall anywhere, whatever the scores
_PRIOR_SHARE_OF_FLOOR = 0.8  # a floor under all chances is mostly the model's prior, which draws can check

_SCORES = np.linspace(-12, 6, 73)  # the groups of `hit_chances`
# An answer's weight falls e-fold over these shares of the answers, by age and by rank, or over this number.
_MEMORY, _REACH, _LEAST_MEMORY = 0.3, 0.2, 30
# As shares of the allowed hits: the fewest that a model may claim, and those that it cannot see at all.
_LEAST_EXPECTED, _UNSEEN = 0.1, 0.02
# When more hits than this are allowed, draws soon put a hopeful estimate right, while a gloomy one would
# never be tried. So only the lower part of the posterior counts, down to the second of these shares.
# With many hits allowed, a lost bet is a smaller part of the cost, and it goes down to the first.
_FEW_HITS, _MANY_HITS, _HOPEFUL_SHARES = 15, 45, (0.2, 0.4)


def log_odds(chances: np.ndarray) -> np.ndarray:
    return logit(np.clip(chances, 1e-12, 1 - 1e-12))


def hit_scores(chances: np.ndarray) -> np.ndarray:
    """A model's log-odds of a hit, for many rows, without most of the floor under all their chances."""
    return log_odds(chances - _PRIOR_SHARE_OF_FLOOR * chances.min())


class Calibration:
    """Platt scaling (Platt, 1999), averaged over a grid of slopes and levels by their posterior.

    Rows come in groups that share a score, which is the log-odds that the model gives to a "hit".
    `sizes` counts the rows of each group for which the model makes that claim.
    """

    def __init__(self, scores: np.ndarray, sizes: np.ndarray, least_claim: float = _LEAST_CLAIM) -> None:
        shares = sizes / sizes.sum()
        pivot = logit(np.clip(expit(scores) @ shares, least_claim, 0.5))
        curves = expit(_LEVELS[:, None, None] + _SLOPES[:, None] * (scores - pivot)).clip(1e-9, 1 - 1e-9)
        curves += _SCATTERED * ((curves @ shares)[..., None] - curves)
        shift = (logit(curves @ shares) - pivot - _USUAL_SHIFT) / _SHIFT_SCALE
        self._log_prior = (np.log(_SLOPE_PRIOR) - 1.5 * np.log1p(shift**2 / 2)).ravel()  # Student's t₂
        self._curves = curves.reshape(-1, len(scores))
        self._ascending = np.argsort(self._curves @ shares, kind="stable")
        self._log_hit, self._log_miss = np.log(self._curves), np.log1p(-self._curves)

    def chances(self, hits: np.ndarray, answers: np.ndarray, lowest: float = 1) -> np.ndarray:
        """Each group's chance of a hit, after it has had so many hits among so many answers.

        Only that share of the posterior counts which expects the `lowest` number of hits.
        """
        log_posterior = self._log_prior + self._log_hit @ hits + self._log_miss @ (answers - hits)
        weights = np.exp(log_posterior - log_posterior.max())
        mass = np.minimum(weights[self._ascending].cumsum() / weights.sum(), lowest)
        return np.diff(mass, prepend=0) @ self._curves[self._ascending] / lowest


def hit_chances(
    scores: np.ndarray, past_scores: np.ndarray, past_hits: np.ndarray, ages: np.ndarray, allowed: int
) -> np.ndarray:
    """The chances of rows with these scores, from the scores that earlier rows had before their answers.

    Those count for less with their age, in answers, since their scores are an older model's. So they do
    the farther they rank above all these rows, since the chance may fall faster than the curve can follow.
    """
    weights = np.exp(-ages / max(_LEAST_MEMORY, _MEMORY * len(past_scores)))
    above = np.flatnonzero(past_scores > scores.max())
    distances = np.argsort(np.argsort(past_scores[above], kind="stable"))
    weights[above] *= np.exp(-distances / max(_LEAST_MEMORY, _REACH * len(past_scores)))
    scored = ~np.isnan(past_scores)

    def tally(values: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(np.digitize(values, (_SCORES[1:] + _SCORES[:-1]) / 2), counts, len(_SCORES))

    hits, answers = (tally(past_scores[scored], w[scored]) for w in (weights * past_hits, weights))
    allowed_share = (allowed + 1) / len(scores)
    calibration = Calibration(_SCORES, tally(scores), min(_LEAST_EXPECTED * allowed_share, _LEAST_CLAIM))
    lowest = np.clip(_FEW_HITS / (allowed + 1), np.clip(_MANY_HITS / (allowed + 1), *_HOPEFUL_SHARES), 1)
    chances = calibration.chances(hits, answers, lowest)
    return np.minimum(np.interp(scores, _SCORES, chances) + _UNSEEN * allowed_share, 1)
