"""What a DSR report's summary records say for each id that a sale may name."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import polars as pl

from musiclink.formats.ddex import syntax

Record = dict[str, Any]

_CONTEXT = {"summary_id": 1, "commercial_model": 4, "use_type": 5, "territory": 6, "service": 7}
_REVENUE = _CONTEXT | {"usages": 8, "currency": 10, "revenue": 11}
_SY04 = _CONTEXT | {"subscribers": 8, "start": 10, "currency": 14, "revenue": 18}
_SY05 = _CONTEXT | {"controller": 8, "right": 10, "usages": 11}
# From the schemas in ddexnet/dsrf. `allocated` is AllocatedRevenue, which is what a rights controller is owed.
LAYOUTS = {
    "SY01": _REVENUE | {"sales_currency": 13, "rate": 14},
    "SY02": _REVENUE | {"controller": 12, "allocated": 15, "right": 17, "sales_currency": 19, "rate": 20},
    "SY03": _REVENUE | {"controller": 12, "allocated": 15},
    "SY04": _SY04 | {"sales_currency": 15, "rate": 16},
    # The two allocated cells change places between these versions, and SY05.01's schema was not at hand.
    "SY05": _SY05 | {"allocated": 14},
    "SY05.01": _SY05,
    "SY05.02": _SY05
    | {"allocated": 15, "currency": 17, "sales_currency": 18, "rate": 19, "subscribers": 20, "start": 21},
    "SY06": _REVENUE | {"revenue": 12},
    "SY07": _CONTEXT
    | {"right": 7, "service": 8, "usages": 9, "currency": 11, "revenue": 12, "controller": 13, "allocated": 16},
    "SY08": {"summary_id": 1, "service": 4, "commercial_model": 6, "use_type": 7, "territory": 8, "usages": 9}
    | {"currency": 12, "revenue": 13, "controller": 15, "allocated": 17, "right": 18},
    "SY09": {"summary_id": 1, "commercial_model": 2, "use_type": 3, "territory": 4, "service": 5, "subscribers": 6}
    | {"controller": 7, "right": 9, "usages": 10, "revenue": 12, "currency": 15, "sales_currency": 16, "rate": 17},
}
DETAILS = ("commercial_model", "use_type", "territory", "currency", "sales_currency")


@dataclass
class Summary:
    file: str
    line: int
    # DETAILS, `usages` and `rate`, each where its records agree.
    details: Record
    revenue: Decimal | None
    # The ids whose revenue this is. Summaries that borrow the same revenue must not each spread all of it.
    revenue_of: str
    # For each right, which may be None: what is allocated, or None.
    rights: dict[str | None, Decimal | None] = field(default_factory=dict)


def read_summaries(records: pl.DataFrame, named: set[str]) -> dict[str, Summary]:
    """`named` are the ids that sales name. An SY05 that none names adds its allocations to its SY04."""
    # Each file of a split report repeats them.
    found = syntax.typed(
        records.filter(pl.col("type").str.starts_with("SY")).unique("text", maintain_order=True), LAYOUTS
    )
    found = syntax.with_numbers(
        found.with_columns(pl.col("allocated").str.split("|")).explode("allocated"),
        "revenue",
        "allocated",
        "usages",
        "rate",
    )
    by_id: dict[str, list[Record]] = defaultdict(list)
    subscriptions: dict[tuple[str, ...], list[Record]] = defaultdict(list)
    for record in found.to_dicts():
        by_id[record["summary_id"]].append(record)
        if record["type"] == "SY04":
            subscriptions[_context(record)].append(record)
    summaries = {}
    for summary_id, own in by_id.items():
        # An SY05 with an id of its own takes its revenue from the SY04 records for the same service.
        first, is_detail = own[0], all(record["type"] == "SY05" for record in own)
        parents = [
            parent
            for parent in (subscriptions[_context(first)] if is_detail else [])
            if any(all(record[name] in (None, parent[name]) for name in ("subscribers", "start")) for record in own)
        ]
        ids = sorted({str(parent["summary_id"]) for parent in parents}) or [summary_id]
        details = {
            name: _agreed(record[name] for record in own) or _agreed(record[name] for record in parents)
            for name in (*DETAILS, "usages", "rate")
        }
        summaries[summary_id] = Summary(
            first["file"], first["line"], details, _revenue(parents or own), "|".join(map(str, ids)), _rights(own)
        )
    for summary_id, summary in list(summaries.items()):
        if summary_id not in named and summary.revenue_of != summary_id and summary.revenue_of in named:
            _add_rights(summaries[summary.revenue_of].rights, summaries.pop(summary_id).rights.items())
    return summaries


def _context(record: Record) -> tuple[str, ...]:
    return record["commercial_model"], record["use_type"], record["territory"], record["service"]


def _agreed(values: Iterable[Any]) -> Any:
    distinct = set(values) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def _revenue(records: list[Record]) -> Decimal | None:
    """Sub-periods and subscriber types add up. A repeat for another rights controller or right says the same again."""
    stating = [record for record in records if record["revenue"] is not None]
    parts = defaultdict(list)
    for record in [record for record in stating if record["type"] == "SY04"] or stating:
        parts[record["subscribers"], record["start"]].append(record["revenue"])
    revenues = [_agreed(repeats) for repeats in parts.values()]
    return sum(revenues, Decimal(0)) if revenues and None not in revenues else None


def _rights(records: list[Record]) -> dict[str | None, Decimal | None]:
    rights: dict[str | None, Decimal | None] = {}
    _add_rights(rights, ((record["right"], record["allocated"]) for record in records))
    return rights


def _add_rights(rights: dict[str | None, Decimal | None], more: Iterable[tuple[str | None, Decimal | None]]) -> None:
    for right, allocated in more:
        if right is not None or allocated is not None:
            rights[right] = rights.get(right) if allocated is None else allocated + (rights.get(right) or 0)
