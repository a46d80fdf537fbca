"""Annotators, leases, second opinions, and changes to the classes."""

import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import Recorder, blobs
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score
from sklearn.neighbors import KNeighborsClassifier

from akalls import Campaign, StopLabelling, read_labels
from akalls.campaign import read_options
from akalls.strategies import Passive, Strategy

X, Y = blobs(300, classes=3)
WORDS = np.array(["card", "loan", "fraud"])[Y]


def open_campaign(path, budget=40, classes=None, **options):
    return Campaign(
        Passive(KNeighborsClassifier(1), budget=budget, classes=classes, random_state=0), X, path, **options
    )


@pytest.fixture
def campaign(path):
    return open_campaign(path)


def test_the_majority_stands_and_a_tie_goes_to_a_third_person(campaign):
    campaign.tell([1, 2], ["card", "loan"], annotator="ann")
    campaign.tell([1, 2], ["loan", "loan"], annotator="bo")
    assert (campaign.labels, campaign.pending.tolist(), campaign.remaining) == ({2: "loan"}, [1], 39)
    assert campaign.disagreements().rows() == [
        {"id": 1, "label": None, "status": "tie", "annotators": ["ann", "bo"], "answers": ["card", "loan"]}
    ]
    assert 1 not in campaign.ask(2, annotator="ann")
    assert campaign.ask(2, annotator="cy")[0] == 1
    campaign.tell({1: None}, annotator="cy")
    assert campaign.ask(1, annotator="di").tolist() == [1]
    campaign.tell(1, "card", annotator="di")
    assert (campaign.labels[1], campaign.disagreements()["status"], campaign.remaining) == (
        "card",
        ["majority"],
        35,
    )


def test_a_tie_is_not_bought_past_the_budget(path):
    campaign = open_campaign(path, budget=0)
    campaign.tell(1, "card", annotator="ann")
    campaign.tell(1, "loan", annotator="bo")
    assert not len(campaign.ask(annotator="cy"))
    campaign.budget = 1
    assert campaign.ask(5, annotator="cy").tolist() == [1]


def test_contradicting_oneself_is_an_error_however_the_name_is_typed(campaign):
    campaign.tell(1, "card", annotator="Ann")
    with pytest.raises(ValueError, match="contradicts 'card' by 'Ann'"):
        campaign.tell(1, "loan", annotator=" ann ")
    with pytest.raises(ValueError, match="must be a name"):
        campaign.tell(1, "loan", annotator=" ")


def test_corrections_and_rulings(campaign):
    for who in ("ann", "bo", "cy"):
        campaign.tell([1, 2], ["card", "card"], annotator=who)
    campaign.correct(1, "loan", annotator="ann")
    campaign.correct(2, "loan")  # by someone who had not answered
    campaign.tell(2, "card", annotator="di")
    assert (campaign.labels, campaign.disagreements()["status"]) == (
        {1: "card", 2: "loan"},
        ["majority", "settled"],
    )
    campaign.settle(1, "loan", annotator="ann")
    campaign.undo(2)
    assert campaign.labels == {1: "loan", 2: "card"}


def test_undo_gives_the_question_back_to_its_annotator(campaign):
    (row,) = campaign.ask(1, annotator="ann")
    campaign.tell(row, "card", annotator="ann")
    with pytest.raises(ValueError, match="no answer by 'bo'"):
        campaign.undo(row, annotator="bo")
    campaign.undo(row, annotator="ann")
    assert (campaign.labels, campaign.leased("ann").tolist(), campaign.remaining) == ({}, [row], 39)
    assert row not in campaign.ask(3, annotator="bo")


@pytest.mark.parametrize(("overlap", "twice"), [(0.25, 20), (1, 50)])
def test_overlap_is_met_within_the_budget_even_if_one_person_goes_first(path, overlap, twice):
    campaign = open_campaign(path, 100, overlap=overlap)
    first, second = Recorder(WORDS), Recorder(WORDS)
    campaign.run(first, annotator="ann")
    open_campaign(path, 100).run(second, annotator="bo")
    assert len(first.asked) + len(second.asked) == 100
    assert set(second.asked) <= set(first.asked)
    assert campaign.agreement().n_rows == len(second.asked) == pytest.approx(twice, abs=1)


def test_a_sheet_that_went_out_without_a_name_frees_its_second_opinions(path):
    campaign = open_campaign(path, overlap=1)
    ids = campaign.ask(3)
    campaign.tell(ids, WORDS[ids], annotator="ann")
    assert campaign.ask(3, annotator="bo").tolist() == ids.tolist()


def test_agreement_equals_its_definitions(campaign):
    rng = np.random.default_rng(0)
    votes = {who: {row: rng.choice([Y[row], 0]) for row in range(40) if rng.random() < 0.7} for who in "abc"}
    for who, labels in votes.items():
        campaign.tell(labels | {50: None}, annotator=who)
    units = [unit for row in range(40) if len(unit := [v[row] for v in votes.values() if row in v]) > 1]
    values = [value for unit in units for value in unit]
    within = sum((a != b) / (len(unit) - 1) for unit in units for a, b in permutations(unit, 2)) / len(values)
    between = np.mean([a != b for a, b in permutations(values, 2)])
    agreement = campaign.agreement()
    assert (agreement.observed, agreement.alpha) == pytest.approx((1 - within, 1 - within / between))
    assert len(agreement.pairs) == 3
    for pair in agreement.pairs.rows():
        a, b = votes[pair["annotator"]], votes[pair["other"]]
        assert pair["kappa"] == pytest.approx(
            cohen_kappa_score(*zip(*[(a[r], b[r]) for r in a if r in b], strict=True))
        )


def test_an_abandoned_question_returns_and_is_charged_once(campaign, wait):
    a, b, c = campaign.ask(3, annotator="ann", lease=60).tolist()
    campaign.release(c, annotator="ann")
    campaign.release(a, annotator="bo")
    assert campaign.ask(annotator="bo").tolist() == [c]
    assert campaign.renew([b, c], annotator="ann", lease=600).tolist() == [b]
    wait(100)
    assert campaign.ask(annotator="bo").tolist() == [a]
    assert (campaign.leased("ann").tolist(), campaign.leased("bo").tolist()) == ([b], [c, a])
    campaign.tell(a, "card", annotator="ann")  # late, but paid for
    assert (campaign.labels, campaign.leased("bo").tolist(), campaign.remaining) == ({a: "card"}, [c], 37)


def test_two_runs_never_pay_for_the_same_row(campaign, path):
    theirs, inner = campaign.ask(3, annotator="ann").tolist(), Recorder(WORDS)

    def outer(ids):
        open_campaign(path).run(inner)
        return WORDS[ids]

    assert len(campaign.run(outer).labels) == 37 > len(inner.asked)
    assert campaign.history()["event"].count("question") == 40
    assert campaign.pending.tolist() == theirs
    assert list(path.parent.iterdir()) == [path]


def test_the_rows_of_a_run_that_quit_return_at_once(campaign):
    oracle = Recorder(WORDS, 3, StopLabelling)
    assert campaign.run(oracle).ask(annotator="ann").tolist() == oracle.batches[0][3:]


def test_tell_does_not_wait_for_the_learner(path):
    choosing, told = threading.Event(), threading.Event()

    class Slow(Strategy):
        def choose(self, state, n):
            choosing.set()
            assert told.wait(30)
            return np.sort(state.candidates)[:n]

    campaign = Campaign(Slow(KNeighborsClassifier(1)), X, path)
    campaign.tell(range(20), WORDS[:20])
    with ThreadPoolExecutor() as threads:
        asked = threads.submit(campaign.ask, 2, annotator="ann")
        assert choosing.wait(30)
        campaign.tell(20, "card", annotator="bo")
        assert campaign.progress().n_labelled == 21
        told.set()
    assert sorted(asked.result()) == [21, 22]


def test_threads_share_a_budget(campaign):
    with ThreadPoolExecutor() as threads:
        oracles = {who: Recorder(WORDS) for who in "abc"}
        list(threads.map(lambda who: campaign.run(oracles[who], annotator=who), oracles))
    assert sorted(row for oracle in oracles.values() for row in oracle.asked) == sorted(campaign.labels)
    assert len(campaign.labels) == 40


def test_the_work_of_tell_does_not_grow_with_the_answers(tmp_path, monkeypatch):
    connect, steps = sqlite3.connect, Counter()

    def watched(database, **options):
        connection = connect(database, **options)
        connection.set_progress_handler(lambda: steps.update([database]), 1)
        return connection

    campaigns = [open_campaign(tmp_path / name) for name in "ab"]
    for campaign, n in zip(campaigns, (3, 290), strict=True):
        campaign.tell(range(n), WORDS[:n])
    monkeypatch.setattr(sqlite3, "connect", watched)
    for campaign in campaigns:
        campaign.tell(299, "card")
    assert steps[campaigns[1].path] < 1.1 * steps[campaigns[0].path]


def test_history_keeps_everything_and_repeats_add_nothing(campaign):
    (row,) = campaign.ask(1, annotator="ann").tolist()
    for _ in range(2):
        campaign.tell(row, "card", annotator="ann")
    campaign.correct(row, "loan", annotator="ann")
    campaign.rename({"loan": "loans"}, annotator="bo")
    campaign.retract(row)
    history = campaign.history(last=5)
    assert [tuple(line.values())[1:] for line in history.rows()] == [
        ("question", row, "ann", None, "chosen"),
        ("answer", row, "ann", "card", ""),
        ("correction", row, "ann", "loan", ""),
        ("rename", None, "bo", None, "loan → loans"),
        ("retraction", row, None, None, ""),
    ]
    assert history["time"] == sorted(history["time"])


def test_every_table_goes_to_pandas_and_polars(campaign):
    for _ in range(2):  # empty, then not
        tables = [campaign.history(), campaign.answers(), campaign.disagreements(), campaign.suspects()]
        for table in [*tables, campaign.export(), campaign.agreement().pairs]:
            assert pd.DataFrame(table).shape == pl.DataFrame(table).shape == (len(table), len(table.keys()))
            assert pl.Object not in pl.DataFrame(table).dtypes
        campaign.tell(range(120), WORDS[:120])
        campaign.tell(range(9), WORDS[1:10], annotator="ann")


def test_options_are_read_without_the_pool(path):
    assert read_options(path) == {}
    open_campaign(path).options = {"id": "ticket"}
    assert read_options(path) == open_campaign(path).options == {"id": "ticket"}


def test_a_file_put_back_from_a_copy_is_read_anew(campaign, path):
    copy = path.read_bytes()
    campaign.tell(1, "card")
    path.write_bytes(copy)
    open_campaign(path).tell([2, 3], ["loan", "loan"])
    assert campaign.labels == {2: "loan", 3: "loan"}


@pytest.mark.parametrize("classes", [None, ["card", "loan", "fraud"]])
def test_renaming_reaches_answers_sheets_oracles_and_later_openings(path, classes):
    campaign = open_campaign(path, classes=classes)
    campaign.tell([1, 2, 3], ["card", "loan", "fraud"])
    campaign.tell(2, "fraud", annotator="ann")
    for _ in range(2):  # as when a script is run again
        campaign.rename({"card": "Cards", "fraud": " LOAN"})
    campaign = open_campaign(path, classes=classes)
    campaign.tell([1, 4], ["card", "Card "])
    assert campaign.labels == read_labels(path) == {1: "Cards", 2: "loan", 3: "loan", 4: "Cards"}
    assert campaign.run(Recorder(WORDS)).model().classes_.tolist() == campaign.classes == ["Cards", "loan"]


def test_classes_can_be_swapped_or_all_become_text(campaign):
    campaign.tell([1, 2], [0, 1])
    campaign.rename({0: 1, 1: 0})
    campaign.tell(3, 0)
    campaign.rename({0: "no", 1: "yes"})
    assert campaign.labels == {1: "yes", 2: "no", 3: "no"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.rename({"cart": "cards"}), "not one of the classes"),
        (lambda c: c.rename({"card": 7}), "mix text and numbers"),
        (lambda c: c.rename({"card": " "}), "missing value"),
        (lambda c: c.add_class(0.5), "Unknown label type"),
        (lambda c: c.split("card", ["credit", "Credit"]), "at least two"),
    ],
)
def test_a_bad_change_of_classes_changes_nothing(campaign, path, change, message):
    campaign.tell([1, 2], ["card", "loan"])
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        change(campaign)
    assert path.read_bytes() == before


def test_the_campaigns_classes_outlast_the_learners(path):
    campaign = open_campaign(path, classes=["card", "loan"])
    campaign.add_class("fraud")
    campaign.rename({"card": "cards"})
    assert open_campaign(path, classes=["card", "loan"]).classes == ["cards", "loan", "fraud"]
    campaign.tell(1, "loan")
    assert open_campaign(path, classes=["card", "Loan", "x"]).classes == ["cards", "Loan", "x", "fraud"]
    assert campaign.labels == {1: "Loan"}
    with pytest.raises(ValueError, match="'Loan' is not in classes"):
        open_campaign(path, classes=["card", "x"])


@pytest.mark.parametrize("classes", [None, ["card", "loan", "fraud"]])
def test_a_split_class_is_asked_again_at_no_charge(path, classes):
    campaign = open_campaign(path, classes=classes).run(Recorder(WORDS))
    cards = [row for row, label in campaign.labels.items() if label == "card"]
    for _ in range(2):
        campaign.split("card", into=["credit", "debit"])
    assert campaign.pending.tolist() == cards
    assert {campaign.export()["label"][row] for row in cards} == {"card"}
    with pytest.raises(ValueError, match="split into"):
        campaign.tell(cards[0], "card")
    finer = Recorder(np.where(X[:, 1] > 1.4, "credit", "debit"))
    campaign = open_campaign(path, classes=classes).run(finer)
    assert (finer.asked, campaign.remaining) == (cards, 0)
    assert campaign.model().classes_.tolist() == ["credit", "debit", "fraud", "loan"]


def test_a_script_that_splits_a_class_again_keeps_the_answers_since(campaign):
    campaign.tell([1, 2], ["card", "card"])
    for _ in range(2):
        campaign.split("card", into=["card", "debit"])
        assert campaign.labels in ({}, {1: "card", 2: "debit"})
        campaign.tell([1, 2], ["card", "debit"])
    assert campaign.history()["event"].count("split") == 1


STEPS = st.tuples(
    st.sampled_from(["ask", "tell", "tell", "undo", "retract", "release", "merge"]),
    st.sampled_from([None, "ann", "bo"]),
    st.integers(0, 3),
    st.sampled_from(["x", "y", None]),
)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(STEPS, min_size=10, max_size=25))
def test_any_steps_leave_the_labels_of_a_plain_vote(steps):
    with TemporaryDirectory() as folder:
        learner = Passive(KNeighborsClassifier(1), budget=5, random_state=0)
        campaign, votes = Campaign(learner, X[:4], f"{folder}/db", overlap=0.5), {row: {} for row in range(4)}
        for step, who, row, label in steps:
            if step == "ask":
                held = campaign.leased(who)
                assert not any(
                    who in votes[new] or new in held for new in campaign.ask(row + 1, annotator=who)
                )
            elif step == "tell" and votes[row].get(who) is None:
                campaign.tell({row: label}, annotator=who)
                votes[row][who] = label
            elif step == "undo" and who in votes[row]:
                campaign.undo(row, annotator=who)
                del votes[row][who]
            elif step == "retract" and votes[row]:
                campaign.retract(row)
                votes[row] = {}
            elif step == "release":
                campaign.release(annotator=who)
            elif step == "merge" and {"x", "y"} <= set(campaign.classes):
                campaign.rename({"x": "y"})
                campaign.add_class("x")
                votes = {row: {who: v and "y" for who, v in cast.items()} for row, cast in votes.items()}
        counts = {row: [list(cast.values()).count(c) for c in "xy"] for row, cast in votes.items() if cast}
        standing = {
            row: "x" if x > y else "y" if y else None for row, (x, y) in counts.items() if x != y or not x
        }
        reopened = Campaign(learner, X[:4], f"{folder}/db")
        assert campaign.labels == reopened.labels == standing
        assert campaign.progress() == reopened.progress()
        assert counts.keys() - standing.keys() <= set(campaign.pending.tolist())
