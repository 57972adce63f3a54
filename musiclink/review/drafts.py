"""Checks what a person entered, on the page or in a table, and completes it from the catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.store.decisions import ACCEPT, ALIAS, KINDS, MERGE, MISSING, NOT_OURS, REJECT, Decision, Recording, Work
from musiclink.store.keys import recording_keys
from musiclink.store.works import WorkFinder

UNDECIDABLE = (
    "This line has no real title, and too little else to tell it from other recordings, so no decision can be kept"
    " for it. Its title has to be corrected in the log."
)


@dataclass(frozen=True, slots=True)
class Draft:
    decision: Decision  # its `works` are looked up, unless it has them
    work_ids: Sequence[str] = ()
    place: str = ""  # opens a message about it


def completed(drafts: Sequence[Draft], finder: WorkFinder, skipped: list[str] | None = None) -> list[Decision]:
    """The decisions to store. With `skipped`, a faulty draft's message goes there and is not raised."""
    recordings = recordings_of([draft.decision for draft in drafts])
    keys = recording_keys(recordings, finder.normalizer)
    current = finder.current(work_id for draft in drafts for work_id in draft.work_ids)
    missing = [at for at, draft in enumerate(drafts) if draft.decision.kind == MISSING and not draft.decision.works]
    on_offer = dict(zip(missing, finder.candidates(recordings[missing]), strict=True))
    rows = sorted({row for each in on_offer.values() for row in each})
    work_at = dict(zip(rows, finder.works_at(rows), strict=True))

    decisions = []
    for at, (draft, key) in enumerate(zip(drafts, keys, strict=True)):
        if fault := _fault(draft, key, current):
            message = draft.place + fault if draft.place else fault[0].upper() + fault[1:]
            if skipped is None:
                raise InputError(message)
            skipped.append(message)
            continue
        # A sheet's row names a recording, of which a merge says nothing.
        decision = replace(draft.decision, recording=Recording()) if draft.decision.kind == MERGE else draft.decision
        named = decision.works or [current.get(work_id) or Work(work_id, None, None) for work_id in draft.work_ids]
        works = tuple(dict.fromkeys([*named, *(work_at[row] for row in on_offer.get(at, ()))]))
        if decision.kind == REJECT:
            decisions += [replace(decision, works=(work,)) for work in works]
        else:
            decisions.append(replace(decision, works=works))
    return decisions


def recordings_of(decisions: Sequence[Decision]) -> pl.DataFrame:
    cells = [tuple(decision.recording) for decision in decisions]
    return pl.DataFrame(cells, dict.fromkeys(RECORDING_COLUMNS, pl.String), orient="row")


def _fault(draft: Draft, key: str | None, current: dict[str, Work]) -> str | None:
    decision, kind = draft.decision, draft.decision.kind
    if kind not in KINDS:
        return f'"{kind}" is not a decision. There are: {", ".join(KINDS)}.'
    if kind == ALIAS:
        return None if decision.recording.artist and decision.alias else "an alias needs two names."
    if kind == MERGE and len(set(draft.work_ids or decision.work_ids)) < 2:
        return "a merge needs the id of the work to keep, and then those of its other registrations."
    if key is None and kind != MERGE:
        return UNDECIDABLE[0].lower() + UNDECIDABLE[1:]
    if kind == NOT_OURS and draft.work_ids:
        return f'it says "{NOT_OURS}", but names a work.'
    if kind in (ACCEPT, REJECT, MERGE) and not decision.works:
        if not draft.work_ids:
            return f"it does not say which work to {kind}."
        if unknown := [work_id for work_id in draft.work_ids if work_id not in current]:
            return f"the catalogue has no work {unknown[0]}."
    return None
