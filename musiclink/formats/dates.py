"""Reads dates and durations. The order of day and month is decided for a whole column."""

import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import date, timedelta
from typing import Literal

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.formats.table import first_true, place, trimmed

_MONTHS = {name: number for number, names in enumerate(shipped_rules("values")["months"], 1) for name in names}
_TIME_OF_DAY = (
    r"(?i)(?:T|,? +)[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?:[AP]M)? ?(?:Z|UTC|[-+][0-9:]{2,5})?$"
)
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<year>\d{4})(?:[-/.m](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?)?",
        r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월](?: ?(?P<day>\d\d?)[日일])?",
        r"(?P<year>(?:19|20|99)\d\d)(?P<month>\d\d)(?P<day>\d\d)?",
        r"(?P<year>(?:19|20)\d\d)[- ]?q?(?P<quarter>[1-4])",
        r"q(?P<quarter>[1-4])[-/ ]?(?P<year>\d{4})",
        r"(?P<serial>[3-6]\d{4})(?:[.,]\d+)?",
        # No country that writes points puts the month first.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d\d|\d{4})",
        r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d\d|\d{4})",
        r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ](?P<name>[^-\d .]+)\.?[- ](?P<year>\d\d|\d{4})",
        r"(?P<name>[^-\d .]+)\.?[- ](?:(?P<day>\d\d?)(?:st|nd|rd|th)?,? )?(?P<year>\d{4})",
    )
]
_SLASHED = r"^\s*(?<first>[0-9]{1,2})[-/](?<second>[0-9]{1,2})[-/][0-9]{2}"
_EXCEL_EPOCH = date(1899, 12, 30)

_NUMBER = r"[0-9]{1,9}(?:\.[0-9]+)?"
_DURATION_FORMS = (
    r"^(?:(?<h>[0-9]{1,5}):)?(?<m>[0-9]{1,4}):(?<s>[0-5][0-9](?:\.[0-9]+)?)(?<ms>)$",
    rf"^(?:pt)?(?:(?<h>{_NUMBER}) ?h ?)?(?:(?<m>{_NUMBER}) ?(?:min|m|') ?)?(?:(?<s>{_NUMBER}) ?(?:sec|s|\")?)?(?<ms>)$",
    rf"^(?<h>)(?<m>)(?<s>)(?<ms>{_NUMBER}) ?ms$",
)
_MILLISECONDS = {"h": 3_600_000, "m": 60_000, "s": 1_000, "ms": 1}


def parse_dates(cells: pl.Series, places: pl.DataFrame, order: str | None = None, last_day: bool = False) -> pl.Series:
    """Dates, null where a cell is blank. A month, a quarter or a year gives its first day, or its `last_day`."""
    if cells.null_count() == len(cells):
        return pl.repeat(None, len(cells), dtype=pl.Date, eager=True).alias(cells.name)
    firsts = cells.arg_unique()
    distinct, places = cells[firsts], places[firsts]
    days = _days(distinct)
    dates = _read_with(days, order or _find_order(distinct, days, places), last_day)
    if (row := first_true(dates.is_null() & days.is_not_null())) is not None:
        raise InputError(f'{place(places, row)}: the {cells.name} "{distinct[row]}" cannot be read as a date.')
    return cells.replace_strict(distinct, dates, return_dtype=pl.Date)


def canonical_dates(cells: pl.Series, places: pl.DataFrame, order: str | None) -> pl.Series:
    """The cells with 31/01/2024 rewritten as 2024-01-31, so that they read the same in any company."""
    days = _days(cells)
    dates = _read_with(days, order or _find_order(cells, days, places)).cast(pl.String).fill_null(cells)
    return dates.zip_with(days.str.contains(_SLASHED).fill_null(False), cells)


def order_shown_by(others: Iterable[pl.Series], cells: pl.Series) -> Literal["dmy", "mdy"] | None:
    """Where no date among `cells` shows whether the day comes first: the order of the file's `others` columns."""

    def orders(column: pl.Series) -> set[Literal["dmy", "mdy"]]:
        parts = column.unique().str.extract_groups(_SLASHED).struct.unnest().cast(pl.Int32)
        shown: dict[Literal["dmy", "mdy"], pl.Series] = {"dmy": parts["first"], "mdy": parts["second"]}
        return {order for order, days in shown.items() if (days > 12).any()}

    if not cells.drop_nulls().head(100).str.contains(_SLASHED).any() or orders(cells):
        return None
    found = set().union(*map(orders, others))
    return found.pop() if len(found) == 1 else None


def parse_durations(cells: pl.Series, places: pl.DataFrame) -> pl.Series:
    """From 3:20, 00:03:20, PT3M20S, 3m 20s, 200 (seconds) or 200000 ms. Zero stands for unknown, and gives null."""
    text = trimmed(pl.first()).str.to_lowercase().str.replace(",", ".", literal=True)
    distinct = cells.unique().to_frame("cell").with_columns(text=text)
    readings = []
    for form in _DURATION_FORMS:
        parts = pl.col("text").str.extract_groups(form).struct
        total = pl.sum_horizontal(
            parts[unit].cast(pl.Float64, strict=False) * size for unit, size in _MILLISECONDS.items()
        )
        readings.append(pl.when(pl.col("text").str.contains(form)).then(total.round().cast(pl.Int64)))
    distinct = distinct.with_columns(length=pl.coalesce(readings))
    read = cells.to_frame("cell").join(distinct, on="cell", how="left", maintain_order="left")
    if (row := first_true(read["length"].is_null() & read["text"].is_not_null())) is not None:
        raise InputError(f'{place(places, row)}: the {cells.name} "{cells[row]}" cannot be read as a length of time.')
    return read["length"].replace(0, None).cast(pl.Duration("ms")).alias(cells.name)


def _days(cells: pl.Series) -> pl.Series:
    return cells.to_frame().select(trimmed(pl.first()).str.replace(_TIME_OF_DAY, "").str.to_lowercase()).to_series()


def _find_order(cells: pl.Series, days: pl.Series, places: pl.DataFrame) -> str:
    day_first, month_first = _read_with(days, "dmy"), _read_with(days, "mdy")
    dmy = first_true(day_first.is_not_null() & month_first.is_null())
    mdy = first_true(month_first.is_not_null() & day_first.is_null())
    if dmy is not None and mdy is not None:
        raise InputError(
            f'{place(places, mdy)}: the {cells.name} "{cells[mdy]}" has the month first, but "{cells[dmy]}" on line'
            f" {places['line'][dmy]} has the day first."
        )
    if dmy is None and mdy is None and (row := first_true(day_first != month_first)) is not None:
        raise InputError(
            f'{place(places, row)}: the {cells.name} "{cells[row]}" could have the day or the month first, and no'
            " other line tells which. Say with --date-order."
        )
    return "dmy" if mdy is None else "mdy"


def _read_with(days: pl.Series, order: str, last_day: bool = False) -> pl.Series:
    """A log of any length holds few distinct days, so each is read once."""
    distinct = days.unique().drop_nulls()
    dates = pl.Series([_date(text, order, last_day) for text in distinct], dtype=pl.Date)
    return days.replace_strict(distinct, dates, default=None, return_dtype=pl.Date)


def _date(text: str, order: str, last_day: bool) -> date | None:
    match = next((match for form in _FORMS if (match := form.fullmatch(text))), None)
    if match is None:
        return None
    parts = {part: value for part, value in match.groupdict().items() if value}
    if "serial" in parts:
        return _EXCEL_EPOCH + timedelta(int(parts["serial"]))
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["second"])[:: 1 if order == "dmy" else -1]
    month = int(parts.get("month", 3 * int(parts.get("quarter", 1)) - 2))
    if "name" in parts:
        month = next((number for name, number in _MONTHS.items() if parts["name"].startswith(name)), 0)
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        if last_day and "day" not in parts:
            month += 2 if "quarter" in parts else 0 if parts.keys() & {"month", "name"} else 11
            return date(year, month, monthrange(year, month)[1])
        return date(year, month, int(parts.get("day", 1)))
    except ValueError:
        return None
