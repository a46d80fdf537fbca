"""A campaign's rows as people read them, on the page and in sheets."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse as sp

from akalls._labelling.cells import as_frame, cells
from akalls._labelling.ids import count_rows
from akalls._tables.cells import columns_of, is_one_column_of_texts
from akalls.app._columns import MODELS_SOURCES
from akalls.app._exports import CONFIDENCE_DIGITS, Exports, models_labels
from akalls.app._files.layout import distinct_names
from akalls.app._files.reading import FileTable
from akalls.app._files.values import as_text, column_of, holds_bytes
from akalls.app._files.writing import LABEL, write_table
from akalls.campaign import Campaign


@dataclass(frozen=True)
class Rows:
    """A table with a row for each of the campaign's, in the same order."""

    table: FileTable
    folder: Path  # where its pictures are
    id_column: str | None  # None if rows are known by their positions
    withheld: Collection[str] = ()  # earlier labels and guesses, which would sway an annotator
    superseded: Collection[str] = ()  # columns that an export writes anew

    @classmethod
    def of_pool(cls, campaign: Campaign, shown: Any, folder: Path) -> "Rows":
        """From a frame of any library, a list of texts or a matrix."""
        if sp.issparse(shown):
            raise ValueError(
                "Nobody can read a sparse matrix. Pass the texts or the table behind it as rows=."
            )
        if count_rows(shown) != len(campaign.ids):
            raise ValueError(f"rows has {count_rows(shown)} rows, but the campaign has {len(campaign.ids)}.")
        named = [(str(name), _series(values)) for name, values in columns_of(shown)]
        if as_frame(shown) is None:
            named = [("text" if is_one_column_of_texts(shown) else f"x{name}", own) for name, own in named]
        names = distinct_names(["id", *(name for name, _ in named)])
        columns = [column_of("", cells(campaign.ids)), *(column for _, column in named)]
        frame = pl.DataFrame([column.alias(name) for name, column in zip(names, columns, strict=True)])
        return cls(FileTable(campaign.path, frame, range(len(frame))), folder, "id")

    @property
    def shown(self) -> list[str]:
        return [
            own.name for own in self.table.cells if own.name not in self.withheld and not holds_bytes(own)
        ]

    def name(self, row: int) -> str:
        if self.id_column is None:
            return self.table.place(row).capitalize()
        return f"{self.id_column} {as_text(self.table.cells[row, self.id_column])}"

    def for_file(self, path: Path) -> pl.DataFrame:
        """Text as it was typed goes back into a file of text. The other formats get numbers as numbers."""
        if path.suffix.lower() in (".csv", ".tsv"):
            return self.table.cells
        typed = self.table.typed()
        if self.id_column and typed[self.id_column].dtype.is_float():  # the id 1.10 is not 1.1
            return typed.with_columns(self.table.cells[self.id_column])
        return typed

    def export(self, campaign: Campaign, path: Path) -> dict[str, int]:
        """Write the rows with their labels, and count the labels by their source."""
        result = campaign.export()
        added = [
            column_of(LABEL, cells(result["label"])),
            pl.Series("confidence", result["confidence"], nan_to_null=True).round(CONFIDENCE_DIGITS),
            pl.Series("source", cells(result["source"])),
        ]
        own = avoiding(self.for_file(path).drop(self.superseded), [column.name for column in added])
        exported = models_labels(result["id"], result["label"], added[1].to_numpy())
        Exports(campaign).remember(exported.filter(added[2].is_in(MODELS_SOURCES)))
        write_table(own.hstack(added), path, separator=self.table.separator)
        return dict(added[-1].value_counts(sort=True).iter_rows())


def avoiding(frame: pl.DataFrame, taken: Collection[str]) -> pl.DataFrame:
    """The frame, with another name for each column whose own is needed for an added one."""
    names = distinct_names(frame.columns, taken)
    return frame.rename(dict(zip(frame.columns, names, strict=True)))


def _series(values: Any) -> pl.Series:
    array = values if isinstance(values, np.ndarray) else values.to_numpy()
    return (
        pl.Series(array, nan_to_null=True) if array.dtype.kind in "biuf" else column_of("", _listed(values))
    )


def _listed(values: Any) -> list[Any]:
    listed = values.tolist() if isinstance(values, np.ndarray) else values.to_list()
    return [value.to_pydatetime() if hasattr(value, "to_pydatetime") else value for value in listed]
