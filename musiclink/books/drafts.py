"""A draft's way into the books: which one it replaces, and how it and its folder appear together or not at all."""

import os
from typing import Any

from musiclink.books.fingerprints import reports_of
from musiclink.books.folder import RECONCILIATION, STATEMENTS_FOLDER, SUSPENSE_FILE, checksums_in, seal_of
from musiclink.books.job import Job
from musiclink.books.ledger import Ledger, NewTables, sealed
from musiclink.core.errors import InputError
from musiclink.core.folders import Swap
from musiclink.linking.repeats import Fingerprint
from musiclink.store import ledger as stored
from musiclink.store.database import DecisionStore
from musiclink.store.decisions import now
from musiclink.store.ledger import CLOSED, DRAFT, WITHDRAWN, Distribution


def place_of(job: Job, books: Ledger) -> tuple[str, Distribution | None]:
    """The distribution's name, and the draft that it replaces."""
    here = [one for one in books.past if books.folder_of(one) == job.folder.resolve()]
    earlier = books.named(job.period) if job.period else here[-1] if here else None
    if earlier and earlier.state == CLOSED and (job.period or job.folder.exists()):
        raise InputError(
            f"The distribution {earlier.name} is closed, and cannot be replaced. The next one will correct it:"
            f" name a new {'period' if job.period else 'folder'}."
        )
    if earlier and earlier not in here:
        raise InputError(f"The draft {earlier.name} is in {books.folder_of(earlier)}. Close or discard it first.")
    seal = seal_of(job.folder)
    if seal and not any(one.seal == seal and one.state != CLOSED for one in books.every):
        raise InputError(
            f"{job.folder}: holds a distribution that {'is closed' if books.sealed(seal) else 'other books recorded'},"
            " and would be lost. Name a new folder, or give the store that it was made with."
        )
    if earlier and earlier.state == DRAFT:
        return earlier.name, earlier
    name = job.period or job.folder.resolve().name
    names = (name if number == 1 else f"{name}-{number}" for number in range(1, len(books.past) + 2))
    return next(name for name in names if not books.named(name)), None


def check_replacement(
    job: Job, ledger: Ledger, replaced: Distribution | None, reports: list[Fingerprint], money: dict[str, Any]
) -> list[str]:
    """The same money may be reconciled again, as after a review. Other money must not wipe it out. Returns notes."""
    if replaced is None:
        earlier = RECONCILIATION.read(job.folder).get("record", {}) if (job.folder / SUSPENSE_FILE).exists() else None
        if (
            earlier is not None
            and not seal_of(job.folder)
            and earlier.get("held_lines") != 0
            and earlier.get("money") != money
        ):
            raise InputError(
                f"{job.folder}: holds the suspense file of a run over other lines, which would be lost."
                " Name a new folder."
            )
        builds_on = ledger.draft and not job.rules.dry_run
        return (
            [f"{ledger.draft.name} is now closed, as this distribution builds on it."]
            if ledger.draft and builds_on
            else []
        )
    dropped = [one.name for one in reports_of(ledger, replaced.number) if not any(map(one.repeats, reports))]
    if job.period:
        return [f"{name} was in the draft that this replaces, and is not in this one." for name in dropped]
    periods = {replaced.record["money"]["period"], money["period"]} - {None}
    drops_suspense = (
        "imported" in replaced.record["tables"] and replaced.record["money"]["suspense"] != money["suspense"]
    )
    if dropped or drops_suspense or len(periods) > 1:
        raise InputError(
            f"{job.folder}: is the draft of a run over other lines or another period, whose payments and suspense"
            f" would be lost. Name a new folder, or withdraw that draft with `musiclink discard {replaced.name}`."
        )
    return []


def record(
    job: Job,
    name: str,
    ledger: Ledger,
    replaced: Distribution | None,
    tables: NewTables,
    record: dict[str, Any],
    facts: dict[str, Any],
    swap: Swap,
) -> None:
    """`facts` go into the folder's manifest. If the run is killed after the commit, `books_at` finishes its work."""
    files = checksums_in(swap.new)
    record = record | {"name": name, "files": files, "tables": tables.checksums}
    seal = sealed(record, ledger.seal)
    listed = files | {STATEMENTS_FOLDER: ""}
    RECONCILIATION.write_manifest(swap.new, facts | ({"distribution": name, "seal": seal} if job.store else {}), listed)
    if job.store is None:
        return swap.finish()
    folder = os.path.relpath(job.folder.resolve(), job.store.resolve().parent)
    draft = Distribution(len(ledger.every) + 1, name, folder, facts["run"], record, seal, DRAFT, now())

    with DecisionStore(job.store) as store:

        def commit() -> None:
            with store.writing():
                ledger.check_unchanged(store)
                if earlier := replaced or ledger.draft:
                    stored.end_draft(store, earlier, WITHDRAWN if replaced else CLOSED)
                stored.add_draft(store, draft, tables.contents())

        return swap.finish(commit)
