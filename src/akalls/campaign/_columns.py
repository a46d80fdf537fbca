"""Results as tables that need no frame library."""

from collections.abc import Iterable, Sequence
from typing import Any

from akalls._labelling.terminal import printable

_SHOWN_ROWS, _SHOWN_WIDTH = 20, 40


class Columns(dict[str, list[Any]]):
    """A table, as a dict from each column's name to a list. Its length is its number of rows.

    `pandas.DataFrame(table)` and `polars.DataFrame(table)` take it as it is. It is made as a dict is.

    Examples
    --------
    >>> table = Columns(id=[7, 8, 9], label=["spam", "ham", None])
    >>> table["label"], len(table), table.rows()[0]
    (['spam', 'ham', None], 3, {'id': 7, 'label': 'spam'})
    """

    def __len__(self) -> int:
        return len(next(iter(self.values()), ()))

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each row."""
        return [dict(zip(self, row, strict=True)) for row in zip(*self.values(), strict=True)]

    def __repr__(self) -> str:
        texts = [[name, *map(_shown, values[:_SHOWN_ROWS])] for name, values in self.items()]
        padded = [[text.ljust(max(map(len, column))) for text in column] for column in texts]
        lines = ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]
        return "\n".join(lines + [f"({len(self):,} rows)"] * (len(self) > _SHOWN_ROWS))


def from_rows(names: str, rows: Iterable[Sequence[Any]]) -> Columns:
    """A table whose column names are the words of `names`."""
    rows = list(rows)
    return Columns({name: [row[at] for row in rows] for at, name in enumerate(names.split())})


def _shown(value: Any) -> str:
    text = f"{value:.3f}" if isinstance(value, float) else " ".join(printable(value).split())
    return text if len(text) <= _SHOWN_WIDTH else f"{text[: _SHOWN_WIDTH - 1]}…"
