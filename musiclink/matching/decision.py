"""Turns probabilities into `linked`, `review` and `unmatched`."""

import polars as pl

from musiclink.core.frames import collected
from musiclink.core.schemas import LINKED, REVIEW, UNMATCHED

PRECISION = 0.99
# The share of the allowed errors that a run plans to make. The rest is a margin, since errors come a song at a time.
ERRORS_PLANNED = 0.8
# No link is made below this, so that easy lines buy no room for bad ones.
FLOOR = 0.9
# A line goes to review if there is this much chance that one of the offered works is right.
PLAUSIBLE = 0.04
TOLERANCE = 1e-12
# What each recording, by its `row`, earns in each source that has it. In whole units, whose sums know no order.
STAKES = pl.Schema({"row": pl.UInt32(), "source": pl.UInt32(), "stake": pl.Int64()})


def equal_stakes(rows: pl.Series) -> pl.DataFrame:
    return rows.to_frame("row").with_columns(source=0, stake=1).cast(STAKES)


def sure_enough(doubts: pl.DataFrame, stakes: pl.DataFrame, precision: float) -> pl.Series:
    """The `row`s to link, of those whose `doubt` is given: the chance that the link would be wrong.

    In each source, links are made from the surest down while their expected precision holds both by recordings and by
    stake. A recording's doubt counts for more the more it earns, and it must pass in every source that has it.
    """
    if doubts.is_empty():
        return doubts["row"]
    allowed, doubt, stake = 1 - precision + TOLERANCE, pl.col("doubt"), pl.col("stake")
    worth = (stake * pl.len().over("source") / stake.sum().over("source")).fill_nan(1)
    # One that keeps the promise by itself needs no room from the others.
    cost = pl.when(doubt <= allowed).then(0).otherwise(doubt * pl.col("worth").clip(1).sqrt().sqrt())
    ranked = stakes.lazy().with_columns(worth=worth).join(doubts.lazy(), on="row").with_columns(cost=cost)
    ranked = ranked.sort("source", "cost", "row")

    def holds(weight: pl.Expr) -> pl.Expr:
        return ((doubt - allowed * ERRORS_PLANNED) * weight).cum_sum().over("source") <= 0

    is_cut = holds(pl.lit(1)) & holds(pl.col("worth")) & pl.col("cost").is_last_distinct().over("source")
    ranked = ranked.with_columns(is_cut=is_cut & (pl.col("cost") <= 1 - FLOOR + TOLERANCE))
    highest = pl.when("is_cut").then("cost").otherwise(0).max().over("source")
    passed = ranked.select("row", passes=pl.col("cost") <= highest).group_by("row").agg(pl.all("passes"))
    return collected(passed.filter("passes"))["row"]


def decide(verdicts: pl.DataFrame, stakes: pl.DataFrame, precision: float) -> pl.DataFrame:
    """Adds `status` to the verdicts on a log's distinct recordings, and completes each `reason`."""
    free = pl.col("veto_reason").is_null()
    doubts = verdicts.filter(free, pl.col("probability") >= FLOOR).select("row", doubt=1 - pl.col("probability"))
    linked = pl.col("row").is_in(sure_enough(doubts, stakes, precision).implode())
    plausible = pl.col("plausibility") >= PLAUSIBLE
    reason = pl.col("reason")
    ending = (
        pl.when(linked)
        .then(pl.lit("."))
        .when(~plausible)
        .then(pl.lit(": too little to go by."))
        .when(free)
        .then(pl.lit(": not sure enough to link."))
        .otherwise(pl.format("; but {}.", "veto_reason"))
    )
    nothing = (
        pl.when("has_title")
        .then(pl.lit("No work has a word of this title."))
        .otherwise(pl.lit("The line has no title, and no identifier that the catalogue knows."))
    )
    return verdicts.with_columns(
        status=pl.when(linked).then(pl.lit(LINKED)).when(plausible).then(pl.lit(REVIEW)).otherwise(pl.lit(UNMATCHED)),
        reason=(reason.str.head(1).str.to_uppercase() + reason.str.slice(1) + ending).fill_null(nothing),
    )
