"""The one rule by which ids are paired with labels, for oracles, known labels and campaigns.

Ids come from a mapping's keys, a Series' index, a table's column `id`, or a column of their own. An empty
cell is no answer. None in a list or a mapping is the answer "don't know".
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sized
from typing import Any

import numpy as np

from akalls._labelling.asked import AskedRows
from akalls._labelling.cells import as_frame, cells, folded, is_column, is_missing, plain
from akalls._labelling.classes import Vocabulary, whole_number
from akalls._labelling.ids import RowIds, count_rows

NOT_GIVEN: Any = object()
_MOST_LISTED = 1000  # bad rows in one message


class Faults:
    """Collects what is wrong with the rows of a sheet or a batch, so that one error can list them all."""

    def __init__(self) -> None:
        self._ids: dict[str, list[Any]] = defaultdict(list)
        self._labels: list[tuple[Any, Any]] = []

    def add(self, name: Any, label: Any, fault: object) -> None:
        self._labels.append((plain(name), label))
        if len(self._labels) <= _MOST_LISTED:
            self._ids[str(fault)].append(plain(name))

    def raise_any(self, outcome: str) -> None:
        """The error carries the refused (id, label) pairs as `invalid`, since they may have been paid for."""
        if not self._labels:
            return
        lines = [
            f"Invalid answer for id{'s' * (len(names) > 1)} {', '.join(map(repr, names))}: {fault}"
            for fault, names in self._ids.items()
        ]
        if len(self._labels) > _MOST_LISTED:
            lines.append(f"{len(self._labels) - _MOST_LISTED:,} more are in error.invalid.")
        error = ValueError("\n".join([*lines, outcome]))
        vars(error)["invalid"] = self._labels
        raise error


def read_sheet(
    names: RowIds,
    vocabulary: Vocabulary,
    faults: Faults,
    ids: Any,
    labels: Any = NOT_GIVEN,
    *,
    dont_know: Any = None,
    asked: AskedRows | None = None,
    row_of: Callable[[Any], int] | None = None,
) -> list[tuple[int, Any]]:
    """(row, label) for each answer that is not blank. Those whose id names no row go to `faults`.

    `asked` holds the rows of which the user may have made a sheet. The cost does not grow with their number.
    `row_of` takes the place of `names.row`.
    """
    asked = asked or AskedRows(names)
    if labels is NOT_GIVEN:
        ids, labels = _ids_and_labels(ids, names, asked)
    given = _id_cells(ids)
    marked = _label_cells(labels, dont_know, numbers=not vocabulary.is_text)
    if len(given) != len(marked):
        raise ValueError(f"There are {len(given)} ids but {len(marked)} labels.")
    answers = []
    for name, label in zip(given, marked, strict=True):
        if label is NOT_GIVEN:
            continue
        try:
            row = (row_of or names.row)(name)
        except ValueError as error:
            faults.add(name, label, error)
            continue
        if meant := asked.rounding_to(row):
            faults.add(name, label, f"It was not asked, and may be {meant!r} rounded. Keep the ids as text.")
        else:
            answers.append((row, vocabulary.tidied(label)))
    return answers


def read_replies(names: RowIds, rows: list[int], replies: Any) -> Iterable[Any]:
    """An oracle's replies in the order of the question: a list, or the iterator that it returned."""
    try:
        return _in_order(names, rows, replies)
    except (ValueError, TypeError) as problem:
        error = ValueError(
            f"The oracle must return one label for each of the {len(rows)} ids. {problem} "
            "The ids and that reply are in error.unmatched."
        )
        vars(error)["unmatched"] = (names.of(np.array(rows)), replies)
        raise error from None


def _in_order(names: RowIds, rows: list[int], replies: Any) -> Iterable[Any]:
    if isinstance(replies, str | bytes | set) or not isinstance(replies, Iterable | Sized):
        raise TypeError(f"It returned {replies!r:.60}. For a function of one row, see oracles.from_function.")
    if not isinstance(replies, Sized):
        return replies
    if keyed := _keyed(replies):
        if (by_row := _by_row(names, *keyed)).keys() >= set(rows):
            return [by_row[row] for row in rows]
        raise ValueError("Its reply lacks some of the ids.")
    if (shape := getattr(replies, "shape", ()))[1:] not in ((), (1,)):
        raise ValueError(f"It returned a table of shape {shape}.")
    if len(labels := cells(replies)) != len(rows):
        raise ValueError(f"It returned {len(labels)} answers.")
    # A Series that a filter made has the right index, but not the order of the question.
    index = getattr(replies, "index", None) if hasattr(replies, "iloc") else None
    if index is not None and (by_row := _by_row(names, index, labels)).keys() == set(rows):
        if list(by_row) != rows and _counts_lines(index):
            raise ValueError(
                "Its index, 0, 1, 2, ..., could be the ids or the order. Return a list or a dict."
            )
        return [by_row[row] for row in rows]
    return labels


def _by_row(names: RowIds, ids: Any, labels: Any) -> dict[int, Any]:
    """The labels of those ids that name a row."""
    by_row: dict[int, Any] = {}
    for name, label in zip(_id_cells(ids), cells(labels), strict=True):
        try:
            row = names.row(name)
        except ValueError:
            continue
        if by_row.setdefault(row, label) is not label and str(by_row[row]) != str(label):
            return {}  # two labels for one row match nothing
    return by_row


def _keyed(answers: Any) -> tuple[Any, Any] | None:
    """The ids and labels of a mapping, or of a table with the columns id and label."""
    if isinstance(answers, Mapping):
        return list(answers), list(answers.values())
    if (frame := as_frame(answers)) is not None:
        columns = {folded(name): name for name in frame.columns}
        if {"id", "label"} <= columns.keys():
            return frame.get_column(columns["id"]).to_native(), frame.get_column(columns["label"]).to_native()
    return None


def _ids_and_labels(answers: Any, names: RowIds, asked: AskedRows) -> tuple[Any, Any]:
    if keyed := _keyed(answers):
        return keyed
    if as_frame(answers) is not None:
        raise TypeError('A table of answers needs the columns "id" and "label".')
    if hasattr(answers, "iloc"):
        if _may_count_lines(answers, names, asked):
            raise ValueError(
                "The index of these labels may only count the lines of their table, so they cannot be "
                'matched to rows. Give their ids: pass a table with the columns "id" and "label", or a '
                'Series whose index is named, as set_index("id") makes it.'
            )
        return answers.index, answers
    if not isinstance(answers, Sized) or isinstance(answers, str):
        raise TypeError(f"Labels need their ids, as in a dict or a Series, not a {type(answers).__name__}.")
    if count_rows(answers) != names.n_rows or len(asked) == names.n_rows:
        raise ValueError(
            f"These {count_rows(answers)} labels have no ids, so they cannot be matched to rows. Give a "
            'dict, a Series indexed by id, or a table with the columns "id" and "label".'
        )
    # A cell for each row of the pool.
    labels = [np.nan if label is None else label for label in cells(answers)]
    return names.of(np.arange(names.n_rows)), labels


def _counts_lines(index: Any) -> bool:
    """Whether this is the index that pandas makes up."""
    return index.name is None and type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def _may_count_lines(labels: Any, names: RowIds, asked: AskedRows) -> bool:
    """Whether a Series' index could number the lines of a table, and then mean other rows than as ids."""
    index = labels.index
    if index.name is not None or index.inferred_type != "integer":
        return False
    lines = index.to_numpy(np.int64)

    def agree(table: np.ndarray) -> bool:
        return bool(lines.max() < len(table)) and np.array_equal(table[lines], lines)

    if not len(lines) or lines.min() < 0:
        return False
    if _counts_lines(index):
        if not agree(names.of(np.arange(min(len(lines), names.n_rows)))):
            return True
        whole_pool = len(lines) == names.n_rows > len(asked)
        return len(asked) > 0 and not whole_pool and not agree(asked.latest_ids(len(lines)))
    if all(map(asked.has_id, lines.tolist())):
        return False
    # What is left of such an index once the table is sorted or its blanks are dropped.
    if names.frame_index is not None and index.isin(names.frame_index).all():
        return not np.array_equal(names.of(np.flatnonzero(names.frame_index.isin(index))), np.sort(lines))
    return bool(lines.max() < len(asked))


def _id_cells(ids: Any) -> list[Any]:
    """Single precision keeps its type, which tells how early rounding begins."""
    if isinstance(ids, list):
        return ids
    dtype = str(getattr(ids, "dtype", getattr(ids, "type", ""))).lower()
    single = dtype in ("float32", "float[pyarrow]", "float")  # Arrow calls it float
    return [np.float32(name) if single and not is_missing(name) else name for name in cells(ids)]


def _label_cells(labels: Any, dont_know: Any, numbers: bool) -> list[Any]:
    """The labels, with None for "don't know" and NOT_GIVEN for a blank."""
    none_is_blank = is_column(labels) or as_frame(labels) is not None
    marks = set() if dont_know is None else {folded(dont_know)}
    read: list[Any] = []
    made_text = False
    for label in cells(labels):
        if isinstance(label, float) and label.is_integer():  # one empty cell turns a column into floats
            label = int(label)
        if is_missing(label):
            read.append(None if label is None and not none_is_blank else NOT_GIVEN)
        else:
            read.append(None if marks and folded(label) in marks else label)
        made_text |= isinstance(label, str) and read[-1] is not label
    # A mark or a blank turns a column of numbers into text. Codes such as "01" were text before.
    texts = {label for label in read if isinstance(label, str)}
    were_numbers = all(whole_number(text) is not None and not re.match(r"\s*0\d", text) for text in texts)
    if numbers and made_text and were_numbers:
        return [whole_number(label) if isinstance(label, str) else label for label in read]
    return read
