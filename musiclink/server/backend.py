"""What the routes work with: the linker, the store, and the threads on which they are used."""

import asyncio
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from fastapi import Depends, HTTPException, Request

from musiclink.core.errors import InputError
from musiclink.linking.pipeline import Linker
from musiclink.live import LiveLinker
from musiclink.review.search import Found
from musiclink.store.database import DecisionStore
from musiclink.store.tokens import Rights, address_key, rights_of


@dataclass(frozen=True)
class Caller(Rights):
    may_rename: bool = False  # has the server's own token, which is no one person's


@dataclass
class Backend:
    live: LiveLinker
    store_path: Path | None  # it need not exist until a decision is recorded
    token: str | None  # the server's own, with every right
    reviewer: str  # that token's owner
    votes: int = 1
    # Few threads that live long, since Polars keeps its compiled patterns by thread.
    matching: Executor = field(default_factory=lambda: ThreadPoolExecutor(min(pl.thread_pool_size(), 4)))

    def is_own_key(self, key: str) -> bool:
        return bool(self.token) and secrets.compare_digest(key.encode(), address_key(self.token or "").encode())

    def named_caller(self, key: str) -> Caller | None:
        """Read at every request, so that a revoked token is refused at once."""
        if not (path := self._existing_store()):
            return None
        with DecisionStore(path, read_only=True) as store:
            rights = rights_of(store, key)
        return Caller(rights.owner, rights.may_look_up, rights.may_review) if rights else None

    def linker(self) -> Linker:
        with unavailable_on_failure():
            if not self.live.settings.decisions and (path := self._existing_store()):
                self.live.use_store(path)
            return self.live.current()

    def is_well(self) -> bool:
        try:
            return bool(self.linker())
        except HTTPException:
            return False

    def search(self, text: str, start: int, count: int) -> Found:
        with unavailable_on_failure():
            return self.live.search(text, start, count)

    def work(self, work_id: str) -> dict[str, str | None]:
        with unavailable_on_failure():
            works = self.live.works([work_id])
        if not works:
            raise HTTPException(HTTPStatus.NOT_FOUND, "The catalogue has no work of this id.")
        return works[0]

    def open_store(self) -> DecisionStore:
        if not self.store_path:
            raise HTTPException(HTTPStatus.CONFLICT, "This server was started with --no-decisions.")
        with unavailable_on_failure():
            # A store that has gone missing must not be started anew, without its decisions.
            return DecisionStore(self.store_path, create=not self.live.settings.decisions)

    def _existing_store(self) -> Path | None:
        path = self.store_path
        return path if path and path.is_file() and path.stat().st_size else None


@contextmanager
def unavailable_on_failure() -> Iterator[None]:
    """A store or an index that cannot be read is no fault of the request."""
    try:
        yield
    except InputError as error:
        raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from error


async def on[T](threads: Executor, work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)


async def _looking_up(request: Request) -> Caller:
    if not request.state.caller.may_look_up:
        raise HTTPException(HTTPStatus.FORBIDDEN, "This token may not look up.")
    return request.state.caller


async def _reviewing(request: Request) -> Caller:
    if not request.state.caller.may_review:
        raise HTTPException(HTTPStatus.FORBIDDEN, "This token may not review.")
    return request.state.caller


LOOKING_UP = Depends(_looking_up)
Reviewing = Annotated[Caller, Depends(_reviewing)]
