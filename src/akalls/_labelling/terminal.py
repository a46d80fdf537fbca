"""A person at the terminal, as an oracle."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from akalls._labelling.cells import cells, folded
from akalls._labelling.classes import Vocabulary
from akalls._labelling.oracle import Dialogue, StopLabelling

_COMMANDS = ("skip", "undo", "quit")
_UNDO: Any = object()
# Embeddings, overrides and isolates reorder the text after them. Joiners and marks, as in Persian, do not.
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(value: Any) -> str:
    """Text that cannot steer a terminal: control characters are shown as escapes."""

    def steers(c: str) -> bool:
        control = unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") and c not in "\n\t"
        return control or unicodedata.bidirectional(c) in _REORDERING

    return "".join(ascii(c)[1:-1] if steers(c) else c for c in str(value).replace("\r\n", "\n"))


class Terminal(Dialogue):
    """Shows `row_of(id)` and reads a class. `oracles.terminal` says what can be typed."""

    def __init__(self, row_of: Callable[[Any], Any], classes: Iterable[Any] | None) -> None:
        self._row_of, self._vocabulary = row_of, Vocabulary(classes)
        self._given: list[tuple[Any, Any]] = []  # each id with its label, in order

    def answers(self, ids: np.ndarray, may_change: Callable[[Any], bool]) -> Iterator[tuple[Any, Any]]:
        waiting = cells(ids)[::-1]
        while waiting:
            print(f"\nQuestion {len(self._given) + 1}\n{printable(_shown(self._row_of(waiting[-1])))}")
            while (label := self._read()) is _UNDO and not (self._given and may_change(self._given[-1][0])):
                print("There is no earlier answer that can still be changed.")
            if label is _UNDO:
                name, before = self._given.pop()
                waiting.append(name)
                print(printable(f"Your answer was {'skip' if before is None else before}. Answer again."))
            else:
                self._given.append((waiting.pop(), label))
                yield self._given[-1]

    def _read(self) -> Any:
        # Undoing the only use of a class takes it off the offer.
        self._vocabulary.forget_from(0)
        for _, label in () if self._vocabulary.declared else self._given:
            self._vocabulary.encode(label)
        while True:
            try:
                typed = self._typed()
                return typed if typed is _UNDO else self._vocabulary.resolve(typed)
            except ValueError as error:
                print(printable(error))
            except EOFError:
                raise StopLabelling from None

    def _typed(self) -> Any:
        declared = self._vocabulary.declared
        classes = declared or self._vocabulary.seen
        offer = ", ".join(map(str, declared or [*classes, "a new class"]))
        typed = input(printable(f"[{offer}, skip, undo or quit] > ")).strip()
        word = folded(typed)
        if exact := [c for c in classes if str(c) == typed] or [c for c in classes if folded(c) == word]:
            return exact[0] if len(exact) == 1 else typed
        if (command := word.removeprefix("/")) == "quit":
            raise StopLabelling
        if command in _COMMANDS:
            return _UNDO if command == "undo" else None
        if not word:
            raise ValueError("Type a class, skip, undo or quit.")
        if not declared:
            if folded(input(printable(f"Add the class '{typed}'? [y/n] > "))) not in ("y", "yes"):
                raise ValueError("Not added.")
            return typed
        words = [c for c in (*classes, *_COMMANDS) if isinstance(c, str) and folded(c).startswith(word)]
        if len(words) > 1:
            raise ValueError(f"{typed!r} could be {' or '.join(words)}.")
        return words[0] if words and words[0] in classes else typed


def _shown(row: Any) -> str:
    """The whole row. The libraries' own displays cut long texts and wide rows short."""
    if sp.issparse(row):
        entries = sp.coo_matrix(row.reshape(1, -1))
        row = dict(zip(entries.col.tolist(), entries.data.tolist(), strict=True))
    if isinstance(row, Mapping) or hasattr(row, "iloc"):
        return "\n".join(f"{name}: {value}" for name, value in row.items())
    return "  ".join(map(str, cells(row)))
