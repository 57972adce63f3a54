"""Where batches wait between the steps of a run: in memory, or in a folder from which a killed run resumes."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import polars as pl
import xxhash

from musiclink.errors import InputError
from musiclink.formats.output import as_input_error, is_stream

Tables = Mapping[str, pl.DataFrame]
CHECKSUM_BYTES = 8


class Shelf(Protocol):
    def __setitem__(self, name: str, tables: Tables) -> None: ...

    def __getitem__(self, name: str) -> Tables: ...

    def __contains__(self, name: str, /) -> bool: ...


class FolderShelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __setitem__(self, name: str, tables: Tables) -> None:
        data = packed(tables)
        with as_input_error(self.folder):
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with (self.folder / name).open("wb") as file:
                file.writelines([xxhash.xxh3_64_digest(data), data])

    def __getitem__(self, name: str) -> Tables:
        if (data := self._read(name)) is None:
            raise InputError(f"{self.folder}: has changed during the run. Is another run writing the same output?")
        return unpacked(data)

    def __contains__(self, name: str) -> bool:
        return self._read(name) is not None

    def _read(self, name: str) -> bytes | None:
        """None also for a file that a kill or a power cut left half written."""
        try:
            with (self.folder / name).open("rb") as file:
                checksum, data = file.read(CHECKSUM_BYTES), file.read()
        except FileNotFoundError:
            return None
        return data if xxhash.xxh3_64_digest(data) == checksum else None


@contextmanager
def work_folder(output: str | Path) -> Iterator[Path]:
    """A folder beside the output. `matched` in it outlasts a run that fails; `scratch` is for this run alone."""
    if is_stream(output):
        folder = Path(tempfile.mkdtemp(prefix="musiclink-"))
    else:
        folder = Path(output).resolve().with_name(f".{Path(output).name}.musiclink")
    with as_input_error(folder):
        shutil.rmtree(folder / "scratch", ignore_errors=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / "scratch").mkdir()
    resumable = not is_stream(output)
    try:
        yield folder
        resumable = False
    finally:
        shutil.rmtree(folder / "scratch" if resumable and (folder / "matched").exists() else folder, ignore_errors=True)


def packed(tables: Tables) -> bytes:
    """As Arrow IPC: one row, whose cells are the tables."""
    return _ipc(pl.DataFrame({name: [_ipc(table)] for name, table in tables.items()}))


def unpacked(data: bytes) -> Tables:
    return {cell.name: pl.read_ipc(cell.item()) for cell in pl.read_ipc(data)}


def fingerprint(*tables: pl.DataFrame) -> str:
    """Differs whenever the tables do. It may also differ between releases of Polars."""
    digest = xxhash.xxh3_128()
    for table in tables:
        digest.update(f"{table.shape}".encode())
        digest.update(table.hash_rows().to_numpy().data)
    return digest.hexdigest()


def _ipc(table: pl.DataFrame) -> bytes:
    table.write_ipc(buffer := io.BytesIO())
    return buffer.getvalue()
