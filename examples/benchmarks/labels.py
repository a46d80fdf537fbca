"""Labels saved against the peers: the summary table of docs/benchmarks.md, and its picture."""

import peers
import tasks
from common import logistic, options
from minilm import MiniLM
from savings import Outcome, Suite, draw, print_summary
from tasks import BUDGETS

from akalls import AKALLS, Distilled, KernelAKALLS, RobustMargin
from akalls.strategies import MarginSampling

# The excess risk has no sampling error, but the runs differ more.
SYNTHETIC = {"budgets": (*BUDGETS[1:], 1600), "floor": 0.0002, "repeats": 2}


def numbers(args):
    """Numeric sets"""
    return Suite("numbers", KernelAKALLS(), peers.for_numbers(), tasks.numbers(args.folder))


def tables(args):
    """Raw tables"""
    return Suite("tables", KernelAKALLS(), peers.for_tables(), tasks.frames(args.folder / "raw"))


def texts(args):
    """Texts"""
    return Suite("texts", KernelAKALLS(), peers.for_texts(), tasks.frames(args.folder / "text"), BUDGETS[1:])


def vectors(args):
    """Texts, with all-MiniLM-L6-v2"""
    learner, sets = (
        KernelAKALLS(text_encoder=MiniLM()),
        tasks.embedded_texts(args.folder / "text", args.cache),
    )
    return Suite("vectors", learner, peers.for_vectors(MiniLM()), sets, BUDGETS[1:])


def rare(args):
    """A class of 3%"""
    learner = KernelAKALLS(class_weight="balanced")
    return Suite("rare", learner, peers.for_rare_classes(), tasks.rare_classes(args.folder), BUDGETS[1:])


def noisy(args):
    """Noisy problems"""
    return Suite("noisy", KernelAKALLS(), peers.for_noisy_problems(), tasks.noisy_problems(), **SYNTHETIC)


def _distilled(args, name, model):
    peer = {f"margin, {name}": MarginSampling(model)}
    return Suite("numbers", Distilled(KernelAKALLS(), model), peer, tasks.numbers(args.folder))


def own_logistic(args):
    """`Distilled` into logistic regression"""
    return _distilled(args, "logistic", logistic())


def own_boosting(args):
    """`Distilled` into boosting"""
    return _distilled(args, "boosting", peers.Boosting())


def half_spaces(args):
    """`RobustMargin`, half-spaces"""
    return Suite("linear", RobustMargin(), peers.for_half_spaces(), tasks.half_spaces(), **SYNTHETIC)


def linear(args):
    """`RobustMargin`, numeric sets"""
    peer = {"margin, logistic": MarginSampling(logistic())}
    return Suite("numbers", RobustMargin(), peer, tasks.numbers(args.folder))


def linear_rare(args):
    """`RobustMargin`, a class of 3%"""
    learner = RobustMargin(class_weight="balanced")
    return Suite("rare", learner, peers.for_rare_classes(), tasks.rare_classes(args.folder), BUDGETS[1:])


def neighbors(args):
    """`AKALLS`, noisy problems"""
    return Suite("noisy", AKALLS(), peers.for_noisy_problems(), tasks.noisy_problems(), **SYNTHETIC)


def main(*suites):
    by_name = {suite.__name__: suite for suite in suites}
    parser = options(__doc__, by_name)
    parser.add_argument("--picture", help="a file for the curves of the first three kinds of task")
    args, outcomes = parser.parse_args(), {}
    for name in args.only:
        print(f"\n## {(title := by_name[name].__doc__)}\n", flush=True)
        outcomes[title] = Outcome(by_name[name](args), args)
        outcomes[title].print_tasks()
        print()
        outcomes[title].print_peers()
    print("\n## Summary\n")
    print_summary(outcomes)
    if args.picture:
        draw(dict(list(outcomes.items())[:3]), args.picture)


if __name__ == "__main__":
    main(
        *(numbers, tables, texts, vectors, rare, noisy),
        *(own_logistic, own_boosting, half_spaces, linear, linear_rare, neighbors),
    )
