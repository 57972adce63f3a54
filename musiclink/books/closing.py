"""What can be done with the open draft: review it, close it, or discard it."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from musiclink.books.buckets import EARNED
from musiclink.books.folder import RECONCILIATION, STATEMENTS, STATEMENTS_FOLDER, changed_files, seal_of
from musiclink.books.ledger import Ledger
from musiclink.books.links import Links, is_excluded
from musiclink.books.terms import Rules
from musiclink.books.uses import held_sums, valued_links
from musiclink.books.works import Works
from musiclink.catalogue import is_on_cluster
from musiclink.core.errors import InputError
from musiclink.core.folders import locked
from musiclink.formats import ReadOptions
from musiclink.formats.columns import SUSPENSE_ID
from musiclink.linking.settings import Settings, open_linker
from musiclink.store import ledger as stored
from musiclink.store.database import DecisionStore
from musiclink.store.ledger import CLOSED, WITHDRAWN, Distribution

_AS_DRAFTED = "If it has been paid as it is, close it with --as-drafted"


@dataclass(frozen=True)
class OpenDraft:
    name: str
    drafted_at: str
    is_of_a_period: bool  # made by `distribute`
    catalogue: str | None  # None if it was given as a frame
    settings: Settings  # by which the catalogue was read
    links: pl.DataFrame  # as a links file, with `match_lines` lines to a row: its own, and all held for want of a work


def open_draft(ledger: Ledger) -> OpenDraft:
    """If none is open, the last distribution, as its held money still waits and its links can still be corrected."""
    draft = ledger.past[-1] if ledger.past else the_draft(ledger)
    links = ledger.state("links")
    is_open = links.select(pl.col("work_id").is_null() & ~is_excluded).to_series()
    is_waiting = pl.col("link").is_in(is_open.arg_true().implode())
    splits, figures = ledger.splits(), ["link", "source", "currency", "amount", "plays", "lines"]
    rows = [ledger.table(draft.number, "uses", ~is_waiting & (pl.col("lines") > 0), figures)]
    rows += [held_sums(piece, splits)[figures] for piece in ledger.pieces(draft.number, "held", is_waiting)]
    about = (draft.name, draft.drafted_at, draft.record["to_reopen"]["period"] is not None)
    # Marked as held lines are, which the reader never takes for a total.
    found = valued_links(pl.concat(rows), links).rename({"lines": "match_lines"}).with_row_index(SUSPENSE_ID)
    return OpenDraft(*about, *_catalogue_of(ledger, draft), found)


def the_draft(ledger: Ledger, name: str | None = None) -> Distribution:
    """`name` may also be its folder."""
    found = ledger.draft if name is None else ledger.named(name)
    if name and not found:
        found = next((one for one in reversed(ledger.past) if ledger.folder_of(one) == Path(name).resolve()), None)
    if found and found.state == CLOSED:
        raise InputError(f"The distribution {found.name} was closed on {(found.ended_at or '')[:10]}.")
    if found:
        return found
    there = f"The open draft is {ledger.draft.name}." if ledger.draft else "`musiclink distribute PERIOD` makes one."
    raise InputError(f"There is no draft {name}. {there}" if name else f"No draft is open. {there}")


def close(ledger: Ledger, name: str, as_drafted: bool = False) -> Distribution:
    """Refuses a draft whose folder has changed, or that pays a link which a person has overruled since."""
    draft = the_draft(ledger, name)
    assert ledger.store
    if not as_drafted:
        folder = ledger.folder_of(draft)
        if changed := changed_files(folder, draft) if folder.exists() else [folder]:
            raise InputError(
                f"{changed[0]}: is missing or has changed since it was drafted. Draft it again. {_AS_DRAFTED}."
            )
        if count := _overruled(ledger, draft):
            raise InputError(
                f"The draft {draft.name} pays {count:,} link(s) that decisions made since may overrule. Draft it again."
                f" {_AS_DRAFTED}, and the next distribution will correct it."
            )
    with DecisionStore(ledger.store.path, create=False) as store, store.writing():
        ledger.check_unchanged(store)
        stored.end_draft(store, draft, CLOSED)
    return replace(draft, state=CLOSED)


def discard(ledger: Ledger, name: str) -> Distribution:
    """Withdraws all that the draft posted, and removes its folder."""
    draft = the_draft(ledger, name)
    folder = ledger.folder_of(draft)
    assert ledger.store
    with locked(folder) as swap, DecisionStore(ledger.store.path, create=False) as store:
        if seal_of(folder) == draft.seal:
            RECONCILIATION.check_replaceable(folder)
            STATEMENTS.check_replaceable(folder / STATEMENTS_FOLDER)
            swap.start()
            folder.rename(swap.old)
        with store.writing():
            ledger.check_unchanged(store)
            stored.end_draft(store, draft, WITHDRAWN)
        if swap.old.exists():
            swap.old.rename(swap.old.with_name("discarded"))
    return replace(draft, state=WITHDRAWN)


def _overruled(ledger: Ledger, draft: Distribution) -> int:
    assert ledger.store
    if ledger.store.last_revision() == draft.record["revision"]:
        return 0
    paying = ledger.splits().having(pl.col("bucket").is_in(EARNED))
    paid = ledger.table(draft.number, "uses", pl.col("split").is_in(paying.implode()) & (pl.col("lines") > 0), ["link"])
    links = ledger.state("links")[paid["link"].drop_nulls().unique()]
    catalogue, settings = _catalogue_of(ledger, draft)
    if catalogue is None or links.is_empty():
        return links.height
    linker = open_linker(catalogue, replace(settings, decisions=ledger.store.path))
    return len(
        Links(links, Works.read(linker.catalogue, Rules()), linker.decisions, draft.record["revision"]).corrected()
    )


def _catalogue_of(ledger: Ledger, draft: Distribution) -> tuple[str | None, Settings]:
    kept = draft.record["to_reopen"]
    catalogue, rules = (
        path if path is None or is_on_cluster(path) else str(ledger.beside(path))
        for path in (kept["catalogue"], kept["rules"])
    )
    return catalogue, Settings(rules=rules, catalogue_options=ReadOptions(**kept["catalogue_options"]))
