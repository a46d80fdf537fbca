"""The labels that a column of the data file holds already."""

from collections.abc import Mapping

from akalls._labelling.cells import cells, folded
from akalls._labelling.classes import Vocabulary
from akalls.app._columns import DONT_KNOW, labels_of, models_lines
from akalls.app._files.reading import FileTable
from akalls.app._options import Options
from akalls.campaign import Campaign

EARLIER = "data file"  # their annotator

_NO_LABEL = {DONT_KNOW, "na", "n/a", "#n/a", "nan", "null"}  # unless a class has that name


def earlier_labels(table: FileTable, options: Options) -> dict[int, str]:
    """Row -> label."""
    if not options.labels:
        return {}
    gaps = _NO_LABEL - set(map(folded, options.classes))
    column = table.require(options.labels)
    labels, models = enumerate(labels_of(table, column, options.classes)), set(models_lines(table, column))
    return {row: own for row, own in labels if own and own.casefold() not in gaps and row not in models}


def check_earlier(earlier: Mapping[int, str], table: FileTable, options: Options) -> None:
    """Refuse a bad label before a campaign is made."""
    vocabulary = Vocabulary(options.classes or None)
    for row, label in earlier.items():
        try:
            vocabulary.encode(label)
        except ValueError as error:
            raise ValueError(f"{table.path.name}, {table.place(row)}: {error}") from None


def store_earlier(earlier: Mapping[int, str], campaign: Campaign) -> None:
    """Only what is new in the column, so that it does not undo what people have done since."""
    if not earlier:
        return
    events, ids = campaign.history().rows(), cells(campaign.ids)
    told = {e["id"]: e["label"] for e in events if e["annotator"] == EARLIER and e["label"] is not None}
    labels = {ids[row]: label for row, label in earlier.items()}
    if new := {name: label for name, label in labels.items() if name not in told}:
        campaign.tell(new, annotator=EARLIER)
    if edited := {name: own for name, own in labels.items() if folded(told.get(name, own)) != folded(own)}:
        campaign.correct(edited, annotator=EARLIER)
