"""Tells a report's own total rows from its lines. There is a band called Total, and songs too."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import polars as pl

from musiclink.formats.amounts import CURRENCY_CODE, amounts_if_read_with
from musiclink.formats.table import Row, Table, filled, line_list
from musiclink.resources import shipped_rules

_RULES = shipped_rules("values")["totals"]
_WORD = "|".join(_RULES["words"])
# The word alone, which might be a name.
_LABEL = rf"(?i)^\W*(?:{_WORD})(?:\W+(?:{'|'.join(_RULES['qualifiers'])}|{CURRENCY_CODE}|[0-9]+))*\W*$"
# The total of something: "Total for Spotify", "Germany Total". It counts only where the figures bear it out.
_PART_LABEL = rf"(?i)^(?:{_WORD})(?::| for )|\s(?:{_WORD}):?$"
_ANY_LABEL = rf"(?i)(?:^|\W)(?:{_WORD})(?:\W|$)"
_CLOSING = rf"(?i)^\s*(?:{'|'.join(_RULES['closings'])})"
_FIGURE = rf"^(?:[^\p{{L}}]|[eE][-+]|{CURRENCY_CODE})*$"


def is_closing_row(row: Row) -> bool:
    return any(re.search(_LABEL, cell) or re.search(_CLOSING, cell) for cell in filled(row)[:1])


def without_totals(table: Table, naming: Sequence[str], figures: Sequence[str]) -> Table:
    """Leaves out total rows, closing remarks and a row of units.

    `naming` are the columns that say what a row is about, the title first; `figures` are those that a total adds up.
    """
    naming = list(dict.fromkeys(naming))
    always_filled = (name for name in naming if not table.rows[name].has_nulls() and (table.rows[name] != "").all())
    if len(list(islice(always_filled, 2))) == 2:
        return table
    sparse = table.rows.select(pl.sum_horizontal((pl.col(naming) != "").fill_null(False)) <= 1).to_series()
    if not sparse.any():
        return table
    signs = _signs(table.rows.filter(sparse), naming, figures)
    certain, labelled, titled_total, unlabelled, is_units = (_spread(sign, sparse) for sign in signs)
    row = pl.int_range(len(sparse), eager=True)
    is_units &= row == 0
    possible = (labelled | titled_total | (unlabelled & (row == len(row) - 1) & (row > 1))) & ~certain
    totals, notes = certain, []
    if possible.any():
        candidates = certain | possible
        at_end = (~candidates).cum_sum(reverse=True) == 0
        if figures:
            totals |= possible & _adds_up(table.rows[figures[0]], candidates, at_end)
        # A filtered report's total no longer adds up, and nor does one for each currency.
        in_doubt = titled_total & at_end & ~totals
        totals |= in_doubt & (_lacks_what_all_others_have(table, candidates) | ((titled_total & at_end).sum() > 1))
        if figures and (kept := table.places["line"].filter(in_doubt & ~totals)).len():
            notes = [f"{table.name}: kept {line_list(kept)}: it is named like a total, but is not the sum above it."]
    table = table.without(is_units, "a row of units").without(totals.filter(~is_units), "total or closing rows")
    return replace(table, notes=table.notes + notes)


def _signs(rows: pl.DataFrame, naming: list[str], figures: Sequence[str]) -> pl.DataFrame:
    """What each row looks like by itself. At most one of its `naming` cells is filled."""
    title, name = pl.col(naming[0]), pl.concat_str(naming)
    others = [pl.col(column) for column in rows.columns if column not in naming]

    def another_cell_has(pattern: str) -> pl.Expr:
        return pl.any_horizontal(False, *(cell.str.contains(pattern) for cell in others))

    only_figures = pl.all_horizontal(True, *(cell.str.contains(_FIGURE) for cell in others))
    is_remark = (pl.sum_horizontal(pl.all() != "") == 1) & pl.concat_str(pl.all()).str.contains(_CLOSING)
    units = pl.concat_str(pl.lit(""), *figures)
    return rows.select(pl.all().fill_null("").str.strip_chars()).select(
        certain=is_remark | ((title == "") & name.str.contains(_LABEL)) | ((name == "") & another_cell_has(_LABEL)),
        labelled=name.str.contains(f"{_LABEL}|{_PART_LABEL}") | ((name == "") & another_cell_has(_ANY_LABEL)),
        titled_total=title.str.contains(_LABEL) & only_figures,
        unlabelled=(name == "") & only_figures,
        units=(name == "") & (units != "") & ~units.str.contains("[0-9]"),
    )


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
    # A song called "Total" is among the candidates, yet counts in the true total.
    with_namesakes = pl.when("at_end").then(value.filter(~pl.col("at_end")).sum())
    matches = pl.any_horizontal(
        (value - total).abs() <= pl.min_horizontal(total.abs() / 200, pl.lit("0.01").cast(pl.Decimal(38, 12)))
        for total in (so_far, since_last, with_namesakes)
    )
    # One line above proves nothing, unless the report ends there.
    convincing = matches & (value != 0) & ((is_line.cum_sum() > 1) | pl.col("at_end"))
    found = pl.repeat(False, len(cells), eager=True)
    for mark in ".,":
        values = amounts_if_read_with(cells.str.strip_chars(" %"), mark).clip(-(10**15), 10**15)
        columns = pl.DataFrame({"value": values, "candidate": candidates, "at_end": at_end})
        found |= columns.select(convincing.fill_null(False)).to_series()
    return found
