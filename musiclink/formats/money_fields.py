"""Works out each line's amount and currency from all that a report says of them, and stops where it disagrees."""

import re
from decimal import Decimal
from itertools import pairwise

import polars as pl

from musiclink.core.currencies import CODES, SIGNS
from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.formats import amounts
from musiclink.formats.columns import CARRIED, Mapping, cells_of, is_named, unclaimed
from musiclink.formats.contents import field_like
from musiclink.formats.options import ReadOptions
from musiclink.formats.table import Table, refuse_any

_RULES = shipped_rules("values")


def amount_cells(table: Table, columns: list[str], options: ReadOptions, among_others: bool) -> pl.Series:
    """The amounts as text that reads rightly by itself: as printed wherever that will do."""
    parts = table.rows.select(cells_of([column]) for column in columns)
    marks = ["." if name in table.numeric or name.startswith(CARRIED) else options.decimal_mark for name in columns]
    unit = _unit(table, columns[0])
    if len(columns) == 1 and unit == 1:
        cells, mark = parts.to_series().alias("amount"), marks[0]
        if among_others:
            return amounts.canonical_text(cells, mark or amounts.find_decimal_mark(cells, table.places))
        return amounts.canonical_text(cells, mark) if mark and not _reads_as(cells, table, mark) else cells
    stacked = pl.concat(parts.get_columns()).alias("amount")
    shared = None if all(marks) else amounts.find_decimal_mark(stacked, pl.concat([table.places] * parts.width))
    numbers = pl.DataFrame(
        amounts.parse_amounts(cells, table.places, mark or shared) for cells, mark in zip(parts, marks, strict=True)
    )
    terms = (-pl.col(name).abs() if is_named(name, "debit") else pl.col(name) for name in columns)
    total = pl.when(pl.any_horizontal(pl.all().is_not_null())).then(pl.sum_horizontal(terms) * unit)
    return amounts.amount_text(numbers.select(total.cast(amounts.AMOUNT)).to_series()).alias("amount")


def currency_cells(table: Table, mapping: Mapping, is_chosen: bool) -> pl.Series | None:
    """From the amount's header, else the currency column, else the amount's cell or the title rows.

    None where the currency column needs nothing added. `is_chosen` says that the user picked that column.
    """
    column = mapping["amount"][0]
    if mapping["currency"] == [CARRIED + "currency"] or (is_chosen and column.startswith(CARRIED)):
        return None
    in_header = amounts.currency_in_header(f"{column} {table.units.get(column, '')}")
    if is_chosen and mapping["currency"]:
        in_header = None
    elif not is_chosen and not column.startswith(CARRIED):
        _refuse_contradiction(table, mapping, in_header)
    cells = pl.coalesce(cells_of([name]) for name in mapping["amount"])
    printed = amounts.printed_currencies(table.rows.select(cells).to_series())
    if mapping["currency"] and not in_header:
        if printed is None:
            return None
        stated = table.rows[mapping["currency"][0]]
    else:
        code = in_header or _currency_in_preamble(table)
        stated = pl.repeat(code, table.rows.height, dtype=pl.String, eager=True)
        if printed is None:
            return stated if code else None
    _refuse_other_currencies(printed, amounts.currency_codes(stated), table)
    found = stated.fill_null(amounts.currency_codes(printed).str.extract(f"^({amounts.CURRENCY_CODE})$"))
    return found if found.count() else None


def _refuse_contradiction(table: Table, mapping: Mapping, in_header: str | None) -> None:
    """Where a report has other money, such as a sale's price, a second currency may be that money's."""
    in_titles = _currency_in_preamble(table)
    if not (stated := in_header or in_titles):
        return
    others = {in_titles} - {None}
    if mapping["currency"]:
        codes = set(amounts.currency_codes(table.rows[mapping["currency"][0]].unique().drop_nulls()))
        # Title rows that name one of several currencies give that of the payment.
        others |= set() if stated in codes and not in_header else codes
    if others <= {stated} or any(field_like(table, name) == "amount" for name in unclaimed(table, mapping)):
        return
    column = "".join(mapping["currency"])
    advice = f'Say --column "currency={column}" to follow the column, or' if column else "Say"
    raise InputError(
        f"{table.name}, line {table.header_line}: the {'header puts' if in_header else 'title rows put'} the amounts in"
        f" {stated}, but the file also gives their currency as {min(map(str, others - {stated}))}. {advice} --column"
        f" currency= for {stated}."
    )


def _refuse_other_currencies(printed: pl.Series, stated: pl.Series, table: Table) -> None:
    pairs = table.places.with_columns(printed=printed, stated=stated).drop_nulls("printed")
    firsts = pairs.unique(["printed", "stated"], keep="first", maintain_order=True)
    for file, line, sign, code in firsts.rows():
        meanings = [sign] if sign in CODES else SIGNS.get(sign, [])
        if code in CODES and meanings and code not in meanings:
            raise InputError(f"{file}, line {line}: the amount is in {sign}, but its currency is given as {code}.")
        # Such a line would get the run's one default currency, which fits dollars at best.
        if code is None and len(meanings) != 1 and sign != "$" and firsts["printed"].n_unique() > 1:
            raise InputError(
                f"{file}, line {line}: the amounts are in several currencies, and {sign} does not name one. Add a"
                " currency column."
            )


def _unit(table: Table, column: str) -> Decimal:
    """What 1 stands for, where the header, a row of units or the title rows say cents or thousands."""
    if column.startswith(CARRIED):
        return Decimal(1)
    titles = " ; ".join(" ".join(row) for row in table.preamble)
    said = [
        column,
        table.units.get(column, ""),
        *re.findall(r"(?i)\b(?:amounts|values|figures) (?:are )?(in [^;]*)", titles),
    ]
    found = {
        Decimal(size)
        for size, words in _RULES["units"].items()
        if any(re.search(rf"(?i)(?<![^\W_])(?:{'|'.join(words)})(?![^\W_])", text) for text in said)
    }
    if len(found) > 1:
        raise InputError(f'{table.name}: "{column}" is said to be in two different units.')
    if found and min(found) < 1 and (printed := amounts.printed_currencies(table.rows[column])) is not None:
        cause = "the amount is in {printed}, but its column is in a smaller unit."
        refuse_any(table.places.with_columns(printed=printed), printed.is_not_null(), cause)
    return found.pop() if found else Decimal(1)


def _reads_as(cells: pl.Series, table: Table, mark: str) -> bool:
    try:
        return amounts.find_decimal_mark(cells, table.places) == mark
    except InputError:
        return False


def _currency_in_preamble(table: Table) -> str | None:
    stated = []
    for row in table.preamble:
        words = [word.strip() for cell in row for word in cell.split(":") if word.strip()]
        stated += [value for key, value in pairwise(words) if is_named(key, "currency")]
        stated += re.findall(r"(?i)\b(?:amounts|values|figures) (?:are )?in (?:\w+ of )?(\S+)", " ".join(row))
    found = {code for value in stated if (code := amounts.currency_in_header(value))}
    if len(found) > 1:
        raise InputError(
            f"{table.name}: its title rows name the currencies {' and '.join(sorted(found))}. Give each report as a"
            " file of its own."
        )
    return found.pop() if found else None
