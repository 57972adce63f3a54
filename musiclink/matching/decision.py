"""Turns probabilities into `linked`, `review` and `unmatched`."""

import polars as pl

from musiclink.core.schemas import LINKED, REVIEW, UNMATCHED

PRECISION = 0.99
# The share of the allowed errors that a run plans to make. Errors come in clumps, a song at a time: planning for all of
# them kept the precision in 26 of 43 held-out training jobs, and planning for this share kept it in 36.
ERRORS_PLANNED = 0.7
# No link is made below this, so that easy lines buy no room for bad ones.
FLOOR = 0.9
# A line goes to review if there is this much chance that one of the offered works is right.
PLAUSIBLE = 0.1


def lowest_linked(probabilities: pl.Series, precision: float) -> float:
    """Going from the surest down, the last probability at which the links' expected precision still holds."""
    steps = probabilities.rename("p").filter(probabilities >= FLOOR).value_counts().sort("p", descending=True)
    expected = (pl.col("p") * pl.col("count")).cum_sum() / pl.col("count").cum_sum()
    holding = steps.filter(expected >= precision - 1e-12)
    return holding["p"][-1] if len(holding) else float("inf")


def decide(verdicts: pl.DataFrame, precision: float) -> pl.DataFrame:
    """Adds `status` to the verdicts on a log's distinct recordings, and completes each `reason`."""
    free = pl.col("veto_reason").is_null()
    cut = lowest_linked(verdicts.filter(free)["probability"], 1 - (1 - precision) * ERRORS_PLANNED)
    linked, plausible = free & (pl.col("probability") >= cut), pl.col("plausibility") >= PLAUSIBLE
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
