from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
from helpers import Recorder, blobs
from scipy.stats import binomtest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from akalls import StopLabelling, audit
from akalls.certify._interval import Interval
from akalls.certify._metrics import Metric
from akalls.certify._strata import Strata
from akalls.experiments import Passive

POOL, KEY = np.zeros((2000, 1)), np.arange(2000) < 1600
ALWAYS_TRUE = DummyClassifier().fit(POOL, KEY)  # right on exactly 80%
X, Y = blobs(3000, apart=4.5)


def test_audit_misses_no_more_often_than_delta():
    reports = [
        audit(ALWAYS_TRUE, POOL, Recorder(KEY), budget=60, delta=0.2, target=0.8, random_state=s)
        for s in range(30)
    ]
    assert np.mean([not report.low <= 0.8 <= report.high for report in reports]) <= 0.2
    assert max(report.high - report.low for report in reports if report.n_draws == 60) < 0.3


def test_continuing_an_audit_equals_one_long_audit():
    ids = [f"row{row}" for row in range(2000)]
    oracle = Recorder(dict(zip(ids, KEY, strict=True)))
    first = audit(ALWAYS_TRUE, POOL, oracle, budget=63, ids=ids)
    second = audit(ALWAYS_TRUE, POOL, oracle, budget=37, ids=ids, known=first.labels)
    whole = audit(ALWAYS_TRUE, POOL, Recorder(KEY), budget=100)
    assert [*first.asked, *second.asked] == oracle.asked == list(second.labels)
    assert (second.low, second.high, second.n_draws) == (whole.low, whole.high, 100)


def test_audit_stops():
    def reason(**options):
        return audit(
            ALWAYS_TRUE, POOL, options.pop("oracle", Recorder(KEY)), budget=5000, **options
        ).stop_reason

    assert reason(width=0.2) == "width_reached"
    assert reason(target=0.95) == reason(target=0.5) == "target_settled"
    assert reason(oracle=Recorder(KEY, 15, StopLabelling)) == "oracle_quit"
    whole = audit(ALWAYS_TRUE, POOL, Recorder(KEY), budget=5000)
    assert (whole.stop_reason, whole.low, whole.high) == ("pool_exhausted", 0.8, 0.8)


def test_known_labels_and_skips_cannot_flatter_the_model():
    assert audit(ALWAYS_TRUE, POOL, Recorder(KEY), known=dict.fromkeys(range(1200), True)).low <= 0.8
    assert audit(ALWAYS_TRUE, POOL, Recorder(np.where(KEY, True, None)), budget=500).low <= 0.8


def test_training_labels_are_not_drawn_again_whatever_the_seeds():
    noise = np.random.default_rng(1).integers(2, size=3000)
    model = Passive(KNeighborsClassifier(1), 200, random_state=0).fit(X, noise)
    first = audit(model, X, Recorder(noise), random_state=0)
    retrained = KNeighborsClassifier(1).fit(X[first.asked], noise[first.asked])
    second = audit(retrained, X, Recorder(noise), random_state=0)
    assert max(first.estimate, second.estimate) < 0.65


def test_audit_keeps_its_labels_when_the_oracle_fails():
    oracle = Recorder(KEY, 15, ConnectionError)
    with pytest.raises(ConnectionError) as caught:
        audit(ALWAYS_TRUE, POOL, oracle)
    assert list(caught.value.answers) == oracle.asked


NAMES = np.array(["setosa", "virginica"])[Y]
MODEL = KNeighborsClassifier().fit(X, NAMES)


def test_audit_matches_the_models_spelling_and_refuses_a_misspelling():
    clean = audit(MODEL, X, Recorder(NAMES), budget=40)
    assert audit(MODEL, X, Recorder(np.char.upper(NAMES)), budget=40).estimate == clean.estimate
    with pytest.raises(ValueError, match="'setsoa' looks like a misspelling of 'setosa'") as caught:
        audit(MODEL, X, lambda ids: np.char.replace(NAMES[ids], "setosa", "setsoa"))
    assert len(caught.value.answers) + len(caught.value.invalid) == 10


def test_a_class_that_the_model_lacks_is_an_error_of_the_model():
    assert audit(MODEL, X, lambda ids: ["versicolor"] * len(ids), budget=20).estimate == 0
    declared = ["setosa", "virginica", "setosas"]
    assert audit(MODEL, X, lambda ids: ["setosas"] * len(ids), budget=20, classes=declared).estimate == 0
    with pytest.raises(ValueError, match="'versicolor' is not in classes"):
        audit(MODEL, X, lambda ids: ["versicolor"] * len(ids), classes=declared)
    with pytest.raises(ValueError, match="model predicts"):
        audit(MODEL, X, Recorder({}), classes=["setosa", "rose"])


def test_a_model_chosen_by_one_audits_draws_gets_others():
    models = [DummyClassifier(strategy="constant", constant=label).fit(POOL, KEY) for label in (True, False)]
    first, second = (set(audit(model, POOL, Recorder(KEY), budget=50).asked) for model in models)
    assert len(first & second) < 8


class Fixed:
    """A model whose X holds its probabilities of True."""

    classes_ = np.array([False, True])

    def predict(self, X):
        return X[:, 0] > 0.5

    def predict_proba(self, X):
        return np.c_[1 - X, X]


def test_a_model_with_the_same_predictions_and_other_doubts_gets_other_draws():
    first = audit(Fixed(), np.full((2000, 1), 0.1), Recorder(KEY), budget=50).asked
    retrained = np.where(np.isin(np.arange(2000), first) & KEY, 0.4, 0.1)[:, None]
    assert len(np.intersect1d(first, audit(Fixed(), retrained, Recorder(KEY), budget=50).asked)) < 8
    assert np.array_equal(
        audit(Fixed(), np.full((2000, 1), 0.1 + 1e-15), Recorder(KEY), budget=50).asked, first
    )


def calibrated(n, centre, seed=0):
    rng = np.random.default_rng(seed)
    chances = 1 / (1 + np.exp(-rng.normal(centre, 6, n)))
    return chances[:, None], rng.random(n) < chances


def textbook_width(right, n):
    low, high = binomtest(round(right), round(n)).proportion_ci()
    return high - low


SCORES = {"accuracy": accuracy_score, "precision": precision_score, "recall": recall_score, "f1": f1_score}


@pytest.mark.parametrize("metric", SCORES)
def test_each_metric_is_held_and_ends_as_scikit_learns(metric):
    chances, key = calibrated(300, -3)
    truth, options = SCORES[metric](key, chances[:, 0] > 0.5), {"metric": metric}
    options |= {} if metric == "accuracy" else {"positive": True}
    part = audit(Fixed(), chances, Recorder(key), budget=50, **options)
    whole = audit(Fixed(), chances, Recorder(key), budget=300, known=part.labels, **options)
    assert 0.2 < part.low < truth < part.high
    assert (whole.low, whole.estimate, whole.high) == pytest.approx((truth,) * 3)
    assert whole.n_draws == (np.sum(chances > 0.5) if metric == "precision" else 300)


@pytest.mark.parametrize(("name", "errors"), [("accuracy", [0, 0, 1, 0, 0]), ("f1", [1, 0, 0, 1, 0])])
def test_the_exact_chance_of_ever_missing_is_within_delta(name, errors):
    """By summing over every order of the draws."""
    is_positive, errors = np.array([name == "accuracy"] * 3 + [True] * 2), np.array(errors)
    metric = Metric(name, int(is_positive.sum()))
    strata = Strata(np.array([0.01, 0.01, 0.01, 0.4, 0.4]), is_positive, metric, 3)
    truth = metric.value(np.bincount(is_positive, errors, minlength=2))

    def chance_of_a_miss(interval, left):
        low, high = interval.ends()
        if not low <= truth <= high:
            return 1.0
        chance, total = 0.0, sum(strata.rates[stratum] * n for (stratum, _), n in left.items())
        for (stratum, error), n in left.items():
            after = deepcopy(interval, {id(strata): strata})
            after.hear(stratum, may_be_wrong=error, is_wrong=error)
            later = chance_of_a_miss(after, left - Counter([(stratum, error)]))
            chance += n * strata.rates[stratum] / total * later
        return chance

    rows = Counter(zip(strata.of_row.tolist(), errors.tolist(), strict=True))
    assert 0 < chance_of_a_miss(Interval(metric, strata, 0.7, 3), rows) <= 0.7


def test_good_probabilities_beat_the_textbook_interval_and_useless_ones_cost_little():
    chances, key = calibrated(5000, 0)
    predicted = chances > 0.5
    shuffled = np.random.default_rng(0).permutation(np.maximum(chances, 1 - chances))
    textbook = textbook_width(200 * np.mean(predicted[:, 0] == key), 200)
    for pool, most in ((chances, 0.95), (np.where(predicted, shuffled, 1 - shuffled), 1.3)):
        reports = [audit(Fixed(), pool, Recorder(key), random_state=seed) for seed in range(3)]
        assert np.mean([report.high - report.low for report in reports]) < most * textbook


def test_the_precision_of_a_rare_class_needs_few_labels():
    chances, key = calibrated(20_000, -12)
    predicted = chances[:, 0] > 0.5
    report = audit(Fixed(), chances, Recorder(key), budget=60, metric="precision", positive=True)
    assert predicted[report.asked].all()
    assert report.high - report.low < textbook_width(600 * np.mean(key & predicted), 600 * predicted.mean())


def test_a_decision_function_steers_the_draws():
    model = LinearSVC().fit(X, Y)
    distances = np.abs(model.decision_function(X))
    assert (
        np.mean(distances[audit(model, X, Recorder(Y), budget=300).asked] < np.quantile(distances, 0.05))
        > 0.06
    )


def test_always_no_has_no_recall_and_no_precision():
    never = DummyClassifier().fit(POOL, np.zeros(2000, bool))
    report = audit(never, POOL, Recorder({}), metric="recall", positive=True)
    assert (report.low, report.estimate, report.high, report.n_draws) == (0, 0, 0, 0)
    with pytest.raises(ValueError, match="no precision"):
        audit(never, POOL, Recorder({}), metric="precision", positive=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "auc"}, "metric must be"),
        ({"metric": "f1"}, "positive="),
        ({"positive": "setosa"}, "metric="),
        ({"metric": "f1", "positive": "rose"}, "not among the model's classes"),
        ({"metric": "f1", "positive": 1}, "mix text and numbers"),
        ({"tightest_at": 0}, "tightest_at"),
    ],
)
def test_bad_arguments_are_refused_before_any_question(options, cause):
    with pytest.raises(ValueError, match=cause):
        audit(MODEL, X, Recorder({}), **options)
