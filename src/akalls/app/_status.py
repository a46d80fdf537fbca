"""A campaign's state, in a few lines for a terminal."""

from collections.abc import Mapping
from typing import Any

from akalls.base import Column
from akalls.campaign import Campaign, Columns

_BAR = 30  # characters for the commonest class


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def status_text(campaign: Campaign, title: str) -> str:
    progress = campaign.progress()
    parts = [
        f"{title}: {counted(progress.n_rows, 'row')}, {progress.n_labelled:,} labelled, "
        f"{progress.n_dont_know:,} don't know, {progress.n_pending:,} pending.\n"
        f"{progress.remaining:,} of the budget of {counted(progress.budget, 'question')} remain.",
        _tally("Labels by class", progress.by_class),
        _tally("Answers by annotator", progress.by_annotator),
    ]
    if (agreement := campaign.agreement()).n_rows:
        disputes = (
            f"{counted(len(campaign.disagreements()), 'disagreement')}, {counted(progress.n_ties, 'tie')}."
        )
        parts += [str(agreement), disputes]
    if progress.n_labelled:
        parts.append(str(report := campaign.report()))
        if report.n_labels:
            parts.append(_reading(campaign.model().columns_))
    return "\n\n".join(filter(None, parts))


def _reading(columns: Mapping[str, Column]) -> str:
    """How each column is read, which --kind can change. Those that the model relies on most come first."""
    names = sorted(columns, key=lambda name: -columns[name].weight)
    kinds, weights = [columns[name].kind for name in names], [columns[name].weight for name in names]
    return str(Columns(column=names, kind=kinds, weight=weights))


def _tally(title: str, counts: Mapping[Any, int]) -> str:
    if not counts:
        return ""
    names = ["(no name)" if name is None else " ".join(str(name).split()) for name in counts]
    width, most = max(map(len, names)), max(1, *counts.values())
    lines = [
        f"  {name:<{width}}  {count:>6,}  {'#' * round(_BAR * count / most)}".rstrip()
        for name, count in zip(names, counts.values(), strict=True)
    ]
    return "\n".join([title, *lines])
