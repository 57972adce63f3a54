"""Reads amounts as statements print them, exactly. The decimal mark is decided for a whole column."""

import re

import polars as pl

from musiclink.core.currencies import CODES, NAMES, SIGNS
from musiclink.core.errors import InputError
from musiclink.formats.table import first_true, place, with_trimmed

DECIMALS = 12
AMOUNT = pl.Decimal(38, DECIMALS)

_SYMBOLS = {sign: codes[0] for sign, codes in SIGNS.items() if len(codes) == 1}
CURRENCY_CODE = "|".join(sorted(CODES))
CURRENCY = "|".join([CURRENCY_CODE, r"[A-Z]{0,2}\p{Sc}", *(sign for sign in SIGNS if sign.isalpha())])

_USUAL_CODES = ("EUR", "GBP", "USD", "CAD", "AUD", "BRL", "INR", "KRW", "JPY", "CHF")
_PLAIN = r"^-?[0-9]+(?:\.[0-9]+)?$"
# Might be a thousand and more, or one and a bit.
_EITHER_WAY = r"^-?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_OTHER_MARK = {".": ",", ",": "."}


def parse_amounts(cells: pl.Series, places: pl.DataFrame, decimal_mark: str | None = None) -> pl.Series:
    """Decimals at 12 places, null where a cell is blank. `places` holds each cell's `file` and `line`."""
    cells = with_trimmed(cells.to_frame(), [cells.name]).to_series()
    is_plain = decimal_mark != "," and cells.str.contains(_PLAIN).all()
    if is_plain and (decimal_mark or not could_be_thousands(cells)):
        amounts = cells.cast(AMOUNT, strict=False)
    else:
        amounts = amounts_if_read_with(cells, decimal_mark or find_decimal_mark(cells, places))
    if (row := first_true(amounts.is_null() & cells.is_not_null())) is not None:
        with_mark = f' with the decimal mark "{decimal_mark}"' if decimal_mark else ""
        raise InputError(f'{place(places, row)}: the {cells.name} "{cells[row]}" is not a number{with_mark}.')
    return amounts


def parse_counts(cells: pl.Series, places: pl.DataFrame, decimal_mark: str | None = None) -> pl.Series:
    """As `parse_amounts`, for plays: nothing is played 1.234 times, so that is a thousand and more."""
    if decimal_mark is None and could_be_thousands(cells):
        cells = cells.str.replace("[.,]", "")
    return parse_amounts(cells, places, decimal_mark)


def likely_amounts(cells: pl.Series) -> pl.Series:
    """Decimals that are safe to add up, by the mark that more cells fit, and null for the rest. Never to pay from."""
    numbers = cells.cast(AMOUNT, strict=False)
    if numbers.null_count() > cells.null_count():
        numbers = min((amounts_if_read_with(cells, mark) for mark in ".,"), key=pl.Series.null_count)
    return numbers.clip(-(10**15), 10**15)


def is_negative(cells: pl.Series) -> pl.Series:
    """Whether each has a minus sign or brackets."""
    odd = _is_more_than_digits(cells).arg_true()
    flags = pl.repeat(False, len(cells), eager=True)
    return flags.scatter(odd, cells[odd].str.contains(r"^[^0-9]*[-−–(].*[1-9]|[1-9].*[-−–]$")) if len(odd) else flags


def could_be_thousands(cells: pl.Series) -> bool:
    """Whether the only numbers with a mark are like 1.234."""
    # The first cells nearly always settle it.
    for some in (cells.head(100), cells):
        marked = some.filter(some.str.contains("[.,]"))
        if not marked.str.contains(_EITHER_WAY).all():
            return False
    return len(marked) > 0


def amounts_if_read_with(cells: pl.Series, mark: str) -> pl.Series:
    """Decimals, null where a cell is no number with that decimal mark."""
    return _plain(_bare(cells), mark).cast(AMOUNT, strict=False)


def find_decimal_mark(cells: pl.Series, places: pl.DataFrame) -> str:
    numbers = _bare(cells)
    fits = {mark: numbers.str.contains(_number_pattern(mark)) for mark in ".,"}
    point, comma = first_true(fits["."] & ~fits[","]), first_true(fits[","] & ~fits["."])
    if point is not None and comma is not None:
        raise InputError(
            f'{place(places, comma)}: the {cells.name} "{cells[comma]}" has a decimal comma, but "{cells[point]}" on'
            f" line {places['line'][point]} has a decimal point."
        )
    if comma is not None:
        return ","
    if point is not None:
        return "."
    # Those who put dollars and pounds in front write a decimal point.
    in_doubt = numbers.str.contains(_EITHER_WAY) & ~cells.str.contains(r"^[-( ]*(?:US)?[$£]")
    if (row := first_true(in_doubt)) is not None:
        raise InputError(
            f'{place(places, row)}: the {cells.name} "{cells[row]}" could have three decimals or a thousands mark, and'
            " no other line tells which. Say with --decimal-mark."
        )
    return "."


def canonical_text(cells: pl.Series, mark: str) -> pl.Series:
    """The cells rewritten so that they read the same in any company. Unreadable ones stay as they are."""
    plain = _plain(_bare(cells), mark)
    return (plain + "0").zip_with(plain.str.contains(_EITHER_WAY), plain).fill_null(cells).alias(cells.name)


def amount_text(amounts: pl.Series) -> pl.Series:
    """Decimals as short text that cannot be mistaken for thousands."""
    return canonical_text(amounts.cast(pl.String).str.strip_chars_end("0").str.strip_suffix("."), ".")


def currency_codes(cells: pl.Series) -> pl.Series:
    """A currency column with "eur" and "€" as EUR."""
    distinct = cells.unique().drop_nulls()
    known = _SYMBOLS | NAMES
    codes = distinct.str.normalize("NFKC").str.strip_chars(" .").replace(known).str.to_uppercase().replace(known)
    return cells if codes.equals(distinct) else cells.replace(distinct, codes)


def currency_in_header(name: str) -> str | None:
    """The currency of "Earnings (USD)", "amount_eur" or "Betrag in €"."""
    words = re.findall(r"[A-Za-z]+|\W", name)
    # In small letters, "all", "top" and "try" are words.
    found = [word.upper() for word in words if word in CODES or word.upper() in _USUAL_CODES]
    return next(iter(found + [_SYMBOLS[word] for word in words if word in _SYMBOLS]), None)


def printed_currencies(cells: pl.Series) -> pl.Series | None:
    """The code or sign printed with each amount, or None if no cell has one."""
    odd = _is_more_than_digits(cells).arg_true()
    printed = cells[odd].str.normalize("NFKC").str.extract(f"({CURRENCY})") if len(odd) else cells.clear()
    return cells.clear(len(cells)).scatter(odd, printed) if printed.count() else None


def _is_more_than_digits(cells: pl.Series) -> pl.Series:
    """Whether each opens or ends with anything but a digit. Few do, and this is far quicker than matching."""
    codes = pl.first().cast(pl.Binary).bin
    ends = (codes.get(at, null_on_oob=True).is_between(ord("0"), ord("9")) for at in (0, -1))
    return cells.to_frame().select(~pl.all_horizontal(ends)).to_series()


def _bare(cells: pl.Series) -> pl.Series:
    """Without the currency, and with any kind of minus as a "-" in front."""
    if cells.str.contains(_PLAIN).all():
        return cells
    text = pl.first().str.normalize("NFKC").str.replace_all("[−–]", "-").str.strip_chars()
    text = text.str.replace(rf"^([-+( ]*)(?:{CURRENCY}) *|(?: *(?:{CURRENCY}))([-) ]*)$", "${1}${2}")
    text = text.str.replace(r"^\( *(.*?) *\)$|^(.*?) *-$|^- +(.*)$", "-${1}${2}${3}").str.replace(r"^\+([0-9.,])", "$1")
    return cells.to_frame().lazy().select(text).collect().to_series()


def _number_pattern(mark: str) -> str:
    # Groups of two are India's: 12,34,567.
    grouping = f"[{_OTHER_MARK[mark]} '’]"
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{2,3}})*{grouping}[0-9]{{3}}"
    return f"^-?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?$"


def _plain(numbers: pl.Series, mark: str) -> pl.Series:
    """With a decimal point and no thousands marks; null where a cell does not fit the mark."""
    number = pl.first()
    plain = number.str.replace_all(f"[{_OTHER_MARK[mark]} '’]", "").str.replace(",", ".", literal=True)
    return numbers.to_frame().select(pl.when(number.str.contains(_number_pattern(mark))).then(plain)).to_series()
