"""Tells a report's totals, summaries and headings from its lines, and compares its totals with ours.

There is a band called Total, and songs too, so a row is judged by its arithmetic and its shape as well as its words.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise, takewhile
from typing import Any

import polars as pl

from musiclink.formats.amounts import likely_amounts
from musiclink.formats.table import Problem, Table, line_list
from musiclink.formats.total_signs import LABEL, Roles, is_near, suspects_in

Suspect = dict[str, Any]

_TOTAL, _SUMMARY, _HEADING, _UNITS = "total or closing rows", "a summary", "headings or remarks", "a row of units"
# How many subtotals a greater total may span.
_MOST_SUBTOTALS = 2_000


@dataclass(frozen=True)
class Totals:
    """The rows of a table that are no lines."""

    rows: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema={"piece": pl.Int32, "row": pl.UInt32}))
    notes: list[str] = field(default_factory=list)
    # What a row of units under the header says of each column.
    units: dict[str, str] = field(default_factory=dict)

    def left_out_of(self, table: Table, piece: int = 0) -> Table:
        table = replace(table, notes=table.notes + self.notes, units=self.units)
        if self.rows.is_empty():
            return table
        unwanted = pl.repeat(False, table.rows.height, eager=True)
        return table.without(unwanted.scatter(self.rows.filter(piece=piece)["row"], True))


def find_totals(pieces: Sequence[Table], height: int, roles: Roles) -> Totals:
    found, table = suspects_in(pieces, height, roles), pieces[0]
    stated = [(table.header_line, row) for row in table.preamble if len(row) == 2 and _is_label(row[0])]
    if found.is_empty() and not (stated and roles.by_shape):
        return Totals()
    sums = _Sums(pieces, found, roles)
    _mark_heads(sums, height)
    kinds = _Judge(sums, height, bare_totals=True).kinds()
    bare = [row for row in sums.suspects if row["bare"] and not (row["labelled"] or row["certain"] or row["is_head"])]
    # Rows without a label are totals only if all of their shape are, and over enough lines to rule out chance.
    if any(row["at"] not in kinds for row in bare) or (bare and bare[-1]["lines_above"] < max(3, len(bare))):
        kinds = _Judge(sums, height, bare_totals=False).kinds()
    left_out = [row for row in sums.suspects if row["at"] in kinds]
    notes: list[str] = []
    for kind in dict.fromkeys(kinds.values()):
        lines = pl.Series([row["line"] for row in left_out if kinds[row["at"]] == kind])
        notes.append(f"{table.name}: left out {kind} ({line_list(lines)}).")
    if roles.by_shape:
        notes += (Problem.at(table.name, *doubt) for doubt in _doubts(sums, kinds, height, stated))
    units = dict(zip(table.rows.columns, left_out[0]["cells"], strict=True)) if kinds.get(0) == _UNITS else {}
    return Totals(found.filter(pl.col("at").is_in(list(kinds))) if kinds else Totals().rows, notes, units)


class _Sums:
    """The suspects, each with its `values` and the sums `before` it; and the table's sums by currency."""

    def __init__(self, pieces: Sequence[Table], found: pl.DataFrame, roles: Roles) -> None:
        self.roles = roles
        self.suspects: list[Suspect] = found.to_dicts()
        self.whole = [Decimal(0)] * len(roles.figures)
        self.by_currency: dict[str | None, Decimal] = {}
        # The positions of the columns that every line fills.
        self.always_filled = set(range(pieces[0].rows.width))
        for piece, table in enumerate(pieces):
            own = [row for row in self.suspects if row["piece"] == piece]
            rows, values = [row["row"] for row in own], roles.values(table.rows)
            currencies = table.rows[roles.currency] if roles.currency else pl.Series(dtype=pl.String)
            befores = [(cells.fill_null(0).cum_sum() - cells.fill_null(0))[rows].to_list() for cells in values]
            owns = [cells[rows].to_list() for cells in values]
            for number, row in enumerate(own):
                row["values"] = [column[number] for column in owns]
                row["before"] = [so_far + column[number] for so_far, column in zip(self.whole, befores, strict=True)]
                row["currency"] = currencies[row["row"]] if roles.currency else None
            self.whole = [so_far + Decimal(cells.sum()) for so_far, cells in zip(self.whole, values, strict=True)]
            if roles.currency and values:
                for currency, total in values[0].to_frame("sum").group_by(currencies.alias("code")).sum().rows():
                    self.by_currency[currency] = self.by_currency.get(currency, 0) + total
            for position, cells in enumerate(table.rows):
                if cells.null_count() > cells[rows].null_count():
                    self.always_filled.discard(position)


def _mark_heads(sums: _Sums, height: int) -> None:
    """A total may stand above its lines: one for the whole table, or one at the head of every group."""
    for row in sums.suspects:
        row["is_head"] = False
    rows = [row for row in sums.suspects if row["has_figure"] and (row["at"] == 0 or row["bare"] or row["certain"])]
    if not rows or rows[0]["at"] or (top := rows[0]["values"][0]) is None:
        return
    values = [row["values"][0] or Decimal(0) for row in rows]
    ends = [*(row["before"][0] for row in rows[1:]), sums.whole[0]]
    fits = [is_near(value, end - row["before"][0] - value) for row, value, end in zip(rows, values, ends, strict=True)]
    lines, is_whole = height - len(rows), is_near(top, sums.whole[0] - sum(values))
    is_labelled = rows[0]["labelled"] and rows[0]["names_nothing_new"]
    if lines < (2 if is_labelled or rows[0]["nameless"] else 3) or not (is_labelled or rows[0]["odd"]):
        return
    if is_whole or all(fits):
        for row in rows if all(fits[1:]) else rows[:1]:
            row["is_head"] = True


class _Judge:
    """Goes down the suspects, keeping count of what the lines above each add up to."""

    def __init__(self, sums: _Sums, height: int, bare_totals: bool) -> None:
        self._sums, self._height, self._bare_totals = sums, height, bare_totals
        self._kinds: dict[int, str] = {}
        self._left_out = [Decimal(0)] * len(sums.whole)
        # Where a total may start: at the top, or after another. The number of lines above, and their sums.
        self._starts = [(0, list(self._left_out))]

    def kinds(self) -> dict[int, str]:
        """For the position of each row that is no line."""
        suspects = self._sums.suspects
        end = self._height
        for row in reversed(suspects):
            row["at_end"] = row["at"] == end - 1
            end -= row["at_end"] and (row["labelled"] or row["certain"] or row["nameless"] or row["lone"])
        closing = sum(row["titled_total"] and row["at_end"] for row in suspects)
        lone = [row["at"] for row in suspects if row["lone"]]
        # Headings part a table from its first row on, and no two of them stand together.
        has_headings = len(lone) > 1 and lone[0] == 0 and all(below - above > 1 for above, below in pairwise(lone))
        is_closed = False
        for number, row in enumerate(suspects):
            if row["at"] in self._kinds:
                # Part of a summary, which has no lines in it.
                row["lines_above"] = suspects[number - 1]["lines_above"]
                continue
            row["lines_above"] = row["at"] - len(self._kinds)
            above = [total - gone for total, gone in zip(row["before"], self._left_out, strict=True)]
            row["summed"] = self._lines_summed(row, above)
            if row["at"] == 0 and row["units"]:
                self._leave_out([row], _UNITS)
            elif self._is_total(row, closing):
                self._leave_out([row], _TOTAL)
                self._starts.append((row["lines_above"], above))
                is_closed = is_closed or 0 < row["summed"] == row["lines_above"]
            elif row["in_tail"] and (summary := self._summary_from(suspects[number:], above)):
                self._leave_out(summary, _SUMMARY)
            elif row["lone"] and (has_headings or row["follows_gap"] or row["at"] - 1 in self._kinds):
                self._leave_out([row], _HEADING)
                self._starts.append((row["lines_above"], above))
            elif is_closed and row["in_tail"] and row["odd"] and row["at"] - 1 in self._kinds:
                # Tax, commission or an average, under the total of all lines.
                self._leave_out([row], _TOTAL)
        return self._kinds

    def _leave_out(self, rows: list[Suspect], kind: str) -> None:
        for row in rows:
            self._kinds[row["at"]] = kind
            self._left_out = [gone + (value or 0) for gone, value in zip(self._left_out, row["values"], strict=True)]

    def _lines_summed(self, row: Suspect, above: list[Decimal]) -> int:
        """Of how many lines above it the row is the sum. The first figure that it has decides."""
        figure = next((number for number, value in enumerate(row["values"]) if value is not None), None)
        if figure is None:
            return 0
        starts = [self._starts[0], *self._starts[: -_MOST_SUBTOTALS - 1 : -1]]
        matches = (count for count, sums in starts if is_near(row["values"][figure], above[figure] - sums[figure]))
        return int(row["lines_above"] - next(matches, row["lines_above"]))

    def _is_total(self, row: Suspect, closing: int) -> bool:
        summed, at_end = row["summed"], row["at_end"]
        if row["certain"] or row["is_head"] or (row["bare"] and self._bare_totals and summed):
            return True
        # One line above proves nothing, unless the report ends there.
        if row["labelled"] and row["names_nothing_new"] and summed and (row["lines_above"] > 1 or at_end):
            return True
        lacks_a_cell = any(not row["cells"][position] for position in self._sums.always_filled)
        if row["titled_total"] and at_end:
            # A filtered report's total no longer adds up, and nor does one for each currency.
            return closing > 1 or (lacks_a_cell and row["lines_above"] > 0)
        # Tax and a gross total may follow the sum of all lines.
        is_last = row["at"] == self._height - 1 or (row["odd_to_the_end"] and summed == row["lines_above"])
        if not is_last or summed < 2:
            return False
        digits = len(next(value for value in row["values"] if value).normalize().as_tuple().digits)
        # A row that is named like any line takes more lines, and a figure less likely to match by chance.
        is_no_chance = summed > 3 and (row["labelled"] or digits > 2)
        return bool(
            row["nameless"] or is_no_chance or (lacks_a_cell and (row["labelled"] or (summed > 2 and digits > 1)))
        )

    def _summary_from(self, rows: list[Suspect], above: list[Decimal]) -> list[Suspect]:
        """The rows from here on that say the same money again by territory or store, with their heading."""
        first = rows[0]
        heading = list(takewhile(lambda row: not row["has_figure"], rows))
        is_apart = first["follows_gap"] or first["at"] - 1 in self._kinds or first["nameless"]
        if not first["lines_above"] or not (heading or first["odd"]):
            return []
        so_far = [Decimal(0)] * len(above)
        for count, row in enumerate(takewhile(lambda row: row["has_figure"], rows[len(heading) :]), 1):
            so_far = [total + (value or 0) for total, value in zip(so_far, row["values"], strict=True)]
            figure = next((number for number, total in enumerate(so_far) if total), 0)
            # With nothing to set it apart, a summary must at least be shorter than what it sums up.
            is_likely = (count > 1 or first["lines_above"] > 2) if is_apart else 1 < count < first["lines_above"]
            if is_near(so_far[figure], above[figure]) and (heading or is_likely):
                return rows[: len(heading) + count]
        return []


def _doubts(
    sums: _Sums, kinds: dict[int, str], height: int, stated: list[tuple[int, list[str]]]
) -> Iterator[tuple[int, str]]:
    """The line and the words of each total that differs from ours, and of each row kept though it may be one."""
    left_out = [row for row in sums.suspects if row["at"] in kinds]
    count = Decimal(height - len(left_out))
    ours = [total - sum(row["values"][at] or 0 for row in left_out) for at, total in enumerate(sums.whole)]
    by_currency = [
        total - sum(row["values"][0] or 0 for row in left_out if row["currency"] == currency)
        for currency, total in sums.by_currency.items()
    ]
    totals = [row for row in left_out if kinds[row["at"]] == _TOTAL]
    for row in totals:
        if not row["has_figure"] and len(cells := list(filter(None, row["cells"]))) == 2:
            stated = [*stated, (row["line"], cells)]
    for row in totals:
        is_of_a_part = row["is_head"] or 0 < row["summed"] < count
        for column, value, total in zip(sums.roles.figures, row["values"], ours, strict=True):
            if value and not is_of_a_part and not any(is_near(value, sum_) for sum_ in (total, *by_currency, count)):
                found = f"all lines add up to {_text(total)}"
                yield row["line"], f'is left out as no usage; its "{column}" is {_text(value)}, and {found}'
    for line, (label, cell) in stated:
        number = likely_amounts(pl.Series([cell])).item()
        if number and not any(is_near(number, total) for total in (*ours, *by_currency, count)):
            found = ", ".join([f"{count:,} lines", *map(_text, ours)])
            yield line, f'"{label}" says {cell}, but we count {found}'
    for row in sums.suspects:
        is_closing = row["odd_to_the_end"] and row["has_figure"]
        if row["at"] not in kinds and (row["at_end"] or is_closing) and sums.roles.figures:
            if row["titled_total"]:
                yield row["line"], "is named like a total, but is not the sum above it, so it is kept as a line"
            elif row["summed"] > 2 or (row["summed"] > 1 and (row["labelled"] or row["odd"])):
                yield row["line"], "is the sum of the lines above it, but may be a song, so it is kept as a line"
            elif is_closing and totals and totals[-1]["at"] > row["at"]:
                yield row["line"], "has no artist and stands above a total, as a tax or a fee does, but is kept"


def _is_label(cell: str) -> bool:
    return bool(pl.Series([cell]).str.contains(LABEL).item())


def _text(number: Decimal) -> str:
    return f"{number.normalize():f}"
