"""Runs a server until it is told to stop."""

import gc
import signal
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import polars as pl
import uvicorn
from fastapi import APIRouter, HTTPException

from musiclink.core.errors import InputError
from musiclink.review.questions import Selection
from musiclink.review.service import ReviewService
from musiclink.server.address import Address
from musiclink.server.app import make_app
from musiclink.server.backend import Backend
from musiclink.server.lookups import linked_lines
from musiclink.store.assignments import Reviewer

# Past this many connections, a request is refused with 503 and not kept waiting.
MOST_CONNECTIONS = 500
SECONDS_TO_FINISH = 3
SECONDS_BETWEEN_RESCORINGS = 0.2


def run(
    backend: Backend,
    address: Address,
    listener: socket.socket,
    announce: Callable[[str], None],
    page: APIRouter | None = None,
) -> None:
    """`announce` is given the server's address once requests can be sent. Returns on Ctrl+C or SIGTERM."""
    origins = address.origins(listener.getsockname()[1])
    config = uvicorn.Config(
        make_app(backend, origins, address.is_shared, page),
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
        timeout_keep_alive=75,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        # An address may hold a key, and a search what a member is looking for.
        access_log=False,
        log_level="error",
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise InputError(f"{address.certificate}: it and its key cannot be used: {error.strerror}.") from error
    # Loads the compiled code and the model, so that the first request does not wait for them.
    works = (
        backend.linker().catalogue.rows(pl.Series([0])).select("title", "writers", "iswc", isrc=pl.lit("ZZEXA2500001"))
    )
    backend.matching.submit(linked_lines, backend, works.to_dicts(), 1).result()
    # A full collection over all that start-up loaded would hold a request up for longer than its own work.
    gc.freeze()
    server = uvicorn.Server(config)
    # When it has stopped, uvicorn hands the signal on to these.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    listener.listen(config.backlog)
    announce(origins[0])
    server.run([listener])
    backend.matching.shutdown(cancel_futures=True)


@contextmanager
def rescoring(service: ReviewService, backend: Backend) -> Iterator[None]:
    """Meanwhile, a thread gets the first card and the search ready, and then rescores what decisions bear on."""
    stopping = threading.Event()

    def work() -> None:
        for row in service.page(Reviewer(""), Selection(), 1)["rows"]:
            service.open(Reviewer(""), Selection(), row["question"], is_ahead=True)
        backend.live.work_search.read_all()
        while not stopping.wait(SECONDS_BETWEEN_RESCORINGS):
            # While the store or the index cannot be read, the page's own requests say so.
            with suppress(InputError, HTTPException):
                service.rescore(backend.linker)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
