"""Adds the entries up, a batch at a time, into the run's results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from musiclink.books.buckets import BUCKET, BUCKETS, PAYABLE
from musiclink.books.exact import as_decimal, currency_unit, rounded, with_rounded
from musiclink.books.splits import LABELS
from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.core.sums import RunningSums
from musiclink.linking.tally import MatchTally

_KEYS = ("currency", "right", *LABELS)
_WORK_NAMES = {"match_title": "work_title", "match_writers": "work_writers"}


@dataclass(frozen=True)
class Reconciliation:
    """Amounts are decimals."""

    payable: pl.DataFrame  # party, currency, amount: rounded to the currency's unit
    totals: pl.DataFrame  # currency, bucket, amount: every bucket of every currency, unrounded
    held: pl.DataFrame  # currency, bucket, reason, amount
    received: pl.DataFrame  # received_in, received, currency, amount, lines: the input, before and after converting
    held_lines: int
    notes: list[str]


class Ledger:
    def __init__(self, labels_of: Callable[[pl.Series], pl.DataFrame], with_payments: bool) -> None:
        self.matches = MatchTally()
        self._labels_of = labels_of
        # Most entries are a whole portion, whose number is far quicker to group by than its labels.
        self._by_portion = RunningSums("currency", "right", "portion")
        self._by_labels = RunningSums(*_KEYS)
        self._received = RunningSums("received_in", "currency")
        self._pairs = RunningSums("isrc", "work_id")
        self._payments = RunningSums(*RECORDING_COLUMNS, "work_id", *_WORK_NAMES) if with_payments else None

    def post(self, lines: pl.DataFrame, entries: pl.DataFrame) -> None:
        """`entries` have their line's `currency` and `right`."""
        (self._by_portion if "portion" in entries else self._by_labels).add(entries, "amount")
        self._received.add(lines, "received", "amount")
        self._pairs.add(lines.select("isrc", "work_id").drop_nulls())
        self.matches.add(lines.with_columns(as_decimal(pl.col("amount"))))
        if self._payments:
            earning = entries.filter(pl.col("bucket") == PAYABLE, pl.col("amount") > 0)
            self._payments.add(lines.filter(pl.col("amount") > 0).join(earning, on="row", how="semi"))

    @cached_property
    def _sums(self) -> pl.DataFrame:
        """To be read once all is posted, as is everything below."""
        portions = self._by_portion.total()
        labelled = portions.drop("portion").hstack(self._labels_of(portions["portion"]))
        sums = pl.concat([labelled, self._by_labels.total()], how="diagonal")
        return sums.lazy().group_by(_KEYS).sum().collect(engine="streaming")

    @cached_property
    def earnings(self) -> pl.DataFrame:
        """What is payable, by party, currency, work, right and share."""
        keys = ("party", "currency", "work_id", "right", "share")
        return self._sums.filter(bucket=PAYABLE).select(*keys, "lines", "amount").sort(keys)

    def payable(self) -> pl.DataFrame:
        """Each party's exact `amount` in each currency, and `rounded` so that they add up to the rounded total."""
        sums = self.earnings.group_by("party", "currency", maintain_order=True).agg(pl.sum("amount"))
        total = rounded(pl.col("amount").sum().over("currency"), currency_unit(pl.col("currency")))
        return with_rounded(sums, ["currency"], total)

    def linked_isrcs(self) -> pl.DataFrame:
        return self._pairs.total()

    def payments(self) -> pl.DataFrame:
        """The recordings on which money became payable, with their works."""
        assert self._payments
        return self._payments.total().drop("lines").rename(_WORK_NAMES)

    def close(self, payable: pl.DataFrame, held_lines: int, notes: list[str]) -> Reconciliation:
        sums, received = self._sums, self._received.total()
        amount = as_decimal(pl.col("amount").fill_null(0))
        expected = received.group_by("currency").agg(pl.sum("amount")).sort("currency")
        if not expected.equals(sums.group_by("currency").agg(pl.sum("amount")).sort("currency")):
            raise AssertionError("The buckets do not add up to the input. This is a fault in musiclink.")
        totals = (
            expected.select("currency")
            .join(pl.DataFrame({"bucket": BUCKETS}, {"bucket": BUCKET}), how="cross")
            .join(
                sums.group_by("currency", "bucket").agg(pl.sum("amount")),
                on=["currency", "bucket"],
                how="left",
                nulls_equal=True,
            )
        )
        held = sums.filter(pl.col("bucket") != PAYABLE).group_by("currency", "bucket", "reason").agg(pl.sum("amount"))
        frames = (
            payable.select("party", "currency", amount=as_decimal(pl.col("rounded"))),
            totals.sort("currency", "bucket").with_columns(amount),
            held.filter(pl.col("amount") != 0).sort("currency", "bucket", "reason").with_columns(amount),
            received.sort("received_in").select(
                "received_in", as_decimal(pl.col("received")), "currency", amount, "lines"
            ),
        )
        labels = pl.selectors.categorical() | pl.selectors.enum()
        payable, totals, held, received = (frame.cast({labels: pl.String}) for frame in frames)
        return Reconciliation(payable, totals, held, received, held_lines, notes)
