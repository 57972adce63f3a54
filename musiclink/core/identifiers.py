"""ISRCs, ISWCs and IPI name numbers in their compact forms, as Polars expressions.

Each function gives null for a blank, a dummy or a failed check digit: none of them is evidence.
"""

from collections.abc import Callable

import polars as pl

# Typed into forms that insist on a value. They pass the check.
DUMMY_ISWCS = ("T0000000009", "T0123456789", "T1234567894", "T9999999994")

_PUNCTUATION = r"[\s\p{Pd}\p{Cf}.:]"
_ISRC = f"(?:[A-Z]{_PUNCTUATION}?){{2}}(?:[A-Z0-9]{_PUNCTUATION}?){{3}}(?:[0-9]{_PUNCTUATION}?){{6}}[0-9]"
_ISWC = f"T(?:{_PUNCTUATION}?[0-9]){{10}}"


def isrc(cell: pl.Expr) -> pl.Expr:
    """`isrc us-rc1-76-07839` as `USRC17607839`. Any prefix passes: new ones are issued, and not all are countries."""
    code = _compact(cell).str.extract(r"^(?:ISRC)?([A-Z]{2}[A-Z0-9]{3}[0-9]{7})$")
    return _kept_if(code, lambda code: ~code.str.ends_with("0000000") & ~code.str.ends_with("9999999999"))


def iswc(cell: pl.Expr) -> pl.Expr:
    """`T-034.524.680-1` as `T0345246801`."""
    digits = _compact(cell).str.strip_prefix("ISWC")
    return _kept_if(
        digits, lambda code: code.str.contains(r"^T[0-9]{10}$") & ~code.is_in(DUMMY_ISWCS) & _iswc_adds_up(code)
    )


def ipi(cell: pl.Expr) -> pl.Expr:
    """An IPI name number (or CAE number) as 11 digits, with the zeros that a spreadsheet took off."""
    digits = _compact(cell).str.extract(r"^0*([1-9][0-9]{0,10})$").str.zfill(11)
    return _kept_if(digits, _ipi_adds_up)


def isrcs(cell: pl.Expr) -> pl.Expr:
    """The distinct good ISRCs of a cell that may hold several, as a list that is never null."""
    return _all_in(cell, rf"(?:ISRC{_PUNCTUATION}*)?{_ISRC}", isrc)


def iswcs(cell: pl.Expr) -> pl.Expr:
    """The distinct good ISWCs of a cell that may hold several, as a list that is never null."""
    return _all_in(cell, rf"(?:ISWC)?{_ISWC}", iswc)


def _compact(cell: pl.Expr) -> pl.Expr:
    return cell.cast(pl.String).str.to_uppercase().str.replace_all(_PUNCTUATION, "")


def _all_in(cell: pl.Expr, pattern: str, canonical: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    found = cell.cast(pl.String).fill_null("").str.to_uppercase().str.extract_all(rf"(?-u:\b){pattern}(?-u:\b)")
    return found.list.eval(canonical(pl.element())).list.drop_nulls().list.unique(maintain_order=True)


def _kept_if(code: pl.Expr, is_good: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    # A batch at a time, because an expression would clean the cell again for every digit that the check reads.
    def keep(codes: pl.Series) -> pl.Series:
        column = pl.col(codes.name)
        return (
            codes.to_frame()
            .lazy()
            .select(pl.when(is_good(column)).then(column))
            .collect(engine="in-memory")
            .to_series()
        )

    return code.map_batches(keep, return_dtype=pl.String, is_elementwise=True)


def _weighted_digits(number: pl.Expr, weights: range) -> pl.Expr:
    return pl.sum_horizontal(number // 10**place % 10 * weight for place, weight in enumerate(reversed(weights)))


def _iswc_adds_up(code: pl.Expr) -> pl.Expr:
    """ISO 15707: one, each digit times its position, and the check digit make a multiple of ten."""
    number = code.str.slice(1).cast(pl.Int64, strict=False)
    return (1 + _weighted_digits((number // 10).cast(pl.UInt32, strict=False), range(1, 10)) + number) % 10 == 0


def _ipi_adds_up(code: pl.Expr) -> pl.Expr:
    """The last two digits complete the first nine, weighted 10 down to 2, to a multiple of 101."""
    number = code.cast(pl.Int64)
    return (101 - _weighted_digits(number // 100, range(10, 1, -1)) % 101) % 101 % 100 == number % 100
