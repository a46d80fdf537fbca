import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import blobs
from joblib import parallel_config
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, get_scorer, log_loss, make_scorer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from akalls import AKALLS, AdaptiveMargin, Distilled, KernelAKALLS, MarginBased, RobustMargin, plot
from akalls.experiments import Comparison, MarginSampling, Passive, Task, compare
from akalls.problems import HalfSpace, SmoothBall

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


def curves(ours, theirs, noise=0.0):
    runs = np.exp(noise * np.random.default_rng(0).normal(size=(2, 8, len(BUDGETS))))
    return Comparison(BUDGETS, {"ours": ours * runs[0], "theirs": theirs * runs[1]}, {})


@pytest.mark.parametrize(("theirs", "noise"), [(0.1001, 0), (0.0999, 0), (0.1, 0.1), (0.102, 0.1)])
def test_a_difference_within_the_noise_saves_nothing(theirs, noise):
    saving = curves(0.1, theirs, noise).labels_saved("ours", "theirs")
    assert (saving.value, saving.bound) == (1, None)


def test_a_saving_beyond_the_budgets_is_marked_as_a_bound():
    result = curves(0.1, 0.2)
    ahead, behind = result.labels_saved("ours", "theirs"), result.labels_saved("theirs", "ours")
    assert (str(ahead)[:14], behind.bound, behind.value) == ("at least 32.00", "upper", pytest.approx(1 / 32))
    converging = curves(np.maximum(1 / BUDGETS, 0.02), np.maximum(2 / BUDGETS, 0.02), 0.02)
    assert (
        converging.labels_saved("ours", "theirs").bound,
        POWER_LAWS.labels_saved("fast", "$slow").bound,
    ) == (None, "lower")


def test_the_area_under_a_curve_that_is_straight_in_the_logarithm():
    assert curves(np.linspace(0.5, 0.1, 6), 0.2).area("ours").value == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("scoring", "error"),
    [
        ("f1", lambda model, X, y: 1 - f1_score(y, model.predict(X))),
        ("neg_log_loss", lambda model, X, y: log_loss(y, model.predict_proba(X))),
        (get_scorer("neg_log_loss"), lambda model, X, y: log_loss(y, model.predict_proba(X))),
    ],
)
def test_scoring(scoring, error):
    pool, test, y, y_test = train_test_split(X, Y, test_size=0.3, random_state=0)
    model = Passive(LogisticRegression(), 30, random_state=0)
    result = compare({"a": model}, (X, Y), [30], seeds=1, scoring=scoring)
    assert result.errors["a"].item() == pytest.approx(error(model.fit(pool, y), test, y_test))


@pytest.mark.parametrize(
    ("scoring", "error"),
    [
        (make_scorer(lambda y, predicted: 0.0), 1),
        (make_scorer(lambda y, predicted: -0.5), 1.5),
        (make_scorer(lambda y, predicted: 0.0, greater_is_better=False), 0),
        (lambda model, X, y: 0.0, 1),
        (lambda model, X, y: -0.5, 0.5),
    ],
)
def test_the_worst_score_is_not_taken_for_a_perfect_loss(scoring, error):
    result = compare({"a": Passive(LogisticRegression())}, (X, Y), [10], seeds=1, scoring=scoring)
    assert result.errors["a"].item() == error


def test_mistakes_are_named():
    with pytest.raises(KeyError, match="No learner is called 'slow'"):
        POWER_LAWS.labels_saved("fast", "slow")
    with pytest.raises(ValueError, match="leave pool_size"):
        compare({"a": RobustMargin()}, lambda seed: Task(X, Y, id), [10], pool_size=50)
    with pytest.raises(TypeError, match="margin learner, not this KernelAKALLS"):
        plot.bands(KernelAKALLS())
    with pytest.raises(TypeError, match="KALLS, not this RobustMargin"):
        plot.regions(RobustMargin(), X)


@pytest.mark.parametrize("learner", [AKALLS(), RobustMargin()])
def test_earlier_steps_get_no_label(learner):
    class Spy(StandardScaler):
        def fit(self, X, y=None):
            seen.append(y)
            return super().fit(X)

    seen = []
    compare({"a": make_pipeline(Spy(), learner)}, (X, Y), [20], seeds=1)
    assert seen == [None]
    with pytest.raises(ValueError, match="SelectKBest needs labels"):
        compare({"a": make_pipeline(SelectKBest(k=1), learner)}, (X, Y), [20], seeds=1)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("backend", ["threading", "multiprocessing", "loky"])
def test_every_backend_runs_it_with_scikit_learns_configuration(backend):
    def task(seed):
        return Task(X, Y, lambda model: get_config()["working_memory"])

    with parallel_config(backend=backend), config_context(working_memory=77):
        assert (
            compare({"a": RobustMargin()}, task, [10], seeds=2, n_jobs=2).errors["a"].tolist() == [[77]] * 2
        )


@pytest.mark.parametrize(
    ("learner", "problem", "budget"),
    [
        (KernelAKALLS(), SmoothBall(), 200),
        (AKALLS(), HalfSpace(kappa=1, d=2, strength=0.48), 500),
        (RobustMargin(), HalfSpace(kappa=1.2, d=5), 200),
        (AdaptiveMargin(), HalfSpace(kappa=1.2, d=5), 400),
        (MarginBased(kappa=1.2), HalfSpace(kappa=1.2, d=5), 400),
        (MarginSampling(SVC(kernel="linear", C=30)), HalfSpace(kappa=1.2, d=5), 200),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_learners_questions_beat_random_questions_to_the_same_model(learner, problem, budget):
    risks = []
    for seed in range(3):
        X, y = problem.sample(10 * budget, seed)
        chosen = clone(learner).set_params(budget=budget, random_state=seed).fit(X, y)
        # A pool that the budget covers is labelled whole, so its rows are random questions.
        drawn = clone(chosen).fit(X[:budget], y[:budget])
        risks.append([problem.excess_risk(model, 4096) for model in (chosen, drawn)])
    active, passive = np.mean(risks, axis=0)
    assert active < 0.8 * passive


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


@pytest.mark.parametrize("frame", [pl.DataFrame(X, schema=["a", "b"], orient="row"), pd.DataFrame(X)])
def test_pictures_of_a_distilled_model_on_any_frame(ax, frame):
    learner = make_pipeline(StandardScaler(), KernelAKALLS(15, random_state=0))
    model = Distilled(learner, SVC()).fit(frame, Y)
    mesh, reliable, *_ = plot.regions(model, frame, plot.boundary(model, frame, ax)).collections
    status = model.learner_[-1].row_status(model.learner_[0].transform(frame))
    assert set(mesh.get_array().ravel()) == {0, 1}
    assert reliable.get_offsets().tolist() == X[status == "reliable"].tolist()


@pytest.mark.parametrize("learner", [AdaptiveMargin, RobustMargin])
def test_bands(ax, learner):
    model = learner(100, random_state=0).fit(X, Y)
    assert plot.bands(model, ax).lines[0].get_ydata().tolist() == [epoch.share for epoch in model.epochs_]
