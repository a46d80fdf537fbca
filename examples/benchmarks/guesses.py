"""Labels saved by simulated guesses that are right on about 70% of the rows, and their cost in time."""

import numpy as np
from common import geometric_mean, header, options, row, timed
from joblib import Parallel, delayed
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from tasks import frames, numbers

from akalls import KernelAKALLS
from akalls.base import Session
from akalls.experiments import Comparison

BUDGETS = [50, 100, 200, 400, 800]
WRONG = 0.3


def lowest(scores):
    return scores < np.quantile(scores, WRONG)


def with_next_class(wrong, codes):
    return (codes + wrong) % (codes.max() + 1)


def confused(features, codes, rng):
    """Each class is sometimes taken for the next."""
    return with_next_class(lowest(rng.random(len(codes))), codes)


def merged(features, codes, rng):
    """Some classes are mostly taken for the next, and others never."""
    weakness = rng.permutation(codes.max() + 1) / (codes.max() + 1)
    return with_next_class(lowest(weakness[codes] + 0.6 * rng.random(len(codes))), codes)


def region(features, codes, rng):
    """All guesses on one side of a plane are wrong."""
    if not isinstance(features, np.ndarray):
        features = TruncatedSVD(8, random_state=0).fit_transform(features)[:, 1:]
    return with_next_class(lowest(features @ rng.normal(size=features.shape[1])), codes)


def keywords(features, codes, rng):
    """Each of a few common words forces a class."""
    has_word, guesses, forced = (features > 0).tocsc(), codes.copy(), np.zeros(len(codes), bool)
    frequency = np.asarray(has_word.mean(axis=0)).ravel()
    for word in rng.permutation(np.flatnonzero((frequency > 0.03) & (frequency < 0.15))):
        rows = has_word[:, word].toarray().ravel() & ~forced
        guesses[rows], forced = rng.integers(codes.max() + 1), forced | rows
        if np.mean(guesses != codes) >= WRONG:
            break
    return guesses


def weak_model(features, codes, rng):
    """A linear model of just enough labels."""
    order = rng.permutation(len(codes))
    for size in np.geomspace(6, len(codes), 22).astype(int):
        if len(set(codes[rows := order[:size]])) > 1:
            guesses = (
                RidgeClassifier(class_weight="balanced").fit(features[rows], codes[rows]).predict(features)
            )
            if np.mean(guesses != codes) <= WRONG:
                break
    return guesses


def shuffled(features, codes, rng):
    return rng.permutation(codes)


KINDS = {kind.__name__: kind for kind in (confused, merged, region, keywords, weak_model, shuffled)}


def curve(task, seed, guesses=None):
    session = Session(KernelAKALLS(BUDGETS[-1], random_state=seed), task.X, task.y, guesses=guesses)
    return [task.error(session.model(session.spend(until=budget))) for budget in BUDGETS]


def trial(make, featuriser, kinds, seed):
    """The curve for each kind of guesses and for none, and the errors of each kind alone."""
    task = make(seed)
    features, guided, alone = featuriser.fit_transform(task.X), {}, {}
    for kind in kinds:
        guesses = kind(features, task.y, np.random.default_rng([seed, 1]))
        imitator = make_pipeline(featuriser, RidgeClassifier()).fit(task.X, guesses)
        guided[kind.__name__] = curve(task, seed, guesses)
        alone[kind.__name__] = np.mean(guesses != task.y), task.error(imitator)
    return guided | {"none": curve(task, seed)}, alone


def report(tasks, featuriser, names, args):
    """Test rows have no guesses, so a model of the guesses stands in for them there."""
    at_budgets = " / ".join(map(str, BUDGETS))
    header("Data", "Guesses", "Wrong %", "A model of them", f"Error % at {at_budgets}", "Labels saved")
    kinds, savings = [KINDS[name] for name in names], {name: [] for name in names}
    for name, make in tasks.items():
        trials = (delayed(trial)(make, featuriser, kinds, seed) for seed in range(args.seeds))
        curves, alone = zip(*Parallel(args.jobs)(trials), strict=True)
        errors = {kind: np.array([each[kind] for each in curves]) for kind in curves[0]}
        shown = {kind: " / ".join(f"{e:.1f}" for e in 100 * errors[kind].mean(axis=0)) for kind in errors}
        row(name, "none", "", "", shown["none"], "")
        for kind, saved in savings.items():
            saving = Comparison(np.array(BUDGETS), errors, {}).labels_saved(kind, "none")
            row(name, kind, *100 * np.mean([each[kind] for each in alone], axis=0), shown[kind], saving)
            saved.append(saving.value)
    for kind, saved in savings.items():
        row("**geometric mean**", kind, "", "", "", geometric_mean(saved))


def texts(args):
    report(frames(args.folder / "text"), TfidfVectorizer(sublinear_tf=True), args.kinds, args)


def matrices(args):
    kinds = [name for name in args.kinds if name != "keywords"]
    report(numbers(args.folder), FunctionTransformer(), kinds, args)


def seconds(args):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 20))
    y = (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int)
    header("1,000,000 rows of 20 numbers, 200 labels", "Fit, s", "Predict 100,000 rows, s")
    for name, guesses in (("No guesses", None), ("Guesses", confused(X, y, rng))):
        model, fitting = timed(KernelAKALLS(200, random_state=0).fit, X, y, guesses=guesses)
        row(name, fitting, timed(model.predict, X[:100_000])[1])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (texts, matrices, seconds)}
    parser = options(__doc__, parts)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS), help="of wrong guesses")
    args = parser.parse_args()
    for name in args.only:
        print(f"\n## {name}\n", flush=True)
        parts[name](args)
