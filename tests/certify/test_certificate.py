from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from akalls.certify._calibration import hit_chances, hit_scores
from akalls.certify._certificate import Certificate, Standing, draw_chances
from akalls.certify._planning import Plan, cheapest_plan

quick = settings(max_examples=40, derandomize=True, deadline=None)
HIT, NO_HIT, SKIPPED, UNASKED = range(4)


def standing(states):
    return Standing(*(np.array(states) == state for state in (HIT, SKIPPED, UNASKED)))


@quick
@given(st.floats(0, 8), st.floats(1e-6, 0.999))
def test_each_bet_is_fair(gain, kept):
    chance = draw_chances(np.array(gain), np.array(kept))
    assert 0 <= chance < 1
    assert chance * kept + (1 - chance) * np.exp(gain) == pytest.approx(1)


@quick
@given(st.lists(st.tuples(st.integers(-20, 20), st.integers(0, 3)), min_size=1, max_size=8))
def test_the_bound_is_the_largest_set_of_rows_that_is_not_ruled_out(rows):
    evidence, states = np.transpose(rows)
    evidence, unknown = evidence / 10, np.flatnonzero(states >= SKIPPED)
    sets = (list(hits) for n in range(len(unknown) + 1) for hits in combinations(unknown, n))
    possible = [
        s for s in sets if np.exp(evidence[states == HIT].sum() + evidence[s].sum()) < 1 / (0.9 * 0.3)
    ]
    most_unasked = max((np.sum(states[s] == UNASKED) for s in possible), default=0)
    bound = Certificate(evidence, evidence).most_hits(standing(states), 0.3)
    assert bound == most_unasked + np.sum(states == SKIPPED)


@quick
@given(st.lists(st.floats(0, 0.3), min_size=6, max_size=12), st.integers(0, 4))
def test_the_level_that_suffices_does_so_and_no_lower_one(evidence, allowed):
    evidence, unasked = np.array(evidence), standing([UNASKED] * len(evidence))
    certificate = Certificate(evidence, evidence)
    level = certificate.level_that_suffices(
        np.arange(len(evidence)), certificate.needed(unasked, 0.05), allowed
    )
    lower, higher = (np.maximum(evidence, level + shift) for shift in (-1e-6, 1e-6))
    assert Certificate(higher, higher).most_hits(unasked, 0.05) <= allowed
    assert Certificate(lower, lower).most_hits(unasked, 0.05) > allowed


def test_bold_bets_with_new_attempts_miss_about_as_often_as_delta_allows():
    def misses(rng):
        certificate, states = Certificate(np.zeros(30), np.zeros(30)), np.full(30, UNASKED)
        for _ in range(12):
            certificate.settle(standing(states), 0.3, 3)
            rows = np.flatnonzero(states == UNASKED)
            level = certificate.evidence.max() + 0.1
            drawn = certificate.play_round(rows, level, np.full(len(rows), 0.02), rng)
            states[drawn] = np.where(drawn < 6, HIT, NO_HIT)
            if certificate.most_hits(standing(states), 0.3) < np.sum(states[:6] == UNASKED):
                return True
        return False

    assert 0.15 < np.mean([misses(np.random.default_rng(seed)) for seed in range(400)]) <= 0.33


@pytest.mark.parametrize("chance", [1e-4, 0.01, 0.2])
def test_the_planned_bet_is_the_cheapest_on_a_grid(chance):
    grid = np.linspace(1e-4, 1, 10_000)
    asked = np.expm1(0.2) / (np.exp(0.2) - grid)
    best = grid[np.argmin(asked * (1 - 50 * chance * (0.1 + np.log(grid))))]
    assert Plan(0.3, 50, 0).kept(np.array([chance]), np.array([0.1]), 1000) == pytest.approx(best, abs=2e-4)


def test_a_pool_without_hits_costs_what_the_closed_form_says():
    plan = cheapest_plan(np.full(10_000, 1e-7), np.zeros(10_000), np.log(20), 99)
    assert plan.cost == pytest.approx(10_000 * (1 - 0.05 ** (1 / 100)), rel=0.02)


def test_hits_far_above_the_unasked_rows_do_not_make_those_look_as_bad():
    """The chance is flat over the top 2,400 rows, and then falls off a cliff."""
    scores = np.linspace(-1, -5, 12_000)
    past, unasked = scores[:3000], scores[3000:]
    hits = (np.arange(3000) % 3 == 0) & (np.arange(3000) < 2400)
    assert hit_chances(unasked, past, hits, np.zeros(3000), 400).sum() < 100


def test_a_floor_under_all_chances_is_mostly_taken_off():
    assert expit(hit_scores(np.array([0.01, 0.01, 0.508]))) == pytest.approx([0.002, 0.002, 0.5])
