"""From a table and its options to a campaign."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from akalls.app._columns import (
    can_be_ids,
    confidences_of,
    export_columns,
    features_of,
    ids_of,
    labels_of,
    serial_date_notes,
)
from akalls.app._files.reading import FileTable
from akalls.app._files.writing import LABEL
from akalls.app._options import Options
from akalls.app._rows import Rows
from akalls.app._status import counted
from akalls.campaign import Campaign


def with_evident_id(options: Options, table: FileTable) -> Options:
    column = table.column("id")
    is_evident = options.id is None and column and can_be_ids(table, column)
    return replace(options, id=column) if is_evident else options


def with_evident_labels(options: Options, table: FileTable) -> Options:
    """As a feature, a column of labels would give the answers away, and leave a model of no use."""
    column, used = table.column(LABEL), map(table.column, [*options.named_columns, *options.ignore])
    return replace(options, labels=column) if options.labels is None and column not in used else options


def first_notes(table: FileTable, options: Options) -> list[str]:
    """What whoever starts a campaign should know of how their file is read."""
    return [
        f"Read {counted(len(table.cells), 'row')} of {', '.join(table.cells.columns):.300}.",
        f"The column {options.id!r} names the rows."
        if options.id
        else "Rows are known by their positions. For rows that may change, begin a campaign with --id.",
        *serial_date_notes(table),
    ]


def rows_of(table: FileTable, options: Options) -> Rows:
    named = list(map(table.require, options.named_columns))
    if len(set(named)) < len(named):
        raise ValueError("The ids, labels, guesses and their confidence each need a column of their own.")
    id_column = table.require(options.id) if options.id else None
    exported = export_columns(table)
    replaced = {table.column(LABEL)} & {table.require(options.labels)} if options.labels else set()
    return Rows(
        table,
        table.path.parent,
        id_column,
        withheld=[name for name in (*named, *exported) if name != id_column],
        superseded=[name for name in table.cells.columns if name in exported or name in replaced],
    )


def open_campaign(rows: Rows, path: Path, options: Options, trust_ids: bool) -> Campaign:
    table = rows.table
    columns = [name for name in rows.shown if name != rows.id_column] or rows.shown
    if not columns:
        raise ValueError(f"{table.path.name} has no column to read, but for labels and guesses.")
    features = features_of(table, columns)
    guessed: dict[str, Any] = {}
    if options.guesses:
        guessed["guesses"] = labels_of(table, table.require(options.guesses), options.classes)
    if options.guess_confidence:
        guessed["guess_confidence"] = confidences_of(table, table.require(options.guess_confidence))
    kinds = {**options.kinds, **dict.fromkeys(options.ignore, "ignore")}
    return Campaign(
        options.learner(_kinds_of_features(table, kinds, features.columns)),
        features,
        path,
        ids=ids_of(table, rows.id_column) if rows.id_column else None,
        overlap=options.overlap,
        holdout=options.holdout,
        trust_ids=trust_ids,
        **guessed,
    )


def _kinds_of_features(table: FileTable, kinds: Mapping[str, str], features: Sequence[str]) -> dict[str, str]:
    """A column of vectors is a feature for each entry."""
    own = {table.require(name): kind for name, kind in kinds.items()}
    return {name: kind for name in features if (kind := own.get(name, own.get(name.rpartition("[")[0])))}
