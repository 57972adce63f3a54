"""Which question each reviewer has open, so that two are not given the same, even by different servers."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from musiclink.store.connection import Connection
from musiclink.store.decisions import voter_of

TABLES = (
    """CREATE TABLE assignments (
        tab TEXT PRIMARY KEY, reviewer TEXT NOT NULL, subject TEXT NOT NULL,
        expires_at REAL NOT NULL  -- in seconds since 1970
    )""",
)
# Browsers wake a hidden tab once a minute.
SECONDS_HELD = 120


@dataclass(frozen=True)
class Reviewer:
    """People who share a token may share a name too, so it is the browser's `tab` that holds a question."""

    name: str
    tab: str = ""

    @property
    def voter(self) -> str:
        return voter_of(self.name)


def colleagues(store: Connection, reviewer: Reviewer) -> dict[str, list[str]]:
    """For each subject that other tabs have open, their reviewers."""
    query = "SELECT subject, reviewer FROM assignments WHERE tab != ? AND expires_at > ? ORDER BY reviewer"
    names = defaultdict(list)
    for subject, name in store.rows(query, reviewer.tab, time.time()):
        names[subject].append(name)
    return dict(names)


def assign(store: Connection, reviewer: Reviewer, subjects: Iterable[tuple[str, float]]) -> int | None:
    """Gives the reviewer the first subject with a free place, and returns its position. Each comes with its places."""
    with store.writing():
        taken = colleagues(store, reviewer)
        store.execute("DELETE FROM assignments WHERE tab = ? OR expires_at <= ?", reviewer.tab, time.time())
        for position, (subject, places) in enumerate(subjects):
            if len(taken.get(subject, ())) < places:
                row = (reviewer.tab, reviewer.name, subject, time.time() + SECONDS_HELD)
                store.insert("assignments", ("tab", "reviewer", "subject", "expires_at"), [row])
                return position
    return None


def keep(store: Connection, reviewer: Reviewer, subject: str) -> None:
    """Renews an assignment. It is called every few seconds, and writes only when that is due."""
    query = "SELECT expires_at FROM assignments WHERE tab = ? AND subject = ?"
    if (store.value(query, reviewer.tab, subject) or 0) < time.time() + SECONDS_HELD * 0.75:
        assign(store, reviewer, [(subject, float("inf"))])
