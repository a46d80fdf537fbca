"""Exact Euclidean neighbours, in order of distance and then of row number."""

from itertools import chain
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree
from sklearn.utils import check_array

from akalls._inputs.parameters import check_count
from akalls._numerics.rows import Matrix, blocks, dense, squared_norms

__all__ = ["NeighborIndex", "Neighbors"]

_CELLS_PER_BLOCK = 2**20
_FIRST_SEARCH = 64
_FEW = 12  # up to here, repeated argmin beats argpartition


def _tree_wins(n_rows: int, n_features: int) -> bool:
    """Where the KD-tree is faster on Gaussian rows, by examples/benchmarks/neighbors.py."""
    return n_features <= max(7, np.log2(n_rows) - 6)


class NeighborIndex:
    """Finds the rows nearest to any point, exactly, with ties in order of row number.

    It uses a KD-tree for few features, and blocked brute force for many or for sparse rows. Both only
    nominate candidates. One formula then measures them, so the two give the same answers.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_rows, n_features)
        The rows to search.
    method : {"auto", "tree", "brute"}, default="auto"
        How to search. It changes only the speed.

    Examples
    --------
    >>> index = NeighborIndex([[0.0], [2.0], [1.0], [1.0]])
    >>> index.around([0.0]).first(3)
    array([0, 2, 3])
    >>> float(index.ball_mass(1, radius=1.0))  # two of the other three rows
    0.666...
    """

    def __init__(self, X: Any, method: Literal["auto", "tree", "brute"] = "auto") -> None:
        self.X = check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32])
        self.n_rows, self.n_features = self.X.shape
        if method == "auto":
            method = "tree" if not sp.issparse(self.X) and _tree_wins(*self.X.shape) else "brute"
        if method not in ("tree", "brute") or (method == "tree" and sp.issparse(self.X)):
            raise ValueError(f'method must be "auto", "brute" or, for dense rows, "tree", not {method!r}.')
        self.method = method
        self._search = _Tree(self.X) if method == "tree" else _Brute(self.X)

    def query(self, points: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances and row numbers of each point's k nearest rows, both of shape (n_points, k).

        Parameters
        ----------
        points : array or sparse matrix of shape (n_points, n_features)
            The points to search from.
        k : int
            How many neighbours, at most the number of rows.
        """
        check_count("k", k, high=self.n_rows)
        points = self._as_points(points)
        distances, rows = np.empty((points.shape[0], k)), np.empty((points.shape[0], k), dtype=np.intp)
        unsettled, width = np.arange(points.shape[0]), k + 1
        while len(unsettled):
            width, again = min(width, self.n_rows), []
            for block in blocks(len(unsettled), 1 + _CELLS_PER_BLOCK // self._search.cells(width)):
                at = unsettled[block]
                part = self._in_own_format(points[at])
                candidates, beyond = self._search.nominate(part, width)
                measured = self._measure(part, candidates)
                best = np.arange(len(at))[:, None], np.lexsort((candidates, measured))[:, :k]
                distances[at], rows[at] = measured[best], candidates[best]
                # A row that was left out may tie with the k-th and have a lower number.
                again.append(at[~(beyond > distances[at, -1]) & (width < self.n_rows)])
            unsettled, width = np.concatenate(again), 4 * width
        return distances, rows

    def around(self, point: Any) -> "Neighbors":
        """One point's `Neighbors`, which are found as they are needed.

        Parameters
        ----------
        point : array of shape (n_features,)
            The point to search from.
        """
        return self.around_each(point)[0]

    def around_each(self, points: Any, k: int = _FIRST_SEARCH) -> list["Neighbors"]:
        """The `Neighbors` of each of several points, which is faster than one by one.

        Parameters
        ----------
        points : array or sparse matrix of shape (n_points, n_features)
            The points to search from.
        k : int, default=64
            How many neighbours of each to look up at once.
        """
        points = self._as_points(points)
        found = zip(*self.query(points, min(self.n_rows, k)), strict=True)
        return [Neighbors(self, points, at, *nearest) for at, nearest in enumerate(found)]

    def distances(self, point: Any, rows: np.ndarray) -> np.ndarray:
        """The distance from one point to each of some rows.

        Parameters
        ----------
        point : array of shape (n_features,)
            The point to measure from.
        rows : array of int
            Row numbers.
        """
        return self._measure(self._in_own_format(self._as_points(point)), np.asarray(rows)[None])[0]

    def ball_mass(self, row: int, radius: Any, up_to: float = 1.0) -> np.ndarray:
        """The share of the other rows within each `radius` of a row, ties included.

        Counting stops past the share `up_to`, so a larger result is only a lower bound.

        Parameters
        ----------
        row : int
            The number of the row at the centre.
        radius : float or array
            One radius or several.
        up_to : float, default=1
            The largest share that matters.
        """
        others, radius = max(1, self.n_rows - 1), np.asarray(radius)
        most = min(self.n_rows, int(up_to * others) + 3)
        neighbors, k = self.around(self.X[[row]]), min(most, _FIRST_SEARCH)
        while (nearest := neighbors.distances(k))[-1] <= radius.max() and k < most:
            k = min(most, 8 * k)
        return (np.searchsorted(nearest, radius, side="right") - 1) / others

    def within(self, points: Any, radii: Any) -> np.ndarray:
        """For each row, whether it lies in any of some closed balls.

        Parameters
        ----------
        points : array or sparse matrix of shape (n_points, n_features)
            The balls' centres.
        radii : float or array of shape (n_points,)
            Their radii.
        """
        points, radii = self._as_points(points), np.asarray(radii, dtype=float)
        radii = np.broadcast_to(radii, points.shape[0])
        inside = np.zeros(self.n_rows, dtype=bool)
        for block in blocks(points.shape[0], 1 + _CELLS_PER_BLOCK // self._search.cells(_FIRST_SEARCH)):
            centres, reach = self._in_own_format(points[block]), radii[block]
            owners, rows = self._search.nominate_within(centres, reach)
            for pairs in blocks(len(rows), 1 + _CELLS_PER_BLOCK // self._search.row_size):
                owner, row = owners[pairs], rows[pairs]
                inside[row[self._measure(centres[owner], row[:, None])[:, 0] <= reach[owner]]] = True
        return inside

    def _as_points(self, points: Any) -> Matrix:
        points = points.tocsr() if sp.issparse(points) else np.atleast_2d(points)
        if points.shape[1] != self.n_features:
            raise ValueError(f"The points have {points.shape[1]} features, the index {self.n_features}.")
        if not np.isfinite(points.data if sp.issparse(points) else points).all():
            raise ValueError("The points contain NaN or infinity.")
        return points

    def _in_own_format(self, points: Matrix) -> Matrix:
        return sp.csr_matrix(points, dtype=float) if sp.issparse(self.X) else dense(points).astype(float)

    def _measure(self, points: Matrix, rows: np.ndarray) -> np.ndarray:
        if sp.issparse(self.X):
            gaps = self.X[rows.ravel()] - points[np.repeat(np.arange(len(rows)), rows.shape[1])]
        else:
            gaps = (self.X[rows] - points[:, None]).reshape(rows.size, self.n_features)
        return np.sqrt(squared_norms(gaps)).reshape(rows.shape)


class Neighbors:
    """A point's neighbours in order, from `NeighborIndex.around`. More are looked up as they are needed.

    Parameters
    ----------
    index : NeighborIndex
        The rows to search.
    points : array or sparse matrix of shape (n_points, n_features)
        The points that shared the first search.
    at : int
        Which of them this is for.
    distances, rows : ndarray
        What that search found for it.

    Examples
    --------
    >>> neighbors = NeighborIndex([[0.0], [5.0], [1.0]]).around([0.0])
    >>> neighbors.first(2).tolist(), neighbors.distances(2).tolist()
    ([0, 2], [0.0, 1.0])
    """

    def __init__(
        self, index: NeighborIndex, points: Matrix, at: int, distances: np.ndarray, rows: np.ndarray
    ) -> None:
        self._index, self._points, self._at = index, points, at
        self._distances, self._rows = distances, rows

    def first(self, k: int) -> np.ndarray:
        """The row numbers of the k nearest, or of all rows if there are fewer.

        Parameters
        ----------
        k : int
            How many neighbours.
        """
        if len(self._rows) < min(k, self._index.n_rows):
            width = min(self._index.n_rows, max(k, 4 * len(self._rows)))
            (self._distances,), (self._rows,) = self._index.query(self._points[[self._at]], width)
        return self._rows[:k]

    def distances(self, k: int) -> np.ndarray:
        """The distances of the k nearest.

        Parameters
        ----------
        k : int
            How many neighbours.
        """
        self.first(k)
        return self._distances[:k]


class _Tree:
    def __init__(self, X: np.ndarray) -> None:
        self.tree = KDTree(X, leafsize=24, balanced_tree=False)
        self.row_size = X.shape[1]

    def cells(self, width: int) -> int:
        return width * self.row_size

    def nominate(self, points: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        """`width` rows for each point, and a distance that no other row is nearer than."""
        distances, rows = self.tree.query(points, width)
        return rows.reshape(-1, width), distances.reshape(-1, width)[:, -1] * (1 - 1e-12)

    def nominate_within(self, points: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a point and a row, among them all those within the point's radius."""
        found = self.tree.query_ball_point(points, radii * (1 + 1e-12), return_sorted=False)
        owners = np.repeat(np.arange(len(found)), [len(rows) for rows in found])
        return owners, np.fromiter(chain.from_iterable(found), dtype=np.intp, count=len(owners))


class _Brute:
    def __init__(self, X: Matrix) -> None:
        # Centring and scaling keep the expanded square accurate and finite in X's own precision.
        self.centre = None if sp.issparse(X) else X.mean(axis=0, dtype=float).astype(X.dtype)
        rows = X if self.centre is None else X - self.centre
        self.scale = float(max(rows.max(), -rows.min())) or 1.0
        rows = rows / self.scale
        self.norms = squared_norms(rows).astype(X.dtype)
        self.doubled = (-2 * rows.T).tocsr() if sp.issparse(X) else -2 * rows.T
        self.row_size = 1 + (X.nnz // X.shape[0] if sp.issparse(X) else X.shape[1])
        self.rounding = 4 * (self.row_size + 4) * float(np.finfo(X.dtype).eps)

    def cells(self, width: int) -> int:
        return len(self.norms) + width * self.row_size

    def nominate(self, points: Matrix, width: int) -> tuple[np.ndarray, np.ndarray]:
        """`width` rows for each point, and a distance that no other row is nearer than."""
        own, scores = self._expand(points)
        each = np.arange(points.shape[0])
        if width <= _FEW:
            rows = np.empty((len(each), width), dtype=np.intp)
            for rank in range(width):
                rows[:, rank] = nearest = scores.argmin(axis=1)
                last, scores[each, nearest] = scores[each, nearest], np.inf
        else:
            rows = np.argpartition(scores, width - 1, axis=1)[:, :width]
            last = scores[each, rows[:, -1]]
        # A row within `reach` of the point has a norm of at most |point| + reach, which bounds its rounding.
        reach = np.maximum(own + last, 0)
        return rows, self.scale * np.sqrt(np.maximum(reach - self.rounding * (3 * own + 2 * reach), 0))

    def nominate_within(self, points: Matrix, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a point and a row, among them all those within the point's radius."""
        own, scores = self._expand(points)
        reach = (radii / self.scale) ** 2
        owners, rows = np.nonzero(scores <= (reach - own + self.rounding * (3 * own + 2 * reach))[:, None])
        return owners, rows

    def _expand(self, points: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """The scaled squared distances in two parts: each point's own norm, and the rest for each row."""
        points = (points if self.centre is None else points - self.centre) / self.scale
        scores = dense(points.astype(self.norms.dtype) @ self.doubled)
        scores += self.norms
        return squared_norms(points), scores
