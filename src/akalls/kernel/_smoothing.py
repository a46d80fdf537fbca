"""What unlabelled texts say about each other."""

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from akalls.kernel._nearest import edges
from akalls.kernel._settings import Texts


class Smoothing:
    """Averages a text's topics over its neighbours in the sample, which removes accidents of wording."""

    def __init__(self, sample: np.ndarray) -> None:
        self._points = np.unique(sample, axis=0)  # copies would be each other's only neighbours
        graph = self._edges(self._points)
        walk, smoothed = normalize(graph + graph.T, "l1"), [self._points]
        for _ in range(Texts.theme_steps):
            smoothed.append(walk @ smoothed[-1])
        self._signals = np.concatenate([smoothed[Texts.topic_steps], smoothed[-1]], axis=1)

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """After a short walk on the neighbour graph, and after a long one."""
        near, far = np.hsplit(self._edges(points) @ self._signals, 2)
        return normalize(near), normalize(far)

    def _edges(self, points: np.ndarray) -> sp.csr_matrix:
        return edges(points, self._points, Texts.neighbors, _likeness)


def _likeness(squared: np.ndarray) -> np.ndarray:
    """A power of the cosine, for vectors of length 1."""
    return np.maximum(1 - squared / 2, 1e-3) ** Texts.edge_power
