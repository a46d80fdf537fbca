from itertools import pairwise

import margin_transcription as literal
import numpy as np
import pytest
from helpers import Recorder, blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betainc
from scipy.stats import binom

from akalls import AdaptiveMargin, MarginBased
from akalls.margin import minimise_in_cone
from akalls.margin._published.schedules import known_noise_schedule
from akalls.problems import HalfSpace


def tied_case(seed, d):
    rng = np.random.default_rng(seed)
    X = rng.integers(-9, 10, size=(3000, d)) + 0.5
    return X, ((X @ np.arange(1, d + 1) > 0) ^ (rng.random(3000) < 0.1)).astype(int)


def assert_same_as_transcription(model, schedule, seed, d):
    X, y = tied_case(seed, d)
    oracle = Recorder(y)
    model.fit(X, oracle=oracle)
    asked, directions = literal.margin_based(X, y, schedule, seed)
    assert oracle.asked == asked
    assert np.array([epoch.direction for epoch in model.epochs_]) == pytest.approx(np.array(directions))
    assert model.coef_[0] == pytest.approx(directions[-1])


@pytest.mark.parametrize("seed", range(12))
def test_adaptive_margin_equals_the_transcription(seed):
    d, T, r = (2, 3, 6)[seed % 3], 90 + 13 * seed, (0.5, 0.25)[seed % 2]
    model = AdaptiveMargin.published(T, shrink=r, random_state=seed)
    assert_same_as_transcription(model, literal.adaptive_schedule(T, r, d), seed, d)


@pytest.mark.parametrize("seed", range(6))
def test_margin_based_equals_the_transcription(seed):
    schedule = [(20, np.pi, np.inf), (30, 1.0, 0.3), (50, 0.2, 0.05)]
    model = MarginBased.published(100, schedule=schedule, random_state=seed)
    assert_same_as_transcription(model, schedule, seed, 2 + seed % 3)


@pytest.mark.parametrize("kappa", [1, 1.5, 2, 3])
def test_our_schedule_halves_the_excess_risk_each_epoch_down_to_epsilon(kappa):
    model = MarginBased(3000, kappa=kappa, epsilon=1 / 50, delta=0.1, random_state=0)
    epochs = model.fit(*HalfSpace(kappa, 3).sample(9000, 0)).epochs_
    labels = np.diff([0] + [epoch.n_labels for epoch in epochs])
    assert (len(epochs), labels.sum()) == (6, 3000)
    confidence = (3 + np.log(6 * 7 / 0.1)) / (3 + np.log(5 * 6 / 0.1))
    assert labels[-1] / labels[-2] == pytest.approx(2 ** (2 - 2 / kappa) * confidence, rel=0.01)
    assert (epochs[2].radius / epochs[1].radius) ** kappa == pytest.approx(0.5)


def test_outside_our_band_the_cone_differs_on_less_than_the_epoch_may_lose():
    rows = np.random.default_rng(0).normal(size=(200_000, 2)) / np.sqrt(10 + 2)
    for e, stage in enumerate(known_noise_schedule(1000, 2, 2**-8, 0.05, d=10)[2:], start=3):
        differ = rows[:, 0] * (rows @ [np.cos(stage.radius), np.sin(stage.radius)]) < 0
        assert 2**-e / 100 < np.mean(differ & (np.abs(rows[:, 0]) > stage.band)) <= 2**-e / 4


def test_published_margin_based_is_active_in_ten_dimensions():
    model = MarginBased.published(1000, line_searches=5, random_state=0).fit(
        *HalfSpace(2, 10).sample(9000, 0)
    )
    assert (model.n_labels_, model.epochs_[-1].share < 0.4) == (1000, True)


@pytest.mark.parametrize(
    "parameters", [{"epsilon": 0}, {"delta": 1}, {"schedule": [(200, 1)]}, {"schedule": [(200, 1, 1, -1)]}]
)
def test_bad_inputs_to_the_schedule_are_refused(parameters):
    with pytest.raises(ValueError, match=r"epsilon|delta|precision"):
        MarginBased(**parameters).fit(*blobs())


def test_each_interval_is_on_the_last_direction_and_the_labels_that_came_after_it():
    X, y = HalfSpace(1.5, 3).sample(9000, 0)
    model = AdaptiveMargin(300, delta=0.2, fit_intercept=False, random_state=0).fit(X, y)
    for e, (last, epoch) in enumerate(pairwise(model.epochs_), start=2):
        rows = model.queried_[last.n_labels : epoch.n_labels]
        wrong = np.count_nonzero((X[rows] @ last.direction > 0) != y[rows])
        # At either end, the binomial likelihood is the epoch's level times that under a uniform prior.
        ends = binom.pmf(wrong, len(rows), [epoch.error_low, epoch.error_high])
        assert ends == pytest.approx(0.2 / (e * (e + 1)) / (len(rows) + 1))
        scores = X @ last.direction
        band = np.abs(scores) <= np.quantile(np.abs(scores), epoch.share)
        assert epoch.error_low < np.mean((scores[band] > 0) != y[band]) < epoch.error_high


def test_a_band_that_was_widened_claims_no_interval():
    epochs = AdaptiveMargin(300, random_state=0).fit(*HalfSpace(d=4).sample(400, 0)).epochs_
    assert (epochs[0].error_high < 1, epochs[-1].error_low, epochs[-1].error_high) == (True, 0, 1)


def test_known_labels_bring_in_flags_too_rare_for_the_sample():
    X = np.c_[np.random.default_rng(0).normal(size=(100_000, 2)), np.zeros((100_000, 5))]
    flagged = np.flatnonzero(X[:, 0] < 0)[:30]
    X[flagged, 2 + np.arange(30) % 5] = 1
    y = (X[:, 0] > 0) | X[:, 2:].any(axis=1)
    model = AdaptiveMargin(100, random_state=0).fit(X, y, known=dict.fromkeys(flagged[:20].tolist(), True))
    assert (model.predict(X[flagged[20:]]).mean() >= 0.9, model.score(X, y) > 0.97) == (True, True)


def test_the_share_of_rows_in_each_printed_band():
    X, y = HalfSpace(d=10).sample(20_000, 0)
    epochs = AdaptiveMargin.published(1000, shrink=0.25, random_state=0).fit(X, y).epochs_
    assert [betainc(0.5, 5.5, min(1, e.band**2)) for e in epochs] == pytest.approx(
        [1, 1, 0.90, 0.30, 0.078], rel=0.02
    )
    assert [e.share for e in epochs] == pytest.approx([1, 1, 0.90, 0.30, 0.078], abs=0.02)
    half = AdaptiveMargin.published(1000, random_state=0).fit(X, y).epochs_
    assert min(e.share for e in half) == pytest.approx(0.82, abs=0.02)


def errors(X, signs, W):
    return ((X @ W.T).T * signs <= 0).sum(axis=-1)


@given(st.integers(0, 10**6), st.floats(0.01, np.pi), st.floats(-np.pi, np.pi))
def test_the_search_is_exact_in_two_dimensions(seed, radius, centre):
    rng = np.random.default_rng(seed)
    X, signs = rng.integers(-3, 4, size=(25, 2)).astype(float), rng.choice([-1, 1], 25)
    axis, angles = (
        np.array([np.cos(centre), np.sin(centre)]),
        centre + radius * np.linspace(-0.9999, 0.9999, 2000),
    )
    w = minimise_in_cone(X, signs, axis, radius)
    assert w @ axis >= np.cos(radius) - 1e-9
    assert errors(X, signs, w) <= errors(X, signs, np.c_[np.cos(angles), np.sin(angles)]).min()


@given(st.integers(0, 10**6), st.floats(0.01, np.pi), st.integers(3, 8))
def test_the_search_stays_in_the_cone_and_beats_its_start(seed, radius, d):
    rng = np.random.default_rng(seed)
    X, signs, axis = rng.normal(size=(60, d)), rng.choice([-1, 1], 60), np.eye(d)[0]
    w, surrogate = (minimise_in_cone(X, signs, axis, radius, line_searches=n) for n in (30, 0))
    assert np.linalg.norm(w) == pytest.approx(1)
    assert w @ axis >= np.cos(radius) - 1e-9
    assert errors(X, signs, w) <= min(errors(X, signs, axis), errors(X, signs, surrogate))


def test_the_search_stops_once_it_is_within_its_precision():
    X, y = HalfSpace(kappa=1, d=5, strength=0.4).sample(300, 0)
    signs, axis = 2 * y - 1, np.eye(5)[0]
    start, best = (
        errors(X, signs, minimise_in_cone(X, signs, axis, np.pi, line_searches=n)) for n in (0, 200)
    )
    assert errors(X, signs, minimise_in_cone(X, signs, axis, np.pi, precision=0.5)) == start
    assert (
        best
        < errors(X, signs, minimise_in_cone(X, signs, axis, np.pi, precision=(start - 0.5) / 300))
        < start
    )


@pytest.mark.parametrize("learner", [AdaptiveMargin, MarginBased])
def test_three_classes_are_refused(learner):
    X, y = blobs(classes=3)
    oracle = Recorder(y)
    with pytest.raises(ValueError, match="Only binary"):
        learner(classes=[0, 1, 2]).fit(X, oracle=oracle)
    assert not oracle.asked
    with pytest.raises(ValueError, match="Only binary") as caught:
        learner().fit(X, oracle=oracle)
    assert list(caught.value.answers) == oracle.asked


def test_a_band_that_runs_dry_ends_the_published_fit_but_not_the_default():
    X, y = HalfSpace(d=4).sample(1100, 0)
    published = AdaptiveMargin.published(1000, shrink=0.2, random_state=0).fit(X, y)
    assert (published.stop_reason_, published.n_labels_ < 1000) == ("band_empty", True)
    assert AdaptiveMargin(1000, shrink=0.2, random_state=0).fit(X, y).n_labels_ == 1000


def test_the_defaults_find_a_boundary_off_the_origin_in_unscaled_features():
    X = np.random.default_rng(0).normal(size=(20_000, 3))
    y, X = X[:, 0] + X[:, 1] > 1.5, X * [1, 1e4, 1e-3] + [0, 1e9, 0]
    assert AdaptiveMargin(400, random_state=0).fit(X, y).score(X, y) > 0.99


def test_the_search_refuses_labels_that_are_no_signs():
    with pytest.raises(ValueError, match="signs must be -1 or 1"):
        minimise_in_cone(np.eye(2), [0, 1], [1, 0], np.pi)


def test_after_a_third_class_a_stream_keeps_its_answers_and_names_the_cause():
    rows, model = np.arange(30.0)[:, None], AdaptiveMargin(20)
    with pytest.raises(ValueError, match="Only binary"):
        model.partial_fit(rows, oracle=lambda ids: ids % 3)
    assert model.answers_ == {0: 0, 1: 1, 2: 2}
    with pytest.raises(ValueError, match="Only binary"):
        model.decision_function(rows)
