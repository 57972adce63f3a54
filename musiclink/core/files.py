"""Writes a file whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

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

    The draft lies beside the path, or in `scratch`, a folder on the same disk.
    """
    path = Path(path)
    with as_input_error(path):
        if _is_device(path):
            yield path
            return
        target = path.resolve()
        draft = (scratch or target.parent) / f".{secrets.token_hex(8)}{target.suffix}"
        try:
            yield draft
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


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
