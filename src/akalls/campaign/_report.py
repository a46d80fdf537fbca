"""How good the model is, from the held-out answers."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest

from akalls.campaign._columns import Columns, from_rows

_WORTHWHILE_GAIN = 0.02  # of accuracy, for about twice the labels
_SHARE_OF_OTHERS = 0.25  # of the rows outside the commonest class; a rare class has no 0.02 to gain


@dataclass(frozen=True)
class Report:
    """The model's accuracy on rows like those of the pool that it was not trained on. Print it to read it.

    Each interval by itself holds with probability 1 − `delta`, at one look that was not timed by earlier
    ones. That assumes that the pool's rows are independent draws from one source, and `n_skipped` is 0.

    Attributes
    ----------
    n_labels : int
        The labels that trained the model.
    n_held_out : int
        The labels that tested it. Without any, `accuracy` is NaN and the tables are empty.
    n_skipped : int
        Rows whose turn in the random draw has passed, but which have no held-out label. They are pending,
        "don't know", new to the pool, or were labelled otherwise. With 0, the sample is exactly uniform.
    accuracy, low, high, delta : float
        The share that is right, and its Clopper-Pearson interval at level `delta`.
    curve : Columns
        The learning curve: `n_labels`, `accuracy`, `low` and `high`, all on the same held-out rows.
    classes : Columns
        For each `label`: its held-out `n_rows`, `recall` with `recall_low` and `recall_high`, and the same
        for `precision`.
    gain, gain_low, gain_high : float
        The accuracy gained since the curve's last point with at most two thirds of the labels.
    still_improving : bool or None
        False if that gain is surely small, or else True if it is surely positive, and None if it is unclear.
        Small is under 0.02, and under a quarter of the held-out rows' share outside the commonest class.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.datasets import load_iris
    >>> from akalls import Campaign, RobustMargin
    >>> X, y = load_iris(return_X_y=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     campaign = Campaign(RobustMargin(40, random_state=0), X, f"{folder}/labels.db", holdout=0.5)
    ...     report = campaign.run(lambda ids: y[ids]).report()
    >>> report.n_labels + report.n_held_out, report.low < report.accuracy <= report.high
    (40, True)
    """

    n_labels: int
    n_held_out: int
    n_skipped: int
    accuracy: float
    low: float
    high: float
    delta: float
    curve: Columns
    classes: Columns
    gain: float
    gain_low: float
    gain_high: float
    still_improving: bool | None

    def __repr__(self) -> str:
        if not self.n_held_out:
            return (
                f"{self.n_labels:,} labels train the model, and none tests it yet. To measure its accuracy, "
                "use a holdout such as 0.15 and answer more questions."
            )
        if not self.n_labels:
            return f"{self.n_held_out:,} labels are held out, and none trains the model yet."
        verdict = {
            True: "More labels have still been helping",
            False: "More labels have stopped helping much",
            None: "It is not yet clear whether more labels help",
        }[self.still_improving]
        if not math.isnan(self.gain):
            verdict += f": the latest changed the accuracy by {self.gain_low:+.1%} to {self.gain_high:+.1%}"
        skipped = f" Drawn for the test, but without a held-out label: {self.n_skipped:,}."
        curve = [(n, _shown(*figures)) for n, *figures in zip(*self.curve.values(), strict=True)]
        classes = [
            (label, n, _shown(*figures[:3]), _shown(*figures[3:]))
            for label, n, *figures in zip(*self.classes.values(), strict=True)
        ]
        return (
            f"Accuracy {self.accuracy:.1%} ({1 - self.delta:.0%} interval: {self.low:.1%} to "
            f"{self.high:.1%}) after {self.n_labels:,} labels, tested on {self.n_held_out:,} held-out ones."
            f"{skipped if self.n_skipped else ''}\n{verdict}.\n\n{from_rows('labels accuracy', curve)}\n\n"
            f"{from_rows('class tested recall precision', classes)}"
        )


def _shown(share: float, low: float, high: float) -> str:
    return "-" if math.isnan(share) else f"{share:.0%} ({low:.0%} to {high:.0%})"


def make_report(
    n_labels: int,
    truth: np.ndarray,
    predictions: dict[int, np.ndarray],
    earlier: int | None,
    changed: np.ndarray,
    classes: list[Any],
    n_skipped: int,
    delta: float,
) -> Report:
    """From the held-out labels, and the predictions for them after each number of labels.

    `changed` says, for uniform rows of the pool, whether the last model differs from the `earlier` one.
    """
    curve = [(n, *_share(predicted == truth, delta)) for n, predicted in predictions.items()]
    by_class, gain = [], (math.nan, -1.0, 1.0)
    if curve:
        now = predictions[n_labels]
        for label in classes:
            actual, called = truth == label, now == label
            figures = *_share(called[actual], delta), *_share(actual[called], delta)
            by_class.append((label, int(actual.sum()), *figures))
        if earlier is not None:
            gain = _gain(truth, predictions[earlier], now, changed, delta)
    accuracy, low, high = curve[-1][1:] if curve else (math.nan, 0.0, 1.0)
    commonest = max(Counter(truth).values()) / len(truth) if len(truth) else 1
    worthwhile = min(_WORTHWHILE_GAIN, _SHARE_OF_OTHERS * (1 - commonest))
    return Report(
        n_labels,
        len(truth),
        n_skipped,
        accuracy,
        low,
        high,
        delta,
        from_rows("n_labels accuracy low high", curve),
        from_rows(
            "label n_rows recall recall_low recall_high precision precision_low precision_high", by_class
        ),
        *gain,
        still_improving=False if gain[2] < worthwhile else True if gain[1] > 0 else None,
    )


def _share(hits: np.ndarray, delta: float) -> tuple[float, float, float]:
    """The share of hits, and its interval by Clopper and Pearson, Biometrika 26(4), 1934."""
    if not len(hits):
        return math.nan, 0.0, 1.0
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(1 - delta)
    return float(hits.mean()), float(low), float(high)


def _gain(
    truth: np.ndarray, before: np.ndarray, now: np.ndarray, changed: np.ndarray, delta: float
) -> tuple[float, float, float]:
    """The gain is the share of rows whose prediction changed, times the net share of those that it mended.

    The first factor needs no labels, so the pool gives it closely. Three intervals share the level.
    """
    differs = before != now
    _, *moved = _share(changed, delta / 3)
    _, *mended = _share((now == truth)[differs], delta / 3)
    _, *spoilt = _share((before == truth)[differs], delta / 3)
    ends = np.outer(moved, [mended[0] - spoilt[1], mended[1] - spoilt[0]])
    low, high = float(ends.min()), float(ends.max())
    return float(np.clip(np.mean(now == truth) - np.mean(before == truth), low, high)), low, high
