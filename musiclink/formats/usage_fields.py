"""Works out the canonical fields of one report from its columns, its header and the rows above it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import polars as pl

from musiclink.core.errors import InputError
from musiclink.formats import amounts
from musiclink.formats.columns import (
    CARRIED,
    SUSPENSE_ID,
    Mapping,
    cells_of,
    describe,
    find_parties,
    is_named,
    no_column,
    usage_mapping,
)
from musiclink.formats.dates import dates_beyond_doubt
from musiclink.formats.format_samples import TELLING, SamplePicker, first_filled, format_samples
from musiclink.formats.options import ReadOptions
from musiclink.formats.table import NO_TEXT, Table, is_mostly_blank, joined, trimmed, with_trimmed
from musiclink.formats.totals import find_totals

_NAMING_FIELDS = ("title", "isrc", "iswc", "sender_work_id", "artist", "writers")
_DURATION_UNIT = re.compile(r"[ _(\[](ms|min)(?:utes)?[)\]]?$", re.IGNORECASE)


@dataclass(frozen=True)
class Report:
    table: Table
    mapping: Mapping
    fields: pl.DataFrame
    # The fields that are more than a copy of their columns.
    worked_out: set[str]
    notes: list[str]
    # For a piece of a longer report: the fields and places of the whole report's format samples.
    format_samples: Callable[[], tuple[pl.DataFrame, pl.DataFrame]] | None = None

    def outline(self) -> "Report":
        """Its columns alone."""
        table = replace(self.table, rows=self.table.rows.clear(), places=self.table.places.clear())
        return replace(self, table=table, fields=self.fields.clear(), notes=[], format_samples=None)


class ReportPieces:
    """One report, whose pieces are each read as they would be were the report read whole.

    `among_others` says that the lines will be mixed with those of reports that may write numbers differently.
    """

    def __init__(self, pieces: Sequence[Table], options: ReadOptions, among_others: bool) -> None:
        self._pieces, self._options, self._among_others = pieces, options, among_others
        sample = pieces[0]
        if len(pieces) > 1:
            sample = _format_samples(sample, pieces, dict.fromkeys(sample.rows.columns, first_filled))
        self._mapping = mapping = usage_mapping(sample, options)
        if not any(mapping[name] for name in _NAMING_FIELDS[:4]):
            raise no_column(sample, "title or identifier column", "--column title")
        naming = [column for name in _NAMING_FIELDS for column in mapping[name]]
        # A row with one of these has already been taken for a usage line.
        naming += [column for column in ("match_status", SUSPENSE_ID) if column in sample.rows]
        self._totals = find_totals(pieces, naming, mapping["amount"] + mapping["plays"])
        if not mapping["title"] and all(
            is_mostly_blank(_copied(table, mapping)[1], _NAMING_FIELDS[1:4]) for table in self._lines()
        ):
            raise no_column(sample, "title column, nor an identifier on most lines,", "--column title")
        telling = {column: rows for name, rows in TELLING.items() for column in mapping[name]}
        self._format_samples = _format_samples(sample, self._lines(), telling) if len(pieces) > 1 else None

    def __iter__(self) -> Iterator[Report]:
        for table in self._lines():
            if self._format_samples is None:
                yield _read(table, self._mapping, self._options, self._among_others)
            else:
                yield self._beside(table, self._format_samples)

    def _lines(self) -> Iterator[Table]:
        return (self._totals.left_out_of(table, piece) for piece, table in enumerate(self._pieces))

    def _beside(self, table: Table, seen: Table) -> Report:
        both = replace(table, rows=pl.concat([table.rows, seen.rows]), places=pl.concat([table.places, seen.places]))
        # Refuses two columns for one field that differ only in this piece.
        usage_mapping(both, self._options)
        report = _read(both, self._mapping, self._options, self._among_others)
        own, others = report.fields.head(table.rows.height), report.fields.slice(table.rows.height)
        return replace(report, table=table, fields=own, format_samples=lambda: (others, seen.places))


def _format_samples(like: Table, pieces: Iterable[Table], telling: dict[str, SamplePicker]) -> Table:
    rows, places = format_samples(((table.rows, table.places) for table in pieces), telling)
    return replace(like, rows=rows, places=places)


def _copied(table: Table, mapping: Mapping) -> tuple[Table, pl.DataFrame]:
    """The table with the fields' columns trimmed, and the fields as they stand there."""
    tidy = replace(table, rows=with_trimmed(table.rows, chain(*mapping.values())))
    return tidy, tidy.rows.select(**{name: cells_of(columns) for name, columns in mapping.items() if columns})


def _read(table: Table, mapping: Mapping, options: ReadOptions, among_others: bool) -> Report:
    notes = [describe(table, mapping)]
    if not mapping["title"]:
        notes.append(f"{table.name}: has no title column, so only its identifiers can be matched.")
    tidy, copied = _copied(table, mapping)
    if len(mapping["writers"]) > 1 and "writers" not in options.columns:
        copied = copied.with_columns(
            tidy.rows.select(writers=joined([p.name() for p in find_parties(mapping["writers"])]))
        )
    changes = _split_title(copied, mapping) | _duration_with_unit(copied, mapping)
    if mapping["amount"]:
        changes["amount"] = _amounts(copied["amount"], tidy, mapping["amount"], options, among_others)
        if "currency" not in options.columns and (currency := _currency(table, mapping)) is not None:
            changes["currency"] = currency
            notes.append(f"{table.name}: amounts are in {', '.join(currency.drop_nulls().unique().sort())}.")
    if mapping["date"] and (among_others or options.date_order):
        changes["date"] = dates_beyond_doubt(copied["date"], table.places, options.date_order)
    worked_out = {name for name, cells in changes.items() if name not in copied or not cells.equals(copied[name])}
    return Report(table, mapping, copied.with_columns(**changes), worked_out, table.notes + notes)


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
    artist = pl.coalesce(pl.col("artist") if "artist" in fields else NO_TEXT, parts["artist"])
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
