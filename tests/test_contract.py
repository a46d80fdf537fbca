"""What every learner promises."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import Recorder, blobs
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import akalls

NAMES = ["AKALLS", "KALLS", "AdaptiveMargin", "MarginBased", "KernelAKALLS", "RobustMargin"]
X, Y = blobs()


@pytest.fixture(params=NAMES)
def model(request):
    return getattr(akalls, request.param)(budget=60, random_state=0)


@parametrize_with_checks([getattr(akalls, name)() for name in NAMES])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_buys_its_budget_once_and_learns(model):
    oracle = Recorder(Y)
    model.fit(X, oracle=oracle)
    assert model.queried_.tolist() == oracle.asked
    assert model.n_labels_ == len(set(oracle.asked)) == 60
    assert model.stop_reason_ == "budget_spent"
    assert model.score(X, Y) > 0.95


def test_the_seed_fixes_the_questions(model):
    first = model.fit(X, Y).queried_.tolist()
    assert clone(model).fit(X, oracle=Recorder(Y)).queried_.tolist() == first
    assert model.set_params(random_state=1).fit(X, Y).queried_.tolist() != first


@pytest.mark.parametrize("classes", [["nan", "spam"], [-1, 1], [False, True], [5, 0]])
def test_labels_keep_their_type(model, classes):
    y = np.array(classes)[Y]
    predicted = model.fit(X, oracle=Recorder(y.tolist())).predict(X)
    assert (predicted.dtype, model.classes_.tolist()) == (y.dtype, sorted(classes))
    assert np.mean(predicted == y) > 0.95


def test_only_bought_labels_of_an_answer_key_matter(model):
    model.fit(X, Y)
    scrambled = np.random.default_rng(0).integers(
        3 if get_tags(model).classifier_tags.multi_class else 2, size=len(Y)
    )
    scrambled[model.queried_] = Y[model.queried_]
    other = clone(model).fit(X, scrambled)
    assert other.queried_.tolist() == model.queried_.tolist()
    assert (other.predict(X) == model.predict(X)).all()


@pytest.mark.parametrize(
    "convert", [np.float32, np.asfortranarray, np.ndarray.tolist, sp.coo_array, sp.csc_matrix]
)
def test_containers(model, convert):
    model.fit(convert(X), Y)
    assert min(model.score(convert(X), Y), model.score(X, Y), model.score(sp.csr_array(X), Y)) > 0.95


def test_a_read_only_memory_map(model, tmp_path):
    np.save(tmp_path / "pool.npy", X.astype(np.float32))
    assert model.fit(np.load(tmp_path / "pool.npy", mmap_mode="r"), Y).score(X, Y) > 0.95


def test_sparse_input_is_never_made_dense(model):
    rows, y = np.arange(3000), np.arange(3000) % 2
    wide = sp.csr_array((np.ones(6000), (np.r_[rows, rows], np.r_[y, 2 + rows * 30])), shape=(3000, 100_000))
    tracemalloc.start()
    score = model.fit(wide, y).score(wide, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.9
    assert peak < 3000 * 100_000 * 8 / 10


def test_frames_have_their_columns_checked_and_a_simulation_ignores_their_index(model):
    frame = pd.DataFrame(X, columns=["a", "b"], index=np.arange(len(X))[::-1])
    frame["when"] = pd.date_range("2020-01-01", periods=len(X), freq="ms", tz="UTC")
    assert model.fit(frame, Y).score(frame, Y) > 0.9
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["b", "a", "when"]])


def with_cell(value, dtype=float):
    frame = pd.DataFrame(X, columns=["a", "b"]).astype({"b": dtype})
    frame.loc[7, "b"] = value
    return frame


@pytest.mark.parametrize(
    ("pool", "message"),
    [
        (with_cell(np.nan), "NaN in row 7, column 'b'.*SimpleImputer"),
        (with_cell(pd.NA, "Float64"), "NaN in row 7, column 'b'"),
        (with_cell(-np.inf).to_numpy(), "infinity in row 7, column 1"),
        (sp.csr_array(with_cell(np.nan)), "NaN in row 7, column 1"),
        (with_cell("red", object), r"text \('red'\) in row 7, column 'b'.*OneHotEncoder"),
        (["some", "texts"], "TfidfVectorizer"),
    ],
)
@pytest.mark.parametrize("name", NAMES[:4])  # the others take tables
def test_bad_features_are_named_before_any_label_is_bought(name, pool, message):
    model, oracle = getattr(akalls, name)(), Recorder(Y)
    with pytest.raises(ValueError, match=message):
        model.fit(pool, oracle=oracle)
    assert not oracle.batches


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"budget": 2.5}, {}, "budget must be a whole number"),
        ({"classes": "ab"}, {}, "classes must be a list"),
        ({}, {"y": Y}, "not both"),
        ({}, {"y": [None, *Y[1:]], "oracle": None}, "row 0.*known="),
        ({}, {"y": ["a"] * 399 + [np.nan], "oracle": None}, "row 399.*known="),
        ({}, {"known": {400: 1}}, "Unknown id 400"),
        ({"classes": [0, 1]}, {"known": {3: 2}}, "not in classes"),
        ({}, {"ids": [0] * 400}, "unique"),
    ],
)
def test_bad_arguments_are_refused_before_any_label_is_bought(model, parameters, arguments, message):
    oracle = Recorder(Y)
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(X, **{"oracle": oracle} | arguments)
    assert not oracle.batches


def test_ids_and_known_labels(model):
    ids = [f"doc-{row}" for row in range(len(X))]
    oracle = Recorder(dict(zip(ids, Y, strict=True)))
    known = {name: oracle.key[name] for name in ids[:100]} | {"doc-100": None}
    model.fit(X, oracle=oracle, ids=ids, known=known)
    assert model.queried_.tolist() == oracle.asked
    assert oracle.asked
    assert not set(oracle.asked) & set(known)
    assert list(model.answers_) == [*known, *oracle.asked]


def test_known_labels_alone_make_a_model(model):
    model.set_params(budget=0).fit(X, oracle=Recorder({}), known=dict(enumerate(Y[:80])))
    assert model.score(X, Y) > 0.95


@pytest.mark.parametrize("error", [KeyboardInterrupt, ConnectionError])
def test_a_failure_keeps_every_answer_and_the_fit_resumes(model, error):
    first, second = Recorder(Y, fail_after=27, error=error), Recorder(Y)
    with pytest.raises(error) as caught:
        model.fit(X, oracle=first)
    assert caught.value.answers == model.answers_ == {row: Y[row] for row in first.asked}
    assert "known=" in caught.value.__notes__[0]
    with pytest.raises(NotFittedError):
        model.predict(X)
    model.fit(X, oracle=second, known=caught.value.answers)
    assert not set(first.asked) & set(second.asked)
    if not hasattr(model, "batch_size"):  # the sources' loops replay exactly
        whole = clone(model).fit(X, Y)
        assert first.asked + second.asked == whole.queried_.tolist()
        assert (model.predict(X) == whole.predict(X)).all()


def test_quitting_ends_the_fit_normally(model):
    oracle = Recorder(Y, fail_after=27, error=akalls.StopLabelling)
    model.fit(X, oracle=oracle)
    assert (model.stop_reason_, model.n_labels_) == ("oracle_quit", 27)
    assert model.score(X, Y) > 0.9


def test_dont_know_is_charged_and_never_asked_again(model):
    oracle = Recorder([None if row % 3 == 0 else label for row, label in enumerate(Y)])
    assert model.fit(X, oracle=oracle).n_labels_ == len(set(oracle.asked)) == len(oracle.asked) == 60
    assert model.score(X, Y) > 0.9


@pytest.mark.parametrize("oracle", [lambda ids: [None] * len(ids), Recorder(Y, 0, akalls.StopLabelling)])
def test_without_a_label_there_is_no_prediction(model, oracle):
    with pytest.raises(ValueError, match="no label"):
        model.fit(X, oracle=oracle).predict(X)


def test_one_class_so_far(model):
    model.set_params(classes=["a", "b"]).fit(X, oracle=lambda ids: ["b"] * len(ids))
    assert (model.classes_.tolist(), set(model.predict(X))) == (["a", "b"], {"b"})


@pytest.mark.parametrize("n", [1, 2, 7, 40])
def test_a_pool_that_the_budget_covers(model, n):
    assert model.fit(X[:n], Y[:n]).stop_reason_ == "pool_exhausted"
    assert model.score(X[:n], Y[:n]) > 0.9


def test_a_pool_of_identical_rows(model):
    assert set(model.fit(np.ones((100, 3)), np.arange(100) % 10 > 0).predict(np.ones((5, 3)))) == {True}


def pipelines():
    frame = pd.DataFrame({"size": 1e4 * X[:, 0], "colour": np.array(["red", "blue"])[Y]})
    texts = [f"{('win cash now', 'lunch at noon')[label]} item{row % 9}" for row, label in enumerate(Y)]
    mixed = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["colour"]))
    return [(StandardScaler(), X), (mixed, frame), (TfidfVectorizer(), texts)]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(("step", "pool"), pipelines(), ids=["scaler", "frame", "text"])
def test_as_the_last_step_of_a_pipeline(model, step, pool, routing):
    pipeline, oracle = Pipeline([("step", clone(step)), ("learner", model)]), Recorder(Y)
    with config_context(enable_metadata_routing=routing):
        pipeline.fit(pool, **{"oracle" if routing else "learner__oracle": oracle})
    assert pipeline[-1].queried_.tolist() == oracle.asked
    assert pipeline.score(pool, Y) > 0.95


def test_pickling_leaves_the_oracle_behind(model):
    model.fit(X, oracle=lambda ids: Y[ids])  # a lambda cannot be pickled
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()


def test_model_selection(model):
    assert cross_val_score(model, X, Y, cv=2).min() > 0.9
    assert GridSearchCV(model, {"budget": [1, 40]}, cv=2).fit(X, Y).best_params_ == {"budget": 40}


def test_the_progress_bar(model, capsys):
    model.fit(X, Y)
    assert capsys.readouterr() == ("", "")
    model.set_params(verbose=True).fit(X, Y)
    assert "60/60" in capsys.readouterr().err


def test_its_draws_are_not_those_of_a_users_generator_with_the_same_seed(model):
    asked = model.fit(X, Y).queried_[:8]
    for drawn in (
        np.random.default_rng(0).permutation(len(X)),
        np.random.default_rng(0).choice(len(X), len(X), replace=False),
    ):
        assert np.isin(asked, drawn[:8]).sum() <= 2


@pytest.mark.parametrize("kind", [np.uint8, np.int16, np.int64])
def test_numpy_integers_are_parameters_like_any(model, kind):
    numbers = {"budget": 200, "random_state": 3, "batch_size": 50, "line_searches": 2, "dimension": 2}
    numbers = {name: value for name, value in numbers.items() if hasattr(model, name)}
    expected = clone(model).set_params(**numbers).fit(X, Y).queried_
    model.set_params(**{name: kind(value) for name, value in numbers.items()})
    assert model.fit(X, Y).queried_.tolist() == expected.tolist()


def test_known_labels_need_no_oracle_when_nothing_may_be_asked(model):
    known = dict(enumerate(Y[:60]))
    with pytest.raises(ValueError, match="set the budget to 0"):
        model.fit(X, known=known)
    assert model.set_params(budget=0).fit(X, known=known).score(X, Y) > 0.8
    assert (model.answers_, model.n_labels_) == (known, 0)


@pytest.mark.parametrize("name", ["AdaptiveMargin", "RobustMargin"])
@pytest.mark.parametrize("attribute", ["coef_", "intercept_", "epochs_"])
def test_results_of_an_unfitted_learner_say_so(name, attribute):
    with pytest.raises(NotFittedError):
        getattr(getattr(akalls, name)(), attribute)
