"""Reads a long links file in one pass, where `LongLog` would put it aside and go through it three times."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from musiclink.core.batch_store import BatchStore
from musiclink.core.errors import InputError
from musiclink.formats import pieces
from musiclink.formats.amounts import could_be_thousands
from musiclink.formats.columns import Mapping, vocabulary
from musiclink.formats.long_usage import LongLog
from musiclink.formats.options import ReadOptions
from musiclink.formats.sources import File
from musiclink.formats.table import Table
from musiclink.formats.tables import Source, is_parquet, is_text, parts_of
from musiclink.formats.usage import UsageLog


class LongLinks:
    """Gives what `LongLog(links=True)` gives.

    A piece whose figures can be read in only one way needs nothing from the rest of its file. From the first piece
    that is not so plain, `LongLog` takes over.
    """

    def __init__(self, source: Source, options: ReadOptions, batch_store: BatchStore) -> None:
        self._source, self._options, self._batch_store = source, options, batch_store
        self._whole: LongLog | None = None
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[UsageLog]:
        return (piece for _, piece in self.numbered())

    def numbered(self) -> Iterator[tuple[int, UsageLog]]:
        """Each piece with its report's number."""
        done, first = 0, None
        if self._whole is None and (file := self._long_file()):
            for table in pieces.table_pieces(file, vocabulary(self._options), self._options):
                read = self._by_itself(table)
                if read is None or read[0] != (first := first or read[0]):
                    break
                self.notes = list(dict.fromkeys([*self.notes, *read[1].notes]))
                done += 1
                yield 0, read[1]
            else:
                return
        self._whole = self._whole or LongLog(self._source, self._options, self._batch_store, links=True)
        self.notes = self._whole.notes
        yield from islice(self._whole.numbered(), done, None)

    def _long_file(self) -> File | None:
        file, *others = parts_of(self._source)
        if others or not isinstance(file, File):
            return None
        return file if is_parquet(file) or (is_text(file) and file.size > pieces.PIECE_BYTES) else None

    def _by_itself(self, table: Table) -> tuple[Mapping, UsageLog] | None:
        """A line without a status may be a total that someone added, which only the whole file can show."""
        if "match_status" not in table.rows or table.rows["match_status"].has_nulls():
            return None
        try:
            log = LongLog(table, self._options, links=True)
        except InputError:
            return None
        (piece,), mapping = log, log.reports[0].mapping
        figures = (table.rows[name] for name in mapping["amount"] + mapping["plays"])
        dates = (table.rows[name].unique() for name in mapping["date"])
        is_plain = all(map(_are_plain, figures)) and all(cells.str.contains(r"^\d{4}\D").all() for cells in dates)
        return (mapping, piece) if is_plain and not mapping["sign"] else None


def _are_plain(cells: pl.Series) -> bool:
    return cells.cast(pl.Float64, strict=False).null_count() == cells.null_count() and not could_be_thousands(cells)
