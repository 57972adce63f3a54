"""Turns a model's scores into log-odds that can be taken at their word."""

import polars as pl


def calibrated(weights: dict[str, float]) -> pl.Expr:
    scores = (pl.col(name) * weight for name, weight in weights.items() if name != "bias")
    return sum(scores, pl.lit(weights["bias"])).cast(pl.Float32)
