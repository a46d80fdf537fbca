"""What a source of labels is. `akalls.oracles` has ready-made ones."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

Oracle = Callable[[np.ndarray], Iterable[Any]]


class StopLabelling(Exception):
    """Raised by an oracle to quit. The fit ends normally, with the answers given so far.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from akalls import RobustMargin
    >>> X, y = load_iris(return_X_y=True)
    >>> def ask(ids):
    ...     yield from y[ids[:2]]
    ...     raise StopLabelling
    >>> model = RobustMargin(random_state=0).fit(X, oracle=ask)
    >>> model.n_labels_, model.stop_reason_
    (2, 'oracle_quit')
    """


class Dialogue(ABC):
    """An oracle that may go back and answer a row again, as a person does after a slip."""

    @abstractmethod
    def answers(self, ids: np.ndarray, may_change: Callable[[Any], bool]) -> Iterator[tuple[Any, Any]]:
        """(id, label) for each id in order, and in between for any earlier id that `may_change`."""

    def __call__(self, ids: np.ndarray) -> Iterator[Any]:
        """Plain labels cannot be taken back, so the latest is held until the next is given."""
        held: dict[Any, Any] = {}
        try:
            for name, label in self.answers(ids, held.__contains__):
                held[name] = label
                if len(held) > 1:
                    yield held.pop(next(iter(held)))
        except (Exception, KeyboardInterrupt):
            yield from held.values()
            raise
        yield from held.values()
