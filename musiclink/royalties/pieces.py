"""Reads links files a piece at a time, so that memory does not grow with their length."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.errors import InputError
from musiclink.formats import ReadOptions, UsageLog, read_links
from musiclink.formats.sources import File
from musiclink.formats.table import Table
from musiclink.formats.tables import Source
from musiclink.formats.typed import read_frame
from musiclink.formats.usage import usage_in, usage_tables

PIECE_BYTES, PIECE_ROWS = 2**26, 2**18
# Bytes that fit the processor's cache.
_CACHED = 2**20
# As `musiclink link` writes it. Anything else, such as a workbook or UTF-16, is read whole.
_PLAIN_HEADER = re.compile(rb"[^\r]*([,\t])match_status\1match_work_id[^\r]*\r?\n")


def pieces_of(source: Source, options: ReadOptions) -> Iterator[UsageLog]:
    path = Path(source) if isinstance(source, str | Path) else None
    if path and path.is_file() and path.stat().st_size > PIECE_BYTES:
        with path.open("rb") as stream:
            header = stream.readline(2**16)
        if header.startswith(b"PAR1") and {"match_status", "match_work_id"} <= set(pl.read_parquet_schema(path)):
            return (usage_in([table], options) for table in _parquet_pieces(path))
        if _PLAIN_HEADER.fullmatch(header):
            return (usage_in([table], options) for table in _text_pieces(path, options))
    return iter([read_links(source, options)])


def _parquet_pieces(path: Path) -> Iterator[Table]:
    rows = pl.scan_parquet(path, glob=False)
    for start in range(0, rows.select(pl.len()).collect().item(), PIECE_ROWS):
        yield _further_down(read_frame(rows.slice(start, PIECE_ROWS).collect(), str(path), "Parquet"), start)


def _text_pieces(path: Path, options: ReadOptions) -> Iterator[Table]:
    with path.open("rb") as stream:
        header, lines_above = stream.readline(), 0
        # Fresh memory costs more than the reading, so every piece passes through the same.
        buffer = memoryview(bytearray(PIECE_BYTES))
        while size := stream.readinto(buffer):
            chunks: list[bytes | memoryview] = [header, buffer[:size], stream.readline()]
            quotes = sum(map(_quotation_marks, chunks))
            # After an odd number of quotation marks, the line break is inside a cell.
            while quotes % 2 and (line := stream.readline()):
                chunks.append(line)
                quotes += _quotation_marks(line)
            piece = File(str(path), b"".join(chunks))
            table = _table_in(piece, options, lines_above)
            yield _further_down(replace(table, rows=table.rows.rechunk()), lines_above)
            lines_above += piece.count_lines() - 1


def _quotation_marks(text: bytes | memoryview) -> int:
    """Quicker than `bytes.count`, and lets other threads run."""
    codes = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(codes[at : at + _CACHED] == ord('"'))) for at in range(0, len(codes), _CACHED))


def _table_in(piece: File, options: ReadOptions, lines_above: int) -> Table:
    try:
        return usage_tables([piece], options)[0]
    except InputError as error:
        in_whole_file = re.sub(r"(?<=, line )\d+(?=:)", lambda at: str(int(at[0]) + lines_above), str(error), count=1)
        raise InputError(in_whole_file) from error


def _further_down(table: Table, lines: int) -> Table:
    return replace(table, places=table.places.with_columns(pl.col("line") + lines))
