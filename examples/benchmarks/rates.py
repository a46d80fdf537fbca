"""The slope of excess risk against labels, beside the rates that the sources state.

No learner is told a problem's parameters but KALLS and MarginBased, which exist to be told. A cell gives
the slope of the mean curve with its 95% bootstrap interval, and then the median of the single runs' slopes.
"""

from functools import partial

import numpy as np
from common import RootNeighbors, header, row, run
from sklearn.linear_model import LogisticRegression

from akalls import AKALLS, KALLS, AdaptiveMargin, KernelAKALLS, MarginBased, RobustMargin, problems
from akalls.experiments import Passive, compare
from akalls.problems import Example52, HalfSpace, SmoothBall

LARGEST_POOL = 1_000_000
SMALL, LARGE = [100, 400, 1600], [16_000, 64_000, 256_000]


def pool_size(exponent, budgets, budget):
    """Equation 7: the pool grows as the budget to the ratio of the active and the passive rate."""
    return int(min(LARGEST_POOL, 10 * budgets[0] * (budget / budgets[0]) ** exponent))


def slope(learner, problem, budgets, seeds, exponent, n_jobs):
    # A learner that runs once for all budgets gets the last one's pool throughout.
    size = partial(pool_size, exponent, budgets)
    size = size(budgets[-1]) if hasattr(learner, "batch_size") else size
    try:
        result = compare({"": learner}, problem, budgets, seeds=seeds, pool_size=size, n_jobs=n_jobs)
    except ValueError as error:
        if "No point was accepted" not in str(error):
            raise
        return "a run accepted no point"
    singles = -np.polyfit(np.log(budgets), np.log(result.errors[""].T + 1e-12), 1)[0]
    return "{:.2f} ({:.2f} to {:.2f}), {:.2f}".format(*result.rate(""), np.median(singles))


def report(args, cases, learners, rates):
    """`learners` maps a name to a function from a problem to a learner, its budgets and its runs a seed."""
    stated = [rates(problem) for problem in cases.values()]
    header("", *cases)
    row("Stated rate, active / passive", *("{:.2f} / {:.2f}".format(*pair) for pair in stated))
    for name, (make, budgets, repeats) in learners.items():
        cells = [
            slope(make(p), p, budgets, repeats * args.seeds, active / passive, args.jobs)
            for p, (active, passive) in zip(cases.values(), stated, strict=True)
        ]
        row(f"{name}, {budgets[0]:,} to {budgets[-1]:,}", *cells)


def report_smooth(args, learners):
    family = [SmoothBall(1, 1, 2), SmoothBall(0.5, 2, 2), SmoothBall(0.5, 1, 3, "gaussian")]
    cases = {"Example 5.2": Example52()} | {f"α = {p.alpha}, β = {p.beta}, d = {p.d}": p for p in family}
    rates = problems.active_rate, problems.passive_rate
    report(args, cases, learners, lambda p: [rate(p.alpha, p.beta, p.d) for rate in rates])


def kernel(args):
    report_smooth(args, {"`KernelAKALLS`": (lambda p: KernelAKALLS(), [50, 200, 800], 1)})


def smooth(args):
    learners = {
        "`AKALLS`": (lambda p: AKALLS(), SMALL, 1),
        "`KALLS`": (lambda p: KALLS(alpha=p.alpha, beta=p.beta), SMALL, 1),
        "Random, k-NN": (lambda p: Passive(RootNeighbors()), SMALL, 1),
        "`AKALLS.published`": (lambda p: AKALLS.published(), LARGE, 1),
        "`KALLS.published`": (lambda p: KALLS.published(alpha=p.alpha, beta=p.beta), LARGE, 1),
    }
    report_smooth(args, learners)


def linear(args):
    cases = {f"κ = {kappa}": HalfSpace(kappa, d=5) for kappa in (1.5, 2, 3)}
    large = [1000, 4000, 16_000]
    learners = {
        "`RobustMargin`": (lambda p: RobustMargin(), SMALL, 2),
        "`AdaptiveMargin`": (lambda p: AdaptiveMargin(), SMALL, 2),
        "`MarginBased`": (lambda p: MarginBased(kappa=p.kappa), SMALL, 2),
        "Random, logistic": (lambda p: Passive(LogisticRegression(C=100)), SMALL, 2),
        "`AdaptiveMargin.published`": (lambda p: AdaptiveMargin.published(), large, 1),
        "`MarginBased.published`": (lambda p: MarginBased.published(kappa=p.kappa), large, 1),
    }
    rates = problems.margin_active_rate, problems.margin_passive_rate
    report(args, cases, learners, lambda p: [rate(p.kappa) for rate in rates])


if __name__ == "__main__":
    run(__doc__, kernel, smooth, linear)
