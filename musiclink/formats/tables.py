"""Reads any kind of table, chosen by what the file holds rather than by its name."""

import functools
import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.delimited import read_delimited
from musiclink.formats.options import DEFAULTS, ReadOptions
from musiclink.formats.sources import ZIP_SIGNATURE, File, as_utf8, open_files
from musiclink.formats.table import Table, Vocabulary, check_cell_lengths, filled, place
from musiclink.formats.typed import is_records, parquet_pieces, read_frame, read_json, read_records
from musiclink.formats.workbooks import read_workbook

# A path, "-" for standard input, a Polars or pandas frame, or a list of dicts.
Source = Any
Part = File | Table

ARGUMENT_ORDER = "The usage log comes first, then the catalogue."

_NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV",
    b"%PDF": "a PDF. Ask its sender for CSV or Excel",
    b"<?xml": "XML, which is not read. DDEX reports are read in their flat-file form",
    b"<!DOCTYPE": "a web page, as a failed download leaves",
    b"<html": "a web page, as a failed download leaves",
}


def read_table(source: Source, options: ReadOptions = DEFAULTS) -> pl.DataFrame:
    """Any one table with a header, every cell as text."""
    return only_table(parts_of(source), Vocabulary(), options).rows


def parts_of(source: Source) -> list[Part]:
    """The files that a path stands for, or a frame as a table."""
    if isinstance(source, File | Table):
        return [source]
    if is_records(source):
        return [read_records(enumerate(source, 1))]
    return [*open_files(source)] if isinstance(source, str | os.PathLike) else [read_frame(source)]


def only_table(parts: list[Part], known: Vocabulary, options: ReadOptions) -> Table:
    if len(parts) > 1:
        raise InputError(f"{parts[0].name} and {parts[1].name}: one table is needed here, not several files.")
    return load_table(parts[0], known, options)


def load_table(part: Part, known: Vocabulary, options: ReadOptions) -> Table:
    """The table without its empty rows and repeated headers."""
    # A frame keeps its empty rows, so that results line up with it.
    return _checked(part) if isinstance(part, Table) else tidied(read_file(part, known, options))


def tidied(table: Table) -> Table:
    return _without_repeated_headers(_without_empty_rows(_checked(table)))


def is_parquet(file: File) -> bool:
    return file.read(4) == b"PAR1"


def is_text(file: File) -> bool:
    return not is_parquet(file) and not file.read(16).startswith((ZIP_SIGNATURE, *_NOT_TABLES))


def is_json(file: File) -> bool:
    return bool(re.match(r'(\[\s*)?\{\s*["}]|\[\s*\]', file.opening()))


def _checked(table: Table) -> Table:
    if not table.rows.width:
        raise InputError(f"{table.name}: holds no columns.")
    check_cell_lengths(table.rows, table.places)
    return table


def read_file(file: File, known: Vocabulary, options: ReadOptions) -> Table:
    start = file.read(16)
    if is_parquet(file):
        return next(parquet_pieces(file))
    if start.startswith(ZIP_SIGNATURE):
        return read_workbook(file, known, options.sheet)
    for signature, what in _NOT_TABLES.items():
        if start.startswith(signature):
            raise InputError(f"{file.name}: this is {what}.")
    if is_json(file):
        return _read_text(as_utf8(file, options.encoding), read_json)
    read = functools.partial(read_delimited, known=known)
    try:
        # The parser checks every byte anyway, and a pass of our own would take half as long again.
        return _read_text(as_utf8(file, options.encoding, judge_by_start=True), read)
    except UnicodeDecodeError:
        return _read_text(as_utf8(file, options.encoding), read)


def _read_text(file: File, read: Callable[[File], Table]) -> Table:
    table = read(file)
    notes = [f"{file.name}: read as {file.decoded_from}."] if file.decoded_from else []
    return replace(table, notes=notes + table.notes)


def _without_empty_rows(table: Table) -> Table:
    # A column at a time, since the first nearly always settles it. Text that sorts after "!" is not blank.
    empty = pl.repeat(True, table.rows.height, eager=True)
    for cells in table.rows:
        empty &= (cells < "!").fill_null(True)
        if not empty.any():
            return table
    is_blank = pl.all_horizontal(pl.all().fill_null("").str.strip_chars(" \t\r\n\0\x1a") == "")
    rows = empty.arg_true()
    return table.without(empty.scatter(rows, table.rows[rows].select(is_blank).to_series()))


def _without_repeated_headers(table: Table) -> Table:
    """Drops the header, and the title rows above it, where pasted reports or printed pages repeat them."""
    header, first = table.rows.columns, table.rows.to_series()
    if len(header) < 2:
        return table
    repeats = pl.repeat(False, len(first), eager=True)
    suspects = first.is_in([spelling for name in header for spelling in (name, f"\ufeff{name}", f"{name} ")]).arg_true()
    for row, cells in zip(suspects, table.rows[suspects].iter_rows(), strict=True):
        names = [name.lstrip("\ufeff") for name in filled(cells)]
        if len(set(names)) >= 2 and set(names) <= set(header):
            if any(cell and cell.strip("\ufeff ") != name for cell, name in zip(cells, header, strict=True)):
                raise InputError(
                    f"{place(table.places, row)}: a second header with the columns in another order. Give the two"
                    " reports as separate files."
                )
            repeats[row] = True
    if not repeats.any():
        return table
    is_short = table.rows.select(pl.sum_horizontal(pl.all().is_not_null()) < min(3, len(header))).to_series()
    titles = is_short & first.str.strip_chars("\ufeff ").is_in([cells[0] for cells in table.preamble])
    preamble = table.preamble + [filled(row) for row in table.rows.filter(titles).iter_rows()]
    return replace(table, preamble=preamble).without(repeats | titles, "repeated headers")
