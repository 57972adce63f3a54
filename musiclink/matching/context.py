"""What the rest of the run says of a pair: its rivals, its act's other songs, its source, and past links.

All of it is counted over sets, so it does not depend on the order of the rows or on how they were batched.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.frames import NO_PAIRS
from musiclink.matching.acts import ACT_FEATURES, act_features
from musiclink.matching.candidates import RecordingKeys
from musiclink.matching.commonness import COMMONNESS_FEATURES
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features
from musiclink.matching.format_1_features import format_1_features
from musiclink.matching.memory import MEMORY_FEATURES, Memory
from musiclink.matching.model import Model
from musiclink.matching.namesakes import namesake_log_odds
from musiclink.matching.reasons import named, same_title
from musiclink.matching.source_odds import SOURCE_FEATURES, SOURCE_ROWS, checked_by, source_features

# Each is a feature's lead over the recording's best other candidate.
MARGINS = {
    "title_margin": "title_ratio",
    "clean_margin": "clean_ratio",
    "sound_margin": "sound_ratio",
    "opening_margin": "opening_ratio",
    "name_margin": "name_evidence",
    "tie_margin": "tie_strength",
    "contained_margin": "contained_rarity",
}
CONTEXT_FEATURES: Features = {
    **ACT_FEATURES,
    **SOURCE_FEATURES,
    **MEMORY_FEATURES,
    **dict.fromkeys(("screen", "screen_margin", *MARGINS), RISES),
    **dict.fromkeys(("bm25_share", "acts_singing", "work_surely_linked", "act_titles", "act_held_share"), EITHER),
    "act_proved_share": EITHER,
    "title_rivals": FALLS,
}
# With fewer songs than this, a source cannot tell how much of it the catalogue covers.
FEW_SONGS = 10
SURE_LOG_ODDS = 2.0
# A guess is shared among the works of one title. In whole parts, since sums of floats depend on their order.
GUESS_PARTS = 60
# A work's title that stands within the line's counts as found, if its words' rarities add up to this.
TELLING = 12.0


@dataclass(frozen=True)
class Background:
    """What a run knows besides its pairs."""

    sources: pl.DataFrame  # SOURCE_ROWS
    source_names: list[str | None]
    confirmed: pl.DataFrame  # the pairs that people have linked
    memory: Memory

    @classmethod
    def of_one_source(cls, recordings: int, memory: Memory) -> Background:
        sources = pl.select(recording=pl.int_range(recordings), source=0, counted=True).cast(SOURCE_ROWS)
        return cls(sources, [None], NO_PAIRS, memory)


def with_context(pairs: pl.DataFrame, context: pl.DataFrame) -> pl.DataFrame:
    """Adds CONTEXT_FEATURES to the pairs that passed the screen. `context` is row for row with them."""
    pairs = pairs.hstack(context.drop("recording"))
    return pairs.with_columns(
        **{name: margin(pairs, feature) for name, feature in MARGINS.items()},
        screen_margin=_screen_margin(pairs),
        title_rivals=same_title.sum().over("recording") - same_title,
        act_tied_to_writer=pl.max_horizontal("tie_songs", "song_tie_share", "act_linked_here") > 0,
        other_titles_lead_to_writer=pl.col("titles_sharing_writer") > 0,
        title_was_linked_here=pl.col("past_title_links") > 0,
        source_is_small=pl.col("source_songs") < np.log1p(FEW_SONGS) if "source_songs" in context else False,
    )


def outline(pairs: pl.DataFrame) -> pl.DataFrame:
    """The little of each pair that bears on other recordings."""
    return pairs.select(
        *("recording", "work", "title_key", *COMMONNESS_FEATURES),
        sure=(pl.col("screen") > SURE_LOG_ODDS) & (_screen_margin(pairs) >= 0) & named,
        guess=(same_title * (GUESS_PARTS // (pl.col("works_titled") + 1))).cast(pl.UInt8),
        same_title=same_title,
        found=same_title | (pl.col("contained_rarity") > TELLING),
        named=named,
        checked_by=checked_by,
        screen="screen",
    )


def run_context(
    pairs: pl.DataFrame, keys: RecordingKeys, background: Background, catalogue: Catalogue, model: Model
) -> pl.DataFrame:
    """`recording` and what all else says, row for row with the outline of a whole run's pairs."""
    songs = _songs(pairs, keys.songs)
    acts = act_features(pairs, keys._replace(songs=songs), background.confirmed, background.memory.acts, catalogue)
    is_tied = acts.select(pl.max_horizontal("tie_songs", "song_tie_share", "act_linked_here") > 0).to_series()
    pairs = pairs.with_columns(proved=pl.col("sure") | (pl.col("same_title") & (pl.col("named") | is_tied)))
    of_titles = pairs.select("recording", "work").join(keys.songs, on="recording", how="left", maintain_order="left")
    past = background.memory.features(of_titles, len(catalogue))
    if model.is_format_1:
        odds = format_1_features(pairs, keys.songs)
    else:
        odds = _source_features(pairs.hstack(past), songs, keys.acts, background, catalogue, model)
    repertoire = pairs.select("recording").join(
        _repertoire(pairs, keys.songs if model.is_format_1 else songs, keys.acts),
        on="recording",
        how="left",
        maintain_order="left",
    )
    works = pairs["work"].to_numpy()
    sure_works, sure_links = np.unique(works[pairs["sure"].to_numpy()], return_counts=True)
    sure_here = pl.Series(works).replace_strict(sure_works, sure_links, default=0, return_dtype=pl.Int64)
    context = pl.concat([repertoire.fill_null(0), acts, past, odds], how="horizontal")
    return context.with_columns(work_surely_linked=sure_here > pairs["sure"])


def margin(pairs: pl.DataFrame, feature: str, alone: float = 0) -> pl.Series:
    """The lead over the best other candidate of the same recording. Pairs are in order of recording."""
    values, groups = pairs[feature].to_numpy(), pairs["recording"].rle_id().to_numpy()
    starts = np.unique(groups, return_index=True)[1]
    best = np.maximum.reduceat(values, starts)[groups]
    leads_alone = (values == best) & (np.add.reduceat(values == best, starts)[groups] == 1)
    runner_up = np.maximum.reduceat(np.where(leads_alone, alone, values), starts)[groups]
    return pl.Series(values - runner_up)


def _screen_margin(pairs: pl.DataFrame) -> pl.Series:
    return margin(pairs, "screen", alone=-10)


def _songs(pairs: pl.DataFrame, songs: pl.DataFrame) -> pl.DataFrame:
    """`song` is the least ordinary title that was found, so that a version with an unknown note is the same song."""
    found = (
        pairs.filter("found")
        .group_by("recording")
        .agg(pl.col("title_key").sort_by("title_letters", "title_key").last())
    )
    return songs.join(found, on="recording", how="left").select("recording", song=pl.coalesce("title_key", "song"))


def _source_features(
    pairs: pl.DataFrame,
    songs: pl.DataFrame,
    acts: pl.DataFrame,
    background: Background,
    catalogue: Catalogue,
    model: Model,
) -> pl.DataFrame:
    # Where names prove a work, any other of its title is there by chance: a sample of the very odds that are wanted.
    proved = pairs.filter("proved", "same_title")
    proved = proved.with_columns(has_namesake=pl.col("works_titled") > pl.len().over("recording", "title_key"))
    proved = proved.sort("title_key", "has_namesake", *COMMONNESS_FEATURES).filter(
        pl.col("title_key").is_first_distinct()
    )
    odds = namesake_log_odds(pairs, proved, catalogue, model.rarity, model.calibration["namesakes"])
    first_acts = acts.group_by("recording").agg(pl.min("act"))
    performances = songs.join(first_acts, on="recording", how="left").select(
        "recording", performance=pl.col("song").xor(pl.col("act").fill_null(0))
    )
    past = background.memory.past_coverage(background.source_names)
    return source_features(pairs.with_columns(namesake_odds=odds), performances, background.sources, past)


def _repertoire(pairs: pl.DataFrame, songs: pl.DataFrame, acts: pl.DataFrame) -> pl.DataFrame:
    """For each recording: how many acts sing its title, and how much of its act's other songs the catalogue holds."""
    outcomes = pairs.group_by("recording").agg(pl.col("found", "proved").any())
    sung = acts.join(songs, on="recording").join(outcomes, on="recording", how="left").fill_null(False)
    titles = pl.len().over("act")
    by_song = (
        sung.group_by("act", "song")
        .agg(pl.col("found", "proved").any())
        .select(
            "act",
            "song",
            acts_singing=pl.len().over("song"),
            act_titles=titles - 1,
            act_held_share=(pl.col("found").sum().over("act") - pl.col("found")) / titles,
            act_proved_share=(pl.col("proved").sum().over("act") - pl.col("proved")) / titles,
        )
    )
    return (
        sung.join(by_song, on=["act", "song"])
        .group_by("recording")
        .agg(pl.max("acts_singing", "act_titles", "act_held_share", "act_proved_share"))
    )
