"""`class_weight`: what an error on each class costs. It is checked and read only here."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from akalls._inputs.parameters import check_real
from akalls._labelling.cells import plain
from akalls._labelling.classes import Vocabulary
from akalls._labelling.ledger import Ledger
from akalls.base._classifier import ActiveClassifier

Weigh = Callable[[np.ndarray], np.ndarray]  # from the share of each class code to its weight

BALANCED = "balanced"
_LEAST = 1e-12  # stands for a weight or a share of zero, so that ratios and logarithms stay finite


class ClassWeights:
    """A checked `class_weight`. Its keys name classes as answers do, whatever their case and spaces."""

    def __init__(self, class_weight: Any = None) -> None:
        self.balanced = isinstance(class_weight, str) and class_weight == BALANCED
        self._given = {} if self.balanced or class_weight is None else _checked(class_weight)

    def __bool__(self) -> bool:
        """Whether any class may count for more than another."""
        return self.balanced or any(weight != 1 for weight in self._given.values())

    def by_code(self, classes: Sequence[Any], shares: np.ndarray) -> np.ndarray:
        """A positive weight for each class code. The best guess is the largest weight × probability.

        `classes` is `Answers.classes`. `shares` is the learner's estimate of each code's share of the
        pool, not of the labels, among which rare classes are common. The average row weighs 1.
        """
        shares = np.maximum(shares, _LEAST)
        if self.balanced:
            return 1 / (len(shares) * shares)
        named = self._match(classes)[0]
        weights = np.array([named.get(label, 1.0) for label in classes[: len(shares)]])
        weights = np.maximum(weights / (weights.max() or 1), _LEAST)
        return weights / (weights @ shares)

    def of(self, classes: Sequence[Any]) -> Weigh | None:
        """`by_code` for these classes, or None if all count alike."""
        return partial(self.by_code, classes) if self else None

    def unmatched(self, classes: Sequence[Any]) -> list[Any]:
        """The keys that name none of these classes."""
        return self._match(classes)[1]

    def check(self, classes: Sequence[Any]) -> None:
        """Refuse weights that do not fit these classes, which are all that there are."""
        named, unmatched = self._match(classes)
        # As in scikit-learn, spare keys do no harm if every class has a weight: a fold may lack a class.
        if unmatched and len(named) < len(classes):
            raise ValueError(
                f"class_weight has a weight for {unmatched[0]!r}, which is not among the classes "
                f"{list(classes)!r:.200}."
            )
        if len(named) == len(classes) > 1 and not any(named.values()):
            raise ValueError("class_weight gives every class a weight of 0.")

    def warn_if_unused(self, vocabulary: Vocabulary) -> None:
        """Where nobody listed the classes, a key that names none shows only once labels are paid for."""
        if len(vocabulary.seen) > 1 and not vocabulary.declared:
            try:
                self.check(vocabulary.seen)
            except ValueError as error:
                warnings.warn(
                    f"{error} If that class is still to come, list all classes in classes=.", stacklevel=2
                )

    def _match(self, classes: Sequence[Any]) -> tuple[dict[Any, float], list[Any]]:
        """The weight of each class that a key names, and the other keys."""
        if not self._given or not len(classes):
            return {}, list(self._given)
        vocabulary, named, unmatched = Vocabulary(classes), {}, []
        for key, weight in self._given.items():
            try:
                label = vocabulary.resolve(key)
            except ValueError:
                unmatched.append(key)
                continue
            if key == label or label not in named:  # the exact spelling comes first
                named[label] = weight
        return named, unmatched


def _checked(class_weight: Any) -> dict[Any, float]:
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f'class_weight must be None, "balanced" or a dict {{label: weight}}, not {class_weight!r:.200}.'
        )
    for key in class_weight:
        try:
            Vocabulary([key])
        except ValueError as error:
            raise ValueError(f"class_weight has the key {key!r}, which cannot be a label.") from error
    return {
        plain(key): check_real(f"class_weight[{key!r}]", weight, ends="[)")
        for key, weight in class_weight.items()
    }


@dataclass(eq=False, repr=False, kw_only=True)
class WeightedClassifier(ActiveClassifier):
    """A learner that takes `class_weight`, and refuses a bad one before any label is bought."""

    class_weight: Mapping[Any, float] | str | None = None

    def check_parameters(self) -> None:
        super().check_parameters()
        weights = ClassWeights(self.class_weight)
        if weights and self.classes is not None:
            weights.check(Vocabulary(self.classes).declared or [])

    def check_declared_classes(self, classes: Iterable[Any]) -> None:
        ClassWeights(self.class_weight).check(list(classes))

    def close_ledger(self, ledger: Ledger, reason: str) -> None:
        super().close_ledger(ledger, reason)
        ClassWeights(self.class_weight).warn_if_unused(ledger.vocabulary)
