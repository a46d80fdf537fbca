"""The posterior of a Gaussian process, given Gaussian sites (GPML, algorithms 2.1 and 3.6).

With few labels it is exact. More are cut into cells. It stays exact within a cell, and cells inform each
other through a few shared labels, so the cost grows linearly with the labels. That is the partially
independent conditional approximation of Snelson and Ghahramani (2007).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.utils.extmath import randomized_svd

from akalls._numerics.probit import Sites
from akalls._numerics.rows import NO_ROWS, Matrix, blocks, squared_norms
from akalls.kernel._geometries import Views, n_rows, subset
from akalls.kernel._kernel_sum import KernelSum
from akalls.kernel._settings import Cells

_SMALL_TRIANGLE = 96
_CELLS_PER_BLOCK = 2**20
# Of a row's prior variance, above the rounding of single precision. Shared labels get no noise besides.
_JITTER, _SHARED_JITTER = 1e-5, 1e-4


def inverse_root(matrix: np.ndarray, added: np.ndarray | float) -> np.ndarray:
    """The lower triangular R with Rᵀ R = (matrix + diag(added))⁻¹."""
    if not len(matrix):
        return matrix.astype(float)
    jitter = 0.0
    for _ in range(12):
        padded = matrix.astype(float)
        np.fill_diagonal(padded, padded.diagonal() * (1 + jitter) + added)
        factor, failed = lapack.dpotrf(padded.T, lower=True, overwrite_a=True)
        if not failed:
            return _inverted(factor)
        jitter = 10 * jitter or _JITTER  # single precision can leave near-copies slightly indefinite
    raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")


def _inverted(lower: np.ndarray) -> np.ndarray:
    """A triangular matrix, inverted in place. By halves it takes a third of the time of LAPACK's routine."""
    if len(lower) <= _SMALL_TRIANGLE:
        lower[:] = lapack.dtrtri(lower, lower=True)[0]
        return lower
    half = len(lower) // 2
    first, second = _inverted(lower[:half, :half]), _inverted(lower[half:, half:])
    corner = blas.dtrmm(1, first, lower[half:, :half], side=True, lower=True)
    lower[half:, :half] = blas.dtrmm(-1, second, corner, lower=True, overwrite_b=True)
    return lower


class _Split(NamedTuple):
    direction: np.ndarray
    threshold: float
    below: "_Split | int"
    above: "_Split | int"


def _partition(points: Matrix, rows: np.ndarray, limit: int, cells: list[np.ndarray]) -> "_Split | int":
    """Halve the rows across their widest direction until each cell is within the limit."""
    if len(rows) <= limit:
        cells.append(rows)
        return len(cells) - 1
    differences = points[rows[1:]] - points[rows[:-1]]  # centred, and still sparse
    direction = randomized_svd(differences, 1, n_iter=2, random_state=0)[2][0]
    along = points[rows] @ direction
    below, above = np.array_split(np.argsort(along, kind="stable"), 2)
    halves = (_partition(points, np.sort(rows[half]), limit, cells) for half in (below, above))
    return _Split(direction, float(along[below[-1]] + along[above[0]]) / 2, *halves)


def _route(node: "_Split | int", points: Matrix, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    if isinstance(node, int):
        yield node, rows
    elif len(rows):
        below = points[rows] @ node.direction <= node.threshold
        yield from _route(node.below, points, rows[below])
        yield from _route(node.above, points, rows[~below])


class Gram:
    """The labelled rows under one kernel: all that does not depend on their labels."""

    def __init__(self, kernel: KernelSum, views: Views, matrix: np.ndarray | None = None) -> None:
        """If the whole kernel matrix is given, the rows stay in one cell."""
        self.kernel, self.views, n = kernel, views, n_rows(views)
        self.cells: list[np.ndarray] = []
        self.tree: _Split | int = 0
        if matrix is not None or n <= Cells.exact_labels:
            matrix = kernel(views, views) if matrix is None else matrix
            diagonal = matrix.diagonal()
            self.cells, self.loadings, self.residuals = [np.arange(n)], [np.empty((n, 0))], [matrix]
            self.shared, self.shared_root = NO_ROWS, np.empty((0, 0))
        else:
            diagonal, points = kernel.diagonal(views), kernel.weighted(views, "scaled")
            self.tree = _partition(points, np.arange(n), Cells.cell_labels, self.cells)
            self.shared = np.linspace(0, n - 1, Cells.shared_labels).astype(int)
            shared = kernel.points(subset(views, self.shared))
            self.shared_root = inverse_root(
                kernel.between(shared, shared), _SHARED_JITTER * diagonal[self.shared]
            )
            self.loadings, self.residuals = [], []
            for cell in self.cells:
                own = kernel.points(subset(views, cell))
                self.loadings.append(loading := kernel.between(own, shared) @ self.shared_root.T)
                self.residuals.append(kernel.between(own, own) - loading @ loading.T)
        self.noise = kernel.noise + _JITTER * diagonal.astype(float)


class Factorisation:
    """The kernel matrix plus the sites' variances, factorised and solved."""

    def __init__(self, gram: Gram, sites: Sites) -> None:
        self.gram, self.sites, cells = gram, sites, gram.cells
        spread = gram.noise + 1 / sites.precision
        self.roots = [
            inverse_root(residual, spread[cell]) for residual, cell in zip(gram.residuals, cells, strict=True)
        ]
        self.links = [root @ loading for root, loading in zip(self.roots, gram.loadings, strict=True)]
        self.joint_root = inverse_root(np.sum([link.T @ link for link in self.links], axis=0), 1.0)
        whitened = [root @ sites.target[cell] for root, cell in zip(self.roots, cells, strict=True)]
        pull = sum(link.T @ targets for link, targets in zip(self.links, whitened, strict=True))
        self.shared_scores = self.joint_root.T @ (self.joint_root @ pull)
        self.weights = np.empty_like(sites.target)
        for cell, root, link, targets in zip(cells, self.roots, self.links, whitened, strict=True):
            self.weights[cell] = root.T @ (targets - link @ self.shared_scores)

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each label's noisy score, given all the others (GPML, equation 5.12)."""
        precision = np.empty(len(self.weights))
        for cell, root, link in zip(self.gram.cells, self.roots, self.links, strict=True):
            precision[cell] = squared_norms(root.T) - squared_norms(root.T @ (link @ self.joint_root.T))
        variance = np.maximum(1 / precision - 1 / self.sites.precision, self.gram.noise)
        return self.sites.target - self.weights / precision[:, None], variance


class _Cell(NamedTuple):
    inputs: Views  # the shared labels, then the cell's own
    weights: np.ndarray
    root: np.ndarray
    link: np.ndarray


class Posterior:
    """The scores' mean and covariance at any rows."""

    def __init__(self, factors: Factorisation) -> None:
        gram = factors.gram
        self.kernel, self._tree = gram.kernel, gram.tree
        self.n_labels, self.n_scores = factors.weights.shape
        self._shared_root, self._joint_root = gram.shared_root, factors.joint_root
        self._cells = []
        for cell, loading, root, link in zip(
            gram.cells, gram.loadings, factors.roots, factors.links, strict=True
        ):
            own = factors.weights[cell]
            shared = self._shared_root.T @ (factors.shared_scores - loading.T @ own)
            inputs = subset(gram.views, np.r_[gram.shared, cell])
            self._cells.append(
                _Cell(inputs, *(part.astype(np.float32) for part in (np.r_[shared, own], root, link)))
            )

    def mean(self, views: Views, head: np.ndarray | None = None) -> np.ndarray:
        """`head` spares work. It is `kernel_to_labels` of an earlier posterior that this one extends."""
        scores = np.empty((n_rows(views), self.n_scores))
        for cell, rows, cross in self._crosses(views, _CELLS_PER_BLOCK, head):
            scores[rows] = cross @ cell.weights
        return scores

    def kernel_to_labels(self, views: Views) -> np.ndarray | None:
        """k between some rows and all the labels, unless those are cut into cells."""
        return self.kernel(views, self._cells[0].inputs) if len(self._cells) == 1 else None

    def mean_and_variance(
        self, views: Views, head: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and the variance of each (the same for all classes)."""
        scores, prior = np.empty((n_rows(views), self.n_scores)), self.kernel.diagonal(views)
        variance = prior.copy()
        for cell, rows, cross in self._crosses(views, _CELLS_PER_BLOCK, head):
            explained, unsure = self._factors(cell, cross)
            scores[rows] = cross @ cell.weights
            variance[rows] += squared_norms(unsure) - squared_norms(explained)
        return scores, np.maximum(variance, 1e-6 * prior)

    def covariance(self, views: Views) -> np.ndarray:
        """The covariance of the scores between all pairs of rows."""
        covariance = np.zeros((n_rows(views),) * 2, dtype=np.float32)
        unsure = np.empty((n_rows(views), len(self._joint_root)), dtype=np.float32)
        for cell, rows, cross in self._crosses(views, 2**62):
            explained, unsure[rows] = self._factors(cell, cross)
            own = subset(views, rows)
            covariance[np.ix_(rows, rows)] = self.kernel(own, own) - explained @ explained.T
        return covariance + unsure @ unsure.T

    def _factors(self, cell: _Cell, cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the labels explain of each row, and what comes back because the shared scores are unsure."""
        n_shared = len(self._shared_root)
        own = cross[:, n_shared:] @ cell.root.T
        if not n_shared:
            return own, own[:, :0]
        loading = cross[:, :n_shared] @ self._shared_root.T
        own -= loading @ cell.link.T
        return np.c_[loading, own], (loading - own @ cell.link) @ self._joint_root.T

    def _crosses(
        self, views: Views, cells_at_once: int, head: np.ndarray | None = None
    ) -> Iterator[tuple[_Cell, np.ndarray, np.ndarray]]:
        points = self.kernel.weighted(views, "scaled") if len(self._cells) > 1 else None
        head = head if len(self._cells) == 1 else None
        for number, rows in _route(self._tree, points, np.arange(n_rows(views))):
            cell = self._cells[number]
            inputs = self.kernel.points(
                cell.inputs if head is None else subset(cell.inputs, slice(head.shape[1], None))
            )
            for block in blocks(len(rows), 1 + cells_at_once // len(cell.weights)):
                at = rows[block] if len(self._cells) > 1 else block
                cross = self.kernel.between(self.kernel.points(subset(views, at)), inputs)
                yield cell, rows[block], cross if head is None else np.concatenate([head[at], cross], axis=1)
