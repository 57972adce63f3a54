"""Serves the review page to this machine alone."""

import inspect
import json
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, get_args, get_origin

from musiclink.core.errors import InputError
from musiclink.review.service import ReviewService

LOOPBACK = "127.0.0.1"
PAGE = Path(__file__).parent / "page"
REQUESTS = ("setup", "items", "card", "search", "decide", "alias", "undo")
LARGEST_REQUEST = 64_000
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    # Were a title ever taken for markup, it could still run nothing and load nothing.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self';"
    " img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class ReviewServer(ThreadingHTTPServer):
    """Every address opens with the token. A cookie would not do: browsers send it to every port of the machine."""

    request_queue_size = 64

    def __init__(self, service: ReviewService, port: int = 0) -> None:
        # One thread answers all requests in turn. Polars keeps compiled patterns by thread, so this beats a lock.
        self.service, self.executor = service, ThreadPoolExecutor(1)
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(f"Port {port} cannot be used: {error.strerror}.") from error
        self.token = secrets.token_urlsafe(24)
        self.hosts = {f"{name}:{self.server_port}" for name in (LOOPBACK, "localhost")}
        self.files = {path.name: path for path in PAGE.iterdir()} | {"": PAGE / "index.html"}
        self.executor.submit(service.warm_up).result()

    def server_close(self) -> None:
        super().server_close()
        self.executor.shutdown()

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/{self.token}/"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if (name := self._admitted()) is None:
            return
        if file := self.server.files.get(name):
            self._send(HTTPStatus.OK, MEDIA_TYPES[file.suffix], file.read_bytes())
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")

    def do_POST(self) -> None:
        if (name := self._admitted()) is None:
            return
        if name not in REQUESTS:
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such request.")
            return
        answer = getattr(self.server.service, name)
        try:
            arguments = _arguments_for(answer, self._body())
            result = self.server.executor.submit(answer, **arguments).result()
        except InputError as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        except Exception:
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "musiclink failed; its terminal has the details.")
            raise
        else:
            self._send(HTTPStatus.OK, "application/json", json.dumps(result).encode())

    def log_message(self, *_: Any) -> None:
        """Addresses hold the token, so they are not logged."""

    def _admitted(self) -> str | None:
        """What is asked for; None once the request has been refused."""
        host = self.headers["Host"]
        token, slash, name = self.path.partition("?")[0].removeprefix("/").partition("/")
        # Another site's page can reach this port through the browser: by a name that it points here, or by a form.
        if host not in self.server.hosts or self.headers["Origin"] not in (None, f"http://{host}"):
            self._refuse(HTTPStatus.FORBIDDEN, "This page answers only at the address that musiclink printed.")
        elif not slash or not secrets.compare_digest(token.encode(), self.server.token.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Open the whole address that musiclink printed when it last started.")
        else:
            return name
        return None

    def _body(self) -> Any:
        try:
            length = int(self.headers.get("Content-Length", 0))
            if not 0 <= length <= LARGEST_REQUEST:
                raise InputError("The request is too long.")
            body = json.loads(self.rfile.read(length))
            # Fails on half a surrogate pair, which JSON allows and no store can hold.
            json.dumps(body, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise InputError("The request is not JSON.") from error
        return body

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "text/plain", message.encode())

    def _send(self, status: HTTPStatus, media_type: str, body: bytes) -> None:
        self.send_response(status)
        described = {"Content-Type": f"{media_type}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (HEADERS | described).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _arguments_for(answer: Callable[..., Any], body: Any) -> dict[str, Any]:
    """Those of the body's values that the method takes, checked against its annotations."""
    arguments = {}
    for name, parameter in inspect.signature(answer).parameters.items():
        value = body.get(name) if isinstance(body, dict) else None
        if not _is_a(value, parameter.annotation):
            raise InputError(f'The request lacks a proper "{name}".')
        arguments[name] = value
    return arguments


def _is_a(value: Any, kind: Any) -> bool:
    if get_origin(kind) is list:
        return isinstance(value, list) and all(_is_a(element, get_args(kind)[0]) for element in value)
    return type(value) is kind and (kind is not int or 0 <= value < 2**63)
