"""Reads a long table a piece at a time, so that memory does not grow with its length."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import IO

import numpy as np
import polars as pl

from musiclink.core.batch_store import BatchStore
from musiclink.core.errors import InputError
from musiclink.core.progress import Progress
from musiclink.formats.format_samples import first_filled, picked, stacked
from musiclink.formats.options import ReadOptions
from musiclink.formats.sections import own_rows
from musiclink.formats.sources import File, as_utf8
from musiclink.formats.table import MAX_CELL_LENGTH, NO_TEXT, Table, Vocabulary
from musiclink.formats.tables import Part, checked, is_json, is_parquet, is_text, load_table, read_file
from musiclink.formats.typed import is_json_lines, parquet_pieces

PIECE_BYTES, PIECE_ROWS = 2**26, 2**18
# Pieces beyond this many bytes wait in the batch store.
HELD_BYTES = 2**27
# Bytes that fit the processor's cache.
_CACHED = 2**20


class Pieces(Sequence[Table]):
    """One table's pieces, each with the columns, title rows and notes of them all."""

    def __init__(self, pieces: list[Table | str], samples: list[Table], height: int, stored: BatchStore) -> None:
        self._pieces, self._stored, self.height = pieces, stored, height
        # Whether it is one piece, which may stay in memory.
        self.is_whole = len(pieces) == 1 and isinstance(pieces[0], Table)
        # Rows that show which columns are in use.
        self.sample = replace(
            stacked(samples),
            preamble=[list(row) for row in dict.fromkeys(tuple(row) for table in samples for row in table.preamble)],
            numeric=frozenset().union(*(table.numeric for table in samples)),
            notes=list(dict.fromkeys(note for table in samples for note in table.notes)),
        )
        self.columns = self.sample.rows.columns

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, number: int) -> Table:  # type: ignore[override]
        piece = self._pieces[number]
        rows, places = self._stored[piece].values() if isinstance(piece, str) else (piece.rows, piece.places)
        if rows.columns != self.columns:
            rows = rows.with_columns(NO_TEXT.alias(name) for name in self.columns if name not in rows)[self.columns]
        return replace(self.sample, rows=rows, places=places)


class PieceKeeper:
    """Reads tables once, and keeps their pieces: the first in memory, the rest in the batch store."""

    def __init__(self, batch_store: BatchStore | None, progress: Progress) -> None:
        self._batch_store, self._progress = batch_store, progress
        self._pieces_read = self._bytes_read = 0

    def read(self, part: Part, known: Vocabulary, options: ReadOptions) -> Pieces:
        if self._batch_store is None:
            table = load_table(part, known, options)
            return Pieces([table], [table], table.rows.height, {})
        pieces: list[Table | str] = []
        samples, height = [], 0
        for table in table_pieces(part, known, options):
            self._progress("Reading the log", self._pieces_read, None)
            self._pieces_read += 1
            # A cell takes 16 bytes besides its text.
            self._bytes_read += int(table.rows.estimated_size()) + 16 * table.rows.height * table.rows.width
            height += table.rows.height
            samples.append(picked(table, dict.fromkeys(table.rows.columns, first_filled)))
            if self._bytes_read <= HELD_BYTES:
                pieces.append(table)
            else:
                pieces.append(name := f"piece-{self._pieces_read}")
                self._batch_store[name] = {"rows": table.rows, "places": table.places}
        return Pieces(pieces, samples, height, self._batch_store)


def table_pieces(part: Part, known: Vocabulary, options: ReadOptions) -> Iterator[Table]:
    """What `load_table` gives, in at least one piece. A workbook and JSON other than JSON Lines come whole."""
    is_one_value = isinstance(part, File) and is_json(part) and not is_json_lines(part)
    if isinstance(part, File) and is_parquet(part):
        yield from own_rows(map(checked, parquet_pieces(part, PIECE_ROWS)), known)
    elif isinstance(part, File) and part.size > PIECE_BYTES and is_text(part) and not is_one_value:
        yield from own_rows(map(checked, _text_pieces(as_utf8(part, options.encoding), known)), known)
    else:
        yield load_table(part, known, options)


def _text_pieces(file: File, known: Vocabulary) -> Iterator[Table]:
    """Each piece is read as a file of its own, under a copy of the header and of the title rows above it."""
    head, header_line, lines_above = b"", None, 0
    with file.open() as stream:
        # Fresh memory costs more than the reading, so every piece passes through the same.
        buffer = memoryview(bytearray(PIECE_BYTES))
        while size := stream.readinto(buffer):  # type: ignore[attr-defined]
            piece = File(file.name, b"".join([head, buffer[:size], _rest_of_record(buffer[:size], stream)]))
            table = _table_in(replace(piece, notes=file.notes), known, lines_above)
            if header_line is None:
                header_line, head = table.header_line, b"" if is_json(file) else _head(piece, table.header_line)
            if table.header_line != header_line:
                line = table.header_line + lines_above
                raise InputError(f"{file.name}, line {line}: a second header. Give the two reports as separate files.")
            places = table.places.with_columns(pl.col("line") + lines_above)
            yield replace(table, rows=table.rows.rechunk(), places=places)
            lines_above += piece.count_lines() - head.count(b"\n")


def _head(piece: File, header_line: int) -> bytes:
    with piece.open() as stream:
        above = b"".join(islice(stream, header_line - 1))
        return above + _rest_of_record(b"", stream)


def _rest_of_record(start: bytes | memoryview, stream: IO[bytes]) -> bytes:
    """After an odd number of quotation marks a line break is inside a cell, unless no cell could be that long.

    A cut that stray marks put inside a cell after all leaves that cell open, which the reader refuses.
    """
    rest = stream.readline()
    is_open = (_quotation_marks(start) + rest.count(b'"')) % 2
    line_end, more = stream.tell(), []
    while is_open and stream.tell() - line_end < MAX_CELL_LENGTH and (line := stream.readline()):
        more.append(line)
        is_open ^= line.count(b'"') % 2
    if is_open:
        stream.seek(line_end)
        return rest
    return b"".join([rest, *more])


def _quotation_marks(text: bytes | memoryview) -> int:
    """Quicker than `bytes.count`, and lets other threads run."""
    codes = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(codes[at : at + _CACHED] == ord('"'))) for at in range(0, len(codes), _CACHED))


def _table_in(piece: File, known: Vocabulary, lines_above: int) -> Table:
    try:
        return read_file(piece, known, ReadOptions())
    except InputError as error:
        in_whole_file = re.sub(r"(?<=, line )\d+(?=:)", lambda at: str(int(at[0]) + lines_above), str(error), count=1)
        raise InputError(in_whole_file) from error
