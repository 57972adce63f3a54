"""What the rest of the run says of a pair: its rivals, its act's other songs, its source, and past links.

All of it is counted over sets, so it does not depend on the order of the rows or on how they were batched.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.frames import NO_PAIRS, collected
from musiclink.core.tallies import Tally, grouped, highest, paired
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

_is_tied = pl.max_horizontal("tie_songs", "song_tie_share", "act_linked_here") > 0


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
    pairs = pairs.hstack([column for column in context if column.name != "recording"])
    margins = [margin(pairs, feature).alias(name) for name, feature in MARGINS.items()]
    return pairs.hstack([*margins, _screen_margin(pairs).alias("screen_margin")]).with_columns_seq(
        title_rivals=same_title.sum().over("recording") - same_title,
        act_tied_to_writer=_is_tied,
        other_titles_lead_to_writer=pl.col("titles_sharing_writer") > 0,
        title_was_linked_here=pl.col("past_title_links") > 0,
        source_is_small=pl.col("source_songs") < np.log1p(FEW_SONGS) if "source_songs" in context else False,
    )


def outline(pairs: pl.DataFrame) -> pl.DataFrame:
    """The little of each pair that bears on other recordings."""
    return pairs.select_seq(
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
    songs, memory = _songs(pairs, keys.songs), background.memory
    past_links = memory.works_of(keys.acts["act"])
    acts = act_features(pairs, keys._replace(songs=songs), background.confirmed, past_links, catalogue)
    pairs = pairs.hstack(
        pairs.hstack(acts).select_seq(proved=pl.col("sure") | (pl.col("same_title") & (pl.col("named") | _is_tied)))
    )
    past = memory.features(pairs, keys.songs, len(catalogue))
    if model.is_format_1:
        odds = format_1_features(pairs, keys.songs)
    else:
        odds = _source_features(pairs.hstack(past), songs, keys.acts, background, catalogue, model)
    works, sure = pairs["work"].to_numpy(), pairs["sure"].to_numpy()
    places = np.unique(works, return_inverse=True)[1]
    surely_linked = pl.Series("work_surely_linked", np.bincount(places, sure)[places] > sure)
    repertoire = _repertoire(pairs, keys.songs if model.is_format_1 else songs, keys.acts)
    return repertoire.hstack([*acts, *past, *odds, surely_linked])


def margin(pairs: pl.DataFrame, feature: str, alone: float = 0) -> pl.Series:
    """The lead over the best other candidate of the same recording. Pairs are in order of recording."""
    values, recordings = pairs[feature].to_numpy(), pairs["recording"].to_numpy()
    is_first = np.ones(len(values), bool)
    is_first[1:] = recordings[1:] != recordings[:-1]
    starts, groups = np.flatnonzero(is_first), is_first.cumsum() - 1
    best = np.maximum.reduceat(values, starts)[groups]
    leads_alone = (values == best) & (np.add.reduceat(values == best, starts)[groups] == 1)
    runner_up = np.maximum.reduceat(np.where(leads_alone, alone, values), starts)[groups]
    return pl.Series(values - runner_up)


def _screen_margin(pairs: pl.DataFrame) -> pl.Series:
    return margin(pairs, "screen", alone=-10)


def _songs(pairs: pl.DataFrame, songs: pl.DataFrame) -> pl.DataFrame:
    """`song` is the least ordinary title that was found, so that a version with an unknown note is the same song."""
    found = (
        pairs["recording", "found", "title_key", "title_letters"]
        .lazy()
        .filter("found")
        .group_by("recording")
        .agg(pl.col("title_key").sort_by("title_letters", "title_key").last())
    )
    joined = songs.lazy().join(found, on="recording", how="left")
    return collected(joined.select_seq("recording", song=pl.coalesce("title_key", "song")))


def _source_features(
    pairs: pl.DataFrame,
    songs: pl.DataFrame,
    acts: pl.DataFrame,
    background: Background,
    catalogue: Catalogue,
    model: Model,
) -> pl.DataFrame:
    # Where names prove a work, any other of its title is there by chance: a sample of the very odds that are wanted.
    proved = collected(
        pairs.lazy()
        .filter("proved", "same_title")
        .with_columns(has_namesake=pl.col("works_titled") > pl.len().over("recording", "title_key"))
        .sort("title_key", "has_namesake", *COMMONNESS_FEATURES)
        .filter(pl.col("title_key").is_first_distinct())
    )
    odds = namesake_log_odds(pairs, proved, catalogue, model.rarity, model.calibration["namesakes"])
    first_acts = acts.lazy().group_by("recording").agg(pl.min("act"))
    performances = songs.lazy().join(first_acts, on="recording", how="left")
    performances = performances.select_seq("recording", performance=pl.col("song").xor(pl.col("act").fill_null(0)))
    past = background.memory.past_coverage(background.source_names)
    return source_features(pairs.hstack([odds.alias("namesake_odds")]), performances, background.sources, past)


def _repertoire(pairs: pl.DataFrame, songs: pl.DataFrame, acts: pl.DataFrame) -> pl.DataFrame:
    """For each pair's `recording`: how many acts sing its title, and how much of its act's other songs is found."""
    sung = acts.join(songs, on="recording")
    recordings, singers, titles = (sung[name].to_numpy() for name in ("recording", "act", "song"))
    of_pairs = pairs["recording"].to_numpy()
    count = max(recordings.max(initial=0), of_pairs.max(initial=0)) + 1
    distinct, groups = grouped(paired(singers, titles))
    act_titles = Tally(singers[distinct])[singers]
    features = {"acts_singing": Tally(titles[distinct])[titles], "act_titles": act_titles - 1}
    for name, outcome in (("act_held_share", "found"), ("act_proved_share", "proved")):
        has_it = highest(groups, highest(of_pairs, pairs[outcome].to_numpy(), count)[recordings], len(distinct))
        features[name] = (Tally(singers[distinct], has_it)[singers] - has_it[groups]) / act_titles
    columns = [pl.Series(name, highest(recordings, values, count)[of_pairs]) for name, values in features.items()]
    return pl.DataFrame([pairs["recording"], *columns])
