"""The ledger's tables. Money is in units (`exact.py`), and links, splits and payees are numbered by their rows.

A line's postings are not stored, but follow exactly from its amount and its split. A line that is paid, held or
corrected later gets a new row with another split, and the difference between the two is what is then posted.
"""

import polars as pl

from musiclink.books.buckets import BUCKET
from musiclink.books.exact import UNITS
from musiclink.core.frames import RECORDING

NUMBER, TEXT, LABEL = pl.UInt32(), pl.String(), pl.Categorical()

# Why a line is in a distribution. A reversal is a new line that follows an earlier one.
EVENTS = NEW, REVERSAL, CARRIED, CORRECTED, SHARED_OUT = ("new", "reversal", "carried", "corrected", "shared out")
EVENT = pl.Enum(EVENTS)

# A line's id is its distribution's place in the books times this, plus its place among that distribution's lines.
IDS_PER_DISTRIBUTION = 2**32

LINE = pl.Schema(
    {
        "id": pl.UInt64(),
        "event": EVENT,
        "link": NUMBER,
        "split": NUMBER,
        "before": NUMBER,  # its split until now; null for a new line
        "amount": UNITS(),  # the whole line's, however much of it is paid
        "currency": LABEL,
        "received": UNITS(),  # the amount and currency in which it came, if it was converted
        "received_in": LABEL,
        "plays": pl.Float64(),
        "duration": TEXT,
        "source": LABEL,
        "right": LABEL,
        "territory": LABEL,
        "first_day": pl.Date(),  # of its use: a day, a month or a quarter
        "last_day": pl.Date(),
        "is_dated": pl.Boolean(),  # by the log, and not by the run's period
        "terms": LABEL,  # `Terms.of_lines`, as they were when it came in
        "file": LABEL,
        "line": NUMBER,
        "suspense_id": TEXT,  # these two for a line that came from a suspense file
        "suspense_origin": TEXT,
        "suspense_cells": TEXT,  # the log's other columns, if it was held from the start
    }
)

# A recording, with all that it takes to link it again, and the verdict that `link` gave it ...
GIVEN_LINK = pl.Schema(
    dict(RECORDING)
    | dict.fromkeys(("match_status", "match_work_id", "match_title", "match_writers", "match_method"), TEXT)
    | {"match_score": pl.Float64(), "match_candidates": TEXT, "match_reason": TEXT}
)
# ... and what that comes to under today's decisions.
STANDING = pl.Schema(
    dict.fromkeys(("status", "work_id", "work_title", "work_writers", "method"), TEXT)
    | {"score": pl.Float64(), "reason": TEXT}
)
LINK = pl.Schema(
    {
        **GIVEN_LINK,
        **STANDING,
        "digest": pl.UInt64(),  # of the recording's cells
        "paid_at": TEXT,  # when it last had a new line, and the last decision then
        "last_decision": pl.Int64(),
    }
)
LINK_COUNT = pl.Schema({"link": NUMBER, "source": LABEL, "lines": pl.Int64()})

# What a portion says of the money in it. `share` is the percentage as registered; `reason` also names a deduction.
LABELS = pl.Schema({"work_id": TEXT, "bucket": BUCKET, "payee": NUMBER, "share": TEXT, "reason": TEXT})
# A split is a run of portions, which divide an amount by their weights.
PORTION = pl.Schema({"split": NUMBER, **LABELS, "weight": UNITS()})

# `party` is the name, with a number added where that is needed to tell it from a namesake.
PAYEE = pl.Schema({"party": TEXT, "name": TEXT, "member": TEXT, "ipi": TEXT})
# opening + earned + adjusted - deducted - paid = closing
ACCOUNT_FIGURES = ("opening", "earned", "adjusted", "deducted", "paid", "closing")
ACCOUNT = pl.Schema({"payee": NUMBER, "currency": LABEL} | dict.fromkeys(ACCOUNT_FIGURES, UNITS()))

SHARE = pl.Schema(
    {
        "work_id": TEXT,
        "payee": NUMBER,  # null for "Unknown Writer" and its like
        "share": UNITS(),
        "role": TEXT,
        "for_right": TEXT,  # null for all rights, and for the world
        "for_territory": TEXT,
        "valid_from": pl.Date(),
        "valid_to": pl.Date(),
        "is_collection": pl.Boolean(),
        "controlled": pl.Boolean(),
        "disputed": pl.Boolean(),
        "included": pl.Boolean(),
        "holder": NUMBER,
    }
)

# Lines added up. One that changed its split is there twice: negative under the old split, and under the new.
USE = pl.Schema(
    {"link": NUMBER, "split": NUMBER, "event": EVENT, "source": LABEL, "currency": LABEL}
    | {"amount": UNITS(), "plays": pl.Float64(), "lines": pl.Int64()}
)
TOTAL = pl.Schema({"currency": LABEL, "event": EVENT, "bucket": BUCKET, "reason": TEXT, "amount": UNITS()})

# What each distribution adds ...
JOURNALS = {
    "lines": LINE,  # those that came in
    "changes": LINE,  # earlier lines that it changed
    "cancelled": pl.Schema({"id": pl.UInt64(), "reversal": pl.UInt64()}),  # pairs that are never touched again
    "imported": pl.Schema({"suspense_id": TEXT}),
    "exchanges": pl.Schema({"currency": LABEL, "amount": UNITS()}),  # held money that changed its currency
    "fingerprints": pl.Schema({"hash": pl.UInt64()}),  # a piece for each report
    "portions": PORTION,
    "uses": USE,
    "totals": TOTAL,
}
# ... and how things stand after it. The shares are stored only when they have changed.
STATES = {
    "links": LINK,
    "link_counts": LINK_COUNT,
    "payees": PAYEE,
    "accounts": ACCOUNT,
    "held": LINE,
    "shares": SHARE,
}
TABLES = JOURNALS | STATES


def shaped(rows: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Just the schema's columns, in its order and of its types."""
    return pl.DataFrame([rows[name].cast(dtype) for name, dtype in schema.items()])


def event(name: str) -> pl.Expr:
    return pl.lit(name, EVENT)
