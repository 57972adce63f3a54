"""The charts and lists that both reports have, as plain values for the templates."""

from dataclasses import dataclass
from decimal import MAX_PREC, Decimal, localcontext
from typing import Any

import polars as pl

from musiclink.core.schemas import BY_PERSON, LINKED, RECORDING_COLUMNS, REVIEW, UNMATCHED
from musiclink.linking.tally import MatchTally, expected_errors, with_keys

STATUSES = (LINKED, REVIEW, UNMATCHED)
LISTED = 25
_MOST_BARS = 12


@dataclass(frozen=True)
class Bar:
    """A stacked bar. Parts are drawn by their size, since a reversal can make one negative."""

    label: str | None
    parts: dict[str, Decimal | int]

    @property
    def total(self) -> Decimal | int:
        # Decimals add up to 28 digits unless told otherwise.
        with localcontext(prec=MAX_PREC):
            return sum(self.parts.values())

    def share(self, part: str) -> float:
        sizes = {name: abs(float(value)) for name, value in self.parts.items()}
        return sizes[part] / (sum(sizes.values()) or 1)


@dataclass(frozen=True)
class Measure:
    """The match rate in lines, or in one currency's money."""

    is_money: bool
    currency: str | None
    overall: Bar
    by_method: list[Bar]
    by_source: list[Bar]


@dataclass(frozen=True)
class Listing:
    rows: list[dict[str, Any]]
    count: int
    shown: int  # how many of the `count` the rows are of


def match_sections(
    tally: MatchTally, has_money: bool, has_plays: bool = False, waiting: MatchTally | None = None
) -> dict[str, Any]:
    """The lists are of what is `waiting`, if that is more than this run's lines."""
    rates, waiting = tally.rates(), waiting or tally
    recordings = waiting.not_linked()
    measures = [_measure(rates, "lines", None)]
    if has_money:
        currencies = rates.sort("currency").partition_by("currency", maintain_order=True)
        measures += [_measure(rows, "amount", rows["currency"][0]) for rows in currencies]
    return {
        "has_money": has_money,
        "has_plays": has_plays,
        "statuses": STATUSES,
        "measures": measures,
        "expected": expected_errors(tally.rows).to_dicts(),
        "unmatched": _most_valuable(
            recordings.filter(pl.col("match_method").ne_missing(BY_PERSON), match_status=UNMATCHED)
        ),
        "in_review": _most_valuable(recordings.filter(match_status=REVIEW)),
        "conflicts": _most_valuable(waiting.identifier_conflicts()),
    }


def _measure(rates: pl.DataFrame, figure: str, currency: str | None) -> Measure:
    by_source = _bars(rates, "source", figure) if rates["source"].count() else []
    return Measure(
        figure == "amount", currency, _bar(None, rates, figure), _bars(rates, "match_method", figure), by_source
    )


def _bar(label: str | None, rates: pl.DataFrame, figure: str) -> Bar:
    return Bar(label, {status: rates.filter(match_status=status).select(pl.sum(figure)).item() for status in STATUSES})


def _bars(rates: pl.DataFrame, by: str, figure: str) -> list[Bar]:
    rates = rates.with_columns(pl.col(by).fill_null("not stated"))
    labels = rates.group_by(by).agg(pl.col(figure).abs().sum()).sort(figure, by, descending=[True, False])[by]
    bars = [_bar(label, rates.filter(pl.col(by) == label), figure) for label in labels.head(_MOST_BARS)]
    if others := labels.slice(_MOST_BARS).to_list():
        bars.append(_bar(f"{len(others):,} more", rates.filter(pl.col(by).is_in(others)), figure))
    return bars


def _most_valuable(recordings: pl.DataFrame) -> Listing:
    """The first of each currency, since amounts in two of them cannot be ranked together.

    Spellings that one decision would cover are one recording, under its most valuable spelling.
    """
    sizes = [0 - pl.col(figure).abs() for figure in ("amount", "plays", "lines")]
    rows = with_keys(recordings.sort(*sizes, *RECORDING_COLUMNS, "match_reason"))
    rows = rows.group_by("key", "currency", maintain_order=True).agg(
        pl.first(*RECORDING_COLUMNS, "match_reason"), pl.sum("amount", "plays", "lines")
    )
    shown = rows.sort("currency", *sizes, maintain_order=True).filter(pl.int_range(pl.len()).over("currency") < LISTED)
    return Listing(shown.to_dicts(), rows["key"].n_unique(), shown["key"].n_unique())
