"""What the model makes of the answers: its labels, its accuracy, and the answers that it doubts."""

import math
from typing import Any, NamedTuple

import numpy as np

from akalls._inputs.parameters import check_count, check_real
from akalls._labelling.answers import Answers
from akalls._numerics.rows import NO_ROWS
from akalls._numerics.seeds import random_stream
from akalls._search.scanning import sample_rows
from akalls.base._classifier import BUDGET_SPENT, POOL_EXHAUSTED
from akalls.base._proposing import ProposingClassifier
from akalls.campaign._asking import Asking
from akalls.campaign._columns import Columns, from_rows
from akalls.campaign._holdout import CampaignSession, Limits
from akalls.campaign._report import Report, make_report

IN_PROGRESS = "in_progress"

_FIRST_POINT = 10  # labels at the start of the learning curve, which doubles them from point to point
_COMPARED_ROWS = 2000  # give the share of predictions that changed to within about a point
_FOLDS = 5
_SLIP_ODDS = 0.1  # that one more annotator made the same slip


class _Fit(NamedTuple):
    session: CampaignSession
    learner: ProposingClassifier
    answers: Answers


class Modelling(Asking):
    """The part of a `Campaign` that fits the learner. Answers can be told meanwhile, from other threads."""

    _fits: dict[int, _Fit]  # by number of answers: the points of the learning curve

    def model(self) -> Any:
        """The fitted learner, or Pipeline, for the answers so far. It does not change with later ones.

        Held-out answers are no part of it.
        """
        with self._journal.reading() as state:
            session, n_answered = self._snapshot(state), sum(r.answered for _, r in state.in_pool())
            spent = state.unspent <= 0 and not any(r.pending and r.due for _, r in state.open_in_pool())
        ledger = session.training().ledger
        if not ledger.answers().n_classes:
            raise ValueError(
                "The campaign has no label yet to train on, so it has no model. Answer some questions first."
            )
        reason = BUDGET_SPENT if spent else POOL_EXHAUSTED if n_answered == ledger.ids.n_rows else IN_PROGRESS
        with self._learning:
            learner = session.fitted_learner(reason)
            return session.wrapped(
                learner.set_params(budget=ledger.budget, classes=ledger.vocabulary.declared)
            )

    def export(self) -> Columns:
        """Every row of the pool, in order: `id`, `label`, `confidence` and `source`.

        The source is "person" if a label stands, and its confidence is then its share of the row's votes.
        Otherwise it is "model", with the model's probability, or "none" if there is no model yet. In a
        "tie" the model picks among the tied labels. A row that waits to be split keeps its old label.
        """
        with self._journal.reading() as state:
            session, n_rows = self._snapshot(state).training(), state.roster.n_rows
            given = {row: (r.before_split, 1.0) for row, r in state.in_pool() if r.before_split is not None}
            ties = {}
            for row, record in state.in_pool():
                if record.tied or record.label is not None:
                    tally = record.tally()
                    share = 1.0 if record.ruling else max(tally.values()) / tally.total()
                    given[row] = record.leaders[0], share
                if record.tied:
                    ties[row] = record.leaders
        labels, confidence, source = np.full(n_rows, None), np.full(n_rows, math.nan), ["none"] * n_rows
        rows = np.setdiff1d(np.arange(n_rows), list(given.keys() - ties.keys()))
        if len(rows) and session.ledger.vocabulary.seen:
            with self._learning:
                fit = self._fit(session)
                classes, codes, chances = predicted = fit.session.predictions(fit.learner, rows)
                chances = session.probabilities(fit.learner, rows) if chances is None else chances
            labels[rows], source = predicted.labels, ["model"] * n_rows
            confidence[rows] = chances[np.arange(len(rows)), codes]
            for row, tied in ties.items():
                chance = dict(zip(classes, chances[np.searchsorted(rows, row)], strict=True))
                given[row] = max(tied, key=lambda label: chance.get(label, 0)), given[row][1]
        for row, (label, share) in given.items():
            labels[row], confidence[row], source[row] = label, share, "tie" if row in ties else "person"
        ids = self._journal.roster.of(np.arange(n_rows)).tolist()
        return Columns(id=ids, label=labels.tolist(), confidence=confidence.tolist(), source=source)

    def report(self, delta: float = 0.05) -> Report:
        """The accuracy on the held-out answers: now, by class and along the way, and whether it still rises.

        Parameters
        ----------
        delta : float, default=0.05
            The chance that each interval may have of being wrong.
        """
        delta = check_real("delta", delta, 0, 1)
        with self._journal.reading() as state:
            session, classes = self._snapshot(state).training(), state.classes
            sample, n_skipped = self._holdout.sample(state)
        labelled = np.flatnonzero(session.ledger.answers().codes >= 0)
        n, truth = len(labelled), np.array(list(sample.values()), dtype=object)
        if not n or not sample:
            return make_report(n, truth, {}, None, NO_ROWS, classes, n_skipped, delta)
        sizes = [size for k in range(n.bit_length()) if (size := _FIRST_POINT << k) < n]
        earlier = max((size for size in sizes if 3 * size <= 2 * n), default=None)
        compared = sample_rows(
            session.ledger.ids.n_rows, _COMPARED_ROWS, random_stream(session.seed, "report")
        )
        rows, predictions = np.r_[list(sample), compared], {}
        with self._learning:
            fits = {size: self._fit(session.training(labelled[size])) for size in sizes}
            fits[n] = self._fit(session)
            self._fits = {len(fit.answers.rows): fit for fit in fits.values()}
            for size, fit in fits.items():
                needed = rows if size in (earlier, n) else rows[: len(sample)]
                predictions[size] = fit.session.predictions(fit.learner, needed).labels
        changed = (predictions[n] != predictions[earlier or n])[len(sample) :]
        tested = {size: predicted[: len(sample)] for size, predicted in predictions.items()}
        return make_report(n, truth, tested, earlier, changed, classes, n_skipped, delta)

    def suspects(self, n: int | None = None) -> Columns:
        """The labels most likely to be slips, the likeliest first: `id`, `label`, `suggestion` and `doubt`.

        The doubt, from 0 to 1, is that of a model fitted without the label, and less if annotators
        agree. The suggestion is its likeliest other class. Settled rows are left out. So are held-out ones,
        since mending only those that the model gets wrong would flatter it.

        Parameters
        ----------
        n : int, optional
            The most to list. By default, all.
        """
        n = None if n is None else check_count("n", n, low=0)
        with self._journal.reading() as state:
            session = self._snapshot(state).training()
            leads = {
                row: max(1, 2 * r.tally()[r.label] - r.tally().total())
                for row, r in state.in_pool()
                if r.label is not None and not r.ruling
            }
        answers, lines = session.ledger.answers().labelled(), []
        if answers.n_classes > 1:
            with self._learning:
                chances = _cross_validated(session, answers)
            for row, code, chance in zip(answers.rows.tolist(), answers.codes, chances, strict=True):
                if row in leads:
                    own, chance[code] = chance[code], -1
                    against = max(0, 1 - own) * _SLIP_ODDS ** (leads[row] - 1)
                    labels = answers.classes[code], answers.classes[chance.argmax()]
                    lines.append((session.ledger.ids.name(row), *labels, float(against / (against + own))))
        return from_rows("id label suggestion doubt", sorted(lines, key=lambda line: -line[-1])[:n])

    def _fit(self, session: CampaignSession) -> _Fit:
        """The learner on a session's answers, or the point of the last learning curve that had the same."""
        answers = session.ledger.answers()
        kept = self._fits.get(len(answers.rows))
        if kept and kept.answers.classes == answers.classes and kept.answers.begins_with(answers):
            return kept
        return _Fit(session, session.fitted_learner(IN_PROGRESS), answers)


def _cross_validated(session: CampaignSession, answers: Answers) -> np.ndarray:
    """Each answer's class probabilities by a model that was fitted without it."""
    chances = np.empty((len(answers.rows), answers.n_classes))
    # Each class is dealt out in turn, so that every fold leaves the model most of it.
    order = np.argsort(answers.codes, kind="stable")
    for fold in (order[first::_FOLDS] for first in range(min(_FOLDS, len(order)))):
        blind = session.within(Limits(answers.rows[fold]))
        chances[fold] = blind.probabilities(blind.fitted_learner(IN_PROGRESS), answers.rows[fold])
    return chances
