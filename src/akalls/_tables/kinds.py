"""What each column is, and reading it as that."""

import re
import warnings
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from akalls._tables.cells import Numbers, Texts, as_texts
from akalls._tables.parsing import (
    DECIMAL_POINT,
    ISO,
    SERIAL,
    date_formats,
    number_format,
    parse_dates,
    parse_numbers,
    swapped,
)
from akalls._tables.words import tokens_of

Kind = Literal["number", "date", "category", "text", "id", "constant", "ignore"]
PREFIX = "prefix"
LEFT_OUT = ("id", "constant", "ignore")

_UNIQUE = 0.95  # of the rows; exports repeat a few
_LEAST_ID_ROWS = 20  # in fewer, any column may be unique
_SHORTEST_SENTENCE = 5  # words on average; longer values are text, unless picked from a list
_OFTEN, _LONGEST_LIST, _LONGEST_NAME = 10, 1000, 12  # such a list: rows for each value, values, and words
_ROWS_PER_PREFIX = 50  # in a compound key such as shop_receipt, the first part is a category
_TRIED = 200
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|index|idx|serial)$|^id[\W_]|^unnamed: 0$|^$"
    r"|^(ticket|order|invoice|case|record|row|customer|account)[\W_]?(no\.?|nr|number|#)?$)|[a-z](Id|ID)$"
)
_CODE = re.compile(r"[\w.:/#+=-]*\d[\w.:/#+=-]*", re.ASCII)
_COMPOUND = re.compile(r"(.+)[_:/#-]\d+")
_TRUTH = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Column:
    """How a learner read one column of a table. It is an entry of `columns_`.

    Attributes
    ----------
    kind : str
        One of "number", "date", "category" and "text", or left out as "id", "constant" or "ignore".
    format : str or None
        For numbers and dates that were stored as text: the decimal mark, or the `strptime` format.
        "prefix" for a compound key of which only the first part is read.
    weight : float
        How much the model relies on it. The weights sum to 1.

    Examples
    --------
    >>> from akalls import KernelAKALLS
    >>> rows = [[f"{day}.03.2021", "rain" if day % 3 else "sun"] for day in range(1, 29)]
    >>> model = KernelAKALLS(budget=10, random_state=0).fit(rows, [row[1] for row in rows])
    >>> [(column.kind, column.format) for column in model.columns_.values()]
    [('date', '%d.%m.%Y'), ('category', None)]
    """

    kind: Kind
    format: str | None = None
    weight: float = 0.0


def infer_kind(name: Any, cells: Numbers | Texts) -> Column:
    if isinstance(cells, Numbers):
        return _kind_of_numbers(name, cells)
    if len(cells.distinct) + (cells.codes < 0).any() < 2:
        return Column("constant")
    if {text.lower() for text in cells.distinct[:_TRIED]} <= _TRUTH.keys():
        return Column("number", DECIMAL_POINT)
    counts = cells.counts
    if mark := number_format(cells.distinct, counts):
        unique = _named_like_an_id(name) and _is_unique(len(cells.distinct), counts.sum())
        return Column("id") if unique else Column("number", mark)
    if form := _date_format(name, cells):
        return Column("date", form)
    some = cells.distinct[:: 1 + len(cells.distinct) // _TRIED]
    if _is_unique(len(cells.distinct), counts.sum()):
        single_words = not any(" " in text for text in some)
        coded = np.mean([bool(_CODE.fullmatch(text)) and _has_many_digits(text) for text in some]) >= _UNIQUE
        if coded or (single_words and _named_like_an_id(name)):
            n_prefixes = len(set(map(_prefix, cells.distinct)))
            compound = 1 < n_prefixes <= len(cells.distinct) / _ROWS_PER_PREFIX
            return Column("category", PREFIX) if compound else Column("id")
    repeats, length = len(cells.codes) / len(cells.distinct), np.mean([len(tokens_of(text)) for text in some])
    from_a_list = repeats >= _OFTEN and len(cells.distinct) <= _LONGEST_LIST and length < _LONGEST_NAME
    return Column("category" if from_a_list or (repeats >= 2 and length < _SHORTEST_SENTENCE) else "text")


def chosen_kind(name: Any, choice: Any, cells: Numbers | Texts) -> Column:
    """A column as the user says that it is."""
    if isinstance(choice, str) and "%" in choice:
        return Column("date", choice)
    if choice not in get_args(Kind):
        raise ValueError(
            f"column_kinds gives {choice!r} for {name!r}. Use one of {get_args(Kind)}, or a date format "
            'such as "%d/%m/%Y".'
        )
    if isinstance(cells, Numbers) or choice not in ("number", "date") or not cells.distinct:
        return Column(choice)
    if choice == "number":
        return Column(choice, number_format(cells.distinct, cells.counts) or DECIMAL_POINT)
    return Column(choice, _date_format(name, cells) or ISO)


def read_numbers(name: Any, column: Column, cells: Numbers | Texts) -> np.ndarray:
    """A column of numbers or dates, by the reading that the pool was given."""
    if isinstance(cells, Numbers):
        return cells.values
    if not cells.distinct:
        return np.full(len(cells.codes), np.nan)
    if column.kind == "number":
        form = column.format or number_format(cells.distinct, cells.counts) or DECIMAL_POINT
        values = parse_numbers(cells.distinct, form)
        for at in np.flatnonzero(np.isnan(values)):
            values[at] = _TRUTH.get(cells.distinct[at].lower(), np.nan)
    else:
        form = column.format or _date_format(name, cells) or ISO
        values = _dates(name, cells.distinct, form)
    unread = np.isnan(values)
    # A few notes among new rows are gaps, as they were in the pool. A column of them is something else.
    if unread.sum() > 1 and cells.counts[unread].sum() > cells.counts.sum() / 2:
        raise ValueError(
            f"The column {name!r} is read as a {column.kind} ({form}), but holds values such as "
            f"{cells.distinct[unread.argmax()]!r:.40}. Mend them, or set its kind in column_kinds."
        )
    return cells.spread(values)


def read_texts(column: Column, cells: Numbers | Texts) -> Texts:
    if isinstance(cells, Numbers):
        distinct, codes = np.unique(cells.values, return_inverse=True)
        texts = as_texts(distinct)
    elif column.format == PREFIX:
        codes, texts = cells.codes, as_texts([*map(_prefix, cells.distinct), None])
    else:
        return cells
    return Texts(texts.codes[codes], texts.distinct)


def _prefix(code: str) -> str:
    """What stands before the serial number at the end of a code."""
    found = _COMPOUND.fullmatch(code)
    return found[1] if found else ""


def _kind_of_numbers(name: Any, cells: Numbers) -> Column:
    values = cells.values
    if (values == values[0]).all() or np.isnan(values).all():
        return Column("constant")
    if cells.are_instants:
        return Column("date")
    # Only the name can tell an id from a count or a timestamp.
    if _named_like_an_id(name):
        present = values[~np.isnan(values)]
        if (present % 1 == 0).all() and _is_unique(len(np.unique(present)), len(present)):
            return Column("id")
    return Column("number")


def _named_like_an_id(name: Any) -> bool:
    return isinstance(name, str) and bool(_ID_NAME.search(name.strip()))


def _is_unique(n_distinct: int, n_cells: int) -> bool:
    return n_cells >= _LEAST_ID_ROWS and n_distinct >= _UNIQUE * n_cells


def _has_many_digits(text: str) -> bool:
    """A path or an address with a number in it may still say something."""
    return sum(map(str.isdigit, text)) >= len(text) / 8


def _date_format(name: Any, cells: Texts) -> str | None:
    if not (forms := date_formats(cells.distinct, cells.counts)):
        return None
    if not (numeric := [form for form in forms if swapped(form) != form]):
        return min(forms, key=lambda form: np.isnan(parse_dates(cells.distinct[:_TRIED], form)).sum())
    # One date anywhere in the column may settle the order of day and month.
    days = list(dict.fromkeys(text.split()[0] for text in cells.distinct))
    read = {form: parse_dates(days, form) for form in dict.fromkeys([*numeric, *map(swapped, numeric)])}
    best = min(read, key=lambda form: np.isnan(read[form]).sum())
    if np.isnan(read[best]).sum() < np.isnan(read[swapped(best)]).sum():
        return best
    # No day is past the 12th. The wrong reading breaks up what is regular, such as the first of each month.
    best = min(best, swapped(best), key=lambda form: _irregularity(read[form]))
    _dates(name, days, best)
    warnings.warn(
        f"The dates in {name!r} could be day-first or month-first. All are read as {best}. For the other, "
        f"pass column_kinds={{{name!r}: {swapped(best)!r}}}.",
        stacklevel=2,
    )
    return best


def _irregularity(instants: np.ndarray) -> float:
    steps = np.diff(np.unique(instants[~np.isnan(instants)]))
    return float(steps.std()) if len(steps) else 0.0


def _dates(name: Any, texts: list[str], form: str) -> np.ndarray:
    values = parse_dates(texts, form)
    unread = np.flatnonzero(np.isnan(values))
    rest = [texts[at] for at in unread]
    if swapped(form) != form and not np.isnan(other := parse_dates(rest, swapped(form))).all():
        raise ValueError(
            f"The column {name!r} mixes day-first and month-first dates: it is read as {form}, which "
            f"{rest[np.nanargmax(other)]!r} does not fit. Write them all one way."
        )
    values[unread] = np.fmax(parse_dates(rest, ISO), parse_dates(rest, SERIAL))  # no column can misread these
    return values
