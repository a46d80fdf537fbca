"""What an audit checks: a model's predictions and doubts, fixed before the first draw."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from akalls._labelling.cells import cells
from akalls._labelling.classes import Vocabulary
from akalls.base._classifier import BUDGET_SPENT
from akalls.base._session import Session
from akalls.certify._draws import fresh_stream
from akalls.certify._job import NO_CLASS, Job

_USUAL_ERROR = 0.2  # what to expect of a model that has no probabilities
_DOUBT_STEPS = 1024  # fine enough to tell two models apart, and too coarse to see one's rounding errors


@dataclass(frozen=True)
class Subject:
    """Classes are the ledger's codes, and each array has an entry for each row."""

    predicted: np.ndarray
    positive: int | None  # None if any confusion of two classes is an error
    doubts: np.ndarray  # the chance of an error, in the model's opinion
    clocks: np.ndarray  # standard exponential, and independent of all else

    @property
    def is_positive(self) -> np.ndarray:
        return (
            np.full(len(self.predicted), True) if self.positive is None else self.predicted == self.positive
        )

    def is_wrong(self, row: int, answer: int) -> bool:
        if self.positive is None:
            return bool(self.predicted[row] != answer)
        return bool(self.predicted[row] == self.positive) != (answer == self.positive)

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
            codes = np.array([vocabulary.encode(label) for label in own])
        except ValueError as error:
            raise ValueError(f"The model predicts a label that cannot be audited. {error}") from None
        code = None if positive is None else _positive_code(positive, vocabulary, [*listed, *own])
        chances = _class_chances(model, X, (n_rows, len(listed)))
        if chances is not None:
            by_code = np.zeros((n_rows, len(vocabulary.seen)))
            for at, label in enumerate(vocabulary.seen):
                by_code[:, at] = chances[:, listed.index(label)] if label in listed else 0
            chances = by_code
        doubts = _doubts(codes[predicted], chances, code)
        # Another model, which an earlier audit's draws may have trained or chosen, must get new ones.
        names = np.frombuffer(repr(own).encode(), np.uint8)
        rng = fresh_stream(seed, predicted, names, np.round(_DOUBT_STEPS * doubts))
        return cls(codes[predicted], code, doubts, rng.exponential(size=n_rows)), vocabulary

    @classmethod
    def of_campaign(cls, session: Session, job: Job, positive: Any) -> Self:
        """That of the audit under way. Once one is over and other answers have come, the present model."""
        ledger, answers = job.ledger, job.ledger.answers()
        if not answers.n_classes:
            raise ValueError("The campaign has no label yet, so it has no model to audit.")
        seen, code = ledger.vocabulary.seen, None
        if positive is not None:
            if (label := ledger.vocabulary.resolve(positive)) not in seen:
                raise ValueError(f"positive={positive!r} is not among the campaign's labels, {seen!r:.200}.")
            code = seen.index(label)
        others = len(answers.rows) - len(job.asked())
        if job.resumes_on_same_rows and (not job.fact("finished", True) or job.fact("others", 0) == others):
            predicted = job.class_column("predicted")
            if NO_CLASS not in predicted:
                return cls(predicted, code, job.column("doubts", 0.0), job.column("clocks", 0.0))
        job.start_anew()
        predicted, chances = _campaigns_predictions(session)
        rng = fresh_stream(session.seed, *answers)
        return cls(predicted, code, _doubts(predicted, chances, code), rng.exponential(size=job.n_rows))

    def save(self, job: Job, *, finished: bool) -> None:
        others = len(job.ledger.answers().rows) - len(job.asked())
        columns = {"predicted": self.predicted, "doubts": self.doubts, "clocks": self.clocks}
        job.save({"finished": finished, "others": others}, columns)


def _campaigns_predictions(session: Session) -> tuple[np.ndarray, np.ndarray]:
    """The codes that its model predicts, and its probabilities. With guesses, each row's own counts too."""
    learner, seen = session.fitted_learner(BUDGET_SPENT), session.ledger.vocabulary.seen
    if all(label is None for label in learner.answers_.values()):
        raise ValueError("All the campaign's labels are held out, so it has no model to audit yet.")
    chances = session.probabilities(learner, np.arange(session.ledger.ids.n_rows))
    if learner.guidance_ is not None:
        return (chances * learner.class_weights().by_code(seen, chances.mean(axis=0))).argmax(axis=1), chances
    labels, which = np.unique(session.wrapped(learner).predict(session.X), return_inverse=True)
    return np.array([seen.index(label) for label in cells(labels)])[which], chances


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
