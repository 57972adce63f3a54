"""A run's recordings, each compared with the works that blocking finds for it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import CANDIDATES
from musiclink.core.compiled import in_parallel
from musiclink.core.frames import CANDIDATE, PAIR, ROW, conformed
from musiclink.matching.features import PAIR_FEATURES, compare
from musiclink.matching.rarity import Rarity, sum_by_phrase
from musiclink.normalize import CleanRecordings
from musiclink.normalize.phrases import Phrases, phrase_table
from musiclink.normalize.titles import FRAGMENT

WORKS_PER_BATCH = 40_000
COMPARED_PAIR = pl.Schema(
    {
        **CANDIDATE,
        "identified": pl.Boolean(),  # an identifier on the line names the work
        **dict.fromkeys(PAIR_FEATURES, pl.Float32()),
        "title_key": pl.UInt64(),
        "bm25_share": pl.Float32(),
        "settings_differ": pl.Boolean(),  # the two titles name different keys or instruments
        # What reasons and vetoes read of the context. They are false unless a matcher works the context out.
        "act_tied_to_writer": pl.Boolean(),
        "other_titles_lead_to_writer": pl.Boolean(),
        "title_was_linked_here": pl.Boolean(),
        "titles_mean_the_same": pl.Boolean(),
        "source_is_small": pl.Boolean(),
    }
)


class RecordingKeys(NamedTuple):
    """What the context needs to know of the recordings themselves."""

    songs: pl.DataFrame  # recording, song (its title's key), rarity (its least)
    acts: pl.DataFrame  # recording, act
    writers: pl.DataFrame  # recording, person


@dataclass(frozen=True)
class CandidatePairs:
    """`recording` is a row of `recordings`, and `work` a row of the catalogue."""

    recordings: pl.DataFrame  # TEXT
    catalogue: Catalogue
    pairs: pl.DataFrame  # COMPARED_PAIR, in order of recording


def blocked(recordings: CleanRecordings, catalogue: Catalogue, identified: pl.DataFrame) -> pl.DataFrame:
    """CANDIDATE and `identified`. Those pairs are among them whether blocking finds them or not."""
    pairs = conformed(catalogue.blocker.candidates(recordings, CANDIDATES), CANDIDATE)
    if identified.is_empty():
        return pairs.sort(PAIR).hstack([pl.Series("identified", np.zeros(len(pairs), bool))])
    pairs = pairs.join(identified.with_columns(identified=True), on=PAIR, how="full", coalesce=True).sort(PAIR)
    return pairs.fill_null(0).fill_null(False)


def compared(pairs: pl.DataFrame, recordings: CleanRecordings, catalogue: Catalogue, rarity: Rarity) -> pl.DataFrame:
    """COMPARED_PAIR for the `blocked` pairs that have a title on both sides."""
    rows = pairs["recording"].to_numpy()
    distinct, work_rows = np.unique(pairs["work"].to_numpy(), return_inverse=True)
    works = catalogue.normalizer.works(catalogue.rows(distinct))
    titled = (np.diff(recordings.titles.row_starts)[rows] > 0) & (np.diff(works.titles.row_starts)[work_rows] > 0)
    features = compare(recordings, works, rows[titled], work_rows[titled], catalogue, rarity)
    telling = catalogue.normalizer.titles.is_telling_hint
    ours, theirs = recordings.hints[:, telling][rows[titled]], works.hints[:, telling][work_rows[titled]]
    pairs = pairs.filter(titled).hstack(features)
    pairs = pairs.with_columns_seq(
        bm25_share=(pl.col("bm25") / pl.col("bm25").max().over("recording")).fill_nan(0),
        act_tied_to_writer=False,
        other_titles_lead_to_writer=False,
        title_was_linked_here=False,
        titles_mean_the_same=False,
        source_is_small=False,
        settings_differ=((ours != theirs) & (ours != 0) & (theirs != 0)).any(axis=1),
    )
    return conformed(pairs, COMPARED_PAIR)


def keys_of(recordings: CleanRecordings, rarity: Rarity) -> RecordingKeys:
    return RecordingKeys(
        _songs(rarity.title_words.weigh(recordings.titles)),
        _keys(recordings.acts, "recording", "act"),
        _keys(recordings.writers, "recording", "person"),
    )


def credits_of(works: np.ndarray, catalogue: Catalogue) -> pl.DataFrame:
    """`work` and `person`, for these works' writers and performers."""

    def of_batch(start: int, stop: int) -> pl.DataFrame:
        names = _keys(catalogue.normalizer.work_names(catalogue.rows(works[start:stop])), "row", "person")
        return pl.DataFrame([pl.Series("work", works[start:stop], ROW)[names["row"]], names["person"]])

    return pl.concat(in_parallel(of_batch, len(works), WORKS_PER_BATCH))


def _keys(phrases: Phrases, row: str, key: str) -> pl.DataFrame:
    table = phrase_table(phrases)
    return pl.DataFrame([table["row"].alias(row), table["key"].alias(key)])


def _songs(titles: Phrases) -> pl.DataFrame:
    forms = phrase_table(titles).with_columns(rarity=sum_by_phrase(titles, titles.rarities))
    return (
        forms.filter(pl.col("kind") < FRAGMENT)
        .group_by(recording="row")
        .agg(song=pl.col("key").first(), rarity=pl.col("rarity").min())
    )
