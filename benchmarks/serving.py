"""Starts `serve` or `review` for a benchmark, and sends it requests."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from timing import MUSICLINK


class Client:
    """One connection, kept open."""

    def __init__(self, url: str, token: str) -> None:
        self.url, self.token, self._connection = url, token, HTTPConnection(urlsplit(url).netloc)

    def another(self) -> Client:
        return Client(self.url, self.token)

    def post(self, path: str, body: dict) -> tuple[dict, float]:
        """The answer and the seconds that it took. Any error ends the benchmark."""
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        started = time.perf_counter()
        self._connection.request("POST", path, json.dumps(body).encode(), headers)
        response = self._connection.getresponse()
        text = response.read()
        if response.status >= 300:
            sys.exit(f"{path}: {response.status} {text!r}")
        return json.loads(text), time.perf_counter() - started


@contextmanager
def served(*arguments: str | Path) -> Iterator[tuple[Client, psutil.Process]]:
    token, started = os.urandom(16).hex(), time.perf_counter()
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([MUSICLINK, *arguments], env=os.environ | {"MUSICLINK_TOKEN": token}, **output) as server:
        try:
            url, _, printed_token = server.stdout.readline().strip().partition("#")
            if not url:
                sys.exit(f"failed: musiclink {' '.join(map(str, arguments))}")
            print(f"Started in {time.perf_counter() - started:.1f} s")
            yield Client(url, printed_token or token), psutil.Process(server.pid)
        finally:
            server.terminate()
