"""What the columns of a file are to a campaign: ids, labels, confidences and features."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from akalls._tables.parsing import DECIMAL_COMMA, DECIMAL_POINT, SERIAL_DAYS, parse_numbers
from akalls.app._files.reading import FileTable
from akalls.app._files.values import texts_of, trimmed, with_numbers

DONT_KNOW = "?"
MODELS_SOURCES = ("model", "tie")  # in an export

_SCIENTIFIC = r"(?i)^\d([.,]\d+)?e\+\d+$"
_POINT_ZERO = re.compile(r"(-?\d+)[.,]0+")  # one gap makes pandas save whole numbers like this
_NAMED_DATE = re.compile(r"(?i:(^|[\W_])(date|datum|timestamp)($|[\W_]))|[a-z]Date$")


def ids_of(table: FileTable, column: str) -> list[str]:
    """Ids are text, which holds leading zeros and any number of digits, and is the same in every format."""
    ids, where = trimmed(table.cells[column]), f"{table.path.name}, column {column!r}"
    if len(rounded := ids.str.contains(_SCIENTIFIC).arg_true()):
        raise ValueError(
            f"{where}: the id {ids[rounded[0]]} in {table.place(rounded[0])} has been rounded, as "
            "spreadsheets round numbers of over 15 digits. Get the file anew, with that column as text."
        )
    if len(blank := ids.is_null().arg_true()):
        raise ValueError(f"{where}: {table.place(blank[0])} has no id. Give every row one.")
    if ids.str.contains(f"^{_POINT_ZERO.pattern}$").all():
        ids = ids.str.replace(_POINT_ZERO.pattern, "$1")
    if len(repeated := ids.is_duplicated().arg_true()):
        first, second = (ids == ids[repeated[0]]).arg_true()[:2]
        raise ValueError(
            f"{where}: {table.place(first)} and {table.place(second)} both have the id {ids[first]!r}. "
            "Each row needs its own."
        )
    return ids.to_list()


def can_be_ids(table: FileTable, column: str) -> bool:
    ids = trimmed(table.cells[column])
    return not ids.has_nulls() and ids.n_unique() == len(ids)


def without_point_zero(text: str) -> str:
    return found[1] if (found := _POINT_ZERO.fullmatch(text)) else text


def labels_of(table: FileTable, column: str, classes: Collection[str]) -> list[str | None]:
    """A label or None for each row."""
    labels = trimmed(table.cells[column]).to_list()
    return [text if text is None or text in classes else without_point_zero(text) for text in labels]


def export_columns(table: FileTable) -> list[str]:
    """The columns label, confidence and source, if this file is an export."""
    found = [own for name in ("label", "confidence", "source") if (own := table.column(name))]
    is_export = len(found) == 3 and trimmed(table.cells[found[2]]).is_in(["person", "model", "none"]).any()
    return found if is_export else []


def models_lines(table: FileTable, column: str) -> list[int]:
    """The rows whose label in this column an export has from the model. They must not pass for answers."""
    if column not in (exported := export_columns(table)):
        return []
    return trimmed(table.cells[exported[2]]).is_in(MODELS_SOURCES).arg_true().to_list()


def numbers_of(table: FileTable, column: str) -> np.ndarray:
    """They may have a decimal comma or a percent sign. Anything else is NaN."""
    texts = trimmed(table.cells[column]).fill_null("")
    numbers = parse_numbers(
        texts.to_list(), DECIMAL_COMMA if texts.str.contains(",").any() else DECIMAL_POINT
    )
    return np.where(texts.str.ends_with("%").to_numpy(), numbers / 100, numbers)


def confidences_of(table: FileTable, column: str) -> np.ndarray:
    """Numbers or blanks."""
    texts, numbers = trimmed(table.cells[column]), numbers_of(table, column)
    if len(unread := np.flatnonzero(np.isnan(numbers) & texts.is_not_null().to_numpy())):
        row = int(unread[0])
        raise ValueError(
            f"{table.path.name}, {table.place(row)}: the confidence {texts[row]!r} is no number."
        )
    return numbers


def serial_date_notes(table: FileTable) -> list[str]:
    """Only its name tells such a column from a count, so it is not converted."""
    named = features_of(table, [name for name in table.cells.columns if _NAMED_DATE.search(name)])
    return [
        f"The column {column.name!r} seems to hold dates as serial numbers, such as {values[0]}, and is read "
        "as numbers. Format it as dates, for people to read and for weekdays and seasons to count."
        for column in named
        if column.dtype.is_numeric()
        and len(values := column.drop_nulls())
        and values.is_between(*SERIAL_DAYS).all()
    ]


def features_of(table: FileTable, columns: Collection[str]) -> pl.DataFrame:
    """These columns in the types that a learner reads."""
    return pl.DataFrame(
        [part for name in columns for part in _parts(table.cells[name], table.separator == ";")]
    )


def _parts(column: pl.Series, decimal_comma: bool) -> list[pl.Series]:
    if column.dtype == pl.Array:
        column = column.arr.to_list()
    is_vector = isinstance(column.dtype, pl.List) and column.dtype.inner.is_numeric()
    if is_vector and (lengths := column.list.len().drop_nulls()).n_unique() == 1:
        return [column.list.get(at).alias(f"{column.name}[{at}]") for at in range(lengths[0])]
    if column.dtype.is_decimal():
        return [column.cast(pl.Float64)]
    if column.dtype == pl.Duration:
        return [column.dt.total_milliseconds()]
    # Dates too, so that a workbook and the same table as CSV are one pool.
    if column.dtype.is_nested() or column.dtype.is_temporal() or column.dtype == pl.Null:
        column = texts_of(column)
    return [with_numbers(column, decimal_comma)]
