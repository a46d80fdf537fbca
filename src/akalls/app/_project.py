"""A data file and the campaign beside it: all that the command does."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from akalls._labelling.cells import cells
from akalls.app._earlier import check_earlier, earlier_labels, store_earlier
from akalls.app._files.reading import read_table
from akalls.app._files.writing import check_writable
from akalls.app._opening import first_notes, open_campaign, rows_of, with_evident_id, with_evident_labels
from akalls.app._options import Options
from akalls.app._page.server import Server, serve
from akalls.app._sheets import Imported, Sheets
from akalls.app._status import status_text
from akalls.campaign import read_options

_OPTIONS = "command"  # their key among the campaign's options
_DAY = 86_400


def campaign_beside(data: Path) -> Path:
    return data.with_name(f"{data.name}.akalls")


class Project:
    """A data file, which is only read, and its campaign, which is created or resumed.

    The campaign remembers the options, so later openings need none.

    Parameters
    ----------
    data : str or path
        A CSV, TSV, Excel, Parquet or JSON Lines file.
    campaign : str or path, optional
        The campaign's file. By default, the data's name with ".akalls" added.
    trust_ids : bool, default=False
        As in `Campaign`. It is not remembered.
    id : str, optional
        The column that names the rows. By default a column called "id", if its values are unique.
    classes : list of str, optional
        The labels to choose from.
    budget : int, default=1000
        The most questions to ask.
    labels : str, optional
        A column with earlier labels for some rows. By default a column called "label".
    guesses, guess_confidence : str, optional
        Columns with cheap labels, as from rules or a language model, and with the confidence in them.
    ignore : list of str, optional
        Columns that people see and the model does not.
    kinds : dict, optional
        As `column_kinds` in `KernelAKALLS`.
    overlap, holdout : float, default=0 and 0.15
        As in `Campaign`.
    balanced : bool, default=False
        Whether a rare class counts as much as a common one.
    seed : int, default=0
        For the choice of questions.
    encoding : str, optional
        Of a text file that is not UTF-8.
    worksheet : str, optional
        By default the one with the named columns, or else the largest.
    header : int, optional
        The line with the columns' names, counted from 1, if it is not found.

    Attributes
    ----------
    campaign : Campaign
        Its ids and labels are text. Without an id column, its ids are positions.
    notes : list of str
        What was assumed or passed over in reading the data.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as name:
    ...     folder = pathlib.Path(name)
    ...     _ = (folder / "notes.csv").write_text("id;text\\n007;late again\\n008;charged twice\\n")
    ...     project = Project(folder / "notes.csv", classes=["billing", "delivery"])
    ...     sorted(project.write_sheet(folder / "batch.xlsx"))
    ['007', '008']
    """

    def __init__(
        self,
        data: str | os.PathLike[str],
        campaign: str | os.PathLike[str] | None = None,
        *,
        trust_ids: bool = False,
        **options: Any,
    ) -> None:
        data = Path(data)
        path = campaign_beside(data) if campaign is None else Path(campaign)
        given = {name: value for name, value in options.items() if value is not None}
        for name in ("classes", "ignore"):
            if name in given:
                given[name] = [str(value) for value in cells(given[name])]
        remembered, is_new = read_options(path).get(_OPTIONS, {}), not path.exists()
        lasting = Options(**(remembered | given))
        if remembered and lasting.id and not remembered["id"]:  # position 7 would pass for the id 7
            raise ValueError(
                f"{path.name} was begun without --id, so its answers belong to positions. To use --id, "
                "export, and go on with the export as the data. If nobody has answered yet, delete it."
            )
        table = read_table(
            data,
            expected=lasting.named_columns,
            encoding=lasting.encoding,
            worksheet=lasting.worksheet,
            header=lasting.header,
        )
        lasting = with_evident_id(lasting, table) if is_new else lasting
        chosen = with_evident_labels(lasting, table)
        self._rows, earlier = rows_of(table, chosen), earlier_labels(table, chosen)
        self.notes = list(table.notes)
        if is_new:
            check_earlier(earlier, table, chosen)
            self.notes += first_notes(table, chosen)
        if chosen.labels != lasting.labels:
            self.notes.append(f"The column {chosen.labels!r} is taken for earlier labels.")
        self.campaign = open_campaign(self._rows, path, chosen, trust_ids)
        try:
            store_earlier(earlier, self.campaign)
        except ValueError as error:
            raise ValueError(f"{data.name}, column {chosen.labels!r}: {error}") from None
        if "budget" in given:  # even if it is the same as before, since the page may have raised it
            self.campaign.budget = chosen.budget
        if asdict(lasting) != remembered:
            self.campaign.options |= {_OPTIONS: asdict(lasting)}
        self._sheets = Sheets(self.campaign, self._rows)

    def serve(self, **options: Any) -> Server:
        """Start the labelling page in the background.

        Parameters
        ----------
        folder, annotator, host, port, hosts, token
            As in `akalls.app.serve`. The folder is by default the data's.
        """
        return serve(self.campaign, self._rows, **options)

    def status(self) -> str:
        """The progress, the agreement between annotators and the model's accuracy, for people to read."""
        return status_text(self.campaign, self._rows.table.path.name)

    def write_sheet(
        self,
        path: str | os.PathLike[str],
        rows: int = 50,
        *,
        annotator: str | None = None,
        days: float = 7,
        again: bool = False,
    ) -> list[Any]:
        """Write up to `rows` questions to a file with an empty column "label", and return their ids.

        Parameters
        ----------
        path : str or path
            It ends in .xlsx, .csv, .tsv, .parquet or .jsonl. It is not written if there is no question.
        rows : int, default=50
            The most questions.
        annotator : str, optional
            Who will answer.
        days : float, default=7
            Until others may be asked the same questions.
        again : bool, default=False
            Write the annotator's open questions and no new ones, as for a sheet that was lost.
        """
        path = self._checked_target(path)
        if again:
            ids = cells(self.campaign.renew(annotator=annotator, lease=days * _DAY))
        else:
            ids = cells(self.campaign.ask(rows, annotator=annotator, lease=days * _DAY))
        try:
            if ids:
                self._sheets.write(path, ids, annotator)
        except BaseException:
            self.campaign.release([] if again else ids, annotator=annotator)
            raise
        return ids

    def import_sheet(
        self,
        path: str | os.PathLike[str],
        *,
        annotator: str | None = None,
        correct: bool = False,
        encoding: str | None = None,
    ) -> Imported:
        """Store a sheet's answers, all or none, in which "?" means "don't know".

        Parameters
        ----------
        path : str or path
            A sheet that `write_sheet` wrote, any table with the ids and a column "label", or an export.
        annotator : str, optional
            By default the one for whom the sheet was written.
        correct : bool, default=False
            Let an answer replace that annotator's earlier one.
        encoding : str, optional
            Of a sheet of text that is not UTF-8.

        Returns
        -------
        named tuple
            `n_answers` and `n_blank` count its rows. If it is an export, `n_overlooked` counts the labels
            that are no answer since they are the model's.
        """
        return self._sheets.store(self._sheets.read(Path(path), encoding), annotator, correct)

    def export(self, path: str | os.PathLike[str]) -> dict[str, int]:
        """Write the data's rows with the columns label, confidence and source, and count each source.

        Parameters
        ----------
        path : str or path
            It ends in .xlsx, .csv, .tsv, .parquet or .jsonl.
        """
        return self._rows.export(self.campaign, self._checked_target(path))

    def _checked_target(self, path: str | os.PathLike[str]) -> Path:
        path = Path(path)
        for own, role in ((self._rows.table.path, "data file"), (self.campaign.path, "campaign")):
            if path.exists() and path.samefile(own):
                raise ValueError(f"{path} is the {role}, which is never overwritten. Choose another name.")
        check_writable(path)
        if path.exists() and campaign_beside(path).exists():
            raise FileExistsError(f"{path} is the data file of another campaign. Choose another name.")
        self._sheets.refuse_to_lose(path)
        return path
