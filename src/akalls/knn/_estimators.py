"""AKALLS and KALLS as scikit-learn classifiers."""

from dataclasses import dataclass
from math import ceil, log2
from typing import Any, Self

import numpy as np

from akalls._inputs.parameters import check_real
from akalls._labelling.ledger import Ledger
from akalls._numerics.rows import Matrix
from akalls._numerics.seeds import random_stream
from akalls.base._classifier import BUDGET_SPENT, ORACLE_QUIT, POOL_EXHAUSTED, ActiveClassifier
from akalls.bounds import Bound, NormalMixture
from akalls.knn._confident_adapt import EQUATION_3, smallest_margin
from akalls.knn._dimension import intrinsic_dimension
from akalls.knn._loop import Run
from akalls.knn._settings import TUNING, Constants, Mass
from akalls.neighbors import NeighborIndex

_PUBLISHED = {
    "epsilon": 0.05,
    "delta": 0.05,
    "L": 1.0,
    "c": 7e6,
    "bound": EQUATION_3,
    "cutoff": 2.0,
    "acceptance": 0.1,
    "slack": 64.0,
    "reuse": False,
    "prefix": False,
    "retry": False,
}


@dataclass(eq=False, repr=False, kw_only=True)
class AKALLS(ActiveClassifier):
    """Ndjia Njike and Siebert's active learner, which labels a point by a vote of its nearest neighbours.

    It scans the pool. A point is skipped if `reliable` says that its label follows from earlier ones.
    Otherwise `confident_adapt` asks about its neighbours, and the point is accepted if their vote is clear.
    A new row gets the label of the nearest accepted point. The scan is repeated for several degrees of
    smoothness, so nobody has to say how smooth the problem is.

    Distances are Euclidean, on the columns as they are, so put a scaler first if their units differ.

    By default the scans go from coarse to fine, and carry no guarantee. `published` sets the constants of
    Algorithm 1 in "Nonparametric adaptive active learning under local smoothness condition".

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
    epsilon : float, default=0.125
        ε, the accuracy aimed at. There are ⌈log₂(1/ε)⌉ rounds, for the smoothness α = 1, ½, ¼ and so on
        (published: 0.05; the paper gives no value).
    delta : float, optional
        δ, the chance that any vote's bound fails, shared out among the points (published: 0.05; the paper
        gives no value). By default all votes have one loose level.
    L : float, optional
        The constant of smoothness: how fast the classes' probabilities may change (published: 1; the paper
        asks for L > 1). By default it is estimated around each accepted point.
    C : float, default=1
        The constant of noise. It enters only the cap on a vote's length, and only if `c` is given.
    c : float, optional
        The constant of that cap, the paper's equation 2 (published: 7e6). By default the cap grows with
        the labels bought and with their noise.
    bound : Bound, optional
        Gives a vote's radius: how far its margin may be from the truth. By default
        `NormalMixture(rho=0.35)` (published: `IteratedLogarithm()`).
    cutoff : float, default=2.2
        A vote stops when its margin exceeds this many radii (published: 2).
    acceptance : float, default=0
        A point is accepted when its lower bound, the margin less the radius, is at least this many radii
        (published: 0.1).
    slack : float, default=1
        `reliable` divides each lower bound by this (published: 64). With a huge value no point is skipped.
    reuse : bool, default=True
        Whether a label bought before votes again for free (published: False).
    prefix : bool, default=True
        Whether only the first rows of the shuffled pool are scanned and vote. They grow whenever a scan ends
        with labels to spend, and a round passes on what it does not spend (published: False).
    retry : bool, default=True
        Whether later scans try a point again unless it is settled (published: False). With `reuse`, a
        closing round then puts many more points to a weighted vote of the labels in hand.
    dimension : float, optional
        The dimension d in `reliable`. By default it is estimated from the pool, or, with a given `L`, it is
        the number of features.
    mass : callable, optional
        `mass(x, radii)`, the probability of balls around x. By default the pool's rows are counted.

    Attributes
    ----------
    active_set_ : ndarray of shape (n_accepted,)
        Pool positions of the accepted points, in order of acceptance.
    inferred_labels_, lower_bounds_ : ndarray of shape (n_accepted,)
        Their votes' labels, and the lower bounds on those votes' margins.
    noisy_set_ : ndarray
        Pool positions of the points examined but not accepted.
    trace_ : list of Examination
        The round, α, row, outcome and votes of each point examined. A row may appear several times.
        The closing round has the number after the last round's.
    n_charged_ : int
        The labels that the rounds were charged for. Without `reuse`, this can exceed `n_labels_`.
    dimension_ : float
        The d that was used.
    stop_reason_ : str
        "budget_spent", "pool_exhausted" or "oracle_quit".

    Examples
    --------
    >>> from akalls.problems import Example52
    >>> problem = Example52()
    >>> X, y = problem.sample(5000, random_state=0)
    >>> model = AKALLS(budget=400, random_state=0).fit(X, oracle=lambda ids: y[ids])
    >>> model.n_labels_, model.predict([[-1.0], [0.5]]).tolist()
    (400, [0, 1])
    """

    epsilon: float = 0.125
    delta: float | None = None
    L: float | None = None
    C: float = 1.0
    c: float | None = None
    bound: Bound | None = None
    cutoff: float = 2.2
    acceptance: float = 0.0
    slack: float = 1.0
    reuse: bool = True
    prefix: bool = True
    retry: bool = True
    dimension: float | None = None
    mass: Mass | None = None

    @classmethod
    def published(cls, budget: int = 200, **parameters: Any) -> Self:
        """The learner with the paper's constants, which are made for proofs.

        Parameters
        ----------
        budget : int, default=200
            The most questions to ask. With these constants `AKALLS` needs at least 566 to accept a point.
        **parameters
            Any other parameters of the class. They override the published values.
        """
        return cls(budget, **(_PUBLISHED | parameters))  # type: ignore[arg-type]

    def check_parameters(self) -> None:
        super().check_parameters()
        check_real("epsilon", self.epsilon, high=0.5)
        check_real("acceptance", self.acceptance, ends="[)")
        for name in ("C", "cutoff", "slack"):
            check_real(name, getattr(self, name))
        for name, high in (("delta", 1), ("L", np.inf), ("c", np.inf), ("dimension", np.inf)):
            if getattr(self, name) is not None:
                check_real(name, getattr(self, name), high=high)
        if not isinstance(self.bound, Bound | None):
            raise ValueError(f"bound must be a bound from akalls.bounds, not {self.bound!r}.")
        if self.mass is not None and not callable(self.mass):
            raise ValueError(f"mass must be a function mass(x, radii), not {self.mass!r}.")

    def _schedule(self) -> tuple[tuple[float, ...], float, float]:
        """Each round's α, the divisor of δ, and the margin Δ that caps a vote."""
        epsilon = float(self.epsilon)
        rounds = log2(1 / epsilon)
        return tuple(2.0**-i for i in range(ceil(rounds))), rounds, smallest_margin(epsilon, float(self.C))

    def _dimension(self, pool: Matrix, order: np.ndarray) -> float:
        if self.dimension is not None:
            return float(self.dimension)
        if self.L is not None:
            return float(pool.shape[1])
        return intrinsic_dimension(pool[order[: TUNING.dimension_rows]])

    def _constants(self, dimension: float) -> Constants:
        # As Python numbers, since NumPy's narrow types would round or overflow in the arithmetic.
        return Constants(
            *self._schedule(),
            delta=None if self.delta is None else float(self.delta),
            L=None if self.L is None else float(self.L),
            c=None if self.c is None else float(self.c),
            bound=self.bound or NormalMixture(rho=TUNING.rho),
            cutoff=float(self.cutoff),
            acceptance=float(self.acceptance),
            slack=float(self.slack),
            reuse=self.reuse,
            prefix=self.prefix,
            retry=self.retry,
            dimension=dimension,
            mass=self.mass,
        )

    def learn(self, pool: Matrix, ledger: Ledger, seed: int) -> str:
        order = random_stream(seed, "scan").permutation(pool.shape[0])
        constants = self._constants(self._dimension(pool, order))
        if not ledger.n_known:
            _refuse_if_hopeless(constants, int(self.budget), pool.shape[0])
        run = Run(pool, order, ledger, constants)
        run.run()
        if not run.active and ledger.answers().n_classes:
            raise ValueError(
                f"No point was accepted after {ledger.spent} labels: no vote was clear enough. "
                "Raise the budget, or use KernelAKALLS."
            )
        self.active_set_ = np.array(list(run.active), dtype=np.intp)
        self.inferred_labels_ = np.array([entry.label for entry in run.active.values()])
        self.lower_bounds_ = np.array([entry.lower_bound for entry in run.active.values()])
        self.noisy_set_ = np.array(sorted(run.noisy), dtype=np.intp)
        self.trace_, self.n_charged_, self.dimension_ = run.trace, run.budget.charged, constants.dimension
        if run.active:
            rows = np.sort(self.active_set_)
            self._index = NeighborIndex(pool[rows])
            self._codes = np.array([ledger.vocabulary.encode(run.active[row].label) for row in rows.tolist()])
        if run.budget.quit:
            return ORACLE_QUIT
        return BUDGET_SPENT if run.budget.t <= 0 else POOL_EXHAUSTED

    def predict_codes(self, X: Matrix) -> np.ndarray:
        return self._codes[self._index.query(X, 1)[1][:, 0]]  # line 41


@dataclass(eq=False, repr=False, kw_only=True)
class KALLS(AKALLS):
    """`AKALLS` for a problem whose smoothness and noise are known, which takes a single round.

    Its attributes are those of `AKALLS`. It too needs columns whose units are alike.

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
    alpha : float, default=1
        The smoothness α, in (0, 1]. The smaller it is, the more abruptly the classes' probabilities may
        change, and the fewer rows an accepted point settles.
    beta : float, default=1
        The noise exponent β. The larger it is, the fewer rows have labels that are nearly coin tosses.
    epsilon, C, c : float
        As in `AKALLS`. Here they and `beta` enter only the cap on a vote's length, if `c` is given.
    delta, L, bound, cutoff, acceptance, slack : optional
        As in `AKALLS`: when a vote is clear, and how far it settles other rows.
    reuse, prefix, retry, dimension, mass : optional
        As in `AKALLS`: how the pool is scanned and measured.

    Examples
    --------
    >>> from akalls.problems import Example52
    >>> X, y = Example52(alpha=1).sample(2000, random_state=0)
    >>> model = KALLS(budget=300, alpha=1, random_state=0).fit(X, oracle=lambda ids: y[ids])
    >>> model.predict([[-1.0], [0.5]]).tolist()
    [0, 1]
    """

    alpha: float = 1.0
    beta: float = 1.0

    def check_parameters(self) -> None:
        super().check_parameters()
        check_real("alpha", self.alpha, high=1, ends="(]")
        check_real("beta", self.beta, ends="[)")

    def _schedule(self) -> tuple[tuple[float, ...], float, float]:
        margin = smallest_margin(float(self.epsilon), float(self.C), float(self.beta))
        return (float(self.alpha),), 1.0, margin


def _refuse_if_hopeless(constants: Constants, budget: int, n_rows: int) -> None:
    """Raise unless a unanimous vote on the first point could be accepted."""
    if constants.delta is None:
        return
    counts = np.arange(1, 2**13)
    enough = (1 + constants.acceptance) * constants.bound.radius(counts, constants.level(1)) <= 0.5
    votes = int(counts[enough][0]) if enough.any() else len(counts)
    pooled = constants.reuse or constants.prefix  # labels of earlier rounds add up
    least = votes if pooled else (votes - 1) * len(constants.alphas) + 1
    if budget < least or n_rows < votes:
        raise ValueError(
            f"These constants cannot accept a point with a budget of {budget} and {n_rows} rows. The least "
            f"budget that could is {least}, since a point needs {votes} unanimous neighbours. "
            "The plain constructor has constants for small budgets."
        )
