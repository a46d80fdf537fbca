"""A few bytes for each row, by which it is known again after the pool has been edited.

They are stored in campaign files, so a change here is a change of format.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from zlib import crc32

import numpy as np
import scipy.sparse as sp

from akalls._labelling.cells import as_frame, cells

_MOST_COLUMNS = 24  # enough to tell rows apart, at five bytes each
_QUARTILE_SAMPLE = 10_000
_GAPS = {"none", "nan", "<na>", "nat"}
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, as in Knuth's multiplicative hashing


class Signatures:
    """For each cell of some columns, a hash of its value, and its quartile, which survives small edits.

    A text's quartile is that of its length. `serial` names the columns that hold the ids or line numbers,
    which would vouch for any row that was given them. `copies` counts the rows that are equal in the others.
    """

    def __init__(self, X: Any, ids: np.ndarray | None) -> None:
        signed = {name: _sign(values) for name, values in _columns(X)}
        self.columns = list(signed)
        self.hashes = np.column_stack([hashes for hashes, _ in signed.values()])
        self.quartiles = np.column_stack([_quartiles(sizes) for _, sizes in signed.values()])
        id_hashes = np.empty(0) if ids is None else _sign(ids)[0]
        self.serial = [
            name
            for name, (hashes, sizes) in signed.items()
            if np.array_equal(hashes, id_hashes) or _is_numbering(sizes)
        ]
        telling = [at for at, name in enumerate(self.columns) if name not in self.serial] or slice(None)
        digests = row_digests(self.hashes[:, telling])
        _, group, counts = np.unique(digests, return_inverse=True, return_counts=True)
        self.copies = counts[group]
        self._layout = layout(self.columns)

    def pack(self, row: int) -> bytes:
        fields = _mark(self.columns), self.copies[row], self.hashes[row], self.quartiles[row]
        return np.array(fields, self._layout).tobytes()


def layout(columns: list[str]) -> np.dtype:
    n = len(columns)
    return np.dtype(
        [("columns", "<u4"), ("copies", "<u4"), ("hashes", "<u4", (n,)), ("quartiles", "u1", (n,))]
    )


def unpack(signatures: dict[Any, bytes], columns: list[str]) -> tuple[list[Any], np.ndarray]:
    """The ids whose signatures are of these columns, and those signatures."""
    form, mark = layout(columns), _mark(columns).to_bytes(4, "little")
    fitting = {name: s for name, s in signatures.items() if s[:4] == mark and len(s) == form.itemsize}
    return list(fitting), np.frombuffer(b"".join(fitting.values()), form)


def row_digests(hashes: np.ndarray) -> np.ndarray:
    """One number for each row of hashes."""
    digests = np.zeros(len(hashes), np.uint64)
    for column in hashes.T:
        digests = (digests ^ column) * _MIXER
        digests ^= digests >> np.uint64(32)
    return digests


def _mark(columns: list[str]) -> int:
    return _hash("\t".join(columns))


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _columns(X: Any) -> Iterator[tuple[str, Any]]:
    """Names and values. Of many columns, those are taken that stay the same when others are added."""

    def chosen(names: Any) -> list[Any]:
        kept = set(sorted(names, key=lambda name: _hash(str(name)))[:_MOST_COLUMNS])
        return [name for name in names if name in kept]

    if sp.issparse(X):
        yield "0", X
    elif (frame := as_frame(X)) is not None:
        for column in map(frame.get_column, chosen(frame.columns)):
            yield str(column.name), column.to_numpy() if column.dtype.is_numeric() else column.to_list()
    else:
        table = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
        table = table.reshape(len(table), -1)
        yield from ((str(at), table[:, at]) for at in chosen(range(table.shape[1])))


def _sign(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each value's hash and size. Single precision, letter case and outer spaces change neither."""
    if sp.issparse(values):
        return _sign_sparse(values)
    try:
        numbers = np.asarray(values, dtype=float).reshape(len(values))
    except (ValueError, TypeError, OverflowError):
        texts = list(map(str, values if isinstance(values, list) else cells(values)))
        tidy = {text: "" if (t := text.strip().casefold()) in _GAPS else t for text in set(texts)}
        hashes, sizes = ({text: measure(t) for text, t in tidy.items()} for measure in (_hash, len))
        return np.fromiter(map(hashes.get, texts), np.uint32), np.fromiter(map(sizes.get, texts), float)
    with np.errstate(over="ignore"):
        singles = np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype(np.float32)
    digests = row_digests(singles.view(np.uint32)[:, None])
    return digests.astype(np.uint32), np.nan_to_num(singles).astype(float)


def _sign_sparse(X: Any) -> tuple[np.ndarray, np.ndarray]:
    X = sp.csr_matrix(X, dtype=np.float32, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    entries = np.c_[X.indices.astype("<u4"), X.data.view(np.uint32).astype("<u4")]
    hashes = (crc32(entries[a:b].tobytes()) for a, b in pairwise(X.indptr.tolist()))
    return np.fromiter(hashes, np.uint32), np.diff(X.indptr)


def _is_numbering(values: np.ndarray) -> bool:
    return bool(np.ptp(values) == len(values) - 1 and (np.diff(np.sort(values)) == 1).all())


def _quartiles(sizes: np.ndarray) -> np.ndarray:
    sample = sizes[:: 1 + len(sizes) // _QUARTILE_SAMPLE]
    return np.searchsorted(np.quantile(sample, [0.25, 0.5, 0.75]), sizes).astype(np.uint8)
