"""How things stand once a distribution is posted. It goes into the ledger, and all output is made from it."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from musiclink.books.accounts import accounts_after
from musiclink.books.bookkeeper import Bookkeeper
from musiclink.books.buckets import is_held
from musiclink.books.job import Job
from musiclink.books.ledger import Ledger
from musiclink.books.schemas import CARRIED, LINK_COUNT, NEW, TOTAL, shaped
from musiclink.books.splits import Splits
from musiclink.books.uses import coarse, held_sums, new_uses


@dataclass(frozen=True)
class Outcome:
    ledger: Ledger  # as it was before
    splits: Splits
    shares: pl.DataFrame
    payees: pl.DataFrame
    links: pl.DataFrame
    sums: pl.DataFrame  # `Postings.sums`, and so on
    moves: pl.DataFrame
    received: pl.DataFrame
    new_uses: pl.DataFrame
    uses: pl.DataFrame  # USE
    held: pl.DataFrame  # `held_sums`
    held_lines: int
    totals: pl.DataFrame  # TOTAL
    accounts: pl.DataFrame

    @classmethod
    def of(cls, keeper: Bookkeeper, job: Job, last_decision: int, on_held: Callable[[pl.DataFrame], int]) -> Outcome:
        """Adds its tables to the bookkeeper's. `on_held` is given each piece of the held lines, and counts them."""
        ledger, tables, postings = keeper.ledger, keeper.tables, keeper.postings
        held, held_lines = [], 0
        for piece in keeper.held():
            tables.add("held", piece)
            held.append(held_sums(piece, keeper.splits))
            held_lines += on_held(piece)
        sums, fine = postings.sums(), new_uses(tables.scan("lines"))
        tables.add("uses", coarse(fine))
        uses = tables.scan("uses").collect()
        counts = pl.concat([ledger.state("link_counts"), *keeper.recounts, shaped(uses.filter(event=NEW), LINK_COUNT)])
        counts = counts.group_by("link", "source").sum().filter(pl.col("lines") > 0)
        minimums = None if job.store is None else job.rules.minimum_units()
        outcome = cls(
            ledger=ledger,
            splits=keeper.splits,
            shares=keeper.shares,
            payees=keeper.payees.table(),
            links=keeper.links.table(last_decision),
            sums=sums,
            moves=postings.moves(),
            received=postings.received(),
            new_uses=fine,
            uses=uses,
            held=pl.concat(held),
            held_lines=held_lines,
            totals=sums.group_by(name for name in TOTAL if name != "amount").agg(pl.sum("amount")),
            accounts=accounts_after(ledger.state("accounts"), sums, keeper.payees.parties(), minimums),
        )
        outcome.check_balance()
        for name in ("totals", "links", "payees", "accounts"):
            tables.add(name, getattr(outcome, name))
        tables.add("link_counts", counts)
        tables.add("portions", keeper.splits.added())
        if not keeper.shares.equals(ledger.state("shares")):
            tables.add("shares", keeper.shares)
        return outcome

    def check_balance(self) -> None:
        """New money is all in the buckets, and the held buckets are all in the held lines."""
        for one, other in (
            (self.totals.filter(pl.col("event") != CARRIED), self.received),
            (self.totals.filter(is_held), self.held),
        ):
            both = pl.concat([one.select("currency", "amount"), other.select("currency", pl.col("amount") * -1)])
            if (both.group_by("currency").sum()["amount"] != 0).any():
                raise AssertionError("The buckets do not add up to the input. This is a fault in musiclink.")
