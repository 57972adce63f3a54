"""What a link comes to under today's decisions, which may have been made long after the linking."""

import polars as pl

from musiclink.books.schemas import STANDING, shaped
from musiclink.core.schemas import (
    BY_PAYMENT,
    BY_PERSON,
    LINKED,
    LIST_SEPARATOR,
    RECORDING_COLUMNS,
    REVIEW,
    UNMATCHED,
)
from musiclink.linking.reversals import standing_payments
from musiclink.store.database import decisions_in
from musiclink.store.decisions import MERGE, MISSING, REJECT
from musiclink.store.keys import recording_keys, without_isrc
from musiclink.store.stored_decisions import StoredDecisions

_AS_GIVEN = {
    "status": pl.col("match_status"),
    "work_id": pl.when(match_status=LINKED).then("match_work_id"),
    "work_title": pl.col("match_title"),
    "work_writers": pl.col("match_writers"),
    "method": pl.col("match_method"),
    "score": pl.col("match_score"),
    "reason": pl.col("match_reason"),
}
_WORK_LISTS = ("decided_works", "rejected", "passed_over", "doubted")


def work_ids(cell: pl.Expr) -> pl.Expr:
    """A link's cell as a sorted list."""
    return cell.str.split(LIST_SEPARATOR).list.eval(pl.element().str.strip_chars()).list.unique().list.sort()


def standing_of(links: pl.DataFrame, decisions: StoredDecisions | None, works: pl.DataFrame) -> pl.DataFrame:
    """STANDING for each GIVEN_LINK, and whether it `is_void`: a person has ruled it out, and named no other work."""
    links = links.with_columns(**_AS_GIVEN, is_void=False)
    if decisions is not None and links.height:
        links = _merged(_decided(links, decisions), decisions.merges)
        # A work that a person named is known by today's title, so that a later reuse of its id is noticed.
        today = links.select("work_id").join(works, on="work_id", how="left", maintain_order="left")
        is_other = pl.col("work_id").ne_missing(pl.col("match_work_id")) | (pl.col("method") == BY_PERSON)
        links = links.with_columns(
            work_title=pl.when(is_other).then(today["title"]).otherwise("work_title"),
            work_writers=pl.when(is_other).then(today["writers"]).otherwise("work_writers"),
        )
    return shaped(links, STANDING).with_columns(links["is_void"])


def reopened(links: pl.DataFrame, decisions: StoredDecisions | None, revision: int) -> pl.Series:
    """Whether each link may have been made under a rejection or a merge that was undone after that revision."""
    flags = pl.repeat(False, links.height, eager=True)
    if decisions is None or links.is_empty():
        return flags
    undone = decisions.history.filter(pl.col("revision") > revision, pl.col("undone_at").is_not_null())
    if (refusals := undone.filter(pl.col("kind").is_in([REJECT, MISSING]))).height:
        flags |= _keys(links, decisions).is_in(without_isrc(refusals["key"]).implode()).fill_null(False)
    merged = [work_id for merge in decisions_in(undone.filter(kind=MERGE)) for work_id in merge.work_ids]
    return flags | links["match_work_id"].is_in(merged).fill_null(False)


def _decided(links: pl.DataFrame, decisions: StoredDecisions) -> pl.DataFrame:
    links = links.hstack(_effects(links, decisions))
    by_person = (links["match_method"] == BY_PERSON).arg_true()
    # A person's link from other books stands; one whose decision this store has seen withdrawn does not.
    is_known = (
        _keys(links[by_person], decisions).is_in(without_isrc(decisions.history["key"]).implode()).fill_null(False)
    )
    links = links.with_columns(
        was_decided_here=pl.repeat(False, links.height, eager=True).scatter(by_person, is_known),
        follows_payment=_follow_a_payment(links, decisions),
    )
    decided, given = pl.col("decided_status"), work_ids(pl.col("work_id"))
    offered = pl.coalesce(given, work_ids(pl.col("match_candidates")), pl.lit([], pl.List(pl.String)))
    is_backed = (decided == REVIEW) & (given == pl.col("decided_works"))
    is_refused = (
        pl.concat_list(given, _kept(given, decisions.merges))
        .list.set_intersection(pl.concat_list(pl.col("rejected", "doubted").fill_null([])))
        .list.len()
        > 0
    )
    is_missing = offered.list.set_difference("passed_over").list.len() == 0
    outcome = (
        pl.when(pl.col("follows_payment") | is_backed)
        .then(None)
        .when(decided.is_not_null())
        .then(decided)
        .when(pl.col("passed_over").is_not_null() & (is_missing | pl.col("was_decided_here")))
        .then(pl.lit(UNMATCHED))
        .when(pl.col("was_decided_here") | is_refused)
        .then(pl.lit(REVIEW))
    )
    stays, is_final = pl.col("outcome").is_null(), pl.col("outcome").is_not_null() & decided.is_not_null()
    withdrawn = pl.lit("The decision that linked it no longer stands.")
    return links.with_columns(outcome=outcome).with_columns(
        status=pl.coalesce("outcome", "status"),
        work_id=pl.when(stays)
        .then("work_id")
        .when(outcome=LINKED)
        .then(pl.col("decided_works").list.join(LIST_SEPARATOR)),
        method=pl.when(is_final).then(pl.lit(BY_PERSON)).when(stays | ~pl.col("was_decided_here")).then("method"),
        score=pl.when(stays).then("score").otherwise((pl.col("outcome") == LINKED).cast(pl.Float64)),
        reason=pl.when(stays).then("reason").otherwise(pl.coalesce("decided_reason", withdrawn)),
        is_void=~stays & decided.is_null() & (pl.col("was_decided_here") | is_refused).fill_null(False),
    )


def _effects(links: pl.DataFrame, decisions: StoredDecisions) -> pl.DataFrame:
    """Row for row, what the decisions say of each recording, with works by their ids."""
    decided = decisions.for_recordings(links.select(RECORDING_COLUMNS))
    rows = pl.concat(decided.table[name].explode() for name in _WORK_LISTS).drop_nulls().unique()
    ids = decisions.finder.catalogue.rows(rows)["work_id"]
    named = pl.element().replace_strict(rows, ids, default=None, return_dtype=pl.String)
    table = decided.table.select("decided_status", "decided_reason", pl.col(_WORK_LISTS).list.eval(named).list.sort())
    return table.select(pl.all().gather(decided.rows))


def _follow_a_payment(links: pl.DataFrame, decisions: StoredDecisions) -> pl.Series:
    """No decision moves a reversal from the work that was paid. One made since settles which work that was."""
    flags = (links["match_method"] == BY_PAYMENT).fill_null(False)
    if len(in_doubt := (flags & (links["match_status"] != LINKED)).arg_true()):
        recordings = links[in_doubt].select(RECORDING_COLUMNS)
        unsettled = standing_payments(recordings.unique(), decisions).select(*RECORDING_COLUMNS, is_open=True)
        found = recordings.join(unsettled, on=RECORDING_COLUMNS, how="left", nulls_equal=True, maintain_order="left")
        flags = flags.scatter(in_doubt, found["is_open"].fill_null(False))
    return flags


def _merged(links: pl.DataFrame, merges: pl.DataFrame) -> pl.DataFrame:
    if merges.is_empty():
        return links
    ids = work_ids(pl.col("work_id"))
    kept = _kept(ids, merges)
    is_moved = (ids != kept) & ~pl.col("follows_payment")
    return links.with_columns(
        work_id=pl.when(is_moved).then(kept.list.join(LIST_SEPARATOR)).otherwise("work_id"),
        reason=pl.when(is_moved)
        .then(pl.format("{} was merged into {}.", "work_id", kept.list.join(LIST_SEPARATOR)))
        .otherwise("reason"),
    )


def _kept(ids: pl.Expr, merges: pl.DataFrame) -> pl.Expr:
    return ids.list.eval(pl.element().replace(merges["work_id"], merges["kept_id"])).list.unique().list.sort()


def _keys(links: pl.DataFrame, decisions: StoredDecisions) -> pl.Series:
    """A decision may have held for the same text under another ISRC."""
    return without_isrc(recording_keys(links, decisions.finder.normalizer))
