"""Works out the canonical fields of one report from its columns, its header and the rows above it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import USAGE_FIELDS
from musiclink.formats import amounts
from musiclink.formats.columns import CARRIED, Mapping, cells_of, describe, find_parties, is_named
from musiclink.formats.dates import canonical_dates
from musiclink.formats.options import ReadOptions
from musiclink.formats.table import Table, joined, trimmed, with_trimmed

_DURATION_UNIT = re.compile(r"[ _(\[](ms|min)(?:utes)?[)\]]?$", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    fields: pl.DataFrame
    # The fields that are more than a copy of their columns.
    worked_out: set[str]
    notes: list[str]


def copied_fields(table: Table, mapping: Mapping) -> tuple[Table, pl.DataFrame]:
    """The table with the fields' columns trimmed, and the fields as they stand there."""
    tidy = replace(table, rows=with_trimmed(table.rows, chain(*mapping.values())))
    return tidy, tidy.rows.select(**{name: cells_of(mapping[name]) for name in USAGE_FIELDS})


def read_fields(table: Table, mapping: Mapping, options: ReadOptions, among_others: bool) -> Reading:
    notes = [describe(table, mapping)]
    if not mapping["title"]:
        notes.append(f"{table.name}: has no title column, so only its identifiers can be matched.")
    tidy, copied = copied_fields(table, mapping)
    if len(mapping["writers"]) > 1 and "writers" not in options.columns:
        copied = copied.with_columns(
            tidy.rows.select(writers=joined([p.name() for p in find_parties(mapping["writers"])]))
        )
    by_header = _split_title(copied, mapping) | _duration_with_unit(copied, mapping)
    changes = {}
    if mapping["amount"]:
        changes["amount"] = _amounts(copied["amount"], tidy, mapping["amount"], options, among_others)
        if "currency" not in options.columns and (currency := _currency(table, mapping)) is not None:
            changes["currency"] = currency
            notes.append(f"{table.name}: amounts are in {', '.join(currency.drop_nulls().unique().sort())}.")
    if mapping["date"] and (among_others or options.date_order):
        changes["date"] = canonical_dates(copied["date"], table.places, options.date_order)
    worked_out = {*by_header, *(name for name, cells in changes.items() if not cells.equals(copied[name]))}
    return Reading(copied.with_columns(**by_header, **changes), worked_out, table.notes + notes)


def _split_title(fields: pl.DataFrame, mapping: Mapping) -> dict[str, pl.Series]:
    """Parts "Artist - Title" where the header says that the column holds both."""
    column = "".join(mapping["title"])
    artist_first = is_named(column, "artist_and_title")
    if not artist_first and not is_named(column, "title_and_artist"):
        return {}
    # Titles hold dashes ("Help - Live") more often than artists do.
    pattern = (
        r"(?s)^(?<artist>.+?)\s+[-–—]\s+(?<title>.+)$"
        if artist_first
        else r"(?s)^(?<title>.+)\s+[-–—]\s+(?<artist>.+)$"
    )
    parts = pl.col("title").str.extract_groups(pattern).struct
    artist = pl.coalesce("artist", parts["artist"])
    return fields.select(title=trimmed(pl.coalesce(parts["title"], "title")), artist=artist).to_dict()


def _duration_with_unit(fields: pl.DataFrame, mapping: Mapping) -> dict[str, pl.Series]:
    unit = _DURATION_UNIT.search("".join(mapping["duration"]))
    return {"duration": fields["duration"].str.replace(r"^([0-9.,]+)$", f"$1 {unit[1].lower()}")} if unit else {}


def _amounts(cells: pl.Series, table: Table, columns: list[str], options: ReadOptions, among_others: bool) -> pl.Series:
    """The amounts as text that reads rightly by itself: as printed wherever that will do."""
    marks = ["." if name in table.numeric or name.startswith(CARRIED) else options.decimal_mark for name in columns]
    if len(columns) > 1:
        return _sum(table.rows.select(cells_of([column]) for column in columns), marks, table.places)
    mark = marks[0]
    if among_others:
        return amounts.canonical_text(cells, mark or amounts.find_decimal_mark(cells, table.places))
    return amounts.canonical_text(cells, mark) if mark and not _reads_as(cells, table, mark) else cells


def _sum(parts: pl.DataFrame, marks: Sequence[str | None], places: pl.DataFrame) -> pl.Series:
    stacked = pl.concat(parts.get_columns()).alias("amount")
    shared = None if all(marks) else amounts.find_decimal_mark(stacked, pl.concat([places] * parts.width))
    numbers = [amounts.parse_amounts(cells, places, mark or shared) for cells, mark in zip(parts, marks, strict=True)]
    total = pl.when(pl.any_horizontal(pl.all().is_not_null())).then(pl.sum_horizontal(pl.all()))
    return amounts.amount_text(pl.DataFrame(numbers).select(total).to_series())


def _reads_as(cells: pl.Series, table: Table, mark: str) -> bool:
    try:
        return amounts.find_decimal_mark(cells, table.places) == mark
    except InputError:
        return False


def _currency(table: Table, mapping: Mapping) -> pl.Series | None:
    """The currency that the amount's own header names; with no currency column, also its cells or the preamble."""
    if mapping["currency"] == [CARRIED + "currency"]:
        return None
    stated = amounts.currency_in_header(mapping["amount"][0])
    if mapping["currency"] and not stated:
        return None
    printed = amounts.currencies_in_cells(table.rows[mapping["amount"][0]])
    if stated := stated or _currency_in_preamble(table):
        printed = printed.fill_null(stated)
    return printed if printed.is_not_null().any() else None


def _currency_in_preamble(table: Table) -> str | None:
    stated = []
    for row in table.preamble:
        words = [word.strip() for cell in row for word in cell.split(":") if word.strip()]
        stated += [value for key, value in pairwise(words) if is_named(key, "currency")]
        stated += re.findall(r"(?i)\b(?:amounts|values|figures) (?:are )?in (\S+)", " ".join(row))
    found = {code for value in stated if (code := amounts.currency_in_header(value))}
    if len(found) > 1:
        raise InputError(
            f"{table.name}: its title rows name the currencies {' and '.join(sorted(found))}. Give each report as a"
            " file of its own."
        )
    return found.pop() if found else None
