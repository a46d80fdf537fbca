"""From the model that chose the questions to the planes and probabilities that the user gets."""

from typing import NamedTuple

import numpy as np

from akalls._numerics.rows import Matrix
from akalls.base._weights import Weigh
from akalls.margin._band import Hyperplanes, thinned
from akalls.margin._link import fit_link
from akalls.margin._robust.curvature import Opinion, second_opinion
from akalls.margin._robust.features import Features
from akalls.margin._robust.flatness import allowing_for_flatness
from akalls.margin._robust.noise_models import NoiseModel, OneClass, discredited, logits
from akalls.margin._robust.probit import Probit, with_ones
from akalls.margin._robust.softmax import Softmax

LEAST_OF_A_CLASS = 5  # labels; no fit leaves out a class's labels if it would then have fewer

# Questions are the hardest rows, so left-out scores make a model seem less sure than it may be.
_OWN_LABEL = 0.22  # the part of its own label's pull that a score keeps
_OWN_LABEL_IN_SPARSE = 0.04  # rare words let a model fit any label, so that pull is far larger
# The more classes share the labels, the more a fold's loss of labels costs, so the more a score keeps.
_OWN_LABEL_PER_LOG_CLASSES, _USUAL_CLASSES, _MOST_CLASSES = 0.06, 6, 30
_HALVES = np.array([-0.5, 0.5])  # from one logit to a score for each of two classes
_UNIFORM_COUNT, _CHOSEN_COUNT = 4, 0.7  # uniform labels stand for the pool, and the others for the band
_FOLDS, _ENOUGH_LEFT_OUT = 4, 400
_MOST_SCORED = 1000  # rows from which shares are estimated
_OPINION_PER_EVIDENCE, _EVIDENCE_BY_CHANCE = 25, 3  # what the curved model's labels are worth, in real ones


class Labels(NamedTuple):
    """The labelled rows, as the models see them."""

    Z: Matrix
    codes: np.ndarray
    fitted: np.ndarray  # which of them the model was fitted on
    uniform: np.ndarray  # which were drawn blindly

    def all_fitted(self) -> "Labels":
        """With the held-out ones last, so that a fit can go on from that of the others."""
        order = np.argsort(~self.fitted, kind="stable")
        return Labels(self.Z[order], self.codes[order], np.ones_like(self.fitted), self.uniform[order])

    @property
    def counts(self) -> np.ndarray:
        """What each is worth for calibration."""
        return np.where(self.uniform, _UNIFORM_COUNT, _CHOSEN_COUNT)


def finish(
    model: NoiseModel, features: Features, labels: Labels, sample: Matrix, weigh: Weigh | None, *, pool: bool
) -> Hyperplanes:
    """`sample` holds rows that stand for the pool or the stream, as the models see them."""
    if isinstance(model, Probit):
        return _finish_probit(model, features, labels, sample, weigh, pool)
    if isinstance(model, OneClass):
        return with_link(model, features, logits(model, labels.Z), labels.codes, sample)
    if weigh is None and discredited(model, labels.Z[labels.uniform], labels.codes[labels.uniform]):
        model, labels = _better_on_uniform_labels(model, features, labels)
    scores, scored = _left_out_scores(model, features, labels)
    return with_link(model, features, scores[scored], labels.codes[scored], sample, labels.counts[scored])


def _better_on_uniform_labels(model: Softmax, features: Features, labels: Labels) -> tuple[Softmax, Labels]:
    """The model, or a fit without the band's labels if that is more accurate, and the labels it used.

    The uniform labels may hold little or nothing of a rare class, so such a class keeps all its labels.
    """
    Z, codes, _, uniform = labels
    scarce = np.bincount(codes[uniform], minlength=codes.max() + 1) < LEAST_OF_A_CLASS
    fewer = labels._replace(fitted=uniform | scarce[codes])
    other = Softmax.fit(None, features.priors, Z[fewer.fitted], codes[fewer.fitted], len(scarce), tune=True)
    scores, scored = _left_out_scores(other, features, fewer)
    own, others = ((s.argmax(axis=1) == codes)[uniform & scored].sum() for s in (model.logits(Z), scores))
    return (other, fewer) if others > own else (model, labels)


def _left_out_scores(model: Softmax, features: Features, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Each labelled row's logits, and for which rows they are all but free of the row's own label."""
    Z, codes, fitted, _ = labels
    scores, scored, rows = model.logits(Z), ~fitted, np.flatnonzero(fitted)
    own = _OWN_LABEL_IN_SPARSE if features.scaling.sparse else _OWN_LABEL
    if features.priors is not None:  # with few features, a label's own pull is small
        own += _OWN_LABEL_PER_LOG_CLASSES * np.log(min(scores.shape[1], _MOST_CLASSES) / _USUAL_CLASSES)
    for first in range(_FOLDS if len(rows) > _FOLDS else 0):
        if np.count_nonzero(scored & fitted) < _ENOUGH_LEFT_OUT:
            out, rest = rows[first::_FOLDS], np.delete(rows, np.s_[first::_FOLDS])
            other = Softmax.fit(None, features.priors, Z[rest], codes[rest], scores.shape[1], tune=True)
            scores[out] = own * scores[out] + (1 - own) * other.logits(Z[out])
            scored[out] = True
    return scores, scored


def with_link(
    model: NoiseModel,
    features: Features,
    scores: np.ndarray,
    codes: np.ndarray,
    sample: Matrix,
    counts: np.ndarray | None = None,
) -> Hyperplanes:
    """The model's planes, calibrated on these scores and labels."""
    sample_scores = logits(model, thinned(sample, _MOST_SCORED))
    scale, link = fit_link(scores, codes, np.ones(len(codes)) if counts is None else counts, sample_scores)
    return features.in_user_units(scale * model.weights, model.columns)._replace(link=link)


def judge_line(
    line: Probit, features: Features, labels: Labels, sample: np.ndarray, weighted: bool = False
) -> tuple[Opinion, np.ndarray]:
    """The curved model's opinion, and the line's score for each labelled row without its label."""
    assert features.priors is not None
    Z, codes, fitted, _ = labels
    scores, variance = line.moments(Z)
    scores[fitted], variance[fitted] = line.left_out(Z[fitted])
    return second_opinion(line, features.priors, Z, codes, (scores, variance), sample, weighted), scores


def _finish_probit(
    line: Probit, features: Features, labels: Labels, sample: np.ndarray, weigh: Weigh | None, pool: bool
) -> Hyperplanes:
    opinion, left_out = judge_line(line, features, labels, sample, weighted=weigh is not None)
    if weigh is not None and (logit := opinion.weighted_line(weigh)) is not None:
        own_scores = with_ones(labels.Z) @ logit
    else:
        threshold, mean = opinion.threshold(), line.mean
        # A stream's band never widens, so its labels cannot tell a flat curve from a steep one.
        if pool and not threshold and features.priors is not None:
            Z, codes = labels.Z[labels.fitted], labels.codes[labels.fitted]
            mean = allowing_for_flatness(line, features.priors, Z, codes, sample)
        logit = np.r_[mean[:-1], mean[-1] - threshold] * line.logit_scale
        own_scores = _OWN_LABEL * line.moments(labels.Z)[0] + (1 - _OWN_LABEL) * left_out
        own_scores = (own_scores - threshold) * line.logit_scale
    # The more the boundary bends, the less the band's labels say about the rest of the pool.
    n_judged, judged = len(opinion.rows), with_ones(opinion.rows) @ logit
    worth = _OPINION_PER_EVIDENCE * max(0, opinion.evidence - _EVIDENCE_BY_CHANCE) / n_judged
    scores = np.outer(np.r_[own_scores, judged, judged], _HALVES)
    codes = np.r_[labels.codes, np.repeat([0, 1], n_judged)]
    counts = np.r_[labels.counts, worth * (1 - opinion.chances), worth * opinion.chances]
    return with_link(
        Softmax(np.outer(logit, _HALVES), line.flip, None), features, scores, codes, sample, counts
    )
