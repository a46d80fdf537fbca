import numpy as np
import pytest
from helpers import Recorder, blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from akalls import Distilled, KernelAKALLS
from akalls._numerics.probit import flips_by_class
from akalls.base import Answers
from akalls.kernel._exploring import farthest_first
from akalls.kernel._links import PowerLink, SignLink
from akalls.kernel._survey import Survey


def overlapping(shares, n_rows=4000, apart=2.5):
    """Unit Gaussians, each but the first moved along an axis of its own."""
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), n_rows, p=shares)
    return rng.normal(size=(n_rows, 3)) + apart * np.eye(4)[y, 1:], y


X, Y = overlapping([0.97, 0.03])


@pytest.fixture(scope="module")
def balanced():
    return KernelAKALLS(150, class_weight="balanced", random_state=0).fit(X, oracle=Recorder(Y))


def test_balanced_weights_come_near_the_best_balanced_accuracy(balanced):
    plain = KernelAKALLS(150, random_state=0).fit(X, oracle=Recorder(Y))
    assert balanced_accuracy_score(Y, balanced.predict(X)) > ndtr(2.5 / 2) - 0.06
    assert balanced_accuracy_score(Y, plain.predict(X)) < 0.8
    assert Y[balanced.queried_].mean() < Y[plain.queried_].mean()  # the questions moved with the threshold


def test_a_distilled_model_keeps_the_weights():
    learner = KernelAKALLS(100, class_weight="balanced", random_state=0)
    model = Distilled(learner, LogisticRegression()).fit(X, oracle=Recorder(Y))
    assert balanced_accuracy_score(Y, model.estimator_.predict(X)) > 0.8


def test_weights_leave_the_probabilities_honest(balanced):
    assert 0.03 / 2 < balanced.predict_proba(X)[:, 1].mean() < 0.03 * 2


def test_few_missed_positives_are_called_reliable(balanced):
    missed = (Y == 1) & (balanced.predict(X) == 0)
    assert np.mean(balanced.row_status(X)[missed] == "reliable") <= 0.25


@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.85, 0.1, 0.05]])
def test_predict_takes_the_largest_weight_times_probability(shares):
    pool, y = overlapping(shares, 1000)
    names, weights = np.array(["usual", "odd", "rare"]), {"odd": 6.0, "usual": 0.5}
    model = KernelAKALLS(60, class_weight=weights, random_state=0).fit(pool, names[y])
    worth = model.predict_proba(pool) * [weights.get(label, 1.0) for label in model.classes_]
    assert (model.predict(pool) == model.classes_[worth.argmax(axis=1)]).all()
    assert (worth.argmax(axis=1) != model.predict_proba(pool).argmax(axis=1)).any()


@given(st.integers(0, 2**31), st.integers(2, 6))
def test_weighted_scores_win_where_weighted_probabilities_do(seed, n_classes):
    rng = np.random.default_rng(seed)
    link = SignLink(np.array([0.05, 0.001]), 1.2) if n_classes == 2 else PowerLink(n_classes, 0.05)
    z, weights = rng.normal(size=(50, 1 if n_classes == 2 else n_classes)), rng.lognormal(size=n_classes)
    chances = link.probabilities(z)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (link.winners(link.weighted(z, weights)) == (chances * weights).argmax(axis=1)).all()


@pytest.mark.parametrize("shares", [[0.99, 0.01], [0.495, 0.495, 0.01]])
def test_a_missing_class_is_found_much_sooner_than_at_random(shares):
    pool, y = overlapping(shares, 2000, apart=3)
    classes = list(range(len(shares)))
    fits = (
        KernelAKALLS(30, classes=classes, random_state=seed).fit(pool, oracle=Recorder(y))
        for seed in range(5)
    )
    assert sum(classes[-1] in y[model.queried_] for model in fits) >= 4  # a random run has a chance of 26%


def test_farthest_first_covers_a_line_by_halves_and_skips_copies():
    points = np.r_[np.arange(9.0), 8, 0][:, None]
    chosen = farthest_first(points, points[:1], np.arange(11) > 0, [11] * 20, np.random.default_rng(0))
    found = points[chosen, 0].tolist()
    assert (found[:2], sorted(found[2:4]), sorted(found[4:])) == ([8, 4], [2, 6], [1, 3, 5, 7])


def test_a_class_on_the_flank_is_found_among_many_lone_outliers():
    rng = np.random.default_rng(0)
    y = np.arange(3000) < 90
    pool = rng.normal(size=(3000, 6)) + 5 * np.outer(y, np.eye(6)[0])
    pool[-40:] = 12 * rng.normal(size=(40, 6))
    fits = (KernelAKALLS(16, class_weight="balanced", random_state=seed).fit(pool, y) for seed in range(6))
    assert sum(y[model.queried_].any() for model in fits) >= 5  # a random run has a chance of 39%


@pytest.mark.parametrize("flips", [(0.1, 0.1), (0.19, 0.01)])
def test_the_flips_of_each_class_are_recovered(flips):
    rng = np.random.default_rng(0)
    mean = rng.normal(-3, 3, 20_000)
    positive = rng.random(20_000) < flips[1] + (1 - sum(flips)) * ndtr(mean)
    found = flips_by_class(2.0 * positive - 1, mean, np.ones(20_000), 3, np.array([0.95, 0.05]))
    assert found == pytest.approx(flips, rel=0.1)


def test_flipped_labels_do_not_make_it_overconfident():
    pool, truth = blobs(3000, d=4, apart=4)
    y = truth ^ (np.random.default_rng(1).random(3000) < 0.3)
    models = [KernelAKALLS(200, random_state=seed).fit(pool, y) for seed in range(14)]
    excess = [model.predict_proba(pool).max(axis=1).mean() - model.score(pool, y) for model in models]
    assert abs(np.mean(excess)) < 0.06  # single fits scatter by 0.1; uncorrected, the mean is 0.09


def test_many_classes_do_not_make_it_overconfident():
    rng = np.random.default_rng(0)
    y = rng.integers(50, size=2500)
    pool = 1.2 * rng.normal(size=(50, 12))[y] + rng.normal(size=(2500, 12))
    model = KernelAKALLS(200, random_state=0).fit(pool, y)
    assert model.predict_proba(pool).max(axis=1).mean() < model.score(pool, y) + 0.05


def test_spot_checks_thin_out_while_they_pass():
    chances, sample = np.repeat([[0.98, 0.02], [0.6, 0.4]], 5000, axis=0), np.arange(10_000)
    survey = Survey().of_sample(sample, chances, sample > 1, np.zeros(2))
    rows = np.r_[np.arange(32), 777]  # the last is sure too, but was asked out of turn
    passing, failing = (survey.tallied(Answers(rows, 1 * (rows % every == 1))) for every in (776, 3))
    assert (passing.checked, passing.failed, failing.failed) == (30, 0, 10)
    assert passing.unexplained_flips(10**9) == pytest.approx(0, abs=1e-6)
    assert failing.unexplained_flips(10**9) == pytest.approx((10 - 0.6) / 38 / 0.96, abs=1e-6)
    assert survey.unexplained_flips(50) > survey.unexplained_flips(500) > passing.unexplained_flips(500) > 0
    rare, frequent = (
        each.spot_checks(np.arange(100), 1000, np.random.default_rng(0)) for each in (passing, failing)
    )
    assert len(rare) < 10 < 150 < len(frequent)
    assert frequent.tolist() == list(range(100, 100 + len(frequent)))


def test_a_model_that_expects_much_noise_is_checked_too():
    """Without checks, it could leave a whole region unasked for good."""
    sample = np.arange(10_000)
    survey = Survey().of_sample(sample, np.full((10_000, 2), [0.7, 0.3]), sample >= 0, np.zeros(2))
    checked = (survey.tallied(Answers(sample[:40], 1 * (sample[:40] < failed))) for failed in (15, 28))
    by_chance, failing = (each.spot_checks(sample[:100], 1000, np.random.default_rng(0)) for each in checked)
    assert len(by_chance) < 10 < 150 < len(failing)


def test_spot_checks_buy_no_copies():
    distinct, truth = blobs(150, apart=3)
    source = np.arange(3000) % 150
    y = truth ^ (np.random.default_rng(0).random(150) < 0.3)
    model = KernelAKALLS(110, random_state=0).fit(distinct[source], y[source])
    assert len(set(source[model.queried_])) == 110
