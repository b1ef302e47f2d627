"""A viser server that only its own page, on this machine, can read."""

from http import HTTPStatus
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import viser
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response


class PrivateServer(viser.ViserServer):
    """Loopback alone is not private: a browser lets any site that is open in it reach a local websocket."""

    def __init__(self, port: int) -> None:
        # viser has no hook for requests. It has called `serve` by the time that its constructor returns.
        with patch("websockets.asyncio.server.serve", _serve_own_page):
            super().__init__("127.0.0.1", port, label="avp", verbose=False)

    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a tunnel to the internet for any page that asks."""


def _serve_own_page(*arguments: Any, process_request: Any, **options: Any) -> serve:
    def check(connection: ServerConnection, request: Request) -> Response | None:
        if _is_own(request):
            return process_request(connection, request)
        return connection.respond(HTTPStatus.FORBIDDEN, "Open the address that the viewer printed.\n")

    return serve(*arguments, process_request=check, **options)


def _is_own(request: Request) -> bool:
    """Any port will do, so that SSH can forward the page."""
    host = request.headers.get("Host", "")
    return (
        urlsplit(f"//{host}").hostname in ("127.0.0.1", "localhost")  # a site can point its own name here
        and request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        and "?" not in request.path  # a query can have viser's page run scripts from another server
    )
