"""Siblings are lines with one title and the same names, and different ISRCs or none.

Mostly they are one song, released again, and a decision on one holds for all. But an act may have two songs of a title.
"""

import numpy as np
import polars as pl

from musiclink.matching.candidates import credits_of
from musiclink.normalize.phrases import phrase_table
from musiclink.store.consensus import Consensus, consensus_by_key
from musiclink.store.decisions import ACCEPT, REJECT
from musiclink.store.keys import without_isrc
from musiclink.store.works import WorkFinder

# In the place of a key, and as the reason.
UNSURE = "A line with this title and artist was decided, but it has another ISRC and may be another song."


def deciding_keys(keys: pl.Series, history: pl.DataFrame, finder: WorkFinder) -> pl.Series:
    """For each key: itself if it has a decision, else a sibling's that has one, or UNSURE."""
    standing = history.filter(pl.col("undone_at").is_null())
    undecided = keys.filter(~keys.is_in(standing["key"].implode())).unique()
    related = standing.filter(without_isrc(standing["key"]).is_in(without_isrc(undecided).implode()))
    if related.is_empty():
        return keys
    by_key = consensus_by_key(related)
    siblings = pl.DataFrame({"key": list(by_key)}).with_columns(
        bare=without_isrc(pl.Series(list(by_key))),
        outcome=pl.Series([_outcome(consensus) for consensus in by_key.values()]),
        has_namesake=pl.Series(_have_namesakes(list(by_key.values()), finder)),
    )
    # A decision on a line with no ISRC was made on the text alone, and so holds for whatever has that text.
    on_text = pl.col("key") == pl.col("bare")
    chosen = siblings.group_by("bare").agg(
        on_text=pl.col("key").filter(on_text).first(),
        latest=pl.col("key").last(),
        disagree=pl.col("outcome").n_unique() > 1,
        has_namesake=pl.col("has_namesake").any(),
    )
    lines = pl.DataFrame({"key": undecided, "bare": without_isrc(undecided)}).join(chosen, on="bare")
    is_unsure = pl.col("disagree") | (pl.col("has_namesake") & ~on_text)
    lines = lines.with_columns(new=pl.coalesce("on_text", pl.when(is_unsure).then(pl.lit(UNSURE)), "latest"))
    return keys.replace(lines["key"], lines["new"])


def _outcome(consensus: Consensus) -> str:
    if final := consensus.final:
        return f"{final.kind} {sorted(final.work_ids) if final.kind == ACCEPT else ''}"
    return f"{sorted(work.work_id for work in consensus.works(REJECT))} {bool(consensus.unsettled)}"


def _have_namesakes(consensuses: list[Consensus], finder: WorkFinder) -> list[bool]:
    """For each, whether the accepted work's title is also another's that shares a name with it, or with the line."""
    finals = [(at, one.final) for at, one in enumerate(consensuses) if one.final and one.final.kind == ACCEPT]
    accepted = [(at, final.recording.artist, work) for at, final in finals for work in final.works]
    namesakes = finder.namesakes(list(dict.fromkeys(work for _, _, work in accepted)))
    rows = finder.rows_of(work.work_id for _, _, work in accepted)
    pairs = pl.DataFrame(
        [(at, artist, rows.get(work.work_id), row) for at, artist, work in accepted for row in namesakes.get(work, [])],
        {"at": pl.UInt32, "artist": pl.String, "work": pl.UInt32, "other": pl.UInt32},
        orient="row",
    ).filter(pl.col("work") != pl.col("other"))
    found = np.zeros(len(consensuses), bool)
    if len(pairs):
        credits = credits_of(np.unique(pairs["work", "other"].to_numpy()), finder.catalogue)
        acts = phrase_table(finder.normalizer.acts(pairs["artist"]))
        people = pl.concat([pairs.join(credits, on="work"), pairs[acts["row"]].with_columns(person=acts["key"])])
        found[people.join(credits, left_on=["other", "person"], right_on=["work", "person"])["at"].to_numpy()] = True
    return list(found.tolist())
