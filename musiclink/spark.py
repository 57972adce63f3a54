"""`musiclink.spark.link`: from a Spark DataFrame to a Spark DataFrame."""

import operator
from functools import reduce
from typing import Any

import polars as pl

from musiclink.api import settings_of
from musiclink.core.batch_store import FolderBatchStore, work_folder
from musiclink.core.extras import needing
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import MATCH_COLUMNS, RECORDING_COLUMNS
from musiclink.formats.columns import usage_candidates
from musiclink.formats.long_usage import LongLog
from musiclink.linking.run import match_log
from musiclink.linking.settings import Settings

with needing("spark"):
    from pyspark.sql import DataFrame
    from pyspark.sql import functions as sql


def link(usage: DataFrame, catalogue: Any, *, progress: Progress = silent, **settings: Any) -> DataFrame:
    """As `musiclink.link`, but every row comes back, in no set order. Only distinct recordings reach the driver.

    `catalogue` is a cluster's address, or a saved index that every executor finds under the same path.
    """
    chosen, usage = settings_of(**settings), usage.drop(*MATCH_COLUMNS)
    names = _columns_read(usage.columns, chosen)
    cells = [sql.col("`{}`".format(name.replace("`", "``"))) for name in names]
    keys = [f"musiclink_key_{number}" for number in range(len(names))]
    distinct = usage.select([cell.alias(key) for cell, key in zip(cells, keys, strict=True)]).distinct().toArrow()
    # A row with a status is never taken for a report's total.
    lines = (
        pl.DataFrame(distinct).rename(dict(zip(keys, names, strict=True))).with_columns(match_status=pl.lit("pending"))
    )

    with work_folder() as folder:
        log = LongLog(lines, chosen.usage_options, FolderBatchStore(folder.scratch), progress)
        ((_, matches),) = match_log(log, catalogue, chosen, folder, progress, usage.sparkSession).pieces()
    for column in matches:
        distinct = distinct.append_column(column.name, column.to_arrow(compat_level=pl.CompatLevel.oldest()))
    same = reduce(operator.and_, (cell.eqNullSafe(sql.col(key)) for cell, key in zip(cells, keys, strict=True)))
    return usage.join(usage.sparkSession.createDataFrame(distinct), same, "left").drop(*keys)


def _columns_read(header: list[str], settings: Settings) -> list[str]:
    """The columns on which a line's link can depend. A store of decisions also asks whether the line is negative."""
    fields = [*RECORDING_COLUMNS, *(("amount", "plays") if settings.decisions else ())]
    found = usage_candidates(header)
    named = [[names] if isinstance(names, str) else names for names in settings.usage_options.columns.values()]
    wanted = {name.strip().lower() for names in (*named, *(found[field] for field in fields)) for name in names}
    # With none of them, the reader's message lists what there is.
    return [name for name in header if name.strip().lower() in wanted] or header
