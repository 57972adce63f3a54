"""The review page's files, and the requests that it makes. They are the page's own, and change with it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, JSONResponse
from pydantic import BaseModel, Field

from musiclink.review.questions import Order, Selection, View
from musiclink.review.queue_state import MOST_IN_AN_ACTION
from musiclink.review.service import Choice, ReviewService
from musiclink.server.backend import Backend, Caller, Reviewing, on
from musiclink.store.assignments import Reviewer
from musiclink.store.tokens import LONGEST_NAME

PAGE = Path(__file__).parent / "page"
# Python's own table takes them from the registry on Windows, where a script may be plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
MOST_ROWS, RESULTS = 5000, 20

Number = Annotated[int, Field(ge=0, lt=2**63)]
Numbers = Annotated[list[Number], Field(max_length=MOST_IN_AN_ACTION)]
Text = Annotated[str, Field(max_length=2000)]
Ids = Annotated[list[Text], Field(max_length=100)]


class FromPage(BaseModel):
    reviewer: str = Field("", max_length=LONGEST_NAME)
    tab: str = Field("", max_length=100)
    queue_id: Text | None = None


class InList(FromPage):
    view: View = "review"
    text: Text = ""
    source: Text = ""
    currency: Text = ""
    floor: Decimal = Field(Decimal(0), ge=0, max_digits=26, decimal_places=12)
    highest_score: float = Field(1, ge=0, le=1)
    order: Order = "best"

    @property
    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in Selection.__dataclass_fields__})


class ListRequest(InList):
    count: int = Field(50, ge=1, le=MOST_ROWS)


class FirstRequest(InList):
    questions: list[Text] = Field(max_length=MOST_ROWS)


class OpenRequest(InList):
    question: Text
    is_ahead: bool = False


class CheckIn(FromPage):
    subject: str | None = Field(None, max_length=100_000)
    items: Numbers = []
    seen: Number = 0


class SearchRequest(FromPage):
    text: Text
    start: int = Field(0, ge=0, le=10**7)
    item: Number | None = None


class PageChoice(BaseModel):
    kind: Literal["accept", "reject", "not in catalogue", "not ours"]
    items: Numbers
    work_ids: Ids = []


class DecideRequest(FromPage):
    choices: list[PageChoice] = Field(max_length=4)
    seen: Number
    note: Text = ""
    in_sample: bool = False


class AliasRequest(FromPage):
    name: Text
    alias: Text


class MergeRequest(FromPage):
    work_ids: Ids


class AgreeRequest(FromPage):
    number: Number


class UndoRequest(FromPage):
    numbers: list[Number]


def routes(backend: Backend, service: ReviewService, floor: Decimal) -> APIRouter:
    router, thread = APIRouter(include_in_schema=False), ThreadPoolExecutor(1)
    files = {path.name: path for path in PAGE.iterdir()}

    def reviewer_of(asked: FromPage, caller: Caller) -> Reviewer:
        return Reviewer(" ".join(asked.reviewer.split()) if caller.may_rename else caller.owner, asked.tab)

    async def answer(asked: FromPage, caller: Caller, method: Callable[..., Any], *values: Any) -> JSONResponse:
        if asked.queue_id not in (None, service.queue_id):
            raise HTTPException(HTTPStatus.CONFLICT, "musiclink has been started again. Reload this page.")
        return JSONResponse(await on(thread, method, reviewer_of(asked, caller), *values))

    @router.get("/")
    @router.get("/page/{name}")
    async def file(name: str = "index.html") -> FileResponse:
        if name not in files:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return FileResponse(files[name], media_type=MEDIA_TYPES[files[name].suffix])

    @router.post("/review/setup")
    def setup(caller: Reviewing) -> dict[str, Any]:
        return service.setup() | {"reviewer": caller.owner, "may_rename": caller.may_rename, "floor": f"{floor:f}"}

    @router.post("/review/list")
    async def list_questions(asked: ListRequest, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.page, asked.selection, asked.count)

    @router.post("/review/first")
    async def open_first(asked: FirstRequest, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.open_first, asked.selection, asked.questions)

    @router.post("/review/open")
    async def open_question(asked: OpenRequest, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.open, asked.selection, asked.question, asked.is_ahead)

    @router.post("/review/check-in")
    async def check_in(asked: CheckIn, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.check_in, asked.subject, asked.items, asked.seen)

    @router.post("/review/leave")
    async def leave(asked: FromPage, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.leave)

    @router.post("/review/search")
    async def search(asked: SearchRequest, caller: Reviewing) -> JSONResponse:
        found = await on(backend.matching, backend.search, asked.text, asked.start, RESULTS)
        return await answer(asked, caller, service.as_candidates, found, asked.item)

    @router.post("/review/decide")
    async def decide(asked: DecideRequest, caller: Reviewing) -> JSONResponse:
        choices = [Choice(one.kind, one.items, one.work_ids) for one in asked.choices]
        return await answer(asked, caller, service.decide, choices, asked.note, asked.seen, asked.in_sample)

    @router.post("/review/alias")
    async def alias(asked: AliasRequest, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.alias, asked.name, asked.alias)

    @router.post("/review/merge")
    async def merge(asked: MergeRequest, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.merge, asked.work_ids)

    @router.post("/review/agree")
    async def agree(asked: AgreeRequest, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.agree, asked.number)

    @router.post("/review/undo")
    async def undo(asked: UndoRequest, caller: Reviewing) -> JSONResponse:
        return await answer(asked, caller, service.undo, asked.numbers)

    return router
