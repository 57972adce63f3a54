"""Derives the matcher's memory from the store whenever that is read, so an undo withdraws what a decision taught."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from musiclink.catalogue.index.identifiers import ISRC
from musiclink.core.frames import ROW
from musiclink.core.identifiers import isrcs
from musiclink.core.schemas import BY_PERSON, LIST_SEPARATOR, RECORDING_COLUMNS
from musiclink.matching.memory import PAST_COVERAGE, PAST_LINK, Memory, song_keys
from musiclink.matching.merged import as_kept
from musiclink.matching.reasons import tells_of_proof
from musiclink.store.consensus import consensus_by_key
from musiclink.store.database import DecisionStore
from musiclink.store.decisions import ACCEPT, ALIAS, MERGE
from musiclink.store.keys import recording_keys, without_isrc
from musiclink.store.ledger import CLOSED_LINKS, closed_links
from musiclink.store.works import WorkFinder, are_other_works

SURE = 0.99


@dataclass(frozen=True)
class ClosedBooks:
    """What the closed distributions proved. It is read when first needed, and holds until another is closed."""

    path: Path
    last: int | None  # the number of the last one
    finder: WorkFinder

    @cached_property
    def coverage(self) -> pl.DataFrame:
        is_known = _is_proved | ((pl.col("method") == BY_PERSON) & pl.col("work_id").is_not_null())
        recordings = self._links.group_by("source", *RECORDING_COLUMNS).agg(proved=is_known.any())
        return recordings.group_by("source").agg(recordings=pl.len(), proved=pl.sum("proved")).cast(PAST_COVERAGE)

    @cached_property
    def proved(self) -> pl.DataFrame:
        """RECORDING_COLUMNS, `song` and `work`, where the work's id still names the same one."""
        links = self._links.filter(_is_proved).drop("source", "method", "score", "reasons", "lines").unique()
        rows = self.finder.rows_of(links["work_id"].unique())
        links = links.with_columns(work=pl.col("work_id").replace_strict(rows, default=None, return_dtype=ROW))
        links = links.drop_nulls("work")
        today = self.finder.catalogue.rows(links["work"])
        links = links.filter(~are_other_works(links["work_title", "work_writers"], today["title", "writers"]))
        songs = song_keys(links["title"], self.finder.normalizer)
        return links[songs["row"]].select(*RECORDING_COLUMNS, "work", song=songs["song"])

    @cached_property
    def _links(self) -> pl.DataFrame:
        if self.last is None:
            return CLOSED_LINKS.to_frame()
        with DecisionStore(self.path, read_only=True) as store:
            return closed_links(store)


_is_proved = (
    (pl.col("score") >= SURE)
    & tells_of_proof(pl.col("reasons"))
    & ~pl.col("work_id").str.contains(LIST_SEPARATOR, literal=True)
).fill_null(False)


def memory_of(history: pl.DataFrame, closed: ClosedBooks | None, merges: pl.DataFrame, finder: WorkFinder) -> Memory:
    """`history` has keys, and `merges` has rows of the catalogue."""
    links = _decided(history, finder)
    if closed is None or closed.last is None:
        return Memory(finder.normalizer, as_kept(links, merges))
    links = pl.concat([links, _not_overruled(closed.proved, history, finder)])
    return Memory(finder.normalizer, as_kept(links, merges), closed.coverage)


def _decided(history: pl.DataFrame, finder: WorkFinder) -> pl.DataFrame:
    """PAST_LINK for each recording that people have settled. A medley says nothing of one title or one ISRC."""
    settled = consensus_by_key(history.filter(~pl.col("kind").is_in([ALIAS, MERGE]))).values()
    finals = [one.final for one in settled if one.final and (one.final.kind != ACCEPT or len(one.final.works) == 1)]
    statuses = finder.locate(final.works[0] for final in finals if final.kind == ACCEPT)
    links = []
    for final in finals:
        status = statuses[final.works[0]] if final.kind == ACCEPT else None
        if not (status and status.trouble):
            links.append((final.recording.title, final.recording.artist, final.recording.isrc, status and status.row))
    return pl.DataFrame(links, PAST_LINK, orient="row")


def _not_overruled(proved: pl.DataFrame, history: pl.DataFrame, finder: WorkFinder) -> pl.DataFrame:
    """PAST_LINK, but for the recordings that people have since had a say on, and the ISRCs that the catalogue has."""
    standing = history.filter(pl.col("undone_at").is_null())
    # Keys are slow to work out, so only the songs that were decided get them.
    is_suspect = pl.col("song").is_in(song_keys(standing["title"], finder.normalizer)["song"].implode())
    suspects = proved.filter(is_suspect)
    keys = without_isrc(recording_keys(suspects, finder.normalizer))
    undecided = ~keys.is_in(without_isrc(standing["key"]).implode()).fill_null(False)
    links = pl.concat([proved.filter(~is_suspect), suspects.filter(undecided)])
    links = links.with_columns(isrcs(pl.col("isrc")).list.first().alias("isrc"))
    listed = finder.catalogue.identified(ISRC, links["isrc"].drop_nulls().unique())["code"]
    return links.with_columns(pl.when(~pl.col("isrc").is_in(listed.implode())).then("isrc")).select(*PAST_LINK)
