"""A merge says that several registrations are one work, and which of their ids is kept."""

import polars as pl

from musiclink.store.consensus import consensus_by_key
from musiclink.store.decisions import MERGE
from musiclink.store.works import CHANGED, WorkFinder

MERGES = pl.Schema({"work_id": pl.String, "kept_id": pl.String})


def settled_merges(history: pl.DataFrame, finder: WorkFinder) -> pl.DataFrame:
    """MERGES: each id that was merged away, and the id at the end of its chain of merges. `history` has keys.

    A merge holds while its kept work is in the catalogue. An id that has since been given to another work is let go.
    """
    finals = (consensus.final for consensus in consensus_by_key(history.filter(kind=MERGE)).values())
    merges = sorted((merge for merge in finals if merge), key=lambda merge: merge.number)
    statuses = finder.locate(work for merge in merges for work in merge.works)
    merged_into: dict[str, str] = {}

    def kept_for(work_id: str) -> str:
        while work_id in merged_into:
            work_id = merged_into[work_id]
        return work_id

    for kept, *others in (merge.works for merge in merges):
        if statuses[kept].trouble:
            continue
        members = {kept_for(work.work_id) for work in (kept, *others) if statuses[work].trouble != CHANGED}
        merged_into |= dict.fromkeys(members, kept.work_id)
        merged_into.pop(kept.work_id)
    return pl.DataFrame([(work_id, kept_for(work_id)) for work_id in sorted(merged_into)], MERGES, orient="row")
