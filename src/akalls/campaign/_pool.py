"""Whether the labels on file belong to the pool that a campaign is being opened with."""

from functools import cached_property
from typing import Any

import numpy as np

from akalls._numerics.rows import take
from akalls.campaign import _fingerprint
from akalls.campaign._events import Kind
from akalls.campaign._journal import Entry
from akalls.campaign._moves import agree_beyond_chance, evident_move
from akalls.campaign._roster import Roster
from akalls.campaign._signatures import Signatures, row_digests, unpack
from akalls.campaign._store import Transaction

_WITNESSES = 64  # rows spread over the pool whose signatures are kept, besides those of the rows asked about
_BLOCKS = 128  # runs of rows, each with a checksum, by which a refusal says where the pool differs

_TRUST = "If each id does still name the same row, pass trust_ids=True once."


class Pool:
    """A pool as the file knows it: by digests of the whole, and by the signatures of some rows."""

    def __init__(self, X: Any, roster: Roster, has_ids: bool) -> None:
        self._X, self._roster, self._has_ids = X, roster, has_ids
        self.digest = _fingerprint.of_pool(X)
        self._accepted: dict[str, Any] | None = None  # the pool on file, once this one has passed for it
        names = roster.values
        self._ids = None if names is None or roster.are_positions else _fingerprint.of_values(names)

    @cached_property
    def _signatures(self) -> Signatures:
        return Signatures(self._X, self._roster.values if self._ids else None)

    @cached_property
    def _summary(self) -> dict[str, Any]:
        hashes = self._signatures.hashes
        blocks = np.add.reduceat(row_digests(hashes), np.arange(0, len(hashes), _block_size(len(hashes))))
        return {
            "n_rows": self._roster.n_rows,
            "values": self.digest,
            "ids": self._ids,
            "columns": self._signatures.columns,
            "serial": self._signatures.serial,
            "column_sums": [int(row_digests(column[:, None]).sum()) % 2**32 for column in hashes.T],
            "block_sums": (blocks % np.uint64(2**16)).tolist(),
        }

    def signature(self, row: int) -> bytes:
        return self._signatures.pack(row)

    def is_on_file(self, file: Transaction) -> bool:
        return file.note("pool") == self._summary

    def record(self, entry: Entry) -> None:
        """Make this the pool with which the next one is compared."""
        if self.is_on_file(entry.file):
            return
        roster, n_rows = self._roster, self._roster.n_rows
        signed = {name: row for name in entry.file.signatures() if (row := roster.in_pool(name)) is not None}
        rows = {row for row, _ in entry.state.in_pool()}
        if len(signed.keys() - map(roster.stored, rows)) < 4 * _WITNESSES:
            rows.update(np.linspace(0, n_rows - 1, _WITNESSES).astype(int).tolist())
        signed |= {roster.stored(row): row for row in rows}
        entry.file.set_signatures({name: self.signature(row) for name, row in signed.items()})
        entry.file.set_note("pool", self._summary)
        entry.add(Kind.POOL, {"n_rows": n_rows})

    def objection(self, file: Transaction, trust_ids: bool) -> str | None:
        """Why the file's labels do not belong to this pool, and what to do about it."""
        old = file.note("pool")
        if old in (None, self._accepted) or (old["values"], old["ids"]) == (self.digest, self._ids):
            return None
        if not self._has_ids:
            return self._without_ids(old)
        if trust_ids:
            return None
        fault = self._version_1_fault(old) if "places" in old else self._id_fault(old, file.signatures())
        self._accepted = None if fault else old
        return fault and f"{fault} {_TRUST}"

    def _without_ids(self, old: dict[str, Any]) -> str:
        if old["ids"] is not None:
            return "It was made with ids=, so its labels belong to ids, not positions. Pass the same ids."
        return (
            f"{self._difference(old)} Without ids=, labels belong to positions in the original pool. Open it "
            "with that pool, or pass ids= with each row's original position, and new numbers for new rows."
        )

    def _difference(self, old: dict[str, Any]) -> str:
        new = self._summary
        if old["n_rows"] != new["n_rows"]:
            return f"It belongs to a pool of {old['n_rows']} rows, not {new['n_rows']}."
        if "places" in old:
            return "It belongs to a different pool, or the same rows in another order."
        before, now = (dict(zip(s["columns"], s["column_sums"], strict=True)) for s in (old, new))
        if old["block_sums"] == new["block_sums"]:
            return "It belongs to a different pool: some values differ, perhaps only in case or precision."
        if list(before.values()) == list(now.values()):
            return "It belongs to the same rows in another order."
        if before.keys() != now.keys():
            gone, added = ([name for name in a if name not in b] for a, b in ((before, now), (now, before)))
            return f"It belongs to a different pool: this one lacks the columns {gone} and adds {added}."
        if not (changed := [name for name in now if now[name] != before[name]]):
            return "It belongs to the same columns in another order."
        size = _block_size(new["n_rows"])
        first = size * int(np.argmax(np.not_equal(old["block_sums"], new["block_sums"])))
        where = f"row {first}" if size == 1 else f"rows {first} to {min(first + size, new['n_rows']) - 1}"
        return (
            f"It belongs to a different pool: the values of the columns {changed} differ, first in {where}."
        )

    def _version_1_fault(self, old: dict[str, Any]) -> str | None:
        """Version 1 kept no signatures, only digests and the position of each id asked about."""
        if old["values"] == self.digest:
            return "It belongs to these rows with other ids."
        rows = [(before, self._roster.in_pool(name)) for before, name in old["places"]]
        if rows and all(now is None for _, now in rows):
            return "It belongs to other ids: none of those on file is in this pool."
        # Ids that have changed places have travelled with their rows. Renumbered ones would not have.
        if not rows or any(now not in (before, None) for before, now in rows):
            return None
        n_old = old["n_rows"]
        if (
            self._roster.n_rows > n_old
            and _fingerprint.of_pool(take(self._X, np.arange(n_old))) == old["values"]
        ):
            return None
        return (
            "Its ids are in the same places, but the rows have changed, and a file of format version 1 "
            "cannot tell edits from other rows. Open it once with the original pool, then with this one."
        )

    def _id_fault(self, old: dict[str, Any], signatures: dict[Any, bytes]) -> str | None:
        names, before = unpack(signatures, old["columns"])
        found = [(at, row) for at, row in enumerate(map(self._roster.in_pool, names)) if row is not None]
        if not found:
            return "It belongs to other ids: none of those on file is in this pool."
        columns, now = _matching(old["columns"], self._signatures.columns), self._signatures
        if not columns:
            return f"It belongs to a different pool, with the columns {old['columns']!r:.200}."
        serial = {*old["serial"], *now.serial}
        columns = [
            (a, b) for a, b in columns if serial.isdisjoint((old["columns"][a], now.columns[b]))
        ] or columns
        (at, rows), (theirs, ours) = np.transpose(found), np.transpose(columns)
        before, hashes = before[at], now.hashes[:, ours]
        old_hashes = before["hashes"][:, theirs]
        if (move := evident_move(old_hashes, before["copies"], hashes, rows)) is not None:
            return (
                f"It belongs to other ids: they have been given to other rows. The row that had the id "
                f"{names[at[move[0]]]!r} now has {self._roster.name(move[1])!r}. Were the rows sorted or "
                "numbered anew without their ids?"
            )
        changed = (old_hashes != hashes[rows]).any(axis=1)
        former = np.c_[old_hashes, before["quartiles"][:, theirs]]
        present = np.c_[hashes[rows], now.quartiles[rows][:, ours]]
        if changed.mean() > 0.5 and not any(map(agree_beyond_chance, former.T, present.T)):
            return (
                f"Its ids seem to have been given to other rows: {changed.sum()} of the {len(rows)} rows "
                f"compared have changed, such as {names[at[changed.argmax()]]!r}, and no column is like its "
                "former self."
            )
        return None


def _block_size(n_rows: int) -> int:
    return -(-n_rows // _BLOCKS)


def _matching(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The positions of the columns that both have: by name, or else in order."""
    named = [(at, new.index(name)) for at, name in enumerate(old) if name in new]
    return named or [(at, at) for at in range(len(old)) if len(old) == len(new)]
