import math

import akalls_transcription as literal
import numpy as np
import pytest
from helpers import Recorder, blobs
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier

from akalls import AKALLS, KALLS, confident_adapt, reliable
from akalls.bounds import BetaBinomialMixture
from akalls.problems import Example52, SmoothBall

DELTA_1 = 0.05 / (32 * math.log2(20))
LIVELY = {"epsilon": 0.2, "delta": 0.4, "cutoff": 1.2, "slack": 0.15, "c": 0.6}


def tied_case(seed):
    """A pool on a coarse grid, so with ties and duplicates, and a key with noise and gaps."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-12, 13, size=(900, 1 + seed % 2)).astype(float)
    key = ((X[:, 0] > 1) ^ (rng.random(len(X)) < 0.03)).astype(int).astype(object)
    key[rng.random(len(X)) < 0.05 * (seed % 3)] = None
    return X, key


def assert_same_as_transcription(learner, seed, budget, **constants):
    """Compare shuffle after shuffle, up to the first in which the transcription accepts a point."""
    X, key = tied_case(seed)
    for shuffle in range(seed, seed + 1000, 100):
        oracle, model = Recorder(key), learner.published(budget, random_state=shuffle, **constants)
        asked, active, noisy = literal.akalls(X, key, budget, shuffle, **constants)
        if active:
            break
        with pytest.raises(ValueError, match="No point was accepted"):
            model.fit(X, oracle=oracle)
        assert oracle.asked == asked
    model.fit(X, oracle=oracle)
    assert oracle.asked == asked == model.queried_.tolist()
    assert model.active_set_.tolist() == list(active)
    assert model.inferred_labels_.tolist() == [label for label, _ in active.values()]
    assert model.lower_bounds_ == pytest.approx([bound for _, bound in active.values()])
    assert set(model.noisy_set_) == noisy
    return model


@pytest.mark.parametrize("seed", range(12))
def test_published_akalls_equals_the_transcription(seed):
    assert_same_as_transcription(AKALLS, seed, 1300 + 67 * seed)


def test_it_equals_the_transcription_where_reliable_fires_and_later_rounds_work():
    outcomes = set()
    for seed in range(10):
        model = assert_same_as_transcription(AKALLS, seed, 1500, **LIVELY)
        outcomes |= {(entry.round, entry.outcome) for entry in model.trace_}
    assert outcomes >= {(1, "reliable"), (2, "reliable"), (2, "accepted"), (3, "accepted"), (3, "noisy")}


@pytest.mark.parametrize("seed", range(8))
def test_kalls_equals_the_transcription(seed):
    assert_same_as_transcription(KALLS, seed, 1000, alpha=0.7, beta=1.5, **LIVELY | {"c": 5.0})


@pytest.mark.parametrize("c", [0.01, 0.1, 7e6])
@pytest.mark.parametrize("seed", range(4))
def test_one_loop_equals_the_printed_beta_loop(seed, c):
    X, key = tied_case(seed)
    oracle = Recorder(key)
    vote = confident_adapt(X, seed, oracle, budget=700, delta=0.01, c=c)
    votes, Q = literal.confident_adapt(
        X, seed, key.__getitem__, literal.printed_margins(0.05, 1), 700, 0.01, c, 2
    )
    assert oracle.asked == vote.neighbors.tolist() == Q
    assert (vote.votes, vote.label) == (len(votes), int(np.mean(votes) >= 0.5))


def test_a_unanimous_vote_is_bought_in_one_batch():
    oracle = Recorder(np.ones(1000, dtype=int))
    confident_adapt(np.arange(1000.0)[:, None], 0, oracle, budget=1000, delta=DELTA_1)
    assert [len(batch) for batch in oracle.batches] == [382]


@pytest.mark.parametrize(
    ("margin", "masses"),
    [(0.5, (3.9e-3, 1.5e-5, 8e-25)), (0.3, (2.3e-3, 5.5e-6, 5e-27)), (0.1, (7.8e-4, 6.1e-7, 9e-32))],
)
def test_the_mass_of_the_reliable_ball(margin, masses):
    for d, edge in zip((1, 2, 10), masses, strict=True):
        for mass, inside in ((0.9 * edge, True), (1.1 * edge, False)):
            given = {"alpha": 1, "dimension": d, "mass": lambda x, radii, mass=mass: mass + 0 * radii}
            assert reliable(np.eye(2), 0, [1], [margin / 2], **given) is inside


def test_reliable_needs_any_pair_to_pass():
    pool = np.arange(1001.0)[:, None]
    assert reliable(pool, 501, [500, 0], [0.3, 0.3], alpha=1)
    assert not reliable(pool, 501, [], [], alpha=1)


def test_a_known_mass_function_is_used():
    X, y = Example52().sample(3000, 0)

    def mass(x, radii):
        return stats.norm.cdf(x + radii) - stats.norm.cdf(x - radii)

    for function, fires in ((mass, True), (lambda x, radii: 1 + 0 * radii, False)):
        trace = AKALLS(600, mass=function, L=0.5, random_state=0).fit(X, y).trace_
        assert any(entry.outcome == "reliable" for entry in trace) is fires


def test_a_hopeless_budget_is_refused_before_any_label_is_bought():
    X, oracle = np.arange(500.0)[:, None], Recorder(np.ones(500, dtype=int))
    with pytest.raises(ValueError, match=r"least budget that could is 566, .* 114 unanimous"):
        AKALLS.published(565).fit(X, oracle=oracle)
    assert not oracle.asked
    assert len(AKALLS.published(566, random_state=0).fit(X, oracle=oracle).active_set_) == 1


def test_no_accepted_point_is_an_error_that_keeps_the_labels():
    rng = np.random.default_rng(0)
    oracle = Recorder(rng.integers(2, size=3000))
    with pytest.raises(ValueError, match="No point was accepted") as caught:
        AKALLS.published(1000, random_state=0).fit(rng.random((3000, 2)), oracle=oracle)
    assert list(caught.value.answers) == oracle.asked


def test_published_labels_have_the_sign_of_their_neighbourhoods_mean():
    problem, runs, wrong_runs, accepted = SmoothBall(d=1), 40, 0, 0
    for seed in range(runs):
        X, y = problem.sample(30_000, seed)
        model = AKALLS.published(40_000, random_state=seed).fit(X, y)
        entries = [entry for entry in model.trace_ if entry.outcome == "accepted"]
        near = [np.argsort(np.abs(X - X[entry.row]).ravel())[: entry.votes] for entry in entries]
        wrong_runs += [problem.eta(X[rows]).mean() > 0.5 for rows in near] != [
            entry.label for entry in entries
        ]
        accepted += len(entries)
    assert wrong_runs <= 0.05 * runs < accepted


def test_published_constants_accept_about_six_points_on_example_5_2():
    X, y = Example52().sample(100_000, 0)
    models = [AKALLS.published(20_000, random_state=seed).fit(X, y) for seed in range(5)]
    assert 4 <= np.mean([len(model.active_set_) for model in models]) <= 8
    assert not any(entry.outcome == "reliable" for model in models for entry in model.trace_)


def test_the_classifier_is_1nn_on_the_inferred_labels():
    X, y = blobs(1500, classes=4, apart=3.5)
    model = AKALLS(300, random_state=0).fit(X[:1000], y[:1000])
    nearest = KNeighborsClassifier(1).fit(X[model.active_set_], model.inferred_labels_)
    assert (model.predict(X[1000:]) == nearest.predict(X[1000:])).all()
    assert model.score(X[1000:], y[1000:]) > 0.87
    assert not set(model.active_set_) & set(model.noisy_set_)


@pytest.mark.parametrize("bound", [None, BetaBinomialMixture()])
def test_the_defaults_learn_a_noisy_boundary(bound):
    problem = SmoothBall()
    assert problem.excess_risk(AKALLS(800, bound=bound, random_state=0).fit(*problem.sample(5000, 0))) < 0.03


@pytest.mark.parametrize("row", [-1, 10])
def test_the_subroutines_refuse_a_row_outside_the_pool(row):
    pool = np.arange(10.0)[:, None]
    with pytest.raises(ValueError, match=r"^row "):
        confident_adapt(pool, row, lambda ids: ids % 2, budget=5, delta=0.1)
    with pytest.raises(ValueError, match=r"^row "):
        reliable(pool, row, [2], [0.3], alpha=1)
