"""Who may talk to the server, and what the browser may do with its replies."""

import ipaddress
import secrets
import socket
from collections.abc import Collection
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

# Any site may frame the page, as a notebook must, but none can without knowing the token.
_POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'"
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "no-referrer",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    address = _as_address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


def guard(app: Flask, token: str, listening_on: str, other_names: Collection[str]) -> None:
    """Refuse a request without the token, from another origin, or to a name that is not this machine's."""
    is_open = not is_loopback(listening_on)
    names = {name.lower() for name in (listening_on, *other_names, *[socket.gethostname()] * is_open)}

    @app.before_request
    def check() -> None:
        # Another site can point a name of its own at this machine (DNS rebinding), but not a bare address.
        name = urlsplit(f"//{request.host}").hostname or ""
        if not (is_loopback(name) or name in names or (is_open and _as_address(name))):
            abort(403, "This server does not go by that name. If it should, start it with --allow-host.")
        origin, host = request.headers.get("Origin"), request.headers.get("Host", "")
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            abort(403, "Requests from other sites are refused.")
        # The scripts and styles are the same for everyone, and hold no data.
        given = request.args.get("token", "")
        if request.endpoint != "static" and not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "This address lacks the token. Open the address that the server printed last.")

    @app.after_request
    def restrict(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def _as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
