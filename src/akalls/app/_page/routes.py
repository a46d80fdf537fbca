"""The page's requests. A reply to a change is sent only once the change is on disk."""

import io
import tempfile
from pathlib import Path
from typing import Any

from flask import Flask, Response, jsonify, request, send_file
from werkzeug.exceptions import HTTPException, NotFound

from akalls._labelling.cells import as_seen
from akalls.app._files.writing import WRITTEN
from akalls.app._page.desk import Desk
from akalls.app._page.display import PICTURES, Display, label_text
from akalls.app._page.reports import Reports
from akalls.app._rows import Rows
from akalls.campaign import Campaign

_ROWS_SENT = 4  # the one to show, and the next ones, whose pictures load meanwhile
_LARGEST_REQUEST = 2**20


def make_app(campaign: Campaign, rows: Rows, desk: Desk, suggested_name: str | None) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = _LARGEST_REQUEST
    reports = Reports(campaign, display := Display(campaign, rows))
    _add_labelling(app, campaign, display, reports, desk)
    _add_reports(app, reports)
    _add_files(app, campaign, display, rows)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/start")
    def start() -> Any:
        return {"title": rows.table.path.name, "annotator": suggested_name}

    @app.errorhandler(ValueError)
    @app.errorhandler(OSError)
    def explain(error: Exception) -> Any:
        return jsonify(error=str(error)), 400 if isinstance(error, ValueError) else 500

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Any:
        if request.path.startswith("/api/"):
            return jsonify(error=error.description), error.code
        return Response(error.description, error.code, mimetype="text/plain")

    return app


def _annotator() -> str:
    if not (name := as_seen(request.args.get("annotator", ""))):
        raise ValueError("Enter your name first.")
    return name


def _sent(name: str) -> Any:
    if not isinstance(request.json, dict) or name not in request.json:
        raise ValueError(f"The request lacks {name!r}.")
    return request.json[name]


def _add_labelling(app: Flask, campaign: Campaign, display: Display, reports: Reports, desk: Desk) -> None:
    def state(wait: bool = False) -> dict[str, Any]:
        ids, choosing = desk.questions(_annotator(), wait)
        rows = list(map(display.row, ids[:_ROWS_SENT]))
        return {"rows": rows, "choosing": choosing, "tally": reports.tally(_annotator())}

    @app.post("/api/next")
    def next_rows() -> Any:
        return state(wait=True)

    @app.post("/api/answer")
    def answer() -> Any:
        """It does nothing else, since the person waits for it. The page has their next row already."""
        name, label, annotator = display.id_of(_sent("row")), display.label_of(_sent("label")), _annotator()
        try:
            desk.answer(annotator, name, label)
        except ValueError:
            if name not in campaign.answers(annotator=annotator)["id"]:
                raise
            return {"refused": "You have answered that row already. You can change it in the history."}
        return {}

    @app.post("/api/undo")
    def undo() -> Any:
        label = desk.undo(_annotator())
        return state() | {"undone": label_text(label)}

    @app.post("/api/<any(correct, settle):change>")
    def revise(change: str) -> Any:
        store = campaign.correct if change == "correct" else campaign.settle
        store([display.id_of(_sent("row"))], [display.label_of(_sent("label"))], annotator=_annotator())
        return state()

    @app.post("/api/class")
    def add_class() -> Any:
        if not isinstance(name := _sent("name"), str):
            raise ValueError("A class's name is text.")
        campaign.add_class(as_seen(name), annotator=_annotator())
        return state()

    @app.post("/api/budget")
    def raise_budget() -> Any:
        if type(more := _sent("more")) is not int or more < 1:
            raise ValueError("Ask for a whole number of questions, one or more.")
        campaign.budget += more
        return state(wait=True)

    @app.post("/api/leave")
    def leave() -> Any:
        desk.leave(_annotator())
        return {}

    @app.get("/api/row")
    def row() -> Any:
        return display.row(display.id_of(request.args.get("row")))


def _add_reports(app: Flask, reports: Reports) -> None:
    def start() -> int:
        return max(0, request.args.get("start", 0, type=int))

    @app.get("/api/history")
    def history() -> Any:
        annotator = None if request.args.get("everyone") else _annotator()
        return reports.history(annotator, request.args.get("label") or None, start())

    @app.get("/api/disagreements")
    def disagreements() -> Any:
        return reports.disagreements(start())

    app.get("/api/suspects")(reports.suspects)
    app.get("/api/progress")(reports.progress)
    app.get("/api/accuracy")(reports.accuracy)


def _add_files(app: Flask, campaign: Campaign, display: Display, rows: Rows) -> None:
    @app.get("/api/picture")
    def picture() -> Response:
        if (path := display.picture(request.args.get("row"), request.args.get("column", ""))) is None:
            raise NotFound("That cell names no picture in the data's folder.")
        response = send_file(path, PICTURES[path.suffix.lower()], download_name="picture")
        response.headers["Cache-Control"] = "private, max-age=600"  # so that loading it early helps
        response.headers["Content-Security-Policy"] = "sandbox; default-src 'none'"  # an SVG may hold scripts
        return response

    @app.get("/api/export")
    def export() -> Response:
        if (suffix := f".{request.args.get('format')}") not in WRITTEN:
            raise ValueError(f"The format must be one of {', '.join(WRITTEN)}.")
        with tempfile.TemporaryDirectory() as folder:
            rows.export(campaign, path := Path(folder, f"labelled{suffix}"))
            return send_file(io.BytesIO(path.read_bytes()), as_attachment=True, download_name=path.name)
