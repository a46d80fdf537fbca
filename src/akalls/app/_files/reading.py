"""Reading CSV, TSV, Excel, Parquet and JSON Lines into one kind of table."""

import csv
import gzip
import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from akalls._labelling.cells import as_seen, is_missing
from akalls.app._files.layout import (
    NO_SEPARATOR,
    TOP_ROWS,
    Line,
    distinct_names,
    find_header,
    find_separator,
    is_total,
    name_key,
)
from akalls.app._files.values import as_text, column_of, unescaped, with_numbers

DELIMITED = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
PARQUET = (".parquet", ".pq")

_ROWS_AT_ONCE = 20_000  # as Python strings, which take several times the room of a frame
_LONGEST_CELL = 2**31 - 1  # the csv module's own limit would refuse a long document
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?(?=[\r\n])')  # Excel's way of naming the separator
_FENCED = re.compile(r"(\s*)```\w*[ \t]*([\r\n].*[\r\n])```\s*", re.DOTALL)  # as copied from a chat


@dataclass(frozen=True)
class FileTable:
    """The rows of a file, with every value as it was stored."""

    path: Path
    cells: pl.DataFrame
    lines: Sequence[int]  # each row's line in the file
    separator: str | None = None  # only CSV and TSV have one
    notes: tuple[str, ...] = ()  # what was passed over

    def column(self, name: str) -> str | None:
        """The column of this name, in any letter case and spacing."""
        return next((own for own in self.cells.columns if name_key(own) == name_key(name)), None)

    def require(self, name: str) -> str:
        if (own := self.column(name)) is None:
            names = ", ".join(map(repr, self.cells.columns))
            raise ValueError(f"{self.path.name} has no column {name!r}. Its columns are {names:.500}.")
        return own

    def typed(self) -> pl.DataFrame:
        """The cells, with numbers where a file of text spells them."""
        if self.separator is None:
            return self.cells
        return pl.DataFrame([with_numbers(column, self.separator == ";") for column in self.cells])

    def place(self, row: int) -> str:
        """Where a person finds a row in the file."""
        return f"{'row' if self.path.suffix.lower() in WORKBOOKS + PARQUET else 'line'} {self.lines[row]}"


def read_table(
    path: Path,
    *,
    expected: Collection[str] = (),
    encoding: str | None = None,
    worksheet: str | None = None,
    header: int | None = None,
) -> FileTable:
    """The table in a file. The `expected` columns help to find it, and `header` is its first line."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if kind in DELIMITED:
        table = _read_delimited(path, _text(path, encoding), expected, header)
    elif kind in WORKBOOKS:
        table = _read_workbook(path, expected, worksheet, header)
    elif kind in JSON_LINES:
        table = _read_json_lines(path, _text(path, encoding))
    elif kind in PARQUET:
        table = _read_parquet(path)
    else:
        raise ValueError(f"The name of {path.name} must end in .csv, .tsv, .xlsx, .parquet or .jsonl.")
    if table.cells.is_empty():
        raise ValueError(f"{path.name} has no rows of data.")
    return table


def _text(path: Path, encoding: str | None) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    remedy = 'Save it as "CSV UTF-8", or name its encoding, as in --encoding cp1252 or --encoding utf-16.'
    try:
        with opener(path, "rt", encoding=encoding or "utf-8", newline="") as file:
            text = str(file.read()).lstrip("\ufeff").removesuffix("\x1a")
    except UnicodeError:
        raise ValueError(f"{path.name} is not {encoding or 'UTF-8'} text. {remedy}") from None
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    except (EOFError, gzip.BadGzipFile) as error:
        raise ValueError(f"{path.name} cannot be unpacked: {error}") from None
    if text.count("\0") > len(text) / 4:
        raise ValueError(f"{path.name} is full of zero bytes, as UTF-16 is. {remedy}")
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]  # the lines keep their numbers
    if not text.strip():
        raise ValueError(f"{path.name} is empty.")
    return text


class _BrokenQuote(ValueError):
    pass


def _read_delimited(path: Path, text: str, expected: Collection[str], header: int | None) -> FileTable:
    csv.field_size_limit(_LONGEST_CELL)
    if named := _SEPARATOR_LINE.match(text):
        text = text[named.end() :]
    separator = named[1] if named else find_separator(text)
    try:
        return _delimited_table(path, _split(path, text, separator, True), separator, expected, header)
    except _BrokenQuote:
        if separator not in ("\t", NO_SEPARATOR):
            raise
    # TSV has two dialects. In this one, as in a plain list of texts, a quotation mark is only a character.
    return _delimited_table(path, _split(path, text, separator, False), separator, expected, header)


def _split(path: Path, text: str, separator: str, quoted: bool) -> Iterator[Line]:
    """The rows that are not empty."""
    rows = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    number = 1
    try:
        for cells in rows:
            if any(map(str.strip, cells)):
                yield Line(number, cells)
            number = rows.line_num + 1
    except csv.Error:
        raise _BrokenQuote(
            f"{path.name}, line {number}: a cell that begins with a quotation mark does not end with one. "
            'Close it, and double any mark inside it: "a ""quoted"" word".'
        ) from None


def _delimited_table(
    path: Path, lines: Iterator[Line], separator: str, expected: Collection[str], header: int | None
) -> FileTable:
    head, body, notes = _under_header(path, lines, expected, header)
    width, parts, numbers = len(head.cells), [], list[int]()
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    while some := list(islice(body, _ROWS_AT_ONCE)):
        for number, cells in some:
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise ValueError(
                    f"{path.name}, line {number} has {len(cells)} cells, but the header on line "
                    f"{head.number} has {width}. Put a text that holds {separator!r} in quotation marks."
                )
        columns = zip_longest([None] * width, *(line.cells for line in some))
        parts.append(
            pl.DataFrame([list(column[1:]) for column in islice(columns, width)], schema, orient="col")
        )
        numbers += [line.number for line in some]
    frame = pl.concat([pl.DataFrame(schema=schema), *parts]).select(unescaped(pl.all()).replace("", None))
    names = pl.select(unescaped(pl.lit(pl.Series(head.cells)))).to_series().to_list()
    return _finished(path, names, frame.get_columns(), numbers, notes, separator)


def _read_workbook(
    path: Path, expected: Collection[str], chosen: str | None, header: int | None
) -> FileTable:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets if chosen or sheet.visible == SheetVisibleEnum.Visible]
            grids = {
                name: _filled(book.get_sheet_by_name(name, load_merged_cells=False))
                for name in names
                if chosen is None or name_key(name) == name_key(chosen)
            }
    except CalamineError as error:
        raise ValueError(f"{path.name} cannot be read as a workbook: {error}") from None
    if not grids:
        raise ValueError(f"{path.name} has no worksheet {chosen!r}, only {', '.join(map(repr, names))}.")

    def promise(name: str) -> tuple[int, int]:
        top = {name_key(cell) for line in grids[name][:TOP_ROWS] for cell in line.cells}
        return len(top & set(map(name_key, expected))), sum(len(line.cells) for line in grids[name])

    name = max(grids, key=promise)
    head, rest, notes = _under_header(path, iter(grids[name]), expected, header)
    if len(grids) > 1:
        notes.insert(0, f"The worksheet {name!r} is read. --worksheet chooses another.")
    body = list(rest)
    if body and is_total(body[-1].cells):
        notes.append(f"The total in row {body.pop().number} is left out.")
    columns = [column_of("", cells) for cells in zip(*(line.cells for line in body), strict=True)]
    return _finished(path, head.cells, columns, [line.number for line in body], notes)


def _filled(sheet: CalamineSheet) -> list[Line]:
    grid = sheet.to_python(skip_empty_area=False)
    return [Line(at, cells) for at, cells in enumerate(grid, 1) if not all(map(is_missing, cells))]


def _under_header(
    path: Path, lines: Iterator[Line], expected: Collection[str], header: int | None
) -> tuple[Line, Iterator[Line], list[str]]:
    """The header, the rows below it, and a note if anything stands above it."""
    top = list(islice((line for line in lines if line.number >= (header or 1)), TOP_ROWS))
    if not top:
        raise ValueError(f"{path.name} has no rows of data.")
    at = 0 if header else find_header(top, expected)
    notes = [f"The header is taken from line {top[at].number}. --header chooses another."] if at else []
    return top[at], chain(top[at + 1 :], lines), notes


def _finished(
    path: Path,
    head: Sequence[Any],
    columns: Sequence[pl.Series],
    lines: list[int],
    notes: list[str],
    separator: str | None = None,
) -> FileTable:
    """Name the columns, and drop those with neither a name nor a value."""
    named = [(as_seen(as_text(name) or ""), column) for name, column in zip(head, columns, strict=False)]
    kept = [(name, column) for name, column in named if name or column.null_count() < len(column)]
    # As pandas calls them, under which name the learner knows a saved index for an id.
    names = distinct_names([name or f"Unnamed: {at}" for at, (name, _) in enumerate(kept)])
    frame = pl.DataFrame([column.alias(name) for name, (_, column) in zip(names, kept, strict=True)])
    if separator and len(frame) and is_total(frame.row(-1)):
        frame, notes = frame[:-1], [*notes, f"The total on line {lines.pop()} is left out."]
    return FileTable(path, frame, lines, separator, tuple(notes))


def _read_json_lines(path: Path, text: str) -> FileTable:
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
            if "\\ud" in line.lower():  # half an emoji, where a text was cut short, is no character
                whole = json.dumps(records[number], ensure_ascii=False).encode(errors="replace")
                records[number] = json.loads(whole)
            fault = "" if isinstance(records[number], dict) else "it is no object"
        except json.JSONDecodeError as error:
            fault = f"{error.msg} at column {error.colno}"
        if fault:
            raise ValueError(f"{path.name}, line {number}: {fault}. JSON Lines has one {{...}} on each line.")
    records = {number: record for number, record in records.items() if record}
    names = list(dict.fromkeys(chain.from_iterable(records.values())))
    columns = [column_of("", [record.get(name) for record in records.values()]) for name in names]
    return _finished(path, names, columns, list(records), [])


def _read_parquet(path: Path) -> FileTable:
    try:
        frame = pl.read_parquet(path, glob=False)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path.name} cannot be read as Parquet: {error}") from None
    lines = pl.int_range(1, len(frame) + 1, eager=True)
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return _finished(
        path, frame.columns, frame.filter(filled).get_columns(), lines.filter(filled).to_list(), []
    )
