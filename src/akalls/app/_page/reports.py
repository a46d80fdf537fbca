"""What the page's lists and charts show, as JSON."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from akalls.app._earlier import EARLIER
from akalls.app._page.display import Display, label_text
from akalls.app._sheets import ANSWER_EVENTS
from akalls.campaign import Campaign, Progress

_PAGE = 50  # entries of a list at a time
_SUSPECTS, _LEAST_DOUBT = 10, 0.5  # a label that the model finds likelier than not is no suspect


@dataclass(frozen=True)
class Reports:
    campaign: Campaign
    display: Display

    def tally(self, annotator: str) -> dict[str, Any]:
        """For the header, with each answer."""
        progress = self.campaign.progress()
        answered = _n_answered(progress)
        unanswered = progress.n_rows - progress.n_labelled - progress.n_dont_know
        return {
            "answered": answered,
            "total": min(max(progress.budget, answered), answered + max(unanswered, progress.n_pending)),
            "remaining": progress.remaining,
            "pending": progress.n_pending,
            "unanswered": unanswered,
            "canUndo": any(str(name).casefold() == annotator.casefold() for name in progress.by_annotator),
            "classes": list(map(label_text, progress.by_class)),
        }

    def history(self, annotator: str | None, label: str | None, start: int) -> dict[str, Any]:
        """One annotator's standing answers or everyone's, newest first, with those that they replaced."""
        table = self.campaign.answers(annotator=annotator) if annotator else self.campaign.answers()
        answers = [
            answer
            for answer in reversed(table.rows())
            if self.display.has(answer["id"]) and label in (None, label_text(answer["label"]))
        ]
        shown = answers[start : start + _PAGE]
        given = defaultdict(list)
        for event in self.campaign.history().rows():
            if event["event"] in ANSWER_EVENTS:
                given[event["id"], event["annotator"]].append(label_text(event["label"]))
        entries = [
            {
                "row": self.display.summary(answer["id"]),
                "label": label_text(answer["label"]),
                "before": given[answer["id"], answer["annotator"]][:-1],
                "annotator": answer["annotator"],
                "time": answer["time"] and f"{answer['time'].isoformat()}Z",
            }
            for answer in shown
        ]
        return {"entries": entries, "total": len(answers)}

    def disagreements(self, start: int) -> dict[str, Any]:
        order = ["tie", "majority", "settled"]
        rows = [row for row in self.campaign.disagreements().rows() if self.display.has(row["id"])]
        entries = [
            {
                "row": self.display.summary(row["id"]),
                "label": label_text(row["label"]),
                "status": row["status"],
                "answers": list(zip(row["annotators"], map(label_text, row["answers"]), strict=True)),
            }
            for row in sorted(rows, key=lambda row: order.index(row["status"]))[start : start + _PAGE]
        ]
        agreement = self.campaign.agreement()
        figures = {"rows": agreement.n_rows, "observed": agreement.observed, "alpha": agreement.alpha}
        return {"entries": entries, "total": len(rows), "agreement": _without_nan(figures)}

    def suspects(self) -> dict[str, Any]:
        """The only place where the model's opinion of a row shows. The campaign leaves held-out rows out."""
        rows = self.campaign.suspects(_SUSPECTS).rows() if self.campaign.progress().n_labelled else []
        entries = [
            {
                "row": self.display.summary(row["id"]),
                "label": label_text(row["label"]),
                "suggestion": label_text(row["suggestion"]),
            }
            for row in rows
            if row["doubt"] > _LEAST_DOUBT
        ]
        return {"entries": entries}

    def progress(self) -> dict[str, Any]:
        progress = self.campaign.progress()
        return {
            "rows": progress.n_rows,
            "labelled": progress.n_labelled,
            "dontKnow": progress.n_dont_know,
            "remaining": max(0, progress.budget - _n_answered(progress)),
            "byClass": [(label_text(label), count) for label, count in progress.by_class.items()],
            "byAnnotator": list(progress.by_annotator.items()),
            "holdout": self.campaign.holdout,
        }

    def accuracy(self) -> dict[str, Any]:
        report = self.campaign.report()
        figures = {name: getattr(report, name) for name in ("accuracy", "low", "high")}
        return _without_nan(figures) | {
            "heldOut": report.n_held_out,
            "confidence": 1 - report.delta,
            "improving": report.still_improving,
            "curve": [_without_nan(point) for point in report.curve.rows()],
            "classes": [
                _without_nan(row) | {"label": label_text(row["label"])} for row in report.classes.rows()
            ],
        }


def _n_answered(progress: Progress) -> int:
    """The lesser of the answers, with free ones, and the spending, with second opinions still to come."""
    answers = sum(count for name, count in progress.by_annotator.items() if name != EARLIER)
    spent = progress.budget - progress.remaining - (progress.n_pending - progress.n_ties)
    return max(0, min(answers, spent))


def _without_nan(figures: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN."""
    return {name: None if isinstance(x, float) and math.isnan(x) else x for name, x in figures.items()}
