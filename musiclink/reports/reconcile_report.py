"""The report of a distribution, whether `distribute` or `reconcile` made it."""

import shlex
from decimal import MAX_PREC, Decimal, localcontext
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.books.buckets import DEDUCTED, EXCLUDED, HELD, PAYABLE
from musiclink.books.folder import PAYMENTS_FILE, SUSPENSE_FILE
from musiclink.books.result import DRY_RUN, Reconciliation
from musiclink.core.schemas import REVIEW
from musiclink.linking.tally import MatchTally, with_keys
from musiclink.reports.page import write_page
from musiclink.reports.sections import LISTED, Bar, Listing, match_sections
from musiclink.store.ledger import DRAFT

_PARTIES_SHOWN = 10
_ORIGINS = ("new", "carried", "corrections")


def write_reconcile_report(result: Reconciliation, path: Path) -> None:
    with localcontext(prec=MAX_PREC):
        accounts = [_account(result, currency) for currency in result.totals["currency"].unique(maintain_order=True)]
    adjustments = result.adjustments.sort(0 - pl.col("amount").abs(), maintain_order=True)
    write_page(
        "reconcile.html",
        path,
        result=result,
        steps=next_steps(result),
        accounts=accounts,
        origins=_ORIGINS,
        converted=result.received.filter(pl.col("received_in") != pl.col("currency")).to_dicts(),
        adjustments=_listed(adjustments),
        to_mend=_listed(result.to_mend),
        inputs=result.inputs,
        settings=result.settings | {"last decision": result.last_decision},
        notes=result.notes,
        **match_sections(MatchTally(result.links), has_money=True, waiting=MatchTally(result.waiting)),
    )


def next_steps(result: Reconciliation) -> list[str]:
    if result.state == DRY_RUN:
        return ["This was a dry run: nothing was written or recorded."]
    steps, name, is_draft = [], shlex.quote(result.name), result.state == DRAFT
    again = f"`musiclink distribute {name}`" if result.period else "the same `musiclink reconcile`"
    if to_review := with_keys(result.waiting.filter(match_status=REVIEW))["key"].n_unique():
        steps.append(
            f"Decide the {to_review:,} recording(s) in review with `musiclink review`."
            + (f" To pay them now, run {again} again; otherwise the next distribution will." if is_draft else "")
        )
    if works := result.to_mend["work_id"].n_unique():
        steps.append(f"Mend the shares of the {works:,} work(s) in shares_to_mend.csv.")
    if is_draft:
        return [*steps, f"Make it final with `musiclink close {name}`, and then pay {PAYMENTS_FILE}."]
    carry = [f"No store recorded this run, so link {SUSPENSE_FILE} beside the next log."] if result.held_lines else []
    return [*steps, *carry, f"Pay {PAYMENTS_FILE}."]


def _listed(rows: pl.DataFrame) -> Listing:
    shown = rows.filter(pl.int_range(pl.len()).over("currency") < LISTED)
    return Listing(shown.to_dicts(), rows.height, shown.height)


def _account(result: Reconciliation, currency: str | None) -> dict[str, Any]:
    def own(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.col("currency").eq_missing(pl.lit(currency, pl.String)))

    buckets = dict(own(result.totals).select("bucket", "amount").rows())
    accounts, origins = own(result.accounts), own(result.origins)
    by_origin = {origin: Bar(origin, _by_bucket(origins.filter(origin=origin), buckets)) for origin in _ORIGINS}
    sources = own(result.sources).partition_by("source", maintain_order=True)
    return {
        "currency": currency,
        "buckets": Bar(None, buckets),
        "by_origin": by_origin,
        "paid": accounts["paid"].sum(),
        "payee_count": (accounts["paid"] != 0).sum(),
        "opening": accounts["opening"].sum(),
        "closing": accounts["closing"].sum(),
        "payable": buckets[PAYABLE],
        "deducted": buckets[DEDUCTED],
        "excluded": buckets[EXCLUDED],
        "in_suspense": sum(buckets[name] for name in HELD),
        "held": own(result.held).to_dicts(),
        "deductions": own(result.deductions).to_dicts(),
        "sources": [_source(rows, buckets) for rows in sources],
        "trend": own(result.trend).to_dicts(),
        "parties": own(result.payable)
        .filter(pl.col("amount") != 0)
        .sort(0 - pl.col("amount").abs(), "party")
        .head(_PARTIES_SHOWN)
        .to_dicts(),
    }


def _source(rows: pl.DataFrame, buckets: dict[str, Decimal]) -> dict[str, Any]:
    parts = _by_bucket(rows, buckets)
    return {"bar": Bar(rows["source"][0], parts), "held": sum(parts[name] for name in HELD)}


def _by_bucket(rows: pl.DataFrame, buckets: dict[str, Decimal]) -> dict[str, Decimal | int]:
    return dict.fromkeys(buckets, Decimal(0)) | dict(rows.select("bucket", "amount").rows())
