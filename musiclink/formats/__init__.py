"""Reads usage logs and catalogues, and writes tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from musiclink.formats.options import DEFAULTS, ReadOptions
from musiclink.formats.output import check_output, replacing, write_table
from musiclink.records import MATCH_COLUMNS, RECORDING_COLUMNS, WORK_COLUMNS

__all__ = ["ReadOptions", "check_output", "replacing", "write_table"]


@dataclass
class UsageLog:
    lines: pl.DataFrame
    fields: pl.DataFrame
    notes: list[str]


@dataclass
class WorkTable:
    works: pl.DataFrame
    notes: list[str]


def read_table(source: Any, options: ReadOptions = DEFAULTS) -> pl.DataFrame:
    if isinstance(source, str | Path):
        return pl.read_csv(source, infer_schema=False)
    return source.cast(pl.String)


def _select(table: pl.DataFrame, names: tuple[str, ...]) -> list[pl.Expr]:
    return [(pl.col(n).replace("", None) if n in table else pl.lit(None, pl.String)).alias(n) for n in names]


def read_usage(sources: Any, options: ReadOptions = DEFAULTS) -> UsageLog:
    sources = sources if isinstance(sources, list | tuple) else [sources]
    lines = pl.concat([read_table(s) for s in sources], how="diagonal").drop(MATCH_COLUMNS, strict=False)
    names = (*RECORDING_COLUMNS, *(n for n in ("plays", "amount", "currency") if n in lines))
    return UsageLog(lines, lines.with_columns(_select(lines, names)).select(names), [])


def read_catalogue(source: Any, options: ReadOptions = DEFAULTS) -> WorkTable:
    table = read_table(source)
    return WorkTable(table.with_columns(_select(table, WORK_COLUMNS)).select(WORK_COLUMNS), [])
