"""Reads the tables of past distributions, and gathers those of a new one until it is recorded."""

import hashlib
import io
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.books.schemas import IDS_PER_DISTRIBUTION, TABLES, shaped
from musiclink.books.splits import Splits
from musiclink.core.errors import InputError
from musiclink.store import ledger as stored
from musiclink.store.connection import Connection
from musiclink.store.database import DecisionStore
from musiclink.store.ledger import DRAFT, WITHDRAWN, Distribution

# SQLite takes at most a gigabyte in a cell.
ROWS_PER_PIECE = 2**19


class Ledger:
    """The books as they stand, or as they stood before a draft that is being replaced. Without a store, none."""

    def __init__(self, store: DecisionStore | None, replaced: Distribution | None = None) -> None:
        self.store = store
        self.every = stored.distributions(store) if store else []
        self.past = [one for one in self.every if one.state != WITHDRAWN and one != replaced]

    @property
    def draft(self) -> Distribution | None:
        return next((one for one in self.past if one.state == DRAFT), None)

    def named(self, name: str) -> Distribution | None:
        return next((one for one in self.past if one.name == name), None)

    def numbered(self, number: int) -> Distribution:
        return next(one for one in self.every if one.number == number)

    def sealed(self, seal: str) -> Distribution | None:
        return next((one for one in self.past if one.seal == seal), None)

    @property
    def seal(self) -> str:
        return self.past[-1].seal if self.past else ""

    @property
    def revision(self) -> int:
        """The store's, when the last distribution was drafted."""
        return self.past[-1].record["revision"] if self.past else 0

    def beside(self, path: str) -> Path:
        """A path that was recorded from the store's folder, as it is from the working folder."""
        assert self.store
        return Path(os.path.relpath(self.store.path.resolve().parent / path))

    def folder_of(self, distribution: Distribution) -> Path:
        return self.beside(distribution.folder).resolve()

    def check_unchanged(self, store: Connection) -> None:
        """To be called inside the transaction that changes the books."""
        if stored.distributions(store) != self.every:
            raise InputError(f"{store.path}: another run has just changed the books. Try again.")

    def pieces(
        self, number: int, name: str, where: pl.Expr | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pl.DataFrame]:
        assert self.store
        for piece in stored.pieces(self.store, number, name):
            try:
                yield _read(piece, where, columns)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                raise InputError(f"{self.store.path}: is damaged. `musiclink verify` says where.") from error

    def table(
        self, number: int, name: str, where: pl.Expr | None = None, columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        empty = TABLES[name].to_frame().select(columns or pl.all())
        return pl.concat([empty, *self.pieces(number, name, where, columns)], rechunk=True)

    def state(self, name: str, where: pl.Expr | None = None, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """As the last distribution that stored it left it."""
        last = next((one for one in reversed(self.past) if name in one.record["tables"]), None)
        return (
            self.table(last.number, name, where, columns)
            if last
            else TABLES[name].to_frame().select(columns or pl.all())
        )

    def journal(self, name: str, where: pl.Expr | None = None) -> pl.DataFrame:
        tables = (self.table(one.number, name, where) for one in self.past if name in one.record["tables"])
        return pl.concat([TABLES[name].to_frame(), *tables], rechunk=True)

    def splits(self) -> Splits:
        return Splits(self.journal("portions"))

    def lines(self, place: int, where: pl.Expr) -> Iterator[pl.DataFrame]:
        """As they stand now, the lines that came with `past[place]`, less those that a reversal has cancelled."""
        is_of_it = pl.col("id") // IDS_PER_DISTRIBUTION == place
        changed, cancelled = self._changed.filter(is_of_it), self._cancelled.filter(is_of_it)
        outdated = pl.concat([changed.select("id"), cancelled])
        for piece in self.pieces(self.past[place].number, "lines", where):
            yield piece.join(outdated, on="id", how="anti", maintain_order="left")
        yield changed.filter(where).join(cancelled, on="id", how="anti", maintain_order="left")

    @cached_property
    def _changed(self) -> pl.DataFrame:
        return self.journal("changes").unique("id", keep="last", maintain_order=True)

    @cached_property
    def _cancelled(self) -> pl.DataFrame:
        pairs = self.journal("cancelled")
        return pl.concat([pairs["id"], pairs["reversal"]]).to_frame("id")


class NewTables:
    """Pieces wait in a folder. The checksums go into the distribution's record."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir()
        self.checksums: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str, rows: pl.DataFrame) -> None:
        rows = shaped(rows, TABLES[name])
        if rows.is_empty() and name in self.checksums:
            return
        # A report's hashes are one piece, and do not compress.
        is_whole = name == "fingerprints" or rows.is_empty()
        for piece in [rows] if is_whole else rows.iter_slices(ROWS_PER_PIECE):
            piece.write_parquet(
                content := io.BytesIO(),
                compression="lz4" if is_whole else "zstd",
                compression_level=1,
                statistics=False,
            )
            self._path(name, len(self.checksums[name])).write_bytes(content.getvalue())
            self.checksums[name].append(hashlib.sha256(content.getvalue()).hexdigest())

    def pieces(self, name: str, where: pl.Expr | None = None) -> Iterator[pl.DataFrame]:
        return (_read(self._path(name, at).read_bytes(), where) for at in range(len(self.checksums.get(name, ()))))

    def scan(self, name: str) -> pl.LazyFrame:
        paths = [self._path(name, at) for at in range(len(self.checksums.get(name, ())))]
        return pl.scan_parquet(paths, glob=False) if paths else TABLES[name].to_frame().lazy()

    def contents(self) -> Iterator[tuple[str, int, bytes]]:
        for name, pieces in self.checksums.items():
            yield from ((name, at, self._path(name, at).read_bytes()) for at in range(len(pieces)))

    def _path(self, name: str, piece: int) -> Path:
        return self._folder / f"{name}-{piece}"


def sealed(record: dict[str, Any], seal_before: str) -> str:
    return hashlib.sha256(json.dumps([seal_before, record], sort_keys=True).encode()).hexdigest()


def _read(piece: bytes, where: pl.Expr | None, columns: Sequence[str] | None = None) -> pl.DataFrame:
    rows = pl.scan_parquet(piece)
    return (rows if where is None else rows.filter(where)).select(columns or pl.all()).collect()
