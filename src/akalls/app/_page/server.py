"""Serving the labelling page from threads of this process."""

import getpass
import html
import os
import secrets
import socket
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any, Self
from urllib.parse import urlencode

from waitress import wasyncore
from waitress.server import create_server

from akalls._labelling.cells import as_seen, cells
from akalls.app._page.desk import Desk
from akalls.app._page.guard import guard, is_loopback
from akalls.app._page.routes import make_app
from akalls.app._rows import Rows
from akalls.campaign import Campaign

_THREADS = 24  # most only wait, for a question or a report, and must not keep an answer from being stored
# Storing an answer lets go of the interpreter about a hundred times. Beside a thread that chooses or exports,
# it would wait Python's usual 5 ms each time to get it back.
_SWITCH_INTERVAL = 0.0002
_SHORTEST_TOKEN = 16
_NOTEBOOK_HEIGHT = 640


class Server:
    """A running labelling page, as `serve` returns it. As a cell's last value, it shows in the notebook.

    As a context manager, it stops at the end of the block.

    Parameters
    ----------
    campaign, rows, annotator, host, port, hosts, token
        What `serve` has made of its own. Call that to get a server.

    Attributes
    ----------
    url : str
        The page's address, with its token.

    Examples
    --------
    >>> import tempfile
    >>> from akalls import Campaign, KernelAKALLS
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     server = serve(Campaign(KernelAKALLS(), ["charged twice", "late"], f"{folder}/labels.db"))
    ...     server.stop()  # in a script, server.wait() serves until Ctrl+C
    >>> "?token=" in server.url
    True
    """

    def __init__(
        self,
        campaign: Campaign,
        rows: Rows,
        annotator: str | None,
        host: str,
        port: int,
        hosts: list[str],
        token: str,
    ) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise OSError(f"The page cannot be served on {host}, port {port}: {error.strerror}") from None
        self._desk = Desk(campaign)
        app = make_app(campaign, rows, self._desk, annotator)
        guard(app, token, host, hosts)
        self._connections: dict[int, Any] = {}
        self._server = create_server(app, self._connections, sockets=[listener], threads=_THREADS)
        self._thread = Thread(target=self._server.run, name="akalls server", daemon=True)
        self._thread.start()
        self._usual_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        name = next(iter(hosts), socket.gethostname()) if host in ("0.0.0.0", "::") else host
        place = f"{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
        self.url = f"http://{place}/?{urlencode({'token': token})}"
        if annotator:
            self._desk.questions(annotator)  # chosen while the browser starts

    def wait(self) -> None:
        """Block until Ctrl+C is pressed or another thread calls `stop`."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(1)  # on Windows, Ctrl+C does not interrupt an endless wait

    def stop(self) -> None:
        """Stop serving, and hand the unanswered questions back."""
        if self._thread.is_alive():
            self._server.task_dispatcher.shutdown()
            self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._connections))
            self._thread.join()
            self._desk.close()
            sys.setswitchinterval(self._usual_interval)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Labelling page at {self.url}>"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return (
            f'<iframe src="{url}" title="Labelling page" width="100%" height="{_NOTEBOOK_HEIGHT}" '
            f'style="border: 0"></iframe><a href="{url}" target="_blank">Open in a new tab</a>'
        )


def serve(
    campaign: Campaign,
    rows: Any = None,
    *,
    folder: str | os.PathLike[str] | None = None,
    annotator: str | None = None,
    host: str = "127.0.0.1",
    port: int = 0,
    hosts: Iterable[str] = (),
    token: str | None = None,
) -> Server:
    """Start the labelling page for a campaign, in the background.

    Parameters
    ----------
    campaign : Campaign
        It may be used from Python meanwhile.
    rows : frame, list of texts or array, optional
        What people see, in the order of the campaign's pool. By default the pool itself.
    folder : str or path, optional
        A cell that names an image file in this folder shows as a picture. By default the campaign's folder.
    annotator : str, optional
        The name on the answers, until someone changes it in their browser. By default it is your login on
        loopback, and otherwise the page asks.
    host : str, default="127.0.0.1"
        The address to listen on. "0.0.0.0" lets other machines in.
    port : int, optional
        By default a free one.
    hosts : list of str, optional
        Other names under which this machine may be addressed.
    token : str, optional
        The secret in the address, of 16 characters or more. By default a new random one.

    Examples
    --------
    >>> import tempfile
    >>> from akalls import Campaign, KernelAKALLS
    >>> texts = ["charged twice", "parcel is late", "wrong invoice"]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     campaign = Campaign(KernelAKALLS(classes=["billing", "delivery"]), texts, f"{folder}/labels.db")
    ...     with serve(campaign) as server:
    ...         server.url.startswith("http://127.0.0.1:")
    True
    """
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise ValueError(f"A token needs {_SHORTEST_TOKEN} characters or more, so that nobody can guess it.")
    if not isinstance(rows, Rows):
        rows = Rows.of_pool(campaign, campaign.X if rows is None else rows, campaign.path.parent)
    if folder is not None:
        rows = replace(rows, folder=Path(folder))
    name = as_seen(annotator or "") or (_login() if is_loopback(host) else None)
    return Server(campaign, rows, name, host, port, cells(hosts), token or secrets.token_urlsafe(24))


def _login() -> str | None:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return None
