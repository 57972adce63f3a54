"""The suspense file: a usage log of the money that is held, which remembers what each line has already paid."""

import polars as pl

from musiclink.books.buckets import HELD, PAYABLE
from musiclink.books.exact import as_decimal, as_text
from musiclink.core.errors import InputError
from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.formats.amounts import AMOUNT, amount_text
from musiclink.formats.table import NO_TEXT, place, refuse_any

# The file's own columns that the next run reads.
CARRIED_COLUMNS = (
    "suspense_id",
    "suspense_origin",
    "suspense_period",
    "suspense_whole",
    "suspense_paid",
    "suspense_cells",
)
# Marks a line's columns that are no field.
OTHER_CELLS = "cell:"

_PAYMENTS = pl.List(pl.Struct(dict.fromkeys(("work_id", "party", "share", "amount"), pl.String)))
_DAMAGED = "Take the suspense file as `musiclink reconcile` wrote it; a spreadsheet may have changed it."


def earlier_payments(lines: pl.DataFrame) -> pl.DataFrame:
    """`row`, `work_id`, `party`, `share` and `amount`, in the currency in which the line came."""
    carried = lines.filter(pl.any_horizontal(pl.col("suspense_id", "suspense_whole", "suspense_paid").is_not_null()))
    refuse_any(carried, pl.col("suspense_id").is_null(), f"has lost its suspense_id. {_DAMAGED}")
    refuse_any(
        carried,
        ~pl.col("suspense_id").is_first_distinct(),
        'the held line "{suspense_id}" is here twice, and would be paid twice. Give only the latest suspense file.',
    )
    paid = (
        carried.select("row", paid=_decoded(carried))
        .explode("paid")
        .drop_nulls("paid")
        .unnest("paid")
        .with_columns(_units("amount"), pl.col("work_id", "party", "share").cast(pl.Categorical))
    )
    sums = paid.drop_nulls().group_by("row").agg(paid=pl.sum("amount"))
    refuse_any(
        carried.join(sums, on="row", how="left", maintain_order="left"),
        _units("suspense_whole").ne_missing(pl.col("received") + pl.col("paid").fill_null(0)),
        f"the amount and what suspense_paid lists do not add up to suspense_whole. {_DAMAGED}",
    )
    return paid.drop_nulls()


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


def suspense_rows(lines: pl.DataFrame, entries: pl.DataFrame, paid: pl.DataFrame | None, run: str) -> pl.DataFrame:
    """A row for each line that still has money held. `paid` is what the lines had paid before these `entries`."""
    held = (
        entries.filter(pl.col("bucket").is_in(HELD), pl.col("amount") != 0)
        .group_by("row")
        .agg(pl.first("bucket", "reason"), held=pl.sum("amount"))
    )
    is_held = pl.col("row").is_in(held["row"].implode())
    payments = entries.filter(is_held, bucket=PAYABLE).select("row", "work_id", "party", "share", "amount")
    if paid is not None:
        payments = (
            pl.concat([paid, payments])
            .group_by("row", "work_id", "party", maintain_order=True)
            .agg(pl.col("share").drop_nulls().last(), pl.sum("amount"))
        )
    record = pl.struct(pl.col("work_id", "party", "share").cast(pl.String), as_text(pl.col("amount")))
    records = (
        payments.filter(pl.col("amount") != 0)
        .with_columns(record=record.struct.json_encode())
        .group_by("row")
        .agg(pl.col("record").str.join(","), paid_so_far=pl.sum("amount"))
    )
    held = held.join(records, on="row", how="left")
    rows = lines.filter(is_held).join(held, on="row", how="left", maintain_order="left")
    is_new = pl.col("suspense_id").is_null()
    return rows.select(
        *RECORDING_COLUMNS,
        "plays",
        "duration",
        amount_text(rows.select(amount=as_decimal(pl.col("held"))).to_series()),
        "currency",
        "right",
        "territory",
        pl.col("stated_date").alias("date"),
        "source",
        suspense_bucket="bucket",
        suspense_reason="reason",
        suspense_id=pl.coalesce("suspense_id", pl.format(f"{run[:12]}-{{}}", pl.col("row") + 1)),
        suspense_origin=pl.coalesce("suspense_origin", pl.format("{}, line {}", "file", "line")),
        suspense_period="date",
        suspense_whole=as_text(pl.col("held") + pl.col("paid_so_far").fill_null(0)),
        suspense_paid=pl.format("[{}]", "record"),
        suspense_cells=pl.when(is_new).then(_other_cells(rows)).otherwise("suspense_cells"),
    )


def _other_cells(rows: pl.DataFrame) -> pl.Expr:
    cells = [
        pl.col(name).alias(name.removeprefix(OTHER_CELLS)) for name in rows.columns if name.startswith(OTHER_CELLS)
    ]
    return pl.struct(cells).struct.json_encode() if cells else NO_TEXT
