"""Reads any kind of table, chosen by what the file holds rather than by its name."""

import os
import re
from dataclasses import replace
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.delimited import read_delimited
from musiclink.formats.options import DEFAULTS, ReadOptions
from musiclink.formats.sections import own_rows
from musiclink.formats.sources import ZIP_SIGNATURE, File, as_utf8, open_files
from musiclink.formats.table import Table, Vocabulary, check_cell_lengths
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
    return [*open_files(source)] if isinstance(source, str | os.PathLike) else [table_of(source)]


def table_of(rows: Source) -> Table:
    """A frame, or a list of dicts."""
    return read_records(enumerate(rows, 1)) if is_records(rows) else read_frame(rows)


def only_table(parts: list[Part], known: Vocabulary, options: ReadOptions) -> Table:
    if len(parts) > 1:
        raise InputError(f"{parts[0].name} and {parts[1].name}: one table is needed here, not several files.")
    return load_table(parts[0], known, options)


def load_table(part: Part, known: Vocabulary, options: ReadOptions) -> Table:
    """The table's own rows. A frame keeps its empty ones, so that results line up with it."""
    return (
        checked(part) if isinstance(part, Table) else next(own_rows([checked(read_file(part, known, options))], known))
    )


def is_parquet(file: File) -> bool:
    return file.read(4) == b"PAR1"


def is_text(file: File) -> bool:
    return not is_parquet(file) and not file.read(16).startswith((ZIP_SIGNATURE, *_NOT_TABLES))


def is_json(file: File) -> bool:
    return bool(re.match(r'(\[\s*)?\{\s*["}]|\[\s*\]', file.opening()))


def checked(table: Table) -> Table:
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
    text = as_utf8(file, options.encoding)
    table = read_json(text, known) if is_json(file) else read_delimited(text, known)
    return replace(table, notes=text.notes + table.notes)
