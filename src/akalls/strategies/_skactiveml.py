"""scikit-activeml's pool strategies as learners."""

import inspect
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import BaggingClassifier

from akalls._labelling.answers import Answers
from akalls._labelling.cells import cells
from akalls._labelling.classes import Vocabulary
from akalls._numerics.rows import dense, take
from akalls._numerics.seeds import random_stream, seeded_clone
from akalls.strategies._own_model import fresh_model
from akalls.strategies._strategy import RANDOM_START, PoolState, Strategy

_MODEL_ARGUMENTS = ("clf", "estimator", "ensemble", "discriminator")  # of `query`
_TRIAL_ROWS = 24


@dataclass(eq=False, repr=False)
class _WithStrategy:
    """As a last base class, it makes `strategy` the first parameter."""

    strategy: Any


@dataclass(eq=False, repr=False)
class FromSkactiveml(Strategy, _WithStrategy):
    """Asks what one of scikit-activeml's single-annotator pool strategies for classification would.

    It needs the `skactiveml` extra and numeric features. A strategy that uses a model begins with ten
    random questions.

    Parameters
    ----------
    strategy : strategy from `skactiveml.pool`
        It is cloned for each batch, with this learner's seed unless it has one.
    estimator : classifier of scikit-learn or of scikit-activeml
        The strategy's model, and the final one. For a committee, one that is no ensemble is bagged.
    budget : int, default=200
        The most questions to ask, "don't know" included.
    classes : list, optional
        The allowed labels. By default, any label is a class.
    random_state : int, optional
        The same seed gives the same questions.
    verbose : bool, default=False
        Show a progress bar.
    batch_size : int, optional
        Questions per call of the oracle. By default it grows with the labels in hand.

    Examples
    --------
    >>> from skactiveml.pool import Badge
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> model = FromSkactiveml(Badge(), LogisticRegression(max_iter=500), budget=30, random_state=0)
    >>> model.fit(X, y).score(X, y) > 0.9
    True
    """

    def check_parameters(self) -> None:
        super().check_parameters()
        from skactiveml.base import SingleAnnotatorPoolQueryStrategy

        if not isinstance(self.strategy, SingleAnnotatorPoolQueryStrategy) or "reg" in self._arguments():
            raise TypeError(
                "strategy must be one of scikit-activeml's single-annotator pool strategies for "
                f"classification, such as skactiveml.pool.Badge(), not {self.strategy!r}."
            )

    def make_proposer(self, pool: Any, seed: int) -> Any:
        # Many strategies take only certain models, which a trial shows before any label is bought.
        X = np.asarray(dense(take(pool, np.arange(min(_TRIAL_ROWS, pool.shape[0])))), dtype=float)
        if len(X) == _TRIAL_ROWS and self._model_argument():
            labels = np.resize((self._given_classes() or [0, 1])[:2], RANDOM_START)
            labelled, candidates = np.split(np.arange(len(X)), [RANDOM_START])
            with warnings.catch_warnings(action="ignore"):
                self._query(X, labelled, labels, candidates, 1, random_stream(seed, "trial"))
        return super().make_proposer(pool, seed)

    def choose(self, state: PoolState, n: int) -> np.ndarray:
        too_few = len(state.labels) < RANDOM_START or len(set(state.labels.tolist())) < 2
        if too_few and (self._model_argument() or "classes" in self._strategy().get_params()):
            return state.candidates[:n]
        X = np.asarray(dense(state.X), dtype=float)
        return self._query(X, state.labelled, state.labels, np.sort(state.candidates), n, state.rng)

    def _query(
        self,
        X: np.ndarray,
        labelled: np.ndarray,
        labels: np.ndarray,
        candidates: np.ndarray,
        n: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        classes = self._given_classes() or sorted(set(labels.tolist()))
        missing, seed = _missing_label(classes), int(rng.integers(2**31))
        y = np.full(len(X), missing)
        y[labelled] = labels
        strategy = _with_parameters(self.strategy, seed, missing_label=missing)
        name = self._model_argument()
        model = {name: self._wrapped(name, labels, classes, seed)} if name else {}
        # Some strategies repeat a row, or give too few, when their utilities tie.
        chosen = np.ravel(strategy.query(X, y, candidates=candidates, batch_size=n, **model))
        allowed = dict.fromkeys(chosen[np.isin(chosen, candidates)].tolist())
        return np.r_[list(allowed), rng.permutation(np.setdiff1d(candidates, chosen))][:n].astype(np.intp)

    def _wrapped(self, argument: str, labels: np.ndarray, classes: list[Any], seed: int) -> Any:
        """The estimator as scikit-activeml wants it."""
        from skactiveml.base import SkactivemlClassifier
        from skactiveml.classifier import SklearnClassifier

        # A discriminator tells labelled rows from others, so it has no use for the classes' weights.
        model = fresh_model(
            self.estimator, (object(), object()) if argument == "discriminator" else classes, seed
        )
        if not isinstance(model, SkactivemlClassifier):
            committee = {"n_estimators", "estimators"} & model.get_params(deep=False).keys()
            if (
                argument == "ensemble"
                and not committee
                and self._strategy().sample_predictions_method_name is None
            ):
                model = BaggingClassifier(model)
            model = SklearnClassifier(model)
        return _with_parameters(model, seed, missing_label=_missing_label(classes), classes=classes)

    def fit_estimator(self, pool: Any, answers: Answers, seed: int) -> Any:
        from skactiveml.base import SkactivemlClassifier

        if not isinstance(self.estimator, SkactivemlClassifier):
            return super().fit_estimator(pool, answers, seed)
        # scikit-activeml's own classifiers get the unlabelled rows too, which some of them learn from.
        missing = _missing_label(answers.labels.tolist())
        y = np.full(pool.shape[0], missing)
        y[answers.labelled().rows] = answers.labels
        return _with_parameters(self.estimator, seed, missing_label=missing).fit(pool, y)

    def _strategy(self) -> Any:
        """The strategy inside any of scikit-activeml's wrappers."""
        strategy = self.strategy
        while hasattr(strategy, "query_strategy"):
            strategy = strategy.query_strategy
        return strategy

    def _arguments(self) -> list[str]:
        return list(inspect.signature(self._strategy().query).parameters)

    def _model_argument(self) -> str | None:
        return next((name for name in self._arguments() if name in _MODEL_ARGUMENTS), None)

    def _given_classes(self) -> list[Any]:
        own = getattr(self._strategy(), "classes", None)
        return sorted(Vocabulary(self.classes).declared or []) if own is None else cells(own)


def _missing_label(classes: list[Any]) -> Any:
    return None if classes and isinstance(classes[0], str) else np.nan


def _with_parameters(estimator: Any, seed: int, **parameters: Any) -> Any:
    """A seeded clone with these parameters in each of its parts that has them."""
    model = seeded_clone(estimator, seed)
    paths = {path: path.rpartition("__")[2] for path in model.get_params()}
    return model.set_params(**{path: parameters[name] for path, name in paths.items() if name in parameters})
