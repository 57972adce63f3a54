"""Tells a report's own total rows from its lines. There is a band called Total, and songs too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from musiclink.core.resources import shipped_rules
from musiclink.formats.amounts import CURRENCY_CODE, amounts_if_read_with
from musiclink.formats.table import Row, Table, filled, line_list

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


@dataclass(frozen=True)
class Totals:
    """A table's total rows, closing remarks and row of units."""

    rows: pl.DataFrame  # `piece`, and the `row` in it
    notes: list[str]

    def left_out_of(self, table: Table, piece: int = 0) -> Table:
        return replace(table, notes=table.notes + self.notes).without(_among(self.rows, table, piece))


def find_totals(pieces: Sequence[Table], naming: Sequence[str], figures: Sequence[str]) -> Totals:
    """`naming` are the columns that say what a row is about, the title first; `figures` those that a total adds up."""
    suspects = _suspects(pieces, list(dict.fromkeys(naming)), figures)
    if suspects.is_empty():
        return Totals(suspects, [])
    units, found = suspects.filter("units"), suspects.filter(pl.col("certain") | pl.col("possible"))
    totals, kept = found["certain"], found.clear()
    if found["possible"].any():
        if figures:
            totals |= found["possible"] & _adds_up(pieces, figures[0], found)
        # A filtered report's total no longer adds up, and nor does one for each currency.
        closing = found["titled_total"] & found["at_end"]
        if (closing & ~totals).any():
            totals |= closing & (_lacks_what_all_others_have(pieces, found) | (closing.sum() > 1))
        kept = found.filter(closing & ~totals & bool(figures))
    left_out = found.filter(totals & ~pl.col("units"))
    said = (
        (units, "left out a row of units ({})"),
        (left_out, "left out total or closing rows ({})"),
        (kept, "kept {}: it is named like a total, but is not the sum above it"),
    )
    notes = [f"{suspects['name'][0]}: {note.format(line_list(rows['line']))}." for rows, note in said if len(rows)]
    return Totals(pl.concat([units, left_out]), notes)


def _suspects(pieces: Sequence[Table], naming: list[str], figures: Sequence[str]) -> pl.DataFrame:
    """The rows that may be no lines: `piece`, `row`, `line`, their signs, `lines_above`, and whether `at_end`."""
    found, count = [], 0
    for piece, table in enumerate(pieces):
        rows = _sparse_rows(table.rows, naming)
        if len(rows):
            signs = _signs(table.rows[rows], naming, figures).with_columns(
                table.places["line"][rows],
                piece=piece,
                row=rows,
                at=rows.cast(pl.Int64) + count,
                name=pl.lit(table.name),
            )
            ends = pl.col("row").is_in([0, table.rows.height - 1])
            found.append(signs.filter(pl.any_horizontal("certain", "labelled", "titled_total", ends)))
        count += table.rows.height
    if not found:
        return pl.DataFrame(schema={"piece": pl.Int32, "row": pl.UInt32})
    at, certain = pl.col("at"), pl.col("certain")
    closes = pl.col("unlabelled") & (at == count - 1) & (at > 1)
    is_suspect = certain | pl.col("possible")
    return (
        pl.concat(found)
        .with_columns(
            units=pl.col("units") & (at == 0), possible=pl.any_horizontal("labelled", "titled_total", closes) & ~certain
        )
        .filter(is_suspect | pl.col("units"))
        .with_columns(lines_above=at + 1 - is_suspect.cum_sum(), at_end=at + is_suspect.cum_sum(reverse=True) == count)
    )


def _sparse_rows(rows: pl.DataFrame, naming: list[str]) -> pl.Series:
    always_filled = (name for name in naming if not rows[name].has_nulls() and (rows[name] != "").all())
    if len(list(islice(always_filled, 2))) == 2:
        return pl.Series(dtype=pl.UInt32)
    return rows.select(pl.sum_horizontal((pl.col(naming) != "").fill_null(False)) <= 1).to_series().arg_true()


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


def _among(rows: pl.DataFrame, table: Table, piece: int) -> pl.Series:
    """For each row of this piece, whether `rows` lists it."""
    return pl.repeat(False, table.rows.height, eager=True).scatter(rows.filter(piece=piece)["row"], True)


def _with_suspects(pieces: Sequence[Table], suspects: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
    return ((table.rows, _among(suspects, table, piece)) for piece, table in enumerate(pieces))


def _lacks_what_all_others_have(pieces: Sequence[Table], suspects: pl.DataFrame) -> pl.Series:
    of_suspects, of_lines = [], []
    for rows, is_suspect in _with_suspects(pieces, suspects):
        blanks = rows.select(pl.all().fill_null("") == "")
        of_suspects.append(blanks.filter(is_suspect))
        of_lines.append(blanks.filter(~is_suspect).select(pl.all().any()))
    has_lines = bool(suspects["lines_above"][-1])
    always_filled = [blanks.name for blanks in pl.concat(of_lines) if has_lines and not blanks.any()]
    return pl.concat(of_suspects).with_columns(pl.any_horizontal(False, *always_filled).alias("")).get_column("")


def _adds_up(pieces: Sequence[Table], column: str, suspects: pl.DataFrame) -> pl.Series:
    """Whether each cell is the sum of all the lines above it, or of those since the last total, as rounded in print."""
    value, is_line = pl.col("value"), ~pl.col("suspect")
    so_far = pl.when(is_line).then(value).fill_null(0).cum_sum()
    since_last = so_far - pl.when(~is_line).then(so_far).shift().forward_fill().fill_null(0)
    # A song called "Total" is among the suspects, yet counts in the true total.
    with_namesakes = pl.when("at_end").then(value.filter(~pl.col("at_end")).sum())
    matches = pl.any_horizontal(
        (value - total).abs() <= pl.min_horizontal(total.abs() / 200, pl.lit("0.01").cast(pl.Decimal(38, 12)))
        for total in (so_far, since_last, with_namesakes)
    )
    # Each suspect stays a row, and the lines between two of them become one.
    run = (pl.col("suspect") | pl.col("suspect").shift(fill_value=False)).cum_sum().alias("run")
    outlines: dict[str, list[pl.DataFrame]] = {".": [], ",": []}
    for rows, is_suspect in _with_suspects(pieces, suspects):
        for mark, outline in outlines.items():
            values = amounts_if_read_with(rows[column].str.strip_chars(" %"), mark).clip(-(10**15), 10**15)
            each = pl.DataFrame({"value": values, "suspect": is_suspect})
            outline.append(each.group_by(run, maintain_order=True).agg(value.sum(), pl.first("suspect")))
    found = pl.repeat(False, len(suspects), eager=True)
    for outline in outlines.values():
        runs = pl.concat(outline).with_columns(at_end=is_line.cum_sum(reverse=True) == 0)
        found |= runs.select((matches & (value != 0)).fill_null(False).filter("suspect")).to_series()
    # One line above proves nothing, unless the report ends there.
    return found & ((suspects["lines_above"] > 1) | suspects["at_end"])
