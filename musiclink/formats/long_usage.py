"""The one reader of usage logs and links files. It reads its files once, and is then gone through in pieces."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath

import polars as pl

from musiclink.core.batch_store import BatchStore
from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import MATCH_COLUMNS, USAGE_FIELDS, USAGE_TOTAL_KEYS, USAGE_TOTALS
from musiclink.core.sums import RunningSums
from musiclink.formats import cwr
from musiclink.formats.columns import CARRIED, SUSPENSE_ID, usage_candidates, vocabulary
from musiclink.formats.ddex import bwarm, dsr
from musiclink.formats.options import DEFAULTS, ReadOptions
from musiclink.formats.pieces import PieceKeeper
from musiclink.formats.sources import File
from musiclink.formats.table import NO_TEXT
from musiclink.formats.tables import ARGUMENT_ORDER, Part, Source, parts_of
from musiclink.formats.typed import is_records
from musiclink.formats.usage import UsageLog
from musiclink.formats.usage_report import Report


def read_usage(sources: Source | list[Source], options: ReadOptions = DEFAULTS) -> UsageLog:
    """One log from one or several reports. The `match_` columns of an earlier run are dropped."""
    return LongLog(sources, options).collect()


def read_links(sources: Source | list[Source], options: ReadOptions = DEFAULTS) -> UsageLog:
    """As `read_usage`, for links files: `lines` keeps the `match_` columns."""
    return LongLog(sources, options, links=True).collect()


class LongLog:
    """What does not fit in memory waits in the `batch_store`. Without one, each file is held whole.

    `links` says that the files are links files, whose `match_` columns are then required and kept.
    """

    def __init__(
        self,
        sources: Source | list[Source],
        options: ReadOptions = DEFAULTS,
        batch_store: BatchStore | None = None,
        progress: Progress = silent,
        *,
        links: bool = False,
    ) -> None:
        self._options, self._dropped = options, () if links else MATCH_COLUMNS
        keeper, known = PieceKeeper(batch_store, progress), vocabulary(options)
        parts = _report_parts(sources, options)
        self.reports: list[Report] = []
        for part in parts:
            first_line = part.opening().split("\n")[0] if isinstance(part, File) else ""
            pieces = keeper.read(part, known, _options_for(first_line, options))
            if links and not {"match_status", "match_work_id"} <= set(pieces.columns):
                raise InputError(
                    f"{part.name}: has no match_status and match_work_id. Run `musiclink link` on it first."
                )
            self.reports.append(Report(pieces, _options_for(pieces.columns, options), among_others=len(parts) > 1))
        self._sources = _source_names([part.name for part in parts])
        self._columns = list(dict.fromkeys(name for report in self.reports for name in report.columns))
        found_again = usage_candidates(self._columns)
        self._carried = [
            name
            for name, columns in found_again.items()
            if name in USAGE_FIELDS and any(one.is_lost(name, columns) for one in self.reports)
        ]
        self.line_count = sum(report.line_count for report in self.reports)
        self.notes = [note for report in self.reports for note in report.notes]
        progress("Reading the log", 1, 1)

    def __iter__(self) -> Iterator[UsageLog]:
        """At least one piece. All have the same columns, and none holds lines of two reports."""
        return (piece for _, piece in self.numbered())

    def numbered(self) -> Iterator[tuple[int, UsageLog]]:
        """Each piece with its report's number."""
        for number, (report, source) in enumerate(zip(self.reports, self._sources, strict=True)):
            for table, fields in report:
                missing = (NO_TEXT.alias(name) for name in self._columns if name not in table.rows)
                lines = table.rows.with_columns(missing)
                lines = pl.DataFrame([lines[name] for name in self._columns if name not in self._dropped])
                lines = lines.with_columns(fields[name].alias(CARRIED + name) for name in self._carried)
                if source:
                    fields = fields.with_columns(pl.col("source").fill_null(source))
                yield number, UsageLog(lines, fields, report.notes, table.places, self._options, report.format_samples)

    def collect(self) -> UsageLog:
        pieces = ((piece.lines, piece.fields, piece.places) for piece in self)
        lines, fields, places = (pl.concat(frames) for frames in zip(*pieces, strict=True))
        return UsageLog(lines, fields, self.notes, places, self._options)

    @cached_property
    def totals(self) -> pl.DataFrame:
        """USAGE_TOTALS, in no set order."""
        sums = RunningSums(*USAGE_TOTAL_KEYS)
        for piece in self:
            lines = piece.fields.with_columns(*piece.weights(), piece.currencies(), piece.places["file"])
            sums.add(lines, "plays", "amount")
        return sums.total().select(USAGE_TOTALS)


def _report_parts(sources: Source | list[Source], options: ReadOptions) -> list[Part]:
    """One part for each report. A DSR report may take several files, and comes as a table."""
    given = sources if isinstance(sources, list | tuple) and not is_records(sources) else [sources]
    parts = [part for source in given for part in parts_of(source)]
    if not parts:
        raise InputError("No usage log was given.")
    files, seen = [part for part in parts if isinstance(part, File)], set()
    for file in files:
        if file.identity in seen:
            raise InputError(f"{file.name}: is given twice, so its lines would be counted twice.")
        seen.add(file.identity)
        if cwr.is_cwr(file) or bwarm.is_works_file(file):
            format = "CWR" if cwr.is_cwr(file) else "BWARM"
            raise InputError(f"{file.name}: is a catalogue ({format}), not a usage log. {ARGUMENT_ORDER}")
    tables = dsr.read_reports([file for file in files if dsr.is_dsr(file)], options)
    found = (tables.get(part.name) if isinstance(part, File) and dsr.is_dsr(part) else part for part in parts)
    return [part for part in found if part is not None]


def _options_for(header: str | list[str], options: ReadOptions) -> ReadOptions:
    """What the user says about a sender's log does not hold for the suspense file beside it, which is ours."""
    return DEFAULTS if SUSPENSE_ID in header and "match_status" not in header else options


def _source_names(paths: list[str]) -> list[str | None]:
    """The source of each report's lines where they state none: its file's name, or as much more as sets it apart."""
    if len(paths) == 1:
        return [None]
    counts = Counter(PurePath(path).name for path in paths)
    names = [path if counts[PurePath(path).name] > 1 else PurePath(path).name for path in paths]
    counts = Counter(names)
    return [f"{name} {number}" if counts[name] > 1 else name for number, name in enumerate(names, 1)]
