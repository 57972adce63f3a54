"""Tells a report's own total rows from its lines. There is a band called Total, and songs too."""

import re
from collections.abc import Sequence

import polars as pl

from musiclink.formats.amounts import CURRENCY_CODE, amounts_if_read_with
from musiclink.formats.table import Row, Table, filled
from musiclink.resources import shipped_rules

_RULES = shipped_rules("values")["totals"]
_WORD = "|".join(_RULES["words"])
# The word alone, which might be a name.
_LABEL = rf"(?i)^\W*(?:{_WORD})(?:\W+(?:{'|'.join(_RULES['qualifiers'])}|{CURRENCY_CODE}|[0-9]+))*\W*$"
# Where no name can stand: "Total Spotify", "Germany Total".
_LOOSE_LABEL = rf"(?i)(?:^|\W)(?:{_WORD})(?:\W|$)"
_CLOSING = rf"(?i)^\s*(?:{'|'.join(_RULES['closings'])})"
_FIGURE = rf"^(?:[^\p{{L}}]|[eE][-+]|{CURRENCY_CODE})*$"


def is_closing_row(row: Row) -> bool:
    return any(re.search(_LABEL, cell) or re.search(_CLOSING, cell) for cell in filled(row)[:1])


def without_totals(table: Table, naming: Sequence[str], figures: Sequence[str]) -> Table:
    """Leaves out total rows, closing remarks and a row of units.

    `naming` are the columns that say what a row is about, the title first; `figures` are those that a total adds up.
    """
    names_given = pl.sum_horizontal(pl.col(name).is_not_null() & (pl.col(name) != "") for name in dict.fromkeys(naming))
    sparse = table.rows.select(names_given <= 1).to_series()
    if not sparse.any():
        return table
    rows = table.rows.filter(sparse).select(pl.all().fill_null("").str.strip_chars())
    title, name = pl.col(naming[0]), pl.concat_str(list(dict.fromkeys(naming)))
    others = [pl.col(column) for column in rows.columns if column not in naming]
    only_figures = pl.all_horizontal(True, *(cell.str.contains(_FIGURE) for cell in others))
    labelled = name.str.contains(_LABEL) | pl.any_horizontal(
        False, *(cell.str.contains(_LOOSE_LABEL) for cell in others)
    )
    is_alone = pl.sum_horizontal(pl.all() != "") == 1
    units = pl.concat_str(pl.lit(""), *figures)
    signs = rows.select(
        certain=(labelled & (title == "") & ((name == "") | name.str.contains(_LABEL)))
        | (is_alone & pl.concat_str(pl.all()).str.contains(_CLOSING)),
        possible=title.str.contains(_LABEL) | (title.str.contains(_LOOSE_LABEL) | (name == "")) & only_figures,
        bare_label=title.str.contains(_LABEL) & only_figures,
        units=(name == "") & (units != "") & ~units.str.contains("[0-9]"),
    )
    certain, possible, bare_label, is_units = (_spread(sign, sparse) for sign in signs)
    is_units &= pl.int_range(len(sparse), eager=True) == 0
    candidates = certain | possible
    totals = certain
    if (possible & ~certain).any():
        at_end = (~candidates).cum_sum(reverse=True) == 0
        adds_up = _adds_up(table.rows[figures[0]], candidates, at_end) if figures else False
        totals = certain | (possible & adds_up) | (bare_label & at_end & _lacks_what_all_others_have(table, candidates))
    return table.without(is_units, "a row of units").without(totals.filter(~is_units), "total or closing rows")


def _spread(flags: pl.Series, chosen: pl.Series) -> pl.Series:
    return pl.repeat(False, len(chosen), eager=True).scatter(chosen.arg_true(), flags)


def _lacks_what_all_others_have(table: Table, candidates: pl.Series) -> pl.Series:
    lacks = pl.repeat(False, len(candidates), eager=True)
    for cells in table.rows:
        blank = cells.fill_null("") == ""
        if not candidates.all() and not (blank & ~candidates).any():
            lacks |= blank
    return lacks


def _adds_up(cells: pl.Series, candidates: pl.Series, at_end: pl.Series) -> pl.Series:
    """Whether each cell is the sum of all the lines above it, or of those since the last total, as rounded in print."""
    value, is_line = pl.col("value"), ~pl.col("candidate")
    so_far = pl.when(is_line).then(value).fill_null(0).cum_sum()
    since_last = so_far - pl.when(~is_line).then(so_far).shift().forward_fill().fill_null(0)
    matches = pl.any_horizontal(
        (value - total).abs() <= pl.min_horizontal(total.abs() / 200, pl.lit("0.01").cast(pl.Decimal(38, 12)))
        for total in (so_far, since_last)
    )
    # One line above proves nothing, unless the report ends there.
    convincing = matches & (value != 0) & ((is_line.cum_sum() > 1) | pl.col("at_end"))
    found = pl.repeat(False, len(cells), eager=True)
    for mark in ".,":
        values = amounts_if_read_with(cells.str.strip_chars(" %"), mark).clip(-(10**15), 10**15)
        columns = pl.DataFrame({"value": values, "candidate": candidates, "at_end": at_end})
        found |= columns.select(convincing.fill_null(False)).to_series()
    return found
