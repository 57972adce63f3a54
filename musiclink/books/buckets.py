"""Where money can end up. Every unit of every line is in exactly one bucket."""

import polars as pl

# `totals.csv` always lists these.
BUCKETS = ("payable", "unclaimed", "on_hold", "in_review", "unmatched", "excluded", "deducted")
PAYABLE, UNCLAIMED, ON_HOLD, IN_REVIEW, UNMATCHED, EXCLUDED, DEDUCTED = BUCKETS
# Held money that a person's command took out of suspense. What is released passes on to payees in the same run.
GIVEN_UP = WRITTEN_OFF, RELEASED = ("written_off", "released")
# In suspense.
HELD = (UNCLAIMED, ON_HOLD, IN_REVIEW, UNMATCHED)
# A payee's share, before deductions.
EARNED = (PAYABLE, DEDUCTED)
BUCKET = pl.Enum((*BUCKETS, *GIVEN_UP))

is_held = pl.col("bucket").is_in(HELD)


def bucket(name: str) -> pl.Expr:
    return pl.lit(name, BUCKET)
