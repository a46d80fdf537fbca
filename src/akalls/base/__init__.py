"""Base classes and checks for writing a learner of your own."""

from akalls._labelling.answers import Answers
from akalls._labelling.ledger import Ledger
from akalls._tables.kinds import Column
from akalls.base._checks import check_learner
from akalls.base._classifier import ActiveClassifier
from akalls.base._proposing import Proposer, ProposingClassifier
from akalls.base._session import Session, SessionSource

__all__ = [
    "ActiveClassifier",
    "Answers",
    "Column",
    "Ledger",
    "Proposer",
    "ProposingClassifier",
    "Session",
    "SessionSource",
    "check_learner",
]
