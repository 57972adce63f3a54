"""The store's tables. A store of format N has had the first N steps, and a released step is never edited."""

from musiclink.store import assignments, ledger, tokens

_FORMAT_1 = (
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
)
# Each group of tables is declared, as `TABLES`, in the module that reads and writes it.
_FORMAT_2 = (
    *ledger.TABLES,
    *tokens.TABLES,
    *assignments.TABLES,
)  # fmt: skip

FORMAT_STEPS = (_FORMAT_1, _FORMAT_2)
FORMAT = len(FORMAT_STEPS)
