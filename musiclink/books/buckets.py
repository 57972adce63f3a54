"""Where money can end up. Every unit of every line is in exactly one bucket."""

import polars as pl

BUCKETS = ("payable", "unclaimed", "on_hold", "in_review", "unmatched", "excluded")
PAYABLE, UNCLAIMED, ON_HOLD, IN_REVIEW, UNMATCHED, EXCLUDED = BUCKETS
# These go into the suspense file.
HELD = (UNCLAIMED, ON_HOLD, IN_REVIEW, UNMATCHED)
BUCKET = pl.Enum(BUCKETS)


def bucket(name: str) -> pl.Expr:
    return pl.lit(name, BUCKET)
