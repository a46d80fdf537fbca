import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from akalls.neighbors import NeighborIndex

# Small integers make ties and duplicates common, and every distance exact.
pools = arrays(
    float, st.tuples(st.integers(1, 90), st.integers(1, 4)), elements=st.integers(-2, 2).map(float)
)
builders = st.sampled_from(
    [
        lambda X: NeighborIndex(X, "tree"),
        lambda X: NeighborIndex(X, "brute"),
        lambda X: NeighborIndex(X.astype(np.float32), "brute"),
        lambda X: NeighborIndex(sp.csr_array(X)),
    ]
)


def by_brute_force(X, point):
    distances = np.sqrt(((X - point) ** 2).sum(axis=1))
    order = np.argsort(distances, kind="stable")
    return distances[order], order


@given(pools, builders, st.data())
def test_query_orders_by_distance_then_row(X, build, data):
    k, points = data.draw(st.integers(1, len(X))), np.r_[X[:3], X[:3] + 0.5]
    for point, distances, rows in zip(points, *build(X).query(points, k), strict=True):
        expected_distances, expected_rows = by_brute_force(X, point)
        assert rows.tolist() == expected_rows[:k].tolist()
        assert distances == pytest.approx(expected_distances[:k])


@given(pools, builders)
def test_neighbours_extend_lazily_in_the_same_order(X, build):
    neighbors = build(X).around(X[-1])
    for k in (1, 5, 70, 1000):
        assert neighbors.first(k).tolist() == by_brute_force(X, X[-1])[1][:k].tolist()


@given(pools.filter(lambda X: len(X) > 1), builders)
def test_ball_mass_counts_ties_and_leaves_the_centre_out(X, build):
    distances = by_brute_force(X, X[0])[0]
    expected = [((distances <= radius).sum() - 1) / (len(X) - 1) for radius in distances]
    assert build(X).ball_mass(0, distances).tolist() == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_brute_force_is_exact_where_the_expanded_square_cancels(dtype):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(300, 20)) + 1e6 * rng.integers(2, size=(300, 1))).astype(dtype)
    rows = NeighborIndex(X, "brute").query(X[:20], 5)[1]
    assert rows.tolist() == [by_brute_force(X.astype(float), x)[1][:5].tolist() for x in X[:20]]


def test_the_method_follows_the_data():
    rng = np.random.default_rng(0)
    pools = rng.random((2000, 2)), rng.random((2000, 40)), sp.csr_array(rng.random((2000, 2)))
    assert [NeighborIndex(X).method for X in pools] == ["tree", "brute", "brute"]


@pytest.mark.parametrize(
    ("point", "k", "message"),
    [([0, 0], 4, "past the limit of 3"), ([0], 1, "features"), ([0, np.nan], 1, "NaN")],
)
def test_bad_queries_are_refused(point, k, message):
    with pytest.raises(ValueError, match=message):
        NeighborIndex(np.eye(3, 2)).query(point, k)


@given(pools, builders, st.lists(st.integers(0, 6), min_size=2, max_size=2))
def test_within_is_the_union_of_closed_balls(X, build, squared_radii):
    points, radii = np.array([X[0], X[-1] + 1]), np.sqrt(squared_radii)
    expected = (((X - points[:, None]) ** 2).sum(axis=2) <= np.c_[squared_radii]).any(axis=0)
    assert build(X).within(points, radii).tolist() == expected.tolist()


def test_one_radius_serves_all_balls():
    index = NeighborIndex(np.arange(6.0)[:, None])
    assert index.within([[0.0], [5.0]], 1).tolist() == [True, True, False, False, True, True]
