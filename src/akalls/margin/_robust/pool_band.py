"""RobustMargin on a pool: the band as a model for the search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from akalls._labelling.answers import Answers
from akalls._labelling.classes import DONT_KNOW
from akalls._numerics.probit import label_noise
from akalls._numerics.rows import NO_ROWS, Copies, Matrix, earlier_equals, take
from akalls._numerics.seeds import random_stream
from akalls._search.batches import Design, Shortlist, fill_batch, open_rows, weighted_draw
from akalls._search.scanning import sample_rows, sample_size
from akalls._search.search import Candidates, Schedule
from akalls._tables.table import Table
from akalls.base._proposing import FIRST_BATCH
from akalls.base._weights import ClassWeights
from akalls.margin._band import SAMPLE_SIZE, Hyperplanes, thinned
from akalls.margin._robust.encoding import LinearEncoding
from akalls.margin._robust.features import Features
from akalls.margin._robust.finishing import LEAST_OF_A_CLASS, Labels, finish, judge_line
from akalls.margin._robust.noise_models import NoiseModel, OneClass, refit, suspicion, weighted, widened
from akalls.margin._robust.probit import Probit, with_ones
from akalls.margin._robust.softmax import Softmax

_SCHEDULE = Schedule(
    first_checkpoint=FIRST_BATCH,
    growth=1.3,
    working_rows=lambda n_answers: 2000,
    scanned_per_answer=1000,  # a linear score is cheap, and the band narrows about as fast
    most_scanned=2**20,
    most_unheard=200,
)


@dataclass(frozen=True)
class _Settings:
    """Tuned on the benchmarks' linear problems and real sets together."""

    reach: float = 1.5  # the working set takes rows within this many uncertainties of the boundary
    uniform_in_working_set: int = 4  # one in so many, which lets the band move or widen within an epoch
    covering_candidates: int = 400
    covering_with_one_class: float = 0.35  # the other class may be in the bulk, or in outlying rows
    singletons_while_covering: float = 0.2  # the share of labels alone in their class
    least_uniform: float = 0.03  # of the questions, enough to notice a line that is no good
    most_uniform: float = 0.5
    uniform_if_curved: float = 0.2  # the band then says little about the rest of the pool, and gains little
    curved_from: float = 4.0  # log odds, which straight boundaries seldom reach
    judged_epochs: tuple[int, ...] = (4, 6, 8, 11)  # at about 25, 50, 80 and 180 labels; each costs a fit
    starved_below: float = 0.2  # with class weights: the rarest class's labels, over an even share
    uniform_if_starved: float = 0.35  # the band is not finding that class, which may lie anywhere
    beside_rarest: float = 0.25  # of the batches then, as its rows often lie together
    least_neighbours: int = 10  # to draw from, so that a batch is not all of one patch
    uniform_in_fit: int = 8  # the first labels are needed to place any line at all
    rough_until: int = 300  # labels
    least_shortlist: int = 30
    appeal_decay: float = 0.7  # across a shortlist, so that diversity can outweigh a little doubt
    likeness_noise: float = 0.1
    encoded_pool: int = 20_000  # a table of up to this many rows is encoded once, and kept
    scanned_in_tables: int = 30  # for each answer; encoding a row costs far more than scoring it


_SETTINGS = _Settings()


class Band(NamedTuple):
    """An entry of `RobustMargin.epochs_`: the band around the boundary, each time that it is placed again.

    Attributes
    ----------
    n_labels : int
        The answers so far.
    share : float
        The share of the rows that lie in the new band.
    flip_rate : float
        The estimated chance of a wrong label far from the boundary.

    Examples
    --------
    >>> from akalls import RobustMargin
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> first, *_, last = RobustMargin(budget=60, random_state=0).fit(X, X[:, 0] > 0).epochs_
    >>> first.n_labels, last.share < first.share
    (8, True)
    """

    n_labels: int
    share: float
    flip_rate: float


class PoolBelief(NamedTuple):
    model: NoiseModel
    history: tuple[Band, ...]
    uniform_share: float  # of all questions, drawn at random to check the model
    curved: bool = False


class PoolBand:
    """Prefers rows whose side of the boundary is in doubt. It is a `SearchModel`."""

    schedule = _SCHEDULE

    def __init__(self, pool: Matrix, seed: int, weights: ClassWeights, n_declared: int) -> None:
        self.pool, self.seed, self._weights, self._n_declared = pool, seed, weights, n_declared
        self.sample = sample_rows(
            pool.shape[0], sample_size(pool, SAMPLE_SIZE), random_stream(seed, "sample")
        )
        self.encoding, self._matrix = None, pool
        if isinstance(pool, Table):
            self.encoding = LinearEncoding(pool[self.sample], pool)
            self._matrix = self.encoding(pool) if pool.shape[0] <= _SETTINGS.encoded_pool else None
            self.schedule = replace(self.schedule, scanned_per_answer=_SETTINGS.scanned_in_tables)
        sample = self.matrix(self.sample)
        self.features = Features(sample, self._matrix, self.encoding)
        self._placed_sample, self._copies = self.features(sample), Copies(take(pool, self.sample))

    def matrix(self, rows: np.ndarray) -> Matrix:
        """Pool rows as numbers. Those of a large table are encoded as they are needed."""
        if self.encoding is not None and self._matrix is None:
            return self.encoding(self.pool[rows])
        return take(self._matrix, rows)

    def final_planes(self, belief: PoolBelief, answers: Answers) -> Hyperplanes:
        labels = self._labels(answers)
        last, rough = belief.model, len(labels.codes) < _SETTINGS.rough_until
        # Uniform labels help a rough line and a flat boundary. A fine line they only pull askew.
        if isinstance(last, Probit) and not belief.curved and (rough or last.offset):
            labels = labels.all_fitted()
        model, weigh = self._fit(last, labels, tune=True), self._weights.of(answers.classes)
        return finish(model, self.features, labels, self._placed_sample, weigh, pool=True)

    def prior(self) -> PoolBelief:
        return PoolBelief(OneClass(), (), _SETTINGS.least_uniform)

    def refit(self, last: PoolBelief, answers: Answers, tune: bool) -> PoolBelief:
        labels, sample = self._labels(answers), self._placed_sample
        model = weighted(self._fit(last.model, labels, tune), self._weights.of(answers.classes), sample)
        if not tune:
            return last._replace(model=model)
        Z, codes, curved = labels.Z, labels.codes, last.curved
        model = widened(model, Z[labels.fitted], codes[labels.fitted], sample)
        if isinstance(model, Probit) and len(last.history) in _SETTINGS.judged_epochs:
            curved = judge_line(model, self.features, labels, sample)[0].evidence > _SETTINGS.curved_from
        least = _SETTINGS.uniform_if_curved if curved else _SETTINGS.least_uniform
        share = np.clip(
            suspicion(model, Z[labels.uniform], codes[labels.uniform]), least, _SETTINGS.most_uniform
        )
        band = Band(len(answers.rows), float(np.mean(model.certainty(sample) < 1)), model.flip)
        return PoolBelief(model, (*last.history, band), float(share), curved)

    def screen(
        self, belief: PoolBelief, size: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        uniform = self.sample[: size // _SETTINGS.uniform_in_working_set]
        return uniform, lambda rows: belief.model.certainty(self._Z(rows)) / _SETTINGS.reach

    def place(self, belief: PoolBelief, rows: np.ndarray) -> Matrix:
        return self._Z(rows)

    def explore(self, belief: PoolBelief, answers: Answers, taken: np.ndarray, n: int) -> np.ndarray:
        """A batch that covers the pool while classes may be missing, or the uniform draws now due.

        With class weights it also looks for a class of which the band finds too little.
        """
        rng, paid = random_stream(self.seed, "batch", len(taken)), self._copies.find(take(self.pool, taken))
        covering = _classes_remain(answers) or (
            answers.n_classes < 2 and rng.random() < _SETTINGS.covering_with_one_class
        )
        has_room = len(taken) + 2 * n < len(self.sample)
        if covering and has_room:
            at, copies = open_rows(self.sample, self._copies.groups, taken, n, [paid])
            drawn = at[weighted_draw(copies, max(_SETTINGS.covering_candidates, 4 * n), rng)]
            return fill_batch(self._spread(self.sample[drawn], np.ones(len(drawn)), taken), n)
        share, rarest = belief.uniform_share, self._starved_class(answers)
        if rarest is not None:
            share = max(share, _SETTINGS.uniform_if_starved)
            if len(rarest) and has_room and rng.random() < _SETTINGS.beside_rarest:
                at = open_rows(self.sample, self._copies.groups, taken, n, [paid])[0]
                near = self._Z(thinned(rarest, self.schedule.most_unheard))
                nearest = np.argsort(euclidean_distances(self._placed_sample[at], near).min(axis=1))
                return self.sample[rng.permutation(at[nearest[: _SETTINGS.least_neighbours + 3 * n]])[:n]]
        due = self._copies.groups[: int(share * (len(taken) + n))]
        return self.sample[np.setdiff1d(due, paid)[:n]]

    def _starved_class(self, answers: Answers) -> np.ndarray | None:
        """With class weights, the labelled rows of a class that the band fails to find. It may have none."""
        if not self._weights:
            return None
        rows, codes = answers.labelled()
        if answers.n_classes < max(2, self._n_declared) or self._weights.unmatched(answers.classes):
            return NO_ROWS
        counts = np.bincount(codes)
        return (
            rows[codes == counts.argmin()] if counts.min() < _SETTINGS.starved_below * counts.mean() else None
        )

    def shortlist(self, belief: PoolBelief, candidates: Candidates, n: int) -> Shortlist:
        model = belief.model
        certainty = model.certainty(candidates.placed)[candidates.at]
        # The less a model knows, the more room it leaves for diversity.
        size = {OneClass: 200 + 4 * n, Probit: 3 * n, Softmax: 5 * n // 2}[type(model)]
        best = np.argsort(certainty)[: max(_SETTINGS.least_shortlist, size)]
        appeal = np.exp(-_SETTINGS.appeal_decay * certainty[best] / (certainty[best].max() + 1e-9))
        if isinstance(model, Probit):
            return self._informative(model, candidates.rows[best], appeal, candidates.unheard)
        return self._spread(candidates.rows[best], appeal, candidates.taken)

    def _informative(
        self, model: Probit, rows: np.ndarray, appeal: np.ndarray, unheard: np.ndarray
    ) -> Shortlist:
        """Favours the rows whose labels would tell most about the direction."""

        def design(lot: np.ndarray) -> Design:
            Z = with_ones(self._Z(np.r_[unheard, rows[lot]]))
            covariance = Z @ model.covariance @ Z.T
            noise = label_noise(covariance.diagonal(), 1.0, model.flip)
            return Design(covariance, noise, np.ones(len(lot)), appeal[lot])

        return Shortlist(rows, design)

    def _spread(self, rows: np.ndarray, appeal: np.ndarray, taken: np.ndarray) -> Shortlist:
        """Favours the rows that stand for the others, and are unlike each other and the latest questions."""

        def design(lot: np.ndarray) -> Design:
            Z = self._Z(np.r_[taken[-self.schedule.most_unheard :], rows[lot]])
            squared = euclidean_distances(Z, squared=True)
            likeness = np.exp(-np.minimum(2 * squared / (np.median(squared) + 1e-12), 20))
            noise = np.full(len(likeness), _SETTINGS.likeness_noise)
            return Design(likeness, noise, np.ones(len(lot)), appeal[lot])

        return Shortlist(rows, design)

    def _fit(self, last: NoiseModel, labels: Labels, tune: bool) -> NoiseModel:
        return refit(last, self.features, labels.Z[labels.fitted], labels.codes[labels.fitted], tune)

    def _labels(self, answers: Answers) -> Labels:
        """The later uniform labels judge the model, and must not pull it."""
        drawn, each = self._drawn(answers), np.arange(len(answers.rows))
        uniform, fitted = np.isin(each, drawn), ~np.isin(each, drawn[_SETTINGS.uniform_in_fit :])
        fitted |= bool(self._weights)  # too few labels are of a rare class to spare any
        fitted |= earlier_equals(answers.codes) < LEAST_OF_A_CLASS
        named = answers.codes != DONT_KNOW
        return Labels(self._Z(answers.rows[named]), answers.codes[named], fitted[named], uniform[named])

    def _drawn(self, answers: Answers) -> np.ndarray:
        """Where the answers hold the sample's rows in its own order, which makes them uniform draws."""
        groups, first = np.unique(self._copies.find(take(self.pool, answers.rows)), return_index=True)
        wanted = np.unique(self._copies.groups[: len(answers.rows)])
        n_answered = np.argmin(np.r_[np.isin(wanted, groups), False])  # the longest answered prefix
        at = first[np.searchsorted(groups, wanted[:n_answered])]
        return at[at == np.maximum.accumulate(at)]

    def _Z(self, rows: np.ndarray) -> Matrix:
        return self.features(self.matrix(rows))


def _classes_remain(answers: Answers) -> bool:
    """By Good (1953), the share of labels that are alone in their class is the chance of a new one."""
    codes = answers.labelled().codes
    alone = int(np.count_nonzero(np.bincount(codes) == 1))
    return len(codes) < FIRST_BATCH or alone > max(1, _SETTINGS.singletons_while_covering * len(codes))
