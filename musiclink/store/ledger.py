"""The ledger's place in the store: a row for each distribution, and its tables as Parquet in the same file.

So one transaction records a distribution whole, and a copy of the one file is a copy of the books. `books.schemas`
says what the tables hold.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, fields, replace
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import BY_PAYMENT, LINKED, RECORDING_COLUMNS
from musiclink.store.connection import Connection
from musiclink.store.decisions import now

DRAFT, CLOSED, WITHDRAWN = "draft", "closed", "withdrawn"
LINKS, LINK_COUNTS = "links", "link_counts"

_IS_CLOSED = f"(SELECT state FROM distributions WHERE number = {{}}.distribution) = '{CLOSED}'"
_REFUSE = "BEGIN SELECT RAISE(ABORT, 'a closed distribution cannot be changed'); END"
TABLES = (
    """CREATE TABLE distributions (
        number INTEGER PRIMARY KEY, name TEXT NOT NULL,
        folder TEXT NOT NULL,  -- from the store's own folder
        run TEXT NOT NULL,  -- a digest of its inputs, with which the ids of its held lines begin
        record TEXT NOT NULL,  -- JSON: inputs, settings, the last decision, and the checksums of its folder and tables
        seal TEXT NOT NULL,  -- SHA-256 of the record and of the seal before it
        state TEXT NOT NULL,  -- draft, closed or withdrawn
        drafted_at TEXT NOT NULL, ended_at TEXT
    )""",
    """CREATE TABLE ledger (
        distribution INTEGER NOT NULL REFERENCES distributions, name TEXT NOT NULL, piece INTEGER NOT NULL,
        parquet BLOB NOT NULL,
        PRIMARY KEY (distribution, name, piece)
    )""",
    f"CREATE UNIQUE INDEX one_draft ON distributions (state) WHERE state = '{DRAFT}'",
    f"CREATE TRIGGER closed_stays BEFORE UPDATE ON distributions WHEN old.state = '{CLOSED}' {_REFUSE}",
    f"CREATE TRIGGER none_is_deleted BEFORE DELETE ON distributions {_REFUSE}",
    f"CREATE TRIGGER no_table_is_edited BEFORE UPDATE ON ledger {_REFUSE}",
    f"CREATE TRIGGER no_table_is_deleted BEFORE DELETE ON ledger WHEN {_IS_CLOSED.format('old')} {_REFUSE}",
    f"CREATE TRIGGER no_table_is_added BEFORE INSERT ON ledger WHEN {_IS_CLOSED.format('new')} {_REFUSE}",
)

CLOSED_LINKS = pl.Schema(
    dict.fromkeys((*RECORDING_COLUMNS, "source", "work_id", "work_title", "work_writers", "method"), pl.String())
    | {"score": pl.Float64(), "reasons": pl.String(), "lines": pl.Int64()}
)


@dataclass(frozen=True)
class Distribution:
    number: int
    name: str
    folder: str
    run: str
    record: dict[str, Any]
    seal: str
    state: str
    drafted_at: str
    ended_at: str | None = None


_COLUMNS = [field.name for field in fields(Distribution)]


def distributions(store: Connection) -> list[Distribution]:
    """Oldest first, withdrawn drafts included."""
    rows = (Distribution(*row) for row in store.rows(f"SELECT {', '.join(_COLUMNS)} FROM distributions ORDER BY 1"))
    return [replace(row, record=json.loads(str(row.record))) for row in rows]


def pieces(store: Connection, distribution: int, table: str) -> Iterator[bytes]:
    """One at a time, so that a reader keeps neither a long table in memory nor writers waiting."""
    where = "FROM ledger WHERE distribution = ? AND name = ?"
    for (piece,) in store.rows(f"SELECT piece {where} ORDER BY piece", distribution, table):
        if (
            content := store.value(f"SELECT CAST(parquet AS BLOB) {where} AND piece = ?", distribution, table, piece)
        ) is None:
            raise InputError(f"{store.path}: another run has just replaced the draft. Try again.")
        yield content


def table_names(store: Connection, distribution: int) -> list[str]:
    return [name for (name,) in store.rows("SELECT DISTINCT name FROM ledger WHERE distribution = ?", distribution)]


def add_draft(store: Connection, draft: Distribution, tables: Iterable[tuple[str, int, bytes]]) -> None:
    """`tables` has each table's name, and each piece's number and content."""
    row = astuple(replace(draft, record=json.dumps(draft.record)))  # type: ignore[arg-type]
    with store.writing():
        store.insert("distributions", _COLUMNS, [row])
        store.insert("ledger", ("distribution", "name", "piece", "parquet"), ((draft.number, *one) for one in tables))


def end_draft(store: Connection, draft: Distribution, state: str) -> None:
    """A withdrawn draft keeps its row, as a trace, and loses its tables."""
    with store.writing():
        if state == WITHDRAWN:
            store.execute("DELETE FROM ledger WHERE distribution = ?", draft.number)
        store.execute("UPDATE distributions SET state = ?, ended_at = ? WHERE number = ?", state, now(), draft.number)


def last_closed(store: Connection) -> int | None:
    return store.value("SELECT max(number) FROM distributions WHERE state = ?", CLOSED)


def closed_links(store: Connection) -> pl.DataFrame:
    """CLOSED_LINKS: the recordings of all closed distributions, as the last of them left them corrected.

    `work_id` is null unless linked, and a medley's is a list. Reversals are left out, as they only follow a payment.
    """
    columns = ["status", "work_id", "work_title", "work_writers", "method", "score", "reason"]
    links = _counted_links(store, f"state = '{CLOSED}'", columns)
    if links is None:
        return CLOSED_LINKS.to_frame()
    links = links.filter(pl.col("method").ne_missing(BY_PAYMENT))
    links = links.with_columns(pl.when(pl.col("status") == LINKED).then("work_id"))
    return links.rename({"reason": "reasons"}).select(*CLOSED_LINKS)


def paid_links(store: Connection) -> pl.DataFrame | None:
    """As `DecisionStore.payments`, for the ledger's lines, the draft's included. None if there are none."""
    paid = ["work_id", "work_title", "work_writers", "paid_at", "last_decision"]
    links = _counted_links(store, f"state != '{WITHDRAWN}'", ["status", *paid])
    if links is None:
        return None
    return links.filter(pl.col("link").is_first_distinct(), status=LINKED).select(*RECORDING_COLUMNS, *paid)


def _counted_links(store: Connection, among: str, columns: list[str]) -> pl.DataFrame | None:
    """Each distribution holds the links of all before it as well, so only the last is read."""
    if (last := store.value(f"SELECT max(number) FROM distributions WHERE {among}")) is None:
        return None
    links, counts = (
        pl.concat(pl.read_parquet(piece, columns=wanted) for piece in pieces(store, last, table))
        for table, wanted in ((LINKS, [*RECORDING_COLUMNS, *columns]), (LINK_COUNTS, None))
    )
    return links[counts["link"]].hstack(counts.cast({"source": pl.String}))
