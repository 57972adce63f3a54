"""The four features of a whole run that a format 1 model's trees read. Today's models read `source_odds` instead."""

import numpy as np
import polars as pl

from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features

FORMAT_1_FEATURES: Features = {"coverage": RISES, "named_share": EITHER, "namesake_share": FALLS, "title_odds": RISES}
# A title whose words' rarities add up to this is seldom shared by two works.
DISTINCTIVE = 18.0
# A log too small to tell is taken to be mostly other people's works, by their original acts.
PRIOR_TITLES, PRIOR_COVERAGE, PRIOR_NAMED_SHARE, PRIOR_NAMESAKE_SHARE = 10, 0.1, 0.8, 0.3
RARITY_BANDS = (10, 14, 19)
# Such a model has only ever seen candidates that share something of their title, and may believe any that shares a
# name.
shares_title = (
    (pl.max_horizontal("best_shared", "clean_shared") > 0) | (pl.col("title_ratio") >= 0.8) | pl.col("identified")
)


def format_1_features(pairs: pl.DataFrame, songs: pl.DataFrame) -> pl.DataFrame:
    """Row for row with a run's outline."""
    pairs = pairs.with_columns(
        band=pl.sum_horizontal(pl.col("title_surprisal") > edge for edge in RARITY_BANDS),
        held_twice=pl.col("works_titled") > 1,
    )
    verdicts = pairs.group_by("recording").agg(
        held=pl.col("found").any(), named=(pl.col("found") & pl.col("named")).any()
    )
    coverage, named_share = _coverage(songs.join(verdicts, on="recording", how="left").fill_null(False))
    return (
        pl.DataFrame({"namesake_share": _namesake_shares(pairs)[pairs["band"].to_numpy()]})
        .with_columns(coverage=coverage, named_share=named_share)
        .with_columns(title_odds=(coverage / (1 - coverage) / pl.col("namesake_share")).log())
    )


def _namesake_shares(pairs: pl.DataFrame) -> np.ndarray:
    """For each band of rarity: of the log's titles that are in the catalogue, the share that it holds twice."""
    once = pairs.filter("same_title").select("title_key", "band", "held_twice").unique()
    titles, twice = (
        np.bincount(some["band"].to_numpy(), minlength=len(RARITY_BANDS) + 1)
        for some in (once, once.filter("held_twice"))
    )
    return (twice + PRIOR_TITLES * PRIOR_NAMESAKE_SHARE) / (titles + PRIOR_TITLES)


def _coverage(recordings: pl.DataFrame) -> tuple[float, float]:
    """Of the recordings with distinctive titles, the share that the catalogue holds; of those, the named."""
    distinctive = recordings.filter(pl.col("rarity") > DISTINCTIVE)
    titles = distinctive["held"]
    with_name = distinctive.filter("held")["named"]
    return (
        (int(titles.sum()) + PRIOR_TITLES * PRIOR_COVERAGE) / (len(titles) + PRIOR_TITLES),
        (int(with_name.sum()) + PRIOR_TITLES * PRIOR_NAMED_SHARE) / (len(with_name) + PRIOR_TITLES),
    )
