"""What a title alone is worth in each source, estimated from the run itself and without labels.

The catalogue holds a share c of a source's songs. A share u of those show no name in common with their work. A song
that it lacks meets a namesake with chance r. So a title with no name beside it is right with odds c u : (1 - c) r.
Expectation-maximisation finds c and u, in the way of Fellegi and Sunter's record linkage (Winkler, 1988).
"""

import numpy as np
import polars as pl

from musiclink.core.frames import collected
from musiclink.matching.feature_table import EITHER, FALLS, RISES, Features
from musiclink.matching.verdicts import probability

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


def source_features(pairs: pl.DataFrame, songs: pl.LazyFrame, sources: pl.DataFrame, past: np.ndarray) -> pl.DataFrame:
    """SOURCE_FEATURES, row for row with `pairs`.

    `pairs` have `same_title`, `proved`, `checked_by`, `works_titled`, `screen`, `namesake_odds` and `past_use`. `songs`
    has each `recording` with a key, `performance`, that an act's versions of one song share. `past` has, for each
    source, how many of its earlier recordings were proved, and how many there were.
    """
    pairs = pairs.with_columns_seq(chance=probability(pl.col("namesake_odds")), use=pl.col("past_use").exp())
    coverage, unnamed, sizes = _estimated(_observed(pairs, songs, sources), past)
    # Where several sources have a recording, the least covered of them speaks for it.
    recordings, numbers = sources["recording"].to_numpy(), sources["source"].to_numpy()
    order = np.lexsort((numbers, coverage[numbers], recordings))
    own = pairs["recording"].to_numpy()
    source = numbers[order[np.searchsorted(recordings[order], own)]]

    same_title, works = pairs["same_title"].to_numpy(), pairs["works_titled"].to_numpy().clip(1)
    c, u = coverage[source], unnamed[source, pairs["checked_by"].to_numpy()]
    weight = u * pairs["use"].to_numpy()
    listed = weight * same_title
    # Namesakes that blocking left out weigh what an ordinary one does.
    unlisted = (works - np.bincount(own, same_title)[own] - ~same_title).clip(0) * u
    rivals = (np.bincount(own, listed)[own] - listed).clip(0) + unlisted
    features = {
        "namesake_odds": pairs["namesake_odds"].to_numpy(),
        "source_coverage": np.log(c / (1 - c)),
        "unnamed_rate": np.log(u / (1 - u)),
        "title_alone_odds": np.log(c * weight / (c * rivals + works * (1 - c) * pairs["chance"].to_numpy())),
        "source_songs": np.log1p(np.minimum(sizes[source], 1000)),
    }
    return pl.DataFrame({name: values.astype(np.float32) for name, values in features.items()})


def _observed(pairs: pl.DataFrame, songs: pl.LazyFrame, sources: pl.DataFrame) -> pl.DataFrame:
    """A row for each source's song: whether it is `proved`; else the `chance` of its title, if that was found; else
    how likely it is, by the screen, that a title `near` it is its work's.
    """
    is_found = pl.col("proved") | pl.col("same_title")
    found = pairs.lazy().select_seq(
        *("recording", "proved", "checked_by"),
        chance=pl.when(is_found).then("chance"),
        near=pl.when(~is_found).then(probability(pl.col("screen"))),
    )
    lines = sources.lazy().filter("counted").join(songs, on="recording").join(found, on="recording", how="left")
    order = ("source", "performance", "proved", "chance", "near", "checked_by")
    lines = lines.sort(order, descending=True, nulls_last=True)
    return collected(
        lines.unique(order[:2], keep="first", maintain_order=True).with_columns_seq(
            pl.col("proved", "checked_by", "near").fill_null(strategy="zero")
        )
    )


def _estimated(songs: pl.DataFrame, past: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each source: c, its three u, and how many songs they rest on."""
    count, kinds = len(past), len(PRIOR_UNNAMED)
    source, checked, is_proved, chances, near = (
        songs[name].to_numpy() for name in ("source", "checked_by", "proved", "chance", "near")
    )
    cells = source.astype(np.int64) * kinds + checked
    proved = np.bincount(cells[is_proved], minlength=count * kinds).reshape(count, kinds)
    is_doubtful = ~is_proved & ~np.isnan(chances)
    cells, chances = cells[is_doubtful], chances[is_doubtful]
    past = past * np.minimum(1, MOST_PAST_SONGS / np.maximum(past[:, 1:], 1))
    sizes = np.bincount(source, minlength=count) + past[:, 1]
    others = np.bincount(source, near, count) + past[:, 0]

    coverage, unnamed = np.full(count, PRIOR_COVERAGE), np.tile(PRIOR_UNNAMED, (count, 1))
    for _ in range(ROUNDS):
        before, c = (coverage, unnamed), coverage[cells // kinds]
        right = c * unnamed.ravel()[cells]
        unproved = np.bincount(cells, right / (right + (1 - c) * chances), count * kinds).reshape(count, kinds)
        # Many small sources, such as a file for each day, lean on each other. One among a few leans on the prior.
        usual = (coverage.sum() - coverage + PRIOR_SONGS * PRIOR_COVERAGE) / (count - 1 + PRIOR_SONGS)
        coverage = ((proved + unproved).sum(1) + others + PRIOR_SONGS * usual) / (sizes + PRIOR_SONGS)
        unnamed = (unproved + PRIOR_SONGS * PRIOR_UNNAMED) / (proved + unproved + PRIOR_SONGS)
        if (coverage == before[0]).all() and (unnamed == before[1]).all():
            break
    return coverage, unnamed, sizes
