import json
import os
import random
import threading
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from musiclink.catalogue.elastic import cluster


def ask(url, method, path, body=None, content_type="application/json"):
    """A request as the cluster's operator would make it. Gives the status and the reply."""
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=120)) as connection:
        connection.request(
            method, path, json.dumps(body) if isinstance(body, dict) else body, {"content-type": content_type}
        )
        response = connection.getresponse()
        return response.status, json.load(response)


@dataclass
class Request:
    server: str
    method: str
    path: str
    headers: dict
    body: bytes

    def forward(self):
        return ask(self.server, self.method, self.path, self.body or None, self.headers["content-type"])


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        answer = self.server.answer(Request(self.server.behind, self.command, self.path, self.headers, body))
        if answer is None:
            return
        status, reply = answer
        is_page = isinstance(reply, str)
        with suppress(OSError):
            self.send_response(status)
            self.send_header("content-type", "text/html" if is_page else "application/json")
            self.end_headers()
            self.wfile.write((reply if is_page else json.dumps(reply)).encode())

    do_GET = do_PUT = do_POST = do_DELETE = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(search_server):
    """Starts a proxy to the real server, and gives its URL. `answer(request)` gives a status and reply, or None."""

    def start(answer=Request.forward, tls=None):
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Relay))
        server.answer, server.behind = answer, search_server
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="session")
def operator(search_server):
    def request(method, path, body=None, url=search_server):
        status, reply = ask(url, method, path, body)
        assert status < 300, reply
        return reply

    return request


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("MUSICLINK_ELASTIC_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that retries would have waited."""
    waited = []
    monkeypatch.setattr(cluster, "sleep", waited.append)
    return waited


@pytest.fixture(scope="session")
def example_index(on_cluster, examples):
    """The name of the examples' catalogue on the shared node."""
    return on_cluster(examples / "catalogue.csv").rpartition("/")[2]


@pytest.fixture(scope="session")
def crowded_job():
    """A log and a catalogue of few distinct words, so that many candidates tie."""
    rng = random.Random(0)
    words, names = (["".join(rng.choices("bcdfghklmprst", k=6)) for _ in range(count)] for count in (40, 60))
    rows = [
        (f"W{number:04}", " ".join(rng.sample(words, rng.randint(1, 3))), " ".join(rng.sample(names, 2)))
        for number in range(1500)
    ]
    works = pl.DataFrame(rows, ["work_id", "title", "writers"], orient="row")
    log = works.sample(500, seed=0).select("title", writers=pl.when(pl.int_range(500) % 3 > 0).then("writers"))
    return log, works
