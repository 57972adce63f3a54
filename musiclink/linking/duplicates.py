"""Finds the works that a catalogue has registered more than once, by looking each up as if it were a recording."""

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.index.identifiers import ISWC, OWN_IDS
from musiclink.core.identifiers import iswcs
from musiclink.core.progress import Progress, silent
from musiclink.linking.pipeline import Linker
from musiclink.matching.name_features import SAME_PERSON
from musiclink.matching.reasons import LIKE_TITLES, named
from musiclink.matching.verdicts import probability
from musiclink.normalize.titles import CUT, MAIN

WORKS_PER_BATCH = 96_000
LIKELY = 0.5
# Set, not fitted, as for an identifier on a usage line.
SAME_ISWC = 0.99
TWINS = {"one": pl.UInt32, "other": pl.UInt32, "score": pl.Float64, "evidence": pl.String}
TYPOS = 2
DIFFERING_MARKS = [
    f"{table}_{kind}" for table in ("marks", "hints") for kind in ("conflicting", "recording_only", "work_only")
]

# Stricter than for a usage line. One writer's prelude and fugue, or cues for a film, differ by a word or a number.
same_title = (
    (pl.col("title_ratio") >= LIKE_TITLES)
    & (pl.col("title_edits") <= TYPOS)
    & (pl.max_horizontal("recording_form", "work_form") <= CUT)
    & (pl.min_horizontal("recording_form", "work_form") < MAIN)
    & (pl.sum_horizontal(*DIFFERING_MARKS, "best_recording_numbers", "best_work_numbers") == 0)
)


def find_duplicates(linker: Linker, works: pl.Series | None = None, progress: Progress = silent) -> pl.DataFrame:
    """`group`, `work_id`, `title`, `writers`, `score` and `reason`, a row for each work of each group, surest first.

    `works`, some work ids, limits the search to the duplicates of those.
    """
    catalogue = linker.catalogue
    if works is None:
        asked = np.arange(len(catalogue), dtype=np.uint32)
    else:
        asked = catalogue.identified(OWN_IDS, works.drop_nulls().unique())["work"].sort().to_numpy()
    found = [_sharing_an_iswc(catalogue, asked)]
    for start in range(0, len(asked), WORKS_PER_BATCH):
        progress("Comparing works", start, len(asked))
        found.append(_alike(linker, asked[start : start + WORKS_PER_BATCH]))
    return _grouped(pl.concat(found), catalogue)


def _alike(linker: Linker, asked: np.ndarray) -> pl.DataFrame:
    """The model's first trees judge: the later ones read a log's context, in which a work would vouch for itself."""
    texts = linker.catalogue.rows(asked).select("title", "writers", artist="performers")
    both_credited = (pl.col("writers") > 0) & (pl.col("work_writers") > 0)
    same_writers = pl.col("writer_writer_similarity") >= SAME_PERSON
    could_be = same_title & pl.when(both_credited).then(same_writers).otherwise(named)
    pairs = linker.candidates(texts).pairs.filter(could_be)
    pairs = pairs.with_columns(one=pl.Series(asked).gather(pairs["recording"])).filter(pl.col("one") != pl.col("work"))
    title = (
        pl.when(pl.col("title_ratio") == 1).then(pl.lit("the same title")).otherwise(pl.lit("nearly the same title"))
    )
    all_writers = pl.min_horizontal("writer_writer_recording_share", "writer_writer_work_share") == 1
    names = (
        pl.when(all_writers)
        .then(pl.lit("the same writers"))
        .when(same_writers)
        .then(pl.lit("a writer in common"))
        .otherwise(pl.lit("a name in common"))
    )
    return (
        pairs.with_columns(log_odds=linker.model.screen.log_odds(pairs))
        .select(
            "one", other="work", score=probability(pl.col("log_odds")), evidence=pl.format("{} and {}", title, names)
        )
        .filter(pl.col("score") >= LIKELY)
        .cast(pl.Schema(TWINS))
    )


def _sharing_an_iswc(catalogue: Catalogue, asked: np.ndarray) -> pl.DataFrame:
    if len(asked) == len(catalogue):
        numbered = catalogue.identifiers.table(ISWC)
    else:
        codes = catalogue.rows(asked).select(iswcs(pl.col("iswc"))).explode("iswc").drop_nulls()
        numbered = catalogue.identified(ISWC, codes["iswc"])
    twins = numbered.select(
        one=pl.col("work").min().over("code"), other="work", score=SAME_ISWC, evidence=pl.lit("the same ISWC")
    )
    return twins.filter(pl.col("one") != pl.col("other")).cast(pl.Schema(TWINS))


def _grouped(twins: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Works that a chain of pairs joins are one group. Each is explained by its surest pair."""
    both_ways = pl.concat([twins, twins.rename({"one": "other", "other": "one"}).select(*TWINS)])
    members = both_ways.sort("one", "score", "other", "evidence", descending=[False, True, False, False]).unique(
        "one", keep="first", maintain_order=True
    )
    leaders = np.arange(len(catalogue))
    one, other = both_ways["one"].to_numpy(), both_ways["other"].to_numpy()
    while (leaders[one] != leaders[other]).any():
        np.minimum.at(leaders, one, leaders[other])
    return (
        catalogue.rows(members["one"])
        .with_columns(
            members["score"].round(4),
            members["evidence"],
            leader=leaders[members["one"].to_numpy()],
            twin=catalogue.rows(members["other"])["work_id"],
        )
        .sort(-pl.col("score").max().over("leader"), "leader", "work_id")
        .select(
            (pl.col("leader").rle_id() + 1).alias("group"),
            *("work_id", "title", "writers", "score"),
            reason=pl.format("It and {} have {}.", "twin", "evidence"),
        )
    )
