"""Reads CSV and its relatives. Polars reads a file with one record to a line; the csv module reads the rest."""

import csv
import io
import re
import statistics
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats import formulas
from musiclink.formats.sources import File
from musiclink.formats.table import (
    HEADER_SEARCH_ROWS,
    MAX_CELL_LENGTH,
    OVERFLOW,
    Table,
    Vocabulary,
    check_width,
    filled,
    find_header,
    known_names,
    numbered_from,
    under_header,
)
from musiclink.formats.total_signs import is_closing_row

SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_SAMPLE_BYTES = 2**18
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class _Layout:
    separator: str
    quote: str | None
    above: list[list[str]]
    header: list[str]
    header_line: int
    below: list[list[str]]

    @property
    def is_spaced(self) -> bool:
        return len(self.header) > 1 and all(name.startswith(" ") for name in self.header[1:] if name)

    def reader(self, lines: Any, strict: bool) -> Any:
        quoting: Any = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        spaced = self.is_spaced
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=quoting,
            skipinitialspace=spaced,
            strict=strict,
        )


def read_delimited(file: File, known: Vocabulary) -> Table:
    """The table in a UTF-8 file."""
    layout = _find_layout(file, known)
    check_width(file.name, [name.strip() for name in layout.header])
    grid, lines = _read_regular(file, layout) or _read_irregular(file, layout)
    _refuse_if_cut_off(file, layout, lines[-1])
    grid = formulas.unguarded(grid)
    format = f"text separated by {SEPARATORS[layout.separator]}"
    table = under_header(file.name, format, grid.drop(OVERFLOW, strict=False), lines, layout.above)
    return replace(table, rows=table.rows.with_columns(grid[OVERFLOW][1:])) if OVERFLOW in grid else table


def _find_layout(file: File, known: Vocabulary) -> _Layout:
    text = file.read(_SAMPLE_BYTES).decode("utf-8-sig", "ignore")
    lines = list(islice(io.StringIO(text, newline=""), 2 * HEADER_SEARCH_ROWS))
    if not text.strip('\r\n\t ,;|"'):
        raise InputError(f"{file.name}: the file is empty.")
    separators = [separator for separator in SEPARATORS if separator == "," or separator in "".join(lines)]
    if declared := re.match(r'"?sep=([,\t;|])', lines[0], re.IGNORECASE):
        lines[0], separators = "\n", [declared[1]]
    layouts = []
    for layout in filter(None, (_layout_with(separator, lines, known) for separator in separators)):
        if known_names(layout.header, known) > max(2, len(layout.header) / 2):
            return layout
        layouts.append(layout)
    if not layouts:
        raise InputError(
            f"{file.name}, line 1: no header can be read. It may be over-long, or have a stray quotation mark."
        )

    def merit(layout: _Layout) -> tuple[int, float]:
        width = len(layout.header)
        return known_names(layout.header, known), (width > 1) * sum(
            len(row) == width for row in [layout.header, *layout.below]
        )

    return max(layouts, key=merit)


def _layout_with(separator: str, lines: list[str], known: Vocabulary) -> _Layout | None:
    # Reports of use for SoundExchange wrap their text in carets.
    between_carets = f"^{separator}^"
    quote = "^" if 2 * sum(between_carets in line for line in lines) >= len(lines) > 0 else '"'
    reader = csv.reader(lines, delimiter=separator, quotechar=quote)
    rows, first_lines = [], [1]
    # A record that cannot be read ends the sample. The full read names its line.
    with suppress(csv.Error):
        for row in islice(reader, HEADER_SEARCH_ROWS):
            rows.append(row)
            first_lines.append(reader.line_num + 1)
    at = find_header(rows, known)
    return None if at is None else _Layout(separator, quote, rows[:at], rows[at], first_lines[at], rows[at + 1 :])


def _read_regular(file: File, layout: _Layout) -> tuple[pl.DataFrame, pl.Series] | None:
    """The cells from the header down and their line numbers, unless some record is not exactly one line."""
    if layout.is_spaced:
        return None
    try:
        # First, since counting maps the file into memory, which would otherwise come on top of the cells.
        height = file.count_lines() - layout.header_line + 1
        grid = pl.read_csv(
            file.content,
            has_header=False,
            skip_lines=layout.header_line - 1,
            separator=layout.separator,
            quote_char=layout.quote,
            infer_schema=False,
            truncate_ragged_lines=False,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        return None
    if grid.shape != (height, len(layout.header)):
        return None
    return grid, numbered_from(layout.header_line, grid.height)


def _read_irregular(file: File, layout: _Layout) -> tuple[pl.DataFrame, pl.Series]:
    schema = {"line": pl.UInt32} | dict.fromkeys([*map(str, range(len(layout.header))), OVERFLOW], pl.String)
    records, batches = _records(file, layout), []
    try:
        while batch := list(islice(records, _BATCH_ROWS)):
            batches.append(pl.DataFrame(list(zip(*batch, strict=True)), schema=schema, orient="col"))
    except _StrayQuote:
        # Most programs that write tabs never quote, so that a title can open with a quotation mark.
        if layout.separator != "\t" or layout.quote is None or '"' in _header_text(file, layout):
            raise
        return _read_irregular(file, replace(layout, quote=None))
    grid = pl.concat(batches)
    return grid.drop("line").select(pl.all().replace("", None)), grid["line"]


class _StrayQuote(InputError):
    def __init__(self, file: File, line: int) -> None:
        super().__init__(
            f"{file.name}, line {line}: a quotation mark opens a cell but does not close it. Either the file is cut"
            ' off, or the mark is stray: remove it, or write it twice inside a quoted cell ("12"" Mix").'
        )


def _lines_from_header(file: File, layout: _Layout) -> Iterator[str]:
    with io.TextIOWrapper(file.open(), encoding="utf-8-sig", newline="") as text:
        yield from islice(text, layout.header_line - 1, None)


def _header_text(file: File, layout: _Layout) -> str:
    return next(_lines_from_header(file, layout))


def _records(file: File, layout: _Layout) -> Iterator[tuple[Any, ...]]:
    """Each record's line number and then its cells, cut or padded to the header's width, and its OVERFLOW."""
    width = len(layout.header)
    # Some exporters end every line but the header with a separator.
    widest = max(width, statistics.mode([len(row) for row in layout.below if row] or [0]))
    reader = layout.reader(_lines_from_header(file, layout), strict=True)
    line = layout.header_line
    try:
        for row in reader:
            next_line = layout.header_line + reader.line_num
            if next_line > line + 1 and _swallows_rows(row, layout):
                raise _StrayQuote(file, line)
            overflow = None
            if len(row) != width:
                if len(row) > width and (filled(row[width:]) or (len(row) > widest and filled(row))):
                    overflow = f"{len(row)} cells, but the header has {width}."
                row = row[:width] + [None] * (width - len(row))
            yield (line, *row, overflow)
            line = next_line
    except csv.Error as error:
        if "field limit" in str(error) and layout.header_line + reader.line_num == line + 1:
            cause = f"a cell is longer than {MAX_CELL_LENGTH:,} characters"
            raise InputError(f"{file.name}, line {line}: {cause}.") from error
        raise _StrayQuote(file, line) from error


def _swallows_rows(row: list[str], layout: _Layout) -> bool:
    """Whether a cell with line breaks is really whole rows, caught between two stray quotation marks."""
    width = len(layout.header)
    unquoted = layout.separator.join(cell if "\n" in cell else "" for cell in row)
    return width > 1 and all(line.count(layout.separator) == width - 1 for line in unquoted.split("\n") if line.strip())


def _refuse_if_cut_off(file: File, layout: _Layout, last_line: int) -> None:
    """A last line that has no line end, and fewer cells than both the header and the line before, was cut short."""
    lines = file.tail().decode("utf-8", "ignore").split("\n")
    if len(lines) < 2 or last_line == layout.header_line or lines[-1].count(layout.quote or "\n") % 2:
        return
    with suppress(csv.Error):
        before, last = (next(layout.reader([line], strict=False)) for line in lines[-2:])
        if filled(last) and len(last) < min(len(before), len(layout.header)) and not is_closing_row(last):
            raise InputError(
                f"{file.name}, line {last_line}: the file stops after {len(last)} of {len(layout.header)} cells, so it"
                " seems cut off. If it is whole, end that line with a line break."
            )
