"""RobustMargin on a stream: which rows to ask about as they pass."""

from collections.abc import Callable

import numpy as np

from akalls._labelling.classes import Vocabulary
from akalls._numerics.rows import Matrix, copy_groups
from akalls._numerics.threads import one_blas_thread
from akalls.base._weights import ClassWeights, Weigh
from akalls.margin._band import BandLearner, Hyperplanes
from akalls.margin._robust.encoding import LinearEncoding
from akalls.margin._robust.featureless import with_featureless_scores
from akalls.margin._robust.features import Features
from akalls.margin._robust.finishing import Labels, finish, with_link
from akalls.margin._robust.noise_models import NoiseModel, discredited, logits, refit, weighted
from akalls.margin._robust.pool_band import Band
from akalls.margin._robust.probit import Probit

_SHORTEST_EPOCH, _EPOCH_GROWTH = 4, 5  # an epoch adds a fifth to the labels, so refits cost little in all
_WIDE_UNTIL = 42  # labels; from here the band narrows faster than the uncertainty does
_NARROWING = 1.5  # the power of the labels by which it does
# The floors keep a stream that looks settled from never being asked about again.
_ALL_ROWS_UNTIL, _LEAST_SHARE = 15, 1e-3
_UNITS_GROWTH = 2  # the columns' units are measured again when the stream has grown by this factor


class StreamBand(BandLearner):
    """Asks about as many rows as have a score within a shrinking multiple of its own uncertainty."""

    asks_copies = False

    def __init__(
        self, weights: ClassWeights, vocabulary: Vocabulary, encoding: LinearEncoding | None
    ) -> None:
        super().__init__()
        self._weights, self._vocabulary, self._encoding = weights, vocabulary, encoding
        self._features: Features | None = None
        self._noise: NoiseModel | None = None
        self._band: tuple[Callable[[Matrix], np.ndarray], float] | None = None  # an order and its threshold
        self._restarted_at = self._epoch_start = self._features_due = 0

    @property
    def epoch_size(self) -> int:
        return max(_SHORTEST_EPOCH, (self._epoch_start - self._restarted_at) // _EPOCH_GROWTH)

    @property
    def _weigh(self) -> Weigh | None:
        return self._weights.of(self._vocabulary.seen)

    def in_band(self, X: Matrix) -> np.ndarray:
        if self._band is None or self._features is None:
            return np.ones(X.shape[0], dtype=bool)
        order, threshold = self._band
        return order(self._features(X)) <= threshold

    def fit_afresh(self, X: Matrix, codes: np.ndarray) -> Hyperplanes:
        with one_blas_thread():
            features = Features(X, X, self._encoding)
            model = refit(None, features, Z := features(X), codes, tune=True)
            return with_link(model, features, logits(model, Z), codes, Z)

    def _restart(self, n_labels: int) -> None:
        self._restarted_at, self._features, self._noise = len(self.codes), None, None
        self._end_epoch()

    def _end_epoch(self) -> None:
        self._epoch_start = len(self.codes)
        with one_blas_thread():
            if self._units_are_stale() or self.sample.n_seen >= self._features_due:
                if self._features is not None:  # the new labels are taken in by the units that chose them
                    self._noise = self._refit(self._features)
                self._features = Features(self.sample.rows(), self.answered(), self._encoding)
                self._features_due = _UNITS_GROWTH * self.sample.n_seen
            assert self._features is not None
            self._noise = self._refit(self._features)
            self._place_band(self._noise, self._features)
        self.planes = self._features.in_user_units(self._noise.weights, self._noise.columns)
        self.history.append(Band(len(self.codes), self.share, self._noise.flip))

    def _place_band(self, model: NoiseModel, features: Features) -> None:
        n, Z = max(1, len(self.in_force())), features(self.sample.rows())
        model = weighted(model, self._weigh, Z)
        order: Callable[[Matrix], np.ndarray] = model.certainty
        share = (_WIDE_UNTIL / n) ** 2
        if isinstance(model, Probit):
            order, share = (
                model.sorter(Z),
                float(np.mean(model.certainty(Z) < (_WIDE_UNTIL / n) ** _NARROWING)),
            )
        distinct = len(np.unique(copy_groups(self.sample.rows()))) / Z.shape[0]  # copies cost nothing
        share = max(min(1, self.most_share / distinct, max(share, (_ALL_ROWS_UNTIL / n) ** 2)), _LEAST_SHARE)
        self.share = 1.0 if self._discredited(model, features) else share
        self._band = (order, float(np.quantile(order(Z), self.share))) if self.share < 1 else None

    def _fit_now(self) -> Hyperplanes:
        features = self._features or Features(self.answered(), self.answered(), self._encoding)
        if not features.reads_all_of(self.answered()):
            features = Features(self.sample.rows(), self.answered(), self._encoding)
        with one_blas_thread():
            used = self.in_force()
            Z, sample = features(self.answered()[used]), features(self.sample.rows())
            labels = Labels(Z, self.codes[used], np.ones(len(used), bool), self.uniform[used])
            planes = finish(self._refit(features), features, labels, sample, self._weigh, pool=False)
        return with_featureless_scores(planes, self.sample.rows(), self.answered(), self.codes)

    def _units_are_stale(self) -> bool:
        return self._features is None or not self._features.reads_all_of(self.answered())

    def _discredited(self, model: NoiseModel, features: Features) -> bool:
        used = self.in_force()
        used = used[self.uniform[used]]
        return discredited(model, features(self.answered()[used]), self.codes[used])

    def _refit(self, features: Features) -> NoiseModel:
        used = self.in_force()
        return refit(self._noise, features, features(self.answered()[used]), self.codes[used], tune=True)
