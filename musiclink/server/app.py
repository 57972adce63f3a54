"""Puts the routes together. `review` serves all that `serve` does, and its page."""

from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version

from fastapi import APIRouter, Depends, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from musiclink.core.errors import InputError
from musiclink.server import decisions, lookups, openrefine
from musiclink.server.backend import Backend
from musiclink.server.guard import Guard

DESCRIPTION = "Links usage lines to the works of a catalogue. An error's message is in `detail`."


def make_app(backend: Backend, origins: Sequence[str], is_shared: bool, page: APIRouter | None = None) -> ASGIApp:
    app = FastAPIOffline(
        title="musiclink",
        version=version("musiclink"),
        description=DESCRIPTION,
        redoc_url=None,
        static_url="/docs/files",
        redirect_slashes=False,
        exception_handlers={InputError: _bad_input, RequestValidationError: _malformed, ClientDisconnect: _bad_input},
    )
    # The guard checks the token. This only tells the OpenAPI page to ask for one.
    bearer = [Depends(HTTPBearer(auto_error=False))]
    app.include_router(lookups.routes(backend), dependencies=bearer)
    app.include_router(decisions.routes(backend), dependencies=bearer)
    app.include_router(openrefine.routes(backend, origins[0]))
    if page:
        app.include_router(page)
    else:
        app.add_api_route("/", lambda: RedirectResponse("docs"), include_in_schema=False)

    @app.get("/health", tags=["Health"])
    def health() -> JSONResponse:
        """Needs no token, and so says no more than this: 200 if the catalogue and the store can be read, else 503."""
        is_well = backend.is_well()
        return JSONResponse({"status": "ok" if is_well else "failing"}, 200 if is_well else 503)

    return Guard(app, backend, origins, is_shared)


async def _bad_input(_: Request, error: Exception) -> JSONResponse:
    # A message may quote half a surrogate pair, which JSON allows and UTF-8 does not.
    return JSONResponse({"detail": str(error).encode(errors="replace").decode()}, HTTPStatus.BAD_REQUEST)


async def _malformed(request: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    place = ".".join(str(step) for step in first["loc"] if step != "body") or "The request"
    response = await _bad_input(request, InputError(f"{place}: {first['msg']}."))
    if first["type"] == "too_long":
        response.status_code = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return response
