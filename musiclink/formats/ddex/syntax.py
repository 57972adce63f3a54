"""The flat-file syntax that DDEX's DSR and BWARM share: tabs between cells, bars between values, no quoting."""

import polars as pl

from musiclink.formats.amounts import parse_amounts
from musiclink.formats.sources import File, as_utf8, text_lines
from musiclink.formats.table import refuse_any, trimmed

# A character that Unicode sets aside for internal use. It stands for a bar that separates nothing.
_LITERAL_BAR = "\ufdd0"
# DSR part 1, 6.6.4: a backslash is written as three, a bar takes two, a tab takes one. The standard's own test files
# put a single one before a bar.
_ESCAPES = {"\\\\\\": "\\", "\\\\|": _LITERAL_BAR, "\\|": _LITERAL_BAR, "\\\t": " "}


def records(file: File, encoding: str | None) -> pl.DataFrame:
    """The `text` of each line with its escapes resolved, and its `file` and `line`. Comments are still there."""
    return text_lines(as_utf8(file, encoding)).with_columns(pl.col("text").str.replace_many(_ESCAPES, leftmost=True))


def cells(lines: pl.DataFrame, positions: dict[str, int]) -> pl.DataFrame:
    """Named cells by position from 0, null where a line stops early."""
    split = lines.select("file", "line", pl.col("text").str.split("\t"))
    named = {name: trimmed(pl.col("text").list.get(position, null_on_oob=True)) for name, position in positions.items()}
    return split.select("file", "line", **named)


def typed(records: pl.DataFrame, layouts: dict[str, dict[str, int]]) -> pl.DataFrame:
    """The records of some types in the report's order, with their cells named.

    A layout for "SY05.02" holds for that version and later ones, which only add cells at the end.
    """
    frames, rest = [], records.filter(pl.col("type").is_in([kind[:4] for kind in layouts]))
    for kind in sorted(layouts, reverse=True):
        is_it = (pl.col("type") == kind[:4]) & (pl.col("version").fill_null("") >= kind[5:])
        chosen = rest.filter(is_it)
        rest = rest.filter(~is_it) if "." in kind else rest
        frames.append(cells(chosen, layouts[kind]).hstack(chosen.select("order", "type", "version")))
    return pl.concat(frames, how="diagonal").sort("order")


def with_numbers(records: pl.DataFrame, *names: str) -> pl.DataFrame:
    numbers = records.with_columns(parse_amounts(records[name], records, ".") for name in names)
    too_large = pl.any_horizontal(pl.col(names).abs() >= 10**15)
    refuse_any(numbers, too_large, "holds a number of more than 15 digits, which no report has.")
    return numbers


def single(cell: str) -> pl.Expr:
    """A cell that holds one value, as plain text."""
    return pl.col(cell).str.replace_all(_LITERAL_BAR, "|", literal=True)


def several(cell: str) -> pl.Expr:
    """A cell that holds a list. A bar inside a value becomes a slash, since bars separate our lists too."""
    return pl.col(cell).str.strip_chars("| ").str.replace_all(_LITERAL_BAR, "/", literal=True).replace("", None)
