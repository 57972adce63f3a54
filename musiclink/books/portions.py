"""Which shares apply to a use of a work, and the portions into which they divide its money."""

import polars as pl

from musiclink.books.buckets import ON_HOLD, PAYABLE, UNCLAIMED, bucket
from musiclink.books.exact import UNITS, as_text
from musiclink.books.schemas import LABELS
from musiclink.books.shares import TOLERANCE, WHOLE
from musiclink.books.territories import countries_in, covers

NO_RIGHT = "the shares differ by right, and the line names none"
NO_DATE = "the shares depend on the date, and the line has none"
_ALL = pl.lit(WHOLE, UNITS)


def portions_of(uses: pl.DataFrame, shares: pl.DataFrame, rights: pl.Series, publisher: bool) -> pl.DataFrame:
    """`use`, LABELS and a positive `weight`, in no order.

    `uses` has `use`, `work_id`, `right`, `territory`, `first_day`, `last_day`, and whether its shares go `by_right`.
    One that names no right is tried under all the `rights`.
    """
    unsaid = pl.col("right").is_null() & pl.col("by_right")
    tried = uses.filter(unsaid).drop("right").join(rights.to_frame("right"), how="cross").select(uses.columns)
    cases = pl.concat([uses.filter(~unsaid), tried]).sort("use", "right").with_row_index("case")

    others = shares.filter(~pl.col("is_collection"), ~pl.col("controlled"), pl.col("share") > 0)["work_id"]
    cases = cases.with_columns(has_other_owners=pl.col("work_id").is_in(others.implode()))
    portions = _portions(cases, _shares_in_force(cases, shares), publisher)
    portions = portions.join(cases.select("case", "use", "work_id"), on="case")
    differing = uses.join(_differing_by_right(portions.join(tried, on="use", how="semi")), on="use", how="semi")
    portions = portions.join(cases.filter(pl.col("use").is_first_distinct()), on="case", how="semi")
    undecided = differing.select("use", "work_id", bucket=bucket(ON_HOLD), reason=pl.lit(NO_RIGHT), weight=_ALL)
    portions = pl.concat([portions.join(differing, on="use", how="anti"), undecided], how="diagonal")
    return portions.with_columns(share=as_text(pl.col("share"))).select("use", *LABELS, "weight")


def _shares_in_force(cases: pl.DataFrame, shares: pl.DataFrame) -> pl.DataFrame:
    """A row for each case and holder. `in_time` and `in_place` are null where the line leaves it open."""
    right = pl.col("for_right")
    asked = cases.select("case", "work_id", "right", "territory", "first_day", "last_day")
    rows = (
        shares.join(asked, on="work_id", maintain_order="left")
        .filter(right.is_null() | (right == pl.col("right")))
        # Where the work says who collects, ownership counts nowhere: an owner may have signed that territory away.
        .filter(pl.col("is_collection") == pl.col("is_collection").any().over("case"))
    )
    places = rows.select("for_territory", "territory").unique()
    places = places.with_columns(
        in_place=pl.Series([covers(*pair) for pair in places.rows()], dtype=pl.Boolean),
        countries=pl.Series([len(countries_in(name) or ()) for name in places["for_territory"]], dtype=pl.UInt32),
    )
    rows = (
        rows.join(places, on=["for_territory", "territory"], nulls_equal=True, maintain_order="left")
        .with_columns(in_time=in_time())
        .filter(pl.col("in_place").ne_missing(False), pl.col("in_time").ne_missing(False))
    )
    # In CWR a holder's later territory record overrides the earlier: "the world, but not the US".
    holder = pl.col("case").cast(pl.UInt64) * 2**32 + pl.col("holder")
    rows = rows.with_columns(has_stake=(pl.col("included") & pl.col("share").ne_missing(0)).any().over(holder))
    rows = _narrowest(rows.filter(holder.is_last_distinct()))
    return rows.filter("has_stake", pl.col("included") | pl.col("in_place").is_null())


def in_time() -> pl.Expr:
    """Whether a share holds throughout a use's days. Null if it holds for some of them, or if they are not known."""
    start, end, first, last = map(pl.col, ("valid_from", "valid_to", "first_day", "last_day"))
    throughout = (start.is_null() | (start <= first)) & (end.is_null() | (last <= end))
    return pl.when(throughout).then(True).when((start > last) | (end < first)).then(False)


def _narrowest(rows: pl.DataFrame) -> pl.DataFrame:
    """In one role, a party's row for a territory, a right or some dates replaces its more general one.

    CWR has its own way to say so, and there a publisher's two claims, for two writers, both stand.
    """
    is_dated = pl.coalesce("valid_from", "valid_to").is_not_null()
    breadth = pl.col("countries") * 4 + pl.col("for_right").is_null() * 2 + ~is_dated
    if rows.select(breadth.n_unique()).item() < 2:
        return rows
    competes = pl.col("payee").is_not_null() & ~pl.col("is_collection") & pl.col("in_place") & pl.col("in_time")
    narrowest = pl.when(competes).then(breadth).min().over("case", "payee", "role")
    return rows.filter(~(competes & (breadth > narrowest)).fill_null(False))


def _portions(cases: pl.DataFrame, shares: pl.DataFrame, publisher: bool) -> pl.DataFrame:
    verdicts = shares.group_by("case").agg(
        pl.col("disputed").any(),
        total=pl.sum("share"),
        placeless=pl.col("in_place").has_nulls(),
        timeless=pl.col("in_time").has_nulls(),
        is_submitted=(pl.col("is_collection") & pl.col("controlled")).any(),
        unstated=(pl.col("controlled") & pl.col("share").is_null()).any() & publisher,
    )
    total = pl.col("total").fill_null(0)
    # A CWR submitter states what it collects itself. The rest is not missing, but somebody else's to register.
    is_partial = pl.col("is_submitted") & pl.col("has_other_owners") & (not publisher)
    verdicts = cases.join(verdicts, on="case", how="left")
    verdicts = verdicts.select("case", total, hold=_reason_to_hold(), is_partial=is_partial)
    shares = shares.join(verdicts.filter(pl.col("hold").is_null()), on="case", how="semi").filter(
        pl.col("share") > 0, pl.col("controlled") | (not publisher)
    )
    is_named = pl.col("payee").is_not_null()
    claimed = (
        shares.group_by("case", "payee")
        .agg(pl.sum("share"))
        .with_columns(
            weight="share",
            bucket=pl.when(is_named).then(bucket(PAYABLE)).otherwise(bucket(UNCLAIMED)),
            reason=pl.when(~is_named).then(pl.lit("a share is registered to nobody")),
        )
    )
    is_unclaimed = ~pl.col("case").is_in(claimed["case"].implode())
    is_held = pl.col("hold").is_not_null()
    shortfall = (
        pl.when(total == 0)
        .then(pl.lit("no shares are registered for this use"))
        .when("is_partial")
        .then(pl.lit("the submitter does not collect for the other parties"))
        .otherwise(pl.lit("no party is controlled" if publisher else "the shares add up to less than 100%"))
    )
    rest = verdicts.filter(is_unclaimed | ((total < WHOLE - TOLERANCE) & (not publisher))).select(
        "case",
        share=pl.when(~is_unclaimed).then(WHOLE - total),
        weight=pl.when(is_unclaimed).then(_ALL).otherwise(WHOLE - total),
        bucket=pl.when(is_held).then(bucket(ON_HOLD)).otherwise(bucket(UNCLAIMED)),
        reason=pl.coalesce("hold", shortfall),
    )
    return pl.concat([claimed, rest], how="diagonal")


def _reason_to_hold() -> pl.Expr:
    reasons = {
        "the work is in dispute": pl.col("disputed"),
        "the shares depend on a territory that cannot be told": pl.col("placeless"),
        NO_DATE: pl.col("timeless") & pl.col("first_day").is_null(),
        "the shares change within the line's period, and it has no day of its own": pl.col("timeless"),
        "the shares add up to more than 100%": pl.col("total") > WHOLE + TOLERANCE,
        "a controlled party's share is not stated": pl.col("unstated"),
    }
    return pl.coalesce(pl.when(holds).then(pl.lit(reason)) for reason, holds in reasons.items())


def _differing_by_right(portions: pl.DataFrame) -> pl.DataFrame:
    times_seen = pl.len().over("use", "bucket", "payee", "weight", "reason")
    return portions.filter(times_seen != pl.col("case").n_unique().over("use")).select("use")
