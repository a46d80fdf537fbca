"""A working set's need for labels, worked out with as little as possible done twice."""

import numpy as np

from akalls.kernel._geometries import Views, n_rows
from akalls.kernel._process import GaussianProcess
from akalls.kernel._settings import Asking

_ROUNDING = 1e-6  # of a variance
_MOST_KEPT = 2**23  # kernel values


class WorkingRows:
    """Between checkpoints the kernel is fixed, so its values with the checkpoint's labels are kept.

    So is `variance`, which costs the square of the labels for each row. Further labels only lower it.
    """

    def __init__(self, tuned: GaussianProcess, views: Views) -> None:
        self.views, posterior = views, tuned.posterior
        self._head: np.ndarray | None = None
        self._scored: tuple[GaussianProcess, np.ndarray] | None = None
        if posterior is None:
            self.variance = tuned.kernel.diagonal(views)
            return
        if n_rows(views) * posterior.n_labels <= _MOST_KEPT:
            self._head = posterior.kernel_to_labels(views)
        scores, self.variance = posterior.mean_and_variance(views, self._head)
        self._scored = tuned, scores

    def need(
        self, process: GaussianProcess, at: np.ndarray, variance: np.ndarray, n_asked: int
    ) -> np.ndarray:
        """How much is at stake at some of the rows: little if one is reliable, and little if it is noisy."""
        if process.n_classes < 2 or n_asked < Asking.representative:
            return np.ones(len(at))
        variance = np.maximum(variance.astype(float), _ROUNDING * self.variance[at])
        gaps = process.link.gaps(process.tilted(self._scores(process)[at], variance, Asking.tilt))
        stake, most = (np.sqrt(v / (v + process.kernel.noise)) for v in (variance, self.variance.max()))
        return np.exp(-Asking.doubt_decay * gaps**2 / variance) * stake / most + Asking.need_floor / n_asked

    def _scores(self, process: GaussianProcess) -> np.ndarray:
        """For the checkpoint's process, or for one that has further labels."""
        if self._scored is None or self._scored[0] is not process:
            assert process.posterior is not None
            self._scored = process, process.posterior.mean(self.views, self._head)
        return self._scored[1]
