"""Learners that take tables and texts as they come."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from akalls._tables.embedding import check_text_encoder
from akalls._tables.kinds import Column
from akalls._tables.table import TableReader
from akalls.base._proposing import ProposingClassifier


@dataclass(eq=False, repr=False, kw_only=True)
class TableClassifier(ProposingClassifier):
    """Its hooks get a `Table`, or a matrix without gaps if all columns are numbers."""

    column_kinds: Mapping[Any, str] | None = None
    text_encoder: Any = None

    @abstractmethod
    def _column_weights(self) -> np.ndarray:
        """How much the model relies on each column of what its hooks get, in any unit."""

    @property
    def columns_(self) -> dict[Any, Column]:
        """For each column's name or position, a `Column`: how it was read, and how much it matters."""
        check_is_fitted(self)
        reader = self._reader
        weights: np.ndarray = np.zeros(self.n_features_in_)
        if len(self._columns):
            weights = self._column_weights()
            weights = weights if reader.gaps is None else np.bincount(reader.gaps.sources(), weights)
        columns = reader.columns or dict.fromkeys(range(len(weights)), Column("number"))
        shares = (weights / (weights.sum() or 1)).tolist()
        return {
            name: replace(columns[name], weight=share) for name, share in zip(columns, shares, strict=True)
        }

    def check_parameters(self) -> None:
        super().check_parameters()
        check_text_encoder(self.text_encoder)
        if not isinstance(self.column_kinds, Mapping | None):
            raise ValueError(f"column_kinds must map column names to kinds, not {self.column_kinds!r}.")

    def check_rows(self, X: Any, *, reset: bool) -> Any:
        if reset:
            self._reader = TableReader(self.column_kinds, self.text_encoder)
        return self._reader.read(self, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
