"""Held money by its date of use, and the list of it that a society publishes."""

from dataclasses import dataclass

import polars as pl

from musiclink.books.buckets import is_held
from musiclink.books.exact import plain
from musiclink.books.ledger import Ledger
from musiclink.books.schemas import LINE
from musiclink.books.terms import days_of
from musiclink.books.uses import period_text, with_periods

_KEYS = ("link", "work_id", "source", "right", "territory", "first_day", "last_day", "bucket", "reason", "currency")


@dataclass(frozen=True)
class Held:
    # title, artist, writers, isrc, iswc, work_id, source, right, territory, period, bucket, reason, currency, amount,
    # lines: the largest first
    recordings: pl.DataFrame
    ages: pl.DataFrame  # currency, year, bucket, amount

    def for_publication(self) -> pl.DataFrame:
        """Without the sums, which would invite false claims."""
        return (
            self.recordings.filter(pl.col("amount") > 0).drop("currency", "amount", "lines").unique(maintain_order=True)
        )


def held(ledger: Ledger, before: str | None = None) -> Held:
    """As of the latest distribution, draft or closed. `before` leaves out the uses from that date on."""
    day = days_of("--before", before)[0]
    splits, where = ledger.splits(), None if day is None else pl.col("last_day") < day
    pieces = (piece for last in ledger.past[-1:] for piece in ledger.pieces(last.number, "held", where))
    columns = [name for name in (*_KEYS, "amount", "split", "id") if name in LINE]
    rows = pl.concat(
        splits.divided(with_periods(piece[columns]), is_held)
        .group_by(_KEYS)
        .agg(pl.sum("amount"), lines=pl.n_unique("id"))
        for piece in (LINE.to_frame(), *pieces)
    )
    rows = (
        rows.group_by(_KEYS)
        .sum()
        .filter(pl.col("amount") != 0)
        .sort("currency", pl.col("amount").abs() * -1, *_KEYS[:-1])
    )
    ages = rows.group_by("currency", pl.col("last_day").dt.year().alias("year"), "bucket").agg(pl.sum("amount"))
    recordings = ledger.state("links", columns=["title", "artist", "writers", "isrc", "iswc"])[rows["link"]]
    about = rows.select(*_KEYS[1:5], period_text().alias("period"), *_KEYS[7:], "amount", "lines")
    return Held(plain(recordings.hstack(about)), plain(ages.sort("currency", "year", "bucket")))
