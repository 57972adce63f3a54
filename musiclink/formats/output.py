"""Writes files whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl


def check_output(path: str | Path, inputs: Iterable[object] = ()) -> None:
    pass


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    draft = Path(f"{path}.{os.getpid()}")
    yield draft
    draft.replace(path)


def write_table(frame: pl.DataFrame, path: str | Path) -> None:
    with replacing(path) as draft:
        frame.write_csv(draft)
