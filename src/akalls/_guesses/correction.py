"""What the answers say about the guesses: which classes there are, and where the guesses err.

The true label is a multiple of the cheap one plus a Gaussian process, as in the autoregressive model of
Kennedy and O'Hagan (2000). Rows share a correction if they are alike, have the same guess, or both.
GPML is Rasmussen and Williams, Gaussian Processes for Machine Learning (2006).
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from akalls._guesses.features import gaussian, kernel
from akalls._guesses.reading import Guesses, classes_named
from akalls._guesses.settings import Correcting, Stacking
from akalls._guesses.student import Rows, Student, inverse
from akalls._labelling.answers import Answers
from akalls._labelling.classes import whole_number


class Classes(NamedTuple):
    """The answered classes, by code, and then those that so far are only guessed."""

    labels: list[Any]
    named: np.ndarray  # for each guess, an indicator of the class that it names, if any

    @classmethod
    def of(cls, guesses: Guesses, answers: Answers) -> "Classes":
        answered = list(answers.classes[: answers.n_classes])
        named = classes_named(guesses.values, guesses.declared or answered)
        if not guesses.declared:
            named = _with_unanswered(named, guesses, answers)
        labels = list(dict.fromkeys([*answered, *(label for label in named if label is not None)]))
        indicators = [[label is not None and label == other for other in labels] for label in [*named, None]]
        return cls(labels, np.array(indicators, dtype=np.float32))


def _with_unanswered(named: list[Any], guesses: Guesses, answers: Answers) -> list[Any]:
    """A common guess is taken for a class until the answers speak against it, as they will for "unsure"."""
    heard = np.bincount(guesses.codes[answers.rows], minlength=len(named) + 1)[:-1]
    known = np.array([label is not None for label in named])
    if heard.any() and not known.any():  # the guesses have words of their own for the classes
        return named
    plausible = (heard < Correcting.refuting_answers) & (guesses.counts()[:-1] >= Correcting.least_rows)
    like = answers.classes[0]
    return [
        _of_kind(value, like) if label is None and is_plausible else label
        for value, label, is_plausible in zip(guesses.values, named, plausible, strict=True)
    ]


def _of_kind(value: Any, like: Any) -> Any:
    """A guess as the kind of label that the answers are, or None."""
    if isinstance(like, str):
        return value if isinstance(value, str) else None if whole_number(like) is None else str(value)
    number = whole_number(value)
    return type(like)(number) if number is not None and type(like)(number) == number else None


class _Process(NamedTuple):
    variances: np.ndarray
    slopes: np.ndarray
    dual: np.ndarray
    inverted: np.ndarray

    def __call__(self, kernels: np.ndarray, bases: np.ndarray) -> np.ndarray:
        return np.tensordot(self.variances[:-1], kernels, 1) @ self.dual + np.tensordot(self.slopes, bases, 1)


class Correction:
    """Two regressions on answers that all name a class: of the label, and of whether the guess was right."""

    def __init__(self, student: Student, classes: Classes, answers: Answers) -> None:
        self._named, self._spread = classes.named, student.spread
        kept = np.unique(np.linspace(0, len(answers.rows) - 1, Correcting.most_answers).round().astype(int))
        rows, codes = answers.subset(kept)
        self._answered = student.place(rows)
        kernels = self._kernels(self._answered, self._answered)
        labels = np.eye(len(classes.labels), dtype=np.float32)[codes]
        self._label = _fitted(
            kernels,
            Correcting.label_variances,
            self._bases(self._answered),
            Correcting.slopes,
            _centred(labels),
        )
        guessed = self._named[self._answered.guesses]
        right, has_guess = (guessed * labels).sum(axis=1, keepdims=True), guessed.any(axis=1, keepdims=True)
        surprise = has_guess * (right - right.sum() / max(1, has_guess.sum())).astype(np.float32)
        self._trust = _fitted(
            kernels, Correcting.trust_variances, np.empty((0, *surprise.shape)), (), surprise
        )

    def opinions(self, rows: Rows) -> Iterator[np.ndarray]:
        """Scores for each row and class, in the order of `Stacking.pool_weights` after the learner's."""
        kernels, bases = self._kernels(rows, self._answered), self._bases(rows)
        guessed = self._named[rows.guesses]
        yield in_logits(self._label(kernels, bases))
        yield Stacking.guess_logits * guessed
        yield Stacking.trust_logits * guessed * self._trust(kernels, np.empty((0, len(guessed), 1)))
        yield Stacking.guess_logits * guessed * rows.confidence[:, None]
        yield from map(in_logits, bases[:2])

    def covariance_and_noise(self, rows: Rows) -> tuple[np.ndarray, float]:
        """The covariance of these rows' corrected scores, and the variance with which a label shows one."""
        variances = self._label.variances
        own, cross = (
            np.tensordot(variances[:-1], self._kernels(rows, others), 1) for others in (rows, self._answered)
        )
        return own - cross @ self._label.inverted @ cross.T, float(variances[-1])

    def _kernels(self, rows: Rows, others: Rows) -> np.ndarray:
        alike = kernel(rows.points, others.points)
        scored_alike = gaussian(
            *(each.scores[:, 1] / np.float32(self._spread * 2**0.5) for each in (rows, others))
        )
        same_guess = rows.guesses[:, None] == others.guesses
        as_sure = same_guess * np.outer(rows.confidence, others.confidence)
        return np.stack([alike, scored_alike, scored_alike * alike, same_guess, same_guess * alike, as_sure])

    def _bases(self, rows: Rows) -> np.ndarray:
        guessed = self._named[rows.guesses]
        students = (rows.scores[:, which] @ self._named for which in range(2))
        return _centred(np.stack([*students, guessed, guessed * rows.confidence[:, None]]))


def in_logits(scores: np.ndarray) -> np.ndarray:
    """Regressed indicators, stretched so that a score of 1 makes a class likely however many there are."""
    return scores * np.float32(2 + np.log(scores.shape[-1]))


def _centred(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(axis=-1, keepdims=True)


def _fitted(
    kernels: np.ndarray,
    variances: Sequence[float],
    bases: np.ndarray,
    slopes: Sequence[float],
    targets: np.ndarray,
) -> _Process:
    """At the variances of most evidence, by MacKay's (1992) fixed point with one pseudo-count of prior."""
    prior = tuned = np.array(variances, dtype=np.float32)
    some = slice(None, None, -(-len(targets) // Correcting.tuning_answers))
    fewer, n_scores = np.ascontiguousarray(kernels[:, some, some]), max(1, targets.shape[1] - 1)
    for _ in range(Correcting.tuning_steps):
        process = _solved(fewer, tuned, bases[:, some], slopes, targets[some])
        fit, freedom = (
            np.append(fewer.reshape(len(fewer), -1) @ matrix.ravel(), matrix.trace()) * tuned * n_scores**0.5
            for matrix in (process.dual @ process.dual.T, process.inverted.T)
        )
        tuned = (tuned * np.maximum(fit, 0) + prior) / (np.maximum(freedom, 0) + 1)
        tuned[-1] = max(tuned[-1], Correcting.least_noise * tuned.sum())
    return _solved(kernels, tuned, bases, slopes, targets)


def _solved(
    kernels: np.ndarray, variances: np.ndarray, bases: np.ndarray, prior: Sequence[float], targets: np.ndarray
) -> _Process:
    """With explicit basis functions (GPML, section 2.7). Many classes' scores are far from independent."""
    inverted = inverse(np.tensordot(variances[:-1], kernels, 1), variances[-1])
    flat = bases.reshape(len(bases), targets.size)
    weighted = (inverted @ bases).reshape(flat.shape) * max(1, targets.shape[1] - 1) ** 0.5
    slopes = np.linalg.solve(
        weighted @ flat.T + Correcting.slope_precision * np.eye(len(bases)),
        weighted @ targets.ravel() + Correcting.slope_precision * np.array(prior),
    )
    dual = inverted @ (targets - np.tensordot(slopes, bases, 1)).astype(np.float32)
    return _Process(variances, slopes.astype(np.float32), dual, inverted)
