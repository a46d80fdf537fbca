"""Geometries: ways to place rows so that near ones tend to share a label. They use no labels."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from akalls._numerics.rows import Matrix, column_moments, dense, squared_norms
from akalls._numerics.scaling import WIDEST_DENSE
from akalls.kernel._basis import Basis, Rows
from akalls.kernel._nearest import edges
from akalls.kernel._settings import Placing, Priors, Tuning

Views = dict[str, Matrix]  # geometry -> the same rows, placed in it


def subset(views: Views, rows: np.ndarray | slice) -> Views:
    return {name: view[rows] for name, view in views.items()}


def n_rows(views: Views) -> int:
    return int(views["scaled"].shape[0])


class Layout(NamedTuple):
    """What the kernel needs to know of a geometry."""

    smoothnesses: tuple[str, ...]
    amplitude: float = 1.0  # times the usual
    detail: float = 1.0  # how many times shorter than usual its length scales start
    tie: str = ""  # the name of its set of weights; geometries may share a set
    weights: np.ndarray = np.empty(0)  # their prior medians, if it has any
    groups: np.ndarray | None = None  # for each axis, its weight; by default each has its own
    columns: np.ndarray | None = None  # for each weight, or for the whole geometry, the column that it reads
    variances: np.ndarray | None = None  # of the axes that each weight multiplies
    weight_deviation: float = 0.0
    least_share: float = Tuning.least_share  # of the fit, without which a curved term is left out


class Geometry(ABC):
    """Fitted on a bounded sample, with one transform for pool rows and new rows alike."""

    smoothnesses: ClassVar[tuple[str, ...]] = ("rough", "smooth", "linear")
    has_columns: ClassVar = False  # whether its axes are the user's columns, which then get weights
    least_share: ClassVar = Tuning.least_curved_share

    def __init__(self, sample: Rows, rng: np.random.Generator) -> None:  # noqa: B027
        """Some need no fitting."""

    @staticmethod
    def suits(sample: Rows) -> bool:
        return True

    @staticmethod
    def detail(n_axes: int) -> float:
        """How many times shorter than usual its length scales start."""
        return 1.0

    @abstractmethod
    def __call__(self, rows: Rows) -> Matrix: ...


class Scaled(Geometry):
    """Each column over its range, with outliers compressed."""

    has_columns = True

    def __call__(self, rows: Rows) -> Matrix:
        return rows.scaled


class Ranks(Geometry):
    """Each value as its mid-rank in the sample, interpolated between quantiles, and cut into ramps.

    The linear kernel is then an additive model, and the smooth one acts much like a forest.
    """

    has_columns = True

    def __init__(self, sample: Rows, rng: np.random.Generator) -> None:
        at = np.linspace(0, sample.X.shape[0] - 1, Placing.quantiles).astype(int)
        self._knots = []
        for column in dense(sample.X).T[sample.basis.columns]:
            values, counts = np.unique(np.sort(column.astype(float))[at], return_counts=True)
            self._knots.append((values, (counts.cumsum() - counts / 2) / Placing.quantiles))
        most = Placing.ramps if len(self._knots) >= Placing.several_columns else 1
        self._n_ramps = int(np.clip(Placing.all_ramps // len(self._knots), 1, most))

    @staticmethod
    def suits(sample: Rows) -> bool:
        return bool(sample.X.shape[1] <= WIDEST_DENSE)

    def __call__(self, rows: Rows) -> np.ndarray:
        columns = dense(rows.X).T[rows.basis.columns]
        ranks = np.column_stack([np.interp(c, *knots) for c, knots in zip(columns, self._knots, strict=True)])
        return ramps(ranks.astype(np.float32), self._n_ramps).reshape(len(ranks), -1)


def ramps(positions: np.ndarray, n: int) -> np.ndarray:
    """n numbers for each position from 0 to 1, whose squared distances follow the absolute distances."""
    return np.clip(n * positions[..., None] - np.arange(n, dtype=positions.dtype), 0, 1)


class Whitened(Geometry):
    """The leading principal axes, at equal size."""

    smoothnesses = ("rough", "smooth")

    def __init__(self, sample: Rows, rng: np.random.Generator) -> None:
        variances = sample.basis.variances
        ridge = Placing.whitening_ridge * variances.mean()
        self._gain = ((variances + ridge + 1e-12) ** -0.5).astype(np.float32)

    @staticmethod
    def detail(n_axes: int) -> float:
        return 1 + 2 / n_axes  # few dimensions afford finer detail, so one geometry starts shorter

    def __call__(self, rows: Rows) -> np.ndarray:
        return rows.principal * self._gain


class Factors(Geometry):
    """The leading principal axes, each stretched by its deviation, so that the largest count for most."""

    smoothnesses = ("linear",)

    def __init__(self, sample: Rows, rng: np.random.Generator) -> None:
        self._gain = np.sqrt(sample.basis.variances[: Placing.factors]).astype(np.float32)

    def __call__(self, rows: Rows) -> np.ndarray:
        return rows.principal[:, : len(self._gain)] * self._gain


class Graph(Geometry):
    """Rows are near when short walks on the neighbour graph join them (Coifman and Lafon, 2006)."""

    smoothnesses = ("smooth",)  # a rough term here passes label noise off as signal
    least_share = Tuning.least_graph_share

    def __init__(self, sample: Rows, rng: np.random.Generator) -> None:
        points = np.unique(sample.principal, axis=0)  # copies would be each other's only neighbours
        self._spread = float(np.sqrt(points.var(axis=0).sum())) or 1.0
        self._points = points
        graph = edges(points, points, Placing.graph_neighbors + 1, _nearness)
        graph = graph + graph.T
        graph.setdiag(1e-9)
        walk = normalize(graph, "l1")
        # Random signals smoothed by the lazy walk: their distances estimate the diffusion distance.
        signals = rng.normal(size=(len(points), Placing.signals)).astype(np.float32)
        for _ in range(Placing.walk_steps):
            signals = (signals + walk @ signals) / 2
        self._signals = normalize(signals)

    @staticmethod
    def suits(sample: Rows) -> bool:
        return len(sample.basis.columns) >= Placing.several_columns

    def __call__(self, rows: Rows) -> np.ndarray:
        near = edges(rows.principal, self._points, Placing.placing_neighbors, _nearness)
        smoothed = normalize(near, "l1") @ self._signals
        return np.concatenate([rows.principal / self._spread, Placing.diffusion_weight * smoothed], axis=1)


def _nearness(squared: np.ndarray) -> np.ndarray:
    return np.exp(-Placing.edge_decay * squared / (squared[:, -1:] + 1e-18)).astype(np.float32)


GEOMETRIES: dict[str, type[Geometry]] = {
    "scaled": Scaled,
    "ranks": Ranks,
    "whitened": Whitened,
    "factors": Factors,
    "graph": Graph,
}


class Geometries:
    """Those of the named geometries that suit a pool. In each, two rows' mean squared distance is 1."""

    noise_prior, tempering = Priors.noise, Tuning.tempering

    def __init__(
        self, sample: Matrix, pool: Matrix, names: Collection[str], rng: np.random.Generator
    ) -> None:
        self._basis = Basis(sample, pool, rng)
        rows = self._basis.hand_over(sample)
        chosen = [name for name, kind in GEOMETRIES.items() if name in names and kind.suits(rows)]
        self.outskirts = "whitened" if "whitened" in chosen else "scaled"  # where rare rows stand out most
        self._fitted = {name: GEOMETRIES[name](rows, rng) for name in dict.fromkeys(["scaled", *chosen])}
        views = {name: geometry(rows) for name, geometry in self._fitted.items()}
        self._frames = {name: _centre_and_unit(view) for name, view in views.items()}
        self.layouts = {name: self._layout(name, views[name], name == chosen[0]) for name in chosen}

    def _layout(self, name: str, view: Matrix, first: bool) -> Layout:
        kind = GEOMETRIES[name]
        # Rough terms are so alike in all geometries that one will do.
        smoothnesses = tuple(each for each in kind.smoothnesses if first or each != "rough")
        layout = Layout(smoothnesses, detail=kind.detail(view.shape[1]), least_share=kind.least_share)
        if not kind.has_columns or self._basis.span is not None:
            return layout
        prior = Priors.sparse_weight if sp.issparse(view) else Priors.dense_weight
        n_columns, variances = len(self._basis.columns), column_moments(view)[1] ** 2
        return layout._replace(
            tie="columns",
            weights=np.full(n_columns, prior.median),
            groups=np.arange(view.shape[1]) * n_columns // view.shape[1]
            if view.shape[1] > n_columns
            else None,
            weight_deviation=prior.deviation,
            columns=self._basis.columns,
            variances=variances.reshape(n_columns, -1).sum(axis=1),
        )

    def __call__(self, X: Matrix, names: Collection[str] | None = None, dtype: type = np.float32) -> Views:
        """The rows in the named geometries, and always in "scaled"."""
        rows, views = Rows(self._basis, X, dtype), {}
        for name in (name for name in self._fitted if names is None or name in names or name == "scaled"):
            view, (centre, unit) = self._fitted[name](rows), self._frames[name]
            views[name] = ((view if centre is None else view - centre) / unit).astype(dtype)
        return views


def _centre_and_unit(view: Matrix) -> tuple[np.ndarray | None, float]:
    mean = np.asarray(view.mean(axis=0)).ravel()
    if sp.issparse(view):
        centre, variance = None, squared_norms(view).mean() - mean @ mean
    else:
        centre, variance = mean, squared_norms(view - mean).mean()
    return centre, float(np.sqrt(2 * variance)) if variance > 1e-12 else 1.0
