import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import Recorder, blobs
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import akalls
from akalls import AKALLS, Campaign, Distilled, KernelAKALLS, RobustMargin, label_pool
from akalls.base import Answers, check_learner
from akalls.experiments import compare
from akalls.strategies import MarginSampling, Passive, Strategy

X, Y = blobs(300, apart=4)
WORDS = np.array(["no", "yes"])[Y]


class Nearest(Strategy):
    to: float = 0.0

    def priority(self, model, X):
        return -np.abs(X[:, 0] - self.to)


def test_a_strategy_with_a_parameter_of_its_own(tmp_path):
    strategy = clone(Nearest(LogisticRegression(), 15, to=1.5, batch_size=10, random_state=0))
    asked = strategy.fit(X, Y).queried_.tolist()
    assert asked[10:] == [row for row in np.argsort(np.abs(X[:, 0] - 1.5)) if row not in asked[:10]][:5]
    assert list(Campaign(strategy, X, tmp_path / "labels.db").run(Recorder(Y)).labels) == asked
    assert compare({"ours": strategy}, (X, Y), [20], seeds=1).errors["ours"].item() < 0.2


def test_choosing_a_whole_batch_sees_the_labels_and_the_pending_rows(tmp_path):
    states = []

    class Watching(Strategy):
        def choose(self, state, n):
            states.append(state)
            return state.rng.choice(state.candidates, n, replace=False)

    campaigns = [Campaign(Watching(SVC(), random_state=0), X, tmp_path / name) for name in "ab"]
    for campaign in campaigns:
        campaign.tell({5: "yes", 6: None, 7: "no"})
        first, second = campaign.ask(3), campaign.ask(3)
    state = states[-1]
    assert (state.labelled.tolist(), state.labels.tolist()) == ([5, 7], ["yes", "no"])
    assert set(state.candidates) == set(range(300)) - {5, 6, 7, *state.pending}
    assert (state.pending.tolist(), state.model.classes_.tolist()) == (first.tolist(), ["no", "yes"])
    assert campaigns[0].pending.tolist() == [*first, *second]


@pytest.mark.parametrize("seed", range(4))
def test_the_estimator_is_fitted_on_the_real_labels(seed):
    estimator = LogisticRegression(class_weight={"yes": 30, "maybe": 2})
    model = MarginSampling(estimator, 30, classes=["yes", "no", "maybe"], random_state=seed).fit(X, WORDS)
    direct = LogisticRegression(class_weight={"yes": 30}).fit(X[model.queried_], WORDS[model.queried_])
    assert model.estimator_.coef_ == pytest.approx(direct.coef_)
    assert (model.predict(X) == direct.predict(X)).all()
    assert model.predict_proba(X)[:, 1:] == pytest.approx(direct.predict_proba(X) * 32 / 33)


def as_given():
    columns = {"size": X[:, 0], "kind": WORDS}
    by_name = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["kind"]))
    return [
        (HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2), np.where(Y[:, None], np.nan, X)),
        (make_pipeline(by_name, LogisticRegression()), pd.DataFrame(columns)),
        (make_pipeline(by_name, LogisticRegression()), pl.DataFrame(columns)),
        (make_pipeline(TfidfVectorizer(), SVC()), [f"{word} thanks" for word in WORDS]),
    ]


@pytest.mark.parametrize(("estimator", "rows"), as_given(), ids=["NaN", "pandas", "polars", "texts"])
def test_the_estimator_gets_the_features_as_given(estimator, rows):
    model = MarginSampling(estimator, 20, batch_size=10, random_state=0).fit(rows, oracle=Recorder(WORDS))
    assert model.score(rows, WORDS) == model.estimator_.score(rows, WORDS) > 0.95


@pytest.mark.parametrize("wrap", [MarginSampling, lambda estimator: Distilled(RobustMargin(), estimator)])
@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogisticRegression(), "NaN in row 299"),
        (make_pipeline(StandardScaler(), LogisticRegression()), "NaN in row 299"),
        (LinearRegression(), "must be a scikit-learn classifier"),
    ],
)
def test_what_the_estimator_would_refuse_costs_no_label(wrap, estimator, message):
    oracle = Recorder(Y)
    with pytest.raises((ValueError, TypeError), match=message):
        wrap(estimator).fit(np.r_[X[:-1], [[np.nan, 0]]], oracle=oracle)
    assert not oracle.batches


def test_label_pool_takes_a_model_without_probabilities():
    result = label_pool(MarginSampling(SVC()), X, Recorder(Y), max_error=0.2, random_state=0)
    assert np.mean(result.labels != Y) <= result.error_bound <= 0.2


@pytest.mark.parametrize(
    "learner",
    [
        *(getattr(akalls, name)() for name in ("AKALLS", "AdaptiveMargin", "KernelAKALLS", "RobustMargin")),
        MarginSampling(LogisticRegression()),
        Distilled(RobustMargin(), LogisticRegression()),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_the_contract(learner):
    assert check_learner(learner) is None


def test_the_contract_checks_catch_a_proposal_that_remembers_its_calls():
    calls = []

    class Impure(Strategy):
        def choose(self, state, n):
            calls.append(n)
            return np.roll(state.candidates, len(calls))[:n]

    with pytest.raises(AssertionError, match=r"(?s)depend only on the seed.*so that a campaign can resume"):
        check_learner(Impure(LogisticRegression()))


@parametrize_with_checks([Distilled(RobustMargin(random_state=0), LogisticRegression())])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_distilled_gives_a_plain_model_that_beats_one_fitted_on_the_answers():
    rows, y = blobs(1500, d=12, classes=4, apart=5)
    forest = RandomForestClassifier(20, random_state=0)
    model = Distilled(KernelAKALLS(30, random_state=0), forest).fit(rows[:1000], oracle=Recorder(y))
    assert b"akalls" not in pickle.dumps(model.estimator_)
    on_answers = clone(forest).fit(rows[model.queried_], y[model.queried_])
    assert model.estimator_.score(rows[1000:], y[1000:]) > on_answers.score(rows[1000:], y[1000:]) + 0.02


def test_an_answer_stands_over_an_inferred_label():
    wrong = {int(row): 1 - Y[row] for row in np.argsort(X[:, 0])[[0, -1]]}
    model = Distilled(RobustMargin(40, random_state=0), RandomForestClassifier(1, bootstrap=False))
    model.fit(X, oracle=Recorder(Y), known=wrong)
    assert model.predict(X[list(wrong)]).tolist() == list(wrong.values())


def test_distilled_in_campaigns_and_comparisons(tmp_path):
    model = Distilled(make_pipeline(StandardScaler(), RobustMargin(20, random_state=0)), LogisticRegression())
    stored = Campaign(model, X, tmp_path / "labels.db").run(Recorder(WORDS)).model()
    assert stored.estimator_.coef_ == pytest.approx(model.fit(X, WORDS).estimator_.coef_)
    learners = {"proposing": model, "looping": Distilled(AKALLS(), LogisticRegression())}
    assert max(errors.max() for errors in compare(learners, (X, Y), [20, 40], seeds=1).errors.values()) < 0.15


def test_distilled_keeps_the_labels_when_the_estimator_fails():
    model, oracle = Distilled(RobustMargin(20), LogisticRegression(max_iter=-1)), Recorder(Y)
    with pytest.raises(ValueError, match="'max_iter' parameter") as caught:
        model.fit(X, oracle=oracle)
    assert list(caught.value.answers) == list(model.answers_) == oracle.asked


def test_a_model_of_early_answers_knows_only_their_classes():
    learner = MarginSampling(LogisticRegression())
    proposer = learner.make_proposer(learner.check_rows(X, reset=True), 0)
    rows = np.r_[np.flatnonzero(Y == 0)[:5], np.flatnonzero(Y == 1)[:5]]
    learner.fit_answers(proposer, Answers(rows, Y[rows], ("a", "b", "named later")))
    assert learner.code_probabilities(X[rows]).argmax(axis=1).tolist() == Y[rows].tolist()


class NeedsFifteen(LogisticRegression):
    def fit(self, X, y):
        if len(y) < 15:
            raise ValueError("Too few rows.")
        return super().fit(X, y)


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(15), NeedsFifteen()])
def test_questions_stay_random_while_the_labels_are_too_few_for_the_estimator(estimator):
    rows, y = blobs(300, d=8, apart=4)
    with pytest.warns(UserWarning, match="cannot be used on the labels so far"):
        model = MarginSampling(estimator, 40, batch_size=5, random_state=0).fit(rows, y)
    random = Passive(estimator, 40, random_state=0).fit(rows, y)
    assert model.queried_[:15].tolist() == random.queried_[:15].tolist()
    assert model.queried_[35:].tolist() != random.queried_[35:].tolist()


def test_an_estimator_with_a_bad_parameter_is_not_waited_for():
    with pytest.raises(ValueError, match="'max_iter' parameter") as caught:
        MarginSampling(LogisticRegression(max_iter=-1), batch_size=10, random_state=0).fit(X, Y)
    assert len(caught.value.answers) == 10


def test_margin_sampling_refuses_an_estimator_without_scores_before_any_label():
    with pytest.raises(TypeError, match="OutputCodeClassifier has neither"):
        MarginSampling(OutputCodeClassifier(SVC())).fit(X, oracle=(oracle := Recorder(Y)))
    assert not oracle.batches


def test_distilled_takes_ids_that_can_be_read_only_once():
    model = Distilled(RobustMargin(20, random_state=0), SVC()).fit(X, Y, ids=map(str, range(300)))
    assert model.answers_ == {name: Y[int(name)] for name in model.queried_}
    assert model.score(X, Y) > 0.9
