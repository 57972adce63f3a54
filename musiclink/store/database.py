"""The decisions store: one SQLite file of what people decided and what was paid.

Rows hold raw text and no keys, so that a store outlives any change in how text is normalised. Nothing is deleted.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.store.decisions import Decision, Recording, Work, now

APPLICATION_ID = int.from_bytes(b"MLNK")
SECONDS_TO_WAIT = 60
ROWS_PER_BATCH = 100_000

# A store of format N has had the first N steps. A change of format is a new step; an old step is never edited.
FORMAT_STEPS = (
    (
        """CREATE TABLE decisions (
            number INTEGER PRIMARY KEY, kind TEXT NOT NULL,
            title TEXT, artist TEXT, writers TEXT, isrc TEXT, iswc TEXT, sender_work_id TEXT,
            works TEXT NOT NULL,  -- JSON: [[work_id, title, writers], ...]
            alias TEXT, note TEXT, votes INTEGER NOT NULL, seen INTEGER NOT NULL, source TEXT,
            reviewer TEXT NOT NULL, decided_at TEXT NOT NULL, undone_by TEXT, undone_at TEXT,
            revision INTEGER NOT NULL  -- rises with every write, so that a reader can catch up
        )""",
        "CREATE INDEX decisions_by_revision ON decisions (revision)",
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY, checksum TEXT NOT NULL UNIQUE, paid_at TEXT NOT NULL,
            last_decision INTEGER NOT NULL
        )""",
        """CREATE TABLE payments (
            title TEXT NOT NULL, artist TEXT NOT NULL, writers TEXT NOT NULL,
            isrc TEXT NOT NULL, iswc TEXT NOT NULL, sender_work_id TEXT NOT NULL,
            work_id TEXT NOT NULL, work_title TEXT NOT NULL, work_writers TEXT NOT NULL,
            run INTEGER NOT NULL REFERENCES runs,  -- the latest that paid this
            PRIMARY KEY (title, artist, writers, isrc, iswc, sender_work_id, work_id, work_title, work_writers)
        ) WITHOUT ROWID""",
    ),
)
FORMAT = len(FORMAT_STEPS)

_DETAILS = ("kind", "alias", "note", "votes", "seen", "source", "reviewer", "decided_at", "undone_by", "undone_at")
_PAID = (*RECORDING_COLUMNS, "work_id", "work_title", "work_writers")
_NUMBERS = ("number", "votes", "seen", "revision", "last_decision")


class DecisionStore:
    """Several processes may share one. A write has reached the disk when its method returns."""

    def __init__(self, path: str | Path, *, create: bool = True) -> None:
        self.path = Path(path)
        if not create and not self.path.exists():
            raise InputError(f"{path}: there is no such decisions store. `musiclink review` starts one.")
        with self._as_input_error():
            # SQLite's default journal, unlike WAL, leaves a finished write in the one file that users copy.
            self._database = sqlite3.connect(
                self.path.absolute(), SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False
            )
        try:
            self._bring_up_to_date()
        except InputError:
            self._database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def add(self, decisions: Sequence[Decision]) -> range:
        """All of them or none. Returns their numbers."""
        columns = ("number", "revision", "works", *RECORDING_COLUMNS, *_DETAILS)
        with self._writing():
            first, revision = self.last_number() + 1, self._last_revision() + 1
            rows = (
                (number, revision, json.dumps(one.works), *one.recording, *(getattr(one, name) for name in _DETAILS))
                for number, one in enumerate(decisions, first)
            )
            self._database.executemany(_insertion("decisions", columns), rows)
        return range(first, first + len(decisions))

    def undo(self, numbers: Iterable[int], reviewer: str) -> int:
        """They stay in the history, and what they overruled stands again. Returns how many were not undone already."""
        with self._writing():
            last, marks, undone = self.last_number(), (reviewer, now(), self._last_revision() + 1), 0
            for number in numbers:
                if not 0 < number <= last:
                    raise InputError(f"{self.path}: has no decision {number}.")
                undone += self._database.execute(
                    "UPDATE decisions SET undone_by = ?, undone_at = ?, revision = ?"
                    " WHERE number = ? AND undone_at IS NULL",
                    (*marks, number),
                ).rowcount
        return undone

    def numbered(self, numbers: Iterable[int]) -> pl.DataFrame:
        query = "SELECT * FROM decisions WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number"
        return self._table(query, json.dumps(list(numbers)))

    def history(self, after_revision: int = 0) -> pl.DataFrame:
        """The decisions made or undone since that revision, oldest first. `decisions_in` reads the rows."""
        return self._table("SELECT * FROM decisions WHERE revision > ?", after_revision).sort("number")

    def last_number(self) -> int:
        return self._value("SELECT coalesce(max(number), 0) FROM decisions")

    def record_payments(self, run: str, payments: pl.DataFrame) -> None:
        """`payments` has RECORDING_COLUMNS and `work_id`. A `run`, the checksum of its inputs, is recorded once.

        With `work_title` and `work_writers` too, as in the links file, a reversal notices an id that was reused.
        """
        cells = (pl.col(name) if name in payments else pl.lit(None, pl.String).alias(name) for name in _PAID)
        # In the key's order, which SQLite writes several times faster.
        rows = payments.select(cell.fill_null("") for cell in cells).sort(_PAID)
        with self._writing():
            if self._value("SELECT count(*) FROM runs WHERE checksum = ?", run):
                return
            number = self._database.execute(
                _insertion("runs", ("checksum", "paid_at", "last_decision")), (run, now(), self.last_number())
            ).lastrowid
            self._database.executemany(
                _insertion("payments", (*_PAID, "run")) + " ON CONFLICT DO UPDATE SET run = excluded.run",
                rows.with_columns(run=number).iter_rows(),
            )

    def payments(self) -> pl.DataFrame:
        """Each recording with each work that it was paid on, when it last was, and the `last_decision` before that."""
        columns = ", ".join(f"nullif({name}, '') AS {name}" for name in _PAID)
        return self._table(f"SELECT {columns}, paid_at, last_decision FROM payments JOIN runs ON run = runs.number")

    def _bring_up_to_date(self) -> None:
        if self._format() == FORMAT:
            return
        with self._writing():
            # Asked again under the lock: another process may have been quicker.
            for step in FORMAT_STEPS[self._format() :]:
                for statement in step:
                    self._database.execute(statement)
            self._database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self._database.execute(f"PRAGMA user_version = {FORMAT}")

    def _format(self) -> int:
        """0 for an empty file."""
        if not self._value("SELECT count(*) FROM sqlite_master"):
            return 0
        if self._value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path}: is a database, but not a musiclink decisions store.")
        if (version := self._value("PRAGMA user_version")) > FORMAT:
            raise InputError(f"{self.path}: this decisions store has format {version}, from a later musiclink.")
        return version

    def _last_revision(self) -> int:
        return self._value("SELECT coalesce(max(revision), 0) FROM decisions")

    def _value(self, query: str, *values: object) -> Any:
        with self._as_input_error():
            return self._database.execute(query, values).fetchone()[0]

    def _table(self, query: str, *values: object) -> pl.DataFrame:
        with self._as_input_error():
            cursor = self._database.execute(query, values)
            schema = {name: pl.Int64 if name in _NUMBERS else pl.String for name, *_ in cursor.description}
            batches = iter(lambda: cursor.fetchmany(ROWS_PER_BATCH), [])
            return pl.concat([pl.DataFrame(schema=schema), *(pl.DataFrame(b, schema, orient="row") for b in batches)])

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._as_input_error(), self._database:
            # EXTRA also flushes the journal's removal, without which a power cut could roll a finished write back.
            self._database.execute("PRAGMA synchronous = EXTRA")
            self._database.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: cannot be used as a decisions store: {error}.") from error


def decisions_in(history: pl.DataFrame) -> Iterator[Decision]:
    for row in history.iter_rows(named=True):
        yield Decision(
            recording=Recording(*(row[name] for name in RECORDING_COLUMNS)),
            works=tuple(Work(*work) for work in json.loads(row["works"])),
            **{name: row[name] for name in ("number", *_DETAILS)},
        )


def _insertion(table: str, columns: Sequence[str]) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
