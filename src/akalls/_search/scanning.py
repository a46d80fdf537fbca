"""Sampling and scanning a pool of any size."""

from collections.abc import Callable, Iterator
from math import gcd

import numpy as np
import scipy.sparse as sp

from akalls._numerics.rows import Matrix

_CELLS_PER_BLOCK = 2**21
_SAMPLE_CELLS, _LEAST_SAMPLE = 2**23, 300
_LARGEST_BLOCK = 2**15  # rows; a scan stops only between blocks
_WIDEST_ROW = 4096  # a sparse row with more columns holds no more values


def scattered(n_rows: int, rng: np.random.Generator, first: int, largest: int) -> Iterator[np.ndarray]:
    """Every row once, in blocks that double in size. Each block is spread evenly over the pool.

    A golden-ratio stride does this without the time and memory of a shuffle.
    """
    stride, offset = int(0.618034 * n_rows), int(rng.integers(n_rows))
    while gcd(stride, n_rows) != 1:
        stride += 1
    start, size = 0, min(first, largest)
    while start < n_rows:
        yield (offset + stride * np.arange(start, min(n_rows, start + size), dtype=np.int64)) % n_rows
        start, size = start + size, min(2 * size, largest)


def sample_rows(n_rows: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `size` distinct rows, in random order."""
    return rng.choice(n_rows, min(size, n_rows), replace=False)


def sample_size(pool: Matrix, usual: int) -> int:
    """`usual`, or fewer if the rows are dense and so wide that they would fill the memory."""
    return usual if sp.issparse(pool) else int(np.clip(_SAMPLE_CELLS // pool.shape[1], _LEAST_SAMPLE, usual))


def rows_per_block(pool: Matrix) -> int:
    """How many rows to hold at once."""
    return max(1, _CELLS_PER_BLOCK // min(pool.shape[1], _WIDEST_ROW))


def least_certain(
    pool: Matrix,
    certainty: Callable[[np.ndarray], np.ndarray],
    size: int,
    most: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The `size` least certain rows, scanning until that many are below 1 or `most` rows are seen."""
    if pool.shape[0] <= size:
        return rng.permutation(pool.shape[0])
    rows, scores, seen = np.empty(0, dtype=np.intp), np.empty(0), 0
    for block in scattered(pool.shape[0], rng, 2 * size, min(_LARGEST_BLOCK, rows_per_block(pool))):
        block = block[: max(most, 2 * size) - seen]
        rows, scores, seen = np.r_[rows, block], np.r_[scores, certainty(block)], seen + len(block)
        if len(rows) > size:
            kept = np.argpartition(scores, size - 1)[:size]
            rows, scores = rows[kept], scores[kept]
            if seen >= most or scores.max() < 1:
                break
    return rng.permutation(np.sort(rows))
