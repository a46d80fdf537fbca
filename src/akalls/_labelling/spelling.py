"""Telling a slip of the finger from another word."""

import re
from collections.abc import Iterable
from typing import Any

from akalls._labelling.cells import folded

_SHORTEST_WORD = 3  # below this, any change makes another word: "A" and "B", "I" and "II"
_SHORTEST_WITH_A_WRONG_LETTER = 5  # "cat" and "car" are different classes
_SHORTEST_WITH_TWO_SLIPS = 8


def misspelt_class(label: Any, classes: Iterable[Any]) -> str | None:
    """The one class of which a label is plainly a misspelling, if there is one."""
    if not isinstance(label, str):
        return None
    close = [name for name in classes if isinstance(name, str) and _is_slip(label, name)]
    return close[0] if len(close) == 1 else None


def _is_slip(label: str, name: str) -> bool:
    if abs(len(label) - len(name)) > 3:
        return False
    typed, meant = (re.findall(r"[^\s_-]+", folded(text)) for text in (label, name))
    if "".join(typed) == "".join(meant):
        return not re.search(r"\d", name)  # "1-2" is not "12"
    a, b = "".join(w for w in typed if w not in meant), "".join(w for w in meant if w not in typed)
    # A prefix often negates ("atypical", "irrelevant"), and a digit or a sign names another class.
    if len(b) < _SHORTEST_WORD or not (a + b).isalpha() or (a.endswith(b) and a != b[0] + b):
        return False
    if b.endswith(a) and len(b) - len(a) > 1:
        return False
    wrong_letter = 1 if len(b) >= _SHORTEST_WITH_A_WRONG_LETTER else 2
    allowed = 2 if len(b) >= _SHORTEST_WITH_TWO_SLIPS and a[:2] == b[:2] else 1
    return _edit_distance(a, b, wrong_letter) <= allowed


def _edit_distance(a: str, b: str, wrong_letter: int) -> int:
    """Optimal string alignment: a letter added or dropped costs 1, as does a swap of two neighbours."""
    cost = [[i + j for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            kept = cost[i - 1][j - 1] + wrong_letter * (a[i - 1] != b[j - 1])
            cost[i][j] = min(kept, cost[i - 1][j] + 1, cost[i][j - 1] + 1)
            if i > 1 and j > 1 and a[i - 2 : i] == b[j - 2 : j][::-1]:
                cost[i][j] = min(cost[i][j], cost[i - 2][j - 2] + 1)
    return cost[-1][-1]
