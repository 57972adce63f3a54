"""Divides lines by their splits, adds the postings up, and writes them out as the line detail."""

from typing import BinaryIO

import polars as pl

from musiclink.books.buckets import is_held
from musiclink.books.exact import UNITS, as_decimal
from musiclink.books.payees import Payees
from musiclink.books.schemas import (
    CARRIED,
    CORRECTED,
    EVENT,
    IDS_PER_DISTRIBUTION,
    LABEL,
    LABELS,
    LINE,
    NUMBER,
    SHARED_OUT,
    event,
)
from musiclink.books.sheets import csv_cells
from musiclink.books.splits import Splits
from musiclink.books.uses import USE_KEYS, with_periods
from musiclink.core.sums import RunningSums

_DETAIL_HEADER = b"file,line,work_id,party,share,bucket,currency,amount,reason,event\n"
_SUM_KEYS = ("event", "currency", "portion")


class Postings:
    """Postings are made a batch at a time, so memory does not grow with lines × parties."""

    def __init__(self, splits: Splits, payees: Payees, detail: BinaryIO | None = None) -> None:
        self._splits, self._payees, self._detail = splits, payees, detail
        self._sums = RunningSums(*_SUM_KEYS)
        self._sums.add(
            pl.DataFrame(schema={"event": EVENT, "currency": LABEL, "portion": NUMBER, "amount": UNITS}), "amount"
        )
        self._received = RunningSums("received_in", "currency")
        self._moves: list[pl.DataFrame] = []
        self._portion_texts = pl.DataFrame(schema={"labels": pl.String, "reason": pl.String})
        if detail:
            detail.write(_DETAIL_HEADER)
        self.enter(LINE.to_frame())
        self.carry(LINE.to_frame(), pl.Series(dtype=NUMBER))

    def enter(self, lines: pl.DataFrame) -> None:
        """New lines, under their `split`."""
        came = lines.filter(pl.col("event") != SHARED_OUT).select(
            "currency", "amount", pl.coalesce("received", "amount"), pl.coalesce("received_in", "currency")
        )
        self._received.add(came, "received", "amount")
        for batch in self._splits.batches(lines.select("file", "line", "event", "currency", "amount", "split")):
            postings = self._splits.divide(batch["amount"], batch["split"])
            self._sums.add(postings.hstack(batch.select("event", "currency")[postings["row"]]), "amount")
            self._write(batch, postings)

    def carry(self, lines: pl.DataFrame, relinked: pl.Series) -> None:
        """Earlier lines: what they held `before` is brought forward, and the difference to their `split` is posted.

        `relinked` are the links that have changed, which tells a correction's cause.
        """
        for batch in self._splits.batches(lines, "split", "before"):
            batch = batch.with_row_index("row").with_columns(is_relinked=pl.col("link").is_in(relinked.implode()))
            then = self._splits.divide(batch["amount"], batch["before"])
            brought = then.filter(self._splits.portions.select(is_held).to_series().gather(then["portion"]))
            self._sums.add(
                brought.with_columns(batch["currency"].gather(brought["row"]), event=event(CARRIED)), "amount"
            )
            changed = batch.filter(pl.col("split") != pl.col("before"))
            now = self._splits.divide(changed["amount"], changed["split"])
            then = then.join(changed, on="row", how="semi", maintain_order="left").with_columns(pl.col("amount") * -1)
            moved = self._netted(pl.concat([then, now.with_columns(row=changed["row"].gather(now["row"]))]))
            self._sums.add(moved.hstack(batch.select("event", "currency")[moved["row"]]), "amount")
            if moved.height or not self._moves:
                self._moves.append(self._moves_of(batch, moved))
            if self._detail:
                self._write(
                    batch,
                    self._netted(pl.concat([brought, moved])).sort("row", maintain_order=True)
                    if moved.height
                    else brought,
                )

    def sums(self) -> pl.DataFrame:
        """`event`, `currency`, LABELS and `amount`. Brought-forward money is in them, so held buckets are balances."""
        sums = self._sums.total()
        return sums.select("event", "currency", "amount").hstack(self._labels(sums))

    def received(self) -> pl.DataFrame:
        """The new lines: `received_in`, `received`, `currency`, `amount` and `lines`."""
        return self._received.total().select("received_in", "received", "currency", "amount", "lines")

    def moves(self) -> pl.DataFrame:
        """What was posted on earlier lines, by use and LABELS, and by the `place` of their distribution."""
        moves = pl.concat(self._moves)
        return moves.group_by(pl.exclude("amount", "plays", "lines"), maintain_order=True).sum()

    def _moves_of(self, lines: pl.DataFrame, moved: pl.DataFrame) -> pl.DataFrame:
        about = with_periods(lines[moved["row"]]).select(
            *USE_KEYS, "plays", "is_relinked", place=pl.col("id") // IDS_PER_DISTRIBUTION
        )
        rows = about.hstack(self._labels(moved)).with_columns(moved["amount"], lines=pl.lit(1, pl.Int64))
        # Of money that only leaves suspense, the payees' side says all.
        rows = rows.filter(~is_held | (pl.col("event") == CORRECTED))
        return rows.group_by(*USE_KEYS, "place", "is_relinked", *LABELS, maintain_order=True).sum()

    def _netted(self, postings: pl.DataFrame) -> pl.DataFrame:
        """Two splits' portions with the same labels are one."""
        rows = postings.with_columns(labels=self._labels(postings).hash_rows())
        sums = rows.group_by("row", "labels", maintain_order=True).agg(pl.first("portion"), pl.sum("amount"))
        return sums.filter(pl.col("amount") != 0).drop("labels")

    def _labels(self, postings: pl.DataFrame) -> pl.DataFrame:
        return self._splits.portions.select(*LABELS)[postings["portion"]]

    def _write(self, lines: pl.DataFrame, postings: pl.DataFrame) -> None:
        """A portion's cells are put in CSV's form once, however many lines it divides."""
        if not self._detail or postings.is_empty():
            return
        if (new := self._splits.portions.slice(self._portion_texts.height)).height:
            party = self._payees.parties().gather(new["payee"])
            cells = csv_cells(new.select("work_id", party, "share", "bucket", "reason"))
            texts = cells.select(
                labels=pl.concat_str(pl.exclude("reason").fill_null(""), separator=","), reason="reason"
            )
            self._portion_texts = pl.concat([self._portion_texts, texts], rechunk=True)
        of_line = csv_cells(lines.select("file", "line", "currency", "event")).cast(pl.String)[postings["row"]]
        rows = of_line.hstack([*self._portion_texts[postings["portion"]], postings["amount"]])
        rows = rows.select("file", "line", "labels", "currency", as_decimal(pl.col("amount")), "reason", "event")
        rows.write_csv(self._detail, include_header=False, quote_style="never")
