"""Reads usage logs, and the links files made from them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import MATCH_COLUMNS, RECORDING_COLUMNS
from musiclink.formats import bwarm, cwr, dsr
from musiclink.formats.amounts import could_be_thousands, currency_codes, parse_amounts, parse_counts
from musiclink.formats.columns import CARRIED, SUSPENSE_ID, Mapping, usage_candidates, vocabulary
from musiclink.formats.dates import parse_dates, parse_durations
from musiclink.formats.format_samples import TELLING, format_samples
from musiclink.formats.options import DEFAULTS, ReadOptions
from musiclink.formats.pieces import table_pieces
from musiclink.formats.sources import File
from musiclink.formats.table import NO_TEXT, Table, Vocabulary
from musiclink.formats.tables import ARGUMENT_ORDER, Part, Source, load_table, parts_of
from musiclink.formats.usage_fields import Report, ReportPieces

T = TypeVar("T")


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
    # For a piece of a longer file: gives the fields and places of the whole file's format samples.
    format_samples: Callable[[], tuple[pl.DataFrame, pl.DataFrame]] | None = None

    def amounts(self) -> pl.Series:
        """Decimals at 12 places. Here and below, a blank cell or a missing column gives null, never zero."""
        return self._parsed("amount", parse_amounts)

    def currencies(self) -> pl.Series:
        return currency_codes(self._field("currency"))

    def plays(self) -> pl.Series:
        return self._parsed("plays", parse_counts, is_in_doubt=could_be_thousands(self._field("plays")))

    def dates(self) -> pl.Series:
        return self._parsed("date", partial(parse_dates, order=self.options.date_order))

    def durations(self) -> pl.Series:
        return parse_durations(self._field("duration"), self.places)

    def _parsed(
        self, name: str, parse: Callable[[pl.Series, pl.DataFrame], pl.Series], is_in_doubt: bool = False
    ) -> pl.Series:
        """A piece that cannot tell how its cells are meant asks the rest of its file."""
        cells = self._field(name)
        if self.format_samples is None or cells.is_null().all():
            return parse(cells, self.places)
        if not is_in_doubt:
            with suppress(InputError):
                return parse(cells, self.places)
        fields, places = self.format_samples()
        return parse(pl.concat([cells, fields[name]]), pl.concat([self.places, places])).head(len(cells))

    def _field(self, name: str) -> pl.Series:
        return self.fields[name] if name in self.fields else self.fields.with_columns(NO_TEXT.alias(name))[name]


def read_usage(sources: Source | list[Source], options: ReadOptions = DEFAULTS) -> UsageLog:
    """One log from one or several reports. The `match_` columns of an earlier run are dropped."""
    log = usage_in(usage_tables(usage_parts(sources), options, load_table), options)
    return replace(log, lines=log.lines.drop(MATCH_COLUMNS, strict=False))


def read_links(sources: Source | list[Source], options: ReadOptions = DEFAULTS) -> UsageLog:
    """As `read_usage`, for links files: `lines` keeps the `match_` columns."""
    return _links_in(usage_tables(usage_parts(sources), options, load_table), options)


def links_pieces(source: Source, options: ReadOptions) -> Iterator[UsageLog]:
    """One links file, a piece at a time and in one pass, unless a piece leaves a doubt that the others may settle."""
    parts = usage_parts(source)
    if len(parts) > 1:
        yield _links_in(usage_tables(parts, options, load_table), options)
        return

    def pieces() -> Iterator[UsageLog]:
        return (_links_in([table], options) for table in usage_tables(parts, options, table_pieces)[0])

    of_whole_file = cache(lambda: format_samples(((log.fields, log.places) for log in pieces()), TELLING))
    yield from (replace(log, format_samples=of_whole_file) for log in pieces())


def _links_in(tables: list[Table], options: ReadOptions) -> UsageLog:
    for table in tables:
        if not {"match_status", "match_work_id"} <= set(table.rows.columns):
            raise InputError(f"{table.name}: has no match_status and match_work_id. Run `musiclink link` on it first.")
    return usage_in(tables, options)


def usage_tables(
    parts: list[Part], options: ReadOptions, load: Callable[[Part, Vocabulary, ReadOptions], T]
) -> list[T]:
    """What `load` makes of each report. A DSR report may take several files."""
    files = [part for part in parts if isinstance(part, File)]
    for file in files:
        if cwr.is_cwr(file) or bwarm.is_works_file(file):
            format = "CWR" if cwr.is_cwr(file) else "BWARM"
            raise InputError(f"{file.name}: is a catalogue ({format}), not a usage log. {ARGUMENT_ORDER}")
    split_reports = dsr.read_reports([file for file in files if dsr.is_dsr(file)], options)
    known = vocabulary(options)

    def tables() -> Iterator[T]:
        for part in parts:
            if not (isinstance(part, File) and dsr.is_dsr(part)):
                header = part.opening().split("\n")[0] if isinstance(part, File) else ""
                yield load(part, known, options_for(header, options))
            elif part.name in split_reports:
                yield load(split_reports[part.name], known, options)

    return list(tables())


def usage_in(tables: list[Table], options: ReadOptions) -> UsageLog:
    each = (ReportPieces([table], options_for(table.rows.columns, options), len(tables) > 1) for table in tables)
    return log_of([report for reports in each for report in reports], options)


def log_of(reports: list[Report], options: ReadOptions) -> UsageLog:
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


def options_for(header: str | list[str], options: ReadOptions) -> ReadOptions:
    """What the user says about a sender's log does not hold for the suspense file beside it, which is ours."""
    return DEFAULTS if SUSPENSE_ID in header and "match_status" not in header else options


def usage_parts(sources: Source | list[Source]) -> list[Part]:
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
