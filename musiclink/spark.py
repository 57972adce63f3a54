"""`musiclink.spark.link`: from a Spark DataFrame to a Spark DataFrame."""

import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import polars as pl

from musiclink.api import settings_of
from musiclink.core.batch_store import BatchStore, FolderBatchStore, work_folder
from musiclink.core.extras import needing
from musiclink.core.frames import RECORDING
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import MATCH_COLUMNS, USAGE_TOTAL_KEYS, USAGE_TOTALS
from musiclink.formats import ReadOptions
from musiclink.formats.amounts import AMOUNT
from musiclink.formats.columns import Mapping, usage_candidates
from musiclink.formats.long_usage import LongLog
from musiclink.linking.run import match_log
from musiclink.linking.spark import sent_apart, spark_errors

with needing("spark"):
    import pyarrow as pa
    from pyspark.sql import Column, DataFrame, SparkSession
    from pyspark.sql import functions as sql
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
    from pyspark.sql.types import NumericType

RECORDINGS_PER_PART = 100_000
# Up to this size the matches are copied to every executor, which spares shuffling the log.
LARGEST_COPIED_BYTES = 32_000_000
# Which column is which is told from the first rows, as for a long file.
SAMPLED_ROWS = 1000
READABLE_TYPES = r"(array<)?(string|(var)?char|(tiny|small|big)?int|decimal|float|double|boolean|date|timestamp)\b"
EXPONENT = r"(?<=[0-9.,])[eE][-+]?[0-9]+"
FIGURES = ("plays", "amount")
# With the FIGURES, all that a link depends on. Any more would set the lines of one recording apart.
GROUPED_BY = (*RECORDING, "source", "currency", "sign")


def link(usage: DataFrame, catalogue: Any, *, progress: Progress = silent, **settings: Any) -> DataFrame:
    """As `musiclink.link`, but every row comes back, in no set order. Only each recording's sums reach the driver.

    `catalogue` is a file, a cluster's address, or a saved index that every executor finds under the same path.
    """
    chosen, usage, session = settings_of(**settings), usage.drop(*MATCH_COLUMNS), usage.sparkSession
    with spark_errors():
        mapping = _mapping(usage, chosen.usage_options)
        keys, sums = _grouping(usage, mapping)
        groups = _fetched(usage.groupBy([key.alias(name) for name, key in keys.items()]).agg(*sums))
    with work_folder() as folder:
        log = _SummedLog(pl.DataFrame(groups), mapping, chosen.usage_options, FolderBatchStore(folder.scratch))
        ((_, matches),) = match_log(log, catalogue, chosen, folder, progress, session).pieces()
    groups = groups.select(list(keys))
    for column in matches:
        groups = groups.append_column(column.name, column.to_arrow(compat_level=pl.CompatLevel.oldest()))
    same = reduce(operator.and_, (key.eqNullSafe(sql.col(name)) for name, key in keys.items()))
    return usage.join(_sent(groups, session), same, "left").drop(*keys)


class _SummedLog(LongLog):
    """One real line of each group, which the usual reader reads, standing for all the lines of its group."""

    def __init__(self, groups: pl.DataFrame, mapping: Mapping, options: ReadOptions, batch_store: BatchStore) -> None:
        self._groups, names = groups, _columns_of(mapping, mapping)
        # A row with a status is never taken for a report's total.
        lines = groups.select(pl.col(f"musiclink_cell_{at}").alias(name) for at, name in enumerate(names))
        lines, found = lines.with_columns(match_status=pl.lit("pending")), usage_candidates(names)
        named = {field: own for field, own in mapping.items() if field in options.columns or own != found[field]}
        super().__init__(lines, replace(options, columns=named), batch_store)

    @cached_property
    def totals(self) -> pl.DataFrame:
        (piece,) = self
        weights = piece.weights().cast(pl.Float64) * self._groups.select(f"musiclink_{name}" for name in FIGURES)
        lines = piece.fields.with_columns(*weights.cast(AMOUNT), piece.currencies(), piece.places["file"])
        sums = lines.with_columns(lines=self._groups["musiclink_lines"]).select(USAGE_TOTALS)
        return sums.group_by(USAGE_TOTAL_KEYS).sum()


def _mapping(usage: DataFrame, options: ReadOptions) -> Mapping:
    readable = (_cell(name) for name, kind in usage.dtypes if re.match(READABLE_TYPES, kind))
    (report,) = LongLog(pl.DataFrame(usage.select(*readable).limit(SAMPLED_ROWS).toArrow()), options).reports
    return {field: report.mapping[field] for field in (*GROUPED_BY, *FIGURES)}


def _columns_of(mapping: Mapping, fields: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for field in fields for name in mapping[field]))


def _grouping(usage: DataFrame, mapping: Mapping) -> tuple[dict[str, Column], list[Column]]:
    """A group's keys; and one line's cells, the count of lines, and the group's figures as multiples of that line's."""
    names, lines = _columns_of(mapping, mapping), sql.count("*")
    keys, cells = {name: _cell(name) for name in names}, {name: sql.first(_cell(name)) for name in names}
    times = dict.fromkeys(FIGURES, lines.cast("double"))
    for field in FIGURES:
        # The sign of a sum of several columns depends on their sizes, so those stay keys.
        if len(mapping[field]) == 1 and (name := mapping[field][0]) not in _columns_of(mapping, GROUPED_BY):
            keys[name], size = _form_and_size(_cell(name), isinstance(usage.schema[name].dataType, NumericType))
            cells[name] = sql.max(sql.struct(size.alias("size"), _cell(name).alias("cell")))["cell"]
            times[field] = sql.coalesce(sql.try_divide(sql.sum(size), sql.max(size)), sql.lit(1.0))
    sums = [cells[name].alias(f"musiclink_cell_{at}") for at, name in enumerate(names)]
    sums += [lines.alias("musiclink_lines"), *(each.alias(f"musiclink_{field}") for field, each in times.items())]
    return {f"musiclink_key_{at}": keys[name] for at, name in enumerate(names)}, sums


def _form_and_size(cell: Column, is_number: bool) -> tuple[Column, Column]:
    """Figures of one form have one sign, and are in the ratio of their sizes, however their marks are meant."""
    if is_number:
        return sql.signum(cell), sql.abs(cell.cast("double"))
    text = cell.cast("string")
    number, exponent = sql.regexp_replace(text, EXPONENT, ""), sql.regexp_extract(text, EXPONENT, 0)
    size = sql.regexp_replace(number, "[^0-9]", "").try_cast("double")
    # A leading zero tells 0.125 from 1.250, which may be a thousand and more.
    marks = (exponent, (size > 0).cast("string"), number.rlike("^[^0-9]*0").cast("string"))
    return sql.concat_ws("|", sql.regexp_replace(number, "[0-9]", "0"), *marks), size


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
