"""The report of `musiclink reconcile`."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from musiclink.linking.provenance import Input
from musiclink.linking.tally import MatchTally
from musiclink.reports.page import write_page
from musiclink.reports.sections import Bar, match_sections

if TYPE_CHECKING:
    from musiclink.books import Reconciliation

_PARTIES_SHOWN = 10


def write_reconcile_report(
    result: "Reconciliation", matches: MatchTally, inputs: list[Input], settings: dict[str, str], path: Path
) -> None:
    accounts = []
    for currency in result.totals["currency"].unique(maintain_order=True):
        in_currency = pl.col("currency").eq_missing(pl.lit(currency, pl.String))
        payable = result.payable.filter(in_currency)
        accounts.append(
            {
                "currency": currency,
                "buckets": Bar(None, dict(result.totals.filter(in_currency).select("bucket", "amount").rows())),
                "held": result.held.filter(in_currency).to_dicts(),
                "party_count": payable.height,
                "in_suspense": result.held.filter(in_currency, pl.col("bucket") != "excluded")["amount"].sum(),
                "paid": payable["amount"].sum(),
                "parties": payable.sort(0 - pl.col("amount").abs(), "party").head(_PARTIES_SHOWN).to_dicts(),
            }
        )
    write_page(
        "reconcile.html",
        path,
        accounts=accounts,
        converted=result.received.filter(pl.col("received_in") != pl.col("currency")).to_dicts(),
        inputs=inputs,
        settings=settings,
        notes=result.notes,
        **match_sections(matches, has_money=True),
    )
