"""The ledger's place in the store: a row for each distribution, and its tables as Parquet in the same file.

So one transaction records a distribution whole, and a copy of the one file is a copy of the books.
"""

import polars as pl

from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.store.connection import Connection

DRAFT, CLOSED, WITHDRAWN = "draft", "closed", "withdrawn"

TABLES = (
    """CREATE TABLE distributions (
        number INTEGER PRIMARY KEY, name TEXT NOT NULL,
        state TEXT NOT NULL  -- draft, closed or withdrawn
    )""",
    """CREATE TABLE ledger (
        distribution INTEGER NOT NULL REFERENCES distributions, name TEXT NOT NULL, piece INTEGER NOT NULL,
        parquet BLOB NOT NULL,
        PRIMARY KEY (distribution, name, piece)
    )""",
)

CLOSED_LINKS = pl.Schema(
    dict.fromkeys((*RECORDING_COLUMNS, "source"), pl.String())
    | {"lines": pl.Int64(), "match_status": pl.String(), "match_work_id": pl.String(), "match_method": pl.String()}
    | {"match_score": pl.Float64(), "match_reason": pl.String()}
)


def closed_links(store: Connection) -> pl.DataFrame:
    """CLOSED_LINKS: how the lines of all closed distributions stand linked, by recording, source and outcome."""
    pieces = store.rows(
        "SELECT parquet FROM ledger WHERE name = 'links'"
        " AND distribution = (SELECT max(number) FROM distributions WHERE state = ?) ORDER BY piece",
        CLOSED,
    )
    tables = (pl.read_parquet(piece, columns=CLOSED_LINKS.names()) for (piece,) in pieces)
    return pl.concat([CLOSED_LINKS.to_frame(), *tables])
