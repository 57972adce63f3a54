"""Keeps a spreadsheet from running a CSV cell as a formula, in a way that can be undone."""

import polars as pl

# Spreadsheets pass over a tab, a line break or spaces before the sign.
_OPENS_LIKE_FORMULA = r"^'*[\t\r\n ]*[=+\-@]"
_GUARDED = r"^'('*[\t\r\n ]*[=+\-@])"
_NEGATIVE_AMOUNT = r"^-\p{Sc}? ?[.,]?[0-9][0-9.,'’ \xa0\u202f]*(?:[eE][-+]?[0-9]+)?(?: ?\p{Sc}|%| [A-Z]{3})?$"


def guarded(cells: pl.Series) -> pl.Series:
    # Every risky cell sorts before "A", and comparing is quicker than matching.
    if not cells.filter(cells < "A").str.contains(_OPENS_LIKE_FORMULA).any():
        return cells
    risky = cells.str.contains(_OPENS_LIKE_FORMULA)
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_NEGATIVE_AMOUNT), cells).alias(cells.name)


def unguarded(table: pl.DataFrame) -> pl.DataFrame:
    # Few cells sort before "(", as one that opens with an apostrophe does, and comparing is quicker than matching.
    is_guarded = table.select(pl.all().filter(pl.all() < "(").str.contains(_GUARDED).any()).row(0)
    return table.with_columns(pl.nth(at).str.replace(_GUARDED, "$1") for at, found in enumerate(is_guarded) if found)
