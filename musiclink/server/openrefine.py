"""The Reconciliation Service API 0.2, by which OpenRefine matches a column of titles to works.

https://www.w3.org/community/reports/reconciliation/CG-FINAL-specs-0.2-20230410/
OpenRefine sends no Authorization header, so every address here holds a token's address key.
"""

from html import escape
from importlib.metadata import version
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from musiclink.core.errors import InputError
from musiclink.core.schemas import LINKED, LIST_SEPARATOR
from musiclink.review.queue import work_ids
from musiclink.server.backend import LOOKING_UP, Backend, on
from musiclink.server.lookups import MOST_CANDIDATES, MOST_LINES, check_length, linked_lines

WORK_TYPE = {"id": "work", "name": "Musical work"}
BATCH_SIZE = 500
# What a query may say of a recording, and what may be fetched of a work.
OF_RECORDINGS = {"artist": "Artist", "writers": "Writers", "isrc": "ISRC", "iswc": "ISWC"}
OF_WORKS = {
    "work_id": "Work id",
    "title": "Title",
    "alt_titles": "Other titles",
    "writers": "Writers",
    "performers": "Performers",
    "iswc": "ISWC",
    "isrcs": "ISRCs",
}
_LISTS = ("alt_titles", "writers", "performers", "isrcs")
Json = dict[str, Any]


class Entity(BaseModel):
    id: str
    name: str | None = None


Value = str | int | float | bool | Entity | None


class Property(BaseModel):
    pid: str
    v: Value | list[Value]


class ReconciliationQuery(BaseModel):
    query: str | int | float | None = None
    limit: int = Field(3, ge=1)
    properties: list[Property] = []


class Extension(BaseModel):
    ids: list[str]
    properties: list[Entity]


_QUERIES = TypeAdapter(dict[str, ReconciliationQuery])


def routes(backend: Backend, origin: str) -> APIRouter:
    router = APIRouter(prefix="/openrefine/{key}", dependencies=[LOOKING_UP], include_in_schema=False)

    @router.api_route("", methods=["GET", "POST"])
    async def endpoint(key: str, request: Request) -> Json:
        form = dict(request.query_params) | dict(parse_qsl((await request.body()).decode(errors="replace")))
        try:
            if "queries" in form:
                return await on(backend.matching, _reconciled, backend, _QUERIES.validate_json(form["queries"]))
            if "extend" in form:
                return await on(backend.matching, _extended, backend, Extension.model_validate_json(form["extend"]))
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from error
        return _manifest(f"{origin}/openrefine/{key}")

    @router.get("/suggest/works")
    async def suggest_works(
        prefix: Annotated[str, Query(max_length=1000)] = "", cursor: Annotated[int, Query(ge=0, le=10**7)] = 0
    ) -> Json:
        found = await on(backend.matching, backend.search, prefix, cursor, MOST_CANDIDATES)
        return {"result": [_entity(work) for work in found.works.to_dicts()]}

    @router.get("/suggest/properties")
    async def suggest_properties(prefix: str = "", cursor: Annotated[int, Query(ge=0)] = 0) -> Json:
        named = _named(OF_RECORDINGS | OF_WORKS)
        return {"result": [one for one in named if prefix.lower() in f"{one['id']} {one['name']}".lower()][cursor:]}

    @router.get("/properties")
    async def propose_properties() -> Json:
        return {"type": WORK_TYPE["id"], "properties": _named(OF_WORKS)}

    @router.get("/works/{work_id:path}")
    async def preview(work_id: str) -> HTMLResponse:
        work = await on(backend.matching, backend.work, work_id)
        rows = "".join(
            f"<tr><th>{label}<td dir=auto>{escape('; '.join(_values(work, name)))}"
            for name, label in OF_WORKS.items()
            if work[name]
        )
        style = "body{font:13px system-ui}th{padding-right:1em;color:#666;font-weight:400;text-align:left}"
        return HTMLResponse(f"<!doctype html><title>{escape(work_id)}</title><style>{style}</style><table>{rows}")

    return router


def _manifest(url: str) -> Json:
    return {
        "versions": ["0.2"],
        "name": "musiclink",
        "serviceVersion": version("musiclink"),
        "identifierSpace": "urn:musiclink:work:",
        "schemaSpace": "https://schema.org/MusicComposition",
        "defaultTypes": [WORK_TYPE],
        "batchSize": BATCH_SIZE,
        "view": {"url": f"{url}/works/{{{{id}}}}"},
        "preview": {"url": f"{url}/works/{{{{id}}}}", "width": 420, "height": 160},
        "suggest": {
            "entity": {"service_url": url, "service_path": "/suggest/works"},
            "property": {"service_url": url, "service_path": "/suggest/properties"},
        },
        "extend": {"propose_properties": {"service_url": url, "service_path": "/properties"}},
    }


def _reconciled(backend: Backend, queries: dict[str, ReconciliationQuery]) -> Json:
    """OpenRefine matches a cell by itself where the first candidate has `match`, so only a link has it."""
    lines = linked_lines(backend, [_line(query) for query in queries.values()], MOST_CANDIDATES)
    by_id = {work["work_id"]: work for work in backend.live.works(line["title"] or "" for line in lines)}
    results = {}
    for (name, query), line in zip(queries.items(), lines, strict=True):
        linked = work_ids(line["match_work_id"]) if line["match_status"] == LINKED else []
        scored = [
            (work, line["match_score"] if work["work_id"] in linked else work["score"]) for work in line["candidates"]
        ]
        # A song called "1999" is no work id, so a cell that is one is offered and never matched.
        if (named := by_id.get(line["title"])) and all(work["work_id"] != named["work_id"] for work, _ in scored):
            scored.insert(len(linked), (named, 1.0))
        results[name] = {
            "result": [
                _entity(work) | {"score": round(100 * (score or 0), 2), "match": linked == [work["work_id"]]}
                for work, score in scored[: query.limit]
            ]
        }
    return results


def _line(query: ReconciliationQuery) -> Json:
    cells: dict[str, list[str]] = {name: [] for name in OF_RECORDINGS}
    for given in query.properties:
        name = {"performers": "artist", "isrcs": "isrc"}.get(given.pid.lower(), given.pid.lower())
        if name not in cells:
            raise InputError(f'"{given.pid}" says nothing of a recording. These do: {", ".join(OF_RECORDINGS)}.')
        values = given.v if isinstance(given.v, list) else [given.v]
        cells[name] += [one.name or one.id if isinstance(one, Entity) else str(one) for one in values if one]
    title = None if query.query is None else str(query.query)
    return {"title": title} | {name: LIST_SEPARATOR.join(values) or None for name, values in cells.items()}


def _extended(backend: Backend, asked: Extension) -> Json:
    check_length(len(asked.ids), MOST_LINES, "ids")
    names = {"artist": "performers", "isrc": "isrcs"} | {name: name for name in OF_WORKS}
    if unknown := [one.id for one in asked.properties if one.id not in names]:
        raise InputError(f'A work has no "{unknown[0]}". It has: {", ".join(OF_WORKS)}.')
    wanted = {one.id: names[one.id] for one in asked.properties}
    works = {work["work_id"]: work for work in backend.live.works(asked.ids)}
    return {
        "meta": _named({asked_as: OF_WORKS[name] for asked_as, name in wanted.items()}),
        "rows": {
            work_id: {
                asked_as: [{"str": value} for value in _values(works.get(work_id, {}), name)]
                for asked_as, name in wanted.items()
            }
            for work_id in asked.ids
        },
    }


def _entity(work: Json) -> Json:
    """With the writers in the name, which is all that OpenRefine shows to tell namesakes apart."""
    title, writers = work["title"] or work["work_id"], ", ".join(_values(work, "writers"))
    description = " · ".join(filter(None, (work["work_id"], work["iswc"], work.get("evidence"))))
    name = f"{title} ({writers})" if writers else title
    return {"id": work["work_id"], "name": name, "description": description, "type": [WORK_TYPE]}


def _values(work: Json, name: str) -> list[str]:
    cell = work.get(name)
    return [] if not cell else cell.split(LIST_SEPARATOR) if name in _LISTS else [cell]


def _named(properties: dict[str, str]) -> list[Json]:
    return [{"id": name, "name": label} for name, label in properties.items()]
