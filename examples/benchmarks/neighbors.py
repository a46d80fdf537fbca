"""Where the KD-tree stops beating brute force, which sets NeighborIndex's switch."""

import time

import numpy as np
from common import header, row, run

from akalls.neighbors import NeighborIndex

DIMENSIONS = (4, 6, 8, 10, 12)


def seconds(X, points, method):
    index, start = NeighborIndex(X, method), time.process_time()
    index.query(points, 10)
    return time.process_time() - start


def ratio(n_rows, d, seed):
    X, points = np.split(np.random.default_rng(seed).normal(size=(n_rows + 500, d)), [n_rows])
    return seconds(X, points, "brute") / seconds(X, points, "tree")


def switch(args):
    header("Brute-force time over tree time, median (range), at d =", *DIMENSIONS)
    for n_rows in (1000, 10_000, 100_000):
        ratios = ([ratio(n_rows, d, seed) for seed in range(args.seeds)] for d in DIMENSIONS)
        row(f"{n_rows:,} rows", *(f"{np.median(r):.1f} ({min(r):.1f} to {max(r):.1f})" for r in ratios))


if __name__ == "__main__":
    run(__doc__, switch)
