"""A usage log of any length. It is read once, and can then be gone through a piece at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from musiclink.core.batch_store import BatchStore
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import MATCH_COLUMNS, RECORDING_COLUMNS
from musiclink.core.sums import RunningSums
from musiclink.formats.options import ReadOptions
from musiclink.formats.pieces import table_pieces
from musiclink.formats.table import NO_TEXT, Table, Vocabulary
from musiclink.formats.tables import Part, Source
from musiclink.formats.usage import UsageLog, log_of, options_for, usage_parts, usage_tables
from musiclink.formats.usage_fields import Report, ReportPieces

# Pieces beyond this many bytes wait in the batch store.
HELD_BYTES = 2**27


class LongLog:
    def __init__(
        self, sources: Source | list[Source], options: ReadOptions, batch_store: BatchStore, progress: Progress = silent
    ) -> None:
        self._options, self._batch_store, self._progress = options, batch_store, progress
        self._pieces_read = self._bytes_read = 0
        tables = usage_tables(usage_parts(sources), options, self._read)
        self._reports = [
            ReportPieces(pieces, options_for(pieces.columns, options), among_others=len(tables) > 1)
            for pieces in tables
        ]
        self._held = list(self._each_report()) if self._bytes_read <= HELD_BYTES else None

        # Between them, these have every column that any piece has, and show which fields must be carried.
        self._outlines: dict[str, Report] = {}
        distinct, notes = RunningSums(*RECORDING_COLUMNS), dict[str, None]()
        self.line_count = 0
        for report in self._held or self._each_report():
            kind = repr((report.table.rows.columns, report.fields.columns, report.mapping, sorted(report.worked_out)))
            self._outlines.setdefault(kind, report.outline())
            distinct.add(log_of([report], options).fields)
            notes |= dict.fromkeys(report.notes)
            self.line_count += report.fields.height
        self.recordings = distinct.total().select(RECORDING_COLUMNS)
        self.notes = list(notes)
        progress("Reading the log", 1, 1)

    def __iter__(self) -> Iterator[UsageLog]:
        """At least one piece. The `match_` columns of an earlier run are dropped."""
        for report in self._held or self._each_report():
            log = log_of([*self._outlines.values(), report], self._options)
            yield replace(log, lines=log.lines.drop(MATCH_COLUMNS, strict=False), format_samples=report.format_samples)

    def _each_report(self) -> Iterator[Report]:
        return (report for reports in self._reports for report in reports)

    def _read(self, part: Part, known: Vocabulary, options: ReadOptions) -> "_Pieces":
        pieces: list[tuple[Table, str | None]] = []
        for table in table_pieces(part, known, options):
            self._progress("Reading the log", self._pieces_read, None)
            self._pieces_read += 1
            # A cell takes 16 bytes besides its text.
            self._bytes_read += int(table.rows.estimated_size()) + 16 * table.rows.height * table.rows.width
            if self._bytes_read <= HELD_BYTES:
                pieces.append((table, None))
                continue
            name = f"piece-{self._pieces_read}"
            self._batch_store[name] = {"rows": table.rows, "places": table.places}
            pieces.append((replace(table, rows=table.rows.clear(), places=table.places.clear()), name))
        return _Pieces(pieces, self._batch_store)


class _Pieces(Sequence[Table]):
    """One table's pieces, each with the columns, title rows and notes of them all."""

    def __init__(self, pieces: list[tuple[Table, str | None]], batch_store: BatchStore) -> None:
        self._pieces, self._batch_store = pieces, batch_store
        tables = [table for table, _ in pieces]
        self.columns = list(dict.fromkeys(name for table in tables for name in table.rows.columns))
        self._whole = replace(
            tables[0],
            preamble=[list(row) for row in dict.fromkeys(tuple(row) for table in tables for row in table.preamble)],
            numeric=frozenset().union(*(table.numeric for table in tables)),
            notes=list(dict.fromkeys(note for table in tables for note in table.notes)),
        )

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, number: int) -> Table:  # type: ignore[override]
        table, name = self._pieces[number]
        stored = self._batch_store[name] if name else {"rows": table.rows, "places": table.places}
        rows = stored["rows"]
        rows = rows.with_columns(NO_TEXT.alias(column) for column in self.columns if column not in rows)
        return replace(self._whole, rows=rows.select(self.columns), places=stored["places"])
