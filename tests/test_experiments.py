import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from akalls import AKALLS, AdaptiveMargin, KernelAKALLS, RobustMargin, plot
from akalls.experiments import Comparison, MarginSampling, Passive, Strategy, Task, compare
from akalls.problems import HalfSpace

plt.switch_backend("agg")
X, Y = blobs(600, apart=3)
BUDGETS = np.array([10, 20, 40, 80, 160, 320])
POWER_LAWS = Comparison(
    BUDGETS, {"fast": np.tile(1 / BUDGETS, (3, 1)), "$slow": np.tile(2 / BUDGETS, (3, 1))}, {}
)


def test_rates_and_savings_of_known_curves():
    assert POWER_LAWS.rate("fast") == pytest.approx((1, 1, 1))
    # Twice the labels over four of the five doublings; the last is cut off at the largest budget.
    assert POWER_LAWS.labels_saved("fast", "$slow").value == pytest.approx(2**0.9, rel=0.01)
    assert POWER_LAWS.labels_saved("$slow", "fast").value == pytest.approx(2**-0.9, rel=0.01)


def test_the_interval_is_about_two_standard_errors():
    errors = np.random.default_rng(0).normal(1, 0.1, (400, 1))
    curve = Comparison(BUDGETS[:1], {"a": errors}, {}).curve("a")
    assert curve.high - curve.low == pytest.approx(2 * 1.96 * 0.1 / 20, rel=0.15)


def test_compare_pairs_seeds_and_is_the_same_in_parallel():
    learners = {
        "a": Passive(LogisticRegression()),
        "b": Passive(LogisticRegression()),
        "c": make_pipeline(StandardScaler(), AdaptiveMargin()),
    }
    serial, parallel = (compare(learners, (pd.DataFrame(X), Y), [40, 20], seeds=2, n_jobs=n) for n in (1, 2))
    assert (serial.errors["a"] == serial.errors["b"]).all()
    frame = serial.to_frame()
    assert frame.drop(columns="seconds").equals(parallel.to_frame().drop(columns="seconds"))
    assert (
        frame.query("learner == 'c' and seed == 1 and budget == 40")["error"].item()
        == serial.errors["c"][1, 1]
    )


def test_scoring_on_the_way_equals_separate_fits():
    learner = RobustMargin(batch_size=10)
    result = compare(
        {"a": learner}, lambda seed: Task(X, Y, lambda model: model.coef_[0, 0]), [20, 50], seeds=1
    )
    assert result.errors["a"][0].tolist() == [
        learner.set_params(budget=b, random_state=0).fit(X, Y).coef_[0, 0] for b in (20, 50)
    ]


def test_the_pool_can_grow_with_the_budget():
    result = compare(
        {"a": Passive(LogisticRegression())}, HalfSpace(d=2), [20, 2000], seeds=2, pool_size=lambda n: 2 * n
    )
    assert result.rate("a").value > 0.5


@pytest.mark.parametrize("estimator", [LogisticRegression(), SVC()])
def test_margin_sampling_asks_near_the_boundary(estimator):
    near, anywhere = (
        strategy(estimator, 60, random_state=0).fit(X, Y).queried_[20:]
        for strategy in (MarginSampling, Passive)
    )
    distance = np.abs(X @ [np.cos(0.5), np.sin(0.5)])
    assert distance[near].mean() < distance[anywhere].mean() / 2


def test_a_users_strategy():
    class Rightmost(Strategy):
        def priority(self, model, X):
            return X[:, 0]

    asked = Rightmost(LogisticRegression(), 15, batch_size=10, random_state=0).fit(X, Y).queried_
    assert asked[10:].tolist() == [row for row in np.argsort(-X[:, 0]) if row not in asked[:10]][:5]


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    figure.canvas.draw()
    plt.close(figure)


def test_learning_curves(ax):
    assert plot.learning_curves(POWER_LAWS, rate=0.5, ax=ax) is ax
    assert ax.lines[-1].get_ydata() == pytest.approx(0.1 * (BUDGETS / 10) ** -0.5)
    assert ax.lines[1].get_label() == r"\$slow"


@pytest.mark.parametrize("learner", [KernelAKALLS, AKALLS])
@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_pictures_of_a_pool(ax, learner, columns):
    frame = pd.DataFrame(X[:, : len(columns)], columns=columns)
    model = make_pipeline(StandardScaler(), learner(30, random_state=0)).fit(frame, Y)
    mesh, asked, *statuses = plot.regions(
        model, frame, plot.questions(model, frame, ax=plot.boundary(model, frame, ax))
    ).collections
    assert (set(mesh.get_array().ravel()), ax.get_xlabel()) == ({0, 1}, "a")
    assert asked.get_offsets()[:, 0].tolist() == X[model[-1].queried_, 0].tolist()
    assert sum(len(dots.get_offsets()) for dots in statuses) == len(X)
    with pytest.raises(ValueError, match="one or two features"):
        plot.boundary(model, np.zeros((5, 3)), ax)


@pytest.mark.parametrize("learner", [AdaptiveMargin, RobustMargin])
def test_bands(ax, learner):
    model = learner(100, random_state=0).fit(X, Y)
    assert plot.bands(model, ax).lines[0].get_ydata().tolist() == [epoch.share for epoch in model.epochs_]
