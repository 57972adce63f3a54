"""How a column writes its numbers or dates is decided for the whole file, though a piece may not show it.

So each piece is read together with the file's format samples: the first row that has each way of writing.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from musiclink.core.sums import detached
from musiclink.formats.contents import SAMPLE_ROWS
from musiclink.formats.signs import may_hide_debits
from musiclink.formats.table import Table

# Gives the rows of a column that are written in a way not seen above them.
SamplePicker = Callable[[pl.Series], pl.Series]


def first_filled(cells: pl.Series) -> pl.Series:
    """Enough to choose the columns by."""
    return (cells.arg_unique() if may_hide_debits(cells.name) else (cells != "").arg_true()).head(SAMPLE_ROWS)


def _number_shapes(cells: pl.Series) -> pl.Series:
    rows = cells.arg_unique()
    return rows[cells[rows].str.replace_all("[0-9]{4,}", "1111").str.replace_all("[2-9]", "1").arg_unique()]


def _days_and_months(cells: pl.Series) -> pl.Series:
    rows = cells.arg_unique()
    return rows[cells[rows].str.extract(r"^\s*([0-9]{1,2}[-/][0-9]{1,2})[-/]").arg_unique()]


SAMPLE_PICKERS: dict[str, SamplePicker] = {
    "amount": _number_shapes,
    "plays": _number_shapes,
    "date": _days_and_months,
    "sign": pl.Series.arg_unique,
}


def format_samples(pieces: Iterable[Table], pickers: Mapping[str, SamplePicker]) -> Table:
    """The rows that any column's picker chooses."""
    return picked(stacked([picked(table, pickers) for table in pieces]), pickers)


def picked(table: Table, pickers: Mapping[str, SamplePicker]) -> Table:
    found = (pick(table.rows[column]) for column, pick in pickers.items())
    rows = pl.concat([pl.Series(dtype=pl.UInt32), *found]).unique().sort()
    return replace(table, rows=detached(table.rows[rows]), places=table.places[rows])


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of all the tables, as the first."""
    rows = pl.concat([table.rows for table in tables], how="diagonal")
    return replace(tables[0], rows=rows, places=pl.concat(table.places for table in tables))
