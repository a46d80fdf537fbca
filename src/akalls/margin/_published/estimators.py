"""AdaptiveMargin and MarginBased as scikit-learn classifiers."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from akalls._inputs.parameters import check_count, check_real
from akalls._labelling.ledger import UNASKED, Ledger
from akalls._numerics.rows import Matrix
from akalls._numerics.seeds import random_stream
from akalls.base._classifier import BUDGET_SPENT, ORACLE_QUIT, POOL_EXHAUSTED
from akalls.margin._band import SAMPLE_SIZE, Hyperplanes
from akalls.margin._linear import PoolFit
from akalls.margin._published.epochs import ONLY_BINARY, Epoch, EpochLearner
from akalls.margin._published.schedules import (
    Stage,
    adaptive_schedule,
    known_noise_schedule,
    reachable_accuracy,
)
from akalls.margin._stream.classifier import StreamClassifier
from akalls.margin._stream.feed import Stream
from akalls.margin._stream.guard import GuardedStream
from akalls.oracles import StopLabelling

BAND_EMPTY = "band_empty"
_PUBLISHED = {
    "band_factor": 1.0,
    "reuse": False,
    "fit_intercept": False,
    "line_searches": 200,
    "widen": False,
    "guard": False,
}


@dataclass(eq=False, repr=False, kw_only=True)
class _EpochClassifier(StreamClassifier):
    band_factor: float = 0.05
    reuse: bool = True
    fit_intercept: bool = True
    line_searches: int = 0
    widen: bool = True
    guard: bool = True
    delta: float = 0.05

    @classmethod
    def published(cls, budget: int = 200, **parameters: Any) -> Self:
        """The learner with its source's constants, which are made for proofs and need large budgets.

        Parameters
        ----------
        budget : int, default=200
            The most questions to ask.
        **parameters
            Any other parameters of the class. They override the published values.
        """
        return cls(budget, **(_PUBLISHED | parameters))  # type: ignore[arg-type]

    @property
    def epochs_(self) -> list[Epoch]:
        """The direction, radius and band of each finished epoch."""
        check_is_fitted(self)
        flipped = len(self._columns) and self._columns[0] == 1
        return [e._replace(direction=-e.direction) if flipped else e for e in self._state.history]

    @abstractmethod
    def _schedule(self, d: int) -> list[Stage]:
        """The plan of each epoch, for d features."""

    def _narrowed(self, schedule: list[Stage]) -> list[Stage]:
        return [stage._replace(band=self.band_factor * stage.band) for stage in schedule]

    def check_parameters(self) -> None:
        super().check_parameters()
        check_real("band_factor", self.band_factor)
        check_real("delta", self.delta, high=1)
        check_count("line_searches", self.line_searches, low=0)

    def check_classes(self, classes: list[Any]) -> None:
        if len(classes) > 2:
            raise ValueError(ONLY_BINARY.format(len(classes)))

    def _planes(self) -> Hyperplanes:
        planes = super()._planes()
        self.check_classes(self.classes_.tolist())  # a stream's answers are kept even if they name a third
        return planes

    def _band_learner(self, n_features: int, seed: int) -> EpochLearner:
        return EpochLearner(
            self._schedule(n_features),
            n_features,
            seed,
            reuse=self.reuse,
            intercept=bool(self.fit_intercept),
            line_searches=self.line_searches,
            delta=float(self.delta),
        )

    def _open_stream(self, n_features: int, seed: int) -> Stream:
        learner = self._band_learner(n_features, seed)
        return GuardedStream(learner, seed) if self.guard else Stream(learner)

    def learn(self, pool: Matrix, ledger: Ledger, seed: int) -> str:
        learner = self._band_learner(pool.shape[1], seed)
        order = unused = random_stream(seed, "scan").permutation(pool.shape[0])
        learner.sample.add(pool[order[:SAMPLE_SIZE]])
        reason = BUDGET_SPENT
        try:
            while len(learner.codes) < self.budget and reason == BUDGET_SPENT:
                epoch = len(learner.history)
                unused = learner.scan(pool, unused, ledger, self.widen)
                if len(learner.history) == epoch:
                    reason = BAND_EMPTY if len(unused) else POOL_EXHAUSTED
        except StopLabelling:
            reason = ORACLE_QUIT
        spare = np.setdiff1d(ledger.answers().rows, learner.rows)  # known labels that no epoch reached
        lacks_a_class = learner.codes.max(initial=UNASKED) < ledger.answers().n_classes - 1
        if len(spare) and (self.reuse or lacks_a_class):
            learner.note(pool[spare], ledger.codes(spare), uniform=False)
            learner.reopen(0)  # the last cone was set without them
        if learner.codes.max(initial=UNASKED) >= 0:
            self._state = PoolFit(learner.model(), learner.history, learner.answered(), learner.codes)
        return reason

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class AdaptiveMargin(_EpochClassifier):
    """Wang and Singh's linear active learner for two classes, which need not be told the labels' noise.

    A budget of T is split over ⌈½ log₂ T⌉ rounds, or epochs. Each asks about rows in a band around the
    last boundary, and seeks a better boundary within an angle of that one. Band and angle then shrink.

    The defaults work at a few hundred labels and carry no guarantee. `published` sets the constants of
    the source, arXiv 1406.5383, as Singh's talk at the NIPS 2015 workshops gives them.

    Parameters
    ----------
    budget : int, default=200
        The most questions to ask, "don't know" included.
    classes : list, optional
        The allowed labels. By default, any label is a class.
    random_state : int, optional
        The same seed gives the same questions.
    verbose : bool, default=False
        Show a progress bar.
    shrink : float, default=0.5
        The factor r by which each epoch's band and angle shrink, in (0, ½].
    band_factor : float, default=0.05
        Multiplies the width of the published band (published: 1).
    reuse : bool, default=True
        Whether an epoch fits all labels so far, or only its own (published: False).
    fit_intercept : bool, default=True
        Whether to standardise the features and fit an intercept (published: False).
    line_searches : int, default=0
        Searches for fewer training errors after the logistic fit; see `minimise_in_cone` (published: 200).
    widen : bool, default=True
        Whether a pool's band that runs dry takes the nearest rows outside it. If not, the fit ends
        with the reason "band_empty" (published: False).
    guard : bool, default=True
        Whether a stream keeps budget for late classes and a moving boundary, and checks the model for
        them (published: False, as the source takes the rows as independent).
    delta : float, default=0.05
        The chance that any of the intervals in `epochs_` misses. It changes no question.

    Examples
    --------
    >>> from akalls.problems import HalfSpace
    >>> problem = HalfSpace(kappa=1.5, d=5)
    >>> X, y = problem.sample(20_000, random_state=0)
    >>> model = AdaptiveMargin(budget=500, random_state=0).fit(X, oracle=lambda ids: y[ids])
    >>> len(model.epochs_), problem.excess_risk(model) < 0.02
    (5, True)
    """

    shrink: float = 0.5

    def check_parameters(self) -> None:
        super().check_parameters()
        check_real("shrink", self.shrink, high=0.5, ends="(]")

    def _schedule(self, d: int) -> list[Stage]:
        return self._narrowed(adaptive_schedule(int(self.budget), float(self.shrink), d))


@dataclass(eq=False, repr=False, kw_only=True)
class MarginBased(_EpochClassifier):
    """Balcan, Broder and Zhang's linear active learner for two classes, which is told the labels' noise.

    It is the loop of `AdaptiveMargin`, with epochs that are planned from `kappa`. The plans are our own, so
    their theorem does not cover even `published`. Each of ⌈log₂(1/ε)⌉ epochs aims to halve the excess risk,
    which is the error less that of the best classifier.

    Parameters
    ----------
    budget : int, default=200
        The most questions to ask, "don't know" included.
    classes : list, optional
        The allowed labels. By default, any label is a class.
    random_state : int, optional
        The same seed gives the same questions.
    verbose : bool, default=False
        Show a progress bar.
    kappa : float, default=2
        The noise exponent κ, at least 1. At 1 the labels are as clean near the boundary as far from it.
        The larger it is, the wider the zone in which they are nearly coin tosses.
    epsilon : float, optional
        The excess risk ε to aim at. It only sets the number of epochs, which share the whole budget, so it
        is no promise. By default it is an eighth of what the source's rate gives, or 1 / budget if more.
    delta : float, default=0.05
        The chance that any of the intervals in `epochs_` misses. It also enters the epochs' shares of the
        budget and the default ε.
    band_factor : float, default=0.15
        Multiplies our bands, which are about a third as wide as `AdaptiveMargin`'s (published: 1).
    schedule : list of tuples, optional
        For each epoch (labels, radius, band) or (labels, radius, band, precision), in place of our plan.
        The labels must sum to the budget. See `Epoch` for radius and band, and `minimise_in_cone` for
        precision.
    reuse : bool, default=True
        Whether an epoch fits all labels so far, or only its own (published: False).
    fit_intercept : bool, default=True
        Whether to standardise the features and fit an intercept (published: False).
    line_searches : int, default=0
        Searches for fewer training errors after the logistic fit; see `minimise_in_cone` (published: 200).
    widen : bool, default=True
        Whether a pool's band that runs dry takes the nearest rows outside it. If not, the fit ends
        with the reason "band_empty" (published: False).
    guard : bool, default=True
        Whether a stream keeps budget for late classes and a moving boundary, and checks the model for
        them (published: False, as the source takes the rows as independent).

    Examples
    --------
    >>> from akalls.problems import HalfSpace
    >>> problem = HalfSpace(kappa=1.5, d=5)
    >>> X, y = problem.sample(10_000, random_state=0)
    >>> model = MarginBased(budget=500, kappa=1.5, random_state=0).fit(X, oracle=lambda ids: y[ids])
    >>> model.n_labels_, problem.excess_risk(model) < 0.02
    (500, True)
    """

    band_factor: float = 0.15
    kappa: float = 2.0
    epsilon: float | None = None
    schedule: Sequence[Sequence[float]] | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        check_real("kappa", self.kappa, low=1, ends="[)")
        if self.epsilon is not None:
            check_real("epsilon", self.epsilon, high=1)
        if self.schedule is None:
            return
        for stage in self.schedule:
            if np.shape(stage) not in ((3,), (4,)):
                raise ValueError(f"An epoch is (labels, radius, band[, precision]), not {stage!r}.")
            labels, radius, band, precision = (*stage, 0)[:4]
            check_real("An epoch's precision", precision, high=1, ends="[]")
            check_count("An epoch's labels", labels)
            check_real("An epoch's radius", radius)
            check_real("An epoch's band", band, ends="(]")
        if (total := sum(int(stage[0]) for stage in self.schedule)) != self.budget:
            raise ValueError(f"The schedule's labels sum to {total}, but the budget is {self.budget}.")

    def _schedule(self, d: int) -> list[Stage]:
        if self.schedule is not None:
            return [Stage(int(labels), *map(float, rest)) for labels, *rest in self.schedule]
        budget, kappa = int(self.budget), float(self.kappa)
        epsilon = self.epsilon or reachable_accuracy(budget, kappa, self.delta, d)
        return self._narrowed(known_noise_schedule(budget, kappa, epsilon, self.delta, d))
