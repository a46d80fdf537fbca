import tracemalloc

import numpy as np
import pytest
from helpers import Recorder, blobs
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from akalls import RobustMargin
from akalls.experiments import Passive, compare
from akalls.margin._link import fit_link
from akalls.margin._robust.features import Features
from akalls.margin._robust.flatness import allowing_for_flatness
from akalls.margin._robust.probit import Probit
from akalls.problems import HalfSpace, SmoothBall


def gaussian(n=20_000, d=6):
    return np.random.default_rng(0).normal(size=(n, d))


def test_flipped_labels_do_not_blur_the_boundary():
    problem = HalfSpace(kappa=1, d=5, marginal="gaussian", strength=0.3)
    model = RobustMargin(800, random_state=0).fit(*problem.sample(30_000, 0))
    assert problem.excess_risk(model) < 0.002
    assert model.epochs_[-1].flip_rate == pytest.approx(0.2, abs=0.06)
    assert model.epochs_[-1].share < model.epochs_[0].share / 20
    assert model.predict_proba([9 * problem.direction])[0, 1] == pytest.approx(0.8, abs=0.06)


def test_the_band_widens_when_later_labels_disagree():
    X, asked = gaussian(), []

    def fickle(ids):
        asked.extend(ids)
        return X[ids, 0 if len(asked) < 40 else 1] > 0

    shares = [band.share for band in RobustMargin(200, random_state=0).fit(X, oracle=fickle).epochs_]
    assert np.max(shares / np.minimum.accumulate(shares)) > 1.5


@pytest.mark.parametrize("kind", ["correlated", "unscaled", "heavy-tailed"])
def test_awkward_features_and_a_boundary_off_the_origin(kind):
    Z = np.random.default_rng(0).standard_t(1.5, (20_000, 6)) if kind == "heavy-tailed" else gaussian()
    y = Z[:, 0] - Z[:, 1] > 0.8
    X = {"correlated": Z + 10 * Z[:, [5]], "unscaled": Z * np.logspace(-4, 6, 6) + 1e3}.get(kind, Z)
    model = RobustMargin(200, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.99
    assert model.decision_function(X) == pytest.approx(X @ model.coef_[0] + model.intercept_, abs=1e-5)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_code_for_missing_values_does_not_hide_a_column(method):
    Z = gaussian(2000, d=4)
    y, missing = Z[:, 0] + Z[:, 1] > 0, np.random.default_rng(1).random(Z.shape) < 0.02
    model = getattr(RobustMargin(60, random_state=0), method)(np.where(missing, -999, Z), y)
    assert model.score(Z, y) > 0.95


def test_a_column_that_is_mostly_zero_keeps_the_scale_of_its_large_values():
    counts = np.r_[np.zeros(900), np.ones(70), np.full(30, 255)]
    X = np.c_[counts, counts > 1]
    gain = Features(X, X).scaling.gain
    assert gain[1] / gain[0] == pytest.approx(255)


def test_a_rare_class_survives_a_line_that_is_no_good_for_the_others():
    """The other two classes are coin tosses, so the model is refitted on uniform labels, which lack it."""
    for seed in range(4):
        rng, rare = np.random.default_rng(seed), np.arange(3000) % 200 == 0
        X, y = rng.normal(size=(3000, 2)) + 6 * rare[:, None], np.where(rare, 2, rng.integers(2, size=3000))
        known = RobustMargin(200, random_state=seed).fit(X, y).answers_ | dict.fromkeys(
            np.flatnonzero(rare), 2
        )
        model = RobustMargin(0, random_state=seed).fit(X, y, known=known)
        assert (model.predict(X[rare]) == 2).all()
        assert model.predict_proba(X)[~rare, 2].mean() < 0.1 < model.predict_proba(X)[rare, 2].min()


def test_a_class_of_one_percent():
    X = gaussian(d=10)
    y = X.sum(axis=1) > 2.33 * np.sqrt(10)
    predicted = RobustMargin(150, random_state=0).fit(X, oracle=Recorder(y)).predict(X)
    assert np.count_nonzero(predicted != y) < 0.1 * y.sum()


def test_more_features_than_labels():
    X, y = blobs(1000, d=400, classes=3)
    X[:, 2:40] += X[:, :2] @ np.random.default_rng(0).normal(size=(2, 38)) / 2
    model = RobustMargin(60, random_state=0).fit(X, y)
    assert (model.coef_.shape, model.score(X, y) > 0.93) == ((3, 400), True)


def test_without_a_linear_boundary_it_is_as_good_as_random_labels():
    learners = {"ours": RobustMargin(), "random": Passive(LogisticRegression())}
    errors = compare(learners, SmoothBall(d=2, marginal="gaussian"), [300], seeds=4, pool_size=4000).errors
    assert errors["ours"].mean() < 1.05 * errors["random"].mean()


@pytest.mark.parametrize("budget", [25, 100])
def test_on_a_disc_the_line_cuts_off_a_tail(budget):
    X = gaussian(4000, d=2)
    y = (X**2).sum(axis=1) < 2.4  # holds 70% of the rows; the tangent gets another 6% right
    scores = [RobustMargin(budget, random_state=seed).fit(X, y).score(X, y) for seed in range(4)]
    assert np.mean(scores) > 0.73


@pytest.mark.parametrize(("kappa", "widens"), [(1.25, False), (3, True)])
def test_the_band_leaves_the_boundary_only_if_labels_there_are_coin_tosses(kappa, widens):
    problem = HalfSpace(kappa, d=5, marginal="gaussian")
    X, y = problem.sample(20_000, 0)
    late = RobustMargin(800, random_state=0).fit(X, y).queried_[600:]
    assert (np.median(np.abs(X[late] @ problem.direction)) > 0.4) == widens


def test_allowing_for_a_flat_curve_finds_its_direction_better_than_the_probit():
    problem, risks = HalfSpace(3, 10, "gaussian"), []
    for seed in range(8):
        X, y = problem.sample(600, seed)
        features = Features(X, X)
        Z, line = features(X), Probit.fit(None, features.priors, features(X), y, tune=True)
        means = line.mean, allowing_for_flatness(line, features.priors, Z, y, Z)
        planes = (features.in_user_units(mean[:, None], None) for mean in means)
        risks.append([problem.linear_excess_risk(each.coef, each.intercept[0]) for each in planes])
    probit, flat = np.mean(risks, axis=0)
    assert flat < 0.8 * probit


def test_the_link_recovers_a_known_scale_and_each_sides_random_share():
    rng = np.random.default_rng(0)
    logit = rng.normal(scale=4, size=20_000)
    random = np.where(logit > 0, 0.3, 0.02)
    codes = (rng.random(len(logit)) < (1 - random) * expit(logit) + random / 2).astype(int)
    scores = np.c_[np.zeros_like(logit), logit * np.e]
    scale, link = fit_link(scores, codes, np.ones(len(codes)), scores)
    assert (scale, *link.random_shares) == pytest.approx((1 / np.e, 0.02, 0.3), abs=0.02)


@settings(max_examples=30, derandomize=True)
@given(st.integers(2, 5), st.integers(0, 1000))
def test_probabilities_sum_to_one_and_keep_the_leading_class(n_classes, seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(scale=5, size=(50, n_classes))
    link = fit_link(scores, rng.integers(n_classes, size=50), np.ones(50), scores)[1]
    chances = link.probabilities(scores)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances.argmax(axis=1) == scores.argmax(axis=1)).all()


@pytest.mark.parametrize("flipped", [0, 0.25])
def test_confidence_matches_accuracy_among_many_classes(flipped):
    rng = np.random.default_rng(0)
    y = rng.integers(6, size=3000)
    X = 4 * np.eye(6)[y] + rng.normal(size=(3000, 6))
    y = np.where(rng.random(3000) < flipped, rng.integers(6, size=3000), y)
    model = RobustMargin(300, random_state=0).fit(X, y)
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.08)


def test_predicting_many_classes_never_holds_all_scores():
    X = gaussian(60_000, d=4)
    model = RobustMargin(0).fit(X[:300], oracle=Recorder([]), known=dict(enumerate(range(300))))
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 60_000 * 300 / 2


def test_words_that_every_text_has_do_not_decide():
    rng, topics = np.random.default_rng(0), [["invoice", "refund", "charged"], ["parcel", "courier", "late"]]
    y = rng.integers(2, size=300)
    texts = [
        " ".join([*rng.choice(topics[at], 2), *(f"word{n}" for n in rng.integers(60, size=4))]) for at in y
    ]
    assert RobustMargin(40, random_state=0).fit(texts, y).score(texts, y) == 1
