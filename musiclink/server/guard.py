"""What every request must pass before it is read: its Host, its Origin, its token and its size."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

from fastapi import HTTPException
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from musiclink.server.address import is_local
from musiclink.server.backend import Backend, Caller, unavailable_on_failure
from musiclink.store.tokens import address_key

LARGEST_BODY = 8 * 2**20
TOO_LARGE = f"A request may have {LARGEST_BODY // 2**20} MB at most. Send the lines in several."
# These hold nothing of the user's, and a browser cannot send a token when it asks for a page.
_OPEN = re.compile(r"/(health|openapi\.json|docs(/.*)?|page/.*)?")
_OPENREFINE = re.compile(r"/openrefine/([^/]*)(/.*)?")
_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'; "
# Were a title ever taken for markup, it could still run nothing and load nothing.
_PAGE_POLICY = (
    "script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none';"
    " require-trusted-types-for 'script'"
)
# Swagger UI starts itself from a script in its page, and OpenRefine shows a work's preview in a frame.
_DOCS_POLICY = (
    "script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; connect-src 'self'; img-src 'self' data:;"
    " frame-ancestors 'none'"
)
_PREVIEW_POLICY = "style-src 'unsafe-inline'"
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin", "Cache-Control": "no-store"}


class Guard:
    def __init__(self, app: ASGIApp, backend: Backend, origins: Sequence[str], is_shared: bool) -> None:
        self.app, self.backend, self.origins, self.is_shared = app, backend, origins, is_shared
        self.hosts = {origin.partition("://")[2] for origin in origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, path = Headers(scope=scope), scope["path"]
        origin, in_address = headers.get("origin"), _OPENREFINE.fullmatch(path)
        policy = _PREVIEW_POLICY if in_address else _DOCS_POLICY if path == "/docs" else _PAGE_POLICY
        added = _HEADERS | {"Content-Security-Policy": _NOTHING_ELSE + policy}
        # OpenRefine's page comes from the analyst's own machine, on any port.
        is_openrefine = bool(in_address and origin and is_local(origin))
        if is_openrefine:
            added |= {"Access-Control-Allow-Origin": str(origin), "Access-Control-Allow-Headers": "content-type"}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(added)
            await send(message)

        app: ASGIApp = self.app
        try:
            # Another site's page can reach this port through a browser: by a name that it points here, or by a form.
            is_foreign = origin is not None and origin not in self.origins and not is_openrefine
            if is_foreign or headers.get("host", "").lower() not in self.hosts:
                raise HTTPException(HTTPStatus.FORBIDDEN, "musiclink answers only at the address that it printed.")
            if not _OPEN.fullmatch(path):
                scope["state"]["caller"] = await self._caller(headers, in_address)
            if int(headers.get("content-length", 0)) > LARGEST_BODY:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)
            if is_openrefine and scope["method"] == "OPTIONS":
                app = Response(status_code=HTTPStatus.NO_CONTENT)
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        try:
            await app(scope, _limited(receive), send_with_headers)
        except asyncio.CancelledError:
            # Only a server that is stopping cancels a request, and uvicorn would print a traceback for it.
            with suppress(RuntimeError):
                stopping = JSONResponse({"detail": "musiclink is stopping."}, HTTPStatus.SERVICE_UNAVAILABLE)
                await stopping(scope, receive, send_with_headers)

    async def _caller(self, headers: Headers, in_address: re.Match[str] | None) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        key = in_address[1] if in_address else address_key(token.strip()) if scheme.lower() == "bearer" else None
        if key and self.backend.is_own_key(key):
            return Caller(self.backend.reviewer, True, True, may_rename=not self.is_shared)
        with unavailable_on_failure():
            caller = await run_in_threadpool(self.backend.named_caller, key) if key else None
        if not caller:
            why = "This token is unknown or has been revoked." if key else "Send a token: Authorization: Bearer TOKEN."
            raise HTTPException(HTTPStatus.UNAUTHORIZED, why, {"WWW-Authenticate": "Bearer"})
        return caller


def _limited(receive: Receive) -> Receive:
    """For a body that comes in chunks, with no length stated."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > LARGEST_BODY:
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)
        return message

    return counting
