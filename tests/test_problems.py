import numpy as np
import pytest
from scipy import stats

from akalls import problems
from akalls.problems import Example52, HalfSpace, SmoothBall

FAMILY = [
    SmoothBall(alpha, beta, d, marginal)
    for alpha, beta, d in [(1, 1, 2), (0.5, 2, 1), (0.5, 1, 3), (1, 0.6, 2)]
    for marginal in ("uniform", "gaussian")
]
SMOOTH = [*FAMILY, Example52(), Example52(0.5)]


def slope(x, y):
    return np.polyfit(np.log(x), np.log(y), 1)[0]


@pytest.mark.parametrize("problem", SMOOTH, ids=repr)
def test_the_noise_exponent_is_beta(problem):
    margins = np.abs(problem.eta(problem.sample(600_000, 0)[0]) - 0.5)
    levels = np.quantile(margins, [0.002, 0.01, 0.04])
    assert slope(levels, [0.002, 0.01, 0.04]) == pytest.approx(problem.beta, rel=0.08)


@pytest.mark.parametrize("problem", SMOOTH, ids=repr)
def test_the_holder_exponent_is_alpha(problem):
    eta = problem.eta(np.linspace(0, 3, 3_000_001)[:, None] * np.eye(1, problem.d))
    steps = np.array([30, 100, 300])
    assert slope(steps, [np.abs(eta[s:] - eta[:-s]).max() for s in steps]) == pytest.approx(
        problem.alpha, rel=0.15
    )


@pytest.mark.parametrize("problem", SMOOTH, ids=repr)
def test_smoothness_against_mass_holds_in_the_tails_too(problem):
    X = problem.sample(20_000, 0)[0]
    eta, mass = problem.eta(X), np.arange(1, len(X) + 1) / len(X)
    for row in [*range(20), *np.argsort(-np.linalg.norm(X, axis=1))[:10]]:
        order = np.argsort(np.linalg.norm(X - X[row], axis=1))
        assert (np.abs(eta[order] - eta[row]) / mass ** (problem.alpha / problem.d))[20:].max() < 7


def test_example_5_2_known_values():
    problem = Example52()
    assert problem.bayes_risk() == pytest.approx(0.3180, abs=5e-5)
    assert Example52(0.5).eta(np.array(Example52(0.5).boundary)[:, None]) == pytest.approx([0.5, 0.5])
    least_L = np.ptp(problem.eta(np.array([[1.0], [0.5]]))) / (stats.norm.cdf(1.5) - stats.norm.cdf(0.5))
    assert least_L == pytest.approx(2.76, abs=0.005)


def test_excess_risk_of_the_constant_classifier_on_example_5_2():
    ones = 1 / 3 + (stats.norm.expect(lambda x: 2 / 3 * (1 - abs(2 * x - 1)), lb=0, ub=1))
    problem = Example52()
    assert problem.excess_risk(lambda X: np.zeros(len(X))) == pytest.approx(
        ones - problem.bayes_risk(), abs=1e-4
    )


@pytest.mark.parametrize("marginal", ["ball", "gaussian"])
@pytest.mark.parametrize("kappa", [1, 1.5, 2, 3])
def test_half_spaces(kappa, marginal):
    problem = HalfSpace(kappa, 4, marginal)
    across, angles = np.array([1, -1, 0, 0]) / np.sqrt(2), np.array([0.002, 0.01, 0.05])
    risks = [problem.linear_excess_risk(np.cos(a) * problem.direction + np.sin(a) * across) for a in angles]
    assert slope(angles, risks) == pytest.approx(kappa, rel=0.01)
    w = np.array([1.0, 0.2, -0.3, 0.6])
    sampled = problem.excess_risk(lambda X: X @ w + 0.2 > 0)
    assert problem.linear_excess_risk(w, 0.2) == pytest.approx(sampled, rel=0.02)


def test_the_ball_is_uniform():
    radii = np.linalg.norm(HalfSpace(d=5).sample(20_000, 0)[0], axis=1)
    assert stats.kstest(radii**5, "uniform").pvalue > 0.01


def test_a_problems_oracle_draws_from_eta_independently_of_the_pool():
    problem = Example52()
    X = problem.sample(40_000, 0)[0]
    labels = np.array(problem.oracle(X, random_state=0)(np.arange(len(X))))
    assert labels[X[:, 0] < 0].mean() == pytest.approx(1 / 3, abs=0.01)
    assert labels.mean() == pytest.approx(problem.eta(X).mean(), abs=0.01)


def test_rates():
    assert (problems.active_rate(1, 1, 2), problems.passive_rate(1, 1, 2)) == (2 / 3, 1 / 2)
    assert (problems.margin_active_rate(2), problems.margin_passive_rate(2)) == (1, 2 / 3)
    with pytest.raises(ValueError, match="cannot cross"):
        SmoothBall(alpha=1, beta=2)


@pytest.mark.parametrize("names", [(-1, 1), ("no", "yes")])
def test_a_classifier_with_other_labels_is_refused(names):
    with pytest.raises(ValueError, match="must predict 0 or 1"):
        Example52().excess_risk(lambda X: np.where(X[:, 0] > 0, *names), n_points=16)


@pytest.mark.parametrize("rate", [problems.active_rate, problems.passive_rate])
def test_rates_refuse_what_is_no_smoothness(rate):
    with pytest.raises(ValueError, match="alpha must be"):
        rate(-1, 1, 2)
