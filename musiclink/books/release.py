"""Shares released money among those who earned in the distribution that it came with, in proportion."""

from collections.abc import Sequence
from fractions import Fraction

import polars as pl

from musiclink.books.allocation import with_deductions
from musiclink.books.buckets import PAYABLE, RELEASED, bucket
from musiclink.books.exact import UNITS, exact_parts
from musiclink.books.schemas import LABELS, LINE, SHARED_OUT, event
from musiclink.books.splits import Labels, Splits
from musiclink.core.errors import InputError

_TOTAL_WEIGHT = 10**18


def shared_out(
    moves: pl.DataFrame, earnings: Sequence[pl.DataFrame], splits: Splits, deductions: dict[str, int]
) -> pl.DataFrame:
    """LINE, but for `id`. Each sum has two: one takes it out of the bucket `released`, and one pays it.

    `earnings` has the accounts' `earned` and `adjusted` for each distribution, this one last.
    """
    sums = moves.filter(bucket=RELEASED).group_by("place", "currency").agg(pl.sum("amount")).sort("place", "currency")
    (emptied,) = splits.add_parts([[(Labels(None, RELEASED), Fraction(1))]])
    rows = []
    for place, currency, amount in sums.filter(pl.col("amount") > 0).iter_rows():
        earners = _earners([earnings[place]], currency)
        if (earners := earners if earners.height else _earners(earnings, currency)).is_empty():
            raise InputError(
                f"Nobody has earned in {currency or 'no stated currency'}, so it cannot be released pro rata."
            )
        (split,) = splits.add(with_deductions(_portions(earners), deductions).rename({"use": "split"}))
        rows += [(currency, -amount, emptied), (currency, amount, split)]
    lines = pl.DataFrame(rows, {name: LINE[name] for name in ("currency", "amount", "split")}, orient="row")
    return pl.concat([LINE.to_frame(), lines], how="diagonal").with_columns(event=event(SHARED_OUT))


def _earners(earnings: Sequence[pl.DataFrame], currency: str | None) -> pl.DataFrame:
    rows = pl.concat(one.select("payee", "currency", amount=pl.col("earned") + pl.col("adjusted")) for one in earnings)
    rows = rows.filter(pl.col("currency").eq_missing(pl.lit(currency, pl.String)))
    return rows.group_by("payee").agg(pl.sum("amount")).filter(pl.col("amount") > 0).sort("payee")


def _portions(earners: pl.DataFrame) -> pl.DataFrame:
    rows = earners.with_columns(whole=pl.lit(_TOTAL_WEIGHT, UNITS), total=pl.sum("amount"))
    rows = rows.select(
        "payee",
        use=pl.lit(0, pl.UInt32),
        bucket=bucket(PAYABLE),
        weight=exact_parts(rows["whole"], rows["amount"], rows["total"]),
    )
    return pl.concat([LABELS.to_frame(), rows.filter(pl.col("weight") > 0)], how="diagonal").select(
        "use", *LABELS, "weight"
    )
