"""Some reports print every amount without a sign, and say in another column which are taken back."""

import re

import polars as pl

from musiclink.core.resources import shipped_rules
from musiclink.formats.amounts import is_negative
from musiclink.formats.columns import CARRIED, Mapping, column_key, is_named
from musiclink.formats.contents import sample_of
from musiclink.formats.table import Table, refuse_any

_RULES = shipped_rules("values")["signs"]


def is_sign(table: Table, column: str) -> bool:
    """By its values, since "Type" or "Direction" may be about anything."""
    debits, credits = _words(column, "debit"), _words(column, "credit")
    if may_hide_debits(column) and table.rows[column].unique().to_frame().select(is_debit([column]).any()).item():
        return True
    values = {value.lower() for value in sample_of(table, column)}
    return bool(values) and values <= {*debits, *credits}


def may_hide_debits(column: str) -> bool:
    """Whether its first rows cannot show it, as a single refund may stand far down."""
    return bool(re.search(_RULES["mixed_header"], column_key(column)))


def is_debit(columns: list[str]) -> pl.Expr:
    """Whether a line's sign column, if it has one, says that money is taken back."""
    return _is_marked(columns[0], "debit") if columns else pl.lit(False)


def signed(fields: pl.DataFrame, table: Table, mapping: Mapping) -> dict[str, pl.Series]:
    """The amounts and plays of debits as negative numbers."""
    if not mapping["sign"]:
        _refuse_unsigned_returns(fields, table, mapping)
        return {}
    column = mapping["sign"][0]
    flags = table.rows.select(debit=is_debit([column]), credit=_is_marked(column, "credit"), sign=column)
    rows = fields.hstack([*flags, *table.places])
    advice = " Mend the line, or have the signs read as printed with --column sign=."
    if _short_forms(column):
        is_unknown = pl.col("sign").is_not_null() & ~pl.col("debit") & ~pl.col("credit")
        refuse_any(rows, is_unknown, '"{sign}" is neither a debit nor a credit.' + advice)
    if is_named(column, "sign"):
        refuse_any(rows, flags["credit"] & is_negative(rows["amount"]), '"{sign}" has the amount {amount}.' + advice)
    changes = {}
    for name in ("amount", "plays"):
        negative = is_negative(rows[name])
        unsigned = flags["debit"] & ~negative & rows[name].str.contains("[1-9]").fill_null(False)
        if name == "amount" and (flags["debit"] & negative).any():
            refuse_any(rows, unsigned, '"{sign}" has the amount {amount}, while others have a minus sign.' + advice)
        changes[name] = ("-" + rows[name].str.strip_prefix("+")).zip_with(unsigned, rows[name])
    return changes


def _short_forms(column: str) -> dict[str, list[str]]:
    # "+/-" has no letters to make a key of.
    key = column_key(column) or column
    return next((forms for forms in _RULES["short"] if re.search(forms["header"], key)), {})


def _words(column: str, side: str) -> list[str]:
    return [*_RULES[side], *_short_forms(column).get(side, [])]


def _is_marked(column: str, side: str) -> pl.Expr:
    return pl.col(column).str.strip_chars().str.to_lowercase().is_in(_words(column, side)).fill_null(False)


def _refuse_unsigned_returns(fields: pl.DataFrame, table: Table, mapping: Mapping) -> None:
    """One adjustment may pay for fewer plays. If no amount at all is negative, returns would be paid as sales."""
    if not mapping["plays"] or not mapping["amount"] or mapping["plays"][0].startswith(CARRIED):
        return
    # A sign or a bracket sorts before the digits, and comparing is quicker than matching.
    if (fields["plays"] < "0").any() and not is_negative(fields["amount"]).any():
        refuse_any(
            fields.hstack(table.places),
            is_negative(fields["plays"]) & fields["amount"].str.contains("[1-9]"),
            "has {plays} plays but the amount {amount}, and no amount is negative. If it is a return, give the amount"
            " a minus sign; if not, say --column plays=.",
        )
