"""Settles lines that have a past: those from a suspense file, and the negative lines that may reverse them."""

from collections.abc import Iterator

import polars as pl

from musiclink.books.allocation import Allocator
from musiclink.books.buckets import ON_HOLD, PAYABLE, bucket
from musiclink.books.claims import TOLERANCE, WHOLE
from musiclink.books.exact import UNITS, part_of
from musiclink.books.funds import converted
from musiclink.books.splits import LABELS
from musiclink.books.suspense import earlier_payments
from musiclink.core.schemas import RECORDING_COLUMNS

is_carried_or_negative = pl.any_horizontal(
    pl.col("suspense_id", "suspense_whole", "suspense_paid").is_not_null(), pl.col("amount") < 0
)

_ENTRY = ("row", *LABELS, "amount")
_SAME_USE = (*RECORDING_COLUMNS, "currency", "right", "territory", "stated_date")
_BATCH_ROWS = 2**18
# Units by which two workings of one payment can differ: a medley's cut and a share's, in each.
_CUTS = 4
_OVERPAID = "an earlier run paid a party more than it is now due"


def settle(
    lines: pl.DataFrame, allocator: Allocator, claw_back: bool
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame | None]]:
    """Batches of lines with their entries, and what they had paid before; None where they leave nothing held."""
    paid = earlier_payments(lines).join(lines.select("row", "rate"), on="row", maintain_order="left")
    paid = paid.with_columns(amount=converted(pl.col("amount"))).drop("rate")
    sums = paid.group_by("row").agg(paid=pl.sum("amount"))
    lines = lines.join(sums, on="row", how="left", maintain_order="left")
    lines = lines.with_columns(whole=pl.col("amount") + pl.col("paid").fill_null(0))

    pairs = _reversals(lines)
    is_paired = pl.col("row").is_in(pl.concat([pairs["row"], pairs["reversal"]]).implode())
    if pairs.height:
        yield lines.filter(is_paired), _cancelled(pairs, paid), None
    for batch in lines.filter(~is_paired).iter_slices(_BATCH_ROWS):
        resumes = pl.col("paid").is_not_null() & pl.col("unlinked").is_null()
        resumed, earlier = batch.filter(resumes), paid.join(batch, on="row", how="semi", maintain_order="left")
        due = allocator.allocate(resumed.with_columns(amount="whole"))
        entries = [
            allocator.allocate(batch.filter(~resumes)).select(_ENTRY),
            _topped_up(resumed, due, earlier, claw_back),
        ]
        yield batch, pl.concat(entries).sort("row", maintain_order=True), earlier


def _reversals(lines: pl.DataFrame) -> pl.DataFrame:
    """Each held line (`row`, `amount`) that a negative line (`reversal`) mirrors in its use and whole amount."""
    held = lines.filter(pl.col("suspense_id").is_not_null(), pl.col("whole") > 0)
    negative = lines.filter(pl.col("amount") < 0, pl.col("paid").is_null()).with_columns(pl.col("whole").abs())
    keys = [*_SAME_USE, "whole"]
    nth = pl.int_range(pl.len()).over(keys).alias("nth")
    return (
        held.select(*keys, nth, "row", "amount", "paid", "unlinked")
        .join(negative.select(*keys, nth, reversal="row", waits="unlinked"), on=[*keys, "nth"], nulls_equal=True)
        # A reversal that is not linked takes nothing from anybody.
        .filter(pl.col("paid").is_null() | pl.col("waits").is_null())
        .select("row", "reversal", "amount", bucket=pl.coalesce("waits", "unlinked", bucket(ON_HOLD)))
    )


def _cancelled(pairs: pl.DataFrame, paid: pl.DataFrame) -> pl.DataFrame:
    """The reversal takes back just what was paid, whatever the shares are now, and wipes out what was held."""
    mirrored = {"row": pl.col("reversal"), "amount": 0 - pl.col("amount")}
    held = pairs.with_columns(reason=pl.lit("cancelled by a reversal", pl.Categorical))
    taken_back = paid.join(pairs.select("row", "reversal"), on="row", maintain_order="left").with_columns(
        **mirrored, bucket=bucket(PAYABLE)
    )
    entries = pl.concat([held, taken_back, held.with_columns(**mirrored)], how="diagonal")
    return entries.select(_ENTRY).sort("row", maintain_order=True)


def _topped_up(lines: pl.DataFrame, due: pl.DataFrame, paid: pl.DataFrame, claw_back: bool) -> pl.DataFrame:
    """Entries that bring each party from what it was `paid` up to what it is `due` on the line's whole amount."""
    paid = paid.select("row", "work_id", "party", bucket=bucket(PAYABLE), paid="amount")
    sign, owed = pl.col("whole").sign(), pl.col("owed")
    balances = (
        due.join(paid, on=["row", "work_id", "party", "bucket"], how="full", coalesce=True)
        .join(lines.select("row", "whole", held="amount"), on="row")
        .with_columns(owed=sign * (pl.col("amount").fill_null(0) - pl.col("paid").fill_null(0)))
        .sort("row", "bucket", "work_id", "party", "reason")
    )
    # Shares may move within the tolerance, from 99.94% to 100.06%, which shrinks those already paid a little.
    slack = part_of(pl.col("paid").abs(), pl.lit(2 * TOLERANCE, UNITS), pl.lit(WHOLE, UNITS)) + _CUTS
    balances = balances.with_columns(
        overpaid=(owed + slack < 0).any().over("row"),
        held_for=pl.col("reason").filter(pl.col("bucket") == ON_HOLD).first().over("row"),
    )
    clawed = pl.col("overpaid") & pl.col("held_for").is_null() & claw_back
    owed_so_far, available = owed.clip(0).cum_sum().over("row"), pl.col("held").abs()
    affordable = owed_so_far.clip(upper_bound=available) - (owed_so_far - owed.clip(0)).clip(upper_bound=available)
    entries = [
        balances.filter(~pl.col("overpaid")).with_columns(amount=sign * affordable),
        balances.filter(clawed).with_columns(amount=sign * owed),
        balances.filter("overpaid", ~clawed, pl.col("row").is_first_distinct()).select(
            "row", bucket=bucket(ON_HOLD), reason=pl.col("held_for").fill_null(_OVERPAID), amount="held"
        ),
    ]
    return pl.concat(entries, how="diagonal").select(_ENTRY).filter(pl.col("amount") != 0)
