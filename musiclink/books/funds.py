"""Gives every line its amount: from the log or from a pool, and converted where the user gives rates."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import polars as pl

from musiclink.books.exact import MOST_MONEY, ONE, UNITS, part_of
from musiclink.books.lines import Links
from musiclink.books.terms import Terms, currency_code
from musiclink.core.errors import InputError
from musiclink.formats import UsageLog
from musiclink.formats.table import refuse_any

_IS_NEW = pl.col("suspense_id").is_null()


def funded_lines(links: Links) -> Iterator[pl.DataFrame]:
    """The batches, with what each line `received` in which currency (`received_in`), its `rate` and its `amount`."""
    pool = _Pool(links) if links.terms.pool is not None else None
    turnover = 0.0
    for log, lines in links.batches():
        if pool:
            lines = lines.with_columns(pl.col("amount").fill_null(pool.amounts(log, lines)))
        refuse_any(
            lines,
            pl.col("amount").is_null(),
            "has no amount. Write 0 if it earned nothing; for a log without money, give the fee with --pool.",
        )
        lines = _with_rates(lines, links.terms)
        # A float, since its job is to see an overflow coming.
        size = (
            pl.col("amount").cast(pl.Float64).abs() / ONE * (pl.col("rate").cast(pl.Float64) / ONE).clip(1).fill_null(1)
        )
        sizes = lines.select(size).to_series()
        refuse_any(lines, sizes.cum_sum() + turnover >= MOST_MONEY, "the amounts add up to 10^25 or more by this line.")
        turnover += float(sizes.sum())
        yield lines.with_columns(amount=converted(pl.col("amount"))) if links.terms.rates else lines


def converted(amount: pl.Expr) -> pl.Expr:
    return pl.coalesce(part_of(amount, pl.col("rate"), pl.lit(ONE, UNITS)), amount)


def _with_rates(lines: pl.DataFrame, terms: Terms) -> pl.DataFrame:
    lines = lines.with_columns(received="amount", received_in="currency", rate=pl.lit(None, UNITS))
    if not terms.rates:
        return lines
    rate = pl.col("currency").cast(pl.String).replace_strict(terms.rate_units(), default=None, return_dtype=UNITS)
    target = pl.lit(currency_code(terms.convert_to), pl.Categorical)
    return lines.with_columns(rate=rate, currency=pl.when(rate.is_null()).then("currency").otherwise(target))


class _Pool:
    """A licence fee, spread over all new lines whether linked or not. Lines from a suspense file have their money."""

    def __init__(self, links: Links) -> None:
        self._fee, self._by_duration = links.terms.pool_units() or 0, links.terms.pool_by == "duration"
        self._total = self._reached = 0
        currencies, counted, uncounted = set(), False, None
        for log, lines in links.batches():
            new = lines.filter(_IS_NEW)
            refuse_any(new, pl.col("amount").is_not_null(), "has an amount, but --pool is for a log without money.")
            self._total += sum(self._weights(log, lines))
            currencies |= set(new["currency"].unique())
            counted |= new["plays"].count() > 0
            if uncounted is None and new["plays"].has_nulls():
                uncounted = new.filter(pl.col("plays").is_null()).head(1)
        # A radio log has a line for each play and no count; a blank among counts is a gap.
        if counted and uncounted is not None:
            refuse_any(uncounted, pl.lit(True), "has no plays, while other lines have, so --pool cannot weigh it.")
        if len(currencies) > 1:
            raise InputError("--pool is one fee in one currency, but the lines name several.")
        if self._total <= 0:
            raise InputError("--pool has nothing to be spread over: the new lines' plays add up to nothing.")

    def amounts(self, log: UsageLog, lines: pl.DataFrame) -> pl.Series:
        """In Python's integers, as a fee times a running count of plays can outgrow 128 bits."""
        reached = list(accumulate(self._weights(log, lines), initial=self._reached))
        self._reached, size, sign = reached[-1], abs(self._fee), -1 if self._fee < 0 else 1
        cuts = (size * weight // self._total for weight in reached)
        amounts = pl.Series([sign * (end - start) for start, end in pairwise(cuts)], dtype=UNITS)
        return lines.select(pl.when(_IS_NEW).then(amounts)).to_series()

    def _weights(self, log: UsageLog, lines: pl.DataFrame) -> list[int]:
        is_new = lines["suspense_id"].is_null()
        plays = (log.plays().to_physical().fill_null(ONE) * is_new.cast(UNITS)).to_list()
        if not self._by_duration:
            return plays
        lengths = log.durations().to_physical()
        refuse_any(lines, is_new & lengths.is_null(), "has no duration, which --pool-by duration needs.")
        return [count * length for count, length in zip(plays, lengths.fill_null(0).to_list(), strict=True)]
