"""What a person can say of a recording."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

KINDS = ("accept", "reject", "not in catalogue", "not ours", "alias", "merge")
ACCEPT, REJECT, MISSING, NOT_OURS, ALIAS, MERGE = KINDS
PAGE_SOURCE = "review page"
TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


class Work(NamedTuple):
    """A work as the catalogue had it at the time, since ids are withdrawn and reused."""

    work_id: str
    title: str | None
    writers: str | None


class Recording(NamedTuple):
    """As the log wrote it."""

    title: str | None = None
    artist: str | None = None
    writers: str | None = None
    isrc: str | None = None
    iswc: str | None = None
    sender_work_id: str | None = None


def now() -> str:
    return datetime.now(UTC).strftime(TIME_FORMAT)


def voter_of(reviewer: str) -> str:
    return " ".join(reviewer.casefold().split())


@dataclass(frozen=True, slots=True)
class Decision:
    """One reviewer's say. `consensus.consensus_of` works out what several of them come to."""

    kind: str
    recording: Recording  # of an alias, only the `artist`: the name that has the alias; of a merge, nothing
    reviewer: str
    # ACCEPT: the work, or a medley's. REJECT: one work. MISSING: those that the catalogue had to offer.
    # MERGE: the work to keep, and then its other registrations.
    works: tuple[Work, ...] = ()
    alias: str | None = None
    note: str | None = None
    votes: int = 1  # how many reviewers must agree
    seen: int = 0  # the last decision that the reviewer can have known of; later ones are not overruled
    source: str | None = None
    decided_at: str = field(default_factory=now)
    number: int = 0  # given by the store
    undone_by: str | None = None
    undone_at: str | None = None

    @property
    def work_ids(self) -> list[str]:
        return [work.work_id for work in self.works]

    @property
    def voter(self) -> str:
        return voter_of(self.reviewer)

    @property
    def signature(self) -> str:
        return f"{self.reviewer} on {self.decided_at[:10]}"
