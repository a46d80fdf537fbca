"""Each row's few nearest points, as the edges of a graph."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from akalls._numerics.rows import blocks, squared_norms

_CELLS_IN_CACHE = 2**18


def edges(
    rows: np.ndarray, points: np.ndarray, k: int, weigh: Callable[[np.ndarray], np.ndarray]
) -> sp.csr_matrix:
    """From each row to its k nearest points. `weigh` gets their squared distances, the nearest first."""
    squared, found = nearest(rows, points, min(k, len(points)))
    starts = np.arange(0, found.size + 1, found.shape[1])
    return sp.csr_matrix((weigh(squared).ravel(), found.ravel(), starts), shape=(len(rows), len(points)))


def nearest(rows: np.ndarray, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The squared distances and positions of each row's k nearest points, for a small k.

    Unlike `NeighborIndex` it leaves ties to rounding, which halves the time.
    """
    extended = np.c_[rows, np.ones(len(rows), rows.dtype)]
    columns = np.ascontiguousarray(np.c_[-2 * points, squared_norms(points)].T, rows.dtype)
    squared, found = np.empty((len(rows), k), rows.dtype), np.empty((len(rows), k), np.intp)
    for block in blocks(len(rows), 1 + _CELLS_IN_CACHE // len(points)):
        scores = extended[block] @ columns
        each = np.arange(len(scores))
        for rank in range(k):
            found[block, rank] = best = scores.argmin(axis=1)
            squared[block, rank], scores[each, best] = scores[each, best], np.inf
    return np.maximum(squared + squared_norms(rows)[:, None], 0), found
