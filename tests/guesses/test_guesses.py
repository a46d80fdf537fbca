import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from akalls import KernelAKALLS, RobustMargin
from akalls._guesses.features import kernel
from akalls._guesses.reading import Guesses, read_guesses
from akalls._guesses.settings import Studying
from akalls._guesses.student import Student
from akalls._labelling.classes import Vocabulary
from akalls._labelling.ids import RowIds
from akalls.base import Ledger, Session
from akalls.base._proposing import AskingLoop
from akalls.strategies import MarginSampling, Passive

NAMES = np.array(["ant", "bee", "cat", "dog", "eel", "fox"])


def blobs(n_rows, seed):
    """Six classes that few labels cannot place, and guesses that confuse each with the next."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(6, size=n_rows)
    X = 3.5 * np.eye(6, 20)[codes] + rng.normal(size=(n_rows, 20))
    return X, NAMES[codes], NAMES[(codes + (rng.random(n_rows) < 0.3)) % 6]


X, y, CHEAP = blobs(600, 0)
X_NEW, Y_NEW, _ = blobs(500, 1)


def fit(learner, pool=X, **arguments):
    return learner.fit(pool, oracle=lambda ids: y[ids], **arguments)


@pytest.mark.parametrize(
    "make", [KernelAKALLS, RobustMargin, lambda **given: MarginSampling(LogisticRegression(), **given)]
)
def test_guesses_beat_the_answers_alone_and_themselves(make):
    model = fit(make(budget=12, random_state=0), guesses=CHEAP)
    assert model.score(X_NEW, Y_NEW) > max(
        0.85, fit(make(budget=12, random_state=0)).score(X_NEW, Y_NEW) + 0.1
    )
    assert model.answers_ == {row: y[row] for row in model.queried_}
    assert model.n_labels_ == 12
    chances = pickle.loads(pickle.dumps(model)).predict_proba(X_NEW)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(model.classes_[chances.argmax(axis=1)], model.predict(X_NEW))


def test_classes_that_no_answer_has_named_are_predicted():
    model = fit(KernelAKALLS(budget=3, random_state=0), guesses=CHEAP)
    assert model.classes_.tolist() == NAMES.tolist()
    assert model.score(X_NEW, Y_NEW) > 0.7
    assert set(fit(model).classes_) == set(model.answers_.values())  # a refit forgets them


def test_random_guesses_change_nothing():
    plain = fit(KernelAKALLS(budget=20, random_state=0))
    model = fit(KernelAKALLS(budget=20, random_state=0), guesses=np.random.default_rng(0).permutation(y))
    assert np.array_equal(model.queried_, plain.queried_)
    assert np.array_equal(model.predict_proba(X_NEW), plain.predict_proba(X_NEW))


@pytest.mark.parametrize(
    "guesses",
    [
        NAMES[(np.searchsorted(NAMES, y) + 1) % 6],
        np.searchsorted(NAMES, y),
        np.where(y == "cat", "unsure", y),
        np.where(np.arange(len(y)) % 3, None, y),
    ],
    ids=["always wrong", "other words", "no class", "mostly blank"],
)
def test_the_answers_decide_what_a_guess_means(guesses):
    model = fit(KernelAKALLS(budget=40, random_state=0), guesses=guesses)
    assert model.classes_.tolist() == NAMES.tolist()
    assert model.score(X_NEW, Y_NEW) > 0.88


def test_proposals_are_pure_and_see_only_the_labels_bought():
    def learner(budget):
        return KernelAKALLS(budget=budget, batch_size=5, random_state=0)

    whole = learner(30).fit(X, y, guesses=CHEAP)
    asked = whole.queried_.tolist()
    other = np.where(np.isin(np.arange(len(y)), asked), y, y[::-1])
    resumed = learner(15).fit(X, other, guesses=CHEAP, known={row: y[row] for row in asked[:15]})
    assert resumed.queried_.tolist() == asked[15:]
    assert np.array_equal(resumed.predict_proba(X_NEW), whole.predict_proba(X_NEW))


def as_texts(rows):
    return [
        " ".join(f"word{'abcdefghijklmnopqrst'[at] * 3}" for at in np.flatnonzero(row > 1.7)) for row in rows
    ]


def as_table(rows):
    frame = pd.DataFrame(
        {"note": as_texts(rows), "kind": NAMES[rows[:, :6].argmax(axis=1)], "size": rows[:, 7]}
    )
    return frame.assign(size=frame["size"].mask(frame["size"] > 1))


def as_sparse(rows):
    return sp.hstack([sp.csr_matrix(rows.clip(1) - 1) / 6, sp.csr_matrix((len(rows), 300))], format="csr")


@pytest.mark.parametrize("form", [as_texts, as_table, as_sparse])
def test_every_kind_of_pool_teaches_the_guesses(form):
    model = fit(RobustMargin(budget=10, random_state=0), form(X), guesses=CHEAP)
    assert model.score(form(X_NEW), Y_NEW) > 0.72


def test_a_pipeline_passes_guesses_on():
    steps = make_pipeline(StandardScaler(), KernelAKALLS(budget=8, random_state=0))
    assert steps.fit(X, y, kernelakalls__guesses=CHEAP).score(X_NEW, Y_NEW) > 0.8


def test_a_pool_larger_than_the_sample(monkeypatch):
    monkeypatch.setattr(Studying, "sample_rows", 300)
    assert fit(KernelAKALLS(budget=20, random_state=0), guesses=CHEAP).score(X_NEW, Y_NEW) > 0.8


@pytest.mark.parametrize("n_rows", [1, 2, 9])
def test_a_tiny_pool_is_exhausted(n_rows):
    model = fit(KernelAKALLS(random_state=0), X[:n_rows], guesses=CHEAP[:n_rows])
    assert model.answers_ == dict(enumerate(y[:n_rows]))


def test_the_students_scores_leave_each_row_out():
    codes = np.searchsorted(NAMES, CHEAP[:60])
    student = Student(X[:60], Guesses(list(NAMES), codes, np.zeros(60), None), np.random.default_rng(0))
    gram, indicators = kernel(student.rows.points, student.rows.points), np.eye(7)[codes]
    mean, others = indicators.mean(axis=0), gram[1:, 1:] + Studying.dense_ridge * np.eye(59)
    expected = mean + gram[0, 1:] @ np.linalg.solve(others, indicators[1:] - mean)
    assert student.rows.scores[0, 0] == pytest.approx(expected, abs=1e-4)


def test_the_answers_tell_how_often_each_guess_is_right():
    guesses = np.where(y == "ant", "bee", y)
    model = fit(KernelAKALLS(budget=40, random_state=0), guesses=guesses)
    expected = {name: np.mean(y[guesses == name] == name) for name in NAMES[1:]}
    assert model.guess_accuracy_ == pytest.approx(expected, abs=0.15)


def test_a_row_of_the_pool_is_judged_by_its_own_guess_and_confidence():
    rng = np.random.default_rng(0)
    noise, truth, confidence = rng.normal(size=(400, 2)), rng.integers(2, size=400), rng.random(400)
    guesses = np.where(rng.random(400) < 0.5 + confidence / 2, truth, 1 - truth)
    learner, ledger = (
        RobustMargin(),
        Ledger(RowIds(400), Vocabulary([0, 1]), 0, known=dict(enumerate(truth[:150]))),
    )
    pool, rows = learner.check_rows(noise, reset=True), np.arange(150, 400)
    loop = AskingLoop(learner, pool, 0, read_guesses(guesses, confidence, noise, ledger))
    loop.finish(learner, ledger)
    chances = loop.with_guesses(learner, rows, np.full((250, 2), 0.5))
    of_guess = chances[np.arange(250), ledger.vocabulary.columns()[guesses[rows]]]
    assert np.abs(of_guess - (0.5 + confidence[rows] / 2)).mean() < 0.1


def test_random_guesses_hardly_sway_the_pools_own_rows():
    plain = fit(KernelAKALLS(budget=12, random_state=0)).predict(X)
    session = Session(KernelAKALLS(12, random_state=0), X, y, guesses=np.random.default_rng(0).permutation(y))
    classes, best, _ = session.predictions(session.model(session.spend()), np.arange(600))
    assert np.mean(np.array(classes)[best] == y) > np.mean(plain == y) - 0.02


def test_random_guesses_leave_a_learner_of_many_classes_its_opinion():
    rows, labels = make_blobs(1500, 20, centers=60, cluster_std=3, random_state=0)
    cheap = np.random.default_rng(0).permutation(labels)
    session = Session(KernelAKALLS(40, random_state=0), rows, labels, guesses=cheap)
    learner = session.model(session.spend())
    known = np.flatnonzero(np.isin(labels, labels[learner.queried_]))
    predicted = session.predictions(learner, known)
    assert np.mean(predicted.labels == learner.predict(rows[known])) > 0.98
    own = learner.predict_proba(rows[known]).max(axis=1)
    assert predicted.probabilities.max(axis=1).mean() > own.mean() / 2


def test_classes_that_are_declared_later_bind_the_guesses():
    learner, guesses = KernelAKALLS(), np.where(y == "cat", "unsure", y)
    pool = learner.check_rows(X, reset=True)
    loop = AskingLoop(learner, pool, 0, read_guesses(guesses, None, X, Ledger(RowIds(600), Vocabulary(), 0)))
    for declared, expected in ((None, set(guesses)), (NAMES, set(NAMES))):
        ledger = Ledger(RowIds(600), Vocabulary(declared), 0, known={int(np.argmax(y == "ant")): "ant"})
        loop.finish(learner, ledger)
        learner.close_ledger(ledger, "budget_spent")
        assert set(learner.classes_) == expected
        assert np.mean(learner.predict(X_NEW)[Y_NEW == "fox"] == "fox") > 0.8


def test_class_weights_apply_to_the_guesses_too():
    model = fit(KernelAKALLS(budget=12, class_weight={"cat": 50}, random_state=0), guesses=CHEAP)
    stakes = model.predict_proba(X_NEW) * np.where(model.classes_ == "cat", 50, 1)
    assert np.array_equal(model.predict(X_NEW), model.classes_[stakes.argmax(axis=1)])


@pytest.mark.parametrize(
    ("pool", "guesses"),
    [
        (np.ones((60, 2)), CHEAP[:60]),
        (["", "same"] * 30, CHEAP[:60]),
        (X[:60], ["ant"] * 60),
        (X[:60], [f"perhaps number {row}" for row in range(60)]),
    ],
    ids=["equal rows", "hardly any text", "one guess", "free text"],
)
def test_guesses_that_say_nothing_do_no_harm(pool, guesses):
    def oracle(ids):
        return [y[row] if row % 3 else None for row in ids]

    model = RobustMargin(budget=15, random_state=0).fit(pool, oracle=oracle, guesses=guesses)
    assert (model.n_labels_, model.uses_guesses) == (15, False)
    assert set(model.classes_) <= set(NAMES)


def test_a_pool_of_equal_rows_with_good_guesses():
    y = np.arange(600) % 2
    guesses = np.r_[1 - y[:25], y[25:]]
    model = Passive(LogisticRegression(), 200, random_state=0).fit(
        np.full((600, 1), 0.25), y, guesses=guesses
    )
    assert min(model.guess_accuracy_.values()) > 0.85
    rare = 1 * (np.arange(600) < 25)
    assert model.fit(np.full((600, 1), 0.25), rare, guesses=y ^ rare).n_labels_ == 200
