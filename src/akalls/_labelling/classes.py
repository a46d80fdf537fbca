"""Class values: which answers are labels, and which of them name the same class."""

import numbers
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from akalls._labelling.cells import as_number, as_seen, cells, folded, is_missing, plain
from akalls._labelling.spelling import misspelt_class

DONT_KNOW = -1  # the code of an answer that names no class
MOST_CLASSES = 10_000


def whole_number(label: Any) -> int | None:
    """The whole number or truth value that a label is or spells, if any."""
    number = as_number(label) if isinstance(label, str) else label
    if isinstance(number, float):
        return int(number) if number.is_integer() else None
    return number if isinstance(number, int) else None


def _gist(label: Any) -> Any:
    """What stays of a label however it is typed: its number, or its words in lower case."""
    if not isinstance(label, str):
        return label
    number = as_number(label)
    return folded(label) if number is None or number != number else number


def _alike(a: Any, b: Any, *, any_case: bool) -> bool:
    """For labels with the same gist. Two texts that spell one number differently are different classes."""
    if isinstance(a, str) and isinstance(b, str):
        return folded(a) == folded(b) if any_case else as_seen(a) == as_seen(b)
    return True


class Vocabulary:
    """Numbers the classes in the order in which answers first name them.

    Learners see only these codes, so a class that nobody has answered yet cannot influence them.
    With `declared` classes, no other label is accepted. With `expected` ones, any other is, unless it is
    plainly a misspelling of one. `renamed` maps the former names of classes to their present ones.
    """

    def __init__(
        self,
        declared: Iterable[Any] | None = None,
        expected: Iterable[Any] = (),
        renamed: Mapping[Any, Any] | None = None,
    ) -> None:
        self._renamed = {_gist(old): (old, new) for old, new in (renamed or {}).items()}
        self.seen: list[Any] = []
        self.declared = None if declared is None else _checked_classes(declared)
        self._given = self.declared or list(dict.fromkeys(cells(expected)))
        self.forget_from(0)

    def forget_from(self, code: int) -> None:
        """Go back to before the class with this code was first named."""
        self.seen = self.seen[:code]
        self._codes: dict[Any, int] = {value: code for code, value in enumerate(self.seen)}
        self._by_gist: dict[Any, list[Any]] = {}
        for value in self._given + self.seen:
            self._index(value)

    def tidied(self, answer: Any) -> Any:
        """Typed text without stray spaces, unless a class has them."""
        keep = not isinstance(answer, str) or answer in self._by_gist.get(_gist(answer), ())
        return answer if keep else answer.strip()

    @property
    def is_text(self) -> bool:
        """Whether the classes so far are text."""
        return any(isinstance(value, str) for value in (self._given or self.seen)[:1])

    def resolve(self, answer: Any) -> Any:
        """The class that an answer names, or None for "don't know". Changes nothing."""
        value = plain(answer)
        if is_missing(value):
            return None
        _check_kind(value, value)
        similar = self._by_gist.get(_gist(value), [])
        if value in similar:
            return similar[similar.index(value)]
        if (former := self._renamed.get(_gist(value))) and _alike(former[0], value, any_case=True):
            return former[1]
        spaced = [c for c in similar if _alike(c, value, any_case=False)]
        alike = spaced or [c for c in similar if _alike(c, value, any_case=True)]
        if len(alike) == 1 and (spaced or alike[0] in self._given):
            return alike[0]
        if len(alike) > 1:
            raise ValueError(f"The label {value!r} could be {alike[0]!r} or {alike[1]!r}.")
        if alike:
            raise ValueError(
                f"The labels {value!r} and {alike[0]!r} differ in letter case. Spell them alike, or "
                "declare classes=[...] with one of them (to merge them) or both (to keep them apart)."
            )
        return self._new_class(value)

    def encode(self, answer: Any) -> int:
        """The code of an answer, which adds its class if that is new."""
        try:
            return self._codes[answer]
        except (KeyError, TypeError):
            value = self.resolve(answer)
        if value is None:
            return DONT_KNOW
        self._codes[answer] = self._add(value)
        return self._codes[answer]

    def admit(self, label: Any) -> None:
        """Enter a label that was accepted before. If it is close to another, it stays a class of its own."""
        try:
            self.encode(label)
        except ValueError:
            if self.declared:
                raise
            _check_kind(label, self.seen[0] if self.seen else label)
            self._add(label)

    def decode(self, code: int) -> Any:
        return None if code == DONT_KNOW else self.seen[code]

    def classes(self) -> np.ndarray:
        """The declared classes, or else those seen, sorted as scikit-learn expects."""
        return np.array(sorted(self.declared or self.seen))

    def columns(self) -> np.ndarray:
        """For each code, the position of its class in `classes()`."""
        column = {value: at for at, value in enumerate(sorted(self.declared or self.seen))}
        return np.array([column[value] for value in self.seen], dtype=np.intp)

    def _new_class(self, value: Any) -> Any:
        """A label that names no class so far, as the kind of value that the others are."""
        meant = misspelt_class(value, self._given)
        if self.declared:
            hint = "" if meant is None else f" Did you mean {meant!r}?"
            raise ValueError(f"The label {value!r} is not in classes={self.declared!r:.200}.{hint}")
        if meant is not None:
            raise ValueError(
                f"The label {value!r} looks like a misspelling of {meant!r}. If it is a class of its own, "
                "list it with the others in classes=."
            )
        others, number = self._given or self.seen, whole_number(value)
        # One sheet may hold as text the numbers that another holds as numbers.
        other_kind = bool(others) and isinstance(value, str) != self.is_text
        if other_kind and number is not None and None not in map(whole_number, others):
            return str(number) if self.is_text else number
        _check_kind(value, others[0] if others else value)
        return value

    def _add(self, value: Any) -> int:
        if value not in self._codes:
            self._index(value)
            self._codes[value] = len(self.seen)
            self.seen.append(value)
        return self._codes[value]

    def _index(self, value: Any) -> None:
        if value in self._by_gist.get(gist := _gist(value), ()):
            return
        if len(self._by_gist) >= MOST_CLASSES:
            raise ValueError(
                f"There are more than {MOST_CLASSES:,} classes, the limit. Are these ids or amounts?"
            )
        self._by_gist.setdefault(gist, []).append(value)


def find_class(label: Any, classes: Iterable[Any]) -> Any:
    """The class that a label names, however it is typed, or else None."""
    alike = [c for c in classes if _gist(c) == _gist(label) and _alike(c, label, any_case=True)]
    return alike[alike.index(label)] if label in alike else next(iter(alike), None)


def _checked_classes(declared: Any) -> list[Any]:
    if isinstance(declared, str) or not isinstance(declared, Iterable):
        raise ValueError(f"classes must be a list of labels, not {declared!r}.")
    values = cells(declared)
    if not values or any(map(is_missing, values)):
        raise ValueError(f"classes must list at least one label and no missing value: {values!r}.")
    distinct: dict[Any, Any] = {}
    for value in values:
        _check_kind(value, values[0])
        distinct.setdefault(unicodedata.normalize("NFC", value) if isinstance(value, str) else value, value)
    return list(distinct.values())


def _check_kind(value: Any, like: Any) -> None:
    if not isinstance(value, str | numbers.Integral) and not (
        isinstance(value, float) and value.is_integer()
    ):
        raise ValueError(
            f"Unknown label type: {value!r}. A label is text, a whole number or a boolean, not continuous."
        )
    if isinstance(value, str) != isinstance(like, str):
        raise ValueError(f"The labels {value!r} and {like!r} mix text and numbers. Use one kind.")
