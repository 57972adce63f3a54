"""Finds the few rows of a table that may be totals, summaries or headings, and what each looks like by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise

import polars as pl

from musiclink.core.resources import shipped_rules
from musiclink.formats.amounts import CURRENCY_CODE, likely_amounts
from musiclink.formats.table import Row, Table, filled

_RULES = shipped_rules("values")["totals"]
_CLEAR = "|".join(_RULES["clear_words"])
_WORD = "|".join([_CLEAR, *_RULES["words"]])
# The word alone, which might be a name.
LABEL = rf"(?i)^[\W_]*(?:{_WORD})(?:[\W_]+(?:{'|'.join(_RULES['qualifiers'])}|{CURRENCY_CODE}|[0-9]+))*[\W_]*$"
# The total of something: "Total for Spotify", "Germany Total". It counts only where the figures bear it out.
_PART_LABEL = rf"(?i)^(?:{_WORD})(?::| for | [-–—(])|\s(?:{_WORD}):?$|^(?:{_CLEAR})\b"
_ANY_LABEL = rf"(?i)(?:^|[\W_])(?:{_WORD})(?:[\W_]|$)"
_EVERYONE = rf"(?i)^(?:(?:{'|'.join(_RULES['everyone'])})\b.*|\W*|\(?[0-9]+ \p{{L}}+s\)?)$"
_CLOSING = rf"(?i)^\s*(?:{'|'.join(_RULES['closings'])})"
_FIGURE = rf"^(?:[^\p{{L}}]|[eE][-+]|{CURRENCY_CODE})*$"
_RULED_LINE = r"^[-=_ ]{8,}$"
# A cell that sets its row apart, and a looser pattern that is quicker to search with.
_NO_NAME = rf"{LABEL}|^(?:{_CLEAR})\b|^[-=_]{{3}}|{_CLOSING}"
_MAY_BE_NO_NAME = f"{_ANY_LABEL}|^(?:[-=_]{{3}}|{_CLOSING})"
_STATED_COUNT = r"(?i)^(?:total[ _]|number of )?(?:row|line|record)s?(?: count)?\W*[0-9]+$"
# Summaries are looked for in this many of the last rows.
_TAIL = 500
# This many rows without an artist show whether such rows are totals.
_PROBED = 32


@dataclass(frozen=True)
class Roles:
    """What a table's columns are for."""

    # Those that say what a row is about, the title first.
    naming: list[str]
    # Those that a total adds up, the amount first.
    figures: list[str]
    # A row with a cell in one of these has already been taken for a usage line.
    settled: list[str] = field(default_factory=list)
    # The rows whose figures are negative, with or without a sign.
    is_debit: pl.Expr = field(default_factory=lambda: pl.lit(False))
    currency: str | None = None
    # Whether a total without a label is looked for. A writer's share may well equal the one above it.
    by_shape: bool = True

    def values(self, rows: pl.DataFrame) -> list[pl.Series]:
        is_debit = rows.with_columns(self.is_debit.alias(""))[""]
        numbers = (likely_amounts(rows[name].str.strip_chars(" %")) for name in self.figures)
        return [(-cells.abs()).zip_with(is_debit, cells) for cells in numbers]


def is_closing_row(row: Row) -> bool:
    return bool(pl.Series(filled(row)[:1], dtype=pl.String).str.contains(f"{LABEL}|{_CLOSING}").any())


def is_near(value: Decimal | None, total: Decimal) -> bool:
    """As rounded in print."""
    return bool(value) and abs((value or 0) - total) <= min(abs(total) / 200, Decimal("0.01"))


def suspects_in(pieces: Sequence[Table], height: int, roles: Roles) -> pl.DataFrame:
    """Their `piece`, `row` in it, `line`, position `at` in the table, and signs. No rows if the table is plain."""
    first, last = pieces[0].rows, pieces[-1].rows
    if not height:
        return pl.DataFrame()
    names = pl.sum_horizontal((pl.col(roles.naming) != "").fill_null(False))
    # Rows with fewer names than the lines have. A short table's last rows do not count, as they may be totals.
    lines_at_top = first.head(min(200, max(2, height - 3)))
    is_odd = names <= int((lines_at_top.select((names > 1).mean()).item() or 0) >= 0.5)
    # Searching is dear, and a column with totals in it shows one near an end.
    ends = pl.concat([first.head(2_000), last.tail(100)]).select(roles.naming)
    label = f"{_NO_NAME}|{_PART_LABEL}" if roles.figures else _NO_NAME
    labelled = [cells.name for cells in ends if cells.str.strip_chars().str.contains(label).any()]
    wanted = [pl.col(name).str.contains(_MAY_BE_NO_NAME) for name in labelled]
    if roles.figures and roles.naming[0] not in labelled:
        # Reports that were pasted together may have their only total far from either end.
        wanted.append(pl.col(roles.naming[0]).str.contains(_NO_NAME))
    # A total for the whole stands first or last, where it outweighs its neighbours.
    edges = {0: first.head(30).reverse(), height - 1: last.tail(30)}
    large = [at for at, rows in edges.items() if roles.by_shape and _ends_large(rows, roles)]
    has_figure = pl.any_horizontal(False, pl.col(roles.figures).str.contains("[0-9]").fill_null(False))
    has_bare_totals = None
    found, count = [], 0
    for piece, table in enumerate(pieces):
        rows, at = table.rows, pl.int_range(count, count + table.rows.height)
        tests = [*wanted, *(at == edge for edge in large)]
        if _may_have_sparse_rows(rows, roles):
            if has_bare_totals is None and len(odd := rows.select((is_odd & has_figure).arg_true()).to_series()):
                has_bare_totals = roles.by_shape and _are_sums(rows, odd.head(_PROBED).to_list(), roles)
            tests.append(names <= 1)
        if tests and len(chosen := rows.select(pl.any_horizontal(tests).arg_true()).to_series()):
            # A log may lack a million artists, so the dearer signs are for those rows that show a first one.
            is_at_an_end = (chosen + count == 0) | (chosen + count >= max(height - _TAIL, 0))
            has_word = pl.concat_str(pl.all(), separator="\t", ignore_nulls=True).str.contains(_MAY_BE_NO_NAME)
            may_be = has_word | (~has_figure & bool(roles.figures)) | (is_odd & bool(has_bare_totals)) | is_at_an_end
            chosen = chosen.filter(rows[chosen].select(may_be).to_series())
            lines, above = table.places["line"], (chosen.cast(pl.Int64) - 1).clip(0)
            signs = _signs(rows[chosen], rows.shift()[chosen], roles, is_odd).with_columns(
                lines[chosen],
                piece=piece,
                row=chosen,
                at=chosen.cast(pl.Int64) + count,
                follows_gap=lines[chosen] - lines[above] > 1,
            )
            found.append(signs.filter(~pl.col("settled")))
        count += rows.height
    if not found:
        return pl.DataFrame()
    is_sparse_to_the_end = pl.col("at") + pl.col("sparse").cum_sum(reverse=True) == height
    is_sparse_to_the_end &= pl.col("at") >= height - _TAIL
    may_open_summary = pl.col("odd") | ~pl.col("has_figure") | pl.col("certain") | pl.col("labelled")
    return (
        pl.concat(found)
        .with_columns(in_tail=(is_sparse_to_the_end & may_open_summary & roles.by_shape).cum_sum() > 0)
        .with_columns(odd_to_the_end=pl.col("in_tail") & (pl.col("at") + pl.col("odd").cum_sum(reverse=True) == height))
        .with_columns(bare=pl.col("odd") & pl.col("has_figure") & bool(has_bare_totals))
        .filter(
            pl.any_horizontal("certain", "labelled", "lone", "bare", "in_tail")
            | ((pl.col("at") == 0) & pl.col("units"))
            | ((pl.col("at") == height - 1) & pl.col("nameless"))
            | pl.col("at").is_in(large)
        )
    )


def _may_have_sparse_rows(rows: pl.DataFrame, roles: Roles) -> bool:
    """Most logs have a title and an artist on every line, which is quick to see."""
    whole = (name for name in roles.naming if not rows[name].has_nulls() and (rows[name] != "").all())
    return not (next(whole, None) and next(whole, None))


def _ends_large(rows: pl.DataFrame, roles: Roles) -> bool:
    """Whether the last row's figure is at least the sum of those just above it."""
    if not roles.figures or rows.height < 4:
        return False
    *above, value = likely_amounts(rows[roles.figures[0]]).fill_null(0)
    return bool(value > 0 and value >= sum(above) - Decimal("0.01"))


def _are_sums(rows: pl.DataFrame, odd: list[int], roles: Roles) -> bool:
    """Whether half of the `odd` rows are the sum of the lines just above them, or half that of those just below."""
    bounds = [-1, *odd, *[rows.height] * (len(odd) < _PROBED)]
    for cells in roles.values(rows.head(bounds[-1] + 1)):
        sums = [Decimal(cells[start + 1 : stop].sum()) for start, stop in pairwise(bounds)]
        if any(2 * sum(map(is_near, cells[odd], side, strict=False)) >= len(odd) for side in (sums, sums[1:])):
            return True
    return False


def _signs(rows: pl.DataFrame, above: pl.DataFrame, roles: Roles, is_odd: pl.Expr) -> pl.DataFrame:
    title, name = pl.col(roles.naming[0]), pl.concat_str(roles.naming)
    credits = [pl.col(column) for column in roles.naming[1:]]
    others = [pl.col(column) for column in rows.columns if column not in roles.naming]
    sparse = pl.sum_horizontal(pl.col(roles.naming) != "") <= 1

    def another_cell_has(pattern: str) -> pl.Expr:
        return pl.any_horizontal(False, *(cell.str.contains(pattern) for cell in others))

    is_label = pl.col(roles.naming).str.contains(f"{LABEL}|{_PART_LABEL}")
    # The subtotal of an artist or of a title repeats that name.
    names_nothing_new = pl.all_horizontal(
        pl.col(column).str.contains(f"{LABEL}|{_PART_LABEL}|{_EVERYONE}") | pl.col(column).eq_missing(above[column])
        for column in roles.naming
    )
    is_anonymous = pl.all_horizontal(True, *(cell.str.contains(f"{LABEL}|{_EVERYONE}") for cell in credits))
    is_clear, whole_row = title.str.contains(rf"(?i)^(?:{_CLEAR})(?:\W|$)"), pl.concat_str(pl.all())
    is_lone, figures = pl.sum_horizontal(pl.all() != "") == 1, pl.concat_str(pl.lit(""), *roles.figures)
    has_figure = figures.str.contains("[0-9]")
    return rows.select(pl.all().fill_null("").str.strip_chars()).select(
        certain=(is_lone & whole_row.str.contains(_CLOSING))
        | whole_row.str.contains(_RULED_LINE)
        | (is_clear & is_anonymous)
        | ((pl.sum_horizontal(pl.all() != "") == 2) & ~has_figure & whole_row.str.contains(_STATED_COUNT))
        | (sparse & (((title == "") & name.str.contains(LABEL)) | ((name == "") & another_cell_has(LABEL)))),
        labelled=pl.any_horizontal(is_label) | ((name == "") & another_cell_has(_ANY_LABEL)),
        names_nothing_new=names_nothing_new | is_clear,
        titled_total=sparse
        & title.str.contains(LABEL)
        & pl.all_horizontal(True, *(cell.str.contains(_FIGURE) for cell in others)),
        sparse=sparse,
        odd=is_odd,
        nameless=name == "",
        has_figure=has_figure,
        lone=is_lone & ~has_figure & (roles.by_shape and bool(roles.figures) and rows.width > 2),
        units=(name == "") & (figures != "") & ~has_figure,
        settled=pl.concat_str(pl.lit(""), *roles.settled) != "",
        cells=pl.concat_list(pl.all()),
    )
