"""Operations on rows that work alike for arrays and CSR matrices."""

from dataclasses import is_dataclass
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import StandardScaler

Matrix = Any  # a dense float array or a CSR matrix; SciPy ships no types for the second
_CELLS_PER_BLOCK = 2**20
NO_ROWS = np.empty(0, dtype=np.intp)


def blocks(n_rows: int, size: int) -> list[slice]:
    """Like scikit-learn's `gen_batches`, whose argument checks cost more than a small block's work."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def row_keys(X: Matrix) -> list[int]:
    """A hash of each row's values. Only equality means anything: the numbers differ between processes."""
    if sp.issparse(X):
        X = X.copy()
        X.eliminate_zeros()
        indices, spans = X.indices.astype(np.int64), pairwise(X.indptr.tolist())
        return [hash(indices[a:b].tobytes() + X.data[a:b].tobytes()) for a, b in spans]
    X = np.asarray(X)
    keys: list[int] = []
    for block in blocks(len(X), 1 + _CELLS_PER_BLOCK // X.shape[1]):
        values = np.ascontiguousarray(X[block] + 0.0)  # adding zero turns -0.0 into 0.0
        keys += map(hash, values.view(f"V{X.shape[1] * X.itemsize}").ravel().tolist())
    return keys


class Copies:
    """Which of some rows are equal. `groups` holds, for each, the position of the first that equals it."""

    def __init__(self, X: Matrix) -> None:
        self._first: dict[int, int] = {}
        self.groups = np.array(
            [self._first.setdefault(key, at) for at, key in enumerate(row_keys(X))], np.intp
        )

    def find(self, others: Matrix) -> np.ndarray:
        """The group of each of some other rows, or −1."""
        return np.array([self._first.get(key, -1) for key in row_keys(others)], dtype=np.intp)


def copy_groups(X: Matrix) -> np.ndarray:
    return Copies(X).groups


def earlier_equals(codes: np.ndarray) -> np.ndarray:
    """For each code, how many before it are the same."""
    order = np.argsort(codes, kind="stable")
    return np.argsort(order) - np.searchsorted(codes[order], codes)


def dense(X: Matrix) -> np.ndarray:
    """A block of rows as an array."""
    return X.toarray() if sp.issparse(X) else X


def squared_norms(X: Matrix) -> np.ndarray:
    return np.asarray(X.multiply(X).sum(axis=1)).ravel() if sp.issparse(X) else np.einsum("ij,ij->i", X, X)


def stack(blocks: list[Matrix]) -> Matrix:
    """Blocks of rows, one under another, in the format of the first."""
    if sp.issparse(blocks[0]):
        return sp.vstack([sp.csr_matrix(block) for block in blocks], format="csr")
    return np.concatenate([dense(block) for block in blocks])


def shares(total: int, parts: int) -> list[int]:
    """`total` rows split into nearly equal whole shares, the larger ones first."""
    return [total // parts + (part < total % parts) for part in range(parts)]


def column_moments(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, which is exactly 0 for a constant column."""
    scaler = StandardScaler(with_mean=False).fit(X)
    varies = dense(X.max(axis=0) - X.min(axis=0)).ravel() > 0
    return scaler.mean_, np.sqrt(scaler.var_) * varies


def take(X: Any, rows: np.ndarray) -> Any:
    """The rows at some positions of a matrix, a frame, a column or a list, in the same container."""
    if isinstance(X, np.ndarray):
        # `np.take` is several times faster for narrow arrays, but would copy any other layout whole.
        return np.take(np.asarray(X), rows, axis=0) if X.flags.c_contiguous else X[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if sp.issparse(X):
        return X.tocsr()[rows]
    return (
        X[rows]
        if is_dataclass(type(X))
        else nw.from_native(X, eager_only=True, allow_series=True)[rows].to_native()
    )


def times(X: Matrix, factors: np.ndarray) -> Matrix:
    """Each column multiplied by its factor."""
    if sp.issparse(X):
        return sp.csr_matrix((X.data * factors[X.indices], X.indices.copy(), X.indptr.copy()), shape=X.shape)
    return X * factors
