"""The learners' contract, as checks that anyone can run on a learner of their own."""

import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import wrap_non_picklable_objects
from sklearn.datasets import make_blobs

from akalls._labelling.oracle import StopLabelling
from akalls.base._proposing import ProposingClassifier
from akalls.base._wrappers import inner_learner, with_learner_parameters

_ROWS, _BUDGET, _CUT = 300, 40, 27  # the cut falls inside a batch
_CLASSES = np.array(["spam", "ham"])
_LEAST_ACCURACY = 0.85  # on two classes that hardly overlap


class _AnswerKey:
    """Remembers its questions, and can fail after some answers."""

    def __init__(self, labels: Any, error: type[BaseException] | None = None) -> None:
        self.labels, self.error = labels, error
        self.asked: list[Any] = []

    def __reduce__(self) -> str:
        raise TypeError("The oracle was kept.")

    def __call__(self, ids: np.ndarray) -> Iterator[Any]:
        for name in ids.tolist():
            if self.error and len(self.asked) == _CUT:
                raise self.error
            self.asked.append(name)
            yield self.labels[name]


def check_learner(learner: Any) -> None:
    """Raise an AssertionError that lists each promise that a learner breaks.

    It fits clones, with a budget of 40, on 300 rows of two numbers and two classes. For the rest of
    scikit-learn's contract, use its `check_estimator`.

    Parameters
    ----------
    learner : active classifier
        It may be inside `Distilled`.

    Examples
    --------
    >>> from akalls import RobustMargin
    >>> check_learner(RobustMargin())
    """
    X, codes = make_blobs(_ROWS, centers=[[-2.5, -1], [2.5, 1]], random_state=0)
    broken = []
    for check in _CHECKS:
        try:
            kept, cause = check(_fresh(learner), X, _CLASSES[codes]), ""
        except Exception as error:
            kept, cause = False, f" ({error!r:.300})"
        if not kept:
            broken.append(f"- {check.__doc__}{cause}")
    if broken:
        raise AssertionError("\n".join([f"{type(learner).__name__} breaks these promises:", *broken]))


def _fresh(learner: Any, budget: int = _BUDGET, **parameters: Any) -> Any:
    return with_learner_parameters(learner, budget=budget, random_state=0, **parameters)


def _budget(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """It keeps to the budget, asks about a row once, and reports its questions."""
    learner.fit(X, oracle=(key := _AnswerKey(y)))
    return learner.queried_.tolist() == key.asked and len(set(key.asked)) == learner.n_labels_ <= _BUDGET


def _learning(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """It learns an easy problem, and predicts the user's own labels."""
    return learner.fit(X, y).score(X, y) >= _LEAST_ACCURACY and learner.classes_.tolist() == sorted(_CLASSES)


def _no_peeking(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """Its questions and its model depend only on the seed and on the labels that it bought."""
    asked, predicted = learner.fit(X, y).queried_, learner.predict(X)
    other = _fresh(learner).fit(X, np.where(np.isin(np.arange(_ROWS), asked), y, y[::-1]))
    return np.array_equal(other.queried_, asked) and np.array_equal(other.predict(X), predicted)


def _known_labels(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """It names rows by their ids, and does not ask about known ones."""
    key = _AnswerKey({f"row {row}": label for row, label in enumerate(y.tolist())})
    known = dict(list(key.labels.items())[:100])
    learner.fit(X, oracle=key, ids=list(key.labels), known=known)
    return list(learner.answers_) == [*known, *key.asked]


def _dont_know(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """It takes None as "don't know", which is no class."""
    learner.fit(X, oracle=_AnswerKey([label if row % 4 else None for row, label in enumerate(y)]))
    return set(learner.predict(X)) == set(_CLASSES)


def _quitting(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """It ends with a model when the oracle quits."""
    learner.fit(X, oracle=_AnswerKey(y, StopLabelling))
    return (learner.stop_reason_, learner.n_labels_, len(learner.predict(X))) == ("oracle_quit", _CUT, _ROWS)


def _failing(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """It loses no answer when the oracle fails."""
    try:
        learner.fit(X, oracle=(key := _AnswerKey(y, ConnectionError)))
    except ConnectionError as error:
        return vars(error)["answers"] == learner.answers_ == {row: y[row] for row in key.asked}
    return False


def _pickling(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """It can be pickled, and so does not keep the oracle."""
    learner.fit(X, oracle=_AnswerKey(y))
    # The wrapper also pickles a class that was defined in a notebook or a function.
    copied = pickle.loads(pickle.dumps(wrap_non_picklable_objects(learner, keep_wrapper=False)))
    return np.array_equal(copied.predict(X), learner.predict(X))


def _purity(learner: Any, X: np.ndarray, y: np.ndarray) -> bool:
    """A proposal depends only on the pool, the seed and the answers, so that a campaign can resume."""
    if not isinstance(inner_learner(learner), ProposingClassifier):
        return True
    asked, half = _fresh(learner, batch_size=5).fit(X, y).queried_.tolist(), _BUDGET // 2
    resumed = _fresh(learner, half, batch_size=5).fit(X, y, known={row: y[row] for row in asked[:half]})
    return resumed.queried_.tolist() == asked[half:]


_CHECKS: list[Callable[[Any, np.ndarray, np.ndarray], bool]] = [
    _budget,
    _learning,
    _no_peeking,
    _known_labels,
    _dont_know,
    _quitting,
    _failing,
    _pickling,
    _purity,
]
