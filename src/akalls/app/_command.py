"""The `akalls` command. It parses arguments, calls `Project` and prints."""

import csv
import re
import signal
import sys
import warnings
import webbrowser
from collections.abc import Callable
from pathlib import Path
from threading import Thread
from typing import Any

import click

from akalls._labelling.terminal import printable
from akalls.app._options import Options
from akalls.app._project import Project, campaign_beside
from akalls.app._status import counted

_FILE = click.Path(dir_okay=False, path_type=Path)
_SHARE, _DAYS = click.FloatRange(0, 1), click.FloatRange(0, min_open=True)
# The library's messages name its parameters. Here the user has options.
_IN_OPTIONS = {
    ", or pass ids= with each row's original position, and new numbers for new rows": (
        ". To change the rows, export, and go on with the export as the data"
    ),
    "trust_ids=True": "--trust-ids",
    "ids=": "--id",
    "classes=[...]": "--classes",
    "classes=": "--classes ",
    "column_kinds": "--kind",
    "give this row to correct()": "import it with --correct",
    "pass annotator=": "give --annotator",
    ", for example with dtype=str": "",
}


def _say(text: object, err: bool = False) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(printable(text).encode(encoding, "backslashreplace").decode(encoding), err=err)


def _in_options(message: object) -> str:
    text = re.sub(r"column_kinds=\{'(.*)': '(.*)'\}", r"--kind '\1=\2'", str(message))
    for parameter, option in _IN_OPTIONS.items():
        text = text.replace(parameter, option)
    return printable(text)


class _Command(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """A fault in the user's files or options is a message, without a traceback."""
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(
                f"Warning: {_in_options(message)}", err=True
            )
            try:
                return super().invoke(ctx)
            except (ValueError, OSError) as error:
                raise click.ClickException(_in_options(error)) from None


def _names(text: str) -> list[str]:
    """Names between commas. A name that holds a comma stands in quotation marks."""
    names = (name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row)
    return [name for name in names if name]


def _paired(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str] | None:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("Write COLUMN=KIND, as in postcode=category.")
    return {name: kind.strip() for name, _, kind in (pair.rpartition("=") for pair in pairs)} or None


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


_data = click.argument("data", type=_FILE)
_opening = _together(
    click.option("--campaign", type=_FILE, help="The campaign's file.  [default: DATA.akalls]"),
    click.option("--trust-ids", is_flag=True, help="Go on although ids seem to have moved to other rows."),
)
_remembered = _together(
    click.option(
        "--id", metavar="COLUMN", help="Names the rows, so that they may be sorted, added and edited."
    ),
    click.option("--classes", metavar="A,B,...", type=_names, help="The labels to choose from."),
    click.option(
        "--budget", type=click.IntRange(1), help=f"The most questions.  [default: {Options.budget}]"
    ),
    click.option("--labels", metavar="COLUMN", help="Holds earlier labels.  [default: label]"),
    click.option("--guesses", metavar="COLUMN", help="Holds cheap labels, from rules or a language model."),
    click.option("--guess-confidence", metavar="COLUMN", help="Holds the confidence in each guess."),
    click.option("--ignore", metavar="A,B,...", type=_names, help="Columns that the model must not use."),
    click.option(
        "--kind",
        "kinds",
        metavar="COLUMN=KIND",
        multiple=True,
        callback=_paired,
        help="Read a column as number, category, text, date or a format such as %d/%m/%Y.",
    ),
    click.option("--overlap", type=_SHARE, help="The share of questions that a second person also gets."),
    click.option(
        "--holdout",
        type=_SHARE,
        help=f"The share of questions that measure the model's accuracy.  [default: {Options.holdout}]",
    ),
    click.option(
        "--balanced/--no-balanced", default=None, help="Count a rare class as much as a common one."
    ),
    click.option("--seed", type=click.IntRange(0), help="For the choice of questions."),
    click.option("--encoding", metavar="NAME", help="Of a text file that is not UTF-8, such as cp1252."),
    click.option("--worksheet", metavar="NAME", help="Of a workbook that has several."),
    click.option(
        "--header", type=click.IntRange(1), metavar="LINE", help="The line with the columns' names."
    ),
)


def _open(data: Path, **options: Any) -> Project:
    project = Project(data, **options)
    for note in project.notes:
        _say(note, err=True)
    return project


def _resume(data: Path, campaign: Path | None, trust_ids: bool) -> Project:
    if not (path := campaign or campaign_beside(data)).exists():
        raise FileNotFoundError(f"There is no campaign {path}. Start one with akalls label or akalls sheet.")
    return Project(data, path, trust_ids=trust_ids)


@click.group(cls=_Command, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="akalls")
def command() -> None:
    """Label the rows of a table that are worth it, and let a model label the rest.

    DATA is a CSV, TSV, Excel, Parquet or JSON Lines file, and is never changed. The answers go to a campaign
    file beside it, which remembers the options that label and sheet were given.
    """


@command.command()
@_data
@_remembered
@_opening
@click.option("--annotator", metavar="NAME", help="The name that the page suggests.  [default: your login]")
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="[default: a free one]")
@click.option("--allow-host", "hosts", metavar="NAME", multiple=True, help="Another name of this machine.")
@click.option("--token", envvar="AKALLS_TOKEN", help="Keep the address across restarts.  [env: AKALLS_TOKEN]")
@click.option("--browser/--no-browser", default=None, help="Open the page.  [default: if run in a terminal]")
def label(
    annotator: str | None,
    host: str,
    port: int,
    hosts: tuple[str, ...],
    token: str | None,
    browser: bool | None,
    **options: Any,
) -> None:
    """Serve the labelling page, and print its address."""
    project = _open(**options)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with project.serve(annotator=annotator, host=host, port=port, hosts=hosts, token=token) as server:
        _say(f"Label at {server.url}")
        _say(f"Each answer is saved at once in {project.campaign.path}. Ctrl+C stops.")
        if sys.stdout.isatty() if browser is None else browser:
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.wait()
        _say("Stopping. All answers are saved.")


@command.command()
@_data
@click.argument("sheet", type=_FILE)
@click.option("--rows", type=click.IntRange(1), default=50, show_default=True, help="How many questions.")
@click.option("--annotator", metavar="NAME", help="Who will answer them.")
@click.option("--days", type=_DAYS, default=7, show_default=True, help="Until others may get them.")
@click.option("--again", is_flag=True, help="Write the annotator's open questions, and no new ones.")
@_remembered
@_opening
def sheet(sheet: Path, rows: int, annotator: str | None, days: float, again: bool, **options: Any) -> None:
    """Write questions to SHEET, to be answered in its column "label"."""
    project = _open(**options)
    ids = project.write_sheet(sheet, rows, annotator=annotator, days=days, again=again)
    if again and not ids:
        raise click.ClickException("That annotator has no open question.")
    spent = not again and len(ids) < rows and not project.campaign.remaining
    limit = f"The budget of {project.campaign.budget:,} is spent, and --budget raises it." if spent else ""
    if not ids:
        pending = counted(len(project.campaign.pending), "question")
        raise click.ClickException(f"{limit or 'No row is left to ask about.'} Still open: {pending}.")
    _say(f"Wrote {counted(len(ids), 'question')} to {sheet}. {limit}".strip())
    _say('Answer in the column "label", with ? for "don\'t know". Then run akalls import.')


@command.command("import")
@_data
@click.argument("sheet", type=_FILE)
@click.option("--annotator", metavar="NAME", help="Who answered.  [default: the name in the sheet]")
@click.option("--correct", is_flag=True, help="Replace this annotator's earlier answers where they differ.")
@click.option("--encoding", metavar="NAME", help="Of a sheet that is not UTF-8, such as cp1252.")
@_opening
def import_(sheet: Path, annotator: str | None, correct: bool, encoding: str | None, **options: Any) -> None:
    """Store the answers in SHEET."""
    project = _resume(**options)
    before = project.campaign.classes
    read = project.import_sheet(sheet, annotator=annotator, correct=correct, encoding=encoding)
    progress = project.campaign.progress()
    _say(f"Read {counted(read.n_answers, 'answer')} from {sheet}. Left blank: {read.n_blank:,}.")
    if read.n_overlooked:
        _say(
            f"Passed over {counted(read.n_overlooked, 'label')} as the model's. Where you have checked or "
            "changed one of these, write person as its source."
        )
    if new := [repr(name) for name in progress.by_class if name not in before]:
        _say(f"New classes: {', '.join(new)}. akalls classes --rename mends a misspelt one.")
    _say(f"Labelled: {progress.n_labelled:,}. Pending: {progress.n_pending:,}. Ties: {progress.n_ties:,}.")


@command.command()
@_data
@_opening
def status(**options: Any) -> None:
    """Show the progress and how good the model is."""
    _say(_resume(**options).status())


@command.command()
@_data
@click.argument("output", type=_FILE)
@_opening
def export(output: Path, **options: Any) -> None:
    """Write the rows to OUTPUT, with label, confidence and source."""
    sources = _resume(**options).export(output)
    counts = ", ".join(f"{source} {count:,}" for source, count in sources.items())
    _say(f"Wrote {counted(sum(sources.values()), 'row')} to {output}. Sources: {counts}.")


@command.command()
@_data
@click.option("--add", metavar="A,B,...", type=_names, help="New classes.")
@click.option("--rename", nargs=2, metavar="OLD NEW", help="Rename a class, or merge it into another.")
@click.option(
    "--split", nargs=2, metavar="OLD A,B,...", help="Replace a class, and ask about its rows again."
)
@_opening
def classes(add: list[str] | None, rename: tuple[str, str], split: tuple[str, str], **options: Any) -> None:
    """List the classes, or change them."""
    campaign = _resume(**options).campaign
    for name in add or ():
        campaign.add_class(name)
    if rename:
        campaign.rename({rename[0]: rename[1]})
    if split:
        campaign.split(split[0], into=_names(split[1]))
    _say("\n".join(map(str, campaign.classes)))
