"""The routes that link lines and find works."""

import json
from decimal import Decimal
from functools import lru_cache
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from musiclink.core.errors import InputError
from musiclink.core.schemas import UNMATCHED
from musiclink.formats.long_usage import LongLog
from musiclink.linking.explanation import candidates_by_line
from musiclink.linking.run import match_with
from musiclink.server.backend import LOOKING_UP, Backend, on

MOST_LINES, MOST_FIELDS, MOST_CANDIDATES = 10_000, 200, 10
# A portal asks for the same popular songs again and again, and one line costs as much as hundreds in a batch.
KEPT_ANSWERS, LONGEST_KEPT_REQUEST = 4096, 1000
TOTAL_ROW = "It is a row of totals, not a usage line."


class LinkRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"lines": [{"title": "Home", "artist": "Northern Aviary"}]}]}
    )
    lines: list[dict[str, Any]] = Field(
        description=f"Up to {MOST_LINES:,}, with any fields that a usage log may have: title, artist, writers, isrc..."
    )
    candidates: int = Field(0, ge=0, le=MOST_CANDIDATES, description="How many candidates to describe for each line.")


class Work(BaseModel):
    """Lists within a field are joined by a vertical bar."""

    work_id: str
    iswc: str | None
    title: str | None
    alt_titles: str | None
    writers: str | None
    performers: str | None
    isrcs: str | None


class Candidate(Work):
    score: float | None = Field(description="The chance that this is the work, taken by itself.")
    evidence: str | None


class LinkedLine(BaseModel):
    """The line's own fields come first, as they were sent, but that a decimal number comes back as text."""

    model_config = ConfigDict(extra="allow")
    match_status: str = Field(description="linked, review or unmatched. Pay only on linked.")
    match_work_id: str | None
    match_iswc: str | None
    match_title: str | None
    match_writers: str | None
    match_score: float
    match_candidates: str | None
    match_method: str | None
    match_reason: str
    candidates: list[Candidate] = Field([], description="Only if asked for.")


class LinkedLines(BaseModel):
    lines: list[LinkedLine]


class FoundWorks(BaseModel):
    works: list[Work]
    total: int = Field(description="How many have the identifier, or every word. With 0, `works` are the closest.")


def routes(backend: Backend) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Look-ups"], dependencies=[LOOKING_UP])
    body = {"required": True, "content": {"application/json": {"schema": LinkRequest.model_json_schema()}}}

    remembered = lru_cache(KEPT_ANSWERS)(lambda _changes, body: _linked(backend, body))

    def answer(body: bytes) -> str:
        if len(body) > LONGEST_KEPT_REQUEST:
            return _linked(backend, body)
        backend.linker()
        return remembered(backend.live.changes, body)

    # The body is parsed here, since FastAPI would read an amount as a float.
    @router.post("/link", response_model=LinkedLines, openapi_extra={"requestBody": body})
    async def link(request: Request) -> Response:
        """Links one line or a batch, as `musiclink link` would a file of just these lines."""
        return Response(await on(backend.matching, answer, await request.body()), media_type="application/json")

    @router.get("/works")
    async def search_works(
        q: Annotated[str, Query(max_length=1000)],
        start: Annotated[int, Query(ge=0, le=10**7)] = 0,
        count: Annotated[int, Query(ge=1, le=200)] = 20,
    ) -> FoundWorks:
        """By words of a title or a name, a work id, an ISWC or an ISRC."""
        found = await on(backend.matching, backend.search, q, start, count)
        return FoundWorks.model_validate({"works": found.works.to_dicts(), "total": found.total})

    @router.get("/works/{work_id:path}")
    async def get_work(work_id: str) -> Work:
        return Work.model_validate(await on(backend.matching, backend.work, work_id))

    return router


def check_length(count: int, most: int, what: str) -> None:
    if count > most:
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request may have {most:,} {what} at most.")


def _linked(backend: Backend, body: bytes) -> str:
    try:
        asked = LinkRequest.model_validate(json.loads(body, parse_float=Decimal, parse_constant=str))
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error
    except (ValueError, RecursionError) as error:
        raise InputError("The request is not JSON.") from error
    return json.dumps({"lines": linked_lines(backend, asked.lines, asked.candidates)}, default=str)


def linked_lines(backend: Backend, lines: list[dict[str, Any]], candidates: int) -> list[dict[str, Any]]:
    """Line for line: a client finds its answers by their places."""
    check_length(len(lines), MOST_LINES, "lines")
    check_length(len({name for line in lines for name in line}), MOST_FIELDS, "different fields")
    if not lines:
        return []
    linker = backend.linker()
    run = match_with(linker, LongLog(lines, backend.live.settings.usage_options), keeps_pairs=candidates > 0)
    ((piece, matches),) = run.pieces()
    found = matches.to_dicts()
    left_out = dict.fromkeys(matches.columns) | {"match_status": UNMATCHED, "match_score": 0, "match_reason": TOTAL_ROW}
    if candidates:
        left_out["candidates"] = []
        for match, works in zip(found, candidates_by_line(piece.fields, matches, run.matches, linker), strict=True):
            match["candidates"] = works[:candidates]
    by_line = dict(zip(piece.places["line"], found, strict=True))
    return [line | by_line.get(number, left_out) for number, line in enumerate(lines, 1)]
