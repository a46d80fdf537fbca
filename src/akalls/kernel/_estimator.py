"""KernelAKALLS as a scikit-learn classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from akalls._labelling.classes import Vocabulary
from akalls._numerics.rows import Matrix
from akalls._numerics.threads import in_blocks, one_blas_thread
from akalls._search.scanning import rows_per_block
from akalls._search.search import Search
from akalls.base import Answers
from akalls.base._tables import TableClassifier
from akalls.base._weights import WeightedClassifier
from akalls.kernel._geometries import GEOMETRIES, Views
from akalls.kernel._kernels import KERNELS
from akalls.kernel._search_model import KernelSearchModel, Wishes
from akalls.kernel._settings import Asking, Status

_ROWS_PER_THREAD = 4096


@dataclass(eq=False, repr=False, kw_only=True)
class KernelAKALLS(WeightedClassifier, TableClassifier):
    """The learner to start with: it picks the rows to ask about, and classifies tables, texts or vectors.

    X may be a matrix, a frame with texts, categories, dates, ids and gaps, or a list of strings.

    The model is a Gaussian process, in which each label counts for the rows that resemble it. The labels
    also decide what "resemble" means. Like AKALLS, it skips rows that are settled, asks around those that
    are undecided, and gives up on noise. Its probabilities come from that model and carry no guarantee.

    Parameters
    ----------
    budget : int, default=200
        The most labels to buy, up to 50,000.
    classes : sequence, optional
        The allowed labels. It then searches for any that no answer has named yet.
    random_state : int or Generator, optional
        With the same seed and answers, it asks the same questions.
    verbose : bool, default=False
        Whether to show a progress bar.
    batch_size : int, optional
        Questions per call of the oracle. By default it grows with the labels in hand.
    class_weight : "balanced" or dict, optional
        What an error on each class costs, as {label: weight}. "balanced" is the inverse of each class's
        estimated share of the pool. It steers the questions, `predict` and `row_status`, not `predict_proba`.
    column_kinds : dict, optional
        Column name -> "number", "date", "category", "text", "ignore" or a date format such as "%d/%m/%Y",
        for columns that should not be read as they appear.
    text_encoder : transformer of strings, optional
        Its vectors stand beside the built-in features of each text, and the labels weigh them.
    geometries : tuple of str, default=("scaled", "ranks", "whitened", "factors", "graph")
        The distances that the labels may choose among, if all columns are numbers.
    smoothnesses : tuple of str, default=("rough", "smooth", "linear")
        The kernels in each geometry: exponential, squared exponential and dot product.
    weigh_features : bool, default=True
        Whether to learn how much each feature matters.

    Attributes
    ----------
    columns_ : dict
        Name -> `Column`: how it was read (`kind`, `format`) and how much it matters (`weight`).
    geometry_, smoothness_ : str
        Those of the rung, one kernel in one geometry, that carries most of the fit.
    rungs_ : dict
        (geometry, smoothness) -> that rung's share of the fit's degrees of freedom.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> model = KernelAKALLS(budget=100, random_state=0).fit(X, oracle=lambda ids: y[ids])
    >>> model.n_labels_, model.score(X, y) > 0.95
    (100, True)
    """

    largest_budget: ClassVar = 50_000

    geometries: tuple[str, ...] = tuple(GEOMETRIES)
    smoothnesses: tuple[str, ...] = tuple(KERNELS)
    weigh_features: bool = True

    def code_probabilities(self, X: Matrix) -> np.ndarray:
        def probabilities(views: Views) -> np.ndarray:
            return self._process.probabilities(*self._posterior.mean_and_variance(views))

        # In single precision the last digits would depend on the other rows in the call.
        return self._in_blocks(probabilities, X, np.float64)

    def row_status(self, X: Any) -> np.ndarray:
        """Whether each row, of the pool or new, is "reliable", "noisy" or "undecided".

        A row is reliable if the interval on the gap between its top two classes excludes a tie. It is
        noisy if the interval holds a tie and is narrow: its half-width is worth under 0.5 in probability.

        Parameters
        ----------
        X : table, matrix or list of str
            Rows with the pool's columns.
        """

        def status(views: Views) -> np.ndarray:
            scores, variance = self._posterior.mean_and_variance(views)
            gaps = self._process.link.gaps(self._process.tilted(scores, variance))
            half_width = Status.interval * np.sqrt(variance)
            lead = self._process.link.lead(half_width, self._process.kernel.noise)
            noisy = (lead < Status.noisy_lead) & (self._process.n_classes > 1)
            return np.select([gaps > half_width, noisy], ["reliable", "noisy"], "undecided")

        return self._in_blocks(status, self._check_queries(X))

    def predict_codes(self, X: Matrix) -> np.ndarray:
        def winners(views: Views) -> np.ndarray:
            if self._process.survey.class_weights is None:  # which spares the variances
                return self._process.link.winners(self._posterior.mean(views))
            return self._process.link.winners(self._process.tilted(*self._posterior.mean_and_variance(views)))

        return self._in_blocks(winners, X)

    def _column_weights(self) -> np.ndarray:
        return self._weights

    def _in_blocks(
        self, function: Callable[[Views], np.ndarray], X: Matrix, dtype: type = np.float32
    ) -> np.ndarray:
        def run(block: slice) -> np.ndarray:
            return function(self._geometries(X[block], self._process.kernel.geometries, dtype))

        with one_blas_thread():
            return in_blocks(run, X.shape[0], min(_ROWS_PER_THREAD, rows_per_block(X)))

    def check_parameters(self) -> None:
        super().check_parameters()
        for name, allowed in (("geometries", GEOMETRIES), ("smoothnesses", KERNELS)):
            chosen = getattr(self, name)
            if not isinstance(chosen, tuple | list) or not chosen or not set(chosen) <= set(allowed):
                raise ValueError(
                    f"{name} must be a tuple of one or more of {tuple(allowed)}, not {chosen!r}."
                )

    def make_proposer(self, pool: Matrix, seed: int) -> Search:
        weights, n_declared = self.class_weights(), len(Vocabulary(self.classes).declared or [])
        wishes = Wishes(self.geometries, self.smoothnesses, self.weigh_features, weights, n_declared)
        return Search(KernelSearchModel(pool, seed, wishes))

    def next_batch_size(self, n_answers: int) -> int:
        if self.batch_size is None and n_answers < Asking.representative:
            return max(1, Asking.first_batch - n_answers)
        return super().next_batch_size(n_answers)

    def own_model(self, proposer: Any, pool: Any, answers: Answers) -> Callable[[np.ndarray], np.ndarray]:
        # The search has placed the pool's rows already.
        process = proposer.model.final_model(proposer.checkpoint(answers)[1], answers)
        return partial(proposer.model.probabilities, process)

    def fit_answers(self, proposer: Any, answers: Answers) -> None:
        self._geometries = proposer.model.geometries
        self._process = proposer.model.final_model(proposer.checkpoint(answers)[1], answers)
        self._posterior, terms, shares = (
            self._process.posterior,
            self._process.kernel.terms,
            self._process.shares,
        )
        if shares is None:  # one class chooses nothing
            shares = np.full(len(terms), 1 / len(terms))
        self._weights = self._process.kernel.column_weights(shares, proposer.model.pool.shape[1])
        self.rungs_ = {tuple(terms[i]): float(shares[i]) for i in np.argsort(-shares, kind="stable")}
        self.geometry_, self.smoothness_ = next(iter(self.rungs_))
