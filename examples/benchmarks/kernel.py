"""KernelAKALLS beyond the summary: small pools, large budgets, probabilities, rare classes, and its parts."""

from functools import partial

import numpy as np
import peers
import tasks
from common import geometric_mean, header, interval, row, run
from curves import curves
from joblib import Parallel, delayed
from sklearn.base import clone

from akalls import KernelAKALLS
from akalls.experiments import Task

POINTS = "{:+.1f}"


def cut_to(n_rows, task, seed):
    X, y, error = task(seed)
    return Task(X[:n_rows], y[:n_rows], error)


def small_pools(args):
    rivals = {name: peers.for_numbers()[name] for name in ("margin, SVM", "margin, logistic")}
    learners = {"ours": KernelAKALLS()} | rivals
    results = {
        name: curves(args, f"small/{name}", learners, partial(cut_to, 100, task), [20, 35, 60, 100])
        for name, task in (tasks.bundled() | tasks.numbers(args.folder)).items()
    }
    header("Pools of 100 rows, 20 to 100 labels", "Our lead in accuracy, points", "Median", "Losses")
    for peer in rivals:
        leads = {name: 100 * (r.area(peer).value - r.area("ours").value) for name, r in results.items()}
        losses = ", ".join(f"{name} {lead:.1f}" for name, lead in leads.items() if lead <= -0.05)
        row(peer, interval(values := list(leads.values()), form=POINTS), np.median(values), losses)


def plateau(args):
    header("Excess risk %, 200,000 rows", *(budgets := [1600, 4000, 10_000]))
    for name in ("ball", "disc"):
        task = partial(tasks.problem_task, tasks.NOISY[name], 200_000, n_points=2**15)
        errors = 100 * curves(args, f"plateau/{name}", {"": KernelAKALLS()}, task, budgets).errors[""]
        row(name, *(f"{interval(runs, form='{:.3f}')}, median {np.median(runs):.3f}" for runs in errors.T))


def on_the_rest(args, learner, task, measure):
    """For each seed, measure(model, X, y, labels bought), where X and y are the rows not asked about."""

    def one(seed):
        X, y, _ = task(seed)
        model = clone(learner).set_params(random_state=seed).fit(X, y)
        rest = np.delete(np.arange(len(y)), model.queried_)
        return measure(model, X.take(rest, axis=0), y[rest], y[model.queried_])

    return np.array(Parallel(args.jobs)(delayed(one)(seed) for seed in range(args.seeds)))


def miscalibration(model, X, y, bought):
    """Confidence less accuracy: its mean, and the mean of its size in ten bins of equal mass."""
    chances = model.predict_proba(X)
    confidence = chances.max(axis=1)
    gaps = (confidence - (model.classes_[chances.argmax(axis=1)] == y))[np.argsort(confidence)]
    return gaps.mean(), np.mean([abs(part.mean()) for part in np.array_split(gaps, 10)])


def flipped(task, seed):
    X, y, error = task(seed)
    return Task(X, y ^ (np.random.default_rng([seed, 30]).random(len(y)) < 0.3), error)


def probabilities(args):
    noisy = {name: partial(flipped, task) for name, task in tasks.two_classes(args.folder).items()}
    header("200 labels, in points", "Confidence less accuracy", "Calibration error", "Median", "Worst")
    for title, sets in (
        ("Numeric sets", tasks.numbers(args.folder)),
        ("Two classes, 30% of the labels flipped", noisy),
        ("Texts", tasks.frames(args.folder / "text")),
    ):
        runs = [on_the_rest(args, KernelAKALLS(200), task, miscalibration) for task in sets.values()]
        excess, errors = 100 * np.mean(runs, axis=1).T
        worst = f"{list(sets)[errors.argmax()]} {errors.max():.1f}"
        row(title, interval(excess, form=POINTS), interval(errors, form="{:.1f}"), np.median(errors), worst)


def positives(model, X, y, bought):
    """The questions up to the first positive, ours and at random. Then the positives that are left."""
    first = np.r_[bought, 1].argmax() + 1
    at_random = (len(y) + len(bought) + 1) / (y.sum() + bought.sum() + 1)
    missed = (y == 1) & (model.predict(X) == 0)
    expected = model.predict_proba(X)[:, 1:].sum()
    return (
        first,
        at_random,
        expected,
        y.sum(),
        missed.sum(),
        (missed & (model.row_status(X) == "reliable")).sum(),
    )


def rare_class(args):
    header(
        "200 labels", "First positive", "At random", "Expected left", "Left", "Missed", "Missed as reliable"
    )
    learner, firsts = KernelAKALLS(200, class_weight="balanced"), []
    for name, task in tasks.rare_classes(args.folder).items():
        runs = on_the_rest(args, learner, task, positives)
        firsts.append(runs[:, 0].mean())
        row(name, *runs.mean(axis=0))
    print(f"\nFirst positive: {interval(firsts, form='{:.0f}')}, median {np.median(firsts):.0f}")


class RandomQuestions(KernelAKALLS):
    """The same vote on random labels."""

    def make_proposer(self, pool, seed):
        proposer = super().make_proposer(pool, seed)
        order = np.random.default_rng(seed).permutation(pool.shape[0])
        proposer.propose = lambda answers, pending, n: order[len(answers.rows) :][:n]
        return proposer


def ablation(args):
    variants = {
        "Random questions": RandomQuestions(),
        "One geometry, the scaled one": KernelAKALLS(geometries=("scaled",)),
        "One smoothness, the squared exponential": KernelAKALLS(smoothnesses=("smooth",)),
        "No feature weights": KernelAKALLS(weigh_features=False),
    }
    sets, learners = tasks.numbers(args.folder), {"whole": KernelAKALLS()} | variants
    results = [curves(args, f"numbers/{name}", learners, task, [25, 50, 100]) for name, task in sets.items()]
    header("Error at 25 to 100 labels, over the default's", "Mean", "Median", "Least", "Most")
    for name in variants:
        ratios = [
            geometric_mean((r.curve(name).value + 0.002) / (r.curve("whole").value + 0.002)) for r in results
        ]
        ends = (f"{list(sets)[at]} {ratios[at]:.2f}" for at in (np.argmin(ratios), np.argmax(ratios)))
        row(name, interval(ratios, geometric_mean), f"{np.median(ratios):.2f}", *ends)


if __name__ == "__main__":
    run(__doc__, small_pools, plateau, probabilities, rare_class, ablation)
