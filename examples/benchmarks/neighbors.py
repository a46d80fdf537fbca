"""Where the KD-tree stops beating brute force, which sets NeighborIndex's switch."""

import numpy as np
from common import header, row, timed

from akalls.neighbors import NeighborIndex

DIMENSIONS = (4, 6, 8, 10, 12, 16)
rng = np.random.default_rng(0)
header("Brute-force time over tree time, at d =", *DIMENSIONS)
for n_rows in (1000, 10_000, 100_000):
    ratios = []
    for d in DIMENSIONS:
        X, points = rng.normal(size=(n_rows, d)), rng.normal(size=(500, d))
        brute, tree = (timed(NeighborIndex(X, method).query, points, 10)[1] for method in ("brute", "tree"))
        ratios.append(f"{brute / tree:.1f}")
    row(f"{n_rows:,} rows", *ratios)
