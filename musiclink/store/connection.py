"""An open store: queries and transactions, with SQLite's errors as messages for the user."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import polars as pl

from musiclink.core.errors import InputError

ROWS_PER_BATCH = 100_000


class Connection:
    """What each group of tables is read and written through. `database.DecisionStore` opens one."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self._database = path, database

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def value(self, query: str, *values: object) -> Any:
        """The first cell of the first row, or None."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with as_input_error(self.path):
            return self._database.execute(query, values).fetchall()

    def table(self, query: str, *values: object, types: Mapping[str, Any] | None = None) -> pl.DataFrame:
        """Columns are text, but for those in `types`."""
        with as_input_error(self.path):
            cursor = self._database.execute(query, values)
            schema = {name: (types or {}).get(name, pl.String) for name, *_ in cursor.description}
            batches = iter(lambda: cursor.fetchmany(ROWS_PER_BATCH), [])
            return pl.concat([pl.DataFrame(schema=schema), *(pl.DataFrame(b, schema, orient="row") for b in batches)])

    def execute(self, statement: str, *values: object) -> int:
        """Returns how many rows it changed."""
        with self.writing():
            return self._database.execute(statement, values).rowcount

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self.writing():
            self._database.executemany(statement, rows)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, which other writers wait for. One that is opened inside it is a part of it."""
        if self._database.in_transaction:
            yield
            return
        with as_input_error(self.path), self._database:
            # EXTRA also flushes the journal's removal, without which a power cut could roll a finished write back.
            self._database.execute("PRAGMA synchronous = EXTRA")
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def copy_to(self, path: Path) -> None:
        """The store as of one moment, whoever is writing to it."""
        with as_input_error(path):
            copy = sqlite3.connect(path)
            try:
                self._database.backup(copy)
            finally:
                copy.close()


@contextmanager
def as_input_error(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(f"{path}: cannot be used as a decisions store: {error}.") from error
