"""Chooses the columns of a usage log by their names and their values, and says what was not understood."""

import re

from musiclink.core.resources import shipped_rules
from musiclink.formats.columns import (
    CARRIED,
    SUSPENSE_ID,
    Mapping,
    chosen_columns,
    column_key,
    describe,
    fitting_candidates,
    is_named,
    is_sum,
    may_be_credit,
    unclaimed,
    usage_candidates,
    without_ties,
)
from musiclink.formats.contents import is_sign, looks_like, misfit, sample_of, unused_notes
from musiclink.formats.options import ReadOptions
from musiclink.formats.table import Table

_RULES = shipped_rules("columns")


def usage_mapping(table: Table, options: ReadOptions) -> tuple[Mapping, list[str]]:
    """The mapping, and notes on it."""
    header = table.rows.columns
    chosen = chosen_columns(table, options, [*_RULES["usage"], "writers"])
    found, misfits = fitting_candidates(table, unclaimed(table, chosen), usage_candidates, "--column")
    amount = (found | chosen)["amount"]
    # TuneCore's rows hold two amounts, each with its own currency.
    if len(amount) == 1 and CARRIED + "currency" not in header:
        own_currency = [name for name in header if column_key(name) == column_key(amount[0]) + "currency"]
        found["currency"] = own_currency or found["currency"]
    if is_sum(found["amount"]):
        chosen = {"amount": found["amount"]} | chosen
    mapping = without_ties(table, found, chosen, "--column")
    # Links and suspense files carry all that their log was found to hold, and their amounts have their signs.
    if "match_status" in header or SUSPENSE_ID in header:
        if SUSPENSE_ID in header or CARRIED + "amount" in header:
            mapping["sign"] = []
        return mapping, [describe(table, mapping)]
    for field in mapping:
        if not mapping[field] and field not in chosen:
            mapping[field] = _loosely_named(
                table, field, [name for name in unclaimed(table, mapping) if name not in misfits]
            )

    def field_for(column: str, field: str) -> str | None:
        if field in ("artist", "writers") and ((mapping["artist"] and field == "artist") or not may_be_credit(column)):
            return None
        is_missing = field in mapping and not mapping[field] and field not in chosen
        return field if is_missing and not (field == "date" and is_named(column, "not_date_of_use")) else None

    unused = [name for name in unclaimed(table, mapping) if name not in misfits and not name.startswith("match_")]
    return mapping, [describe(table, mapping), *misfits.values(), *unused_notes(table, unused, "--column", field_for)]


def _loosely_named(table: Table, field: str, free: list[str]) -> list[str]:
    """The one column that has the field's word in its name and nothing that speaks against it, and values that fit."""
    if field == "sign":
        return [name for name in free if is_sign(sample_of(table, name))][:1]
    if field not in _RULES["loose"]:
        return []
    has, lacks = _RULES["loose"][field]
    named = [name for name in free if re.search(has, key := column_key(name)) and not re.search(lacks, key)]
    fitting = []
    for name in named:
        values = sample_of(table, name)
        look = (looks_like(values) or ("", ""))[1]
        if values and not misfit(field, values) and (look == field or field not in ("isrc", "iswc", "amount", "date")):
            fitting.append(name)
    return fitting if len(fitting) == 1 else []
