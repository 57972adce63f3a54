"""Makes tables of text from sources whose cells have types: data frames, Parquet and JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import chain, islice
from types import NoneType
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.formats.sources import File
from musiclink.formats.table import Table, Vocabulary, check_width, column_names, numbered_from, places_in, quoted


def as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([_column_text(cells) for cells in frame])


def read_frame(frame: Any, name: str = "the data frame", format: str = "a data frame") -> Table:
    """A Polars or pandas frame. Its rows count as lines, from 1."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame):
        if not hasattr(frame, "iloc") or not hasattr(frame, "columns"):
            raise TypeError(f"expected a path or a Polars or pandas frame, not {type(frame).__name__}")
        # Through lists, because Polars needs pyarrow to take pandas text directly.
        columns = [cells.astype(object).where(cells.notna(), None).tolist() for _, cells in frame.items()]
        return _from_values(
            name, format, [str(column) for column in frame.columns], columns, numbered_from(1, len(frame))
        )
    check_width(name, frame.columns)
    rows = as_text(frame)
    rows.columns = column_names(frame.columns)
    numeric = frozenset(column for column, dtype in zip(rows.columns, frame.dtypes, strict=True) if dtype.is_numeric())
    return Table(name, format, rows, places_in(name, numbered_from(1, rows.height)), numeric=numeric)


def parquet_pieces(file: File, rows: int | None = None) -> Iterator[Table]:
    """The file in pieces of that many rows, or in one."""
    try:
        whole = pl.scan_parquet(file.content, glob=False)
        count = max(whole.select(pl.len()).collect().item(), 1)
        for start in range(0, count, rows or count):
            table = read_frame(whole.slice(start, rows).collect(), file.name, "Parquet")
            yield replace(table, places=table.places.with_columns(pl.col("line") + start))
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(f"{file.name}: the Parquet file is cut off or damaged ({error}).") from error


def is_json_lines(file: File) -> bool:
    """Whether its first line is a whole object. A single one may still wrap a list."""
    with file.open() as stream:
        first = stream.readline(2**20).replace(b"\0", b"").strip()
    return file.opening().startswith("{") and first.endswith(b"}") and first.count(b"{") == first.count(b"}")


def read_json(file: File, known: Vocabulary) -> Table:
    """JSON Lines, or one array of objects, which an object may wrap. Numbers keep their digits."""
    values = _json_values(file)
    opening = list(islice(values, 2))
    listed, preamble = _listed_records(opening[0][1], known, file.name) if len(opening) == 1 else (None, [])
    records = chain(opening, values) if listed is None else enumerate(listed, 1)
    return replace(read_records(records, file.name, "JSON"), preamble=preamble)


def is_records(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], dict)


def read_records(records: Iterable[tuple[int, Any]], name: str = "the lines", format: str = "a list") -> Table:
    """Dicts, each with the number of its line."""
    columns: dict[str, list[Any]] = {}
    lines: list[int] = []
    for line, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{name}, line {line}: is not a JSON object.")
        if dict in map(type, record.values()):
            record = _flat(record)
        if not record.keys() <= columns.keys():
            columns |= {key: [None] * len(lines) for key in record if key not in columns}
            check_width(name, columns)
        for key, values in columns.items():
            values.append(record.get(key))
        lines.append(line)
    return _from_values(
        name, format, list(map(str, columns)), list(columns.values()), pl.Series(lines, dtype=pl.UInt32)
    )


def _json_values(file: File) -> Iterator[tuple[int, Any]]:
    decoder, line = json.JSONDecoder(parse_float=Decimal), 1
    try:
        with file.open() as stream:
            for line, data in enumerate(stream if is_json_lines(file) else [stream.read()], 1):
                if text := data.decode("utf-8-sig").rstrip():
                    yield line, decoder.decode(text)
    except (ValueError, ArithmeticError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{file.name}, line {line}: the JSON is broken or cut off ({getattr(error, 'msg', error)})."
        ) from error


def _listed_records(value: Any, known: Vocabulary, name: str) -> tuple[list[Any] | None, list[list[str]]]:
    """The records in a file's only value, and what stands beside them as title rows. None if it is itself a record."""
    if not isinstance(value, dict):
        return value, []
    cells = _flat(value)
    lists = {key: cell for key, cell in cells.items() if isinstance(cell, list) and cell and isinstance(cell[0], dict)}
    # A lone record may list its artists as objects.
    lists = {key: cell for key, cell in lists.items() if not known.is_text(key) or len(cell[0]) > 2}
    usable = [key for key, cell in lists.items() if known.is_usable(list(_flat(cell[0])))]
    if len(usable) > 1:
        raise InputError(f"{name}: the lists {quoted(usable)} could each be meant. Give each as a file of its own.")
    if not usable:
        return None, []
    beside = [[key.rpartition(".")[2], str(cell)] for key, cell in cells.items() if not isinstance(cell, list | None)]
    return lists[usable[0]], beside


def _flat(record: dict[str, Any], depth: int = 4) -> dict[str, Any]:
    """{"track": {"title": ...}} has the column "track.title"."""
    cells: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and value and depth:
            cells |= {f"{key}.{inner}": cell for inner, cell in _flat(value, depth - 1).items()}
        else:
            cells[key] = value
    return cells


def _from_values(name: str, format: str, header: list[str], columns: Sequence[list[Any]], lines: pl.Series) -> Table:
    check_width(name, header)
    named = dict(zip(column_names(header), columns, strict=True))
    kinds = {column: set(map(type, values)) for column, values in named.items()}
    try:
        rows = pl.DataFrame(
            pl.Series(column, values if kinds[column] <= {str, NoneType} else map(_value_text, values), pl.String)
            for column, values in named.items()
        )
    except UnicodeError as error:
        raise InputError(f"{name}: holds half of a UTF-16 character pair, which is not text.") from error
    numeric = (column for column in named if any(issubclass(kind, float | Decimal) for kind in kinds[column]))
    return Table(name, format, rows, places_in(name, lines), numeric=frozenset(numeric))


def _value_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        # pandas turns a column of whole numbers with a gap into floats.
        return repr(value).removesuffix(".0")
    if isinstance(value, list | tuple):
        return LIST_SEPARATOR.join(filter(None, map(_value_text, value)))
    if isinstance(value, dict) and isinstance(value.get("name"), str):
        return str(value["name"])
    if isinstance(value, dict | bool):
        return json.dumps(value, default=str, ensure_ascii=False)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _column_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype == pl.Duration:
        return cells.dt.to_string("iso")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return pl.Series(cells.name, [_value_text(value) for value in cells.to_list()], pl.String)
    return cells.cast(pl.String)
