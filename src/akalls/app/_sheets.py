"""Questions that go out in a sheet, and the answers that come back in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from akalls._labelling.cells import cells, folded
from akalls._labelling.ids import RowIds
from akalls.app._columns import (
    DONT_KNOW,
    export_columns,
    features_of,
    labels_of,
    models_lines,
    numbers_of,
    without_point_zero,
)
from akalls.app._exports import Exports, models_labels
from akalls.app._files.layout import name_key
from akalls.app._files.reading import FileTable, read_table
from akalls.app._files.values import trimmed
from akalls.app._files.writing import LABEL, write_table
from akalls.app._rows import Rows, avoiding
from akalls.campaign import Campaign

ANNOTATOR = "annotator"
ANSWER_EVENTS = ("answer", "correction", "ruling")  # in a campaign's history

_COMPARED = 20  # characters of a cell, since a sheet may show only the start of a long text


class Imported(NamedTuple):
    """What a sheet held."""

    n_answers: int
    n_blank: int
    n_overlooked: int = 0  # the model's labels in an export


class _Answer(NamedTuple):
    line: int  # its row in the sheet
    id: Any
    label: str | None  # None for "don't know"


@dataclass(frozen=True)
class Sheets:
    campaign: Campaign
    rows: Rows

    def write(self, path: Path, ids: list[Any], annotator: str | None) -> None:
        positions = list(map(self._pool_ids.row, ids))
        data = self.rows.for_file(path)[positions].select(self.rows.shown)
        first = [
            data.drop_in_place(self.rows.id_column) if self.rows.id_column else pl.Series("id", positions),
            pl.Series(LABEL, [None] * len(ids), pl.String),
        ]
        signature = pl.Series(ANNOTATOR, [annotator] * len(ids), pl.String)
        taken = [column.name for column in (*first, signature)]
        if self.rows.table.column("confidence"):  # with that and a source, it would pass for an export
            taken.append("source")
        columns = [*first, *avoiding(data, taken), *([signature] if annotator else [])]
        choices = [*map(str, self.campaign.classes), DONT_KNOW]
        write_table(pl.DataFrame(columns), path, separator=self.rows.table.separator, choices=choices)

    def read(self, path: Path, encoding: str | None) -> FileTable:
        return read_table(path, expected=[self.rows.id_column or "id", LABEL], encoding=encoding)

    def store(self, sheet: FileTable, annotator: str | None, correct: bool) -> Imported:
        try:
            answers, _ = self._answers(sheet)
        except ValueError as error:
            raise ValueError(f"{error} No answer was stored.") from None
        signed = {folded(name): name for name in self._signatures(sheet)}
        if annotator is None and len(signed) > 1:
            raise ValueError(
                f"{sheet.path.name} has the annotators {', '.join(map(repr, signed.values()))}. "
                "Import each one's rows from a sheet of their own."
            )
        self._check_origin(sheet, answers)
        if new := self._edited(answers) if export_columns(sheet) else answers:
            _, ids, labels = zip(*new, strict=True)
            store = self.campaign.correct if correct else self.campaign.tell
            store(list(ids), list(labels), annotator=annotator or next(iter(signed.values()), None))
        n_blank = trimmed(sheet.cells[sheet.require(LABEL)]).null_count()
        return Imported(len(answers), n_blank, len(sheet.cells) - len(answers) - n_blank)

    def refuse_to_lose(self, path: Path) -> None:
        """Raise an error unless the file is new, or a sheet or export whose answers the campaign has."""
        if not path.exists() or not path.stat().st_size:
            return
        try:
            answers, are_all = self._answers(self.read(path, None))
        except ValueError as error:
            raise FileExistsError(
                f"{path} exists, and is no sheet or export of this campaign, so it is not overwritten. "
                f"Choose another name. {error}"
            ) from None
        if not are_all:
            raise FileExistsError(
                f"{path} is none of this campaign's latest exports, so labels that were changed in it cannot "
                "be told from the model's. Choose another name, or delete it."
            )
        known = self._heard() | self._standing()
        if new := [answer.id for answer in answers if (answer.id, _key(answer.label)) not in known]:
            raise FileExistsError(
                f"{path} holds answers that have not been imported, such as that for id {new[0]!r}. "
                "Import it first, or choose another name."
            )

    def _edited(self, answers: list[_Answer]) -> list[_Answer]:
        """An export repeats people's labels, which must not come back as somebody's second opinion."""
        classes = set(map(_key, self.campaign.classes))
        renamed_or_split = {(name, label) for name, label in self._heard() if label and label not in classes}
        repeated = self._standing() | renamed_or_split
        return [answer for answer in answers if (answer.id, _key(answer.label)) not in repeated]

    def _standing(self) -> set[tuple[Any, str | None]]:
        return {(name, _key(label)) for name, label in self.campaign.labels.items()}

    def _heard(self) -> set[tuple[Any, str | None]]:
        """Every id and label that was ever given, as it was then."""
        events = self.campaign.history().rows()
        return {(event["id"], _key(event["label"])) for event in events if event["event"] in ANSWER_EVENTS}

    @cached_property
    def _pool_ids(self) -> RowIds:
        return RowIds(len(self.campaign.ids), self.campaign.ids if self.rows.id_column else None)

    def _known_ids(self) -> RowIds:
        """The pool's ids, then those of rows that have left it, perhaps while their sheet was out."""
        if not self.rows.id_column:
            return self._pool_ids
        names = dict.fromkeys([*cells(self.campaign.ids), *self.campaign.history()["id"]])
        names.pop(None, None)
        return RowIds(len(names), names)

    def _answers(self, sheet: FileTable) -> tuple[list[_Answer], bool]:
        """And whether those are all. In an export that is not remembered, changed labels cannot be told."""
        classes, names, answers = set(self.campaign.classes), self._known_ids(), []
        column = sheet.require(LABEL)
        labels, ids = labels_of(sheet, column, classes), self._ids_in(sheet)
        models, are_all = set(lines := models_lines(sheet, column)), True
        if lines:
            confidences = numbers_of(sheet, export_columns(sheet)[1])
            found = models_labels([_name_if_known(names, text) for text in ids], labels, confidences)
            if (changed := Exports(self.campaign).changed(found[lines])) is None:
                are_all = False
            else:
                models -= set(compress(lines, changed))
        for line, label in enumerate(labels):
            if label is None or line in models:
                continue
            try:
                name = names.name(_position(names, ids[line]))
            except ValueError as error:
                raise ValueError(f"{sheet.path.name}, {sheet.place(line)}: {error}") from None
            is_unknown = label == DONT_KNOW and label not in classes
            answers.append(_Answer(line, name, None if is_unknown else label))
        return answers, are_all

    def _ids_in(self, sheet: FileTable) -> pl.Series:
        if export_columns(sheet) and not self.rows.id_column:  # it has every row, in order
            if len(sheet.cells) != len(self.campaign.ids):
                raise ValueError(f"{sheet.path.name} has no ids, and another number of rows than the data.")
            return pl.int_range(len(sheet.cells), eager=True).cast(pl.String)
        wanted = self.rows.id_column or "id"
        return trimmed(sheet.cells[sheet.column(wanted) or sheet.column("id") or sheet.require(wanted)])

    def _signatures(self, sheet: FileTable) -> list[str]:
        column = None if export_columns(sheet) else sheet.column(ANNOTATOR)
        return cells(trimmed(sheet.cells[column]).drop_nulls()) if column else []

    def _check_origin(self, sheet: FileTable, answers: list[_Answer]) -> None:
        """Ids such as 0, 1, 2 fit any data, so the other columns must tell whether the sheet is of this."""
        in_pool = set(cells(self.campaign.ids))
        if not (present := {a.line: self._pool_ids.row(a.id) for a in answers if a.id in in_pool}):
            return
        lines, positions = list(present), list(present.values())
        matches = pl.DataFrame(list(self._matches(sheet, lines, positions)))
        shares = matches.mean_horizontal() if matches.width else pl.Series([1.0])
        if shares.sum() < shares.count() / 2:  # people do edit some cells
            row = lines[shares.arg_min() or 0]
            raise ValueError(
                f"Most cells of {sheet.path.name} differ from those with the same id in "
                f"{self.rows.table.path.name}, as in {sheet.place(row)}. Was it made from other data, or "
                "sorted without its ids? To import it anyway, keep only the id and the label."
            )

    def _matches(self, sheet: FileTable, lines: list[int], positions: list[int]) -> Iterator[pl.Series]:
        """For each column of words or numbers that both have, whether each cell is the same."""
        for name in self.rows.shown:
            if name == self.rows.id_column or name_key(name) in (LABEL, "id", ANNOTATOR):
                continue
            if not (column := sheet.column(name)) or self.rows.table.cells[name].dtype.is_nested():
                continue
            ours = features_of(self.rows.table, [name]).to_series().gather(positions)
            theirs = features_of(sheet, [column]).to_series().gather(lines)
            if ours.dtype.is_numeric() and theirs.dtype.is_numeric():
                yield ours.cast(pl.Float64).is_close(theirs.cast(pl.Float64), rel_tol=1e-2).alias(name)
            elif ours.dtype == pl.String and ours.str.contains(r"[A-Za-z]{4}|[^[:ascii:]]").any():
                yield (_letters(ours) == _letters(theirs)).alias(name)


def _key(label: Any) -> str | None:
    return None if label is None else folded(label)


def _letters(column: pl.Series) -> pl.Series:
    """What survives a change of encoding, spacing or quoting."""
    return trimmed(column).str.replace_all(r"[^A-Za-z0-9]", "").str.head(_COMPARED)


def _name_if_known(names: RowIds, text: str | None) -> Any:
    """A row that has left the pool without a question keeps its text."""
    try:
        return names.name(_position(names, text))
    except ValueError:
        return text


def _position(names: RowIds, text: str | None) -> int:
    if text is None:
        raise ValueError("An answer has no id.")
    try:
        return names.row(text)
    except ValueError:
        # A spreadsheet makes 7 of 007, and pandas 7.0.
        if not (digits := without_point_zero(text)).isdecimal():
            raise
        if len(digits) > 15 and digits.endswith("0"):
            raise ValueError(f"The id {text} may have been rounded. Keep that column as text.") from None
        return names.row(int(digits))
