"""A table of text that remembers where each row stood, and how its header is found."""

import statistics
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR

MAX_COLUMNS = 2_000
# Room for the columns that a links file or a suspense file adds to those of its log.
ADDED_COLUMNS = 100
MAX_CELL_LENGTH = 100_000
HEADER_SEARCH_ROWS = 100

PLACE = ("file", "line")
NO_TEXT = pl.lit(None, pl.String)
# Until other tables are left out, this column marks the rows that have more cells than the header.
OVERFLOW = "\0overflow"

Row = Sequence[str | None]


@dataclass(frozen=True)
class Vocabulary:
    """The column names that a reader is looking for. Without any, the first table found will do."""

    has: Callable[[str], bool] = lambda name: False
    is_usable: Callable[[list[str]], bool] = lambda header: True
    # Whether a column holds titles or names, which a spreadsheet may have taken for dates.
    is_text: Callable[[str], bool] = lambda name: False


@dataclass(frozen=True)
class Table:
    name: str
    format: str
    rows: pl.DataFrame
    # The `file` and `line` of each row.
    places: pl.DataFrame
    header_line: int = 1
    # The filled cells of each row above the header.
    preamble: list[list[str]] = field(default_factory=list)
    # Columns that the file stores as numbers, whose decimal mark is therefore a point.
    numeric: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    # What a row of units under the header says of each column.
    units: dict[str, str] = field(default_factory=dict)

    def without(self, unwanted: pl.Series) -> Table:
        if not unwanted.any():
            return self
        return replace(self, rows=self.rows.filter(~unwanted), places=self.places.filter(~unwanted))


class Problem(str):
    """A note on something that may be wrong. A summary shows it as any other, and `check` lists it by line."""

    file: str
    line: int
    text: str

    @classmethod
    def at(cls, file: str, line: int, text: str) -> Problem:
        problem = cls(f"{file}, line {line}: {text}.")
        problem.file, problem.line, problem.text = file, line, text
        return problem


def places_in(name: str, lines: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"line": lines.cast(pl.UInt32)}).with_columns(file=pl.lit(name)).select(PLACE)


def numbered_from(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)


def place(places: pl.DataFrame, row: int = 0) -> str:
    return f"{places['file'][row]}, line {places['line'][row]}"


def first_true(flags: pl.Series) -> int | None:
    return flags.arg_true()[0] if flags.any() else None


def refuse_any(rows: pl.DataFrame, wrong: pl.Expr | pl.Series, cause: str) -> None:
    """Stops at the first wrong row. `cause` may name that row's cells in braces."""
    flags = wrong if isinstance(wrong, pl.Series) else rows.with_columns(wrong.alias("wrong"))["wrong"]
    if (row := first_true(flags)) is not None:
        found = rows.slice(row, 1)
        raise InputError(f"{place(found)}: {cause.format_map(found.row(0, named=True))}")


def line_list(lines: pl.Series) -> str:
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines.head(5)))}{more}"


def quoted(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f'"{name[:60]}"' for name in names[:most]) + more


def trimmed(cell: pl.Expr) -> pl.Expr:
    """The text without surrounding space, or null if nothing is left."""
    return cell.str.strip_chars().str.strip_chars("\0").replace("", None)


def with_trimmed(rows: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    """Trims those of the columns that need it. Most files are clean, and looking is far quicker than trimming."""

    names = list(set(columns))
    # Only text with visible ASCII at both ends is surely tidy. As signed bytes, all else is at most a space's code.
    opens_plainly = pl.col(names).is_between(pl.lit("!"), pl.lit("\x7f"), closed="left")
    last_byte = pl.col(names).cast(pl.Binary).bin.get(-1, null_on_oob=True).cast(pl.Int8, wrap_numerical=True)
    suspect = rows.select(~opens_plainly | (last_byte <= ord(" ")))
    samples = (rows[name].filter(suspect[name]).to_frame() for name in names if suspect[name].any())
    untidy = [sample.columns[0] for sample in samples if not sample.equals(sample.select(trimmed(pl.first())))]
    return rows.with_columns(trimmed(pl.col(name)) for name in untidy)


def joined(cells: Sequence[pl.Expr], separator: str = LIST_SEPARATOR) -> pl.Expr:
    """The cells that are not null as one, or null if there are none."""
    if len(cells) <= 1:
        return cells[0] if cells else NO_TEXT
    return pl.concat_str(cells, separator=separator, ignore_nulls=True).replace("", None)


def is_mostly_blank(rows: pl.DataFrame, columns: Sequence[str]) -> bool:
    """Whether over half of the rows have nothing in any of those columns."""
    blank = pl.all_horizontal(pl.col(name).is_null() for name in columns if name in rows)
    return 2 * rows.select(blank.sum()).item() > rows.height


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


def known_names(row: Row, known: Vocabulary) -> int:
    return sum(map(known.has, set(filled(row[: MAX_COLUMNS + ADDED_COLUMNS]))))


def find_header(rows: Sequence[Row], known: Vocabulary) -> int | None:
    """The row with the most known column names; failing that, the first that is about as full as the table.

    One known name is not enough in a row no fuller than those above it: there are songs called "Money".
    """
    widths = [len(filled(row)) for row in rows]
    if not any(widths):
        return None
    usual = statistics.median(width for width in widths if width)
    best, best_count, fullest = None, -1, 0
    for index, (row, width) in enumerate(zip(rows, widths, strict=True)):
        count = known_names(row, known)
        could_be = count >= 2 or (width > fullest and (count == width or 2 * width > usual))
        if could_be and count > best_count:
            best, best_count = index, count
        # Most of its cells are known names, and the next row has no more: it is no row of group names.
        if best is not None and best < index and best_count > max(2, max(widths) / 2):
            break
        fullest = max(fullest, width)
    return best


def column_names(header: Row) -> list[str]:
    """The header's names, made unique."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = written = (cell or "").strip().lstrip("\ufeff") or f"column {position}"
        # Polars would take these names for patterns.
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            name = written = f"({name})"
        copy = 1
        while name in names:
            copy += 1
            name = f"{written} ({copy})"
        names[name] = None
    return list(names)


def check_width(name: str, header: Collection[str | None]) -> None:
    is_ours = "match_status" in header or "suspense_id" in header
    if len(header) > MAX_COLUMNS + ADDED_COLUMNS * is_ours:
        raise InputError(f"{name}: has {len(header):,} columns; the limit is {MAX_COLUMNS:,}.")


def check_cell_lengths(rows: pl.DataFrame, places: pl.DataFrame) -> None:
    longest = rows.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
    if max(longest) > MAX_CELL_LENGTH:
        too_long = rows.select(pl.any_horizontal(pl.all().str.len_chars() > MAX_CELL_LENGTH)).to_series()
        refuse_any(places, too_long, f"a cell is longer than {MAX_CELL_LENGTH:,} characters.")


def under_header(name: str, format: str, grid: pl.DataFrame, lines: pl.Series, above: Sequence[Row]) -> Table:
    """The table whose header is the grid's first row. Columns with neither a name nor values are dropped."""
    header, body = grid.row(0), grid.slice(1)
    columns = [
        cells.alias(column)
        for written, column, cells in zip(header, column_names(header), body, strict=True)
        if (written or "").strip() or (cells.str.strip_chars() != "").any()
    ]
    preamble = [cells for row in above if (cells := filled(row))]
    notes = [f"{name}: left out {len(preamble)} title row(s) above the header on line {lines[0]}."] if preamble else []
    return Table(name, format, pl.DataFrame(columns), places_in(name, lines[1:]), lines[0], preamble, notes=notes)
