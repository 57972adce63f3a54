"""Makes tables of text from sources whose cells have types: data frames, Parquet and JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.formats.sources import File
from musiclink.formats.table import Table, check_width, column_names, numbered_from, places_in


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
    check_width(name, frame.width)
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


def read_json(file: File) -> Table:
    """JSON Lines, or one array of objects. Numbers keep their digits."""
    return read_records(_json_records(file), file.name, "JSON")


def is_records(source: Any) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], dict)


def read_records(records: Iterable[tuple[int, Any]], name: str = "the lines", format: str = "a list") -> Table:
    """Dicts, each with the number of its line."""
    columns: dict[str, list[Any]] = {}
    lines: list[int] = []
    for line, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{name}, line {line}: is not a JSON object.")
        if not record.keys() <= columns.keys():
            columns |= {key: [None] * len(lines) for key in record if key not in columns}
            check_width(name, len(columns))
        for key, values in columns.items():
            values.append(record.get(key))
        lines.append(line)
    return _from_values(
        name, format, list(map(str, columns)), list(columns.values()), pl.Series(lines, dtype=pl.UInt32)
    )


def _json_records(file: File) -> Iterator[tuple[int, Any]]:
    decoder = json.JSONDecoder(parse_float=Decimal)
    is_array, line = file.opening().startswith("["), 1
    try:
        with file.open() as stream:
            for line, data in enumerate([stream.read()] if is_array else stream, 1):
                if text := data.decode("utf-8-sig").rstrip():
                    value = decoder.decode(text)
                    yield from enumerate(value, 1) if is_array else [(line, value)]
    except (ValueError, ArithmeticError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{file.name}, line {line}: the JSON is broken or cut off ({getattr(error, 'msg', error)})."
        ) from error


def _from_values(name: str, format: str, header: list[str], columns: Sequence[list[Any]], lines: pl.Series) -> Table:
    check_width(name, len(header))
    named = dict(zip(column_names(header), columns, strict=True))
    try:
        rows = pl.DataFrame(
            [pl.Series(column, map(_value_text, values), pl.String) for column, values in named.items()]
        )
    except UnicodeError as error:
        raise InputError(f"{name}: holds half of a UTF-16 character pair, which is not text.") from error
    numeric = (
        column for column, values in named.items() if any(isinstance(value, float | Decimal) for value in values)
    )
    return Table(name, format, rows, places_in(name, lines), numeric=frozenset(numeric))


def _value_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        # pandas turns a column of whole numbers with a gap into floats.
        return repr(value).removesuffix(".0")
    if isinstance(value, list | tuple):
        return LIST_SEPARATOR.join(filter(None, map(_value_text, value)))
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
