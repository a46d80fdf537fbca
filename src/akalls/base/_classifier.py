"""The scikit-learn contract that every learner keeps."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from operator import countOf
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from akalls._guesses.reading import Guesses, read_guesses
from akalls._inputs.features import check_features
from akalls._inputs.parameters import check_count, draw_seed
from akalls._labelling.answer_key import check_answer_key
from akalls._labelling.classes import Vocabulary
from akalls._labelling.ids import RowIds, count_rows
from akalls._labelling.ledger import Ledger
from akalls.oracles import Oracle, from_labels

BUDGET_SPENT = "budget_spent"
POOL_EXHAUSTED = "pool_exhausted"
ORACLE_QUIT = "oracle_quit"


# Learners are dataclasses, which gives scikit-learn what it asks for: a constructor that only stores.
@dataclass(eq=False, repr=False)
class ActiveClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier that chooses which labels to buy.

    A subclass with a loop of its own writes `learn` and `predict_codes`. Most are better served by
    `ProposingClassifier` or `strategies.Strategy`. Hooks name rows by their positions in the pool, and
    classes by codes, which count up from 0 in order of first appearance.

    Parameters
    ----------
    budget : int, default=200
        The most questions to ask, "don't know" included.
    classes : list, optional
        The allowed labels. By default, any label is a class.
    random_state : int, optional
        The same seed gives the same questions.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The declared classes, or those of `y`, or those that the answers named. Guesses may add some.
    queried_ : ndarray
        The ids asked about, in order. Known labels are not among them.
    n_labels_ : int
        How many questions were asked, "don't know" included.
    answers_ : dict
        Id -> label for the known and the bought labels, None for "don't know". It is set even if
        `fit` fails, and can be passed back as `known=`.
    stop_reason_ : str
        "budget_spent", "pool_exhausted", "oracle_quit", or a reason that the learner documents.

    Examples
    --------
    >>> class Majority(ActiveClassifier):
    ...     def learn(self, pool, ledger, seed):
    ...         self.code_ = np.bincount(ledger.buy(np.arange(self.budget))).argmax()
    ...         return "budget_spent"
    ...     def predict_codes(self, X):
    ...         return np.full(len(X), self.code_)
    >>> model = Majority(budget=3).fit(np.eye(4), ["ham", "spam", "spam", "ham"])
    >>> model.queried_.tolist(), model.predict(np.eye(4)[:1]).tolist()
    ([0, 1, 2], ['spam'])
    """

    __metadata_request__fit: ClassVar = dict.fromkeys(
        ("oracle", "ids", "known", "guesses", "guess_confidence"), True
    )

    largest_budget: ClassVar[int | None] = None

    budget: int = 200
    _: KW_ONLY
    classes: Iterable[Any] | None = None
    random_state: Any = None
    verbose: bool = False

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        oracle: Oracle | None = None,
        ids: Iterable[Any] | None = None,
        known: Any = None,
        guesses: Any = None,
        guess_confidence: Any = None,
    ) -> Self:
        """Buy at most `budget` labels and learn from them.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            The pool. `KernelAKALLS` and `RobustMargin` also take raw tables and lists of strings.
        y : array of shape (n_rows,), optional
            An answer key for a simulation, revealed only within the budget.
        oracle : callable, optional
            `oracle(ids)` gives one label per id, None for "don't know". Pass this or `y`.
        ids : array of shape (n_rows,), optional
            The rows' names for `oracle` and `known`. By default, their positions. A pandas X whose
            index holds other whole numbers needs them, unless only `y` is given.
        known : mapping, Series, or table with the columns "id" and "label", optional
            Rows already answered, which are free and never asked again. A blank label is no answer.
            A column with a cell for each row of X will do too. With a budget of 0, they need no oracle.
        guesses : column of shape (n_rows,), or mapping from id, optional
            A cheap label for each row, as from rules or a language model, or None. They are a starting
            belief that the answers correct, and never count as answers. `AKALLS`, `KALLS`,
            `AdaptiveMargin` and `MarginBased` take none.
        guess_confidence : column of shape (n_rows,), or mapping from id, optional
            How sure each guess is, on any scale on which higher is surer.
        """
        if self.__sklearn_is_fitted__():  # a refit that fails must not leave half of the last model in use
            delattr(self, "stop_reason_")
        self.check_parameters()
        pool = self.check_rows(X, reset=True)
        require_labels(self, y, oracle, known)
        ledger = open_ledger(self, X, y, oracle, ids, known)
        cheap, seed = read_guesses(guesses, guess_confidence, X, ledger), draw_seed(self.random_state)
        total = min(ledger.budget, ledger.ids.n_rows - ledger.n_known)
        with (
            ledger.keeping_answers("Pass them, or the learner's answers_, back as known= to go on."),
            tqdm(total=total, unit="label", desc=type(self).__name__, disable=not self.verbose) as bar,
        ):
            if self.verbose:
                ledger.on_answers = lambda _: bar.update(ledger.spent - bar.n)
            try:
                if cheap is None:
                    reason = self.learn(pool, ledger, seed)
                else:
                    reason = self._learn_with_guesses(pool, ledger, seed, cheap)
            except BaseException:
                self.answers_ = ledger.labels()
                raise
            self.close_ledger(ledger, reason)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of X.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_features)
            Rows in the same form as the pool.
        """
        codes = self.predict_codes(self._check_queries(X))
        return self.classes_[self._columns[codes]]

    @abstractmethod
    def learn(self, pool: Any, ledger: Ledger, seed: int) -> str:
        """Buy labels, set the fitted model and return the stop reason.

        On `StopLabelling`, finish with the labels in hand and return "oracle_quit".

        Parameters
        ----------
        pool : array or sparse matrix
            The rows, as `check_rows` returns them.
        ledger : Ledger
            Buys labels, and holds the budget and the known ones.
        seed : int
            The seed of every random draw.
        """

    def _learn_with_guesses(self, pool: Any, ledger: Ledger, seed: int, guesses: Guesses) -> str:
        """Like `learn`. Only a `ProposingClassifier` can."""
        raise TypeError(
            f"{type(self).__name__} cannot use guesses. Leave them out, or use KernelAKALLS, RobustMargin "
            "or a strategy from akalls.strategies."
        )

    @abstractmethod
    def predict_codes(self, X: Any) -> np.ndarray:
        """The code of each row's class, as the ledger numbers them.

        Parameters
        ----------
        X : array or sparse matrix
            Rows, as `check_rows` returns them.
        """

    def check_rows(self, X: Any, *, reset: bool) -> Any:
        """X as the other hooks get it: by default, a finite float array or CSR matrix.

        Parameters
        ----------
        X : array, frame or sparse matrix
            Rows as the user gave them.
        reset : bool
            True for the pool, whose columns later rows must have.
        """
        return check_features(self, X, reset=reset)

    def check_parameters(self) -> None:
        """Refuse bad parameters before any label is bought. Subclasses extend this."""
        check_count("budget", self.budget, low=0, high=self.largest_budget)

    def check_classes(self, classes: list[Any]) -> None:
        """Refuse classes that the learner cannot handle.

        Parameters
        ----------
        classes : list
            Those that are known before asking. More may come.
        """

    def check_declared_classes(self, classes: list[Any]) -> None:
        """Refuse parameters that do not fit the classes.

        Parameters
        ----------
        classes : list
            All that there are. Unless the user lists them or passes `y`, this is not called.
        """

    def close_ledger(self, ledger: Ledger, reason: str) -> None:
        """Set the fitted attributes that every learner has. The oracle is never stored.

        Parameters
        ----------
        ledger : Ledger
            The answers.
        reason : str
            The value of `stop_reason_`.
        """
        self.classes_ = ledger.vocabulary.classes()
        self._columns = ledger.vocabulary.columns()
        self.answers_, self.queried_ = ledger.labels(), ledger.asked()
        self.n_labels_ = ledger.spent
        self.stop_reason_ = reason

    def _check_queries(self, X: Any) -> Any:
        check_is_fitted(self)
        if not len(self._columns):
            raise ValueError(f"{type(self).__name__} got no label, so it cannot predict. Fit it with some.")
        return self.check_rows(X, reset=False)

    def spread_over_classes(self, chances: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Probabilities for all of `classes_`, from those of the classes that labels named.

        After n labels each other class gets 1 / (n + n_classes), by Laplace's rule of succession.

        Parameters
        ----------
        chances : ndarray of shape (n_rows, n_named)
            The probabilities of the classes that labels named.
        columns : ndarray of shape (n_named,)
            Where those classes stand in `classes_`.
        """
        n_unseen, unseen = len(self.classes_) - len(columns), self._unseen_chance()
        table = np.full((len(chances), len(self.classes_)), unseen)
        table[:, columns] = chances * (1 - n_unseen * unseen)
        return table

    def _unseen_chance(self) -> float:
        return 1 / (len(self.answers_) - countOf(self.answers_.values(), None) + len(self.classes_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "stop_reason_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def require_labels(learner: ActiveClassifier, y: Any, oracle: Oracle | None, known: Any = None) -> None:
    if y is None and oracle is None and (known is None or learner.budget):
        raise ValueError(
            "Without an oracle, the learner requires y to be passed, but the target y is None. "
            "Call fit(X, oracle=ask) or fit(X, y). To learn from known= alone, set the budget to 0."
        )


def open_ledger(
    learner: ActiveClassifier,
    X: Any,
    y: Any,
    oracle: Oracle | None,
    ids: Any,
    known: Any,
    stream: Vocabulary | None = None,
) -> Ledger:
    """A ledger for rows as the user gave them: a pool, or a chunk that shares its stream's vocabulary."""
    if y is not None and oracle is not None:
        raise ValueError(
            "Pass y (a simulation) or oracle (live labels), not both. Labels in hand go in known=."
        )
    # In a plain simulation the user names no row, so the index of X cannot mislead.
    names = RowIds(count_rows(X), ids) if y is not None and known is None else RowIds.of_pool(X, ids)
    vocabulary = stream or Vocabulary(learner.classes)
    if y is not None:
        key, classes = check_answer_key(y, names.n_rows, vocabulary.declared)
        oracle, vocabulary = from_labels(key, ids=names.values), stream or Vocabulary(classes)
        learner.check_classes(classes)
    ledger = Ledger(names, vocabulary, learner.budget, oracle, known)
    learner.check_classes(vocabulary.declared or vocabulary.seen)
    if vocabulary.declared:
        learner.check_declared_classes(vocabulary.declared)
    return ledger
