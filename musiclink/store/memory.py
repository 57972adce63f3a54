"""Derives the matcher's memory from the store whenever that is read, so an undo withdraws what a decision taught."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from musiclink.catalogue.index.identifiers import ISRC
from musiclink.core.frames import ROW
from musiclink.core.schemas import BY_PERSON, LIST_SEPARATOR, RECORDING_COLUMNS
from musiclink.matching.memory import KEYED_LINK, PAST_COVERAGE, PAST_LINK, Memory, keyed_links, song_keys
from musiclink.matching.merged import as_kept
from musiclink.matching.reasons import tells_of_proof
from musiclink.normalize import Normalizer
from musiclink.store.consensus import consensus_by_key
from musiclink.store.database import DecisionStore
from musiclink.store.decisions import ACCEPT, ALIAS, MERGE, PAGE_SOURCE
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
        """RECORDING_COLUMNS and KEYED_LINK, where the work's id still names the same one."""
        links = self._links.filter(_is_proved).drop("source", "method", "score", "reasons", "lines").unique()
        rows = self.finder.rows_of(links["work_id"].unique())
        links = links.with_columns(work=pl.col("work_id").replace_strict(rows, default=None, return_dtype=ROW))
        links = links.drop_nulls("work")
        today = self.finder.catalogue.rows(links["work"])
        links = links.filter(~are_other_works(links["work_title", "work_writers"], today["title", "writers"]))
        keyed = keyed_links(links, self.finder.normalizer).with_columns(code=pl.col("codes").list.first())
        # The catalogue's word on an ISRC goes before what a run proved.
        listed = self.finder.catalogue.identified(ISRC, keyed["code"].drop_nulls().unique())["code"]
        keyed = keyed.with_columns(codes=pl.when(~pl.col("code").is_in(listed.implode())).then(pl.concat_list("code")))
        return links.select(RECORDING_COLUMNS).hstack(keyed.drop("code")).drop_nulls("song")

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


@dataclass(frozen=True)
class Taught:
    """What a store's history teaches up to a revision. Keys are slow to work out, so it is carried on with the news."""

    revision: int = 0
    decided: pl.DataFrame = field(default_factory=pl.Schema({"key": pl.String(), **KEYED_LINK}).to_frame)
    # Each `row` of the closed books' proved links whose song a decision names, and its key `without_isrc`.
    suspects: pl.DataFrame = field(default_factory=pl.Schema({"row": ROW, "key": pl.String()}).to_frame)

    def after(self, history: pl.DataFrame, closed: ClosedBooks | None, finder: WorkFinder) -> Taught:
        """`history` has keys, and continues the one that this was taught by, with the same closed books."""
        news = history.filter(pl.col("revision") > self.revision)
        if news.is_empty():
            return self
        is_affected = pl.col("key").is_in(news["key"].implode())
        decided = pl.concat([self.decided.filter(~is_affected), _decided(history.filter(is_affected), finder)])
        suspects = self.suspects
        if closed and closed.last is not None:
            is_named = pl.col("song").is_in(song_keys(news["title"], finder.normalizer)["song"].implode())
            new = closed.proved.with_row_index("row").filter(is_named).join(suspects, on="row", how="anti")
            suspects = pl.concat(
                [suspects, new.select("row", key=without_isrc(recording_keys(new, finder.normalizer)))]
            )
        return Taught(news.select(pl.max("revision")).item(), decided, suspects)

    def memory(
        self, history: pl.DataFrame, closed: ClosedBooks | None, merges: pl.DataFrame, normalizer: Normalizer
    ) -> Memory:
        """`merges` has rows of the catalogue. A proved link is left out once people have had a say on its recording."""
        links = self.decided.drop("key")
        # A table of past links is imported without having seen any decision, unlike the answers to a queue.
        reviewed = ((history["source"] == PAGE_SOURCE) | (history["seen"] > 0)).sum()
        if closed is None or closed.last is None:
            return Memory(normalizer, as_kept(links, merges), is_fair_sample=2 * reviewed < len(history))
        standing = without_isrc(history["key"].filter(history["undone_at"].is_null()))
        overruled = self.suspects.filter(pl.col("key").is_in(standing.implode()))
        proved = closed.proved.select(*KEYED_LINK).with_row_index("row").join(overruled, on="row", how="anti")
        # What names proved is no fair sample either: it lacks the songs that only cover acts play.
        links = as_kept(pl.concat([links, proved.drop("row")]), merges)
        return Memory(normalizer, links, closed.coverage, is_fair_sample=False)


def _decided(history: pl.DataFrame, finder: WorkFinder) -> pl.DataFrame:
    """The `key` and KEYED_LINK of each recording that is settled. A medley says nothing of one title or one ISRC."""
    settled = consensus_by_key(history.filter(~pl.col("kind").is_in([ALIAS, MERGE])))
    finals = {key: one.final for key, one in settled.items() if one.final}
    finals = {key: final for key, final in finals.items() if final.kind != ACCEPT or len(final.works) == 1}
    statuses = finder.locate(final.works[0] for final in finals.values() if final.kind == ACCEPT)
    rows = []
    for key, final in finals.items():
        status, line = statuses[final.works[0]] if final.kind == ACCEPT else None, final.recording
        if not (status and status.trouble):
            rows.append((key, line.title, line.artist, line.isrc, status and status.row))
    links = pl.DataFrame(rows, {"key": pl.String, **PAST_LINK}, orient="row")
    return links.select("key").hstack(keyed_links(links, finder.normalizer))
