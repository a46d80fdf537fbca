"""Single values and columns of them, from lists, NumPy, pandas, polars and Arrow alike."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

_QUOTES = str.maketrans("‘’“”", "''\"\"")  # word processors curl them
_EMOJI_JOINER = "\u200d"  # the one invisible character that changes what is shown


def plain(value: Any) -> Any:
    """The Python value of a NumPy or Arrow scalar. NumPy's times stay, as theirs can be a bare integer."""
    if isinstance(value, np.generic):
        return value if isinstance(value, np.datetime64 | np.timedelta64) else value.item()
    return value.as_py() if hasattr(value, "as_py") else value


def is_missing(value: Any) -> bool:
    """True for None, blank text, and each library's mark for a gap."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType")


def as_number(text: str) -> float | None:
    """The number or truth value that a spreadsheet cell spells, if any."""
    word = text.strip().casefold()
    if "_" in word:  # Python would read "1_2" as 12
        return None
    try:
        return int(word) if word.lstrip("+-").isdigit() else float(word)
    except ValueError:
        return {"true": True, "false": False}.get(word)


def as_seen(text: str) -> str:
    """One spelling for all texts that look alike, whatever their Unicode form and their spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_QUOTES)
        text = "".join(c for c in text if c == _EMOJI_JOINER or unicodedata.category(c) != "Cf")
    return " ".join(text.split())


def folded(value: Any) -> str:
    """What stays of a name however it is typed: `as_seen`, and in any letter case."""
    return as_seen(str(value)).casefold()


def as_frame(values: Any) -> nw.DataFrame[Any] | None:
    """A table of pandas, polars or Arrow behind one interface, or None for anything else."""
    if isinstance(values, np.ndarray | list):  # the usual replies, which narwhals takes long to turn down
        return None
    frame = nw.from_native(values, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def is_column(values: Any) -> bool:
    """True for a column of a frame library, in which None is only an empty cell."""
    return hasattr(values, "to_pylist") or hasattr(values, "to_list") or hasattr(values, "isna")


def cells(values: Any) -> list[Any]:
    """The Python values of a column, a one-column table, any other iterable, or one value."""
    if (frame := as_frame(values)) is not None:
        if len(frame.columns) != 1:
            raise TypeError(f"Pass one column, not a table with the columns {frame.columns!r:.200}.")
        values = frame.get_column(frame.columns[0]).to_native()
    if isinstance(values, np.ndarray):
        values = values.ravel() if values.shape[1:] in ((), (1,)) else values
        if values.dtype.kind in "biufU" and not np.ma.isMaskedArray(values):
            return values.tolist()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [plain(values)]
    return [plain(value) for value in values]
