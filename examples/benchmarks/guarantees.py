"""How often audit and label_pool break their promise, and how many labels label_pool asks for."""

import numpy as np
from common import header, load, logistic, row, run
from joblib import Parallel, delayed
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from akalls import KernelAKALLS, RobustMargin, audit, label_pool
from akalls.experiments import Passive

RUNS, DELTA, MAX_ERROR = 300, 0.05, 0.04
PROBLEMS = {
    "pure noise": lambda X, chance: chance < 0.5,
    "a class of 4.5% that no feature shows": lambda X, chance: chance < 0.045,
    "a class of 4.5% in a small patch": lambda X, chance: np.hypot(X[:, 0] - 0.3, X[:, 1]) < 0.31,
    "a line with 4.5% flipped": lambda X, chance: (X[:, 0] > 0) ^ (chance < 0.045),
}


def one_run(name, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1500, 2))
    y = PROBLEMS[name](X, rng.random(len(X)))
    model = Passive(logistic(), 50, random_state=seed).fit(X, y)
    accuracy = model.score(X, y)
    # Stopping as soon as the truth seems excluded is the worst that a user who peeks can do.
    report = audit(model, X, y.__getitem__, budget=300, delta=DELTA, target=accuracy, random_state=seed)
    result = label_pool(
        RobustMargin(batch_size=40), X, y.__getitem__, max_error=MAX_ERROR, delta=DELTA, random_state=seed
    )
    return not report.low <= accuracy <= report.high, np.mean(result.labels != y) > MAX_ERROR


def coverage(args):
    header(f"Of {RUNS} runs, δ allows {RUNS * DELTA:.0f}", "audit missed", "label_pool exceeded 4%")
    for name in PROBLEMS:
        row(name, *np.sum(Parallel(-1)(delayed(one_run)(name, seed) for seed in range(RUNS)), axis=0))


def labelled(learner, X, y, max_error, seed):
    result = label_pool(learner, X, y.__getitem__, max_error=max_error, delta=DELTA, random_state=seed)
    return 100 * len(result.asked) / len(y), 100 * np.mean(result.labels != y)


def cost(args):
    header("Pool", "max_error", "Learner", "Rows asked %, median", "Error %, worst")
    for name, max_error in (("pendigits", 0.02), ("skin", 0.005)):
        X, y = load(args.folder / f"{name}.npz")
        for title, learner in (
            ("KernelAKALLS", KernelAKALLS()),
            ("random, k-NN", Passive(KNeighborsClassifier())),
        ):
            asked, errors = np.transpose(
                Parallel(-1)(delayed(labelled)(learner, scale(X), y, max_error, s) for s in range(args.seeds))
            )
            row(name, f"{max_error:.1%}", title, np.median(asked), errors.max())


if __name__ == "__main__":
    run(__doc__, coverage, cost, seeds=20)
