"""What an audit checks: a model's predictions and doubts, fixed before the first draw."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from akalls._labelling.cells import cells
from akalls._labelling.classes import Vocabulary, find_class
from akalls.base._classifier import BUDGET_SPENT
from akalls.base._session import Session
from akalls.certify._draws import fresh_stream
from akalls.certify._job import Job

_USUAL_ERROR = 0.2  # what to expect of a model that has no probabilities
_DOUBT_STEPS = 1024  # fine enough to tell two models apart, and too coarse to see one's rounding errors


@dataclass(frozen=True)
class Subject:
    """Classes are spelt as the ledger spells them, and each array has an entry for each row."""

    classes: list[Any]
    predicted: np.ndarray  # positions in `classes`
    positive: Any  # None if any confusion of two classes is an error
    doubts: np.ndarray  # the chance of an error, in the model's opinion
    clocks: np.ndarray  # standard exponential, and independent of all else

    @property
    def is_positive(self) -> np.ndarray:
        counted = [self.positive is None or label == self.positive for label in self.classes]
        return np.array(counted)[self.predicted]

    def is_wrong(self, row: int, code: int, vocabulary: Vocabulary) -> bool:
        """Given an answer's code. Undeclared classes may be spelt differently by answers and by guesses."""
        predicted, answer = self.classes[self.predicted[row]], vocabulary.decode(code)
        if not vocabulary.declared and predicted not in vocabulary.seen:
            predicted = find_class(predicted, vocabulary.seen)
        if self.positive is None:
            return predicted != answer
        return (predicted == self.positive) != (answer == self.positive)

    @classmethod
    def of_model(
        cls, model: Any, X: Any, n_rows: int, classes: Iterable[Any] | None, positive: Any, seed: int
    ) -> tuple[Self, Vocabulary]:
        """With a vocabulary that knows the model's spelling, so that no right answer counts as an error."""
        labels, predicted = np.unique(np.ravel(model.predict(X)), return_inverse=True)
        if len(predicted) != n_rows:
            raise ValueError(f"The model gave {len(predicted)} predictions for the {n_rows} rows of X.")
        own, listed = cells(labels), cells(getattr(model, "classes_", ()))
        vocabulary = Vocabulary(expected=[*listed, *own]) if classes is None else Vocabulary(classes)
        try:
            codes = np.array([vocabulary.encode(label) for label in own])[predicted]
        except ValueError as error:
            raise ValueError(f"The model predicts a label that cannot be audited. {error}") from None
        code = None if positive is None else _positive_code(positive, vocabulary, [*listed, *own])
        seen, chances = list(vocabulary.seen), _class_chances(model, X, (n_rows, len(listed)))
        if chances is not None:
            columns = [chances[:, listed.index(c)] if c in listed else np.zeros(n_rows) for c in seen]
            chances = np.column_stack(columns)
        doubts = _doubts(codes, chances, code)
        # Another model, which an earlier audit's draws may have trained or chosen, must get new ones.
        names = np.frombuffer(repr(own).encode(), np.uint8)
        clocks = fresh_stream(seed, predicted, names, np.round(_DOUBT_STEPS * doubts)).exponential(
            size=n_rows
        )
        return cls(seen, codes, None if code is None else seen[code], doubts, clocks), vocabulary

    @classmethod
    def of_campaign(cls, session: Session, job: Job, positive: Any) -> Self:
        """That of the audit under way. Once one is over and other answers have come, the present model."""
        vocabulary, answers = job.ledger.vocabulary, job.ledger.answers()
        if not answers.n_classes:
            raise ValueError("The campaign has no label yet, so it has no model to audit.")
        label = None if positive is None else vocabulary.resolve(positive)
        if positive is not None and label not in vocabulary.seen:
            raise ValueError(
                f"positive={positive!r} is not among the campaign's labels, {vocabulary.seen!r:.200}."
            )
        others = len(answers.rows) - len(job.asked())
        if job.resumes_on_same_rows and (not job.fact("finished", True) or job.fact("others", 0) == others):
            classes, predicted = list(map(job.renamed, job.fact("classes", []))), job.column("predicted", 0)
            return cls(classes, predicted, label, job.column("doubts", 0.0), job.column("clocks", 0.0))
        job.start_anew()
        classes, predicted, chances = _campaigns_predictions(session)
        if label is not None and label not in classes:  # only held-out answers name it
            classes, chances = [*classes, label], np.c_[chances, np.zeros(job.n_rows)]
        doubts = _doubts(predicted, chances, None if label is None else classes.index(label))
        clocks = fresh_stream(session.seed, *answers).exponential(size=job.n_rows)
        return cls(classes, predicted, label, doubts, clocks)

    def save(self, job: Job, *, finished: bool) -> None:
        others = len(job.ledger.answers().rows) - len(job.asked())
        columns = {"predicted": self.predicted, "doubts": self.doubts, "clocks": self.clocks}
        job.save({"finished": finished, "others": others, "classes": self.classes}, columns)


def _campaigns_predictions(session: Session) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """The classes, each row's position among them as the campaign would export it, and the probabilities."""
    learner, rows = session.fitted_learner(BUDGET_SPENT), np.arange(session.ledger.ids.n_rows)
    if all(label is None for label in learner.answers_.values()):
        raise ValueError("All the campaign's labels are held out, so it has no model to audit yet.")
    classes, predicted, chances = session.predictions(learner, rows)
    return classes, predicted, session.probabilities(learner, rows) if chances is None else chances


def _positive_code(positive: Any, vocabulary: Vocabulary, own: list[Any]) -> int:
    """A model that knows one class may lack the positive one. Otherwise that is more likely a slip."""
    label = vocabulary.resolve(positive)
    if label is None or (label not in own and len(set(own)) > 1 and vocabulary.declared is None):
        raise ValueError(
            f"positive={positive!r} is not among the model's classes, {list(dict.fromkeys(own))!r:.200}. "
            "If it is a class that the model lacks, list it with the others in classes=."
        )
    return vocabulary.encode(label)


def _class_chances(model: Any, X: Any, shape: tuple[int, int]) -> np.ndarray | None:
    """The model's probabilities, or something like them, with a column for each of its `classes_`."""
    if hasattr(model, "predict_proba"):
        chances = np.asarray(model.predict_proba(X), dtype=float)
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(X), dtype=float)
        chances = softmax(np.c_[-scores, scores] if scores.ndim == 1 else 2 * scores, axis=1)
    else:
        return None
    return chances if chances.shape == shape and np.isfinite(chances).all() else None


def _doubts(predicted: np.ndarray, chances: np.ndarray | None, positive: int | None) -> np.ndarray:
    if positive is None:
        if chances is None:
            return np.full(len(predicted), _USUAL_ERROR)
        return 1 - chances[np.arange(len(predicted)), predicted]
    is_positive = predicted == positive
    if chances is None:
        return _USUAL_ERROR * np.where(is_positive, 1, is_positive.mean())
    return np.where(is_positive, 1 - chances[:, positive], chances[:, positive])
