"""Reads usage logs, and the links files made from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from musiclink.errors import InputError
from musiclink.formats import bwarm, cwr, dsr
from musiclink.formats.amounts import currency_codes, parse_amounts, parse_counts
from musiclink.formats.columns import CARRIED, SUSPENSE_ID, Mapping, usage_candidates, vocabulary
from musiclink.formats.dates import parse_dates, parse_durations
from musiclink.formats.options import DEFAULTS, ReadOptions
from musiclink.formats.sources import File
from musiclink.formats.table import NO_TEXT, Table
from musiclink.formats.tables import ARGUMENT_ORDER, Part, Source, load_table, parts_of
from musiclink.formats.usage_fields import Report, read_report
from musiclink.records import MATCH_COLUMNS, RECORDING_COLUMNS


@dataclass(frozen=True)
class UsageLog:
    """Three frames with one row for each usage line, in order."""

    # Every input column as text, and any `musiclink_` columns that it takes to find the fields again.
    lines: pl.DataFrame
    # The canonical columns as text: all of RECORDING_COLUMNS, and the others that were found.
    fields: pl.DataFrame
    notes: list[str]
    # The `file` and `line` that each row came from.
    places: pl.DataFrame
    options: ReadOptions = DEFAULTS

    def amounts(self) -> pl.Series:
        """Decimals at 12 places. Here and below, a blank cell or a missing column gives null, never zero."""
        return parse_amounts(self._field("amount"), self.places)

    def currencies(self) -> pl.Series:
        return currency_codes(self._field("currency"))

    def plays(self) -> pl.Series:
        return parse_counts(self._field("plays"), self.places)

    def dates(self) -> pl.Series:
        return parse_dates(self._field("date"), self.places, self.options.date_order)

    def durations(self) -> pl.Series:
        return parse_durations(self._field("duration"), self.places)

    def _field(self, name: str) -> pl.Series:
        return self.fields[name] if name in self.fields else self.fields.with_columns(NO_TEXT.alias(name))[name]


def read_usage(sources: Source | list[Source], options: ReadOptions = DEFAULTS) -> UsageLog:
    """One log from one or several reports. The `match_` columns of an earlier run are dropped."""
    log = usage_in(usage_tables(_parts(sources), options), options)
    return replace(log, lines=log.lines.drop(MATCH_COLUMNS, strict=False))


def read_links(sources: Source | list[Source], options: ReadOptions = DEFAULTS) -> UsageLog:
    """As `read_usage`, for links files: `lines` keeps the `match_` columns."""
    tables = usage_tables(_parts(sources), options)
    for table in tables:
        if not {"match_status", "match_work_id"} <= set(table.rows.columns):
            raise InputError(f"{table.name}: has no match_status and match_work_id. Run `musiclink link` on it first.")
    return usage_in(tables, options)


def usage_tables(parts: list[Part], options: ReadOptions) -> list[Table]:
    """A table for each report. A DSR report may take several files."""
    files = [part for part in parts if isinstance(part, File)]
    for file in files:
        if cwr.is_cwr(file) or bwarm.is_works_file(file):
            format = "CWR" if cwr.is_cwr(file) else "BWARM"
            raise InputError(f"{file.name}: is a catalogue ({format}), not a usage log. {ARGUMENT_ORDER}")
    split_reports = dsr.read_reports([file for file in files if dsr.is_dsr(file)], options)
    known = vocabulary(options)

    def tables() -> Iterator[Table]:
        for part in parts:
            if not (isinstance(part, File) and dsr.is_dsr(part)):
                header = part.opening().split("\n")[0] if isinstance(part, File) else ""
                yield load_table(part, known, _options_for(header, options))
            elif part.name in split_reports:
                yield split_reports[part.name]

    return list(tables())


def usage_in(tables: list[Table], options: ReadOptions) -> UsageLog:
    reports = [
        read_report(table, _options_for(table.rows.columns, options), among_others=len(tables) > 1) for table in tables
    ]
    lines = pl.concat([report.table.rows for report in reports], how="diagonal")
    fields = pl.concat([report.fields for report in reports], how="diagonal")
    fields = fields.with_columns(NO_TEXT.alias(name) for name in RECORDING_COLUMNS if name not in fields)
    carried = [
        fields.get_column(name, default=NO_TEXT).alias(CARRIED + name)
        for name in _lost_fields(reports, usage_candidates(lines.columns))
    ]
    return UsageLog(
        lines.with_columns(carried),
        fields.select(*RECORDING_COLUMNS, pl.exclude(RECORDING_COLUMNS)),
        [note for report in reports for note in report.notes],
        pl.concat([report.table.places for report in reports]),
        options,
    )


def _options_for(header: str | list[str], options: ReadOptions) -> ReadOptions:
    """What the user says about a sender's log does not hold for the suspense file beside it, which is ours."""
    return DEFAULTS if SUSPENSE_ID in header and "match_status" not in header else options


def _parts(sources: Source | list[Source]) -> list[Part]:
    parts = [
        part for source in (sources if isinstance(sources, list | tuple) else [sources]) for part in parts_of(source)
    ]
    if not parts:
        raise InputError("No usage log was given.")
    seen = set()
    for file in parts:
        if isinstance(file, File):
            if file.identity in seen:
                raise InputError(f"{file.name}: is given twice, so its lines would be counted twice.")
            seen.add(file.identity)
    return parts


def _lost_fields(reports: list[Report], found_again: Mapping) -> list[str]:
    """The fields that a later reader of the links file, given no options, would not find as they are now."""

    def is_lost(name: str, report: Report) -> bool:
        if report.mapping[name]:
            return name in report.worked_out or found_again[name] != report.mapping[name]
        return name in report.worked_out or any(column in report.table.rows for column in found_again[name])

    return [name for name in found_again if any(is_lost(name, report) for report in reports)]
