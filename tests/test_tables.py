"""Tables and texts as people have them."""

import io
import pickle
import tracemalloc
from collections import Counter
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from helpers import Recorder, blobs
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from akalls import Campaign, Distilled, KernelAKALLS, RobustMargin, audit, label_pool
from akalls._tables.parsing import DECIMAL_COMMA, DECIMAL_POINT, parse_dates, parse_numbers
from akalls._tables.table import TableReader
from akalls._tables.words import count
from akalls.experiments import compare
from akalls.kernel._kernel_matrix import KernelMatrix
from akalls.kernel._kernel_sum import KernelSum
from akalls.kernel._kernels import KERNELS
from akalls.kernel._table_geometries import TableGeometries

N = 400
RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=N)
WORDS = [["invoice", "refund", "charged", "payment"], ["parcel", "courier", "late", "lost"]]
FILLER = [f"word{number}" for number in range(60)]
TEXTS = [" ".join([*RNG.choice(WORDS[label], 2), *RNG.choice(FILLER, 4)]) for label in Y]
TICKETS = pd.DataFrame(
    {
        "ticket": np.arange(7000, 7000 + N),
        "reference": [f"T-{number:06d}" for number in RNG.permutation(10**6)[:N]],
        "opened": (pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(10**7, size=N), "s")),
        "amount": np.where(RNG.random(N) < 0.1, np.nan, RNG.lognormal(3, 1, N).round(2)),
        "channel": RNG.choice(["mail", "phone", "web", None], N),
        "urgent": RNG.random(N) < 0.3,
        "country": "NL",
        "text": TEXTS,
    }
)
KINDS = ["id", "id", "date", "number", "category", "number", "constant", "text"]


@pytest.fixture(params=[KernelAKALLS, RobustMargin])
def learner(request):
    return lambda budget=40, **parameters: request.param(budget, random_state=0, **parameters)


def read(X, **column_kinds):
    reader = TableReader(column_kinds, None)
    return np.asarray(reader.read(BaseEstimator(), X)), reader


def test_a_raw_table(learner):
    model = learner(60).fit(TICKETS[:300], oracle=Recorder(Y))
    assert [column.kind for column in model.columns_.values()] == KINDS
    weights = {name: column.weight for name, column in model.columns_.items()}
    assert (max(weights, key=weights.get), weights["ticket"], weights["country"]) == ("text", 0, 0)
    assert sum(weights.values()) == pytest.approx(1)
    assert model.score(TICKETS[300:], Y[300:]) > 0.93
    assert (pickle.loads(pickle.dumps(model)).predict_proba(TICKETS) == model.predict_proba(TICKETS)).all()


CSV = TICKETS.to_csv(index=False)


@pytest.mark.parametrize(
    "saved",
    [
        lambda: pd.read_csv(io.StringIO(CSV)),
        lambda: pd.read_csv(io.StringIO(CSV), dtype=str, keep_default_na=False),
        lambda: pd.read_csv(io.StringIO(CSV)).convert_dtypes(),
        lambda: pd.read_csv(io.StringIO(TICKETS.to_csv(index=False, sep=";", decimal=",")), sep=";"),
        lambda: pd.read_csv(io.StringIO(TICKETS.to_csv(index=False, date_format="%d/%m/%Y %H:%M:%S"))),
        lambda: pl.read_csv(io.StringIO(CSV)),
        lambda: pl.read_csv(io.StringIO(CSV), try_parse_dates=True),
        lambda: pa.table(TICKETS),
        lambda: TICKETS.astype({"channel": "category", "amount": object}),
    ],
)
def test_a_table_reads_alike_however_it_was_saved(saved):
    values, reader = read(saved())
    assert [column.kind for column in reader.columns.values()] == KINDS
    assert np.array_equal(values, read(TICKETS)[0], equal_nan=True)


def test_new_rows_may_bring_new_levels_gaps_and_dtypes(learner):
    table = pd.DataFrame({"floor": np.arange(N) % 4, "size": RNG.normal(size=N), "note": TEXTS})
    y = table["floor"].isin([1, 3])
    model = learner(column_kinds={"floor": "category"}).fit(table, y)
    same = pl.from_pandas(table.astype({"floor": float, "size": str}))
    assert model.predict_proba(same) == pytest.approx(model.predict_proba(table), abs=1e-4)
    odd = pd.DataFrame({"floor": [" 3", "attic", None], "size": [None, "n/a", 1e9], "note": [None, "新", ""]})
    assert model.predict(odd)[0]
    assert np.isfinite(model.predict_proba(odd)).all()


def test_a_level_is_the_same_in_any_case_and_spacing(learner):
    table = pd.DataFrame({"kind": np.array(["New York", "Oslo"])[Y]})
    assert learner(10).fit(table, Y).predict(pd.DataFrame({"kind": [" new  york", "OSLO"]})).tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1,234.5", "12", "$3", "-0.5"], [1234.5, 12, 3, -0.5]),
        (["1.234,5", "12", "3 €", "1 000,25"], [1234.5, 12, 3, 1000.25]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["(118.27)", "118.27-", "($1,200)", "5"], [-118.27, -118.27, -1200, 5]),
        (["45%", " ", "1e3", "n/a"], [45, np.nan, 1000, np.nan]),
    ],
)
def test_numbers_stored_as_text(texts, numbers):
    values, _ = read(pd.DataFrame({"x": texts, "kind": "a", "other": ["a", "b"] * (len(texts) // 2)}))
    assert np.array_equal(values[:, 0], numbers, equal_nan=True)


@given(st.integers(-(10**12), 10**12))
def test_a_number_survives_either_decimal_mark(cents):
    text = f"{cents / 100:,.2f}"
    assert parse_numbers([text], DECIMAL_POINT) == cents / 100
    assert parse_numbers([text.translate(str.maketrans(",.", ".,"))], DECIMAL_COMMA) == cents / 100


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%m/%d/%Y %I:%M %p"]
)
def test_dates_stored_as_text(form):
    # Only the last row can tell the day from the month.
    days = pd.to_datetime([*(f"2021-{1 + n % 12}-{1 + n % 11}" for n in range(500)), "2021-03-25"])
    values, _ = read(pd.DataFrame({"day": days.strftime(form)}))
    assert values[:, 0].tolist() == (days - pd.Timestamp(0)).total_seconds().tolist()


def test_full_width_signs_are_read_as_plain_ones():
    assert parse_numbers(["－１１８．２７", "１，２００", "−3"], DECIMAL_POINT).tolist() == [
        -118.27,
        1200,
        -3,
    ]
    assert parse_dates(["０２／０１／１９７０"], "%d/%m/%Y").tolist() == [86_400]


@pytest.mark.parametrize("every", [2, 30])
def test_serial_numbers_among_dates_are_the_days_that_a_spreadsheet_means(every):
    texts = pd.date_range("2023-01-01", periods=90).strftime("%d/%m/%Y").tolist()
    texts[::every] = map(str, range(44_927, 44_927 + 90, every))  # 44,927 is the first day of 2023
    values, _ = read(pd.DataFrame({"day": texts}))
    assert values[:, 0].tolist() == (1_672_531_200 + 86_400 * np.arange(90)).tolist()


def test_a_date_is_never_read_both_ways():
    months = pd.DataFrame(
        {"day": [f"01/{month:02d}/{year}" for year in (2020, 2021) for month in range(1, 13)]}
    )
    with pytest.warns(UserWarning, match="day-first or month-first.*%d/%m/%Y"):
        _, reader = read(months)
    with pytest.raises(ValueError, match=r"mixes day-first and month-first.*'01/13/2020'"):
        reader.read(BaseEstimator(), pd.DataFrame({"day": ["01/13/2020"]}))
    with pytest.raises(ValueError, match="mixes day-first and month-first"):
        read(pd.DataFrame({"day": ["13/01/2020", "01/13/2020", "14/01/2020"]}))
    assert np.diff(read(months, day="%m/%d/%Y")[0][:2, 0]) == 86_400


def test_the_time_of_day_can_decide(learner):
    table, y = TICKETS[["opened", "amount"]], TICKETS["opened"].dt.hour.between(8, 17)
    assert learner(60).fit(table, y).score(table, y) > 0.93


def test_only_a_name_makes_a_number_an_id():
    table = pd.DataFrame({"customerId": range(50), "seconds": range(50), "zip": ["01234", "05678"] * 25})
    table["receipt"] = [f"shop{row % 2}_{row}" for row in range(50)]
    long = pd.DataFrame({"receipt": [f"shop{row % 2}_{row}" for row in range(200)]})
    assert [column.kind for column in read(table)[1].columns.values()] == ["id", "number", "category", "id"]
    assert read(long)[0].ravel().tolist() == [0, 1] * 100


@pytest.mark.parametrize(
    ("parameters", "table", "message"),
    [
        ({"column_kinds": {"txet": "text"}}, TICKETS, "'txet'.*lacks"),
        ({"column_kinds": {"text": "words"}}, TICKETS, "Use one of"),
        ({"column_kinds": {"text": "number"}}, TICKETS, "'text' is read as a number"),
        ({"text_encoder": "all-MiniLM-L6-v2"}, TICKETS, "transformer of strings"),
        (
            {},
            TICKETS.assign(amount=np.where(np.arange(N) == 7, np.inf, 1.0)),
            "infinity in row 7, column 'amount'",
        ),
        ({}, TICKETS[:0], "0 rows"),
    ],
)
def test_bad_input_costs_no_label(learner, parameters, table, message):
    oracle = Recorder(Y)
    with pytest.raises((ValueError, TypeError), match=message):
        learner(**parameters).fit(table, oracle=oracle)
    assert not oracle.batches


@pytest.mark.parametrize(
    "X",
    [
        ["a"],
        ["", "a b", None, "a b"],
        pd.DataFrame({"a": ["x", "y"], "b": [None, None]}),
        [["x", 1], ["y", 2]],
    ],
)
def test_tiny_tables(learner, X):
    y = np.arange(len(X)) % 2
    assert learner().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array, pd.DataFrame])
def test_gaps_in_numbers_need_no_imputer_and_can_decide(learner, container):
    X, y = blobs(d=4)
    X[::7, 2], y[::7] = np.nan, 1
    model = learner(80).fit(container(X), y)
    assert model.score(container(X), y) > 0.95
    X[:, 3] = np.nan
    assert (model.score(container(X), y) > 0.93, len(model.columns_)) == (True, 4)


def test_a_frame_of_numbers_is_its_matrix(learner):
    X, y = blobs(d=4, apart=3)
    assert learner().fit(pd.DataFrame(X), y).queried_.tolist() == learner().fit(X, y).queried_.tolist()


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
def test_a_column_of_texts(container):
    assert RobustMargin(50, random_state=0).fit(container(TEXTS), Y).score(TEXTS, Y) == 1


@pytest.mark.parametrize(
    ("words", "space"),
    [
        (["发票", "退款", "包裹", "快递"], ""),
        (["चालान", "वापसी", "पार्सल", "देरी"], " "),
        (["ใบแจ้งหนี้", "คืนเงิน", "พัสดุ", "ล่าช้า"], ""),
    ],
)
def test_text_in_any_script(learner, words, space):
    rng, letters = np.random.default_rng(0), [chr(ord(words[0][0]) + 3 + step) for step in range(8)]
    texts = [
        space.join([*rng.choice(letters, 3), words[2 * label + rng.integers(2)], *rng.choice(letters, 3)])
        for label in Y
    ]
    assert learner(30).fit(texts[:300], Y[:300]).score(texts[300:], Y[300:]) > 0.93


def test_character_runs_are_counted_as_scikit_learn_would():
    theirs = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), use_idf=False, norm=None)
    texts = ["the theory of the thing", "", "a banana"]
    ours = count(texts).characters
    assert [sorted(row.data) for row in ours] == [sorted(row.data) for row in theirs.fit_transform(texts)]


def test_irrelevant_columns_earn_little_weight():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {f"n{i}": rng.normal(size=800) for i in range(4)}
        | {f"c{i}": rng.choice(list("abcde"), 800) for i in range(4)}
    )
    y = (table["n0"] > 0.3) | (table["c0"] == "a")
    model = KernelAKALLS(120, random_state=0).fit(table, y)
    assert model.columns_["n0"].weight + model.columns_["c0"].weight > 0.85
    assert model.score(table, y) > 0.97


class Embedder(TransformerMixin, BaseEstimator):
    """Knows the class of each text, which its words do not show."""

    seen: ClassVar = Counter()

    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, texts, y=None):
        return self

    def transform(self, texts):
        self.seen.update(texts)
        return np.array([[self.sign * (sum(map(ord, text)) % 2), 0.01 * len(text)] for text in texts])


@pytest.fixture
def embedder():
    Embedder.seen.clear()
    return Embedder()


def test_the_labels_choose_the_encoder_which_runs_once_for_each_text(learner, embedder):
    texts, y = TEXTS * 2, [sum(map(ord, text)) % 2 for text in TEXTS * 2]
    model = learner(text_encoder=embedder).fit(texts, y)
    assert (model.score(texts, y) > 0.97, set(embedder.seen.values())) == (True, {1})
    assert pickle.loads(pickle.dumps(model)).score(texts, y) == model.score(texts, y)


def test_a_campaign_embeds_its_pool_once_for_each_encoder(embedder, tmp_path):
    def embedded(encoder):
        Embedder.seen.clear()
        Campaign(RobustMargin(text_encoder=encoder), TICKETS, tmp_path / "labels.db").ask(2)
        return embedder.seen.total()

    assert [embedded(encoder) for encoder in (embedder, embedder, Embedder(-1))] == [N, 2, N + 2]
    (tmp_path / "labels.db.embeddings").write_bytes(b"spoilt")
    assert embedded(embedder) == N


def test_everything_takes_a_raw_table(tmp_path):
    model, table = RobustMargin(30, random_state=0), pl.from_pandas(TICKETS)
    stored = Campaign(model, table, tmp_path / "labels.db").run(Recorder(Y)).model()
    assert stored.queried_.tolist() == model.fit(table, Y).queried_.tolist()
    assert Campaign(model, table, tmp_path / "labels.db").labels == model.answers_
    assert audit(stored, table, Recorder(Y), budget=40).high > model.score(table, Y) - 0.1
    done = label_pool(model, table, Recorder(Y), max_error=0.1, random_state=0)
    assert np.mean(done.labels != Y) <= done.error_bound <= 0.1
    own = make_pipeline(make_column_transformer((TfidfVectorizer(), "text")), LogisticRegression())
    errors = compare({"ours": model, "own": Distilled(model, own)}, (TICKETS, Y), [60], seeds=1).errors
    assert max(errors.values()) < 0.1


def test_a_table_too_large_to_place_at_once(learner):
    rows = np.arange(21_000) % N
    table = TICKETS.iloc[rows, 3:].assign(amount=np.arange(21_000.0) % 977).reset_index(drop=True)
    assert learner(40, batch_size=10).fit(table, Y[rows]).score(table[:N], Y) > 0.9


def test_coefficients_are_named_and_a_stream_may_follow():
    table = TICKETS[["amount", "channel"]]
    y = (table["channel"] == "web").to_numpy()
    model = RobustMargin(30, random_state=0).fit(table[:200], y[:200])
    coefficients = dict(zip(model.coef_names_, model.coef_[0], strict=True))
    assert (max(coefficients, key=coefficients.get), "amount: gap" in coefficients) == ("channel: web", True)
    assert model.set_params(budget=40).partial_fit(table[200:], y[200:]).score(table, y) == 1


def test_hashed_columns_cost_what_their_values_do():
    y = np.arange(2000) % 40
    columns = np.c_[y * 1000, RNG.integers(2**20, size=(2000, 4))]
    X = sp.csr_matrix((np.ones(10_000), columns.ravel(), np.arange(0, 10_001, 5)), shape=(2000, 2**20))
    tracemalloc.start()
    score = RobustMargin(150, random_state=0).fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (score > 0.9, peak < 2**20 * 40 * 8 / 4) == (True, True)


def test_very_wide_dense_rows(learner):
    X, y = blobs(150, apart=6)
    rng = np.random.default_rng(0)
    wide = (X @ rng.normal(size=(2, 9000)) + 5 * rng.normal(size=(150, 9000))).astype(np.float32)
    assert learner(12).fit(wide[:100], y[:100]).score(wide[100:], y[100:]) > 0.95


def test_new_rows_without_any_text(learner, embedder):
    model = learner(12, text_encoder=embedder).fit(TICKETS[:100], Y[:100])
    assert model.predict_proba(TICKETS[:2].assign(text=None)).sum() == pytest.approx(2)


def test_the_weights_gradient_on_a_table_matches_finite_differences():
    table = TableReader(None, None).read(BaseEstimator(), TICKETS[:40])
    geometries = TableGeometries(table, table, np.random.default_rng(0))
    kernel, views = KernelSum.untuned(geometries.layouts, KERNELS, True), geometries(table)
    coefficients, logs = np.cov(RNG.normal(size=(40, 3))) - 0.5, kernel.logs.flat()

    def value(flat):
        other = kernel.at(flat)
        return np.sum(coefficients * (other(views, views) + other.noise * np.eye(40)))

    expected = [(value(logs + step) - value(logs - step)) / 0.02 for step in 0.01 * np.eye(len(logs))]
    assert KernelMatrix(kernel, views).gradient(coefficients).flat() == pytest.approx(
        expected, abs=0.01, rel=0.01
    )
