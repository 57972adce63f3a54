"""Each payee's account in each currency, and what is paid out of it."""

import polars as pl

from musiclink.books.buckets import DEDUCTED, EARNED
from musiclink.books.exact import UNITS, currency_unit, rounded, with_rounded
from musiclink.books.schemas import ACCOUNT, CORRECTED, shaped

ACCOUNT_KEYS = ["payee", "currency"]


def earnings(sums: pl.DataFrame) -> pl.DataFrame:
    """`earned`, `adjusted` and `deducted` for each account that has a posting among the `Postings.sums`."""
    amount, is_adjustment = pl.col("amount"), pl.col("event") == CORRECTED
    return (
        sums.filter(pl.col("bucket").is_in(EARNED))
        .select(
            *ACCOUNT_KEYS,
            earned=pl.when(~is_adjustment).then(amount),
            adjusted=pl.when(is_adjustment).then(amount),
            deducted=pl.when(bucket=DEDUCTED).then(amount),
        )
        .group_by(ACCOUNT_KEYS)
        .sum()
    )


def accounts_after(
    earlier: pl.DataFrame, sums: pl.DataFrame, parties: pl.Series, minimums: dict[str | None, int] | None
) -> pl.DataFrame:
    """ACCOUNT in order of party, with the `party`, and whether the account `is_active`.

    Without `minimums` there are no books to carry a balance in, so all is paid out, and a debt as a negative amount.
    """
    opening = earlier.filter(pl.col("closing") != 0).select(*ACCOUNT_KEYS, opening="closing")
    unit, amount = currency_unit(pl.col("currency")), pl.col("amount")
    rows = (
        opening.join(earnings(sums), on=ACCOUNT_KEYS, how="full", nulls_equal=True, coalesce=True)
        .with_columns(is_active=pl.col("earned").is_not_null() | (pl.col("opening").abs() >= unit))
        .with_columns(pl.col("opening", "earned", "adjusted", "deducted").fill_null(0))
        .with_columns(
            party=pl.lit(parties).gather(pl.col("payee")),
            amount=pl.col("opening") + pl.col("earned") + pl.col("adjusted") - pl.col("deducted"),
        )
        .sort("party", pl.col("currency").cast(pl.String), "payee")
    )
    target = rounded(amount.sum().over("currency"), unit)
    due = rows
    if minimums is not None:
        least = (
            pl.col("currency").cast(pl.String).replace_strict(minimums, default=0, return_dtype=UNITS)
            if minimums
            else pl.lit(0)
        )
        # Who was paid a fraction of a cent too much counts towards the total, so that rounding does not drift upwards.
        due = rows.filter("is_active", pl.when(least > 0).then(amount >= least).otherwise(amount + unit > 0))
        target = pl.max_horizontal(target, (amount.clip(0) // unit * unit).sum().over("currency"))
    paid = with_rounded(due, ["currency"], target).select(*ACCOUNT_KEYS, paid="rounded")
    rows = rows.join(paid, on=ACCOUNT_KEYS, how="left", nulls_equal=True, maintain_order="left")
    rows = rows.with_columns(pl.col("paid").fill_null(0)).with_columns(closing=amount - pl.col("paid"))
    return shaped(rows, ACCOUNT).with_columns(rows["party"], rows["is_active"])
