"""Pictures. Each function draws on `ax`, or on new axes, and returns them. They need matplotlib."""

from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.pipeline import Pipeline

from akalls._labelling.cells import as_frame
from akalls._labelling.ids import RowIds
from akalls._numerics.rows import dense
from akalls.base._wrappers import inner_learner
from akalls.experiments import Comparison

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.ticker import MaxNLocator, NullLocator
except ImportError as error:
    raise ImportError("akalls.plot needs matplotlib: pip install matplotlib") from error

__all__ = ["bands", "boundary", "learning_curves", "questions", "regions"]

_GRID = 300
_STATUS_COLOURS = {"reliable": "#56B4E9", "undecided": "#E69F00", "noisy": "#8E1B5B", "not examined": "0.7"}


def learning_curves(result: Comparison, rate: float | None = None, ax: Axes | None = None) -> Axes:
    """Each learner's mean error against the number of labels, with 95% intervals, on logarithmic axes.

    Parameters
    ----------
    result : Comparison
        From `experiments.compare`.
    rate : float, optional
        Adds a dashed line that falls as labels^(−rate).
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from akalls import RobustMargin
    >>> from akalls.experiments import compare
    >>> from akalls.problems import HalfSpace
    >>> result = compare({"ours": RobustMargin()}, HalfSpace(d=2), [20, 40], seeds=2, pool_size=500)
    >>> learning_curves(result).get_xlabel()
    'labels'
    """
    ax = _axes(ax)
    for name in result.errors:
        curve = result.curve(name)
        (line,) = ax.plot(result.budgets, curve.value, marker="o", markersize=4, label=_text(name))
        ax.fill_between(
            result.budgets, curve.low, curve.high, color=line.get_color(), alpha=0.15, linewidth=0
        )
    if rate is not None:
        start = min(errors[:, 0].mean() for errors in result.errors.values())
        ax.plot(
            result.budgets,
            start * (result.budgets / result.budgets[0]) ** -rate,
            "k--",
            label=f"slope −{rate:.2g}",
        )
    ax.set(xscale="log", yscale="log", xlabel="labels", ylabel="error")
    ax.set_xticks(result.budgets, [f"{budget:,}" for budget in result.budgets])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.legend()
    return ax


def boundary(model: Any, X: Any, ax: Axes | None = None) -> Axes:
    """The predicted class over the range of a pool with one or two features.

    Parameters
    ----------
    model : fitted classifier
    X : array or frame of shape (n_rows, 1) or (n_rows, 2)
        The pool.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from akalls import KernelAKALLS
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> model = KernelAKALLS(budget=10, random_state=0).fit(X, y)
    >>> ax = boundary(model, X)
    """
    points, ax = _points(X), _axes(ax)
    lines = [np.linspace(column.min(), column.max(), _GRID) for column in points.T]
    grid = np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, len(lines))
    classes = np.searchsorted(model.classes_, model.predict(_like(X, grid)))
    colours: dict[str, Any] = {"cmap": "Pastel1", "vmin": -0.5, "vmax": 8.5, "zorder": 0, "alpha": 0.6}
    if len(lines) == 2:
        ax.pcolormesh(*lines, classes.reshape(_GRID, _GRID) % 9, rasterized=True, **colours)
    else:  # stripes as high as the axes, whatever else is drawn on them
        ax.pcolormesh(
            lines[0], [0.25, 0.75], [classes % 9] * 2, transform=ax.get_xaxis_transform(), **colours
        )
    return _named(ax, X)


def questions(model: Any, X: Any, ids: Iterable[Any] | None = None, ax: Axes | None = None) -> Axes:
    """The rows asked about, coloured by their order. With one feature, the order runs upwards too.

    Parameters
    ----------
    model : fitted learner, alone, in `Distilled` or at the end of a Pipeline
    X : array or frame of shape (n_rows, 1) or (n_rows, 2)
        The pool.
    ids : iterable, optional
        The rows' ids, if `fit` was given any.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from akalls import KernelAKALLS
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> model = KernelAKALLS(budget=10, random_state=0).fit(X, y)
    >>> ax = questions(model, X, ax=boundary(model, X))
    """
    points, ax = _points(X), _axes(ax)
    names = RowIds(len(points), ids)
    asked = points[[names.row(name) for name in inner_learner(model).queried_.tolist()]]
    order = np.arange(1, len(asked) + 1)
    dots = ax.scatter(asked[:, 0], asked[:, 1] if points.shape[1] == 2 else order, c=order, s=14)
    ax.figure.colorbar(dots, ax=ax, label="question number")
    return _named(ax, X)


def regions(model: Any, X: Any, ax: Axes | None = None, *, in_round: int | None = None) -> Axes:
    """The rows whose class is reliable, still undecided, or given up as noise.

    Parameters
    ----------
    model : fitted `KernelAKALLS`, `AKALLS` or `KALLS`, alone, in `Distilled` or at the end of a Pipeline
    X : array or frame of shape (n_rows, 1) or (n_rows, 2)
        The pool.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.
    in_round : int, optional
        For `AKALLS` and `KALLS`: show what this round made of each row, counting rounds from 1.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from akalls import KernelAKALLS
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> model = KernelAKALLS(budget=10, random_state=0).fit(X, y)
    >>> ax = regions(model, X)
    """
    points, learner = _points(X), inner_learner(model)
    if hasattr(learner, "row_status"):
        if in_round is not None:
            raise ValueError(f"in_round needs AKALLS or KALLS, since {type(learner).__name__} has no rounds.")
        status = learner.row_status(_as_the_learner_sees(model, X))
    else:
        trace = _record(learner, "trace_", "regions needs a fitted KernelAKALLS, AKALLS or KALLS")
        status = np.full(len(points), "not examined")
        entries = [entry for entry in trace if in_round in (None, entry.round)]
        if in_round is not None and not entries:
            raise ValueError(f"No row was examined in round {in_round!r}.")
        for entry in entries:
            status[entry.row] = "noisy" if entry.outcome == "noisy" else "reliable"
    ax = _axes(ax)
    for level, (name, colour) in enumerate(_STATUS_COLOURS.items()):
        if len(shown := points[status == name]):
            height = shown[:, 1] if points.shape[1] == 2 else np.full(len(shown), level)
            ax.scatter(
                shown[:, 0], height, s=5, color=colour, label=name, linewidths=0, zorder=(level + 1) % 4 + 1
            )
    if points.shape[1] == 1:
        ax.set(yticks=[], ylim=(-0.5, 4))
    ax.legend(markerscale=3, loc="upper right")
    return _named(ax, X)


def bands(model: Any, ax: Axes | None = None) -> Axes:
    """The share of the rows that lie in a margin learner's band around its boundary, epoch by epoch.

    Parameters
    ----------
    model : fitted `RobustMargin`, `AdaptiveMargin` or `MarginBased`
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from akalls import AdaptiveMargin
    >>> from akalls.problems import HalfSpace
    >>> model = AdaptiveMargin(budget=100, random_state=0).fit(*HalfSpace(d=2).sample(2000, 0))
    >>> bands(model).get_xlabel()
    'epoch'
    """
    learner = inner_learner(model)
    epochs, ax = _record(learner, "epochs_", "bands needs a fitted margin learner"), _axes(ax)
    ax.plot(
        np.arange(1, len(epochs) + 1),
        [epoch.share for epoch in epochs],
        marker="o",
        markersize=4,
        label=type(learner).__name__,
    )
    ax.set_yscale("log", nonpositive="mask")
    ax.set(xlabel="epoch", ylabel="share of rows in the band")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return ax


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _points(X: Any) -> np.ndarray:
    if np.ndim(X) != 2 or np.shape(X)[1] > 2:
        raise ValueError(
            f"This picture needs a pool with one or two features, not one of shape {np.shape(X)}."
        )
    return np.asarray(dense(X), dtype=float)


def _like(X: Any, points: np.ndarray) -> Any:
    """The points in the same kind of frame as X, since a model checks the names of its columns."""
    if (frame := as_frame(X)) is None:
        return points
    columns = dict(zip(frame.columns, points.T, strict=True))
    return nw.from_dict(columns, backend=frame.implementation).to_native()


def _as_the_learner_sees(model: Any, X: Any) -> Any:
    if isinstance(model, Pipeline):
        return _as_the_learner_sees(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return X if inner_learner(model) is model else _as_the_learner_sees(model.learner_, X)


def _record(learner: Any, attribute: str, need: str) -> Any:
    if not hasattr(learner, attribute):
        raise TypeError(f"{need}, not this {type(learner).__name__}.")
    return getattr(learner, attribute)


def _named(ax: Axes, X: Any) -> Axes:
    for axis, name in zip((ax.xaxis, ax.yaxis), getattr(X, "columns", ()), strict=False):
        axis.set_label_text(_text(name))
    return ax


def _text(name: Any) -> str:
    """A user's name for something, kept from being read as mathematics."""
    return str(name).replace("$", r"\$")
