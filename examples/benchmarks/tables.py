"""Raw tables and texts: the cost of irrelevant columns, and time."""

from functools import partial

import numpy as np
import pandas as pd
import peers
from common import header, interval, row, run
from curves import curves
from tasks import files, frame_task, frames

from akalls import KernelAKALLS
from akalls.experiments import compare


def irrelevant_columns(n, rng):
    words = np.array(["".join(rng.choice(list("abcdefghijklmnop"), rng.integers(3, 8))) for _ in range(2000)])
    return {
        "normal": rng.normal(size=n),
        "skewed": rng.lognormal(0, 1.5, n),
        "count": rng.integers(10, size=n),
        "flag": rng.random(n) < 0.3,
        "gaps": np.where(rng.random(n) < 0.3, np.nan, rng.random(n)),
        "few levels": rng.choice(list("ABCDE"), n),
        "many levels": rng.choice(words[:200], n),
        "when": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(10**8, size=n), "s"),
        "code": [f"T-{number:08d}" for number in rng.permutation(n)],
        "remark": [" ".join(each) for each in words[np.minimum(rng.zipf(1.3, (n, 6)), 2000) - 1].tolist()],
    }


def irrelevant(args):
    header("Error % at 100 labels", "As it is", "With ten irrelevant columns")
    costs = []
    for name, table in (files(args.folder / "raw") | files(args.folder / "text")).items():
        padded = table.assign(**irrelevant_columns(len(table), np.random.default_rng(0)))
        before, after = (
            100
            * curves(args, title, {"": KernelAKALLS()}, partial(frame_task, each), [100]).errors[""].mean()
            for title, each in ((f"plain/{name}", table), (f"padded/{name}", padded))
        )
        costs.append(after - before)
        row(name, before, after)
    print(f"\nPoints lost: {interval(costs)}, median {np.median(costs):.2f}, at most {max(costs):.2f}")


def seconds(args):
    learners = {"KernelAKALLS": KernelAKALLS(), "margin, linear SVM": peers.for_texts()["margin, linear SVM"]}
    header("Seconds for 500 labels, encoding included", *learners)
    for name, task in frames(args.folder / "text").items():
        times = compare(learners, task, [500], seeds=args.seeds).seconds.values()
        row(name, *(interval(each.ravel(), form="{:.1f}") for each in times))


if __name__ == "__main__":
    run(__doc__, irrelevant, seconds)
