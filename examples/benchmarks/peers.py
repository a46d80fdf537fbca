"""What a careful user would run instead. Each function returns {name: learner}."""

import joblib
import numpy as np
import scipy.sparse as sp
from common import logistic
from skactiveml.pool import MaxHerding, SubSamplingWrapper, TypiClust
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.metaestimators import available_if

from akalls.strategies import FromSkactiveml, MarginSampling, Passive

FOLDS = KFold(5, shuffle=True, random_state=0)
FIRST_TUNING = 40  # fewer labels cannot tell settings apart
DIVERSE_LABELS = 25
HERDED_ROWS = 1500  # MaxHerding's time grows with the square of this
WHOLE_BUDGET = 10**6  # as a batch size: one batch from each budget to the next


class Boosting(ClassifierMixin, BaseEstimator):
    """LightGBM, set for few labels: its defaults do not split fewer than 40."""

    def __init__(self, class_weight=None):
        self.class_weight = class_weight

    def fit(self, X, y, sample_weight=None):
        from lightgbm import LGBMClassifier

        self.model_ = LGBMClassifier(
            n_estimators=60,
            max_depth=4,
            min_child_samples=3,
            min_data_in_bin=1,
            max_bin=63,
            reg_lambda=1,
            colsample_bytree=min(1, 2 / np.sqrt(X.shape[1])),
            class_weight=self.class_weight,
            random_state=0,
            n_jobs=1,
            verbose=-1,
        ).fit(X, y, sample_weight=sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X)

    def predict(self, X):
        return self.model_.predict(X)


_best_settings = {}


class Tuned(ClassifierMixin, BaseEstimator):
    """A classifier whose settings are cross-validated again each time that the labels have doubled.

    The grid holds factors on the classifier's own settings. A tie goes to the first.
    """

    def __init__(self, estimator, factors):
        self.estimator, self.factors = estimator, factors

    def fit(self, X, y):
        self.model_ = clone(self.estimator)
        if getattr(self.model_, "gamma", None) == "auto":
            self.model_.gamma = 1 / X.shape[1]
        if len(y) >= FIRST_TUNING:
            n = FIRST_TUNING * 2 ** int(np.log2(len(y) / FIRST_TUNING))
            self.model_.set_params(**self._search(X[:n], y[:n]))
        self.classes_ = self.model_.fit(X, y).classes_
        return self

    def _search(self, X, y):
        if np.sum(np.bincount(y) > 2) < 2:
            return {}
        if (key := joblib.hash((self.model_, self.factors, X, y))) not in _best_settings:
            grid = {name: getattr(self.model_, name) * np.array(by) for name, by in self.factors.items()}
            search = GridSearchCV(self.model_, grid, cv=FOLDS, error_score=0, refit=False)
            _best_settings[key] = search.fit(X, y).best_params_
        return _best_settings[key]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X):
        return self.model_.predict_proba(X)

    def decision_function(self, X):
        return self.model_.decision_function(X)

    def predict(self, X):
        return self.model_.predict(X)


class Spreading(ClassifierMixin, BaseEstimator):
    """Label spreading (Zhou et al. 2004). X holds distances to neighbours in the pool, and −1 is no label.

    scikit-learn's own would search for the neighbours again in each of some fifty fits.
    """

    def fit(self, X, y):
        edges = self._edges(X)
        edges = edges + edges.T
        scale = sp.diags(np.ravel(edges.sum(axis=1)) ** -0.5)
        self.classes_, step = np.unique(y[y >= 0]), 0.95 * scale @ edges @ scale
        scores = given = 1.0 * (y[:, None] == self.classes_)
        for _ in range(60):
            scores = given + step @ scores
        self.shares_ = normalize(scores + 1e-12, "l1")
        return self

    def _edges(self, X):
        edges = normalize(X, "max")
        edges.data = np.exp(-4 * edges.data**2)
        return edges

    def predict_proba(self, X):
        return normalize(self._edges(X) @ self.shares_, "l1")

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class SemiSupervisedMargin(MarginSampling):
    """Margin sampling whose classifier is given the unlabelled rows too."""

    def fit_estimator(self, pool, answers, seed):
        y = np.full(pool.shape[0], -1)
        y[answers.labelled().rows] = answers.labels
        return clone(self.estimator).fit(pool, y)


class HerdedMargin(MarginSampling):
    """Margin sampling after a diverse start, which scikit-activeml's MaxHerding picks."""

    def next_batch_size(self, n_answers):
        return max(DIVERSE_LABELS - n_answers, super().next_batch_size(n_answers))

    def choose(self, state, n):
        if len(state.labelled) >= DIVERSE_LABELS:
            return super().choose(state, n)
        herding = MaxHerding(normalize_samples=False, metric_dict={"gamma": 1 / state.X.var(axis=0).sum()})
        on_a_sample = SubSamplingWrapper(
            herding, min(HERDED_ROWS, len(state.candidates)), exclude_non_subsample=True
        )
        return FromSkactiveml(on_a_sample, self.estimator).choose(state, n)


def svm():
    return SVC(C=10, gamma="auto", break_ties=True)


def tuned_logistic():
    return Tuned(logistic(), {"C": [1, 0.1, 0.01, 10]})


def for_numbers():
    return {
        "margin, extra trees": MarginSampling(ExtraTreesClassifier()),
        "margin, boosting": MarginSampling(Boosting()),
        "margin, SVM": MarginSampling(svm()),
        "margin, logistic": MarginSampling(logistic()),
        "margin, label spreading": make_pipeline(
            KNeighborsTransformer(n_neighbors=10), SemiSupervisedMargin(Spreading())
        ),
        "MaxHerding then margin, tuned SVM": HerdedMargin(
            Tuned(svm(), {"C": [1, 0.1, 10], "gamma": [1, 0.25, 4]})
        ),
        "TypiClust, extra trees": FromSkactiveml(
            TypiClust(cluster_algo_dict={"random_state": 0}), ExtraTreesClassifier(), batch_size=WHOLE_BUDGET
        ),
        "random, extra trees": Passive(ExtraTreesClassifier()),
    }


def for_tables():
    from skrub import SquashingScaler, TableVectorizer

    encoding = TableVectorizer(), SimpleImputer(add_indicator=True), SquashingScaler(max_absolute_value=5)
    learners = {
        "margin, extra trees": MarginSampling(ExtraTreesClassifier()),
        "margin, boosting": MarginSampling(Boosting()),
        "margin, logistic": MarginSampling(tuned_logistic()),
        "random, boosting": Passive(Boosting()),
    }
    return {name: make_pipeline(*encoding, learner) for name, learner in learners.items()}


def for_texts():
    encoding = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=3),
    )
    return {
        "margin, linear SVM": make_pipeline(encoding, MarginSampling(LinearSVC(C=0.5))),
        "random, linear SVM": make_pipeline(encoding, Passive(LinearSVC(C=0.5))),
    }


def for_vectors(encoder):
    return {
        "margin, logistic": make_pipeline(encoder, MarginSampling(logistic())),
        "MaxHerding then margin, linear SVM": make_pipeline(encoder, HerdedMargin(LinearSVC())),
    }


def for_rare_classes():
    balanced_logistic = LogisticRegression(class_weight="balanced", max_iter=500)
    return {
        "margin, logistic": MarginSampling(balanced_logistic),
        "margin, SVM": MarginSampling(SVC(C=3, gamma="auto", class_weight="balanced")),
        "margin, boosting": MarginSampling(Boosting(class_weight="balanced")),
        "random, logistic": Passive(balanced_logistic),
    }


def for_noisy_problems():
    sizes = {"n_neighbors": [1, 3, 7, 15, 31, 63, 127]}
    neighbors = GridSearchCV(KNeighborsClassifier(), sizes, scoring="neg_brier_score", cv=FOLDS)
    return {
        "margin, SVM": MarginSampling(svm()),
        "random, SVM": Passive(svm()),
        "random, tuned k-NN": Passive(neighbors),
    }


def for_half_spaces():
    return {"margin, logistic": MarginSampling(logistic()), "random, logistic": Passive(logistic())}
