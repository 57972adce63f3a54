"""The decisions store: one SQLite file of what people decided and what was paid.

Rows hold raw text and no keys, so that a store outlives any change in how text is normalised. No decision is deleted.
"""

import json
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.store.connection import Connection, as_input_error
from musiclink.store.decisions import Decision, Recording, Work, now
from musiclink.store.format_steps import FORMAT, FORMAT_STEPS
from musiclink.store.ledger import paid_links

APPLICATION_ID = int.from_bytes(b"MLNK")
SECONDS_TO_WAIT = 60

_DETAILS = ("kind", "alias", "note", "votes", "seen", "source", "reviewer", "decided_at", "undone_by", "undone_at")
_PAID = (*RECORDING_COLUMNS, "work_id", "work_title", "work_writers")
_NUMBERS = dict.fromkeys(("number", "votes", "seen", "revision", "last_decision"), pl.Int64)


class DecisionStore(Connection):
    """Several processes may share one. A write has reached the disk when its method returns.

    With `read_only`, the file is neither made nor migrated, and the tables that its format lacks read as empty.
    """

    def __init__(self, path: str | Path, *, create: bool = True, read_only: bool = False) -> None:
        path, create = Path(path), create and not read_only
        if not create and not path.exists():
            raise InputError(f"{path}: there is no such decisions store. `musiclink review` or `init` starts one.")
        if not path.exists():
            _start(path)
        # Even a reader opens for writing where it may, or it could not roll back what a killed writer left.
        address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        with as_input_error(path):
            # SQLite's default journal, unlike WAL, leaves a finished write in the one file that users copy.
            database = sqlite3.connect(
                address, timeout=SECONDS_TO_WAIT, isolation_level=None, check_same_thread=False, uri=True
            )
        super().__init__(path, database)
        try:
            if not create and not self._format():
                raise InputError(
                    f"{path}: is empty, so its decisions are lost. Restore it, or delete it to start anew."
                )
            if read_only:
                self._open_for_reading()
            else:
                self._bring_up_to_date()
        except InputError:
            database.close()
            raise

    def add(self, decisions: Sequence[Decision]) -> range:
        """All of them or none. Returns their numbers."""
        columns = ("number", "revision", "works", *RECORDING_COLUMNS, *_DETAILS)
        with self.writing():
            first, revision = self.last_number() + 1, self.last_revision() + 1
            rows = (
                (number, revision, json.dumps(one.works), *one.recording, *(getattr(one, name) for name in _DETAILS))
                for number, one in enumerate(decisions, first)
            )
            self.insert("decisions", columns, rows)
        return range(first, first + len(decisions))

    def undo(self, numbers: Iterable[int], reviewer: str) -> int:
        """They stay in the history, and what they overruled stands again. Returns how many were not undone already."""
        with self.writing():
            last, marks, undone = self.last_number(), (reviewer, now(), self.last_revision() + 1), 0
            for number in numbers:
                if not 0 < number <= last:
                    raise InputError(f"{self.path}: has no decision {number}.")
                undone += self.execute(
                    "UPDATE decisions SET undone_by = ?, undone_at = ?, revision = ?"
                    " WHERE number = ? AND undone_at IS NULL",
                    *marks,
                    number,
                )
        return undone

    def numbered(self, numbers: Iterable[int]) -> pl.DataFrame:
        query = "SELECT * FROM decisions WHERE number IN (SELECT value FROM json_each(?)) ORDER BY number"
        return self.table(query, json.dumps(list(numbers)), types=_NUMBERS)

    def history(self, after_revision: int = 0) -> pl.DataFrame:
        """The decisions made or undone since that revision, oldest first. `decisions_in` reads the rows."""
        return self.table("SELECT * FROM decisions WHERE revision > ?", after_revision, types=_NUMBERS).sort("number")

    def continues(self, history: pl.DataFrame) -> bool:
        """Whether this history was read from this store, which has not been restored from a backup since."""
        if history.is_empty():
            return True
        last = history.row(-1, named=True)
        query = "SELECT count(*) FROM decisions WHERE number = ? AND decided_at = ? AND works = ? AND revision >= ?"
        is_there = self.value(query, *(last[name] for name in ("number", "decided_at", "works", "revision")))
        return bool(is_there) and not (history["revision"] > self.last_revision()).any()

    def last_number(self) -> int:
        return self.value("SELECT coalesce(max(number), 0) FROM decisions")

    def payments(self) -> pl.DataFrame:
        """Each recording with each work that it was paid on, when it last was, and the `last_decision` before that."""
        columns = ", ".join(f"nullif({name}, '') AS {name}" for name in _PAID)
        query = f"SELECT {columns}, paid_at, last_decision FROM payments JOIN runs ON run = runs.number"
        before_the_ledger, in_the_ledger = self.table(query, types=_NUMBERS), paid_links(self)
        return before_the_ledger if in_the_ledger is None else pl.concat([before_the_ledger, in_the_ledger])

    def last_revision(self) -> int:
        """Rises with every decision and every undo."""
        return self.value("SELECT coalesce(max(revision), 0) FROM decisions")

    def _open_for_reading(self) -> None:
        if self._format() < FORMAT:
            # SQLite looks for a table in an attached database only where the file has none of that name.
            with closing(sqlite3.connect(":memory:")) as blank:
                blank.executescript(";".join(statement for step in FORMAT_STEPS for statement in step))
                self.rows("ATTACH ':memory:' AS blank")
                self._database.deserialize(blank.serialize(), name="blank")
        self.rows("PRAGMA query_only = ON")

    def _bring_up_to_date(self) -> None:
        if self._format() == FORMAT:
            return
        with self.writing():
            # Asked again under the lock: another process may have been quicker.
            for step in FORMAT_STEPS[self._format() :]:
                for statement in step:
                    self.execute(statement)
            self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {FORMAT}")

    def _format(self) -> int:
        """0 for an empty file."""
        if not self.value("SELECT count(*) FROM sqlite_master"):
            return 0
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path}: is a database, but not a musiclink decisions store.")
        if (version := self.value("PRAGMA user_version")) > FORMAT:
            raise InputError(f"{self.path}: this decisions store has format {version}, from a later musiclink.")
        return version


def _start(path: Path) -> None:
    """Made aside, as a kill would otherwise leave an empty file. A link, unlike a move, replaces no rival's store."""
    # Where a disk has no hard links, SQLite makes the file in place.
    with suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as aside:
        (draft := Path(aside) / path.name).touch()
        with DecisionStore(draft):
            pass
        path.hardlink_to(draft)


def decisions_in(history: pl.DataFrame) -> Iterator[Decision]:
    for row in history.iter_rows(named=True):
        yield Decision(
            recording=Recording(*(row[name] for name in RECORDING_COLUMNS)),
            works=_works_of(row),
            **{name: row[name] for name in ("number", *_DETAILS)},
        )


def _works_of(row: dict[str, Any]) -> tuple[Work, ...]:
    with suppress(ValueError, TypeError):
        works = json.loads(row["works"])
        if isinstance(works, list) and all(isinstance(work, list) for work in works):
            read = tuple(Work(*work) for work in works)
            if all(work.work_id and all(isinstance(cell, str | None) for cell in work) for work in read):
                return read
    raise InputError(f"The decisions store is damaged: decision {row['number']} has unreadable works. Use a backup.")
