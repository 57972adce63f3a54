"""What a title alone is worth in each source, estimated from the run itself and without labels.

The catalogue holds a share c of a source's songs. A share u of those show no name in common with their work. A song
that it lacks meets a namesake with chance r. So a title with no name beside it is right with odds c u : (1 - c) r.
Expectation-maximisation finds c and u, in the way of Fellegi and Sunter's record linkage (Winkler, 1988).
"""

import numpy as np
import polars as pl

from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features

SOURCE_FEATURES: Features = {
    # All but the last are log-odds.
    "namesake_odds": FALLS,  # r
    "source_coverage": RISES,  # c
    "unnamed_rate": RISES,  # u, for pairs with the credits that this one has
    "title_alone_odds": RISES,  # against the work's absence and against its namesakes
    "source_songs": EITHER,  # the log of how many the estimates rest on
}
# A recording that several sources have is in the table once for each. A medley's part is not `counted` in any.
SOURCE_ROWS = pl.Schema({"recording": pl.UInt32(), "source": pl.UInt32(), "counted": pl.Boolean()})
# What a pair can be checked by: writers on both sides, else an act against performers, else next to nothing.
BY_WRITERS, BY_PERFORMERS, BY_NEITHER = range(3)
# Before any line is seen: c, and u for each of the three. They weigh as much as PRIOR_SONGS lines.
PRIOR_COVERAGE, PRIOR_UNNAMED, PRIOR_SONGS = 0.25, np.array([0.05, 0.3, 0.6]), 4
# A source's past weighs as much as this many lines at most, since a catalogue and a station's taste both change.
MOST_PAST_SONGS = 40
ROUNDS = 60

checked_by = (
    pl.when(pl.min_horizontal("writers", "work_writers") > 0)
    .then(BY_WRITERS)
    .when(pl.min_horizontal("acts", "work_performers") > 0)
    .then(BY_PERFORMERS)
    .otherwise(BY_NEITHER)
    .cast(pl.UInt8)
)


def source_features(pairs: pl.DataFrame, songs: pl.DataFrame, sources: pl.DataFrame, past: np.ndarray) -> pl.DataFrame:
    """SOURCE_FEATURES, row for row with `pairs`.

    `pairs` have `same_title`, `proved`, `checked_by`, `works_titled`, `screen`, `namesake_odds` and `past_use`. `songs`
    has each `recording` with a key, `performance`, that an act's versions of one song share. `past` has, for each
    source, how many of its earlier recordings were proved, and how many there were.
    """
    pairs = pairs.with_columns(chance=1 / (1 + (-pl.col("namesake_odds").cast(pl.Float64)).exp()))
    coverage, unnamed, sizes = _estimated(_observed(pairs, songs, sources), past)
    # Where several sources have a recording, the least covered of them speaks for it.
    ranked = sources.with_columns(coverage=coverage[sources["source"].to_numpy()]).sort(
        "recording", "coverage", "source"
    )
    source = np.zeros(len(ranked), np.int64)
    firsts = ranked.filter(pl.col("recording").is_first_distinct())
    source[firsts["recording"].to_numpy()] = firsts["source"].to_numpy()
    source = source[pairs["recording"].to_numpy()]

    c, u = pl.col("c"), pl.col("u")
    pairs = pairs.with_columns(c=coverage[source], u=unnamed[source, pairs["checked_by"].to_numpy()])
    works = pl.col("works_titled").clip(1)
    pairs = pairs.with_columns(weight=u * pl.col("past_use").exp()).with_columns(
        listed=pl.col("weight") * pl.col("same_title")
    )
    # Namesakes that blocking left out weigh what an ordinary one does.
    unlisted = (works - pl.col("same_title").sum().over("recording") - ~pl.col("same_title")).clip(0) * u
    rivals = (_sum_by_recording(pairs, "listed") - pl.col("listed")).clip(0) + unlisted
    return pairs.select(
        "namesake_odds",
        source_coverage=(c / (1 - c)).log(),
        unnamed_rate=(u / (1 - u)).log(),
        title_alone_odds=(c * pl.col("weight") / (c * rivals + works * (1 - c) * pl.col("chance"))).log(),
        source_songs=np.log1p(np.minimum(sizes[source], 1000)),
    ).cast(pl.Float32)


def _sum_by_recording(pairs: pl.DataFrame, column: str) -> pl.Series:
    """By NumPy, whose order of adding does not depend on the cores."""
    recordings = pairs["recording"].to_numpy()
    return pl.Series(np.bincount(recordings, pairs[column].to_numpy())[recordings], dtype=pl.Float64)


def _observed(pairs: pl.DataFrame, songs: pl.DataFrame, sources: pl.DataFrame) -> pl.DataFrame:
    """A row for each source's song: whether it is `proved`; else the `chance` of its title, if that was found; else
    how likely it is, by the screen, that a title `near` it is its work's.
    """
    is_found = pl.col("proved") | pl.col("same_title")
    found = pairs.select(
        *("recording", "proved", "checked_by"),
        chance=pl.when(is_found).then("chance"),
        near=pl.when(~is_found).then(1 / (1 + (-pl.col("screen").cast(pl.Float64)).exp())),
    )
    lines = sources.filter("counted").join(songs, on="recording").join(found, on="recording", how="left")
    order = ("source", "performance", "proved", "chance", "near", "checked_by")
    return lines.sort(order, descending=True, nulls_last=True).filter(pl.struct(order[:2]).is_first_distinct())


def _estimated(songs: pl.DataFrame, past: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each source: c, its three u, and how many songs they rest on."""
    count, kinds = len(past), len(PRIOR_UNNAMED)
    cell = pl.col("source").cast(pl.Int64) * kinds + pl.col("checked_by")
    proved = np.bincount(songs.filter("proved").select(cell).to_series(), minlength=count * kinds).reshape(count, kinds)
    doubtful = songs.filter(~pl.col("proved"), pl.col("chance").is_not_null()).select(cell, "chance")
    cells, chances = doubtful[:, 0].to_numpy(), doubtful["chance"].to_numpy()
    past = past * np.minimum(1, MOST_PAST_SONGS / np.maximum(past[:, 1:], 1))
    sizes = np.bincount(songs["source"].to_numpy(), minlength=count) + past[:, 1]
    others = np.bincount(songs["source"].to_numpy(), songs["near"].fill_null(0).to_numpy(), count) + past[:, 0]

    coverage, unnamed = np.full(count, PRIOR_COVERAGE), np.tile(PRIOR_UNNAMED, (count, 1))
    for _ in range(ROUNDS):
        c = coverage[cells // kinds]
        right = c * unnamed.ravel()[cells]
        unproved = np.bincount(cells, right / (right + (1 - c) * chances), count * kinds).reshape(count, kinds)
        # Many small sources, such as a file for each day, lean on each other. One among a few leans on the prior.
        usual = (coverage.sum() - coverage + PRIOR_SONGS * PRIOR_COVERAGE) / (count - 1 + PRIOR_SONGS)
        coverage = ((proved + unproved).sum(1) + others + PRIOR_SONGS * usual) / (sizes + PRIOR_SONGS)
        unnamed = (unproved + PRIOR_SONGS * PRIOR_UNNAMED) / (proved + unproved + PRIOR_SONGS)
    return coverage, unnamed, sizes
