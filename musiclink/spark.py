"""`musiclink.spark.link`: from a Spark DataFrame to a Spark DataFrame."""

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import polars as pl

from musiclink.api import settings_of
from musiclink.core.batch_store import FolderBatchStore, work_folder
from musiclink.core.extras import needing
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import MATCH_COLUMNS, RECORDING_COLUMNS
from musiclink.formats import ReadOptions
from musiclink.formats.columns import usage_candidates
from musiclink.formats.long_usage import LongLog
from musiclink.linking.run import match_log
from musiclink.linking.spark import sent_apart, spark_errors

with needing("spark"):
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame, SparkSession
    from pyspark.sql import functions as sql
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

RECORDINGS_PER_PART = 100_000
# Up to this size the matches are copied to every executor, which spares shuffling the log.
LARGEST_COPIED_BYTES = 32_000_000
NUMBER = r"[.,]?\d([\d.,'\h]*\d)?([eE][-+]?\d+)?"
MAY_BE_NEGATIVE = r"[-\u2212(]"


def link(usage: DataFrame, catalogue: Any, *, progress: Progress = silent, **settings: Any) -> DataFrame:
    """As `musiclink.link`, but every row comes back, in no set order. Only distinct recordings reach the driver.

    `catalogue` is a file, a cluster's address, or a saved index that every executor finds under the same path.
    """
    chosen, usage, session = settings_of(**settings), usage.drop(*MATCH_COLUMNS), usage.sparkSession
    # A store of decisions also asks whether the line is negative.
    signed = ("amount", "plays") if chosen.decisions else ()
    named = {
        field: names for field, names in chosen.usage_options.columns.items() if field in (*RECORDING_COLUMNS, *signed)
    }
    cells = _cells_read(usage.columns, chosen.usage_options, signed)
    keys = {f"musiclink_key_{number}": cell for number, cell in enumerate(cells.values())}
    with spark_errors():
        distinct = _fetched(usage.select([cell.alias(key) for key, cell in keys.items()]).distinct())
    # A row with a status is never taken for a report's total.
    lines = pl.DataFrame(distinct.rename_columns(list(cells))).with_columns(match_status=pl.lit("pending"))

    with work_folder() as folder:
        log = LongLog(lines, replace(chosen.usage_options, columns=named), FolderBatchStore(folder.scratch), progress)
        ((_, matches),) = match_log(log, catalogue, chosen, folder, progress, session).pieces()
    for column in matches:
        distinct = distinct.append_column(column.name, column.to_arrow(compat_level=pl.CompatLevel.oldest()))
    same = reduce(operator.and_, (cell.eqNullSafe(sql.col(key)) for key, cell in keys.items()))
    return usage.join(_sent(distinct, session), same, "left").drop(*keys)


def _cells_read(header: list[str], options: ReadOptions, signed: tuple[str, ...]) -> dict[str, Column]:
    """By column, all that a line's link can depend on. Any more would set the lines of one recording apart."""

    def meant_by(names: str | list[str]) -> list[str]:
        wanted = {name.strip().lower() for name in ([names] if isinstance(names, str) else names)}
        return [name for name in header if name.strip().lower() in wanted]

    named = {field: meant_by(names) for field, names in options.columns.items()}
    found = usage_candidates([name for name in header if not any(name in names for names in named.values())]) | named
    # With none of them, the reader's message lists what there is.
    cells = {name: _cell(name) for name in [name for field in RECORDING_COLUMNS for name in found[field]] or header}
    for field in signed:
        texts = {name: _cell(name).cast("string") for name in found[field]}
        # The sign of a sum of several columns depends on their sizes.
        sizes_count = sql.concat_ws("", *texts.values()).rlike(MAY_BE_NEGATIVE) & sql.lit(len(texts) > 1)
        for name, text in texts.items():
            sign_alone = sql.regexp_replace(text, NUMBER, sql.when(text.rlike("[1-9]"), "1").otherwise("0"))
            cells[name] = sql.when(sizes_count, text).otherwise(sign_alone)
    return cells


def _cell(name: str) -> Column:
    return sql.col("`{}`".format(name.replace("`", "``")))


def _fetched(frame: DataFrame) -> pa.Table:
    """A partition at a time, since all at once would have to fit in spark.driver.maxResultSize."""
    schema = frame.limit(0).toArrow().schema

    def packed(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (pa.record_batch({"part": [batch.cast(schema).serialize().to_pybytes()]}) for batch in batches)

    rows = frame.mapInArrow(packed, "part binary").toLocalIterator()
    return pa.Table.from_batches((pa.ipc.read_record_batch(bytes(row.part), schema) for row in rows), schema)


def _sent(table: pa.Table, session: SparkSession) -> DataFrame:
    """`createDataFrame` would put the rows inside its tasks, whose size is limited."""
    if not len(table):
        return session.createDataFrame(table)
    schema, context = from_arrow_schema(table.schema), session.sparkContext
    own_schema, spark_schema = table.schema, to_arrow_schema(schema)

    def unpacked(rows: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        parts = (part for some in rows for part in some.column(0).to_pylist())
        return (pa.ipc.read_record_batch(part, own_schema).cast(spark_schema) for part in parts)

    batches = table.combine_chunks().to_batches(RECORDINGS_PER_PART)
    parts = [part for _, part in sent_apart(context, (batch.serialize().to_pybytes() for batch in batches))]
    frame = session.createDataFrame(context.union(parts), "binary").mapInArrow(unpacked, schema)
    return sql.broadcast(frame) if table.nbytes <= LARGEST_COPIED_BYTES else frame
