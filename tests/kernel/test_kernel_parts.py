import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist, pdist
from scipy.stats import rankdata
from sklearn.datasets import make_circles

from akalls._numerics.probit import Sites
from akalls.kernel import _posterior
from akalls.kernel._geometries import GEOMETRIES, Geometries, subset
from akalls.kernel._kernel_matrix import KernelMatrix
from akalls.kernel._kernel_sum import KernelSum
from akalls.kernel._kernels import KERNELS
from akalls.kernel._nearest import nearest
from akalls.kernel._posterior import Factorisation, Gram, Posterior
from akalls.kernel._process import tuning_labels
from akalls.kernel._settings import Cells, Placing

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)) @ RNG.normal(size=(4, 4))
SITES = Sites(RNG.uniform(1, 10, 60), RNG.normal(size=(60, 2)))
LABELLED, OTHERS = np.arange(60), np.arange(60, 90)


def place(rows):
    return Geometries(rows, rows, GEOMETRIES, np.random.default_rng(0))(rows)


VIEWS = place(X)
UNTUNED = KernelSum.untuned(Geometries(X, X, GEOMETRIES, np.random.default_rng(0)).layouts, KERNELS, True)
KERNEL = UNTUNED.at(UNTUNED.logs.flat() + 0.3 * RNG.normal(size=len(UNTUNED.logs.flat())))


def kernel_by_formula(kernel, rows):
    logs = kernel.logs
    total = np.exp(logs.constant)
    for (name, smoothness), amplitude, length in zip(
        kernel.terms, np.exp(logs.amplitudes), np.exp(logs.lengths), strict=True
    ):
        points = VIEWS[name][rows].astype(float)
        if name in ("scaled", "ranks"):
            points = points * np.repeat(np.exp(logs.weights["columns"]), points.shape[1] // X.shape[1])
        r = cdist(points, points) / length
        total = (
            total
            + amplitude
            * {"rough": np.exp(-r), "smooth": np.exp(-r * r / 2), "linear": 2 * points @ points.T}[smoothness]
        )
    return total


@pytest.mark.parametrize("name", GEOMETRIES)
def test_a_geometry_has_unit_size_and_ignores_units_and_constant_columns(name):
    distances = pdist(VIEWS[name])
    assert np.mean(distances**2) == pytest.approx(1, rel=0.01)
    other = pdist(place(np.c_[X * [1e6, 1, 1e-4, 1] + [1.7e9, 0, 0, 0], np.full(300, 7.0)])[name])
    assert np.corrcoef(distances, other)[0, 1] > 0.98


def test_ranks_and_whitening_are_what_they_say():
    ramps, ranks = VIEWS["ranks"][:, : Placing.ramps], rankdata(X[:, :1], axis=0)
    assert np.corrcoef(ramps.sum(axis=1), ranks[:, 0])[0, 1] > 0.9999
    assert np.corrcoef(pdist(ramps, "sqeuclidean"), pdist(ranks))[0, 1] > 0.99
    assert np.corrcoef(VIEWS["whitened"].T) == pytest.approx(np.eye(4), abs=1e-3)


def test_the_graph_keeps_rings_apart_and_places_new_rows_alike():
    rings, ring = make_circles(1200, noise=0.03, factor=0.6, random_state=0)
    rings = rings @ np.array([[1, 0, 1, 1], [0, 1, 1, -1]])  # a plane in four dimensions
    geometries = Geometries(rings[:1000], rings, GEOMETRIES, np.random.default_rng(0))
    views = geometries(rings)
    labelled = np.r_[np.flatnonzero(ring == 0)[:5], np.flatnonzero(ring == 1)[:5]]
    right = {
        name: np.mean(ring[labelled[cdist(v[1000:], v[labelled]).argmin(axis=1)]] == ring[1000:])
        for name, v in views.items()
    }
    assert right["graph"] > right["scaled"]
    assert geometries(rings[1100:1101])["graph"][0] == pytest.approx(views["graph"][1100], abs=1e-5)


def test_the_nearest_points_are_those_of_a_brute_force():
    points, rows = np.split(np.random.default_rng(0).normal(size=(2300, 6)), [2000])
    (squared, found), exact = nearest(rows, points, 4), cdist(rows, points, "sqeuclidean")
    assert (found == np.argsort(exact, axis=1)[:, :4]).all()
    assert squared == pytest.approx(np.sort(exact, axis=1)[:, :4])


def test_wide_sparse_rows_stay_sparse():
    views = place(sp.random(100, 5000, density=0.01, format="csr", random_state=0))
    assert sp.issparse(views["scaled"])
    assert max(view.shape[1] for name, view in views.items() if name != "scaled") < 300


def test_the_kernel_is_its_formula():
    views = subset(VIEWS, LABELLED)
    assert KERNEL(views, views) == pytest.approx(kernel_by_formula(KERNEL, LABELLED), abs=1e-4)
    assert KERNEL.diagonal(views) == pytest.approx(np.diag(kernel_by_formula(KERNEL, LABELLED)), rel=1e-5)


def test_the_kernels_gradient_matches_finite_differences():
    rows = np.arange(300)  # several blocks
    weights = np.random.default_rng(1).normal(size=(300, 300))
    weights += weights.T

    def value(theta):
        return np.sum(weights * (kernel_by_formula(KERNEL.at(theta), rows) + np.exp(theta[0]) * np.eye(300)))

    expected = [
        (value(KERNEL.logs.flat() + step) - value(KERNEL.logs.flat() - step)) / 2e-5
        for step in 1e-5 * np.eye(len(KERNEL.logs.flat()))
    ]
    assert KernelMatrix(KERNEL, VIEWS).gradient(weights).flat() == pytest.approx(expected, abs=0.02, rel=1e-3)


@pytest.fixture(params=["exact", "cells"])
def case(request, monkeypatch):
    """A factors, and the joint covariance of labelled and other rows that it is meant to stand for."""
    kernel = kernel_by_formula(KERNEL, np.r_[LABELLED, OTHERS])
    if request.param == "cells":
        for name, value in (("exact_labels", 20), ("cell_labels", 16), ("shared_labels", 10)):
            monkeypatch.setattr(Cells, name, value)
    gram = Gram(KERNEL, subset(VIEWS, LABELLED))
    if request.param == "cells":
        cell, shared = np.empty(90), gram.shared
        for number, rows in _posterior._route(gram.tree, KERNEL.weighted(VIEWS, "scaled"), np.arange(90)):
            cell[rows] = number
        assert len(set(cell)) == 4
        inner = kernel[np.ix_(shared, shared)]
        through_shared = kernel[:, shared] @ np.linalg.solve(
            inner + 1e-4 * np.diag(np.diag(inner)), kernel[shared]
        )
        kernel = np.where(cell[:, None] == cell, kernel, through_shared)
    return Factorisation(gram, SITES), kernel, gram.noise


def test_it_is_the_gaussian_posterior(case):
    factors, kernel, noise = case
    weights = np.linalg.solve(kernel[:60, :60] + np.diag(noise + 1 / SITES.precision), kernel[:60, 60:]).T
    covariance, posterior, others = (
        kernel[60:, 60:] - weights @ kernel[:60, 60:],
        Posterior(factors),
        subset(VIEWS, OTHERS),
    )
    assert posterior.mean(others) == pytest.approx(weights @ SITES.target, abs=1e-3)
    assert posterior.mean_and_variance(others)[1] == pytest.approx(np.diag(covariance), abs=1e-3)
    assert posterior.covariance(others) == pytest.approx(covariance, abs=1e-3)


def test_kernel_values_kept_from_fewer_labels_change_nothing():
    def posterior(n):
        return Posterior(
            Factorisation(Gram(KERNEL, subset(VIEWS, LABELLED[:n])), Sites(*(part[:n] for part in SITES)))
        )

    others = subset(VIEWS, OTHERS)
    for n in (40, 60):
        kept = posterior(60).mean_and_variance(others, posterior(n).kernel_to_labels(others))
        assert np.c_[kept] == pytest.approx(np.c_[posterior(60).mean_and_variance(others)], abs=1e-4)


def test_the_inverse_root_of_a_matrix_that_is_cut_in_halves():
    matrix = kernel_by_formula(KERNEL, np.arange(299))
    root = _posterior.inverse_root(matrix, 0.1)
    assert root == pytest.approx(np.linalg.inv(np.linalg.cholesky(matrix + 0.1 * np.eye(299))), abs=1e-8)


def test_leave_one_out_equals_leaving_each_out(case):
    factors, kernel, noise = case
    noisy = kernel[:60, :60] + np.diag(noise)
    for row, (mean, variance) in enumerate(zip(*factors.left_out(), strict=True)):
        rest = np.delete(LABELLED, row)
        weights = np.linalg.solve(
            noisy[np.ix_(rest, rest)] + np.diag(1 / SITES.precision[rest]), noisy[rest, row]
        )
        assert mean == pytest.approx(weights @ SITES.target[rest], abs=1e-3)
        assert variance == pytest.approx(noisy[row, row] - weights @ noisy[rest, row], abs=1e-3)


def test_the_kernel_is_tuned_on_the_earliest_labels_of_each_class():
    in_turn, by_class = np.arange(5000) % 10, np.arange(5000) // 500
    assert tuning_labels(in_turn[:700]).tolist() == list(range(700))
    assert tuning_labels(in_turn)[:490].tolist() == list(range(490))
    assert (len(np.unique(tuning_labels(in_turn[:701]))), tuning_labels(in_turn)[-1]) == (700, 4999)
    assert np.bincount(by_class[tuning_labels(by_class)]) == pytest.approx(70, abs=10)
