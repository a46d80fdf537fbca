"""The answers as learners see them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from akalls._labelling.classes import DONT_KNOW


@dataclass(frozen=True)
class Answers:
    """The answers so far, in asking order. It unpacks as `rows, codes`.

    Attributes
    ----------
    rows : ndarray of shape (n_answers,)
        Positions in the pool.
    codes : ndarray of shape (n_answers,)
        Class codes, which count up from 0 in order of first appearance, and −1 for "don't know".
    classes : tuple
        The label for which each code stands.

    Examples
    --------
    >>> answers = Answers(np.array([7, 2, 5]), np.array([0, -1, 1]), ("spam", "ham"))
    >>> answers.labelled().rows.tolist(), answers.labels.tolist(), answers.n_classes
    ([7, 5], ['spam', 'ham'], 2)
    """

    rows: np.ndarray
    codes: np.ndarray
    classes: tuple[Any, ...] = ()

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.rows, self.codes))

    def first(self, n: int) -> "Answers":
        """The earliest answers.

        Parameters
        ----------
        n : int
            How many.
        """
        return self.subset(slice(n))

    def begins_with(self, other: "Answers") -> bool:
        """Whether these answers carry on from others, of which none has changed.

        Parameters
        ----------
        other : Answers
            The earlier answers.
        """
        return all(map(np.array_equal, self.first(len(other.rows)), other))

    def subset(self, chosen: slice | np.ndarray) -> "Answers":
        """Some of the answers, with the same codes.

        Parameters
        ----------
        chosen : slice or ndarray
            Positions in the asking order, or a mask.
        """
        return Answers(self.rows[chosen], self.codes[chosen], self.classes)

    def labelled(self) -> "Answers":
        """Those that name a class."""
        return self.subset(self.codes != DONT_KNOW)

    @property
    def labels(self) -> np.ndarray:
        """The labels of `labelled()`, as the user gave them."""
        return np.array(self.classes)[self.labelled().codes]

    @property
    def n_classes(self) -> int:
        """One more than the highest code."""
        return int(self.codes.max(initial=DONT_KNOW)) + 1
