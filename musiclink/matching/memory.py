"""What past links say of a run. They are those that people confirmed or names proved, and never the model's guesses."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from musiclink.core.frames import ROW, text_schema
from musiclink.core.identifiers import isrcs
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features
from musiclink.normalize import Normalizer
from musiclink.normalize.phrases import phrase_table

MEMORY_FEATURES: Features = {
    # Each counts acts, so that a song's own versions and repeats add nothing.
    "past_title_links": RISES,
    "past_title_links_elsewhere": FALLS,  # to another work, or to none
    "past_work_links": RISES,
    "past_use": EITHER,  # the log of how much more the work is used than the average one; 0 without a past
}
# `work` is null where a person found that the catalogue lacks it.
PAST_LINK = pl.Schema({**text_schema("title", "artist", "isrc"), "work": ROW})
PAST_COVERAGE = pl.Schema({"source": pl.String(), "recordings": pl.UInt32(), "proved": pl.UInt32()})
# The bounds of a gamma distribution's shape, which says how evenly use is spread over the works.
SHAPES = (0.02, 5.0)
FILLER_WORKS = 3


@dataclass(frozen=True)
class Memory:
    normalizer: Normalizer
    links: pl.DataFrame = field(default_factory=PAST_LINK.to_frame)
    coverage: pl.DataFrame = field(default_factory=PAST_COVERAGE.to_frame)

    @cached_property
    def acts(self) -> pl.DataFrame:
        """The distinct `act` and `work`."""
        links = self.links.drop_nulls("work")
        acts = phrase_table(self.normalizer.acts(links["artist"]))
        return acts.select(act="key", work=links["work"].gather(acts["row"])).unique()

    @cached_property
    def isrcs(self) -> pl.DataFrame:
        """The distinct `code` and `work`. A code that was linked to all sorts of works is a filler."""
        codes = self.links.select(code=isrcs(pl.col("isrc")), work="work").explode("code").drop_nulls().unique()
        return codes.filter(pl.len().over("code") < FILLER_WORKS)

    @cached_property
    def titles(self) -> pl.DataFrame:
        """`song`, `work`, and how many acts' `links` join the two."""
        first_acts = phrase_table(self.normalizer.acts(self.links["artist"])).unique("row", keep="first")
        sung = song_keys(self.links["title"], self.normalizer).join(first_acts, on="row", how="left")
        sung = sung.with_columns(self.links["work"].gather(sung["row"]))
        return sung.group_by("song", "work").agg(links=pl.col("key").n_unique())

    def suggested(self, texts: pl.DataFrame) -> pl.DataFrame:
        """The pairs of a recording and a work that its title was linked to, which blocking may not find."""
        songs = song_keys(texts["title"].head(len(texts) if len(self.links) else 0), self.normalizer)
        return songs.join(self.titles.drop_nulls("work"), on="song").select(recording="row", work="work")

    def past_coverage(self, sources: list[str | None]) -> np.ndarray:
        """For each of these sources, how many of its earlier recordings were proved, and how many there were."""
        named = pl.DataFrame({"source": sources}, {"source": pl.String})
        past = named.join(self.coverage, on="source", how="left", nulls_equal=True, maintain_order="left")
        return past.select("proved", "recordings").fill_null(0).cast(pl.Float64).to_numpy()

    def features(self, pairs: pl.DataFrame, works: int) -> pl.DataFrame:
        """MEMORY_FEATURES, row for row with pairs that have `song` and `work`. The catalogue has so many `works`."""
        if self.links.is_empty():
            return pl.DataFrame(dict.fromkeys(MEMORY_FEATURES, np.zeros(len(pairs), np.float32)))
        titles = self.titles.filter(pl.col("song").is_in(pairs["song"].implode()))
        counts = (
            pairs.select("song", "work")
            .join(titles, on=["song", "work"], how="left", maintain_order="left")
            .join(titles.group_by("song").agg(anywhere=pl.sum("links")), on="song", how="left", maintain_order="left")
            .join(self._uses, on="work", how="left", maintain_order="left")
            .fill_null(0)
        )
        uses = self._uses["uses"].cast(pl.Int64)
        mean = max(int(uses.sum()), 1) / works
        shape = np.clip(mean**2 / max(int((uses * (uses - 1)).sum()) / works - mean**2, 1e-12), *SHAPES)
        return counts.select(
            past_title_links="links",
            past_title_links_elsewhere=pl.col("anywhere") - pl.col("links"),
            past_work_links="uses",
            past_use=((pl.col("uses") + shape) / (mean + shape)).log(),
        ).cast(pl.Float32)

    @cached_property
    def _uses(self) -> pl.DataFrame:
        return self.titles.drop_nulls("work").group_by("work").agg(uses=pl.sum("links"))


def song_keys(titles: pl.Series, normalizer: Normalizer) -> pl.DataFrame:
    """`row` and `song`, the key of its clean form, for the titles that say anything."""
    forms = phrase_table(normalizer.titles.forms(titles))
    return forms.filter(pl.col("row").is_first_distinct()).select("row", song="key")
