"""The model's labels in the latest exports, by which those that a person has changed since can be told."""

import base64
import io
from collections.abc import Sequence

import numpy as np
import polars as pl

from akalls._labelling.cells import folded
from akalls.campaign import Campaign

CONFIDENCE_DIGITS = 4

_JOB, _PART = "export", "latest"
_REMEMBERED = 8  # each takes about four bytes for a row
_MOST_MENDED = 20  # of one class, if they are most of it. More are likelier the work of "replace all"


class Exports:
    """Tables of `id`, `label` and `confidence`, which the campaign keeps as Parquet, the newest first."""

    def __init__(self, campaign: Campaign) -> None:
        state = campaign.session(_JOB, oracle=None).job_state
        assert state is not None
        self._state = state

    def remember(self, exported: pl.DataFrame) -> None:
        exported.write_parquet(file := io.BytesIO())
        kept = dict.fromkeys([base64.b64encode(file.getvalue()).decode(), *self._packed()])
        self._state.save(_PART, list(kept)[:_REMEMBERED])

    def changed(self, found: pl.DataFrame) -> np.ndarray | None:
        """Which of a file's rows have another label than was exported, or None if no export fits the file.

        Its name proves nothing, but no two models have the same confidence in all their labels.
        """
        for packed in self._packed():
            exported = pl.read_parquet(base64.b64decode(packed))
            both = found.join(exported, "id", "left", suffix=" then", maintain_order="left")
            is_changed = (_keys(both["label"]) != _keys(both["label then"])).fill_null(value=False)
            gaps = (both["confidence"] - both["confidence then"]).abs()
            is_as_sure = (gaps < 10**-CONFIDENCE_DIGITS / 2).fill_null(value=False)
            if (is_as_sure | is_changed).all() and 2 * is_as_sure.sum() > len(found):
                _refuse_replacement(exported["label"], both["label then"].filter(is_changed))
                return is_changed.to_numpy()
        return None

    def _packed(self) -> list[str]:
        return self._state.load(_PART) or []


def models_labels(ids: Sequence[object], labels: Sequence[object], confidences: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(
        [
            pl.Series("id", map(str, ids), pl.String),
            pl.Series("label", [None if label is None else str(label) for label in labels], pl.String),
            pl.Series("confidence", confidences, pl.Float64, nan_to_null=True),
        ]
    )


def _keys(labels: pl.Series) -> pl.Series:
    return labels.replace({label: folded(label) for label in labels.drop_nulls().unique()})


def _refuse_replacement(exported: pl.Series, changed: pl.Series) -> None:
    for label, count in changed.value_counts().iter_rows():
        if count > max(_MOST_MENDED, (exported == label).sum() / 2):
            raise ValueError(
                f"Most of the model's labels {label!r} have been changed. If the class has a new name, give "
                "it with akalls classes --rename. If each was checked, write person as its source."
            )
