import itertools
import math

import numpy as np
import pytest

from akalls.bounds import (
    BetaBinomialMixture,
    IteratedLogarithm,
    NormalMixture,
    OneSidedBet,
    PoolMixture,
    sample_size,
)

DELTA_1 = 0.05 / (32 * math.log2(20))
BOUNDS = [IteratedLogarithm(), NormalMixture(), NormalMixture(rho=10), BetaBinomialMixture()]


def stopping_times(means, stops):
    """The exact chance of first stopping at each count, by recursion over paths of (count, ones)."""
    alive, chances = np.ones(1), []
    for count, mean in enumerate(means, start=1):
        alive = np.r_[alive * (1 - mean), 0] + np.r_[0, alive * mean]
        stopped = stops(np.arange(count + 1), count)
        chances.append(alive[stopped].sum())
        alive[stopped] = 0
    return np.array(chances)


@pytest.mark.parametrize("bound", BOUNDS, ids=repr)
@pytest.mark.parametrize("mean", [0.5, 0.2, 0.97])
def test_intervals_cover_at_all_times(bound, mean):
    def misses(ones, count):
        low, high = bound.interval(ones, count, 0.05)
        return (mean < low) | (mean > high)

    assert stopping_times([mean] * 250, misses).sum() <= 0.05


@pytest.mark.parametrize("bound", BOUNDS[:3], ids=repr)
def test_the_running_average_of_unequal_means_is_covered(bound):
    means = 0.5 + 0.3 * np.cos(np.arange(1500) / 40)
    misses = stopping_times(
        means, lambda ones, k: np.abs(ones / k - means[:k].mean()) > bound.radius(k, 0.05)
    )
    assert 0 < misses.sum() <= 0.05


def test_the_beta_binomial_false_stop_rate():
    evidence = BetaBinomialMixture().log_evidence
    stops = stopping_times([0.5] * 4000, lambda ones, count: evidence(ones, count, 0.5) >= math.log(20))
    assert stops.sum() == pytest.approx(0.038, abs=5e-4)


@pytest.mark.parametrize(("margin", "median"), [(0.5, 16), (0.3, 48), (0.1, 468)])
def test_labels_that_the_beta_binomial_needs_for_a_sign(margin, median):
    radii = BetaBinomialMixture().radius(np.arange(1, 601), DELTA_1)
    stops = stopping_times([0.5 + margin] * 600, lambda ones, k: np.abs(ones / k - 0.5) >= radii[k - 1])
    assert np.argmax(stops.cumsum() >= 0.5) + 1 == pytest.approx(median, rel=0.05)


@pytest.mark.parametrize(("margin", "labels"), [(0.5, 382), (0.3, 1074), (0.1, 9854)])
def test_labels_until_the_printed_cut_off(margin, labels):
    assert np.argmax(margin > 2 * IteratedLogarithm().radius(np.arange(1, 20_000), DELTA_1)) + 1 == labels


def test_equation_2():
    by_hand = 7e6 / 0.01 * (math.log(20) + math.log(math.log(20)) + math.log(math.log(5120 * math.exp(0.5))))
    assert sample_size([0.05], [0.1]) == pytest.approx([by_hand])


def test_the_normal_mixture_is_its_formula():
    assert NormalMixture(rho=2).radius(40, 0.1) == pytest.approx(math.sqrt(12 * math.log(6 * 100)) / 40)


def all_orders(n_rows, ones):
    for places in itertools.combinations(range(n_rows), ones):
        yield np.isin(np.arange(n_rows), places)


@pytest.mark.parametrize("ones", [0, 3, 6])
def test_the_pool_interval_covers_over_all_orders_and_ends_exact(ones):
    draws, counts = np.array(list(all_orders(13, ones))), np.arange(1, 14)
    low, high = PoolMixture(13).interval(draws.cumsum(axis=1), counts, 0.3)
    assert ((low > ones / 13) | (high < ones / 13)).any(axis=1).mean() <= 0.3
    assert set(low[:, -1]) == set(high[:, -1]) == {ones / 13}


def test_a_huge_pool_gives_the_beta_binomial_interval():
    finite, infinite = (
        np.array(bound.interval(45, 50, 0.05)) for bound in (PoolMixture(10**7), BetaBinomialMixture())
    )
    assert finite == pytest.approx(infinite, abs=1e-4)


@pytest.mark.parametrize("ratio", [0.15, 0.7])
def test_the_bet_is_fair_and_its_bound_holds_over_all_orders(ratio):
    bet, orders = OneSidedBet(14, ratio), list(all_orders(14, 4))
    assert np.mean([np.exp(bet.log_wealth(order[:3], 4)) for order in orders]) == pytest.approx(1)
    misses = [any(bet.upper_bound(order[:k], 0.3) < 4 for k in range(15)) for order in orders]
    assert 0 < np.mean(misses) <= 0.3


def test_the_bet_needs_under_half_the_labels_of_the_mixture():
    counts = np.arange(1, 2000)
    two_sided = counts[BetaBinomialMixture().interval(0 * counts, counts, 0.05)[1] < 0.02][0]
    assert OneSidedBet(10**6, 0.15).upper_bound(np.zeros(two_sided // 2), 0.05) < 0.02 * 10**6
