"""The suspense file: a usage log of the money that is held, which says what each line has already paid.

The ledger retries held money without it. It is taken in so that held lines can be linked anew by hand, and so that
money held by other books, or by none, can be brought into these.
"""

from collections import defaultdict
from fractions import Fraction

import polars as pl

from musiclink.books.buckets import EARNED, HELD, ON_HOLD, PAYABLE, is_held
from musiclink.books.exact import as_decimal, as_text
from musiclink.books.ledger import Ledger
from musiclink.books.payees import Payees
from musiclink.books.schemas import IDS_PER_DISTRIBUTION, LABEL, LINE, shaped
from musiclink.books.splits import Labels, Parts, Splits
from musiclink.core.errors import InputError
from musiclink.core.frames import RECORDING
from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.formats import parse_dates
from musiclink.formats.amounts import AMOUNT, amount_text
from musiclink.formats.table import NO_TEXT, place, refuse_any

# The file's own columns that the next run reads.
CARRIED_COLUMNS = tuple(
    f"suspense_{name}"
    for name in ("id", "origin", "period", "whole", "paid", "cells", "period_end", "received", "run", "bucket")
)
is_carried = pl.any_horizontal(pl.col("suspense_id", "suspense_whole", "suspense_paid").is_not_null())
# Marks a line's columns that are no field.
OTHER_CELLS = "cell:"
# So many characters of a run's digest begin its held lines' ids.
RUN_LENGTH = 12

_PAYMENTS = pl.List(pl.Struct(dict.fromkeys(("work_id", "party", "share", "amount"), pl.String)))
_DAMAGED = "Take the suspense file as musiclink wrote it; a spreadsheet may have changed it."
_LEAVE_IT_OUT = "Leave the suspense file out: held money is retried by itself."


def other_cells(rows: pl.DataFrame) -> pl.Series:
    """As JSON."""
    names = [name for name in rows.columns if name.startswith(OTHER_CELLS)]
    cells = [pl.col(name).alias(name.removeprefix(OTHER_CELLS)) for name in names]
    return rows.with_columns(suspense_cells=pl.struct(cells).struct.json_encode() if cells else NO_TEXT)[
        "suspense_cells"
    ]


def suspense_ids(runs: list[str]) -> pl.Expr:
    """`runs` has the digest of each distribution, in order."""
    run = pl.lit(pl.Series([run[:RUN_LENGTH] for run in runs], dtype=pl.String)).gather(
        pl.col("id") // IDS_PER_DISTRIBUTION
    )
    return pl.coalesce("suspense_id", pl.format("{}-{}", run, pl.col("id") % IDS_PER_DISTRIBUTION + 1))


def suspense_rows(lines: pl.DataFrame, splits: Splits, links: pl.DataFrame, parties: pl.Series) -> pl.DataFrame:
    """The file's rows, but for `suspense_run`. `lines` have their `suspense_id`."""
    postings = splits.divided(lines.select("amount", "split").with_row_index("place")).filter(pl.col("amount") != 0)
    held = postings.filter(is_held).group_by("place").agg(pl.first("bucket", "reason"), held=pl.sum("amount"))
    record = pl.struct(
        "work_id", party=pl.lit(parties).gather("payee"), share="share", amount=as_text(pl.col("amount"))
    )
    records = (
        postings.filter(pl.col("bucket").is_in(EARNED))
        .group_by("place", "work_id", "payee", maintain_order=True)
        .agg(pl.last("share"), pl.sum("amount"))
        .with_columns(record=record.struct.json_encode())
        .group_by("place")
        .agg(pl.col("record").str.join(","), paid=pl.sum("amount"))
    )
    rows = lines.with_row_index("place").join(held, on="place", maintain_order="left")
    rows = rows.join(records, on="place", how="left", maintain_order="left")
    return rows.hstack(links.select(*RECORDING)[rows["link"]]).select(
        *RECORDING_COLUMNS,
        plays_text(pl.col("plays")),
        "duration",
        amount_text(rows.select(amount=as_decimal(pl.col("held"))).to_series()),
        "currency",
        "right",
        "territory",
        pl.when("is_dated").then("first_day").alias("date"),
        "source",
        suspense_bucket="bucket",
        suspense_reason="reason",
        suspense_id="suspense_id",
        suspense_origin=pl.coalesce("suspense_origin", pl.format("{}, line {}", "file", "line")),
        suspense_period="first_day",
        suspense_whole=as_text(pl.col("held") + pl.col("paid").fill_null(0)),
        suspense_paid=pl.format("[{}]", "record"),
        suspense_cells="suspense_cells",
        suspense_period_end="last_day",
        suspense_received=pl.format("{} {}", as_text(pl.col("received")), "received_in"),
        **{name: name for name in RECORDING if name not in RECORDING_COLUMNS},
    )


def plays_text(plays: pl.Expr) -> pl.Expr:
    return plays.cast(pl.String).str.strip_suffix(".0")


def sorted_out(rows: pl.DataFrame, ledger: Ledger, splits: Splits) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A suspense file's `rows` that these books hold, each with its `id`; and those from other books."""
    refuse_any(rows, pl.col("suspense_id").is_null(), f"has lost its suspense_id. {_DAMAGED}")
    refuse_any(
        rows,
        ~pl.col("suspense_id").is_first_distinct(),
        'the held line "{suspense_id}" is here twice, and would be paid twice. Give only the latest suspense file.',
    )
    ids = suspense_ids([one.run for one in ledger.past])
    pieces = (piece for last in ledger.past[-1:] for piece in ledger.pieces(last.number, "held"))
    named = (piece.with_columns(suspense_id=ids).join(rows, on="suspense_id", how="semi") for piece in pieces)
    now = splits.divided(pl.concat([LINE.to_frame(), *named]).select("suspense_id", "id", "amount", "split"), is_held)
    now = now.group_by("suspense_id", "id").agg(held=pl.sum("amount"))
    rows = rows.join(now, on="suspense_id", how="left", maintain_order="left")
    _refuse_if_out_of_date(rows, ledger)
    return rows.drop_nulls("id"), rows.filter(pl.col("id").is_null()).drop("held")


def _refuse_if_out_of_date(rows: pl.DataFrame, ledger: Ledger) -> None:
    def refuse(wrong: pl.Expr, cause: str) -> None:
        if (found := rows.filter(wrong)).height:
            raise InputError(f"{place(found)}: {cause} {_LEAVE_IT_OUT}")

    run, standing = pl.col("suspense_run"), [one.run[:RUN_LENGTH] for one in ledger.past]
    for one in ledger.past:
        taken = run.is_in(one.record["suspense_taken"]) & run.is_in(standing)
        if "imported" in one.record["tables"]:
            ids = ledger.table(one.number, "imported")["suspense_id"]
            taken |= pl.col("suspense_id").is_in(ids.implode()) & ~run.is_in(standing).fill_null(False)
        refuse(taken, f"this held line is already in the distribution {one.name}, and would be paid twice.")
    for one in ledger.every:
        is_its = (run == one.run[:RUN_LENGTH]) | pl.col("suspense_id").str.starts_with(f"{one.run[:RUN_LENGTH]}-")
        if one.run[:RUN_LENGTH] not in standing:
            refuse(is_its, f"this held line is of a draft of {one.name} that is, or would now be, replaced.")
            continue
        refuse(is_its & pl.col("held").is_null(), f"the distribution {one.name} held this line, which is settled now.")
        refuse(is_its & (pl.col("held") != pl.col("amount")), f"this line has changed since {one.name} held it.")
        refuse(is_its & ~run.is_in(standing).fill_null(False), f"has lost its suspense_run. {_DAMAGED}")


def imported(rows: pl.DataFrame, shares: pl.DataFrame, payees: Payees, splits: Splits) -> pl.DataFrame:
    """LINE for rows that other books held, split by what they have paid. `rows` have their `id` and `event`."""
    rows = rows.with_row_index("row")
    paid = _payments(rows)
    whole = _units("suspense_whole")
    refuse_any(
        rows.join(paid.group_by("row").agg(paid=pl.sum("amount")), on="row", how="left", maintain_order="left"),
        whole.ne_missing(pl.col("amount") + pl.col("paid").fill_null(0)),
        f"the amount and what suspense_paid lists do not add up to suspense_whole. {_DAMAGED}",
    )
    is_contrary = (paid["amount"].sign() != rows["amount"].gather(paid["row"]).sign()) & (paid["amount"] != 0)
    refuse_any(rows[paid["row"]], is_contrary, f"suspense_paid and the amount differ in sign. {_DAMAGED}")
    rows = rows.with_columns(
        held="amount",
        amount=whole,
        bucket=pl.when(pl.col("suspense_bucket").is_in(HELD)).then("suspense_bucket").otherwise(pl.lit(ON_HOLD)),
    )
    unpaid = splits.add_parts([[(Labels(None, name), Fraction(1))] for name in HELD])
    numbers = rows["bucket"].replace_strict(HELD, unpaid, return_dtype=unpaid.dtype)
    parts = _parts_paid(paid.filter(pl.col("amount") != 0), rows, shares, payees)
    numbers = numbers.scatter(list(parts), splits.add_parts(list(parts.values())))

    first_days = parse_dates(rows["suspense_period"], rows)
    received = pl.col("suspense_received").str.splitn(" ", 2).struct
    rows = rows.with_columns(
        split=numbers,
        before=numbers,
        first_day=pl.coalesce("first_day", first_days),
        last_day=pl.coalesce(parse_dates(rows["suspense_period_end"], rows), "last_day", first_days),
        received=received[0].cast(AMOUNT, strict=False).to_physical(),
        received_in=received[1].cast(LABEL),
    )
    return shaped(rows, LINE)


def _parts_paid(paid: pl.DataFrame, rows: pl.DataFrame, shares: pl.DataFrame, payees: Payees) -> dict[int, Parts]:
    holders = shares.join(paid, on="work_id", how="semi").group_by("work_id").agg(pl.col("payee").drop_nulls())
    on_work = {work_id: set(numbers) for work_id, numbers in holders.iter_rows()}
    pairs = paid.select("work_id", "party").unique(maintain_order=True).rows()
    payee_of = {(work_id, party): payees.named(party, on_work.get(work_id, set())) for work_id, party in pairs}
    lines = rows.select("held", "bucket", whole="amount")[paid["row"]]
    parts: dict[int, Parts] = defaultdict(list)
    rests = {}
    for row, work_id, party, share, amount, held, bucket, whole in paid.hstack(lines).iter_rows():
        parts[row].append((Labels(work_id, PAYABLE, payee_of[work_id, party], share), Fraction(amount, whole)))
        rests[row] = (Labels(None, bucket), Fraction(held, whole))
    return {row: [*portions, rests[row]] for row, portions in parts.items()}


def _payments(rows: pl.DataFrame) -> pl.DataFrame:
    """`row`, `work_id`, `party`, `share` and `amount`."""
    paid = rows.select("row", paid=_decoded(rows)).explode("paid").drop_nulls("paid").unnest("paid")
    return paid.with_columns(_units("amount")).drop_nulls(["party", "amount"])


def _units(column: str) -> pl.Expr:
    return pl.col(column).cast(AMOUNT, strict=False).to_physical()


def _decoded(carried: pl.DataFrame) -> pl.Series:
    try:
        return carried["suspense_paid"].str.json_decode(_PAYMENTS)
    except pl.exceptions.PolarsError as error:
        if carried.height == 1:
            raise InputError(f"{place(carried)}: suspense_paid cannot be read. {_DAMAGED}") from error
    # Polars does not say which cell it was, so the halves are tried.
    half = carried.height // 2
    return pl.concat([_decoded(carried.head(half)), _decoded(carried.slice(half))])
