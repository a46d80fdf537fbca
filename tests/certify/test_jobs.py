"""`audit`, `find` and `label_pool` in a campaign."""

from collections import Counter

import numpy as np
import pytest
from helpers import Recorder, blobs
from sklearn.dummy import DummyClassifier

from akalls import Campaign, Distilled, RobustMargin, audit, find, label_pool

X, Y = blobs(1500, apart=5)
IDS = np.arange(1500) + 10_000
KEY = dict(zip(IDS.tolist(), np.array(["no", "yes"])[Y].tolist(), strict=True))
JOBS = {
    "label_pool": lambda campaign, **given: label_pool(campaign, max_error=0.04, **given),
    "find": lambda campaign, **given: find(campaign, positive="yes", recall=0.5, **given),
    "audit": lambda campaign, **given: audit(campaign, **{"budget": 90} | given),
}
each_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)


def at_once(key):
    """A campaign writes such a batch to disk in one go."""
    return lambda ids: [key[name] for name in ids.tolist()]


@pytest.fixture
def opened(tmp_path):
    def campaign(name="labels", rows=slice(None), **options):
        learner = RobustMargin(20, batch_size=20, random_state=0)
        made = Campaign(learner, X[rows], tmp_path / name, ids=IDS[rows], **options)
        return made if made.labels else made.run(at_once(KEY))

    return campaign


@each_job
def test_a_job_that_is_cut_off_resumes_as_if_it_had_not_been(opened, job):
    whole = job(opened("whole"), oracle=at_once(KEY))
    first = Recorder(KEY, len(whole.asked) - 15, KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        job(opened(), oracle=lambda ids: list(first(ids)))
    resumed = job(opened(), oracle=at_once(KEY))
    assert whole.asked.tolist() == resumed.asked.tolist()
    assert repr(resumed) == repr(whole)


@each_job
def test_a_job_goes_through_ask_and_tell(opened, job):
    campaign, n_sheets = opened(holdout=0.2), 0
    while (result := job(campaign)).stop_reason == "waiting_for_answers":
        ids, n_sheets = campaign.ask(1000), n_sheets + 1
        assert len(ids)
        campaign.tell(ids, [KEY[name] for name in ids.tolist()])
    assert result.stop_reason in ("certified", "budget_spent")
    assert len(result.asked) == len(campaign.labels) - 20
    assert n_sheets <= (1 if job is JOBS["audit"] else 30)


@each_job
def test_a_finished_job_outlasts_a_new_order_and_costs_nothing_more(opened, job):
    done = job(opened(), oracle=at_once(KEY))
    again = job(opened(rows=slice(None, None, -1)), oracle=Recorder({}))
    assert (again.stop_reason, again.asked.tolist()) == (done.stop_reason, done.asked.tolist())


def test_label_pool_waits_for_its_first_answers(tmp_path):
    campaign = Campaign(RobustMargin(0), X, tmp_path / "labels")
    waiting = label_pool(campaign)
    assert (waiting.stop_reason, waiting.certified, waiting.model) == ("waiting_for_answers", False, None)
    assert len(campaign.ask(100)) == 40


def test_a_raised_budget_goes_on_from_the_labels_paid_for(opened, recwarn):
    campaign, oracle = opened(), at_once(KEY)
    results = [label_pool(campaign, oracle=oracle, max_error=0.005, budget=n) for n in (80, 160, 240)]
    assert [len(result.asked) for result in results] == [80, 160, 240]
    assert len(campaign.labels) == 20 + 240
    assert results[2].error_bound < min(results[0].error_bound, 0.05)


def test_the_evidence_serves_other_arguments_and_seeds(opened):
    campaign = opened()
    strict = label_pool(campaign, oracle=at_once(KEY), max_error=0.03)
    lax = label_pool(campaign, oracle=Recorder({}), max_error=0.05, random_state=7)
    assert lax.error_bound == strict.error_bound


def test_a_correction_and_a_renaming_keep_the_certificate(opened):
    campaign = opened()
    done = label_pool(campaign, oracle=at_once(KEY), max_error=0.04)
    first = next(iter(campaign.labels))
    campaign.correct(first, "no" if KEY[first] == "yes" else "yes")
    campaign.rename({"yes": "sure"})
    again = label_pool(campaign, oracle=Recorder({}), max_error=0.04)
    assert again.error_bound == done.error_bound
    assert np.flatnonzero(again.labels != np.where(done.labels == "yes", "sure", "no")).tolist() == [
        first - 10_000
    ]


def test_added_rows_must_earn_their_own_evidence(opened):
    label_pool(opened(rows=slice(1200)), oracle=at_once(KEY), max_error=0.04)
    flipped = KEY | {name: "no" if KEY[name] == "yes" else "yes" for name in IDS[1200:].tolist()}
    result = label_pool(opened(), oracle=at_once(flipped), max_error=0.04)
    assert np.mean(result.labels != list(flipped.values())) <= result.error_bound <= 0.04


def test_removing_the_errors_that_were_drawn_does_not_undo_their_evidence(opened, recwarn):
    noisy = KEY | dict.fromkeys(IDS[::12].tolist(), "yes")
    done = label_pool(opened(), oracle=at_once(noisy), max_error=0.05)
    errors = [name for name in done.asked.tolist() if noisy[name] != KEY[name]]
    kept = ~np.isin(IDS, errors)
    again = label_pool(opened(rows=kept), oracle=Recorder({}), max_error=0.05, budget=0)
    assert round(again.error_bound * kept.sum()) >= round(done.error_bound * 1500)


def test_an_audit_keeps_its_model_until_other_answers_come(opened):
    campaign = opened()
    accuracy = np.mean(campaign.model().predict(X) == list(KEY.values()))
    short = audit(campaign, oracle=at_once(KEY), budget=30)
    longer = audit(campaign, oracle=at_once(KEY), budget=60)
    assert longer.asked[:30].tolist() == short.asked.tolist()
    assert short.low < longer.low <= accuracy <= longer.high
    other = next(name for name in KEY if name not in campaign.labels)
    campaign.tell({other: KEY[other]})
    assert not set(audit(campaign, oracle=at_once(KEY), budget=30).asked) & set(longer.asked)


@pytest.mark.parametrize(
    "learner",
    [
        RobustMargin(20, class_weight={1: 1000}, random_state=0),
        Distilled(RobustMargin(20, random_state=0), DummyClassifier()),
    ],
    ids=["class weights", "distilled"],
)
def test_an_audit_is_about_the_model_that_the_campaign_gives(tmp_path, learner):
    pool, key = blobs(120, apart=2)
    campaign = Campaign(learner, pool, tmp_path / "labels").run(at_once(key))
    accuracy = np.mean(campaign.model().predict(pool) == key)
    report = audit(campaign, oracle=at_once(key))
    assert (report.low, report.high) == pytest.approx((accuracy, accuracy))


def test_an_audit_under_way_follows_a_renaming(opened):
    whole = audit(opened("whole"), oracle=at_once(KEY), budget=40)
    audit(campaign := opened(), oracle=at_once(KEY), budget=20)
    campaign.rename({"yes": "sure"})
    renamed = {name: label.replace("yes", "sure") for name, label in KEY.items()}
    assert repr(audit(campaign, oracle=at_once(renamed), budget=40)) == repr(whole)


def test_classes_that_are_only_guessed_count_in_an_audit_and_an_early_stop(tmp_path):
    pool, key = blobs(120, classes=8, apart=8)
    campaign = Campaign(RobustMargin(3, random_state=0), pool, tmp_path / "labels", guesses=key)
    with pytest.warns(UserWarning, match="budget_spent"):
        early = label_pool(campaign.run(at_once(key)), oracle=Recorder({}), budget=0)
    assert np.mean(early.labels == key) > 0.9
    assert early.counts == Counter(early.labels.tolist())
    assert audit(campaign, oracle=at_once(key)).low > 0.9


@each_job
def test_a_campaign_brings_its_own_labels(opened, job):
    with pytest.raises(ValueError, match="leave out known="):
        job(opened(), known={10_000: "no"})


def test_label_pool_waits_when_every_row_is_out_with_others(tmp_path):
    campaign = Campaign(RobustMargin(30), X[:30], tmp_path / "labels")
    campaign.ask(30, annotator="a")
    assert label_pool(campaign).stop_reason == "waiting_for_answers"
