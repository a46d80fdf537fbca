"""Numbers and dates that are stored as text. A column is read one way throughout.

The standard library parses them, so that pandas, polars, Arrow and plain lists give the same values.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

import numpy as np

ISO = "ISO 8601"
SERIAL = "serial number"  # how a spreadsheet shows a date that has lost its format
DECIMAL_POINT, DECIMAL_COMMA = "decimal point", "decimal comma"
_LEAST_READABLE = 0.95  # of a column's cells; the others are notes such as "unknown", and count as gaps

_EPOCH = datetime(1970, 1, 1)
_SERIAL_EPOCH, SERIAL_DAYS = datetime(1899, 12, 30), (10_000, 80_000)  # the years 1927 to 2119
HALF_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)} | {ord("−"): ord("-")}
_TRIED = 200  # distinct texts on which a format is tried before the whole column is
_ORNAMENTS = re.compile(r"^[$€£¥₹]\s*|\s*[$€£¥₹%]$|(?<=^[+-])[$€£¥₹]|(?<=\d)[\s'’](?=\d{3}(\D|$))")
_OWED = re.compile(r"^\((.*\d.*)\)$|^(.*\d)-$")  # how accounts write a negative amount
_NUMBERS = {
    DECIMAL_POINT: re.compile(r"[+-]?(\d*|\d{1,3}(,\d{2,3})*,\d{3})(\.\d*)?(e[+-]?\d+)?", re.IGNORECASE),
    DECIMAL_COMMA: re.compile(r"[+-]?(\d*|\d{1,3}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?", re.IGNORECASE),
}
_TIMES = ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S.%f", "%H:%M:%S %z")
_DAYS = [
    *(
        s.join(order)
        for year in ("%Y", "%y")
        for s in "/.-"
        for order in (("%m", "%d", year), ("%d", "%m", year))
    ),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%Y年%m月%d日", "%Y-%m"),
    *(
        form.replace("M", month)
        for month in ("%b", "%B")
        for form in ("%d M %Y", "M %d, %Y", "M %d %Y", "M %Y")
    ),
    *("%d-%b-%Y", "%d-%b-%y", "%a, %d %b %Y"),
]
_LOOKS_DATED = re.compile(r"(?=.*\d)[\w\s,./:+-]{4,40}")


def parse_numbers(texts: Sequence[str], mark: str) -> np.ndarray:
    """NaN where a text is no number with this decimal mark."""
    point, grouping = (".", ",") if mark == DECIMAL_POINT else (",", ".")

    def parse(text: str) -> float:
        text = _ORNAMENTS.sub("", _OWED.sub(r"-\1\2", text))
        if not _NUMBERS[mark].fullmatch(text):
            raise ValueError
        return float(text.replace(grouping, "").replace(point, "."))

    return _each(parse, texts)


def parse_dates(texts: Sequence[str], form: str) -> np.ndarray:
    """Seconds since 1970 in UTC, or NaN. A format without a time of day allows any."""
    forms = [form] if "%M" in form or form == ISO else [form, *(f"{form} {time}" for time in _TIMES)]
    forms = list(_TIMES) if form == "time of day" else forms

    def parse(text: str) -> float:
        if form == SERIAL:
            instant = _from_serial(float(text))
        else:
            instant = datetime.fromisoformat(text) if form == ISO else _by_any(forms, text)
        return instant.timestamp() if instant.tzinfo else (instant - _EPOCH).total_seconds()

    return _each(parse, texts)


def number_format(texts: Sequence[str], counts: np.ndarray) -> str | None:
    """The decimal mark under which a column's distinct texts are numbers, if they are. "1,234" is 1234."""
    some, weights = _some(texts, counts)
    # Leading zeros make a code, such as a postcode.
    if any(re.fullmatch(r"0\d+", text) for text in some):
        return None
    if max(_readable(parse_numbers(some, mark), weights) for mark in _NUMBERS) < _LEAST_READABLE:
        return None
    with_comma = [text for text in texts if "," in text or "，" in text]
    unread = {mark: np.isnan(parse_numbers(with_comma, mark)).sum() for mark in _NUMBERS}
    return min(unread, key=unread.__getitem__)


def date_formats(texts: Sequence[str], counts: np.ndarray) -> list[str]:
    """The formats that read at least some of a column's distinct texts, if together they read nearly all."""
    some, weights = _some(texts, counts)
    dated = [bool(_LOOKS_DATED.fullmatch(text.translate(HALF_WIDTH))) for text in some]
    if np.average(dated, weights=weights) < _LEAST_READABLE:
        return []
    written = [text for text, day in zip(some, parse_dates(some, SERIAL), strict=True) if np.isnan(day)]
    probes = written[:: 1 + len(written) // 8]
    forms = [form for form in (ISO, *_DAYS, "time of day") if not np.isnan(parse_dates(probes, form)).all()]
    read = np.array([parse_dates(some, form) for form in (*forms, SERIAL)])
    return forms if np.average(~np.isnan(read).all(axis=0), weights=weights) >= _LEAST_READABLE else []


def swapped(form: str) -> str:
    """The format with its day and month exchanged, where people do write both."""
    if not re.match(r"%[dm]\W%[dm]", form):
        return form
    return re.sub("%[dm]", lambda found: "%d" if found[0] == "%m" else "%m", form)


def _from_serial(days: float) -> datetime:
    if not SERIAL_DAYS[0] <= days <= SERIAL_DAYS[1]:
        raise ValueError
    return _SERIAL_EPOCH + timedelta(days)


def _by_any(forms: list[str], text: str) -> datetime:
    for at, form in enumerate(forms):
        try:
            instant = datetime.strptime(text, form)
        except ValueError:
            continue
        forms.insert(0, forms.pop(at))  # the next text most likely has the same form
        return instant
    raise ValueError


def _each(parse: Callable[[str], float], texts: Sequence[str]) -> np.ndarray:
    values = np.full(len(texts), np.nan)
    for at, text in enumerate(texts):
        try:
            values[at] = parse(text if text.isascii() else text.translate(HALF_WIDTH))
        except ValueError:
            continue
    return values


def _some(texts: Sequence[str], counts: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Evenly spread texts, with the cells that each stands for."""
    cells = np.linspace(0, counts.sum() - 1, _TRIED)
    at, weights = np.unique(np.searchsorted(counts.cumsum(), cells, side="right"), return_counts=True)
    return [texts[i] for i in at], weights


def _readable(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(~np.isnan(values), weights=weights))
