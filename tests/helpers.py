import numpy as np


class Recorder:
    """An answer key that remembers its questions, and can fail after some answers."""

    def __init__(self, key, fail_after=None, error=None):
        self.key, self.asked, self.batches = key, [], []
        self.fail_after, self.error = fail_after, error

    def __call__(self, ids):
        self.batches.append(ids.tolist())
        for name in ids.tolist():
            if len(self.asked) == self.fail_after:
                raise self.error
            self.asked.append(name)
            yield self.key[name]


def blobs(n=400, d=2, classes=2, seed=0, apart=5.0):
    """Unit Gaussians whose centres lie `apart` from their neighbours on a circle."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=n)
    angle, radius = 2 * np.pi * y / classes + 0.5, apart / (2 * np.sin(np.pi / classes))
    X = rng.normal(size=(n, d))
    X[:, :2] += radius * np.c_[np.cos(angle), np.sin(angle)]
    return X, y
