"""Writes a table as CSV, TSV, xlsx or Parquet."""

import sys
import tempfile
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.files import check_writable, replacing, write_parquet
from musiclink.formats import formulas
from musiclink.formats.columns import usage_candidates
from musiclink.formats.workbooks import EXCEL_ROWS, write_workbook

# A name without an ending, such as /dev/null, gets CSV too.
_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}


def check_output(path: str | Path, inputs: Iterable[object] = ()) -> None:
    """Refuses a path that `write_table` cannot or must not write. Call it before the long work."""
    if path != "-":
        check_writable(path, inputs)
        _table_ending(Path(path))


def check_room(path: str | Path, rows: int) -> None:
    if Path(path).suffix.lower() == ".xlsx" and rows >= EXCEL_ROWS:
        raise InputError(f"{path}: a sheet holds {EXCEL_ROWS:,} rows, which is too few. Write CSV or Parquet.")


def write_table(frame: pl.DataFrame, path: str | Path) -> None:
    """Writes CSV, TSV, xlsx or Parquet by the path's ending; "-" is CSV on standard output."""
    write_pieces([frame], path)


def write_pieces(frames: Iterable[pl.DataFrame], path: str | Path, scratch: Path | None = None) -> None:
    """As `write_table`, for a table that comes in one or more pieces."""
    if path == "-":
        # Not written by Polars, whose error for a closed pipe is no BrokenPipeError.
        for number, frame in enumerate(frames):
            sys.stdout.buffer.write(_formula_safe(frame).write_csv(include_header=number == 0).encode())
        return
    ending = _table_ending(Path(path))
    with replacing(path, scratch) as draft:
        if ending == ".xlsx":
            frame = pl.concat(frames)
            fields = usage_candidates(frame.columns)
            write_workbook(frame, draft, str(path), figures=[*fields["amount"], *fields["plays"], "match_score"])
        elif ending == ".parquet":
            _write_parquet(frames, draft, scratch)
        else:
            with draft.open("wb") as file:
                for number, frame in enumerate(frames):
                    _formula_safe(frame).write_csv(file, separator=_SEPARATORS[ending], include_header=number == 0)


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path, scratch: Path | None) -> None:
    """Polars cannot add to a Parquet file, but it can stream several files into one."""
    rest = iter(frames)
    opening = list(islice(rest, 2))
    if len(opening) == 1:
        write_parquet(opening[0], path)
        return
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        pieces = []
        for number, frame in enumerate(chain(opening, rest)):
            pieces.append(Path(folder) / str(number))
            write_parquet(frame, pieces[-1], "lz4")
        write_parquet(pl.scan_parquet(pieces, glob=False), path)


def _formula_safe(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.with_columns((pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String))
    names = formulas.guarded(pl.Series(frame.columns, dtype=pl.String))
    columns = (formulas.guarded(cells) if cells.dtype == pl.String else cells for cells in frame)
    return pl.DataFrame([cells.alias(name) for name, cells in zip(names, columns, strict=True)])


def _table_ending(path: Path) -> str:
    ending = path.suffix.lower()
    if ending not in (*_SEPARATORS, ".xlsx", ".parquet"):
        raise InputError(f"{path}: cannot write {ending} files. End the name in .csv, .tsv, .xlsx or .parquet.")
    return ending
