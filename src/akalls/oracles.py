"""Sources of labels.

Any callable `ask(ids)` is an oracle. It gets an array of ids and returns or yields one label for
each, in order, with None for "don't know". It raises `StopLabelling` to end the fit early.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from akalls._labelling.answer_key import as_key
from akalls._labelling.cells import as_frame, cells, plain
from akalls._labelling.ids import RowIds, has_ambiguous_index
from akalls._labelling.oracle import Oracle, StopLabelling
from akalls._labelling.terminal import Terminal

__all__ = ["Oracle", "StopLabelling", "from_function", "from_labels", "simulated", "terminal"]


def from_labels(labels: Any, *, ids: Iterable[Any] | None = None) -> Oracle:
    """An oracle that looks its answers up, for a simulation.

    Parameters
    ----------
    labels : array, Series or mapping
        A label for each row of the pool, read by position. Or a mapping from id to label, in which a
        missing id means "don't know".
    ids : array of shape (n_rows,), optional
        The rows' names. If `fit` gets `ids=`, pass the same here.

    Examples
    --------
    >>> list(from_labels(["spam", "ham", "ham"])(np.array([2, 0])))
    ['ham', 'spam']
    """
    if isinstance(labels, Mapping):
        return lambda asked: [labels.get(name) for name in cells(asked)]
    key = as_key(labels)
    rows = _row_finder(RowIds(len(key), ids))

    def ask(asked: np.ndarray) -> np.ndarray:
        return key[rows(asked)]

    vars(ask)["ignores_index"] = ids is None and has_ambiguous_index(labels)  # the ledger checks this
    return ask


def from_function(label_of: Callable[[Any], Any], X: Any, *, ids: Iterable[Any] | None = None) -> Oracle:
    """An oracle that calls a function on one row at a time. Each answer is kept before the next call.

    Parameters
    ----------
    label_of : callable
        Takes a row and returns its label, or None for "don't know". A row of a pandas frame is a Series,
        and one of polars or Arrow is a table of one row.
    X : array, frame, sparse matrix or texts
        The rows as the function should see them, in the order of the pool.
    ids : array of shape (n_rows,), optional
        The rows' names. If `fit` gets `ids=`, pass the same here.

    Examples
    --------
    >>> list(from_function(str.isupper, ["hello", "WIN NOW"])(np.array([1, 0])))
    [True, False]
    """
    row_of = _row_reader(X, ids)

    def ask(asked: np.ndarray) -> Iterator[Any]:
        for row in map(row_of, cells(asked)):
            yield label_of(row)

    return ask


def simulated(
    eta: Callable[[np.ndarray], np.ndarray],
    X: Any,
    *,
    flip: float = 0.0,
    dont_know: float = 0.0,
    ids: Iterable[Any] | None = None,
    random_state: int | None = None,
) -> Oracle:
    """An oracle that draws labels from known probabilities. A row always gets the same answer.

    Parameters
    ----------
    eta : callable
        Maps rows to P(label = 1), or to one column of probabilities for each class 0, 1, 2, ...
    X : array or sparse matrix of shape (n_rows, n_features)
        The pool.
    flip : float, default=0
        The chance that a label is replaced by another class.
    dont_know : float, default=0
        The chance that the answer is None.
    ids : array of shape (n_rows,), optional
        The rows' names. If `fit` gets `ids=`, pass the same here.
    random_state : int, optional
        The seed of the draws.

    Examples
    --------
    >>> X = np.array([[-1.0], [1.0]])
    >>> simulated(lambda X: X[:, 0] > 0, X, flip=1.0)(np.array([0, 1]))
    [1, 0]
    """
    if not (0 <= flip <= 1 and 0 <= dont_know <= 1):
        raise ValueError(f"flip and dont_know are chances from 0 to 1, not {flip!r} and {dont_know!r}.")
    table = X.tocsr() if sp.issparse(X) else np.asarray(X)
    rows = _row_finder(RowIds.of_pool(X, ids))
    # A stream of its own, so that a pool sampled with the same seed is independent of its labels.
    draws = np.random.default_rng(random_state).spawn(1)[0].random((table.shape[0], 2))

    def ask(asked: np.ndarray) -> list[int | None]:
        at = rows(asked)
        chance = np.asarray(eta(table[at]), dtype=float).reshape(len(at), -1)
        if chance.shape[1] == 1:
            chance = np.c_[1 - chance, chance]
        if not (chance.min() >= -1e-9 and np.abs(chance.sum(axis=1) - 1).max() < 1e-6):
            raise ValueError(
                "eta must give probabilities: between 0 and 1, and summing to 1 over the classes."
            )
        chance = (1 - flip) * chance + flip * (1 - chance) / (chance.shape[1] - 1)
        labels = (draws[at, :1] >= chance.cumsum(axis=1)[:, :-1]).sum(axis=1).astype(object)
        labels[draws[at, 1] < dont_know] = None
        return labels.tolist()

    return ask


def terminal(X: Any, classes: Iterable[Any] | None = None, *, ids: Iterable[Any] | None = None) -> Oracle:
    """Ask a person at the terminal, showing the original row or text from X.

    They type a class, `skip`, `undo` or `quit`. With a slash, as in `/skip`, those work even if classes
    have the same names.

    Parameters
    ----------
    X : array, frame, sparse matrix or texts
        The rows as the person should see them, in the order of the pool.
    classes : list of labels, optional
        With them, a class may be shortened to its first letters, and a typo is asked again. Without, the
        first use of each class is confirmed.
    ids : array of shape (n_rows,), optional
        The rows' names. If `fit` gets `ids=`, pass the same here.

    Examples
    --------
    >>> from unittest.mock import patch
    >>> ask = terminal(["charged twice", "parcel is late"], classes=["billing", "delivery"])
    >>> with patch("builtins.input", return_value="d"):  # what the person types
    ...     list(ask(np.array([1])))
    <BLANKLINE>
    Question 1
    parcel is late
    ['delivery']
    """
    if (frame := as_frame(X)) is None:
        return Terminal(_row_reader(X, ids), classes)
    names = RowIds.of_pool(X, ids)
    # Column by column, since a pandas row would turn long whole numbers into rounded floats.
    columns = list(frame.iter_columns())
    return Terminal(lambda name: {c.name: plain(c[names.row(name)]) for c in columns}, classes)


def _row_reader(X: Any, ids: Iterable[Any] | None) -> Callable[[Any], Any]:
    names, table = RowIds.of_pool(X, ids), X.tocsr() if sp.issparse(X) else getattr(X, "iloc", X)
    if hasattr(X, "column_names"):  # Arrow indexes columns
        return lambda name: X.slice(names.row(name), 1)
    return lambda name: plain(table[names.row(name)])


def _row_finder(names: RowIds) -> Callable[[np.ndarray], np.ndarray]:
    def rows(asked: np.ndarray) -> np.ndarray:
        asked = np.asarray(asked)
        are_positions = names.values is None and asked.dtype.kind in "iu"
        if are_positions and ((asked >= 0) & (asked < names.n_rows)).all():
            return asked
        return np.array([names.row(name) for name in cells(asked)], dtype=np.intp)

    return rows
