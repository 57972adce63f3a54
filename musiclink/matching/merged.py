"""Registrations that people have merged are one candidate."""

import polars as pl

from musiclink.core.frames import PAIR, ROW
from musiclink.matching.reasons import same_title

NO_MERGES = pl.DataFrame(schema={"work": ROW, "kept": ROW})


def as_kept(table: pl.DataFrame, merges: pl.DataFrame) -> pl.DataFrame:
    """With the kept `work` in the place of each that was merged into it."""
    return table.with_columns(pl.col("work").replace(merges["work"], merges["kept"])) if len(merges) else table


def merged_pairs(pairs: pl.DataFrame, merges: pl.DataFrame) -> pl.DataFrame:
    """Of a recording's compared pairs with one merged work, the closest stands for all."""
    if merges.is_empty():
        return pairs
    namesakes_less = (same_title.sum().over(PAIR) - same_title).cast(pl.Float32)
    return (
        as_kept(pairs, merges)
        .with_columns(pl.col("identified").any().over(PAIR), gone=namesakes_less)
        .sort(*PAIR, -pl.col("title_ratio"), -pl.col("name_evidence"), maintain_order=True)
        .unique(PAIR, keep="first", maintain_order=True)
        .with_columns((pl.col("works_titled") - same_title * pl.sum("gone").over("recording")).clip(1))
        .drop("gone")
    )
