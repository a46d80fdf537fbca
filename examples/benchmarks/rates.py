"""The slope of excess risk against labels, beside the rates that the sources state.

No learner is told a problem's parameters but KALLS and MarginBased, which exist to be told.
"""

from functools import partial

import numpy as np
from common import RootNeighbors, header, row, run
from sklearn.linear_model import LogisticRegression

from akalls import AKALLS, KALLS, AdaptiveMargin, KernelAKALLS, MarginBased, RobustMargin, problems
from akalls.experiments import Passive, compare
from akalls.problems import Example52, HalfSpace, SmoothBall

LARGEST_POOL = 3_000_000


def pool_size(exponent, budgets, budget):
    """Equation 7: the pool grows as the budget to the ratio of the active and the passive rate."""
    return int(min(LARGEST_POOL, 10 * budgets[0] * (budget / budgets[0]) ** exponent))


def slope(learner, problem, budgets, seeds, exponent):
    # A learner that runs once for all budgets gets the last one's pool throughout.
    size = partial(pool_size, exponent, budgets)
    size = size(budgets[-1]) if hasattr(learner, "batch_size") else size
    try:
        result = compare({"": learner}, problem, budgets, seeds=seeds, pool_size=size, n_jobs=-1)
    except ValueError as error:
        if "No point was accepted" not in str(error):
            raise
        return "a run accepted no point"
    return "{:.2f} ({:.2f} to {:.2f})".format(*result.rate(""))


def report(cases, learners, stated):
    header("", *cases)
    row("Stated active rate", *(f"{active:.2f}" for active, _ in stated))
    row("Stated passive rate", *(f"{passive:.2f}" for _, passive in stated))
    for name, (make, budgets, seeds) in learners.items():
        cells = [
            slope(make(p), p, budgets, seeds, active / passive)
            for p, (active, passive) in zip(cases.values(), stated, strict=True)
        ]
        row(f"{name}, {budgets[0]:,} to {budgets[-1]:,}", *cells)


def smooth(args):
    family = [SmoothBall(1, 1, 2), SmoothBall(0.5, 2, 2), SmoothBall(0.5, 1, 3, "gaussian")]
    cases = {"Example 5.2": Example52()} | {f"α = {p.alpha}, β = {p.beta}, d = {p.d}": p for p in family}
    small, large = [100, 400, 1600], [62_500, 250_000, 1_000_000]
    learners = {
        "KernelAKALLS": (lambda p: KernelAKALLS(), small, 2 * args.seeds),
        "AKALLS": (lambda p: AKALLS(), small, 2 * args.seeds),
        "KALLS": (lambda p: KALLS(alpha=p.alpha, beta=p.beta), small, args.seeds),
        "Random, k-NN": (lambda p: Passive(RootNeighbors()), small, 2 * args.seeds),
        "AKALLS.published": (lambda p: AKALLS.published(), large, args.seeds),
        "KALLS.published": (lambda p: KALLS.published(alpha=p.alpha, beta=p.beta), large, args.seeds),
    }
    stated = [
        [rate(p.alpha, p.beta, p.d) for rate in (problems.active_rate, problems.passive_rate)]
        for p in cases.values()
    ]
    report(cases, learners, stated)


def linear(args):
    cases = {f"κ = {kappa}": HalfSpace(kappa, d=5) for kappa in (1.5, 2, 3)}
    small, large = (200 * 2 ** np.arange(5)).tolist(), [1000, 10_000, 100_000]
    learners = {
        "RobustMargin": (lambda p: RobustMargin(), small, 5 * args.seeds),
        "AdaptiveMargin": (lambda p: AdaptiveMargin(), small, 5 * args.seeds),
        "MarginBased": (lambda p: MarginBased(kappa=p.kappa), small, 5 * args.seeds),
        "Random, logistic": (lambda p: Passive(LogisticRegression(C=100)), small, 5 * args.seeds),
        "AdaptiveMargin.published": (lambda p: AdaptiveMargin.published(), large, 2 * args.seeds),
        "MarginBased.published": (lambda p: MarginBased.published(kappa=p.kappa), large, 2 * args.seeds),
    }
    stated = [
        (problems.margin_active_rate(p.kappa), problems.margin_passive_rate(p.kappa)) for p in cases.values()
    ]
    report(cases, learners, stated)


if __name__ == "__main__":
    run(__doc__, smooth, linear)
