"""A learner against its peers over several tasks: the tables and the picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from common import geometric_mean, header, interval, row
from curves import curves
from tasks import BUDGETS

from akalls.experiments import Comparison

OURS = "akalls"


@dataclass
class Suite:
    key: str  # names the kind of task in the cache
    learner: Any
    peers: dict
    tasks: dict
    budgets: tuple = BUDGETS
    floor: float = 0.002  # added to errors, so that a few test rows do not decide a saving
    repeats: int = 1  # of the seeds


class Outcome:
    def __init__(self, suite, args):
        self.suite, learners = suite, {OURS: suite.learner} | suite.peers
        self.results = {
            name: curves(
                args, f"{suite.key}/{name}", learners, task, suite.budgets, suite.repeats * args.seeds
            )
            for name, task in suite.tasks.items()
        }
        self.savings = {name: self._savings(result) for name, result in self.results.items()}

    def _savings(self, result):
        errors = {name: runs + self.suite.floor for name, runs in result.errors.items()}
        floored = Comparison(result.budgets, errors, {})
        return {peer: floored.labels_saved(OURS, peer) for peer in self.suite.peers}

    def against(self, peer):
        return np.array([savings[peer].value for savings in self.savings.values()])

    def ranked_peers(self):
        """The strongest first."""
        return sorted(self.suite.peers, key=lambda peer: geometric_mean(self.against(peer)))

    def mean_curves(self, names):
        """For each seed, the geometric mean over the tasks, in percent."""
        floor, results = self.suite.floor, self.results.values()
        means = {name: geometric_mean([r.errors[name] + floor for r in results], axis=0) for name in names}
        errors = {name: np.round(100 * (mean - floor), 6) for name, mean in means.items()}
        return Comparison(np.array(self.suite.budgets), errors, {})

    def print_tasks(self):
        header("Our error % at", *self.suite.budgets, "The task's best peer", "Saving")
        for name, savings in self.savings.items():
            peer = min(savings, key=lambda peer: savings[peer].value)
            row(name, *100 * self.results[name].curve(OURS).value, peer, savings[peer])

    def print_peers(self):
        header("Error % at", *self.suite.budgets, "Saving", "Median", "Losses")
        means = self.mean_curves([OURS, *self.suite.peers])
        row(OURS, *means.curve(OURS).value, "", "", "")
        for peer in self.ranked_peers():
            savings = self.against(peer)
            spread = interval(savings, geometric_mean), f"{np.median(savings):.2f}", np.sum(savings < 1)
            row(peer, *means.curve(peer).value, *spread)


def print_summary(outcomes):
    header(
        "Tasks", "Strongest peer", "Saving", "Median", "Against each task's best peer", "Losses to that peer"
    )
    for title, outcome in outcomes.items():
        savings = outcome.against(strongest := outcome.ranked_peers()[0])
        least = np.min([outcome.against(peer) for peer in outcome.suite.peers], axis=0)
        ranked = sorted(zip(least, outcome.results, strict=True))
        row(
            f"{title} ({len(savings)})",
            strongest,
            interval(savings, geometric_mean),
            f"{np.median(savings):.2f}",
            interval(least, geometric_mean),
            ", ".join(f"{name} {saving:.2f}" for saving, name in ranked if saving < 0.995) or "none",
        )


def draw(outcomes, path):
    """A panel for each outcome, with its three strongest active peers, and random labels."""
    import matplotlib.pyplot as plt
    from matplotlib.ticker import LogLocator, NullLocator

    from akalls.plot import learning_curves

    size = 3.8 * len(outcomes), 4.3
    figure, axes = plt.subplots(1, len(outcomes), figsize=size, layout="constrained", squeeze=False)
    for ax, (title, outcome) in zip(axes[0], outcomes.items(), strict=True):
        passive = [peer for peer in outcome.ranked_peers() if peer.startswith("random")][:1]
        active = [peer for peer in outcome.ranked_peers() if not peer.startswith("random")][:3]
        ax.set_prop_cycle(color=["#D55E00", *["#0072B2", "#009E73", "#CC79A7"][: len(active)], "0.55"])
        learning_curves(outcome.mean_curves([OURS, *active, *passive]), ax=ax)
        ax.lines[0].set(linewidth=2.6, zorder=3, label=type(outcome.suite.learner).__name__)
        ax.set(title=f"{title} ({len(outcome.results)})", ylabel="test error, geometric mean")
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
        ax.yaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter("{x:g}%")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(fontsize=9, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), labelspacing=0.2)
    figure.savefig(path, dpi=130)
    plt.close(figure)
