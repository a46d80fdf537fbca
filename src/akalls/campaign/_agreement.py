"""How often annotators give the same label."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from akalls.campaign._columns import Columns, from_rows
from akalls.campaign._events import Annotator


@dataclass(frozen=True)
class Agreement:
    """The agreement on rows that two or more annotators have labelled. "Don't know" is left out.

    Attributes
    ----------
    n_rows : int
        How many such rows there are. Without any, the figures are NaN.
    observed : float
        The chance that two labels of one row are equal.
    alpha : float
        Krippendorff's alpha for nominal data: 1 for full agreement, and 0 for that of chance.
    pairs : Columns
        For each `annotator` and `other`: their `n_rows`, `observed` agreement and Cohen's `kappa`.

    Examples
    --------
    >>> import tempfile
    >>> from akalls import Campaign, RobustMargin
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     campaign = Campaign(RobustMargin(), [[0.0], [1.0], [2.0], [3.0]], f"{folder}/labels.db")
    ...     campaign.tell(range(4), ["ham", "ham", "spam", "spam"], annotator="a")
    ...     campaign.tell(range(4), ["ham", "ham", "ham", "spam"], annotator="b")
    ...     agreement = campaign.agreement()
    >>> agreement.observed, agreement.pairs["kappa"]
    (0.75, [0.5])
    """

    n_rows: int
    observed: float
    alpha: float
    pairs: Columns

    def __repr__(self) -> str:
        if not self.n_rows:
            return "No row has labels from two annotators."
        return (
            f"Annotators agree {self.observed:.0%} of the time, over {self.n_rows:,} shared "
            f"row{'s' * (self.n_rows > 1)} (Krippendorff's alpha {self.alpha:.2f}).\n\n{self.pairs}"
        )


def measure_agreement(rows: list[dict[Annotator, Any]]) -> Agreement:
    """From each row's labels by annotator. See Krippendorff, *Computing Krippendorff's alpha-reliability*."""
    rows = [labels for labels in rows if len(labels) > 1]
    totals = Counter(label for labels in rows for label in labels.values())
    matches = sum(_equal_pairs(Counter(labels.values())) / (len(labels) - 1) for labels in rows)
    n = totals.total()
    observed, chance = (matches / n, _equal_pairs(totals) / (n * (n - 1))) if n else (math.nan, math.nan)
    shared = defaultdict(list)
    for labels in rows:
        for a, b in combinations(sorted(labels, key=lambda who: who or ""), 2):
            shared[a, b].append((labels[a], labels[b]))
    pairs = ((a, b, len(both), *_observed_and_kappa(both)) for (a, b), both in shared.items())
    table = from_rows("annotator other n_rows observed kappa", pairs)
    return Agreement(len(rows), observed, _beyond_chance(observed, chance), table)


def _equal_pairs(counts: Counter[Any]) -> int:
    return sum(n * (n - 1) for n in counts.values())


def _observed_and_kappa(both: list[tuple[Any, Any]]) -> tuple[float, float]:
    first, second = (Counter(labels) for labels in zip(*both, strict=True))
    observed = sum(a == b for a, b in both) / len(both)
    return observed, _beyond_chance(observed, sum(first[c] * second[c] for c in first) / len(both) ** 2)


def _beyond_chance(observed: float, chance: float) -> float:
    return (observed - chance) / (1 - chance) if chance < 1 else math.nan
