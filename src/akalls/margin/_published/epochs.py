"""The epoch loop of AdaptiveMargin and MarginBased, which differ only in their schedules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from akalls._labelling.ledger import Ledger
from akalls._numerics.rows import Matrix, blocks
from akalls._numerics.seeds import random_stream
from akalls.bounds import BetaBinomialMixture
from akalls.margin._band import SCAN_BLOCK, BandLearner, Hyperplanes, buy
from akalls.margin._published.schedules import Stage, epoch_level
from akalls.margin._published.units import Units
from akalls.margin._published.zero_one import minimise_in_cone

ONLY_BINARY = (
    "Only binary classification is supported by this learner, but there are {} classes. Use RobustMargin."
)
_SHORTEST_EPOCH = 4  # labels, when a stream's epochs begin again with little budget


class Epoch(NamedTuple):
    """An entry of `epochs_` in `AdaptiveMargin` and `MarginBased`: one round of asking and refitting.

    Attributes
    ----------
    n_labels : int
        The answers so far, this epoch's included.
    radius : float
        The angle around the last direction within which the new one was sought.
    band : float
        The half-width of the band that was asked in, as if the rows filled the unit ball.
    share : float
        The share of the unlabelled rows that lay in that band.
    direction : ndarray
        The unit normal of the new boundary. With an intercept, it is for standardised features and a
        last, constant one.
    error_low, error_high : float
        An interval on the error of the last boundary among the rows of that band. With independent rows,
        all epochs' intervals hold at once with probability 1 − `delta`. An epoch whose rows were not
        drawn from its band, as when `widen` steps in, has 0 and 1.

    Examples
    --------
    >>> from akalls import AdaptiveMargin
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> epochs = AdaptiveMargin(budget=60, random_state=0).fit(X, X[:, 0] > 0).epochs_
    >>> [(epoch.n_labels, round(epoch.radius, 2)) for epoch in epochs]
    [(20, 3.14), (40, 1.57), (60, 0.79)]
    """

    n_labels: int
    radius: float
    band: float
    share: float
    direction: np.ndarray
    error_low: float
    error_high: float


class EpochLearner(BandLearner):
    """Holds w_{e−1} and its band, and finds w_e when the epoch's labels are in."""

    def __init__(
        self,
        schedule: Sequence[Stage],
        n_features: int,
        seed: int,
        *,
        reuse: bool,
        intercept: bool,
        line_searches: int,
        delta: float,
    ) -> None:
        super().__init__()
        self._planned = [stage for stage in schedule if stage.labels] or [Stage(1, np.pi, np.inf)]
        self._schedule, self._seed, self._delta = self._planned, seed, delta
        self._reuse, self._line_searches = reuse, line_searches
        w = random_stream(seed, "first direction").normal(size=n_features + intercept)
        self.w = w / np.linalg.norm(w)
        self._units = Units(np.zeros(n_features), np.ones(n_features), intercept)
        self.rows = np.empty(0, dtype=np.intp)  # of a pool, those scanned into an epoch
        self._n_epochs = self._n_narrowed = 0  # since the epochs last began
        self._band, self._half_width = self._schedule[0].band, np.inf  # as on the unit ball, and in scores

    @property
    def epoch_size(self) -> int:
        return self._stage(self._n_epochs).labels

    def distances(self, X: Matrix) -> np.ndarray:
        """|w_{e−1} · x|"""
        return np.abs(self._units.planes(self.w).scores(X)[:, 1])

    def in_band(self, X: Matrix) -> np.ndarray:
        return self.distances(X) <= self._half_width

    def note(self, X: Matrix, codes: np.ndarray, uniform: bool) -> None:
        if codes.max(initial=0) > 1:
            raise ValueError(ONLY_BINARY.format(codes.max() + 1))
        super().note(X, codes, uniform)

    def scan(self, pool: Matrix, order: np.ndarray, ledger: Ledger, widen: bool) -> np.ndarray:
        """Buy the next rows of `order` that lie in the band, and return the rest, to go on from there."""
        wanted, found = self.wanted, np.empty(0, dtype=np.intp)
        for block in blocks(len(order), SCAN_BLOCK):
            found = np.r_[found, block.start + np.flatnonzero(self.in_band(pool[order[block]]))]
            if len(found) >= wanted:
                break
        if widened := len(found) < wanted and widen:
            found = np.sort(np.argsort(self.distances(pool)[order], kind="stable")[:wanted])
        found = found[:wanted]
        self.rows = np.r_[self.rows, order[found]]
        buy(order[found], ledger, lambda rows, codes: self.learn(pool[rows], codes, drawn=not widened))
        return np.roll(np.delete(order, found), len(found) - 1 - found[-1]) if len(found) else order

    def fit_afresh(self, X: Matrix, codes: np.ndarray) -> Hyperplanes:
        units = Units.standard(X) if self._units.intercept else self._units
        return units.planes(self._minimise(units, X, codes, self._stage(0)))

    def _stage(self, e: int) -> Stage:
        return self._schedule[min(e, len(self._schedule) - 1)]

    def _restart(self, n_labels: int) -> None:
        scale = n_labels / sum(stage.labels for stage in self._planned)
        self._schedule = [
            stage._replace(labels=max(_SHORTEST_EPOCH, round(scale * stage.labels)))
            for stage in self._planned
        ]
        self._n_epochs = self._n_narrowed = 0
        self._band, self._half_width, self.share = np.inf, np.inf, 1.0
        self._units, self.w = self._search(self.in_force())
        self.planes = self._units.planes(self.w)

    def _end_epoch(self) -> None:
        radius, error = self._stage(self._n_narrowed).radius, self._error_in_band()
        self._units, self.w = self._search(self._to_fit())
        self.planes = self._units.planes(self.w)
        self.history.append(Epoch(len(self.codes), radius, self._band, self.share, self.w, *error))
        self._n_epochs += 1
        # With an intercept, one class places no boundary, so the search and the band stay wide.
        if self.codes.max() == 1 or not self._units.intercept:
            self._n_narrowed += 1
            self._place_band(self.planes.scores(self.sample.rows())[:, 1])

    def _place_band(self, scores: np.ndarray) -> None:
        spread = (scores.std() if self._units.intercept else np.sqrt(np.mean(scores**2))) or np.inf
        # On the unit ball w · x has variance 1 / (d + 2), which makes this the printed b_e.
        ball_radius = spread * np.sqrt(len(self._units.spread) + 2)
        self._band = self._stage(self._n_narrowed).band
        self._half_width = self._band * ball_radius
        if (
            self.most_share < 1
            and (widest := np.quantile(np.abs(scores), self.most_share)) < self._half_width
        ):
            self._band, self._half_width = float(widest / ball_radius), widest
        self.share = float(np.mean(np.abs(scores) <= self._half_width))

    def _error_in_band(self) -> tuple[float, float]:
        """An interval on the error of w_{e−1} in its band, from the labels that came after it."""
        if not self._epoch_is_drawn:
            return 0.0, 1.0
        judges = self._epoch_labels()
        wrong = self._units.planes(self.w).predict(self.answered()[judges]) != self.codes[judges]
        level = epoch_level(self._delta, len(self.history) + 1)
        low, high = BetaBinomialMixture().interval(wrong.sum(), len(wrong), level)
        return float(low), float(high)

    def _epoch_labels(self) -> np.ndarray:
        return np.intersect1d(np.array(self._epoch, dtype=np.intp), self.in_force())

    def _to_fit(self) -> np.ndarray:
        return (
            self.in_force() if self._reuse or not (self._epoch or self._n_narrowed) else self._epoch_labels()
        )

    def _search(self, used: np.ndarray) -> tuple[Units, np.ndarray]:
        """w_e and its units, from these answers."""
        if not len(used):
            return self._units, self.w
        X, units = self.answered()[used], self._units
        if units.intercept:
            units = (units if self._n_narrowed else Units.standard(self.sample.rows())).covering(X)
        return units, self._minimise(units, X, self.codes[used], self._stage(self._n_narrowed))

    def _minimise(self, units: Units, X: Matrix, codes: np.ndarray, stage: Stage) -> np.ndarray:
        """Few training errors within R_{e−1} of w_{e−1}."""
        return minimise_in_cone(
            units(X),
            2.0 * codes - 1,
            self.w,
            stage.radius,
            precision=stage.precision,
            line_searches=self._line_searches,
            random_state=random_stream(self._seed, "line searches", len(self.history) + 1),
        )

    def _fit_now(self) -> Hyperplanes:
        if self.codes.max() < 1:
            return Hyperplanes(np.zeros((1, len(self._units.spread))), np.zeros(1))
        if self._reuse:
            worth_it = len(self.codes) > (self.history[-1].n_labels if self.history else 0)
        else:  # an epoch cut short may have too few labels to improve on the last full one
            worth_it = not self._n_narrowed or len(self._epoch) >= self.wanted
        if not worth_it:
            return self._units.planes(self.w)
        units, w = self._search(self._to_fit())
        return units.planes(w)
