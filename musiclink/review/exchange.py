"""Decisions as tables: a store's export, and the import of that, of a filled-in worksheet and of past links."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR, RECORDING_COLUMNS
from musiclink.formats import ReadOptions, UsageLog, read_usage
from musiclink.normalize import Normalizer
from musiclink.review.drafts import Draft, completed, recordings_of
from musiclink.review.queue import work_ids
from musiclink.review.worksheet import CANDIDATES, chosen_ids
from musiclink.store.consensus import OVERRULED, UNDONE, Consensus, consensus_by_key, keyed
from musiclink.store.database import DecisionStore, decisions_in
from musiclink.store.decisions import ACCEPT, ALIAS, MERGE, MISSING, TIME_FORMAT, Decision, Recording, Work, now
from musiclink.store.keys import recording_keys
from musiclink.store.stored_decisions import stale_reason
from musiclink.store.works import WorkFinder

# Between a medley's works in `remembered_title` and `remembered_writers`, where "|" already stands between writers.
NEXT_WORK = "¶"
_DETAILS = ("alias", "note", "reviewer", "decided_at", "votes", "source", "undone_by", "undone_at")
_EXPORTED = (
    "number",
    "state",
    "decision",
    *RECORDING_COLUMNS,
    "work_id",
    "remembered_title",
    "remembered_writers",
    *_DETAILS,
)
_FILLED_IN = ("decision", "work_id", "alias", "note", "reviewer", "decided_at")
_OTHER_WORDS = {"not in the catalogue": MISSING, "missing": MISSING}


@dataclass(frozen=True, kw_only=True)
class ImportTerms:
    """docs/guides/review.md explains each, under the option of the same name."""

    reviewer: str
    votes: int = 1
    work_column: str = "work_id"
    overrule: bool = False
    skip_faulty: bool = False


@dataclass(frozen=True)
class Imported:
    notes: list[str]  # on how the table was read
    numbers: range
    repeated: int  # the store had them already
    skipped: list[str]  # a message for each faulty row
    disputed: int  # recordings on which the decisions now disagree
    stale: int  # recordings whose accepted work is not in the catalogue as the table describes it


def exported(store: DecisionStore, normalizer: Normalizer) -> pl.DataFrame:
    """Every decision ever made, with its `state`. Importing it into an empty store gives the same outcome."""
    history = keyed(store.history(), normalizer)
    consensuses = consensus_by_key(history)

    def cells(decision: Decision, key: str) -> tuple[object, ...]:
        works = decision.works
        described = (
            f" {NEXT_WORK} ".join((getattr(work, name) or "").replace(NEXT_WORK, " ") for work in works) or None
            for name in ("title", "writers")
        )
        return (
            *(
                decision.number,
                consensuses.get(key, Consensus()).state_of(decision),
                decision.kind,
                *decision.recording,
            ),
            *(LIST_SEPARATOR.join(decision.work_ids) or None, *described),
            *(getattr(decision, name) for name in _DETAILS),
        )

    rows = [cells(*pair) for pair in zip(decisions_in(history), history["key"], strict=True)]
    schema = {name: pl.Int64 if name in ("number", "votes") else pl.String for name in _EXPORTED}
    return pl.DataFrame(rows, schema, orient="row")


def import_table(
    source: str | Path, store: DecisionStore, finder: WorkFinder, terms: ImportTerms, options: ReadOptions
) -> Imported:
    """All of the table's decisions or none. Importing a table again adds nothing, unless it is to overrule."""
    # To the reader of logs, a column of work ids would be the sender's.
    log = read_usage(source, replace(options, columns={"sender_work_id": "", **options.columns}))
    skipped: list[str] = []
    drafts = list(_drafts(log, terms, Path(source).name, store.last_number()))
    decisions = completed(drafts, finder, skipped if terms.skip_faulty else None)

    keys = recording_keys(recordings_of(decisions), finder.normalizer)
    # Read under the lock, or two imports at once would each add the table.
    with store.writing():
        history = keyed(store.history(), finder.normalizer)
        related = history.filter(pl.col("key").is_in(keys.implode()) | pl.col("kind").is_in([ALIAS, MERGE]))
        # Repeating what the store got after the table was made is no news, and might revive an overruled decision.
        known = {_identity(one): one.number for one in decisions_in(related.filter(pl.col("undone_at").is_null()))}
        fresh = list({_identity(one): one for one in decisions if known.get(_identity(one), 0) <= one.seen}.values())
        numbers = store.add(fresh)

    history = pl.concat([related, keyed(store.numbered(numbers), finder.normalizer)])
    consensuses = consensus_by_key(history).values()
    places = finder.locate(work for consensus in consensuses for work in consensus.works(ACCEPT))
    disputed, stale = (
        sum(one.is_disputed for one in consensuses),
        sum(bool(stale_reason(one, places)) for one in consensuses),
    )
    # The reader would list the queue's own columns as unused, and offer that one as the amount.
    notes = [note for note in log.notes if '"at_stake"' not in note]
    return Imported(notes, numbers, len(decisions) - len(fresh), skipped, disputed, stale)


def _drafts(log: UsageLog, terms: ImportTerms, file: str, last_number: int) -> Iterator[Draft]:
    columns = {name.strip().lower(): name for name in log.lines.columns}
    if terms.work_column.lower() not in columns:
        raise InputError(f'{file}: has no column "{terms.work_column}". --work-column names the one with the work ids.')
    columns["work_id"] = columns[terms.work_column.lower()]
    # Only an export's `state`, `source` and so on are ours: a log has columns of those names too.
    is_export = columns.keys() >= set(_EXPORTED)
    wanted = _EXPORTED if is_export else (*_FILLED_IN, *CANDIDATES, "candidate", "after_decision")
    table = log.lines.select(
        pl.col(columns[name]).str.strip_chars().replace("", None).alias(name) for name in wanted if name in columns
    )
    today = now()
    for cells, recording, (name, line) in zip(
        table.iter_rows(named=True),
        log.fields.select(RECORDING_COLUMNS).iter_rows(),
        log.places.iter_rows(),
        strict=True,
    ):
        place = f"{name}, line {line}: "
        named = chosen_ids(cells, place) if "after_decision" in cells else work_ids(cells["work_id"])
        kind = (cells.get("decision") or (ACCEPT if named else "")).lower().replace("_", " ")
        if not kind or cells.get("state") in (OVERRULED, UNDONE):
            continue
        decision = Decision(
            _OTHER_WORDS.get(kind, kind),
            Recording(*recording)._replace(sender_work_id=cells.get("sender_work_id")),
            cells.get("reviewer") or terms.reviewer,
            _remembered(named, cells, place),
            cells.get("alias"),
            cells.get("note"),
            max(terms.votes, _number(cells.get("votes"), place)),
            last_number if terms.overrule else min(last_number, _number(cells.get("after_decision"), place)),
            cells.get("source") or file,
            _time(cells["decided_at"], place) if cells.get("decided_at") else today,
        )
        if decision.kind == MISSING and not is_export:
            if named:
                raise InputError(f'{place}it says "{MISSING}", but names a work.')
            named = [cells[name] for name in CANDIDATES if cells.get(name)]
        yield Draft(decision, named, place)


def _remembered(named: list[str], cells: dict[str, Any], place: str) -> tuple[Work, ...]:
    """The works as an export describes them, so that one that has changed since is still noticed."""
    if not named or not cells.get("remembered_title"):
        return ()
    titles, writers = (
        [cell.strip() or None for cell in (cells[name] or "").split(NEXT_WORK)]
        for name in ("remembered_title", "remembered_writers")
    )
    if not len(named) == len(titles) == len(writers):
        raise InputError(
            f"{place}remembered_title and remembered_writers do not describe the works in work_id. Empty them."
        )
    return tuple(map(Work, named, titles, writers, strict=False))


def _number(cell: str | None, place: str) -> int:
    if cell and not (cell.isdecimal() and len(cell) < 16):
        raise InputError(f'{place}"{cell}" is not a whole number.')
    return int(cell or 0)


def _time(cell: str, place: str) -> str:
    try:
        time = datetime.fromisoformat(cell)
        return (time.astimezone(UTC) if time.tzinfo else time).strftime(TIME_FORMAT)
    except (ValueError, OverflowError) as error:
        raise InputError(f'{place}"{cell}" is not a time such as 2025-03-31 or 2025-03-31T14:05:00Z.') from error


def _identity(decision: Decision) -> tuple[object, ...]:
    works = frozenset(decision.work_ids if decision.kind == MISSING else decision.works)
    kept = decision.works[0] if decision.kind == MERGE else None
    return decision.kind, decision.recording[:-1], decision.alias, decision.voter, works, kept
