"""Reads and writes Excel workbooks."""

import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.amounts import could_be_thousands
from musiclink.formats.cell_formats import EXCEL_DIGITS, Numbers, column_number
from musiclink.formats.sources import File, unpacked_limit
from musiclink.formats.table import (
    ADDED_COLUMNS,
    HEADER_SEARCH_ROWS,
    MAX_COLUMNS,
    Table,
    Vocabulary,
    check_width,
    column_names,
    find_header,
    numbered_from,
    quoted,
    under_header,
)
from musiclink.formats.typed import as_text

MAX_WORKBOOK_BYTES = 4 * 2**30
EXCEL_ROWS, EXCEL_CELL_LENGTH = 1_048_576, 32_767


def read_workbook(file: File, known: Vocabulary, sheet: str | None) -> Table:
    """The named sheet, or the only one that holds a table of the kind wanted."""
    import fastexcel

    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            _check_size(file, archive)
            book, numbers = fastexcel.read_excel(file.read()), Numbers(archive)
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f'{file.name}: has no sheet "{sheet}", only {quoted(book.sheet_names)}.')
            names = [sheet] if sheet else book.sheet_names
            tables = {name: _read_sheet(file, book, numbers, name, known) for name in names}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError) as error:
        raise InputError(f"{file.name}: the workbook is damaged ({str(error).splitlines()[0]}).") from error
    found = {name: table for name, table in tables.items() if table is not None}
    if not found:
        raise InputError(f"{file.name}: the workbook is empty.")
    usable = [name for name, table in found.items() if known.is_usable(table.rows.columns)] or list(found)[:1]
    if len(usable) > 1:
        raise InputError(
            f"{file.name}: the sheets {quoted(usable)} could each be meant. Choose one with --sheet"
            " (--catalogue-sheet for a catalogue)."
        )
    table, others = found[usable[0]], [name for name in found if name != usable[0]]
    notes = [f'{file.name}: read the sheet "{usable[0]}", not {quoted(others)}.'] if others else []
    return replace(table, notes=notes + table.notes)


def write_workbook(frame: pl.DataFrame, path: Path, name: str, figures: Collection[str]) -> None:
    """Writes text as text. Columns of numbers, and the text columns named as `figures`, can be summed in Excel."""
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
    with _workbook(path) as book:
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


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    """A failed write raises OSError, and leaves none of xlsxwriter's temporary files."""
    import xlsxwriter

    # Packed in memory, as a zip file on a full disk fails once more when it is collected.
    with tempfile.TemporaryDirectory(prefix="musiclink-") as folder:
        book = xlsxwriter.Workbook(packed := io.BytesIO(), {"constant_memory": True, "tmpdir": folder})
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            # Its frames hold a half-made zip file, which must be closed before the stream beneath it is.
            raise error.args[0].with_traceback(None) from None
    path.write_bytes(packed.getbuffer())


def _excel_keeps(cells: pl.Series) -> bool:
    """Whether every cell is a plain number that Excel holds to the last digit. Half a column would sum wrongly."""
    digits = cells.str.replace_all(r"[-.]", "").str.strip_chars("0").str.len_bytes()
    return bool((cells.str.contains(r"^(-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?)?$") & (digits <= EXCEL_DIGITS)).all())


def _check_size(file: File, archive: zipfile.ZipFile) -> None:
    """Looks before loading, because the library lays a sheet out in full, empty cells and all."""
    limit = min(unpacked_limit(file), MAX_WORKBOOK_BYTES)
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise InputError(f"{file.name}: unpacks to more than {limit // 2**20:,} MB, the limit for its size.")
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            last = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})', archive.open(member).read(4096))
            if last and (width := column_number(last[1].decode())) > MAX_COLUMNS + ADDED_COLUMNS:
                check_width(file.name, [None] * width)


def _read_sheet(file: File, book: Any, numbers: Numbers, name: str, known: Vocabulary) -> Table | None:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    text = sheet.to_polars()
    top = text.head(HEADER_SEARCH_ROWS).rows()
    at = find_header(top, known)
    if at is None:
        return None
    check_width(file.name, top[at])
    stored = numbers.of_sheet(name).filter(pl.col("row") < text.height).partition_by("column", as_dict=True)
    columns, numeric = [], set()
    for column, cells, info in zip(column_names(top[at]), text, sheet.selected_columns, strict=True):
        if (found := stored.get((info.absolute_index,))) is not None:
            shown = numbers.shown(found, known.is_text(column))
            cells = cells.scatter(found["row"], shown)
            if shown.str.contains(".", literal=True).any():
                numeric.add(column)
        columns.append(cells)
    grid = pl.DataFrame(columns)
    table = under_header(
        file.name, "an Excel workbook", grid.slice(at), numbered_from(at + 1, grid.height - at), grid.head(at).rows()
    )
    return replace(table, numeric=frozenset(numeric))
