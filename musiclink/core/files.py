"""Writes a file whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

import polars as pl

from musiclink.core.errors import InputError


def check_writable(path: str | Path, inputs: Iterable[object] = ()) -> None:
    """Refuses a path, for any kind of file, that is among the inputs or cannot be written."""
    path = Path(path)
    with as_input_error(path):
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file to write.")
        for source in inputs:
            if isinstance(source, str | os.PathLike) and Path(source).exists():
                if path.is_file() and path.samefile(source):
                    raise InputError(f"{path}: is also an input, and would be overwritten.")
                if path.resolve().parent == Path(source).resolve():
                    raise InputError(f"{path}: is inside the input folder {source}, and would be read next time.")
        if not path.parent.is_dir():
            raise InputError(f"{path}: cannot be written: there is no folder {path.parent}.")
        if path.is_file():
            # Fails on Windows while Excel has the file open.
            path.open("ab").close()
        if not _is_device(path):
            tempfile.TemporaryFile(dir=path.resolve().parent).close()


@contextmanager
def replacing(path: str | Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yields a draft to write, which takes the path's place only if the block ends without an error.

    The draft lies in a hidden folder beside the path, or in `scratch`, a folder on the same disk.
    """
    path = Path(path)
    with as_input_error(path):
        if _is_device(path):
            yield path
            return
        target = path.resolve()
        hidden = hidden_beside(scratch / target.name if scratch else target)
        hidden.mkdir(mode=0o700, exist_ok=True)
        for left_behind in hidden.glob("file-*"):
            left_behind.unlink(missing_ok=True)
        # Under a new name, so that two runs never write into one file.
        draft = hidden / f"file-{secrets.token_hex(8)}{target.suffix}"
        try:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
            with suppress(OSError):
                hidden.rmdir()


def hidden_beside(path: Path) -> Path:
    """Where its draft is written. The name is fixed, so that the next run clears up after a killed one."""
    path = path.resolve()
    return path.parent / f".{path.name}.musiclink-draft"


def write_parquet(frame: pl.DataFrame | pl.LazyFrame, path: Path, compression: Literal["lz4", "zstd"] = "zstd") -> None:
    """Polars takes a failed write for a faulty file. This raises OSError, as every other write does."""
    try:
        frame.lazy().sink_parquet(path, compression=compression)
    except pl.exceptions.ComputeError as error:
        raise OSError("the disk is full or failing, or the file is too large") from error


def is_stream(path: str | Path) -> bool:
    return path == "-" or _is_device(Path(path))


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def as_input_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}.") from error
