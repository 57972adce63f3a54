"""What the rest of the run says of a pair: its rivals, its act's other songs, and how much the catalogue covers.

All of it is counted over sets, so it does not depend on the order of the rows or on how they were batched.
"""

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.matching.acts import ACT_FEATURES, act_features
from musiclink.matching.candidates import RecordingKeys
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features

CONTEXT_FEATURES: Features = {
    **ACT_FEATURES,
    **dict.fromkeys(("screen", "screen_margin", "title_margin", "clean_margin", "name_margin", "tie_margin"), RISES),
    **dict.fromkeys(("contained_margin", "bm25_share"), EITHER),
    **dict.fromkeys(("works_titled", "title_rivals"), FALLS),
    **dict.fromkeys(("acts_singing", "work_surely_linked", "act_titles", "act_held_share"), EITHER),
    **{"coverage": RISES, "named_share": EITHER, "namesake_share": FALLS, "title_odds": RISES},
}
SURE_LOG_ODDS = 2.0
# A guess is shared among the works of one title. In whole parts, since sums of floats depend on their order.
GUESS_PARTS = 60
NAME_IN_COMMON = 6.0
# A title whose words' rarities add up to this is seldom shared by two works.
DISTINCTIVE = 18.0
# A log too small to tell is taken to be mostly other people's works, by their original acts.
PRIOR_TITLES, PRIOR_COVERAGE, PRIOR_NAMED_SHARE, PRIOR_NAMESAKE_SHARE = 10, 0.1, 0.8, 0.3
RARITY_BANDS = (10, 14, 19)

same_title = pl.col("title_ratio") == 1
held = same_title | (pl.col("contained_rarity") > DISTINCTIVE * 2 / 3)
# With only the title to go by: the odds that the work is here, against those that a namesake is.
title_odds = (pl.col("coverage") / (1 - pl.col("coverage")) / pl.col("namesake_share")).log()
named = pl.col("name_evidence") >= NAME_IN_COMMON


def with_context(pairs: pl.DataFrame, context: pl.DataFrame) -> pl.DataFrame:
    """Adds CONTEXT_FEATURES to the pairs that passed the screen. `context` is row for row with them."""
    pairs = pairs.hstack(context.drop("recording"))
    return pairs.with_columns(
        screen_margin=_screen_margin(pairs),
        title_margin=_margin(pairs, "title_ratio"),
        clean_margin=_margin(pairs, "clean_ratio"),
        name_margin=_margin(pairs, "name_evidence"),
        contained_margin=_margin(pairs, "contained_rarity"),
        tie_margin=_margin(pairs, "tie_strength"),
        title_rivals=same_title.sum().over("recording") - same_title,
        title_odds=title_odds,
        act_tied_to_writer=pl.max_horizontal("tie_songs", "song_tie_share", "act_linked_here") > 0,
        other_titles_lead_to_writer=pl.col("titles_sharing_writer") > 0,
    )


def outline(pairs: pl.DataFrame) -> pl.DataFrame:
    """The little of each pair that bears on other recordings."""
    return pairs.select(
        *("recording", "work", "title_key"),
        sure=(pl.col("screen") > SURE_LOG_ODDS) & (_screen_margin(pairs) >= 0) & named,
        guess=(same_title * (GUESS_PARTS // (pl.col("works_titled") + 1))).cast(pl.UInt8),
        band=pl.sum_horizontal(pl.col("title_surprisal") > edge for edge in RARITY_BANDS).cast(pl.UInt8),
        same_title=same_title,
        held_twice=pl.col("works_titled") > 1,
        held=held,
        named=held & named,
    )


def run_context(
    pairs: pl.DataFrame, keys: RecordingKeys, confirmed: pl.DataFrame, catalogue: Catalogue
) -> pl.DataFrame:
    """`recording` and what the other recordings say, row for row with the outline of a whole run's pairs."""
    verdicts = pairs.group_by("recording").agg(pl.col("held", "named").any())
    recordings = keys.songs.join(verdicts, on="recording", how="left").fill_null(False)
    coverage, named_share = _coverage(recordings)
    repertoire = pairs.select("recording").join(
        _repertoire(recordings, keys.acts), on="recording", how="left", maintain_order="left"
    )
    sure_links = np.bincount(pairs.filter("sure")["work"].to_numpy(), minlength=len(catalogue))
    return (
        repertoire.fill_null(0)
        .hstack(act_features(pairs, keys, confirmed, catalogue))
        .with_columns(
            work_surely_linked=sure_links[pairs["work"].to_numpy()] > pairs["sure"].to_numpy(),
            coverage=coverage,
            named_share=named_share,
            namesake_share=_namesake_shares(pairs)[pairs["band"].to_numpy()],
        )
    )


def _namesake_shares(pairs: pl.DataFrame) -> np.ndarray:
    """For each band of rarity: of the log's titles that are in the catalogue, the share that it holds twice."""
    once = pairs.filter("same_title").select("title_key", "band", "held_twice").unique()
    titles, twice = (
        np.bincount(some["band"].to_numpy(), minlength=len(RARITY_BANDS) + 1)
        for some in (once, once.filter("held_twice"))
    )
    return (twice + PRIOR_TITLES * PRIOR_NAMESAKE_SHARE) / (titles + PRIOR_TITLES)


def _screen_margin(pairs: pl.DataFrame) -> pl.Series:
    return _margin(pairs, "screen", alone=-10)


def _margin(pairs: pl.DataFrame, feature: str, alone: float = 0) -> pl.Series:
    """The lead over the best other candidate of the same recording. Pairs are in order of recording."""
    values, groups = pairs[feature].to_numpy(), pairs["recording"].rle_id().to_numpy()
    starts = np.unique(groups, return_index=True)[1]
    best = np.maximum.reduceat(values, starts)[groups]
    leads_alone = (values == best) & (np.add.reduceat(values == best, starts)[groups] == 1)
    runner_up = np.maximum.reduceat(np.where(leads_alone, alone, values), starts)[groups]
    return pl.Series(values - runner_up)


def _coverage(recordings: pl.DataFrame) -> tuple[float, float]:
    """Of the recordings with distinctive titles, the share that the catalogue holds; of those, the named."""
    distinctive = recordings.filter(pl.col("rarity") > DISTINCTIVE)
    titles = distinctive["held"]
    with_name = distinctive.filter("held")["named"]
    return (
        (int(titles.sum()) + PRIOR_TITLES * PRIOR_COVERAGE) / (len(titles) + PRIOR_TITLES),
        (int(with_name.sum()) + PRIOR_TITLES * PRIOR_NAMED_SHARE) / (len(with_name) + PRIOR_TITLES),
    )


def _repertoire(recordings: pl.DataFrame, acts: pl.DataFrame) -> pl.DataFrame:
    """For each recording: how many acts sing its title, and how much of its act's other songs the catalogue holds."""
    sung = acts.join(recordings, on="recording")
    others = pl.len().over("act") - 1
    songs = (
        sung.group_by("act", "song")
        .agg(pl.col("held").any())
        .select(
            "act",
            "song",
            acts_singing=pl.len().over("song"),
            act_titles=others,
            act_held_share=(pl.col("held").sum().over("act") - pl.col("held")) / (others + 1),
        )
    )
    return (
        sung.join(songs, on=["act", "song"])
        .group_by("recording")
        .agg(pl.max("acts_singing", "act_titles", "act_held_share"))
    )
