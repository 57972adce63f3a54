"""A log may have a song's title where its artist belongs, and the other way round."""

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import NAMES, TITLES
from musiclink.core.frames import ROW, TEXT
from musiclink.matching.decision import FLOOR
from musiclink.matching.memory import song_keys
from musiclink.normalize.phrases import phrase_table

SWAPPED = pl.Schema({"original": ROW, **TEXT})


def swapped_texts(texts: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Those whose artist is a work's title and whose title is a name, the other way round, each with its `original`."""
    normalizer, blocker = catalogue.normalizer, catalogue.blocker
    artists = texts["artist"].unique()
    songs = song_keys(artists, normalizer)
    titled = artists[songs["row"].to_numpy()[blocker.holders(TITLES, songs["song"].to_numpy(writable=True)) > 0]]
    if titled.is_empty():
        return SWAPPED.to_frame()
    # An act's song of its own name reads the same both ways, and would vouch for itself.
    differs = ~pl.col("title").str.to_lowercase().str.starts_with(pl.col("artist").str.to_lowercase())
    suspects = texts.with_row_index("original").filter(pl.col("artist").is_in(titled.implode()), differs)
    names = phrase_table(normalizer.acts(suspects["title"]))
    suspects = suspects[
        np.unique(names.filter(blocker.holders(NAMES, names["key"].to_numpy(writable=True)) > 0)["row"])
    ]
    return suspects.select("original", title="artist", artist="title", writers="writers")


def swap_verdicts(verdicts: pl.DataFrame, swaps: pl.DataFrame) -> pl.DataFrame:
    """A swapped reading takes its original's place if its artist is the work's.

    If names bear out both, a person decides.
    """
    if swaps.is_empty():
        return verdicts
    is_borne_out = pl.col("act_agrees") & (pl.col("probability") >= FLOOR) & pl.col("veto_reason").is_null()
    swapped = verdicts.join(swaps, on="recording").filter(is_borne_out).with_columns(recording="original")
    rivals = verdicts.filter("is_named", pl.col("probability") >= 0.5).select("recording", rival="work")
    is_contested = pl.col("rival").is_not_null()
    swapped = swapped.join(rivals, on="recording", how="left").filter(pl.col("work").ne_missing(pl.col("rival")))
    swapped = swapped.with_columns(
        offered=pl.concat_list("work", "rival").list.drop_nulls(),
        veto_reason=pl.when(is_contested).then(pl.lit("as they stand, they fit another work")),
        reason="with its title and artist swapped, " + pl.col("reason"),
    )
    kept = verdicts.join(
        pl.concat([swaps.select("recording"), swapped.select("recording")]), on="recording", how="anti"
    )
    return pl.concat([kept, swapped.select(verdicts.columns)])
