"""One similarity between rows, whatever they hold."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.preprocessing import normalize

from akalls._guesses.settings import Similarity
from akalls._numerics.rows import Matrix, dense, squared_norms
from akalls._numerics.scaling import Scaling
from akalls._tables.parts import Embedding, Levels, Measure, Part, Words, parts_of
from akalls._tables.table import Table
from akalls._tables.topics import Topics

# Any lower, and the eighth power is subnormal and slow. Any higher, and copies make the kernel indefinite.
_LEAST_EXPONENT = -10.5


class Points(NamedTuple):
    """Rows as features: some for a smooth kernel, and the commoner and the rarer for a linear one."""

    smooth: np.ndarray
    common: np.ndarray
    rare: sp.csr_matrix

    def at(self, rows: np.ndarray | slice) -> "Points":
        return Points(*(block[rows] for block in self))

    @property
    def has_sparse(self) -> bool:
        return bool(self.common.shape[1] + self.rare.shape[1])


def gaussian(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """exp(−|a − b|²) for all pairs, as one product."""
    left = np.column_stack([2 * a, -squared_norms(a), np.ones(len(a), a.dtype)])
    exponents = left @ np.column_stack([b, np.ones(len(b), b.dtype), -squared_norms(b)]).T
    return np.exp(np.clip(exponents, _LEAST_EXPONENT, 0, out=exponents), out=exponents)


def smooth_kernel(a: np.ndarray, b: np.ndarray, has_sparse: bool) -> np.ndarray:
    wide = gaussian(a, b)
    if has_sparse:
        return (1 - Similarity.linear) * wide + Similarity.constant
    narrow = np.square(wide)
    narrow *= narrow
    narrow *= narrow
    narrow *= Similarity.narrow
    wide *= 1 - Similarity.narrow
    wide += narrow
    return wide


def kernel(a: Points, b: Points) -> np.ndarray:
    similarity = smooth_kernel(a.smooth, b.smooth, a.has_sparse)
    if a.has_sparse:
        similarity += a.common @ b.common.T
        similarity += (a.rare @ b.rare.T).toarray()
    return similarity


class Features:
    """From rows to `Points`. It is fitted on a sample, whose guesses say which columns matter."""

    def __init__(self, sample: Any, pool: Any, guesses: np.ndarray, rng: np.random.Generator) -> None:
        self._sources: list[_Source] | list[Scaling] = (
            [_Source(part) for part in parts_of(sample, pool)]
            if isinstance(sample, Table)
            else [Scaling.of(sample, pool)]
        )
        self._topics: dict[int, Topics] = {}
        blocks = [source(sample) for source in self._sources]
        for at, block in enumerate(blocks):
            if sp.issparse(block):
                self._topics[at] = Topics(block.astype(np.float32), Similarity.topics, rng)
        smooth = self._smooth(blocks)
        groups = np.repeat(np.arange(len(smooth)), [block.shape[1] for block in smooth])
        joined = np.hstack(smooth)
        shares = _relevance(joined, groups, guesses, rng)
        # At these gains the mean squared distance between two rows is 2.
        variances = np.bincount(groups, joined.var(axis=0))
        self._centre = joined.mean(axis=0)
        self._gain = np.sqrt(shares / np.where(variances > 0, variances, np.inf))[groups]
        self._sparse_gains = {
            at: np.sqrt(Similarity.linear * shares[at] / (squared_norms(blocks[at]).mean() or 1))
            for at in self._topics
        }
        linear = self._linear(blocks)
        frequency = np.bincount(linear.indices, minlength=linear.shape[1])
        common = frequency > Similarity.common_share * len(guesses)
        self._common, self._rare = np.flatnonzero(common), np.flatnonzero(~common & (frequency > 1))

    def __call__(self, rows: Any) -> Points:
        blocks = [source(rows) for source in self._sources]
        smooth, linear = (np.hstack(self._smooth(blocks)) - self._centre) * self._gain, self._linear(blocks)
        return Points(smooth.astype(np.float32), dense(linear[:, self._common]), linear[:, self._rare])

    def _smooth(self, blocks: list[Matrix]) -> list[np.ndarray]:
        return [
            self._topics[at](block)
            if at in self._topics
            else block.clip(-Similarity.outlying, Similarity.outlying)
            for at, block in enumerate(blocks)
        ]

    def _linear(self, blocks: list[Matrix]) -> sp.csr_matrix:
        scaled = [blocks[at] * gain for at, gain in self._sparse_gains.items()]
        return sp.hstack(scaled or [sp.csr_matrix((blocks[0].shape[0], 0))], format="csr", dtype=np.float32)


class _Source(NamedTuple):
    """A part of a table as a block of features, which is sparse only if it is wide."""

    part: Part

    def __call__(self, table: Table) -> Matrix:
        part = self.part
        if isinstance(part, Measure):
            return np.column_stack(part(table)[: 1 + part.has_gaps])
        if isinstance(part, Words):
            counts = part.counts(table)
            wording = [normalize(counts.openings), normalize((counts.words + counts.pairs).sign())]
            shared = [block * np.sqrt(Similarity.wording / 2) for block in wording]
            return sp.hstack([part.tfidf(counts) * np.sqrt(1 - Similarity.wording), *shared], format="csr")
        assert isinstance(part, Levels | Embedding)
        block = part(table)
        return dense(block) if block.shape[1] <= Similarity.common_levels else block


def _relevance(
    X: np.ndarray, groups: np.ndarray, guesses: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each group of columns' share of what randomised trees use to tell the guesses apart."""
    shares = np.full(groups[-1] + 1, Similarity.least_relevance / (groups[-1] + 1))
    if len(shares) > 1:
        trees = ExtraTreesClassifier(
            Similarity.trees, min_samples_leaf=Similarity.leaf_rows, random_state=int(rng.integers(2**31))
        )
        lumped = np.minimum(guesses, 1 + len(guesses) // Similarity.leaf_rows)  # the rarest fill no leaf
        shares += np.bincount(groups, trees.fit(X, lumped).feature_importances_)
    return shares / shares.sum()
