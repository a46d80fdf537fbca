"""Held-out questions, the report, suspects, the export, and the sessions that jobs get."""

import numpy as np
import pytest
from helpers import Recorder, blobs
from scipy.stats import beta
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from akalls import Campaign, Distilled, RobustMargin, StopLabelling
from akalls.campaign._report import make_report
from akalls.strategies import MarginSampling, Passive

X, Y = blobs(600, classes=3, apart=3.5)
WORDS = np.array(["card", "loan", "fraud"])[Y]


def open_campaign(path, budget=100, **options):
    return Campaign(RobustMargin(budget, random_state=0), X, path, **options)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return open_campaign(tmp_path_factory.mktemp("done") / "labels.db", 120, holdout=0.3).run(Recorder(WORDS))


def test_held_out_answers_change_neither_questions_nor_model(finished, path):
    lies = np.where(np.isin(np.arange(600), finished.held_out), "other", WORDS)
    other = open_campaign(path, 120, holdout=0.3).run(Recorder(lies))
    assert list(other.labels) == list(finished.labels)
    assert (other.model().predict_proba(X) == finished.model().predict_proba(X)).all()
    assert other.report().accuracy == 0
    assert not set(finished.held_out) & set(open_campaign(path, 120, holdout=0).model().answers_)


def test_held_out_rows_are_mixed_in_and_do_not_depend_on_the_learner(finished, path):
    held = np.isin(list(finished.labels), finished.held_out)
    assert np.abs(held.cumsum() - 0.3 * np.arange(1, 121)).max() < 3
    other = Campaign(Passive(KNeighborsClassifier(1), budget=120, random_state=0), X, path, holdout=0.3)
    assert other.run(Recorder(Y)).held_out.tolist() == finished.held_out.tolist()


def test_a_whole_pool_can_be_asked_with_a_holdout(path):
    campaign = Campaign(RobustMargin(50, random_state=0), X[:30], path, holdout=0.3).run(Recorder(Y))
    assert (len(campaign.labels), campaign.model().stop_reason_) == (30, "pool_exhausted")
    assert 9 <= len(campaign.held_out) <= 11


def test_the_report_counts_the_models_hits_on_the_held_out_rows(finished):
    report, rows = finished.report(delta=0.1), finished.held_out
    predicted = finished.model().predict(X[rows])
    hits, n = int((predicted == WORDS[rows]).sum()), len(rows)
    assert (report.n_held_out, report.n_labels, report.n_skipped) == (n, 120 - n, 0)
    exact = (
        hits / n,
        beta.ppf(0.05, hits, n - hits + 1),
        beta.ppf(0.95, hits + 1, n - hits) if hits < n else 1,
    )
    assert (report.accuracy, report.low, report.high) == pytest.approx(exact)
    for line in report.classes.rows():
        actual, called = WORDS[rows] == line["label"], predicted == line["label"]
        assert (line["recall"], line["precision"]) == (called[actual].mean(), actual[called].mean())
    assert report.curve["n_labels"] == [10, 20, 40, 80, 120 - n]
    assert f"{report.accuracy:.1%}" in str(report)


def test_each_point_of_the_curve_is_the_model_of_that_time(finished, path):
    early, rows = open_campaign(path), finished.held_out
    early.tell(dict(list(finished.model().answers_.items())[:20]))
    assert finished.report().curve["accuracy"][1] == early.model().score(X[rows], WORDS[rows])


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(("n_classes", "helps"), [(2, False), (150, True)])
def test_whether_more_labels_help(path, n_classes, helps):
    pool, y = blobs(2000, classes=n_classes, apart=12)
    learner = Passive(KNeighborsClassifier(1), budget=450, batch_size=150, random_state=0)
    assert (
        Campaign(learner, pool, path, holdout=0.66).run(lambda ids: y[ids]).report().still_improving is helps
    )


def test_labels_for_a_rare_class_are_not_called_useless_for_gaining_under_two_points():
    truth = np.arange(3000) < 30
    predictions = {20: np.zeros(3000, bool), 40: truth}
    report = make_report(40, truth, predictions, 20, truth, [False, True], 0, 0.05)
    assert (report.gain, report.gain_high < 0.02, report.still_improving) == (pytest.approx(0.01), True, True)


def test_a_report_without_held_out_answers_claims_nothing(path):
    campaign = open_campaign(path)
    campaign.tell(range(20), Y[:20])
    report = campaign.report()
    assert (np.isnan(report.accuracy), report.low, report.high, report.still_improving) == (True, 0, 1, None)
    assert "holdout" in str(report)


def test_new_rows_are_drawn_first_until_the_sample_is_uniform_again(path):
    learner = Passive(KNeighborsClassifier(1), budget=40, random_state=0)
    Campaign(learner, X[:300], path, ids=range(300), holdout=0.5).run(Recorder(Y))
    grown = Campaign(learner, X, path, ids=range(600))
    assert grown.report().n_skipped > 0
    grown.budget = 120
    assert grown.run(Recorder(Y)).report().n_skipped == 0


@pytest.mark.parametrize(
    "learner", [RobustMargin(0, random_state=0), MarginSampling(ExtraTreesClassifier(10), random_state=0)]
)
def test_slips_come_first_among_the_suspects(path, learner):
    pool, y = blobs(100, classes=3, apart=8)
    campaign, slips = Campaign(learner, pool, path), [*np.unique(y, return_index=True)[1], 90]
    campaign.tell(range(100), np.where(np.isin(range(100), slips), (y + 1) % 3, y))
    campaign.settle(90, (y[90] + 1) % 3)
    suspects = campaign.suspects(3)
    assert dict(zip(suspects["id"], suspects["suggestion"], strict=True)) == {
        row: y[row] for row in slips[:3]
    }


def test_no_held_out_row_is_a_suspect(finished):
    assert set(finished.suspects()["id"]) == finished.labels.keys() - set(finished.held_out)


@pytest.mark.parametrize("learner", [RobustMargin(), Distilled(RobustMargin(), LogisticRegression())])
def test_a_persons_answer_stands_over_the_models(path, learner):
    campaign = Campaign(learner, X, path)
    assert set(campaign.export()["source"]) == {"none"}
    campaign.tell(range(4, 60), WORDS[4:60])
    wrong = np.array(["loan", "fraud", "card"])[Y]
    campaign.tell({0: wrong[0], 1: None, 2: wrong[2], 3: wrong[3]}, annotator="ann")
    campaign.tell([2, 3], WORDS[2:4], annotator="bo")
    campaign.tell(3, wrong[3], annotator="cy")
    table = campaign.export()
    assert table["source"] == ["person", "model", "tie"] + ["person"] * 57 + ["model"] * 540
    assert [table["label"][row] for row in (0, 2, 3)] == [wrong[0], WORDS[2], wrong[3]]
    assert [table["confidence"][row] for row in (0, 2, 3)] == [1, 1 / 2, 2 / 3]
    assert table["label"][60:] == campaign.model().predict(X[60:]).tolist()
    if isinstance(learner, RobustMargin):
        assert table["confidence"][60:] == pytest.approx(campaign.model().predict_proba(X[60:]).max(axis=1))


def test_guesses_steer_as_in_fit_and_count_in_the_export(path):
    noise = np.random.default_rng(0).normal(size=(600, 2))
    campaign = Campaign(RobustMargin(30, random_state=0), noise, path, guesses=WORDS).run(Recorder(WORDS))
    fitted = RobustMargin(30, random_state=0).fit(noise, oracle=Recorder(WORDS), guesses=WORDS)
    assert list(campaign.labels) == fitted.queried_.tolist()
    campaign = Campaign(RobustMargin(50, random_state=0), noise, path, guesses=WORDS, holdout=0.5)
    campaign.run(Recorder(WORDS)).rename({"card": "cards"})
    table = campaign.export()
    assert np.mean(table["label"] == np.where(Y == 0, "cards", WORDS)) > 0.9
    assert (table["source"].count("person"), campaign.report().accuracy > 0.8) == (50, True)


def test_the_export_has_classes_that_only_the_guesses_name(path):
    pool, y = blobs(120, classes=8, apart=8)
    campaign = Campaign(RobustMargin(3, random_state=0), pool, path, guesses=y).run(Recorder(y))
    assert np.mean(campaign.export()["label"] == y) > 0.9


def test_class_weights_count_in_the_export_beside_guesses(path):
    learner = RobustMargin(class_weight={"card": 1, "loan": 1, "fraud": 1e9}, random_state=0)
    campaign = Campaign(learner, np.random.default_rng(0).normal(size=(600, 2)), path, guesses=WORDS)
    campaign.tell(range(30), WORDS[:30])
    assert set(campaign.export()["label"][30:]) == {"fraud"}


def test_a_job_without_an_oracle_asks_through_ask_and_tell(path):
    campaign, rows = open_campaign(path, budget=0), np.array([9, 4, 7])
    for _ in range(2):
        session = campaign.session("audit", None)
        session.ledger.budget = 10
        with pytest.raises(StopLabelling):
            session.ledger.buy(rows)
        session.job_state.save("draws", [9, 4, 7])
    assert campaign.ask(5, annotator="ann").tolist() == [9, 4, 7]
    campaign.tell(rows, WORDS[rows], annotator="ann")
    session = open_campaign(path, budget=0).session("audit", None)
    assert (session.ledger.labels(), session.job_state.load("draws")) == (campaign.labels, [9, 4, 7])
    assert campaign.session("label_pool", None).job_state.load("draws") is None


def test_a_job_leaves_a_persons_rows_alone(path):
    campaign, oracle = open_campaign(path), Recorder(Y)
    theirs = campaign.ask(2, annotator="ann")
    session = campaign.session("audit", oracle)
    with pytest.raises(StopLabelling):
        session.ledger.buy(np.r_[theirs, 5])
    assert (oracle.asked, session.ledger.labels()) == ([5], {5: Y[5]})
    session.spend(12)
    assert not set(theirs) & set(oracle.asked)


def test_a_job_never_trains_on_held_out_rows(path):
    campaign = open_campaign(path, 40, holdout=0.5)
    campaign.ask(6)
    campaign.tell(dict.fromkeys(campaign.held_out.tolist(), "other"))
    session = campaign.session("label_pool", Recorder(WORDS))
    session.ledger.budget = 200
    session.spend(30)
    session.ledger.buy(np.arange(60))
    learner = session.fitted_learner("in_progress")
    assert learner.answers_.keys() == campaign.labels.keys() - set(campaign.held_out)
    assert set(campaign.held_out) & set(range(60))
    chances = session.probabilities(learner, np.arange(600))
    assert (
        np.array(session.ledger.answers().classes)[chances.argmax(axis=1)].tolist()
        == learner.predict(X).tolist()
    )
