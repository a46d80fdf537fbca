import numpy as np
import pandas as pd
import pytest
from helpers import Recorder
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from akalls import KernelAKALLS, RobustMargin, StopLabelling, find
from akalls.strategies import Passive

RNG = np.random.default_rng(0)
Y = np.arange(3000) % 15 == 0
X = RNG.normal(size=(3000, 2)) + 5 * Y[:, None]
WORDS = np.where(Y, "fraud", np.where(X[:, 0] > 0, "sale", "refund"))
IS_ABOUT_BEES = np.arange(400) % 20 == 7
TEXTS = [
    " ".join(
        [*(f"w{n}" for n in RNG.integers(60, size=8)), "honeybees pollinate" if about else "markets fall"]
    )
    for about in IS_ABOUT_BEES
]


def test_from_a_cold_start_with_ids_and_several_classes():
    ids = [f"r{row}" for row in range(3000)]
    oracle = Recorder(dict(zip(ids, WORDS, strict=True)))
    found = find(RobustMargin(), X, oracle, positive="fraud", recall=0.9, ids=ids, random_state=0)
    assert found.asked.tolist() == oracle.asked == list(found.answers)
    assert len(set(oracle.asked)) == len(oracle.asked) < 900
    assert found.positives.tolist() == [name for name in oracle.asked if oracle.key[name] == "fraud"]
    assert (found.certified, found.stop_reason) == (True, "certified")
    assert 0.9 <= found.recall_bound <= len(found.positives) / 200
    assert found.recall_bound == len(found.positives) / (len(found.positives) + found.most_missed)


def test_known_labels_are_free_and_count_as_found():
    found = find(RobustMargin(), X, Recorder(Y), positive=True, known={0: True, 1: False}, random_state=0)
    assert found.positives[0] == 0
    assert not {0, 1} & set(found.asked.tolist())
    assert Y[found.asked[:250]].sum() >= 190


def test_positives_that_no_feature_shows_are_allowed_for():
    key = Y[:600] | (np.arange(600) % 100 == 1)  # 6 of 46, just too many to miss
    runs = [
        find(RobustMargin(), X[:600], Recorder(key), positive=True, recall=0.88, delta=0.2, random_state=seed)
        for seed in range(10)
    ]
    assert sum(len(found.positives) / 46 < found.recall_bound for found in runs) <= 3
    assert all(found.certified for found in runs)


@pytest.mark.parametrize("pool", [TEXTS, pd.DataFrame({"year": np.arange(400) % 7, "abstract": TEXTS})])
def test_a_query_finds_the_first_positives(pool):
    with pytest.warns(UserWarning, match="budget_spent"):
        found = find(
            KernelAKALLS(),
            pool,
            Recorder(IS_ABOUT_BEES),
            positive=True,
            query="Honeybee",
            budget=40,
            random_state=0,
        )
    assert IS_ABOUT_BEES[found.asked[:8]].all()
    assert len(found.positives) == 20


def test_a_query_still_counts_beside_a_known_positive():
    texts, key = [*TEXTS, "w1 w2 w3 an odd positive"], np.r_[IS_ABOUT_BEES, True]
    options = {"positive": True, "query": "honeybees", "known": {400: True, 0: False}, "budget": 8}
    with pytest.warns(UserWarning, match="budget_spent"):
        found = find(KernelAKALLS(), texts, Recorder(key), random_state=0, **options)
    assert key[found.asked].all()


def test_a_column_beside_the_texts_helps_to_rank_them():
    key = np.arange(400) % 16 == 3
    pool = pd.DataFrame({"abstract": TEXTS, "score": 6 * key + X[:400, 1] - 5 * Y[:400]})
    known = dict(enumerate(key[:100]))
    with pytest.warns(UserWarning, match="budget_spent"):
        found = find(
            KernelAKALLS(), pool, Recorder(key), positive=True, known=known, budget=60, random_state=0
        )
    assert len(found.positives) >= 22


def test_a_budget_too_short_for_a_useful_bound_goes_to_the_likeliest_rows():
    key, known = np.arange(3000) % 100 == 0, {0: True} | dict.fromkeys(range(1, 60), False)
    pool = np.c_[np.linspace(2, -2, 3000)]  # the model prefers early rows, which is hardly ever right
    with pytest.warns(UserWarning, match="budget_spent"):
        found = find(
            Passive(LogisticRegression()),
            pool,
            Recorder(key),
            positive=True,
            known=known,
            budget=32,
            random_state=0,
        )
    assert found.asked.max() < 300


def test_a_pool_without_positives_is_nearly_all_read():
    found = find(
        Passive(DummyClassifier()), X[:400], Recorder(np.zeros(400, int)), positive=1, random_state=0
    )
    assert (found.certified, len(found.positives), found.recall_bound) == (True, 0, 1)
    assert len(found.asked) > 360


def test_a_pool_of_positives_alone():
    found = find(RobustMargin(), X[:100], Recorder(np.ones(100, int)), positive=1, recall=0.8, random_state=0)
    assert found.certified
    assert len(found.positives) >= 80


@pytest.mark.parametrize(
    ("oracle", "budget", "reason", "least_bound"),
    [
        (Recorder(Y), 400, "budget_spent", 0.6),
        (Recorder(Y, 300, StopLabelling), None, "oracle_quit", 0.05),
        (Recorder(np.where(np.arange(3000) % 7, Y, None)), None, "too_many_dont_know", 0.1),
    ],
)
def test_stopping_early_says_what_is_certified(oracle, budget, reason, least_bound):
    with pytest.warns(UserWarning, match="certifies a recall of at least"):
        found = find(RobustMargin(), X, oracle, positive=True, budget=budget, random_state=0)
    assert (found.certified, found.stop_reason) == (False, reason)
    assert least_bound < found.recall_bound <= len(found.positives) / 200
    assert len(found.positives) > 160
    assert len(oracle.asked) <= (budget or 1500)


def test_a_misspelt_class_is_noticed_and_no_answer_is_lost():
    oracle = Recorder(WORDS)
    with pytest.raises(ValueError, match="'fruad' looks like a misspelling of 'fraud'") as caught:
        find(RobustMargin(), X, oracle, positive="fruad", random_state=0)
    assert list(caught.value.answers) == oracle.asked


@pytest.mark.parametrize(
    ("pool", "options", "cause"),
    [
        (X, {"positive": None}, "positive must name"),
        (X, {"positive": 2}, "not in classes"),
        (X, {"recall": 95}, "recall must be"),
        (X, {"budget": -1}, "budget must be"),
        (X, {"query": "fraud"}, "holds none"),
        (TEXTS, {"query": " "}, "query is empty"),
        (TEXTS, {"query": 3}, "query must be"),
        (TEXTS, {"query": "zzzz"}, "anything in common"),
    ],
)
def test_bad_arguments_are_refused_before_any_question(pool, options, cause):
    with pytest.raises(ValueError, match=cause):
        find(RobustMargin(classes=[0, 1]), pool, Recorder({}), **{"positive": 1} | options)
