"""What a distribution comes to, in plain frames for the caller, the terminal and the report."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from musiclink.books.buckets import BUCKET, BUCKETS, DEDUCTED, EARNED, ON_HOLD, PAYABLE, UNCLAIMED, is_held
from musiclink.books.exact import plain
from musiclink.books.job import Job, Repertoire
from musiclink.books.outcome import Outcome
from musiclink.books.schemas import ACCOUNT_FIGURES, CARRIED, CORRECTED, NEW, REVERSAL, SHARED_OUT
from musiclink.books.uses import period_text, valued_links
from musiclink.linking.provenance import Input
from musiclink.store.ledger import DRAFT

DRY_RUN, NOT_RECORDED = "dry run", "not recorded"
PERIODS_IN_TREND = 12

_ORIGIN = {NEW: "new", REVERSAL: "new", CARRIED: "carried", SHARED_OUT: "carried", CORRECTED: "corrections"}
_is_new = pl.col("event").is_in([NEW, REVERSAL])


@dataclass(frozen=True, kw_only=True)
class Reconciliation:
    """Amounts are decimals."""

    name: str
    folder: Path
    state: str  # DRAFT, DRY_RUN or NOT_RECORDED
    period: str | None  # only from `distribute`
    payable: pl.DataFrame  # party, currency, amount: what to pay now
    accounts: pl.DataFrame  # party, member, ipi, currency, opening, earned, adjusted, deducted, paid, closing
    totals: pl.DataFrame  # currency, bucket, amount: they add up to the new money and what was held before
    origins: pl.DataFrame  # currency, origin, bucket, amount: the same, as new, carried and corrections
    held: pl.DataFrame  # currency, bucket, reason, amount: all that reached no payee
    deductions: pl.DataFrame  # currency, name, amount
    received: pl.DataFrame  # received_in, received, currency, amount, lines: new money, before and after converting
    sources: pl.DataFrame  # currency, source, bucket, amount: of the new money, to about ten decimals
    adjustments: pl.DataFrame  # as adjustments.csv
    to_mend: pl.DataFrame  # work_id, title, currency, amount, reason: held for their shares
    trend: pl.DataFrame  # name, currency, new, matched, paid, held
    links: pl.DataFrame  # the new lines, as `valued_links`
    waiting: pl.DataFrame  # the same for all that is held for want of a work
    held_lines: int
    last_decision: int
    inputs: list[Input]
    settings: dict[str, str]
    notes: list[str]


def result_of(outcome: Outcome, job: Job, name: str, repertoire: Repertoire, inputs: list[Input]) -> Reconciliation:
    totals, amount, works = outcome.totals, pl.col("amount"), repertoire.works.rows
    active = outcome.accounts.filter("is_active")
    accounts = (
        outcome.payees[active["payee"]]
        .select("party", "member", "ipi")
        .hstack(active.select("currency", *ACCOUNT_FIGURES))
    )
    new = outcome.uses.filter(_is_new)
    by_split = new.group_by("currency", "source", "split").agg(amount.sum())
    is_unlinked = outcome.held["link"].is_in(outcome.links["work_id"].is_null().arg_true().implode())
    return Reconciliation(
        name=name,
        folder=job.folder,
        state=DRY_RUN if job.rules.dry_run else DRAFT if job.store else NOT_RECORDED,
        period=job.period,
        payable=plain(accounts.select("party", "currency", amount="paid")),
        accounts=plain(accounts),
        totals=_every_bucket(totals),
        origins=_sums(
            totals.with_columns(origin=pl.col("event").cast(pl.String).replace_strict(_ORIGIN)),
            "currency",
            "origin",
            "bucket",
        ),
        held=_sums(totals.filter(~pl.col("bucket").is_in(EARNED)), "currency", "bucket", "reason"),
        deductions=_sums(totals.filter(bucket=DEDUCTED).rename({"reason": "name"}), "currency", "name"),
        received=plain(outcome.received).sort("received_in", "currency"),
        sources=_sums(outcome.splits.divided(by_split), "currency", "source", "bucket"),
        adjustments=_adjustments(outcome),
        to_mend=_to_mend(outcome.held, works),
        trend=_trend(outcome, name),
        links=valued_links(new, outcome.links),
        waiting=valued_links(outcome.held.filter(is_unlinked), outcome.links),
        held_lines=outcome.held_lines,
        last_decision=repertoire.last_decision,
        inputs=inputs,
        settings=job.settings(),
        notes=list(dict.fromkeys(repertoire.notes)),
    )


def _sums(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    return plain(rows.group_by(keys).agg(pl.sum("amount")).filter(pl.col("amount") != 0).sort(keys))


def _every_bucket(totals: pl.DataFrame) -> pl.DataFrame:
    usual = totals.select(pl.col("currency").unique()).join(
        pl.Series("bucket", BUCKETS, BUCKET).to_frame(), how="cross"
    )
    sums = pl.concat([totals, usual], how="diagonal").group_by("currency", "bucket").agg(pl.sum("amount"))
    return plain(sums.filter(pl.col("bucket").is_in(BUCKETS) | (pl.col("amount") != 0)).sort("currency", "bucket"))


def _adjustments(outcome: Outcome) -> pl.DataFrame:
    """Before deductions. A correction's rows add up to nothing: what one payee or bucket loses, another gains."""
    moves = outcome.moves.filter(pl.col("event") == CORRECTED, pl.col("amount") != 0)
    moves = moves.with_columns(pl.col("bucket").replace(DEDUCTED, PAYABLE))
    keys = ("place", "link", "is_relinked", "payee", "bucket", "work_id", "source", "currency", "first_day", "last_day")
    moves = moves.group_by(keys, maintain_order=True).agg(pl.sum("amount")).filter(pl.col("amount") != 0)
    moves = moves.sort("place", "link", pl.col("amount") > 0, maintain_order=True)
    links = outcome.links[moves["link"]]
    names = pl.Series([*(one.name for one in outcome.ledger.past), None], dtype=pl.String)
    rows = moves.with_columns(outcome.payees[moves["payee"]]).with_columns(
        links["title"].alias("recording"),
        links["artist"],
        names.gather(moves["place"]).alias("distribution"),
        period=period_text(),
        why=pl.when("is_relinked")
        .then(links["reason"].fill_null("Its link has changed."))
        .otherwise(pl.lit("The work's shares for the date of use have changed.")),
    )
    columns = ("party", "currency", "amount", "bucket", "work_id", "recording", "artist", "source", "period")
    return plain(rows.select(*columns, "distribution", "why", "member", "ipi"))


def _to_mend(held: pl.DataFrame, works: pl.DataFrame) -> pl.DataFrame:
    rows = held.filter(pl.col("bucket").is_in([UNCLAIMED, ON_HOLD])).drop_nulls("work_id")
    rows = _sums(rows, "work_id", "currency", "reason").join(works, on="work_id", how="left", maintain_order="left")
    rows = rows.sort("currency", 0 - pl.col("amount").abs(), maintain_order=True)
    return rows.select("work_id", "title", "currency", "amount", "reason")


def _trend(outcome: Outcome, name: str) -> pl.DataFrame:
    ledger, amount = outcome.ledger, pl.col("amount")
    each = [
        (
            one.name,
            ledger.table(one.number, "totals"),
            ledger.table(one.number, "accounts", columns=["currency", "paid"]),
        )
        for one in ledger.past[1 - PERIODS_IN_TREND :]
    ]
    has_work = pl.col("bucket").is_in([*EARNED, UNCLAIMED, ON_HOLD])
    figures = {"new": _is_new, "matched": _is_new & has_work, "held": is_held}
    rows = (
        pl.concat(
            [
                totals.select("currency", **{column: pl.when(among).then(amount) for column, among in figures.items()}),
                accounts.select("currency", "paid"),
            ],
            how="diagonal",
        )
        .group_by("currency")
        .sum()
        .sort("currency")
        .with_columns(name=pl.lit(called))
        for called, totals, accounts in [*each, (name, outcome.totals, outcome.accounts)]
    )
    return plain(pl.concat(rows).select("name", "currency", "new", "matched", "paid", "held"))
