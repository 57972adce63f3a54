"""Finds and compares the candidates of a whole log, a batch at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import CANDIDATES
from musiclink.core.compiled import in_parallel
from musiclink.core.progress import Progress, silent
from musiclink.matching.features import compare
from musiclink.matching.rarity import Rarity, sum_by_phrase
from musiclink.normalize import CleanRecordings, Normalizer
from musiclink.normalize.phrases import Phrases, phrase_table
from musiclink.normalize.titles import FRAGMENT

RECORDINGS_PER_BATCH = 12_000
WORKS_PER_BATCH = 40_000
PAIR = ["recording", "work"]
NO_PAIRS = pl.DataFrame(schema=dict.fromkeys(PAIR, pl.UInt32))


@dataclass(frozen=True)
class CandidatePairs:
    """`recording` is a row of `recordings`, and `work` a row of the catalogue."""

    recordings: pl.DataFrame  # title, artist, writers
    catalogue: Catalogue
    confirmed: pl.DataFrame  # recording, work: the links that people made
    pairs: pl.DataFrame  # recording, work, identified, and the pair's features
    # What the context is worked out from. A batch that is handed its context has none of them.
    songs: pl.DataFrame = field(default_factory=pl.DataFrame)  # recording, song (its title's key), rarity (its least)
    acts: pl.DataFrame = field(default_factory=pl.DataFrame)  # recording, act
    writers: pl.DataFrame = field(default_factory=pl.DataFrame)  # recording, person
    context: pl.DataFrame | None = None

    def credits(self, works: np.ndarray) -> pl.DataFrame:
        """`work` and `person`, for these works' writers and performers."""

        def of_batch(start: int, stop: int) -> pl.DataFrame:
            names = phrase_table(self.catalogue.normalizer.work_names(self.catalogue.rows(works[start:stop])))
            return names.select(work=pl.Series(works[start:stop], dtype=pl.UInt32).gather(names["row"]), person="key")

        return pl.concat(in_parallel(of_batch, len(works), WORKS_PER_BATCH))


def survey(
    recordings: pl.DataFrame,
    catalogue: Catalogue,
    normalizer: Normalizer,
    rarity: Rarity,
    *,
    screen: Callable[[pl.DataFrame], pl.DataFrame] = lambda pairs: pairs,
    identified: pl.DataFrame = NO_PAIRS,
    confirmed: pl.DataFrame = NO_PAIRS,
    progress: Progress = silent,
) -> CandidatePairs:
    """`screen` thins out each batch's pairs. The `identified` pairs are compared whether blocking finds them or not."""
    known = identified[PAIR].unique().sort(PAIR)
    done: list[int] = []

    def of_batch(start: int, stop: int) -> dict[str, pl.DataFrame]:
        here = batch_of(known, start, stop - start)
        tables = survey_batch(recordings[start:stop], catalogue, normalizer, rarity, screen, here)
        done.append(stop - start)
        progress("Comparing candidates", sum(done), len(recordings))
        return numbered_from(start, tables)

    progress("Comparing candidates", 0, len(recordings))
    batches = in_parallel(of_batch, len(recordings), RECORDINGS_PER_BATCH)
    return CandidatePairs(recordings, catalogue, confirmed, **joined(batches))


def survey_batch(
    recordings: pl.DataFrame,
    catalogue: Catalogue,
    normalizer: Normalizer,
    rarity: Rarity,
    screen: Callable[[pl.DataFrame], pl.DataFrame],
    identified: pl.DataFrame,
) -> dict[str, pl.DataFrame]:
    cleaned = normalizer.recordings(recordings)
    pairs = catalogue.blocker.candidates(cleaned, CANDIDATES)
    pairs = pairs.join(identified.with_columns(identified=True), on=PAIR, how="full", coalesce=True).sort(PAIR)
    return {
        "pairs": screen(_compared(pairs.fill_null(0).fill_null(False), cleaned, catalogue, rarity)),
        "songs": _songs(rarity.title_words.weigh(cleaned.titles)),
        "acts": phrase_table(cleaned.acts).select(recording="row", act="key"),
        "writers": phrase_table(cleaned.writers).select(recording="row", person="key"),
    }


def batch_of(table: pl.DataFrame, start: int, size: int) -> pl.DataFrame:
    """From a table in order of `recording`, the rows of `size` recordings, numbered as their batch numbers them."""
    first, stop = table["recording"].search_sorted(pl.Series([start, start + size], dtype=pl.UInt32))
    return table[first:stop].with_columns(pl.col("recording") - start)


def numbered_from(start: int, batch: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    return {name: table.with_columns(pl.col("recording") + start) for name, table in batch.items()}


def joined(batches: Sequence[Mapping[str, pl.DataFrame]]) -> dict[str, pl.DataFrame]:
    return {name: pl.concat((batch[name] for batch in batches), rechunk=True) for name in batches[0]}


def _compared(pairs: pl.DataFrame, recordings: CleanRecordings, catalogue: Catalogue, rarity: Rarity) -> pl.DataFrame:
    rows = pairs["recording"].to_numpy()
    distinct, work_rows = np.unique(pairs["work"].to_numpy(), return_inverse=True)
    works = catalogue.normalizer.works(catalogue.rows(distinct))
    titled = (np.diff(recordings.titles.row_starts)[rows] > 0) & (np.diff(works.titles.row_starts)[work_rows] > 0)
    features = compare(recordings, works, rows[titled], work_rows[titled], rarity)
    return (
        pairs.filter(titled)
        .hstack(features)
        .with_columns(
            bm25_share=(pl.col("bm25") / pl.col("bm25").max().over("recording")).fill_nan(0),
            works_titled=catalogue.blocker.works_titled(features["title_key"].to_numpy(writable=True)),
        )
    )


def _songs(titles: Phrases) -> pl.DataFrame:
    forms = phrase_table(titles).with_columns(rarity=sum_by_phrase(titles, titles.rarities))
    return (
        forms.filter(pl.col("kind") < FRAGMENT)
        .group_by(recording="row")
        .agg(song=pl.col("key").first(), rarity=pl.col("rarity").min())
    )
