"""Where batches wait between the steps of a run: in memory, or in a folder from which a killed run resumes."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

import polars as pl
import xxhash

from musiclink.core.errors import InputError
from musiclink.core.files import as_input_error, is_stream

Tables = Mapping[str, pl.DataFrame]
CHECKSUM_BYTES = 8


class BatchStore(Protocol):
    def __setitem__(self, name: str, tables: Tables) -> None: ...

    def __getitem__(self, name: str) -> Tables: ...

    def __contains__(self, name: str, /) -> bool: ...


class FolderBatchStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.found = 0

    def __setitem__(self, name: str, tables: Tables) -> None:
        data = packed(tables)
        with as_input_error(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            with (self.folder / name).open("wb") as file:
                file.writelines([xxhash.xxh3_64_digest(data), data])

    def __getitem__(self, name: str) -> Tables:
        if (data := self._read(name)) is None:
            raise InputError(f"{self.folder}: has changed during the run. Is another run writing the same output?")
        return unpacked(data)

    def __contains__(self, name: str) -> bool:
        is_there = self._read(name) is not None
        self.found += is_there
        return is_there

    def _read(self, name: str) -> bytes | None:
        """None also for a file that a kill or a power cut left half written."""
        try:
            with (self.folder / name).open("rb") as file:
                checksum, data = file.read(CHECKSUM_BYTES), file.read()
        except FileNotFoundError:
            return None
        return data if xxhash.xxh3_64_digest(data) == checksum else None


class WorkFolder(NamedTuple):
    scratch: Path  # for this run alone
    matched: Path | None  # outlasts a run that fails; only beside an output


@contextmanager
def work_folder(output: str | Path | None = None) -> Iterator[WorkFolder]:
    """Beside the output, or among the temporary files. Only its owner may read it."""
    beside = None if output is None or is_stream(output) else Path(output).resolve()
    root = beside.with_name(f".{beside.name}.musiclink") if beside else Path(tempfile.mkdtemp(prefix="musiclink-"))
    with as_input_error(root):
        root.mkdir(mode=0o700, exist_ok=True)
        for left_behind in root.glob("scratch-*"):
            shutil.rmtree(left_behind, ignore_errors=True)
        # Under a new name, so that a rival run never takes this one's pieces for its own.
        folder = WorkFolder(Path(tempfile.mkdtemp(prefix="scratch-", dir=root)), root / "matched" if beside else None)
    is_done = False
    try:
        yield folder
        is_done = True
    finally:
        resumable = not is_done and folder.matched and folder.matched.exists()
        shutil.rmtree(folder.scratch if resumable else root, ignore_errors=True)


def packed(tables: Tables) -> bytes:
    """As Arrow IPC: one row, whose cells are the tables."""
    pl.DataFrame({name: [_parquet(table)] for name, table in tables.items()}).write_ipc(buffer := io.BytesIO())
    return buffer.getvalue()


def unpacked(data: bytes) -> Tables:
    return {cell.name: pl.read_parquet(cell.item()) for cell in pl.read_ipc(data)}


def fingerprint(*tables: pl.DataFrame) -> str:
    """Differs whenever the tables do. It may also differ between releases of Polars."""
    digest = xxhash.xxh3_128()
    for table in tables:
        digest.update(f"{table.shape}".encode())
        digest.update(table.hash_rows().to_numpy().data)
    return digest.hexdigest()


def _parquet(table: pl.DataFrame) -> bytes:
    """Parquet holds a repeated text once, so a log takes a quarter of the room of IPC and is read back far sooner."""
    table.write_parquet(buffer := io.BytesIO(), compression="lz4", statistics=False)
    return buffer.getvalue()
