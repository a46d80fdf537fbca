"""Cells as text and as numbers, the same from every kind of file."""

import json
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import polars as pl

from akalls._labelling.cells import is_missing
from akalls._tables.parsing import HALF_WIDTH

SPREADSHEET_LIMIT = 10**15  # from here on, a spreadsheet drops a number's last digits

# A leading zero or a sixteenth digit makes a code, which stays text.
_WHOLE = r"^-?(0|[1-9][0-9]{0,14})$"
_DECIMAL = r"^-?((0|[1-9][0-9]{0,14})(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]{1,2})?$"
_DECIMAL_COMMA = r"^-?(0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}([.\s][0-9]{3})+)(,[0-9]+)?$"
_HALF_WIDTH = {chr(wide): chr(narrow) for wide, narrow in HALF_WIDTH.items()}

# A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
_LIKE_A_FORMULA = r"'*\s*[=+\-@＝＋－＠]\s*\S"
_SIGNED_NUMBER = r"^\s*[+\-＋－][\d.,．，]+([eE][+-]?\d+)?\s*$"


def as_text(value: Any) -> str | None:
    """A cell as a person would type it, or None if it is empty."""
    if is_missing(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < SPREADSHEET_LIMIT:
        return str(int(value))
    if isinstance(value, float) and value.is_integer():
        return f"{value:.14E}"  # as a spreadsheet shows it, so that the rounding cannot pass for an id
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return str(value.date())
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def texts_of(column: pl.Series) -> pl.Series:
    """A column of any type as text."""
    if column.dtype == pl.String or column.dtype.is_integer():
        return column.cast(pl.String)
    return pl.Series(column.name, map(as_text, column.to_list()), pl.String)


def holds_bytes(column: pl.Series) -> bool:
    """Also within lists and structs."""
    return "Binary" in str(column.dtype)


def trimmed(column: pl.Series) -> pl.Series:
    """A column as text without stray spaces, and with a null for each blank."""
    return texts_of(column).str.strip_chars().replace("", None)


def column_of(name: str, cells: Sequence[Any]) -> pl.Series:
    """A column of a workbook or of JSON, in which each cell has a type of its own. A mixture becomes text."""
    cells = [None if is_missing(cell) else cell for cell in cells]
    present = [cell for cell in cells if cell is not None]
    types = set(map(type, present))
    if types and types <= {int, float}:
        if all(cell % 1 == 0 and abs(cell) < SPREADSHEET_LIMIT for cell in present):
            return pl.Series(name, cells, pl.Int64, strict=False)
        if all(type(cell) is float or abs(cell) < SPREADSHEET_LIMIT for cell in present):
            return pl.Series(name, cells, pl.Float64, strict=False)
    if types == {date, datetime}:
        return pl.Series(name, [datetime.combine(c, time()) if type(c) is date else c for c in cells])
    if types in ({bool}, {date}, {datetime}):
        return pl.Series(name, cells)
    if types == {list} and all(type(x) in (int, float) for cell in present for x in cell):
        return pl.Series(name, cells, pl.List(pl.Float64), strict=False)
    return pl.Series(name, map(as_text, cells), pl.String)


def with_numbers(column: pl.Series, decimal_comma: bool) -> pl.Series:
    """A column of text as numbers, if each of its cells is plainly one. The learner reads the other forms."""
    if column.dtype != pl.String or (texts := trimmed(column)).null_count() == len(column):
        return column
    texts = texts.str.replace_many(_HALF_WIDTH)
    if texts.str.contains(_WHOLE).all():
        return texts.cast(pl.Int64, strict=False)
    if texts.str.contains(_DECIMAL).all():
        return texts.cast(pl.Float64, strict=False)
    if decimal_comma and texts.str.contains(_DECIMAL_COMMA).all():
        return texts.str.replace_all(r"[.\s]", "").str.replace(",", ".").cast(pl.Float64, strict=False)
    return column


def escaped(texts: pl.Expr) -> pl.Expr:
    """Texts that a spreadsheet will not run when it opens a CSV file."""
    runs = texts.str.contains(f"^{_LIKE_A_FORMULA}") & ~texts.str.contains(_SIGNED_NUMBER)
    return pl.when(runs).then(texts.str.replace("^", "'")).otherwise(texts)


def unescaped(texts: pl.Expr) -> pl.Expr:
    """The inverse of `escaped`."""
    return texts.str.replace(f"^'({_LIKE_A_FORMULA})", "$1")
