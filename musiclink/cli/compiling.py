"""The first run after installing compiles the kernels. numba uses one core, so a second process shares the work."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from numba.core import event

from musiclink.api import link
from musiclink.core.compiled import compile_for


class _Helper(event.Listener):
    process: subprocess.Popen | None = None

    def on_start(self, _: event.Event) -> None:
        if self.process is None and pl.thread_pool_size() > 1:
            # -P keeps the working folder's files from being imported.
            command, nowhere = [sys.executable, "-P", "-m", __name__], subprocess.DEVNULL
            self.process = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def compiling_on_two_cores() -> Iterator[None]:
    """Nothing waits for the helper: the run takes what it finds saved, and compiles the rest."""
    helper = _Helper()
    try:
        with event.install_listener("numba:compile", helper):
            yield
    finally:
        if helper.process:
            helper.process.kill()
            helper.process.wait()


if __name__ == "__main__":
    # Some kernels are called only for another script.
    line = pl.DataFrame({"title": "Home", "writers": "Лев"})
    compile_for(lambda: link(line, line.with_columns(work_id=pl.lit("W1")), matcher="features"))
