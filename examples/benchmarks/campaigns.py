"""Campaigns: the cost of tell and of opening, the slips that suspects finds, and the report's coverage."""

import tempfile
import time
from pathlib import Path

import numpy as np
from common import data_sets, header, interval, real_task, row, run
from scipy.stats import binomtest
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier

from akalls import Campaign, KernelAKALLS, RobustMargin
from akalls.strategies import MarginSampling, Passive

FOLDER = tempfile.TemporaryDirectory()


def new_file():
    return Path(tempfile.mkdtemp(dir=FOLDER.name), "labels.db")


def processor_seconds(work, *args, **kwargs):
    start = time.process_time()
    work(*args, **kwargs)
    return time.process_time() - start


def median_and_range(values):
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def cost(args):
    """Processor time. Each repeat takes the mean of 20 single answers, and reopens with the rows shuffled."""
    X, ids = np.random.default_rng(0).normal(size=(100_000, 20)), np.arange(100_000) + 10**17
    learner = Passive(KNeighborsClassifier(), budget=60_000, random_state=0)
    header("Answers on file", "tell, ms: median (range)", "Reopening, s", "File, MB")
    for n in (200, 5000, 50_000):
        campaign = Campaign(learner, X, new_file(), ids=ids)
        campaign.tell(campaign.ask(n), np.arange(n) % 2)
        telling, reopening = [], []
        for asked in campaign.ask(20 * args.seeds).reshape(args.seeds, -1):
            telling.append(1000 * np.mean([processor_seconds(campaign.tell, name, 1) for name in asked]))
        for seed in range(args.seeds):
            order = np.random.default_rng(seed).permutation(len(X))
            reopening.append(processor_seconds(Campaign, learner, X[order], campaign.path, ids=ids[order]))
        row(n, median_and_range(telling), median_and_range(reopening), campaign.path.stat().st_size / 1e6)


def suspects(args):
    """The share of flips in the top tenth, after 200 questions of which a tenth get another class."""
    header("Data", "Flips in the top tenth", "Flips among all the labels")
    by_set = []
    for path in data_sets(args.folder):
        shares = []
        for seed in range(args.seeds):
            task, rng = real_task(path, seed), np.random.default_rng([seed, 16])
            n, n_classes = len(task.y), task.y.max() + 1
            flipped = rng.random(n) < 0.1
            noisy = (task.y + flipped * rng.integers(1, n_classes, n)) % n_classes
            campaign = Campaign(KernelAKALLS(200, random_state=seed), task.X, new_file())
            ranked = flipped[campaign.run(noisy.take).suspects()["id"]]
            shares.append((ranked[:20].mean(), ranked.mean()))
        by_set.append(np.mean(shares, axis=0))
        row(path.stem, *by_set[-1])
    row("Mean, with its interval over the sets", *map(interval, np.transpose(by_set)))
    row("Median", *np.median(by_set, axis=0))


def coverage(args):
    """How often the 95% interval holds the accuracy on fresh rows. The learner takes a sixth of the pool."""
    X, y = make_classification(30_000, 6, n_informative=4, class_sep=1.2, random_state=0)
    results = []
    for seed in range(100 * args.seeds):
        rows = np.random.default_rng(seed).choice(25_000, 600, replace=False)
        learner = MarginSampling(KNeighborsClassifier(), budget=150, batch_size=30, random_state=seed)
        campaign = Campaign(learner, X[rows], new_file(), holdout=0.3)
        while len(ids := campaign.ask()):
            campaign.tell(ids, y[rows[ids]])
        report, truth = campaign.report(), campaign.model().score(X[25_000:], y[25_000:])
        results.append((report.low, report.accuracy, report.high, truth))
    low, accuracy, high, truth = 100 * np.transpose(results)
    covered = binomtest(int(np.sum((low <= truth) & (truth <= high))), len(truth))
    share = "{:.1%} ({:.1%} to {:.1%})".format(covered.statistic, *covered.proportion_ci())
    header("Runs", "Covered", "Mean error of the estimate, points", "Median width, points")
    row(len(truth), share, interval(accuracy - truth), np.median(high - low))


def holdout(args):
    """What keeping rows from the learner costs, besides their labels: the error after 170 that train."""

    def error(path, seed, share, budget):
        task = real_task(path, seed)
        campaign = Campaign(RobustMargin(budget, random_state=seed), task.X, new_file(), holdout=share)
        return 100 * task.error(campaign.run(task.y.take).model())

    without, held = (
        np.mean(
            [[error(path, seed, *plan) for seed in range(args.seeds)] for path in data_sets(args.folder)], 1
        )
        for plan in ((0, 170), (0.15, 200))
    )
    header(
        "Error %, no holdout", "Holdout 0.15", "Mean difference, with its interval over the sets", "Median"
    )
    row(without.mean(), held.mean(), interval(held - without), np.median(held - without))


if __name__ == "__main__":
    with FOLDER:
        run(__doc__, cost, suspects, coverage, holdout)
