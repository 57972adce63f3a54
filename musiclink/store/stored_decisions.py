"""How a run obeys the store: a final decision replaces the model's verdict, and a rejection removes a candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.core.frames import NO_PAIRS, ROWS, rows_among
from musiclink.core.schemas import BY_PERSON, LINKED, OFFERED, REVIEW, UNMATCHED
from musiclink.matching.memory import Memory
from musiclink.matching.merged import NO_MERGES
from musiclink.store.consensus import Consensus, consensus_by_key
from musiclink.store.decisions import ACCEPT, MISSING, NOT_OURS, REJECT, Work
from musiclink.store.keys import recording_keys, without_isrc
from musiclink.store.memory import ClosedBooks, Taught
from musiclink.store.merges import settled_merges
from musiclink.store.siblings import UNSURE, deciding_keys
from musiclink.store.works import CHANGED, GONE, WorkFinder, WorkStatus

# What the decisions on a recording mean for a run. Lists hold rows of the catalogue.
EFFECTS: dict[str, Any] = {
    "decided_status": pl.String,  # null leaves it to the model
    "decided_works": ROWS,  # the link; for an open vote, what all voters so far have accepted
    "decided_reason": pl.String,
    "rejected": ROWS,
    "passed_over": ROWS,  # on offer when a person found the work missing; null if nobody did
    "doubted": ROWS,  # linked only by a person
    "doubt": pl.String,
}


@dataclass(frozen=True)
class StoredDecisions:
    """A store, read against today's catalogue."""

    path: Path
    history: pl.DataFrame  # with keys
    finder: WorkFinder
    closed: ClosedBooks | None = None
    earlier: Taught = field(default_factory=Taught)  # by a part of this history

    def consensus_on(self, keys: pl.Series) -> dict[str, Consensus]:
        return consensus_by_key(self._on_texts(keys).filter(pl.col("key").is_in(keys.implode())))

    def deciding_keys(self, recordings: pl.DataFrame) -> pl.Series:
        """For each recording, the key of the decisions that it follows: its own, a sibling's, or UNSURE."""
        keys = recording_keys(recordings, self.finder.normalizer)
        history = self._on_texts(keys)
        return deciding_keys(keys, history, self.finder) if len(history) else keys

    def _on_texts(self, keys: pl.Series) -> pl.DataFrame:
        """The history of these keys and their siblings."""
        return self.history[rows_among(self._by_text, "text", without_isrc(keys))["row"].sort()]

    @cached_property
    def _by_text(self) -> pl.DataFrame:
        return without_isrc(self.history["key"]).to_frame("text").with_row_index("row").drop_nulls().sort("text")

    @cached_property
    def merges(self) -> pl.DataFrame:
        return settled_merges(self.history, self.finder)

    @cached_property
    def merged_rows(self) -> pl.DataFrame:
        """The merges as `work` and `kept`, for the works that the catalogue still has."""
        rows = self.finder.rows_of([*self.merges["work_id"], *self.merges["kept_id"]])
        pairs = [(rows[work], rows[kept]) for work, kept in self.merges.rows() if work in rows]
        return pl.DataFrame(pairs, NO_MERGES.schema, orient="row")

    @cached_property
    def taught(self) -> Taught:
        return self.earlier.after(self.history, self.closed, self.finder)

    @cached_property
    def memory(self) -> Memory:
        return self.taught.memory(self.history, self.closed, self.merged_rows, self.finder.normalizer)

    def for_recordings(self, recordings: pl.DataFrame) -> RunDecisions:
        keys = self.deciding_keys(recordings)
        by_key, is_unsure = self.consensus_on(keys), (keys == UNSURE).any()
        if not (by_key or is_unsure):
            return replace(RunDecisions.none(recordings), merges=self.merged_rows)
        places = self.finder.locate(
            work for consensus in by_key.values() for one in consensus.standing for work in one.works
        )
        refused = {work for consensus in by_key.values() for work in consensus.works(REJECT)}
        namesakes = self.finder.namesakes([work for work in refused if places[work].trouble == GONE])
        # What was decided of a merged registration holds for the one that was kept, even once the first has gone.
        kept_ids = dict(self.merges.rows())
        kept_rows = self.finder.rows_of(kept_ids[work.work_id] for work in places if work.work_id in kept_ids)
        for work, status in places.items():
            if work.work_id in kept_ids and status.trouble != CHANGED:
                places[work] = WorkStatus(kept_rows[kept_ids[work.work_id]], None)
        effects = {key: _effects(consensus, places, namesakes) for key, consensus in by_key.items()}
        if is_unsure:
            effects[UNSURE] = {"decided_status": REVIEW, "decided_reason": UNSURE}
        table = pl.from_dicts(list(effects.values()), EFFECTS)
        numbers = keys.replace_strict(list(effects), range(len(effects)), default=None, return_dtype=pl.UInt32)
        return RunDecisions(numbers, table.with_row_index("decision"), self.merged_rows)


@dataclass(frozen=True)
class RunDecisions:
    """What people have decided about the recordings of one run."""

    rows: pl.Series  # for each recording: its row of `table`, or null
    table: pl.DataFrame  # `decision` and EFFECTS
    merges: pl.DataFrame

    @classmethod
    def none(cls, recordings: pl.DataFrame) -> RunDecisions:
        rows = pl.repeat(None, len(recordings), dtype=pl.UInt32, eager=True)
        return cls(rows, pl.DataFrame(schema=EFFECTS).with_row_index("decision"), NO_MERGES)

    def confirmed(self, recordings: pl.DataFrame) -> pl.DataFrame:
        """The pairs that people have linked."""
        if self.table.is_empty():
            return NO_PAIRS
        linked = recordings.join(self.table.filter(decided_status=LINKED), on="decision")
        return linked.select("recording", work="decided_works").explode("work")

    def rejected_pairs(self, recordings: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
        """The pairs that people have rejected. A medley with a missing part keeps the parts that are known."""
        if self.table.is_empty():
            return NO_PAIRS
        decided = recordings.select("recording", "decision").unique().join(self.table, on="decision")
        of_parts = parts.join(decided, left_on="medley", right_on="recording")
        return pl.concat(
            table.select("recording", work=column).explode("work").drop_nulls()
            for table, column in ((decided, "rejected"), (decided, "passed_over"), (of_parts, "rejected"))
        )

    def with_vetoes(self, verdicts: pl.DataFrame) -> pl.DataFrame:
        """Before the cut is chosen: the model may link nothing that people have decided or objected to."""
        if self.table.is_empty():
            return verdicts
        verdicts = verdicts.join(self.table, on="decision", how="left", maintain_order="left")
        decided, works = pl.col("decided_status"), pl.col("works").fill_null([])
        is_doubted = works.list.set_intersection("doubted").list.len() > 0
        is_backed = (decided == REVIEW) & (works.list.set_symmetric_difference("decided_works").list.len() == 0)
        # A veto keeps people's links out of the count of expected errors, where they would buy room for bad ones.
        veto_reason = (
            pl.when(decided.is_not_null() & ~is_backed.fill_null(False)).then(decided).when(is_doubted).then("doubt")
        )
        return verdicts.with_columns(veto_reason=pl.coalesce(veto_reason, "veto_reason"))

    def with_last_word(self, verdicts: pl.DataFrame) -> pl.DataFrame:
        """After the cut: what people decided takes the place of the model's verdict."""
        if self.table.is_empty():
            return verdicts
        decided, works = pl.col("decided_status"), pl.col("works").fill_null([])
        status, reason = pl.col("status"), pl.col("decided_reason")
        by_person = decided.is_not_null() & (status != LINKED)
        is_final = decided.is_in([LINKED, UNMATCHED])
        nothing_new = (status == UNMATCHED) | (works.list.set_difference("passed_over").list.len() == 0)
        still_missing = pl.col("passed_over").is_not_null() & nothing_new
        fitting = pl.when(works.list.len() > 0).then("reason").otherwise(pl.lit("No other work fits."))
        offered = pl.concat_list(pl.col("decided_works").fill_null([]), pl.col("offered").fill_null([]))
        return verdicts.with_columns(
            status=pl.when(by_person).then(decided).when(still_missing).then(pl.lit(UNMATCHED)).otherwise(status),
            works=pl.when(is_final).then("decided_works").otherwise(works),
            offered=pl.when(is_final)
            .then("decided_works")
            .otherwise(offered.list.unique(maintain_order=True))
            .list.head(OFFERED),
            probability=pl.when(is_final).then((decided == LINKED).cast(pl.Float64)).otherwise("probability"),
            method=pl.when(by_person).then(pl.lit(BY_PERSON)).otherwise("method"),
            reason=pl.when(by_person)
            .then(reason)
            .when(still_missing)
            .then(reason + " No new work fits.")
            .when(reason.is_not_null())
            .then(reason + " " + fitting)
            .otherwise("reason"),
        )


def stale_reason(consensus: Consensus, places: Mapping[Work, WorkStatus]) -> str | None:
    """Why an accepted work can no longer be linked, if so."""
    for work in consensus.works(ACCEPT):
        if consensus.final and (trouble := places[work].trouble):
            return f'{consensus.final.signature} linked it to "{work.title or ""}" ({work.work_id}), which {trouble}.'
    return None


def open_question(consensus: Consensus) -> str:
    if consensus.is_disputed:
        return "Reviewers disagree on it."
    return (
        f"It needs {consensus.votes} reviewers to agree, and {len({one.voter for one in consensus.unsettled})} voted."
    )


def _effects(
    consensus: Consensus, places: Mapping[Work, WorkStatus], namesakes: Mapping[Work, list[int]]
) -> dict[str, Any]:
    def rows(works: Sequence[Work]) -> list[int | None]:
        return [places[work].row for work in works if not places[work].trouble]

    final, rejected = consensus.final, consensus.works(REJECT)
    effects: dict[str, Any] = {"rejected": rows(rejected)}
    # A rejected work that was edited or renumbered may be another work now, or the same.
    doubted = [
        row for work in rejected if places[work].trouble for row in namesakes.get(work, [places[work].row])
    ] + rows([work for one in consensus.unsettled if one.kind == REJECT for work in one.works])
    effects |= {"doubted": [row for row in doubted if row is not None], "doubt": "a reviewer has objected to this work"}

    open_votes = [one for one in consensus.unsettled if one.kind != REJECT]
    if why := stale_reason(consensus, places):
        return effects | {"decided_status": REVIEW, "decided_reason": why}
    if final and final.kind == ACCEPT:
        reason = f"{final.signature} linked this recording to {' and '.join(final.work_ids)}."
        return effects | {"decided_status": LINKED, "decided_works": rows(final.works), "decided_reason": reason}
    if final and final.kind == NOT_OURS:
        reason = f"{final.signature} ruled that this recording is not ours."
        return effects | {"decided_status": UNMATCHED, "decided_works": [], "decided_reason": reason}
    if final:
        reason = f"{final.signature} found that the catalogue lacked its work."
        return effects | {"passed_over": rows(consensus.works(MISSING)), "decided_reason": reason}
    if open_votes:
        agreed = None if consensus.is_disputed else rows(open_votes[0].works if open_votes[0].kind == ACCEPT else [])
        return effects | {
            "decided_status": REVIEW,
            "decided_works": agreed or None,
            "decided_reason": open_question(consensus),
        }
    if rejected:
        names = " and ".join(work.work_id for work in rejected)
        return effects | {"decided_reason": f"Review ruled out {names}."}
    return effects
