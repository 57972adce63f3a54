"""What the rest of the run says of a pair: its rivals, its act's other songs, and how much the catalogue covers.

All of it is counted over sets, so it does not depend on the order of the rows or on how they were batched.
"""

import numpy as np
import polars as pl

from musiclink.matching.acts import ACT_FEATURES, act_features
from musiclink.matching.survey import Survey

CONTEXT_FEATURES = (
    *ACT_FEATURES,
    *(
        "screen",
        "screen_margin",
        "title_margin",
        "clean_margin",
        "name_margin",
        "tie_margin",
        "contained_margin",
        "bm25_share",
    ),
    *("works_titled", "title_rivals", "acts_singing", "work_surely_linked", "act_titles", "act_held_share"),
    *("coverage", "named_share", "namesake_share", "title_odds"),
)
CONTEXT_READS = (
    *("recording", "work", "screen", "name_evidence", "works_titled"),
    *("title_ratio", "clean_ratio", "contained_rarity", "title_surprisal", "title_key"),
)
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


def with_context(pairs: pl.DataFrame, survey: Survey) -> pl.DataFrame:
    """Adds CONTEXT_FEATURES to pairs that have their own features and a `screen` score."""
    context = run_context(pairs, survey) if survey.context is None else survey.context
    return pairs.hstack(context.drop("recording"))


def run_context(pairs: pl.DataFrame, survey: Survey) -> pl.DataFrame:
    """`recording` and what `with_context` adds, row for row with the pairs of a whole run."""
    pairs = pairs.select(CONTEXT_READS)
    pairs = pairs.with_columns(
        screen_margin=_margin(pairs, "screen", alone=-10),
        title_margin=_margin(pairs, "title_ratio"),
        clean_margin=_margin(pairs, "clean_ratio"),
        name_margin=_margin(pairs, "name_evidence"),
        contained_margin=_margin(pairs, "contained_rarity"),
        title_rivals=same_title.sum().over("recording") - same_title,
    ).with_columns(
        sure=(pl.col("screen") > SURE_LOG_ODDS) & (pl.col("screen_margin") >= 0) & named,
        guess=same_title * (GUESS_PARTS // (pl.col("works_titled") + 1)),
    )
    pairs = pairs.hstack(act_features(pairs, survey))

    verdicts = pairs.group_by("recording").agg(held=held.any(), named=(held & named).any())
    recordings = survey.songs.join(verdicts, on="recording", how="left").fill_null(False)
    coverage, named_share = _coverage(recordings)
    namesake_share = _namesake_share()
    return (
        pairs.join(_repertoire(recordings, survey.acts), on="recording", how="left", maintain_order="left")
        .with_columns(
            pl.col("acts_singing", "act_titles", "act_held_share").fill_null(0),
            tie_margin=_margin(pairs, "tie_strength"),
            work_surely_linked=(pl.col("sure").sum().over("work") - pl.col("sure")) > 0,
            coverage=coverage,
            named_share=named_share,
            namesake_share=namesake_share,
        )
        .with_columns(title_odds=title_odds)
        .drop(CONTEXT_READS[1:])
    )


def _namesake_share() -> pl.Expr:
    """Of the log's titles that are about as rare as this one and in the catalogue, the share that it holds twice."""
    band = pl.sum_horizontal(pl.col("title_surprisal") > edge for edge in RARITY_BANDS)
    once = same_title & pl.struct("title_key", same_title).is_first_distinct()
    titles, twice = once.sum().over(band), (once & (pl.col("works_titled") > 1)).sum().over(band)
    return (twice + PRIOR_TITLES * PRIOR_NAMESAKE_SHARE) / (titles + PRIOR_TITLES)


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
