"""What past links say of a run. They are those that people confirmed or names proved, and never the model's guesses."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from musiclink.core.frames import NO_PAIRS, PAIR, ROW, collected, rows_among, text_schema
from musiclink.core.identifiers import isrcs
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features
from musiclink.normalize import Normalizer
from musiclink.normalize.phrases import phrase_table

MEMORY_FEATURES: Features = {
    # Each counts acts, so that a song's own versions and repeats add nothing.
    "past_title_links": RISES,
    "past_title_links_elsewhere": FALLS,  # to another work, or to none
    "past_work_links": RISES,
    "past_use": EITHER,  # the log of how much more the work is used than the average one
}
# `work` is null where a person found that the catalogue lacks it.
PAST_LINK = pl.Schema({**text_schema("title", "artist", "isrc"), "work": ROW})
# A past link as it is looked up: by the keys of its title and its acts, and by its ISRCs.
KEYED_LINK = pl.Schema({"song": pl.UInt64(), "acts": pl.List(pl.UInt64), "codes": pl.List(pl.String), "work": ROW})
PAST_COVERAGE = pl.Schema({"source": pl.String(), "recordings": pl.UInt32(), "proved": pl.UInt32()})
# The bounds of a gamma distribution's shape, which says how evenly use is spread over the works.
SHAPES = (0.02, 5.0)
FILLER_WORKS = 3


@dataclass(frozen=True)
class Memory:
    normalizer: Normalizer
    links: pl.DataFrame = field(default_factory=KEYED_LINK.to_frame)
    coverage: pl.DataFrame = field(default_factory=PAST_COVERAGE.to_frame)
    # Reviewers see only doubtful lines. If the links are mostly theirs, a work without any may be used as much as any.
    is_fair_sample: bool = True

    def works_of(self, acts: pl.Series) -> pl.DataFrame:
        """The distinct `act` and `work` of these acts' links."""
        return rows_among(self._acts, "act", acts)

    def linked_isrcs(self, codes: pl.Series) -> pl.DataFrame:
        """The distinct `code` and `work` of these ISRCs' links."""
        return rows_among(self._isrcs, "code", codes)

    @cached_property
    def _acts(self) -> pl.DataFrame:
        return self.links.select(act="acts", work="work").explode("act").drop_nulls().unique().sort("act")

    @cached_property
    def _isrcs(self) -> pl.DataFrame:
        """A code that was linked to all sorts of works is a filler."""
        codes = self.links.select(code="codes", work="work").explode("code").drop_nulls().unique()
        return codes.filter(pl.len().over("code") < FILLER_WORKS).sort("code")

    @cached_property
    def _titles(self) -> pl.DataFrame:
        """`song`, `work`, and how many acts' `links` join the two."""
        sung = self.links.select("song", "work", act=pl.col("acts").list.first()).drop_nulls("song")
        return sung.group_by("song", "work").agg(links=pl.col("act").n_unique()).sort("song")

    def suggested(self, texts: pl.DataFrame) -> pl.DataFrame:
        """The pairs of a recording and a work that its title was linked to, which blocking may not find."""
        if self.links.is_empty():
            return NO_PAIRS
        songs = song_keys(texts["title"], self.normalizer)
        linked = rows_among(self._titles, "song", songs["song"]).lazy().drop_nulls("work")
        return collected(songs.lazy().join(linked, on="song").select(recording="row", work="work"))

    def past_coverage(self, sources: list[str | None]) -> np.ndarray:
        """For each of these sources, how many of its earlier recordings were proved, and how many there were."""
        past = {source: (proved, recordings) for source, recordings, proved in self.coverage.iter_rows()}
        return np.array([past.get(source, (0, 0)) for source in sources], float).reshape(-1, 2)

    def features(self, pairs: pl.DataFrame, songs: pl.DataFrame, works: int) -> pl.DataFrame:
        """MEMORY_FEATURES, row for row with pairs, given the recordings' `songs`, and how many `works` there are."""
        if self.links.is_empty():
            return pl.DataFrame(dict.fromkeys(MEMORY_FEATURES, np.zeros(len(pairs), np.float32)))
        titles = rows_among(self._titles, "song", songs["song"]).lazy()
        uses, total, repeats = self._uses
        counts = (
            pairs[PAIR]
            .lazy()
            .join(songs.lazy(), on="recording", how="left", maintain_order="left")
            .join(titles, on=["song", "work"], how="left", maintain_order="left")
            .join(titles.group_by("song").agg(anywhere=pl.sum("links")), on="song", how="left", maintain_order="left")
            .join(rows_among(uses, "work", pairs["work"]).lazy(), on="work", how="left", maintain_order="left")
            .select_seq(pl.col("links", "anywhere", "uses").fill_null(0))
        )
        mean = max(total, 1) / works
        shape = np.clip(mean**2 / max(repeats / works - mean**2, 1e-12), *SHAPES)
        features = counts.select_seq(
            past_title_links="links",
            past_title_links_elsewhere=pl.col("anywhere") - pl.col("links"),
            past_work_links="uses",
            past_use=((pl.col("uses") + shape) / (mean + shape)).log().clip(None if self.is_fair_sample else 0),
        )
        return collected(features.cast(pl.Float32))

    @cached_property
    def _uses(self) -> tuple[pl.DataFrame, int, int]:
        """Each `work`'s `uses`; their sum; and how many ordered pairs of them share a work."""
        table = self._titles.drop_nulls("work").group_by("work").agg(uses=pl.sum("links")).sort("work")
        uses = table["uses"].cast(pl.Int64)
        return table, int(uses.sum()), int((uses * (uses - 1)).sum())


def keyed_links(links: pl.DataFrame, normalizer: Normalizer) -> pl.DataFrame:
    """KEYED_LINK, row for row with PAST_LINK."""
    acts = phrase_table(normalizer.acts(links["artist"])).group_by("row").agg(acts="key")
    return (
        links.with_row_index("row")
        .join(song_keys(links["title"], normalizer), on="row", how="left", maintain_order="left")
        .join(acts, on="row", how="left", maintain_order="left")
        .select("song", "acts", codes=isrcs(pl.col("isrc")), work="work")
    )


def song_keys(titles: pl.Series, normalizer: Normalizer) -> pl.DataFrame:
    """`row` and `song`, the key of its clean form, for the titles that say anything."""
    forms = normalizer.titles.forms(titles)
    rows = np.flatnonzero(np.diff(forms.row_starts)).astype(np.uint32)
    return pl.DataFrame({"row": rows, "song": forms.keys[forms.row_starts[rows]]})
