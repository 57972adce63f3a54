"""Reads and writes Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.amounts import could_be_thousands
from musiclink.formats.sources import File, unpacked_limit
from musiclink.formats.table import (
    HEADER_SEARCH_ROWS,
    Table,
    Vocabulary,
    check_width,
    column_names,
    find_header,
    numbered_from,
    under_header,
)
from musiclink.formats.typed import as_text

MAX_WORKBOOK_BYTES = 4 * 2**30
EXCEL_ROWS, EXCEL_CELL_LENGTH, EXCEL_DIGITS = 1_048_576, 32_767, 15


def read_workbook(file: File, known: Vocabulary, sheet: str | None) -> Table:
    """The named sheet, or the only one that holds a table of the kind wanted."""
    import fastexcel

    try:
        _check_size(file)
        book = fastexcel.read_excel(file.read())
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f'{file.name}: has no sheet "{sheet}", only {_quoted(book.sheet_names)}.')
        tables = {name: _read_sheet(file, book, name, known) for name in ([sheet] if sheet else book.sheet_names)}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file.name}: the workbook is damaged ({str(error).splitlines()[0]}).") from error
    found = {name: table for name, table in tables.items() if table is not None}
    if not found:
        raise InputError(f"{file.name}: the workbook is empty.")
    usable = [name for name, table in found.items() if known.is_usable(table.rows.columns)] or list(found)[:1]
    if len(usable) > 1:
        raise InputError(
            f"{file.name}: the sheets {_quoted(usable)} could each be meant. Choose one with --sheet"
            " (--catalogue-sheet for a catalogue)."
        )
    table, others = found[usable[0]], [name for name in found if name != usable[0]]
    notes = [f'{file.name}: read the sheet "{usable[0]}", not {_quoted(others)}.'] if others else []
    return replace(table, notes=notes + table.notes)


def write_workbook(frame: pl.DataFrame, path: Path, name: str, figures: Collection[str]) -> None:
    """Writes text as text. Columns of numbers, and the text columns named as `figures`, can be summed in Excel."""
    import xlsxwriter

    text = as_text(frame)
    if frame.height >= EXCEL_ROWS or any((cells.str.len_chars() > EXCEL_CELL_LENGTH).any() for cells in text):
        raise InputError(
            f"{name}: a sheet holds {EXCEL_ROWS:,} rows and {EXCEL_CELL_LENGTH:,} characters in a cell, which is too"
            " few. Write CSV or Parquet."
        )
    are_numbers = [
        (dtype.is_numeric() or (column in figures and not could_be_thousands(text[column])))
        and _excel_keeps(text[column])
        for column, dtype in frame.schema.items()
    ]
    with path.open("wb") as stream, xlsxwriter.Workbook(stream, {"constant_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for position, column in enumerate(frame.columns):
            sheet.write_string(0, position, column, bold)
        for row, cells in enumerate(text.iter_rows(), 1):
            for position, cell in enumerate(cells):
                if cell and are_numbers[position]:
                    sheet.write_number(row, position, float(cell))
                elif cell:
                    sheet.write_string(row, position, cell)


def _excel_keeps(cells: pl.Series) -> bool:
    """Whether every cell is a plain number that Excel holds to the last digit. Half a column would sum wrongly."""
    digits = cells.str.replace_all(r"[-.]", "").str.strip_chars("0").str.len_bytes()
    return bool((cells.str.contains(r"^(-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?)?$") & (digits <= EXCEL_DIGITS)).all())


def _quoted(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _check_size(file: File) -> None:
    """Looks before loading, because the library lays a sheet out in full, empty cells and all."""
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > (
            limit := min(unpacked_limit(file), MAX_WORKBOOK_BYTES)
        ):
            raise InputError(f"{file.name}: unpacks to more than {limit // 2**20:,} MB, the limit for its size.")
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                last = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})', archive.open(member).read(4096))
                letters = reversed(last[1]) if last else []
                check_width(file.name, sum((letter - 64) * 26**place for place, letter in enumerate(letters)))


def _read_sheet(file: File, book: Any, name: str, known: Vocabulary) -> Table | None:
    def load(dtype: str) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    text = load("string")
    top = text.head(HEADER_SEARCH_ROWS).rows()
    at = find_header(top, known)
    if at is None:
        return None
    # fastexcel rounds numbers to nine decimals when it makes text of them, so they are read again as numbers. Read
    # as booleans, only the cells that are not text have a value.
    numbers = as_text(load("float").select(pl.all().round_sig_figs(EXCEL_DIGITS)))
    columns, numeric = [], set()
    for column, cells, number, flag in zip(column_names(top[at]), text, numbers, load("boolean"), strict=True):
        is_fraction = flag.is_not_null() & number.str.contains(".", literal=True).fill_null(False)
        cells = cells.str.replace(r"^1899-12-31 (\d\d:\d\d:\d\d)$|^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}${2}")
        columns.append(number.zip_with(is_fraction, cells).alias(cells.name))
        if is_fraction.any():
            numeric.add(column)
    grid = pl.DataFrame(columns).slice(at)
    table = under_header(file.name, "an Excel workbook", grid, numbered_from(at + 1, grid.height), top[:at])
    return replace(table, numeric=frozenset(numeric))
