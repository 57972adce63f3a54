"""Chooses the columns of a usage log by their names and their values, and says what was not understood."""

import re

from musiclink.core.resources import shipped_rules
from musiclink.formats.amounts import currency_in_header
from musiclink.formats.columns import (
    CARRIED,
    DSR_COLUMNS,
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
from musiclink.formats.contents import field_like, misfit, sample_of, unused_notes
from musiclink.formats.options import ReadOptions
from musiclink.formats.signs import is_debit, is_sign
from musiclink.formats.table import Problem, Table

_RULES = shipped_rules("columns")
_REVENUES = ("revenue", "vague_amount", "gross_amount")


def usage_mapping(table: Table, options: ReadOptions) -> tuple[Mapping, list[str]]:
    """The mapping, and notes on it."""
    header = table.rows.columns
    # We wrote the header of a links file, a suspense file or a DSR report, so nothing in it is left to guess.
    is_ours = "match_status" in header or SUSPENSE_ID in header or set(DSR_COLUMNS) <= set(header)
    chosen = chosen_columns(table, options, [*_RULES["usage"], "writers"])
    found, misfits = fitting_candidates(table, unclaimed(table, chosen), usage_candidates, "--column")

    def free(mapping: Mapping) -> list[str]:
        return [name for name in unclaimed(table, mapping) if name not in misfits and not name.startswith("match_")]

    amount = (found | chosen)["amount"]
    # TuneCore's rows hold two amounts, each with its own currency.
    if len(amount) == 1 and CARRIED + "currency" not in header:
        own_currency = [name for name in header if column_key(name) == column_key(amount[0]) + "currency"]
        found["currency"] = own_currency or found["currency"]
    may_be_revenue = not is_ours and "amount" not in chosen and any(is_named(name, *_REVENUES) for name in amount)
    if is_sum(found["amount"]):
        chosen = {"amount": found["amount"]} | chosen
    elif may_be_revenue:
        # A royalty beside the revenue makes a tie, so that the revenue is never paid in its place.
        found["amount"] = _loosely_named(table, "amount", free(found | chosen)) + amount
    mapping = without_ties(table, found, chosen, "--column")
    if is_ours:
        # Those amounts have their signs already.
        if SUSPENSE_ID in header or CARRIED + "amount" in header:
            mapping["sign"] = []
        return mapping, [describe(table, mapping)]

    def is_wanted(field: str) -> bool:
        if field == "currency" and (not mapping["amount"] or currency_in_header(mapping["amount"][0])):
            return False
        return not mapping[field] and field not in chosen

    for field in filter(is_wanted, mapping):
        if len(named := _loosely_named(table, field, free(mapping))) == 1:
            mapping[field] = named
    if is_wanted("sign") and (mapping["amount"] or mapping["plays"]):
        signs = [name for name in free(mapping) if is_sign(table, name)]
        mapping["sign"] = sorted(signs, key=lambda name: not table.rows.select(is_debit([name]).any()).item())[:1]

    def is_missed(column: str, field: str) -> bool:
        key = column_key(column)
        if field in chosen or (field in ("artist", "writers") and not may_be_credit(column)):
            return False
        if field == "amount" and mapping["amount"]:
            may_be_due = may_be_revenue or re.search(_RULES["more_money"], key)
            return bool(may_be_due) and not re.search(_RULES["other_money"], key)
        if field in ("currency", "territory"):
            return is_wanted(field) and bool(mapping["amount"]) and not re.search(_RULES["loose"]["currency"][1], key)
        return not mapping[field] and field != "sender_work_id" and not is_named(column, "not_date_of_use")

    notes = [describe(table, mapping), *misfits.values()]
    unused = [name for name in free(mapping) if column_key(name) not in map(column_key, options.also_used)]
    notes += unused_notes(table, unused, "--column", {field: field for field in mapping}, is_missed)
    if mapping["currency"] and not mapping["amount"] and "amount" not in chosen:
        cause = "there is a currency, but no amount was found. Name it with --column amount=NAME"
        notes.append(Problem.at(table.name, table.header_line, cause))
    return mapping, notes


def _loosely_named(table: Table, field: str, free: list[str]) -> list[str]:
    """The columns that have the field's word in their name and nothing that speaks against it, and values that fit."""
    if field not in _RULES["loose"]:
        return []
    has, lacks = _RULES["loose"][field]
    named = [name for name in free if re.search(has, key := column_key(name)) and not re.search(lacks, key)]
    if field in ("isrc", "iswc", "currency"):
        return [name for name in named if field_like(table, name) == field]
    return [name for name in named if (values := sample_of(table, name)) and not misfit(field, values)]
