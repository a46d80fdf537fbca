"""What the rounds of AKALLS do: their picture, their savings, their adaptivity to α, and their speed.

The picture is written to rounds.png in the current folder.
"""

import time
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from common import RootNeighbors, header, interval, row, run
from curves import curves
from tasks import problem_task

from akalls import AKALLS, KALLS, plot
from akalls.experiments import Comparison, Passive
from akalls.problems import SmoothBall

ALPHAS = (1, 0.5, 0.25)
BUDGETS = [250, 500, 1000, 2000]
POOL_ROWS = 50_000
RELIABLE_OFF = 1e9


def picture(args):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (50_000, 2))
    y = (X[:, 1] > wave(X[:, 0])) ^ (rng.random(len(X)) < 0.05)
    model = AKALLS(3000, random_state=0).fit(X, y)
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.9), layout="constrained", sharey=True)
    along = np.linspace(-1, 1, 200)
    for number, (ax, name, asked) in enumerate(zip(axes, "1½¼", np.split(model.queried_, 3), strict=True), 1):
        plot.regions(model, X, ax, in_round=number)
        for dots in ax.collections:
            if dots.get_label() == "not examined":
                dots.remove()
        ax.scatter(*X[asked].T, s=2, color="black", linewidths=0, zorder=6, label="asked")
        ax.plot(along, wave(along), color="#E69F00", linewidth=1, zorder=7, label="boundary")
        ax.set(title=f"Round {number}, α = {name}: {len(asked):,} questions", xticks=[], yticks=[])
        ax.get_legend().remove()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, markerscale=3)
    figure.savefig("rounds.png", dpi=90)
    print("Wrote rounds.png.")


def wave(x):
    return 0.4 * np.sin(3 * x)


def savings(args):
    """The saving on the mean curves with its interval, and then on the median curves."""
    peers = {"Random, k-NN": Passive(RootNeighbors()), "Reliable off": AKALLS(slack=RELIABLE_OFF)}
    peers |= {f"`KALLS`, α = {alpha}": KALLS(alpha=alpha) for alpha in ALPHAS}
    header("`AKALLS` against", *peers)
    for alpha in ALPHAS:
        task = partial(problem_task, SmoothBall(alpha), POOL_ROWS)
        result = curves(args, f"rounds/{alpha}", {"AKALLS": AKALLS(), **peers}, task, BUDGETS)
        middle = {name: np.median(runs, axis=0, keepdims=True) for name, runs in result.errors.items()}
        medians = Comparison(result.budgets, middle, {})
        cells = (
            f"{result.labels_saved('AKALLS', peer)}, {medians.labels_saved('AKALLS', peer).value:.2f}"
            for peer in peers
        )
        row(f"`SmoothBall`, α = {alpha}", *cells)


def speed(args):
    seconds = []
    for seed in range(args.seeds):
        X, y = SmoothBall().sample(1_000_000, [seed, 7])
        start = time.process_time()
        AKALLS(8000, random_state=seed).fit(X, y)
        seconds.append(time.process_time() - start)
    mean = interval(seconds, form="{:.1f}")
    print(f"8,000 labels on 1,000,000 rows: {mean} s of processor time, median {np.median(seconds):.1f}.")


if __name__ == "__main__":
    run(__doc__, picture, savings, speed)
