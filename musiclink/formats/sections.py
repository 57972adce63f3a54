"""Leaves out what stands under a table's header without belonging to it: empty rows, headers again, other tables."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats.table import OVERFLOW, Row, Table, Vocabulary, filled, line_list, place, refuse_any

_FIGURE = re.compile(r"[-+(]?\W?\d[\d.,:/ -]*")
_HEADERS, _TITLES, _OTHER = "repeated headers", "repeated title rows", "another table, which names no works"
# A file with more empty rows than this is double-spaced, and they mean nothing.
_MOST_GAPS = 1_000


def own_rows(pieces: Iterable[Table], known: Vocabulary) -> Iterator[Table]:
    """The pieces of one table, in order: another table may go on from one into the next."""
    sections = _Sections(known)
    for piece in pieces:
        table = sections.left_out_of(piece)
        if OVERFLOW in table.rows:
            cause = "has {cells} A cell that holds the separator needs quotation marks around it."
            overflow = table.rows[OVERFLOW]
            refuse_any(table.places.with_columns(cells=overflow), overflow.is_not_null(), cause)
            table = replace(table, rows=table.rows.drop(OVERFLOW))
        yield table


@dataclass
class _Sections:
    known: Vocabulary
    # The positions where the table's first row has figures.
    figures: list[int] = field(default_factory=list)
    # Inside another table: how many cells its header has.
    other_width: int = 0
    # After a title row of names, whose values come next.
    expects_values: bool = False

    def left_out_of(self, table: Table) -> Table:
        rows = table.rows.drop(OVERFLOW, strict=False)
        empty = _is_empty(table.rows)
        if rows.width < 2 or empty.all():
            return table.without(empty)
        if not self.figures:
            self.figures = _figure_positions(rows.row(empty.arg_min() or 0))
        kinds: dict[int, str] = {}
        at = 0
        for start in [0, *self._possible_headers(rows, empty, table.preamble)]:
            at = max(at, start)
            while at < rows.height and (at == start or self.other_width or self.expects_values):
                if kind := self._kind_of(rows, at, table):
                    kinds[at] = kind
                if kind == _HEADERS:
                    kinds |= dict.fromkeys(_titles_above(rows, at, table.preamble), _TITLES)
                at += 1
        titles = [filled(rows.row(row)) for row, kind in kinds.items() if kind == _TITLES]
        notes = []
        for kind in dict.fromkeys(kinds.values()):
            lines = table.places["line"][sorted(row for row in kinds if kinds[row] == kind)]
            notes.append(f"{table.name}: left out {kind} ({line_list(lines)}).")
        table = replace(table, preamble=table.preamble + titles, notes=table.notes + notes)
        return table.without(empty.scatter(list(kinds), True) if kinds else empty)

    def _possible_headers(self, rows: pl.DataFrame, empty: pl.Series, preamble: list[list[str]]) -> pl.Series:
        """Rows that open as the header or a title row does, follow a gap, or have a word in place of a figure."""
        names = [*rows.columns, *(cells[0] for cells in preamble)]
        found = [rows.to_series().is_in([way for name in names for way in (name, f"\ufeff{name}", f"{name} ")])]
        found += [empty.shift()] if 0 < empty.sum() <= _MOST_GAPS else []
        suspects = [flags.arg_true() for flags in found]
        for cells in map(rows.to_series, self.figures[-1:]):
            words = (cells >= "A").arg_true()
            suspects.append(words.filter(~cells[words].str.contains("[0-9]")).head(_MOST_GAPS))
        return pl.concat(suspects).unique().sort()

    def _kind_of(self, rows: pl.DataFrame, at: int, table: Table) -> str | None:
        """None for a row of the table itself, and for an empty one."""
        row = [cell and cell.lstrip("\ufeff") for cell in rows.row(at)]
        cells = filled(row)
        if not cells or filled(row[self.other_width :]):
            self.other_width = 0
        if not cells:
            return None
        has_own_names = len(set(cells)) >= 2 and set(cells) <= set(rows.columns)
        if has_own_names and all(
            not cell or cell.strip() == name for cell, name in zip(row, rows.columns, strict=True)
        ):
            self.other_width, self.expects_values = 0, False
            return _HEADERS
        if self.expects_values:
            self.expects_values = False
            return _TITLES
        # A radio log may head each show with a row of names and a row of their values.
        if len(cells) > 2 and any(title[: len(cells)] == cells for title in table.preamble[:-1]):
            self.expects_values = not any(re.search(r"\d", cell) for cell in cells)
            return _TITLES
        if has_own_names or self._is_header(row, rows, at):
            if self.known.is_usable(cells):
                raise InputError(
                    f"{place(table.places, at)}: a second header, with other columns or another order. Give the two"
                    " reports as separate files."
                )
            self.other_width = max(position for position, cell in enumerate(row, 1) if filled([cell]))
        return _OTHER if self.other_width else None

    def _is_header(self, row: Row, rows: pl.DataFrame, at: int) -> bool:
        """Known names alone do not make a header: "Money" by "Band" is a song."""
        cells = set(filled(row))
        if len(cells) < 2 or not self.figures or any(map(_FIGURE.fullmatch, cells)):
            return False
        follows_gap = not filled(rows.row(max(at - 1, 0)))
        if sum(map(self.known.has, cells)) >= max(2, len(cells) / 2):
            return follows_gap or any(row[position] for position in self.figures)
        # In any language, a narrower table has its figures elsewhere.
        below = _figure_positions(rows.row(min(at + 1, rows.height - 1)))
        is_narrower = not filled(row[self.figures[-1] :]) and self.figures[-1] not in below
        return follows_gap and is_narrower and not set(below) <= {0, *self.figures}


def _figure_positions(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if _FIGURE.fullmatch(cell or "")]


def _titles_above(rows: pl.DataFrame, header: int, preamble: list[list[str]]) -> list[int]:
    """Pasted reports and printed pages repeat their title rows, with another month or page number in them."""
    found: list[int] = []
    for at in range(header - 1, -1, -1):
        if not (cells := filled(rows.row(at))):
            continue
        opening = cells[0].lstrip("\ufeff").split()[:1]
        is_short = len(cells) < min(3, rows.width)
        if len(found) == len(preamble) or not any(
            title[0] == cells[0] or (is_short and title[0].split()[:1] == opening) for title in preamble
        ):
            break
        found.append(at)
    return found


def _is_empty(rows: pl.DataFrame) -> pl.Series:
    # A column at a time, since the first nearly always settles it. Text that sorts after "!" is not blank.
    empty = pl.repeat(True, rows.height, eager=True)
    for cells in rows:
        empty &= (cells < "!").fill_null(True)
        if not empty.any():
            return empty
    is_blank = pl.all_horizontal(pl.all().fill_null("").str.strip_chars(" \t\r\n\0\x1a") == "")
    suspects = empty.arg_true()
    return empty.scatter(suspects, rows[suspects].select(is_blank).to_series())
