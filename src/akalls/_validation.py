"""Checks on features, answer keys and parameters, with errors that name the place and the remedy."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.validation import validate_data

from akalls._labels import Vocabulary, as_number, is_missing, plain
from akalls._rows import Matrix, blocks

_CELLS_PER_BLOCK = 2**22
_LARGEST_VALUE = 1e150  # squared distances must stay finite


def check_features(estimator: BaseEstimator, X: Any, *, reset: bool) -> Matrix:
    """X as a finite float array or CSR matrix. Float input is not copied."""
    if hasattr(X, "select_dtypes") and len(times := X.select_dtypes(["datetime", "datetimetz"]).columns):
        X = X.copy()
        for name in times:
            X[name] = (X[name].dt.tz_localize(None) - np.datetime64(0, "s")).dt.total_seconds()
    # A stream of single rows would spend most of its time in a conversion that has nothing to do.
    ready = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in (np.float64, np.float32)
    try:
        checked = validate_data(
            estimator,
            X,
            reset=reset,
            skip_check_array=ready,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
        )
    except (ValueError, TypeError):
        if not sp.issparse(X):
            _refuse_text(X)
        raise
    _refuse_non_finite(checked, getattr(X, "columns", None))
    if sp.issparse(checked) and not checked.has_canonical_format:
        checked = checked.copy()
        checked.sum_duplicates()
    return checked


def _refuse_text(X: Any) -> None:
    table = np.asarray(X, dtype=object)
    if table.ndim == 1 and len(table) and isinstance(table[0], str):
        raise ValueError("X is raw text. Put a TfidfVectorizer before the learner in a Pipeline.") from None
    names = getattr(X, "columns", None)
    for column, values in enumerate(table.T if table.ndim == 2 else ()):
        for row, value in enumerate(values):
            if is_missing(value):
                raise _not_finite(np.nan, row, column, names) from None
            if isinstance(value, str) and type(as_number(value)) not in (int, float):
                raise ValueError(
                    f"X has text ({plain(value)!r:.40}) in {_place(row, column, names)}. Drop the column, or "
                    "encode it first in a Pipeline, for example with OneHotEncoder or TfidfVectorizer."
                ) from None


def _refuse_non_finite(X: Matrix, names: Any) -> None:
    values = X.data[:, None] if sp.issparse(X) else X
    for block in blocks(len(values), 1 + _CELLS_PER_BLOCK // values.shape[1]):
        part = values[block]
        if float(part.min()) >= -_LARGEST_VALUE and float(part.max()) <= _LARGEST_VALUE:
            continue
        row, column = np.argwhere(~(np.abs(part, dtype=float) <= _LARGEST_VALUE))[0]
        value, row = part[row, column], row + block.start
        if sp.issparse(X):
            row, column = np.searchsorted(X.indptr, row, side="right") - 1, X.indices[row]
        raise _not_finite(value, row, column, names)


def _not_finite(value: float, row: int, column: int, names: Any) -> ValueError:
    if np.isnan(value):
        found, remedy = "NaN", "Fill it in, for example with a SimpleImputer in a Pipeline"
    else:
        found = "infinity" if np.isinf(value) else f"{value:.3g}, past the limit of {_LARGEST_VALUE:.0e},"
        remedy = "Clip or replace it"
    return ValueError(f"X contains {found} in {_place(row, column, names)}. {remedy}, or drop the row.")


def _place(row: int, column: int, names: Any) -> str:
    return f"row {row}, column {column if names is None else repr(plain(names[column]))}"


def check_answer_key(y: Any, n_rows: int, classes: Iterable[Any] | None) -> tuple[np.ndarray, list[Any]]:
    """All of y validated, and its classes."""
    # NumPy would turn the NaN in a list of strings into the class "nan".
    key = column_or_1d(np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y), warn=True)
    if len(key) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(key)}.")
    values = [plain(v) for v in (dict.fromkeys(key) if key.dtype == object else np.unique(key))]
    if any(map(is_missing, values)):
        row = next(row for row, value in enumerate(key) if is_missing(plain(value)))
        raise ValueError(
            f"y has a missing value (NaN, None or blank) in row {row}, but an answer key must be complete. "
            "To start from some labels, call fit(X, oracle=ask, known={id: label})."
        )
    whole = Vocabulary(classes)
    for value in values:
        whole.encode(value)
    return key, whole.declared or whole.seen


def check_count(name: str, value: Any, low: int = 1, high: int | None = None) -> int:
    """A whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < low:
        raise ValueError(f"{name} must be a whole number of at least {low}, not {value!r}.")
    if high is not None and int(value) > high:
        raise ValueError(f"{name} is {int(value):,}, past the limit of {high:,}.")
    return int(value)


def check_real(name: str, value: Any, low: float = 0, high: float = np.inf, ends: str = "()") -> float:
    """A number in an interval whose `ends` are "()", "(]", "[)" or "[]"."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        x = float(value)
        if low < x < high or (x == low and ends[0] == "[") or (x == high and ends[1] == "]"):
            return x
    raise ValueError(f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}.")


def draw_seed(random_state: Any) -> int:
    """One integer from which all of a run's draws are seeded. An integer stands for itself."""
    if isinstance(random_state, numbers.Integral):
        return check_count("random_state", random_state, low=0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
