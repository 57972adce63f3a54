"""How a column writes its numbers or dates is decided for the whole file, though a piece may not show it.

So each piece is read together with the file's format samples: the first row that has each way of writing.
"""

from collections.abc import Callable, Iterable, Mapping

import polars as pl

from musiclink.core.sums import detached

# Gives the rows of a column that tell something new of it.
SamplePicker = Callable[[pl.Series], pl.Series]


def first_filled(cells: pl.Series) -> pl.Series:
    return (cells != "").arg_true().head(1)


def _number_shapes(cells: pl.Series) -> pl.Series:
    rows = cells.arg_unique()
    return rows[cells[rows].str.replace_all("[0-9]{4,}", "1111").str.replace_all("[2-9]", "1").arg_unique()]


def _days_and_months(cells: pl.Series) -> pl.Series:
    rows = cells.arg_unique()
    return rows[cells[rows].str.extract(r"^\s*([0-9]{1,2}[-/][0-9]{1,2})[-/]").arg_unique()]


TELLING: dict[str, SamplePicker] = {"amount": _number_shapes, "plays": _number_shapes, "date": _days_and_months}


def format_samples(
    pieces: Iterable[tuple[pl.DataFrame, pl.DataFrame]], telling: Mapping[str, SamplePicker]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """From pieces of rows and their places: the rows that are `telling` in any column, and their places."""

    def chosen(rows: pl.DataFrame, places: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        found = (pick(rows[column]) for column, pick in telling.items() if column in rows)
        firsts = pl.concat([pl.Series(dtype=pl.UInt32), *found]).unique().sort()
        return detached(rows[firsts]), places[firsts]

    of_each = [chosen(rows, places) for rows, places in pieces]
    return chosen(*(pl.concat(frames, how="diagonal") for frames in zip(*of_each, strict=True)))
