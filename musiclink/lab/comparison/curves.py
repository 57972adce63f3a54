"""What a contender's pairs, each with `label` and `log_odds`, show at every threshold."""

import polars as pl

from musiclink.matching.verdicts import probability

Curve = list[tuple[float, float]]
BANDS = (0.02, 0.2, 0.5, 0.8, 0.98)
# A band of fewer pairs would show only noise.
LEAST_IN_BAND = 5


def roc(pairs: pl.DataFrame) -> Curve:
    return _cuts(pairs).select(pl.col("false", "found") / pl.col("false", "found").max().clip(1)).rows()


def precision_by_recall(pairs: pl.DataFrame) -> Curve:
    found = pl.col("found")
    return _cuts(pairs).select(recall=found / found.max().clip(1), precision=found / (found + pl.col("false"))).rows()


def reliability(pairs: pl.DataFrame) -> Curve:
    """For each band of probability: its mean, and how often its pairs were right."""
    chances = pairs.select(pl.col("label").cast(pl.Float64), chance=probability(pl.col("log_odds")))
    band = pl.sum_horizontal(pl.col("chance") > edge for edge in BANDS).alias("band")
    bands = chances.group_by(band).agg(pl.len(), pl.mean("chance", "label"))
    return bands.filter(pl.col("len") >= LEAST_IN_BAND).sort("band").select("chance", "label").rows()


def fewest_errors(pairs: pl.DataFrame) -> int:
    """At the threshold that hindsight would pick. No way of choosing one could have done better."""
    right = int(pairs["label"].sum())
    return min([right, *(false + right - found for false, found in _cuts(pairs).rows())])


def _cuts(pairs: pl.DataFrame) -> pl.DataFrame:
    """The wrong and the right pairs taken, as the threshold falls past each score."""
    counts = pairs.group_by("log_odds").agg(false=(~pl.col("label")).sum(), found=pl.sum("label"))
    return counts.sort("log_odds", descending=True).select(pl.col("false", "found").cum_sum())
