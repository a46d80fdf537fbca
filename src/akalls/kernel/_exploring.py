"""Looking for classes that no answer has named. It does not depend on the labels' model."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from akalls._numerics.rows import NO_ROWS, Matrix
from akalls.kernel._settings import Asking


def farthest_first(
    points: Matrix, asked: Matrix, free: np.ndarray, lots: Sequence[int], rng: np.random.Generator
) -> np.ndarray:
    """From each of some random lots of the free points, the farthest from the questions before it.

    Rare classes tend to lie on the outskirts. A lot of all the points gives the very farthest (Gonzalez,
    1985), and a small one passes over lone outliers. A copy of a question is never chosen.
    """
    nearest = np.where(free, euclidean_distances(points, asked).min(axis=1), 0)
    chosen: list[int] = []
    for size in lots:
        if not len(lot := rng.permutation(np.flatnonzero(nearest > Asking.same_place))[:size]):
            break
        chosen.append(far := int(lot[nearest[lot].argmax()]))
        nearest = np.minimum(nearest, euclidean_distances(points, points[[far]])[:, 0])
        nearest[far] = 0
    return np.array(chosen, dtype=np.intp)


def isolated_cluster(points: Matrix, asked: Matrix, free: np.ndarray) -> np.ndarray:
    """A free point that is much nearer to a few others than to any question, if there is one."""
    nearest = euclidean_distances(points, asked).min(axis=1)
    far = np.argsort(-nearest * free, kind="stable")[: Asking.probed_rows]
    k = min(Asking.cluster_rows, len(nearest)) - 1
    crowding = np.partition(euclidean_distances(points[far], points), k, axis=1)[:, k]
    isolation = np.where(free[far], nearest[far] - crowding, -np.inf)
    least = Asking.probe_isolation * max(np.median(nearest), Asking.least_isolation)
    return far[[isolation.argmax()]] if isolation.max() > least else NO_ROWS
