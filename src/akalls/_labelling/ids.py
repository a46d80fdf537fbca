"""The names by which a user knows the pool's rows."""

import numbers
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sized
from datetime import date, datetime
from functools import cached_property
from typing import Any, Self

import numpy as np

from akalls._labelling.cells import as_number, as_seen, cells, is_missing, plain

_EXACT_IN_DOUBLE, _EXACT_IN_SINGLE = 2**53, 2**24  # from here on, floats skip whole numbers
_SCIENTIFIC = re.compile(r"[+-]?(\d+)[.,]?(\d*)e\+?(\d+)", re.IGNORECASE)


def has_ambiguous_index(table: Any) -> bool:
    """True for a pandas object whose whole-number index is not 0, 1, 2, ..., as after a shuffle or filter."""
    if not hasattr(table, "iloc") or table.index.inferred_type not in ("integer", "floating"):
        return False
    index = table.index.to_numpy(float, na_value=np.nan)
    return bool((index % 1 == 0).all()) and not np.array_equal(index, np.arange(len(index)))


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X if isinstance(X, Sized) else np.asarray(X))


class RowIds:
    """Translates between row positions and ids. Without `ids`, a row's id is its position."""

    def __init__(self, n_rows: int, ids: Iterable[Any] | None = None) -> None:
        self.n_rows = n_rows
        self.values: np.ndarray | None = None
        # If the ids are a column of a pandas frame, its other columns are indexed by this, not by id.
        self.frame_index: Any = getattr(ids, "index", None) if hasattr(ids, "iloc") else None
        if ids is None:
            return
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            hint = f" For a column of X, pass X[{ids!r}]." if isinstance(ids, str) else ""
            raise ValueError(f"ids must hold one id for each row, not {ids!r}.{hint}")
        names = cells(ids)
        if len(names) != n_rows:
            raise ValueError(f"ids has {len(names)} entries, but X has {n_rows} rows.")
        try:
            self._rows = dict(zip(names, range(n_rows), strict=True))
        except TypeError:
            raise ValueError("ids must be one-dimensional, with a hashable value for each row.") from None
        whole = set(map(type, names)) == {int}
        if not whole and (blank := [row for row, name in enumerate(names) if is_missing(name)]):
            raise ValueError(f"ids has a missing value in row {blank[0]}. Give every row an id.")
        if len(self._rows) < n_rows:
            repeated = Counter(names).most_common(1)[0][0]
            raise ValueError(f"ids must be unique, but {repeated!r} names several rows.")
        # NumPy would round a mixture of signed and unsigned 64-bit numbers to floats.
        fits = whole and max(map(abs, names)) < 2**63
        self.values = np.fromiter(names, dtype=np.int64 if fits else object, count=n_rows)

    @classmethod
    def of_pool(cls, X: Any, ids: Iterable[Any] | None) -> Self:
        """The ids of a pool as the user gave it, who will name its rows in answers."""
        if ids is None and has_ambiguous_index(X):
            raise ValueError(
                "The index of X holds whole numbers that are not 0, 1, 2, ..., so an id could mean a row's "
                "position or its index. Either pass ids=X.index, and look labels up by index (.loc), or "
                "call reset_index(drop=True) on X and on its labels alike."
            )
        return cls(count_rows(X), ids)

    @cached_property
    def are_positions(self) -> bool:
        return self.values is None or np.array_equal(self.values, np.arange(self.n_rows))

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The ids of some rows, as a new array."""
        return np.array(rows, dtype=np.intp) if self.values is None else self.values[rows]

    def name(self, row: int) -> Any:
        """The id of one row."""
        return plain(row if self.values is None else self.values[row])

    def row(self, name: Any) -> int:
        """The position of an id, as it is or as a file would spell it: 7, 7.0 and " 7" all match."""
        value = plain(name)
        exact = self._exactly(value)
        if exact is not None and (type(self.name(exact)) is type(value) or not _is_number(value)):
            return exact
        if _may_be_rounded(name):
            raise ValueError(
                f"The id {value!r} may have been rounded: floats and spreadsheets drop the last digits of "
                "long numbers. Save and read the ids as text, for example with dtype=str."
            )
        rows = self._spelled_as(value)
        if len(rows) > 1:
            raise ValueError(
                f"The id {value!r} could be {self.name(rows[0])!r} or {self.name(rows[1])!r}. "
                "Save and read the ids as text, for example with dtype=str."
            )
        if not rows:
            hint = f" Without ids=, an id is a row position from 0 to {self.n_rows - 1}."
            raise ValueError(f"Unknown id {value!r}: no row has it.{hint if self.values is None else ''}")
        return rows[0]

    def _exactly(self, value: Any) -> int | None:
        if self.values is None:
            return value if type(value) is int and 0 <= value < self.n_rows else None
        try:
            return self._rows.get(value)
        except TypeError:
            return None

    def _spelled_as(self, value: Any) -> list[int]:
        meaning = _meaning(value)
        if self.values is None or self.values.dtype != object:
            row = self._exactly(int(meaning)) if _is_number(meaning) and meaning % 1 == 0 else None
            return [] if row is None or isinstance(meaning, bool) else [row]
        by_text, by_meaning = self._spellings
        # A number has lost its spelling, so 7 may have been "7" or "007".
        if not _is_number(value) and _text(value) in by_text:
            return by_text[_text(value)]
        rows = [] if isinstance(meaning, bool) else by_meaning.get(meaning, [])
        return [row for row in rows if not (isinstance(value, str) and isinstance(self.name(row), str))]

    @cached_property
    def _spellings(self) -> tuple[dict[Any, list[int]], dict[Any, list[int]]]:
        by_text, by_meaning = defaultdict(list), defaultdict(list)
        for name, row in self._rows.items():
            by_text[_text(name)].append(row)
            by_meaning[_meaning(name)].append(row)
        return dict(by_text), dict(by_meaning)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, np.timedelta64)


def _text(name: Any) -> Any:
    """An id as a text file holds it."""
    return tuple(map(_text, name)) if isinstance(name, tuple) else as_seen(str(name))


def _meaning(name: Any) -> Any:
    """The number or the instant that an id stands for, or else its text."""
    if isinstance(name, tuple):
        return tuple(map(_meaning, name))
    if _is_number(name):
        return name
    text = _text(name)
    if not isinstance(name, date) and (number := as_number(text)) is not None:
        return number
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return text


def _may_be_rounded(name: Any) -> bool:
    if isinstance(name, str):
        if scientific := _SCIENTIFIC.fullmatch(name.strip()):
            return len(scientific[2]) < int(scientific[3])
        name = as_number(name)
    limit = _EXACT_IN_SINGLE if isinstance(name, np.float32) else _EXACT_IN_DOUBLE
    return isinstance(name, float | np.floating) and limit <= abs(float(name)) < np.inf
