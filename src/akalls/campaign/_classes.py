"""Changing the classes while the labelling goes on."""

from collections.abc import Iterable, Mapping
from typing import Any

from akalls._labelling.cells import cells, plain
from akalls._labelling.classes import Vocabulary, find_class
from akalls.campaign._events import Annotator, Kind
from akalls.campaign._holdout import CampaignSession
from akalls.campaign._journal import Journal
from akalls.campaign._state import State


class ClassChanges:
    """The part of a `Campaign` that adds, renames, merges and splits classes."""

    _journal: Journal
    _session: CampaignSession

    @property
    def classes(self) -> list[Any]:
        """The declared classes in their order, or else those that were added or answered."""
        with self._journal.reading() as state:
            return state.classes

    def add_class(self, label: Any, *, annotator: Annotator = None) -> None:
        """Allow one more label. Nothing happens if it is a class already.

        Parameters
        ----------
        label : str, int or bool
            The new class.
        annotator : str, optional
            Who did it, for the history.
        """
        with self._journal.writing() as entry:
            classes = entry.state.classes
            if (label := _named(label, classes)) not in classes:
                self._check([*classes, label])
                entry.add(Kind.NEW_CLASS, label, by=entry.state.annotator(annotator))

    def rename(self, names: Mapping[Any, Any], *, annotator: Annotator = None) -> None:
        """Give classes new names, in every answer. A name that is in use merges the two.

        A later answer with an old name, as on a sheet that was out, means the new one.

        Parameters
        ----------
        names : mapping
            Old name -> new name. All change at once, so two can be swapped.
        annotator : str, optional
            Who did it, for the history.
        """
        if not isinstance(names, Mapping):
            raise TypeError(f"rename takes a mapping from old names to new ones, not {names!r:.100}.")
        with self._journal.writing() as entry:
            state, classes = entry.state, entry.state.classes
            # A script that is run again asks for changes that were made before.
            wanted = {
                _existing(old, state): new
                for old, new in names.items()
                if old not in state.renamed or state.renamed[old] != _named(new, classes)
            }
            staying, changes = [label for label in classes if label not in wanted], {}
            for old, new in wanted.items():
                staying.append(new := _named(new, staying))
                if new != old:
                    changes[old] = new
            if changes:
                self._check(staying)
                entry.add(Kind.RENAME, list(changes.items()), by=state.annotator(annotator))

    def split(self, label: Any, into: Iterable[Any], *, annotator: Annotator = None) -> None:
        """Send the rows of a class back as questions, to be given finer classes. The budget is not charged.

        Nothing happens if the same split has been made before.

        Parameters
        ----------
        label : str, int or bool
            The class.
        into : list of labels
            The classes that replace it. It stays one only if it is among them.
        annotator : str, optional
            Who did it, for the history.
        """
        with self._journal.writing() as entry:
            state, classes = entry.state, entry.state.classes
            parts = list[Any]()
            for part in cells(into):
                if (part := _named(part, classes + parts)) not in parts:
                    parts.append(part)
            if _is_repeat(state, label, parts):
                return
            label = _existing(label, state)
            if len(parts) < 2:
                raise ValueError(f"into must list at least two classes, not {into!r:.100}.")
            self._check([other for other in classes if other != label] + parts)
            entry.add(Kind.SPLIT, {"class": label, "into": parts}, by=state.annotator(annotator))

    def _check(self, classes: list[Any]) -> None:
        self._session.learner.check_classes(Vocabulary(classes).declared or [])


def _is_repeat(state: State, label: Any, parts: list[Any]) -> bool:
    """Whether an earlier run of the same script made this split. Another would undo the answers since."""
    is_back = find_class(label, state.classes) is not None and find_class(label, parts) is None
    return not is_back and any(
        find_class(label, [split["class"]]) is not None and set(split["into"]) == set(parts)
        for split in state.splits
    )


def _named(label: Any, classes: list[Any]) -> Any:
    """The class that a label names, or else the label as a new class."""
    Vocabulary([label := plain(label)])  # refuses what is no label
    found = find_class(label, classes)
    return found if found is not None else label.strip() if isinstance(label, str) else label


def _existing(label: Any, state: State) -> Any:
    if (found := _named(label, state.classes)) not in state.classes:
        raise ValueError(f"{label!r} is not one of the classes {state.classes!r:.200}. Nothing was changed.")
    return found
