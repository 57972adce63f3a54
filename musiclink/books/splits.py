"""How a work's money divides for one right, territory and date: into portions, each with a bucket and a weight."""

import polars as pl

from musiclink.books.buckets import BUCKET, ON_HOLD, PAYABLE, UNCLAIMED, bucket
from musiclink.books.claims import TOLERANCE, WHOLE
from musiclink.books.exact import UNITS, as_text
from musiclink.books.territories import covers
from musiclink.formats.table import refuse_any

# What a portion says of the money in it. `share` is the percentage as registered.
LABELS = {
    "work_id": pl.Categorical(),
    "bucket": BUCKET,
    "party": pl.Categorical(),
    "share": pl.Categorical(),
    "reason": pl.Categorical(),
}


def portions_of(uses: pl.DataFrame, claims: pl.DataFrame, publisher: bool) -> pl.DataFrame:
    """`use`, LABELS and a positive `weight`, in order: parties by name, and then what is held.

    `uses` has `use`, `work_id`, `right`, `territory`, `date`, whether the work's shares go `by_right`, and the `file`
    and `line` of a line that asks.
    """
    unsaid = pl.col("right").is_null() & pl.col("by_right")
    every_right = claims.select(pl.col("claimed_right").drop_nulls().unique().sort())
    tried = uses.filter(unsaid).join(every_right, how="cross").with_columns(right="claimed_right").select(uses.columns)
    cases = pl.concat([uses.filter(~unsaid), tried]).sort("use", "right").with_row_index("case")

    portions = _portions(cases, _claims_in_force(cases, claims), publisher)
    portions = portions.join(cases.select("case", "use", "work_id"), on="case")
    if tried.height:
        _refuse_if_rights_differ(portions.join(tried, on="use", how="semi"), uses)
    first_cases = cases.filter(pl.col("use").is_first_distinct())
    return (
        portions.join(first_cases, on="case", how="semi")
        .sort("use", "bucket", "party")
        .with_columns(share=as_text(pl.col("share")))
        .select("use", *(pl.col(name).cast(dtype) for name, dtype in LABELS.items()), "weight")
    )


def _claims_in_force(cases: pl.DataFrame, claims: pl.DataFrame) -> pl.DataFrame:
    """A row for each case and holder. `in_time` and `in_place` are null where the line leaves it open."""
    right, day = pl.col("claimed_right"), pl.col("date")
    rows = (
        claims.join(cases.select("case", "work_id", "right", "territory", "date"), on="work_id", maintain_order="left")
        .filter(right.is_null() | (right == pl.col("right")))
        # Where the work says who collects, ownership counts nowhere: an owner may have signed that territory away.
        .filter(pl.col("is_collection") == pl.col("is_collection").any().over("case"))
    )
    places = rows.select("claimed_territory", "territory").unique()
    places = places.with_columns(in_place=pl.Series([covers(*pair) for pair in places.rows()], dtype=pl.Boolean))
    started, not_ended = pl.col("valid_from") <= day, day <= pl.col("valid_to")
    rows = (
        rows.join(places, on=["claimed_territory", "territory"], nulls_equal=True, maintain_order="left")
        .with_columns(in_time=(pl.col("valid_from").is_null() | started) & (pl.col("valid_to").is_null() | not_ended))
        .filter(pl.col("in_place").ne_missing(False), pl.col("in_time").ne_missing(False))
    )
    # In CWR a holder's later territory record overrides the earlier: "the world, but not the US".
    holder = pl.col("case").cast(pl.UInt64) * 2**32 + pl.col("holder")
    has_stake = (pl.col("included") & pl.col("share").ne_missing(0)).any().over(holder)
    return rows.filter(holder.is_last_distinct(), has_stake, pl.col("included") | pl.col("in_place").is_null())


def _portions(cases: pl.DataFrame, claims: pl.DataFrame, publisher: bool) -> pl.DataFrame:
    verdicts = claims.group_by("case").agg(
        pl.col("disputed").any(),
        total=pl.sum("share"),
        placeless=pl.col("in_place").has_nulls(),
        timeless=pl.col("in_time").has_nulls(),
        unstated=(pl.col("controlled") & pl.col("share").is_null()).any() & publisher,
    )
    total = pl.col("total").fill_null(0)
    verdicts = cases.join(verdicts, on="case", how="left").select("case", total, hold=_reason_to_hold())
    claims = claims.join(verdicts.filter(pl.col("hold").is_null()), on="case", how="semi").filter(
        pl.col("share") > 0, pl.col("controlled") | (not publisher)
    )
    is_named = pl.col("party").is_not_null()
    claimed = (
        claims.group_by("case", "party")
        .agg(pl.sum("share"))
        .with_columns(
            weight="share",
            bucket=pl.when(is_named).then(bucket(PAYABLE)).otherwise(bucket(UNCLAIMED)),
            reason=pl.when(~is_named).then(pl.lit("a share is registered to nobody")),
        )
    )
    no_claims = ~pl.col("case").is_in(claimed["case"].implode())
    is_held = pl.col("hold").is_not_null()
    shortfall = (
        pl.when(total == 0)
        .then(pl.lit("no shares are registered for this use"))
        .otherwise(pl.lit("no party is controlled" if publisher else "the shares add up to less than 100%"))
    )
    rest = verdicts.filter(no_claims | ((total < WHOLE - TOLERANCE) & (not publisher))).select(
        "case",
        share=pl.when(~no_claims).then(WHOLE - total),
        weight=pl.when(no_claims).then(pl.lit(WHOLE, UNITS)).otherwise(WHOLE - total),
        bucket=pl.when(is_held).then(bucket(ON_HOLD)).otherwise(bucket(UNCLAIMED)),
        reason=pl.coalesce("hold", shortfall),
    )
    return pl.concat([claimed, rest], how="diagonal")


def _reason_to_hold() -> pl.Expr:
    reasons = {
        "the work is in dispute": pl.col("disputed"),
        "the shares depend on a territory that cannot be told": pl.col("placeless"),
        "the shares depend on the date, and the line has none": pl.col("timeless"),
        "the shares add up to more than 100%": pl.col("total") > WHOLE + TOLERANCE,
        "a controlled party's share is not stated": pl.col("unstated"),
    }
    return pl.coalesce(pl.when(holds).then(pl.lit(reason)) for reason, holds in reasons.items())


def _refuse_if_rights_differ(portions: pl.DataFrame, uses: pl.DataFrame) -> None:
    times_seen = pl.len().over("use", "bucket", "party", "weight", "reason")
    differing = portions.filter(times_seen != pl.col("case").n_unique().over("use"))
    refuse_any(
        uses,
        pl.col("use").is_in(differing["use"].implode()),
        'the shares of "{work_id}" differ by right, and the line names none. Say with --right performing, mechanical or'
        " sync.",
    )
