"""Keeps a spreadsheet from running a CSV cell as a formula, in a way that can be undone."""

import polars as pl

_OPENS_LIKE_FORMULA = r"^'*[=+\-@]"
_NEGATIVE_AMOUNT = r"^-\p{Sc}? ?[.,]?[0-9][0-9.,'’ \xa0\u202f]*(?:[eE][-+]?[0-9]+)?(?: ?\p{Sc}|%| [A-Z]{3})?$"


def guarded(cells: pl.Series) -> pl.Series:
    risky = cells.str.contains(_OPENS_LIKE_FORMULA)
    if not risky.any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_NEGATIVE_AMOUNT), cells).alias(cells.name)


def unguarded(cells: pl.Series) -> pl.Series:
    opens_with_apostrophe = cells.str.starts_with("'")
    if (
        not opens_with_apostrophe.any()
        or not cells.filter(opens_with_apostrophe).str.contains(_OPENS_LIKE_FORMULA).any()
    ):
        return cells
    return cells.str.replace(r"^'('*[=+\-@])", "$1")
